"""A study as it was read, and what a command or a model requires of one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from deltarad.cohort.acquisition import AcquisitionItem
from deltarad.cohort.cohort import Cohort, ScanInterval
from deltarad.cohort.lesion_table import LesionTable, MeasureSet, Visit
from deltarad.errors import InputError, Problem, Problems
from deltarad.settings.study import Settings
from deltarad.study.assessments.labelling import Assessments
from deltarad.study.factors import Factor
from deltarad.study.labs.results import Labs
from deltarad.study.labs.units import LabScale
from deltarad.study.lesions.lesion import Lesion
from deltarad.study.lesions.review import ReviewedPatient
from deltarad.study.visits import VisitTime
from deltarad.tables.accounts import TableAccount


@dataclass(frozen=True)
class Requirements:
    """What a command or a stored model needs of a study. The defaults are those of training."""

    visits: tuple[Visit, ...] = tuple(Visit)
    """Those across which lesions must pair up. With none, every time point is read as it stands."""
    features: MeasureSet | Literal["all", "none"] = "all"
    factors: tuple[Factor, ...] = ()
    """A stored model's. In training the settings name them."""
    outcome: Literal["needed", "if given", "none"] = "needed"
    needs_assessments: bool = False
    usual_interval_days: float | None = None
    """From baseline to follow-up, in a stored model's training set."""
    usual_acquisition: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """A stored model's training patients with each scanner, kernel and so on."""
    opens_scans: bool = True
    """False to check the tables alone, which is quick."""
    labs: tuple[Factor, ...] = ()
    """A stored model's laboratory tests."""
    lab_scales: Mapping[str, LabScale] = field(default_factory=dict)
    """Their units and medians in training, as far as the model records them."""
    needs_days: bool = False
    """Whether a stored model takes a change per day."""
    earlier: tuple["Requirements", ...] = ()
    """Those of the stored models of the earlier follow-ups."""

    @property
    def is_scoring(self) -> bool:
        """Whether a stored model is applied. Then a patient's fault sets only that patient aside."""
        return isinstance(self.features, MeasureSet)

    @property
    def is_training(self) -> bool:
        return self.outcome == "needed"


@dataclass
class Study:
    """All that could be read of a study. It is complete for the patients with no error in `problems`."""

    settings: Settings
    problems: Problems = field(default_factory=Problems)
    patients: list[str] = field(default_factory=list)
    """Everyone listed, the excluded among them."""
    measured_patients: list[str] = field(default_factory=list)
    """Those in the table of scans or features, in its order."""
    excluded: dict[str, str] = field(default_factory=dict)
    lesions: list[Lesion] = field(default_factory=list)
    measures: MeasureSet = field(default_factory=MeasureSet)
    assessments: Assessments | None = None
    acquisition: list[AcquisitionItem] = field(default_factory=list)
    intervals: dict[str, ScanInterval] = field(default_factory=dict)
    tables: list[TableAccount] = field(default_factory=list)
    review: list[ReviewedPatient] | None = None
    """None unless scans were read."""
    scorable: LesionTable | None = None
    """The patients whom a stored model can score, if there are any."""
    cohort: Cohort | None = None
    """The patients with an outcome, if those are sound."""
    outcome_problems: list[Problem] = field(default_factory=list)
    """Why outcomes that were not needed cannot be used."""
    variants: dict[str, tuple[Settings, Cohort]] = field(default_factory=dict)
    earlier: list["Study"] = field(default_factory=list)
    """The study as it was known at each follow-up that the settings list before the last."""
    seen_later: set[str] = field(default_factory=set)
    """The patients who have a later follow-up than this one."""
    reached: dict[str, str] = field(default_factory=dict)
    """For a stored model, the follow-up at which each patient is scored or refused."""
    later_scans: dict[str, str] = field(default_factory=dict)
    """By patient who is scored at the model's last follow-up, a note on the scans that came after it."""
    visit_times: dict[str, dict[Visit, VisitTime]] = field(default_factory=dict)
    labs: Labs = field(default_factory=dict)
    lab_values: dict[str, dict[str, tuple[float, float]]] = field(default_factory=dict)
    """By test and patient: at baseline, and at follow-up."""

    def raise_errors(self, *, of_patients: bool = True) -> None:
        """Raise the errors, if any. Without `of_patients`, only those of the whole study count."""
        if errors := [one for one in self.problems.errors if of_patients or one.patient is None]:
            raise StudyError(*sorted(errors, key=lambda problem: problem.patient or ""))

    def sound_cohort(self) -> Cohort:
        """Return the cohort, or raise the study's errors."""
        self.raise_errors()
        assert self.cohort is not None
        return self.cohort

    def warnings(self) -> dict[str, str]:
        """Return, by patient, the warning to show beside their score."""
        codes = "interval", "newer-scan", "new-scanner", "lab-unit"
        doubts = by_patient([one for one in self.problems.found if one.patient and one.code in codes])
        return {patient: " ".join(one.message for one in own) for patient, own in doubts.items()}

    def refusals(self) -> dict[str, list[Problem]]:
        """Return the errors by patient. A message names its patient again only as part of a table's row."""
        groups = by_patient([problem for problem in self.problems.errors if problem.patient is not None])
        return {
            patient: [one if one.source else replace(one, patient=None) for one in own]
            for patient, own in groups.items()
        }


def by_patient(problems: list[Problem]) -> dict[str, list[Problem]]:
    groups: dict[str, list[Problem]] = {}
    for problem in problems:
        groups.setdefault(problem.patient or "", []).append(problem)
    return groups


class StudyError(InputError):
    """A study's errors, set out by patient."""

    def __str__(self) -> str:
        groups = by_patient(self.found)
        if groups.keys() == {""}:
            return super().__str__()
        lines = [f"{len(self.problems)} problem{'s' * (len(self.problems) > 1)}."]
        for patient, problems in groups.items():
            lines += ["", f"Patient {patient}" if patient else "The study"]
            lines += [f"- {problem}" for problem in problems]
        remedy = "To go on without a patient, give a reason in the 'excluded' column of the patients table."
        return "\n".join([*lines, "", remedy])
