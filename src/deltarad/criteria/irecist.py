"""iRECIST (Seymour et al., Lancet Oncol 2017;18:e143): progression stays unconfirmed until it gets worse."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from deltarad.criteria.readings import Assessment, ImmuneResponse, Response, mm
from deltarad.criteria.recist import Findings, findings_by_visit
from deltarad.criteria.targets import PROGRESSION_MM

EARLIEST_CONFIRMATION_DAYS, LATEST_DUE_DAYS = 28, 56
_BEST_FIRST = [Response.CR, Response.PR, Response.SD, Response.PD]


@dataclass(frozen=True)
class VisitResponse:
    day: int
    target_sum_mm: Decimal | None
    """None unless every target was measured."""
    recist: Response
    """PD from the first progression on, where RECIST 1.1 ends."""
    recist_at_visit: Response
    irecist: ImmuneResponse
    reason: str


class OpenProgression:
    """An unconfirmed progression (iUPD), and whether targets, non-targets or new lesions caused it."""

    def __init__(self, opening: Findings, last_target_response: Response) -> None:
        self.day = opening.day
        target = opening.target.response
        self.target_response = target if target and target in _BEST_FIRST else last_target_response
        # Increases add up, so each sum is judged from its lowest value since the iUPD opened.
        self.lowest_sizes = opening.target.sizes if target is Response.PD else None
        self.non_targets = set(opening.non_target.progressing)
        self.lowest_new_sum = opening.new.sum_mm if opening.new.is_progression else None
        # Lesions that got worse too soon after the iUPD to confirm it.
        self.worse_too_soon: set[str] = set()

    def confirmation(self, now: Findings) -> str | None:
        """Why this visit shows further progression, if it does."""
        if now.target.response is Response.PD:
            if self.lowest_sizes is None:
                return "the targets have now progressed too"
            if (rise := self._rise(now)) >= PROGRESSION_MM:
                return f"the sum is up a further {mm(rise)}"
        if self.lowest_new_sum is not None and now.new.sum_mm - self.lowest_new_sum >= PROGRESSION_MM:
            return f"the new lesions' sum is up a further {mm(now.new.sum_mm - self.lowest_new_sum)}"
        if worse := self._worse_lesions(now):
            return f"further disease in {', '.join(sorted(worse))}"
        return None

    def _rise(self, now: Findings) -> Decimal:
        """The rise in the target sum from its lowest value in this iUPD, over targets measured at both."""
        lowest = self.lowest_sizes or {}
        return sum(
            (size - lowest[name] for name, size in now.target.sizes.items() if name in lowest), Decimal(0)
        )

    def _worse_lesions(self, now: Findings) -> set[str]:
        """The non-target and new lesions that have worsened enough to confirm progression."""
        # In a category already in iUPD any growth counts; in another it takes RECIST progression.
        worse = set(now.non_target.progressing - self.non_targets)
        if self.non_targets:
            worse |= now.non_target.grown
        if self.lowest_new_sum is not None:
            worse |= now.new.worse
        elif now.new.is_progression:
            worse |= now.new.worse or now.new.present
        if now.of_baseline_disease is not Response.NE and not self._targets_improved(now):
            worse |= self.worse_too_soon & (now.new.present | now.non_target.remaining)
        return worse

    def _targets_improved(self, now: Findings) -> bool:
        return now.target.response in _BEST_FIRST[: _BEST_FIRST.index(self.target_response)]

    def update(self, now: Findings) -> None:
        """Take each category that has settled out of the iUPD."""
        improved = self._targets_improved(now)
        self.worse_too_soon = self._worse_lesions(now)
        if self.lowest_sizes is not None and now.target.is_complete:
            lowest = now.target.sizes if self._rise(now) < 0 else now.target.sizes | self.lowest_sizes
            self.lowest_sizes = lowest if now.target.response is Response.PD else None
        # One that is back after a complete response stays progression until it has gone again.
        self.non_targets -= now.non_target.receded - now.non_target.progressing
        if improved and now.non_target.response is Response.NON_CR_NON_PD and not now.non_target.grown:
            self.non_targets.clear()
        if self.lowest_new_sum is not None:
            settled = not now.new.present or (improved and not now.new.any_unevaluated)
            self.lowest_new_sum = None if settled else min(self.lowest_new_sum, now.new.sum_mm)

    @property
    def has_settled(self) -> bool:
        return self.lowest_sizes is None and not self.non_targets and self.lowest_new_sum is None


def assess(baseline: Assessment, followups: Sequence[Assessment]) -> list[VisitResponse]:
    """The RECIST 1.1 and iRECIST response at each follow-up. These must be in order of date."""
    responses: list[VisitResponse] = []
    progression: OpenProgression | None = None
    last_target_response = Response.SD
    for now in findings_by_visit(baseline, followups):
        if responses and responses[-1].irecist is ImmuneResponse.CONFIRMED:
            immune, why = ImmuneResponse.CONFIRMED, "progression was already confirmed"
        elif progression:
            immune, why = _after_iupd(progression, now)
        else:
            immune, why = _without_iupd(now), ""
        if immune.is_control:
            progression = None
        elif immune is ImmuneResponse.UNCONFIRMED and progression is None:
            progression = OpenProgression(now, last_target_response)
        if now.target.response and now.target.response in _BEST_FIRST:
            last_target_response = now.target.response
        has_progressed = bool(responses) and responses[-1].recist is Response.PD
        responses.append(
            VisitResponse(
                day=now.day,
                target_sum_mm=now.target.sum_mm if now.target.is_complete else None,
                recist=Response.PD if has_progressed else now.overall,
                recist_at_visit=now.overall,
                irecist=immune,
                reason="; ".join(filter(None, [now.reason, why])),
            )
        )
    return responses


def _without_iupd(now: Findings) -> ImmuneResponse:
    response = now.of_baseline_disease
    if response is Response.PD or now.new.is_progression:
        return ImmuneResponse.UNCONFIRMED
    return _controlled(now)


def _controlled(now: Findings) -> ImmuneResponse:
    """The iRECIST response without progression. A stable new lesion bars iCR, but not iPR or iSD."""
    response = now.of_baseline_disease
    if response is Response.CR and now.new.present:
        return ImmuneResponse.PR if now.target.response else ImmuneResponse.NON_CR_NON_PD
    return ImmuneResponse[response.name]


def _after_iupd(progression: OpenProgression, now: Findings) -> tuple[ImmuneResponse, str]:
    """Confirm, reset or continue an iUPD at this visit. Return the response and its reason."""
    days = now.day - progression.day
    confirmation = progression.confirmation(now)
    if now.of_baseline_disease is Response.NE and not confirmation:
        return ImmuneResponse.NE, "the earlier progression stays unconfirmed"
    progression.update(now)
    if confirmation and days >= EARLIEST_CONFIRMATION_DAYS:
        late = (
            f" ({days} days on, later than the {LATEST_DUE_DAYS} advised)" if days > LATEST_DUE_DAYS else ""
        )
        return ImmuneResponse.CONFIRMED, f"progression confirmed: {confirmation}{late}"
    if confirmation:
        return (
            ImmuneResponse.UNCONFIRMED,
            f"{confirmation}, but {days} days is too soon to confirm progression",
        )
    if progression.has_settled:
        return _controlled(now), "the disease has shrunk, so the unconfirmed progression is reset"
    return ImmuneResponse.UNCONFIRMED, "progression is neither confirmed nor reset"
