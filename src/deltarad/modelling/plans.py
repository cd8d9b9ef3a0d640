"""Which models a study gets, decided from its design before any result is seen."""

from dataclasses import dataclass, field
from typing import Literal

from deltarad.cohort.lesion_table import FIRST_RESPONSE, LesionTable
from deltarad.modelling.preprocessing.aggregation import Approach, Timing
from deltarad.settings.study import Settings

Kind = Literal[
    "signature", "combined", "sparse", "clinical", "size", "size-combined", "base", "first-response", "centre"
]
WITH_SIGNATURE: tuple[Kind, ...] = ("signature", "combined", "sparse")


@dataclass(frozen=True)
class Plan:
    name: str
    kind: Kind
    timing: Timing
    """Also fixes the patients: all of them at baseline, and otherwise those with a follow-up."""
    approach: Approach = "TL"
    factors: tuple[str, ...] = ()
    has_sizes: bool = False

    @property
    def has_signature(self) -> bool:
        return self.kind in WITH_SIGNATURE

    @property
    def has_labs(self) -> bool:
        """Laboratory values go wherever the clinical factors do."""
        return self.kind in ("combined", "clinical", "size-combined", "base")


@dataclass
class Design:
    plans: list[Plan] = field(default_factory=list)
    """The first is the headline."""
    unavailable: dict[str, str] = field(default_factory=dict)
    """Why a comparator or a group of models is not there."""

    @property
    def headline(self) -> str:
        return self.plans[0].name

    @property
    def comparators(self) -> list[str]:
        return [plan.name for plan in self.plans if not plan.has_signature]

    @property
    def base_model(self) -> str | None:
        """The comparator that has the most of what is known without the images."""
        names = ("base", "size-combined", "size", "clinical", "first-response")
        return next((name for name in names if name in self.comparators), None)


def design_study(table: LesionTable, settings: Settings, *, with_followup: bool) -> Design:
    timings: list[Timing] = ["delta", "followup", "baseline"] if with_followup else ["baseline"]
    design = Design()
    approaches: list[Approach] = ["TL", "LL"]
    if not table.size_names and table.lesion_counts.max() > 1:
        approaches.remove("LL")
        design.unavailable["LL"] = "no diameter or volume column says which lesion is the largest"
    for timing in timings:
        for approach in approaches:
            design.plans += _with_signatures(f"{timing}-{approach}-", timing, approach, table, settings)
    _add_rivals(design, f"{timings[0]}-TL-", table, settings)
    return design


def design_wide_table(table: LesionTable, settings: Settings) -> Design:
    design = Design(_with_signatures("", "baseline", "TL", table, settings))
    _add_rivals(design, "", table, settings)
    return design


def base_factors(timing: Timing, table: LesionTable, settings: Settings) -> tuple[str, ...]:
    has_response = timing != "baseline" and FIRST_RESPONSE in table.clinical
    return (*settings.clinical.factors, *([FIRST_RESPONSE] if has_response else []))


def _with_signatures(
    prefix: str, timing: Timing, approach: Approach, table: LesionTable, settings: Settings
) -> list[Plan]:
    factors, has_sizes = settings.clinical.factors, False
    if settings.starts_from_base:
        factors, has_sizes = base_factors(timing, table, settings), bool(table.size_names)
    signature = Plan(f"{prefix}signature", "signature", timing, approach)
    combined = Plan(f"{prefix}combined", "combined", timing, approach, factors, has_sizes)
    return [combined, signature] if factors or has_sizes or table.lab_names else [signature]


def _add_rivals(design: Design, prefix: str, table: LesionTable, settings: Settings) -> None:
    """Add the paper's sparse signature and the comparators, or the reason why one cannot be fitted."""
    timing = design.plans[0].timing
    if settings.signature.learner != "lasso":
        design.plans.append(Plan(f"{prefix}sparse", "sparse", timing))
    for kind, factors, lacking in _comparators(design.plans[0], table, settings):
        if lacking:
            design.unavailable[kind] = lacking
        else:
            has_sizes = kind in ("size", "size-combined", "base") and bool(table.size_names)
            design.plans.append(Plan(kind, kind, timing, factors=factors, has_sizes=has_sizes))


def _comparators(
    headline: Plan, table: LesionTable, settings: Settings
) -> list[tuple[Kind, tuple[str, ...], str | None]]:
    """Each comparator's kind, its factors, and why it cannot be fitted, if it cannot."""
    factors, centre = settings.clinical.factors, settings.clinical.centre
    no_factors = None if factors or table.lab_names else "no clinical factors are set ([clinical] factors)"
    no_size = None if table.size_names else "no size column is named ([columns] diameter, volume)"
    wanted: list[tuple[Kind, tuple[str, ...], str | None]] = [
        ("clinical", factors, no_factors),
        ("size", (), no_size),
        ("size-combined", factors, no_size or no_factors),
    ]
    if headline.timing == "delta" and FIRST_RESPONSE in table.clinical:
        wanted.append(("first-response", (FIRST_RESPONSE,), None))
        if settings.starts_from_base and not (no_factors and no_size):
            wanted.append(("base", headline.factors, None))
    if centre:
        wanted.append(("centre", (centre,), _against_centre_model(table, centre, settings)))
    return wanted


def _against_centre_model(table: LesionTable, centre: str, settings: Settings) -> str | None:
    if len(set(table.clinical[centre].tolist()) - {""}) < 2:
        return "there is only one centre to train on"
    return "it can say nothing of a test centre" if settings.split.test_centres else None
