"""RECIST 1.1's overall response at each visit (Eisenhauer et al., Eur J Cancer 2009;45:228)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from deltarad.criteria.new_lesions import NewLesionResult, NewLesions, settle_equivocal
from deltarad.criteria.non_targets import NonTargetResult, NonTargets
from deltarad.criteria.readings import Assessment, Response
from deltarad.criteria.targets import TargetResult, Targets


@dataclass(frozen=True)
class Findings:
    day: int
    target: TargetResult
    non_target: NonTargetResult
    new: NewLesionResult

    @property
    def of_baseline_disease(self) -> Response:
        """The overall response if new lesions are left aside."""
        target, non_target = self.target.response, self.non_target.response
        if Response.PD in (target, non_target):
            return Response.PD
        if target is None:
            return non_target or Response.NE
        if target is Response.CR and non_target not in (Response.CR, None):
            return Response.PR
        return target

    @property
    def overall(self) -> Response:
        return Response.PD if self.new.present else self.of_baseline_disease

    @property
    def reason(self) -> str:
        return "; ".join(filter(None, [self.target.reason, self.non_target.reason, self.new.reason]))


def findings_by_visit(baseline: Assessment, followups: Sequence[Assessment]) -> Iterator[Findings]:
    """Yield the target, non-target and new-lesion results of each follow-up, in order."""
    targets, non_targets, new_lesions = Targets(baseline), NonTargets(baseline), NewLesions()
    was_complete = False
    for visit in settle_equivocal(followups):
        findings = Findings(
            visit.day,
            targets.assess(visit, after_complete_response=was_complete),
            non_targets.assess(visit, after_complete_response=was_complete),
            new_lesions.assess(visit),
        )
        was_complete = was_complete or findings.overall is Response.CR
        yield findings
