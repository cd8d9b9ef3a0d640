"""A lesion, with an observation for each of its visits."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from deltarad.arrays import Column, Floats
from deltarad.cohort.lesion_table import LesionTable, MeasureSet, State, Visit
from deltarad.criteria.readings import Role
from deltarad.errors import Place, Problems
from deltarad.features.record import LesionOutline, LesionRecord
from deltarad.settings.visits import VisitSettings
from deltarad.study.proposals.proposal import Proposal
from deltarad.study.visits import Timepoint, match_visits, read_timepoints, timepoint_key, visit_names
from deltarad.tables.table import Table, level_key, name_key, tidy_name

_STATES = {"": State.MEASURED, "present": State.MEASURED, "absent": State.VANISHED} | {
    name_key(state.word): state for state in (State.VANISHED, State.MERGED, State.NOT_EVALUATED)
}
_ROLES = {"": Role.TARGET} | {name_key(role): role for role in Role}


@dataclass(frozen=True)
class Observation:
    """One reading of a lesion at a visit.

    One with no lesion name gives its state to every lesion that the visit lacks.
    """

    patient: str
    place: Place
    timepoint: str = "baseline"
    visit: Visit | None = Visit.BASELINE
    lesion: str = "1"
    state: State = State.MEASURED
    role: Role = Role.TARGET
    organ: str = ""
    reader: str = ""
    is_repeat: bool = False
    """A further reading of a lesion. It has no `visit`, since it enters no model."""
    values: Floats | None = field(default=None, compare=False)
    """One for each of the study's measures."""
    outline: LesionOutline | None = field(default=None, compare=False)
    record: LesionRecord | None = field(default=None, compare=False)
    proposal: Proposal | None = field(default=None, compare=False)
    """The accepted one that gave its outline, its name or its state."""

    @property
    def is_measured(self) -> bool:
        return self.state is State.MEASURED

    @property
    def is_stated(self) -> bool:
        """Whether the tables say why it was not measured: vanished, merged or not evaluated."""
        return self.state not in (State.MEASURED, State.UNEXPLAINED)

    @property
    def is_target(self) -> bool:
        return self.role is Role.TARGET


def read_observations(table: Table, visits: VisitSettings) -> list[Observation]:
    """Make an observation, with no values yet, of each row of the table."""
    timepoints = read_timepoints(table)
    states, roles, lesions, organs, readers = map(
        table.text_of, ("state", "role", "lesion", "organ", "reader")
    )
    problems, observations = Problems(), []
    for row, visit in enumerate(match_visits(visit_names(table), visits)):
        place = table.place(row)
        state, role = (
            _STATES.get(name_key(level_key(states[row]))),
            _ROLES.get(name_key(level_key(roles[row]))),
        )
        if state is None:
            remedy = "Write vanished, merged or not evaluated, or leave it empty."
            problems.add(place.problem("state", f"state '{states[row]}' is not known.", remedy))
        elif role is None:
            problems.add(
                place.problem(
                    "role", f"role '{roles[row]}' is not known.", "Write target, non-target or new."
                )
            )
        else:
            named = table.ids[row], place, timepoints[row], visit, tidy_name(lesions[row])
            observations.append(Observation(*named, state, role, organs[row], tidy_name(readers[row])))
    problems.raise_if_any()
    return observations


@dataclass
class Lesion:
    patient: str
    name: str
    role: Role
    """As at baseline. A lesion that the baseline lacks is new."""
    observations: dict[Timepoint, Observation] = field(default_factory=dict)
    """The reading that counts at each time point."""
    repeats: list[Observation] = field(default_factory=list)

    def at(self, visit: Visit) -> Observation | None:
        return next((one for one in self.observations.values() if one.visit is visit), None)

    @property
    def state(self) -> State:
        """The lesion's state at follow-up."""
        return later.state if (later := self.at(Visit.FOLLOWUP)) else State.NOT_EVALUATED

    @property
    def is_target(self) -> bool:
        return self.role is Role.TARGET

    @property
    def is_new(self) -> bool:
        """Whether the lesion was first measured at follow-up."""
        return self.role is Role.NEW and self.state is State.MEASURED and not self.at(Visit.BASELINE)

    @property
    def organ(self) -> str:
        return next((one.organ for one in self.observations.values() if one.organ), "")

    def values(self, visit: Visit, count: int) -> Floats:
        one = self.at(visit)
        return np.full(count, np.nan) if one is None or one.values is None else one.values


def lesions_by_patient(lesions: Iterable[Lesion]) -> dict[str, list[Lesion]]:
    groups: dict[str, list[Lesion]] = {}
    for lesion in lesions:
        groups.setdefault(lesion.patient, []).append(lesion)
    return groups


def followed_patients(lesions: Iterable[Lesion]) -> set[str]:
    """Return the patients who have a target lesion that was evaluated at follow-up."""
    return {one.patient for one in lesions if one.is_target and one.state is not State.NOT_EVALUATED}


def adjustments(lesions: Iterable[Lesion]) -> Iterator[tuple[Observation, str]]:
    """Yield each step that made a lesion's scan or mask usable, and each doubt about them."""
    for one in (one for lesion in lesions for one in lesion.observations.values()):
        yield from ((one, text) for text in ((*one.record.steps, *one.record.doubts) if one.record else ()))


def targets_by_size(
    patients: Sequence[str], lesions: Sequence[Lesion], measures: MeasureSet
) -> list[list[Lesion]]:
    """List each patient's target lesions, the largest first. A patient with none gets one without values."""
    count, sizes = len(measures.measures), measures.positions(measures.diameter, measures.volume)
    own = lesions_by_patient(lesion for lesion in lesions if lesion.is_target)

    def largest_first(lesion: Lesion) -> tuple[list[float], str]:
        return (-np.nan_to_num(lesion.values(Visit.BASELINE, count)[sizes])).tolist(), lesion.name

    return [sorted(own.get(one) or [Lesion(one, "1", Role.TARGET)], key=largest_first) for one in patients]


def lesion_table(
    patients: Sequence[str], lesions: Sequence[Lesion], measures: MeasureSet, clinical: Mapping[str, Column]
) -> LesionTable:
    """Make the table that models take, from the target lesions of these patients."""
    count, groups = len(measures.measures), targets_by_size(patients, lesions, measures)
    targets = [lesion for group in groups for lesion in group]
    readers, repeats = _baseline_repeats(targets, count)
    return LesionTable(
        patients=tuple(patients),
        lesion_counts=np.array([len(group) for group in groups], dtype=np.intp),
        measures=measures.measures,
        values=np.array([[lesion.values(visit, count) for lesion in targets] for visit in Visit]),
        states=np.array([lesion.state for lesion in targets], dtype=np.intp),
        diameter=measures.diameter,
        volume=measures.volume,
        clinical=clinical,
        repeats=repeats,
        repeat_names=tuple(readers),
    )


def _baseline_repeats(targets: Sequence[Lesion], count: int) -> tuple[list[str], Floats]:
    """Return the further readers of the baseline, and their values as readers x lesions x measures."""
    further = [
        (level_key(one.reader), position, one.values)
        for position, lesion in enumerate(targets)
        for one in lesion.repeats
        if one.is_measured
        and lesion.observations.get(timepoint_key(one.timepoint)) is lesion.at(Visit.BASELINE)
    ]
    readers = sorted({reader for reader, _, _ in further})
    repeats = np.full((len(readers), len(targets), count), np.nan)
    for reader, position, values in further:
        repeats[readers.index(reader), position] = values
    return readers, repeats
