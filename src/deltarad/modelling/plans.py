"""Which models a study gets, decided from its design before any result is seen."""

from dataclasses import dataclass, field
from typing import Literal

from deltarad.cohort.lesion_table import FIRST_RESPONSE, LesionTable
from deltarad.modelling.aggregation import Approach, Timing
from deltarad.settings.study import Settings

Kind = Literal["signature", "combined", "clinical", "size", "size-combined", "first-response", "centre"]


@dataclass(frozen=True)
class Plan:
    name: str
    kind: Kind
    timing: Timing
    """Also fixes the patients: all of them at baseline, and otherwise those with a follow-up."""
    approach: Approach = "TL"
    factors: tuple[str, ...] = ()

    @property
    def has_signature(self) -> bool:
        return self.kind in ("signature", "combined")


@dataclass
class Design:
    headline: str
    plans: list[Plan] = field(default_factory=list)
    unavailable: dict[str, str] = field(default_factory=dict)
    """Why a comparator or a group of models is not there."""

    @property
    def comparators(self) -> list[str]:
        return [plan.name for plan in self.plans if not plan.has_signature]


def design_study(table: LesionTable, settings: Settings, *, with_followup: bool) -> Design:
    kinds = _signature_kinds(settings)
    timings: list[Timing] = ["delta", "followup", "baseline"] if with_followup else ["baseline"]
    design = Design(headline=f"{timings[0]}-TL-{kinds[0]}")
    approaches: list[Approach] = ["TL", "LL"]
    if not table.size_names and table.lesion_counts.max() > 1:
        approaches.remove("LL")
        design.unavailable["LL"] = "no diameter or volume column says which lesion is the largest"
    for timing in timings:
        for approach in approaches:
            for kind in kinds:
                factors = settings.clinical.factors if kind == "combined" else ()
                design.plans.append(Plan(f"{timing}-{approach}-{kind}", kind, timing, approach, factors))
    _add_comparators(design, table, settings, timings[0])
    return design


def design_wide_table(table: LesionTable, settings: Settings) -> Design:
    kinds = _signature_kinds(settings)
    design = Design(headline=kinds[0])
    for kind in kinds:
        factors = settings.clinical.factors if kind == "combined" else ()
        design.plans.append(Plan(kind, kind, "baseline", factors=factors))
    _add_comparators(design, table, settings, "baseline")
    return design


def _signature_kinds(settings: Settings) -> list[Kind]:
    return ["combined", "signature"] if settings.clinical.factors else ["signature"]


def _add_comparators(design: Design, table: LesionTable, settings: Settings, timing: Timing) -> None:
    factors, centre = settings.clinical.factors, settings.clinical.centre
    no_factors = None if factors else "no clinical factors are set ([clinical] factors)"
    no_size = None if table.size_names else "no size column is named ([columns] diameter, volume)"
    wanted: list[tuple[Kind, tuple[str, ...], str | None]] = [
        ("clinical", factors, no_factors),
        ("size", (), no_size),
        ("size-combined", factors, no_size or no_factors),
    ]
    if timing == "delta" and FIRST_RESPONSE in table.clinical:
        wanted.append(("first-response", (FIRST_RESPONSE,), None))
    if centre:
        is_one = len(set(table.clinical[centre].tolist()) - {""}) < 2
        wanted.append(("centre", (centre,), "there is only one centre" if is_one else None))
    for kind, used, lacking in wanted:
        if lacking:
            design.unavailable[kind] = lacking
        else:
            design.plans.append(Plan(kind, kind, timing, factors=used))
