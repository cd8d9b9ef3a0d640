"""Non-target disease, which is the reader's judgement."""

from collections.abc import Callable
from dataclasses import dataclass

from deltarad.criteria.readings import Assessment, Reading, Response, Role, Seen


@dataclass(frozen=True)
class NonTargetResult:
    response: Response | None
    """None for a patient with no non-target lesion."""
    progressing: frozenset[str] = frozenset()
    grown: frozenset[str] = frozenset()
    receded: frozenset[str] = frozenset()
    reason: str = ""
    remaining: frozenset[str] = frozenset()


class NonTargets:
    """Follows one patient's non-target lesions from visit to visit."""

    def __init__(self, baseline: Assessment) -> None:
        self.names = {reading.lesion for reading in baseline.readings if reading.role is Role.NON_TARGET}
        self.last = baseline.of(Role.NON_TARGET)

    def assess(self, visit: Assessment, *, after_complete_response: bool) -> NonTargetResult:
        """Record this visit's non-target lesions, and return their response."""
        if not self.names:
            return NonTargetResult(None)
        readings = visit.of(Role.NON_TARGET)

        def those(holds: Callable[[Reading], bool]) -> frozenset[str]:
            return frozenset(name for name, reading in readings.items() if holds(reading))

        present = those(lambda one: not one.is_gone)
        progressing = those(lambda one: one.seen is Seen.PROGRESSION)
        grown = those(lambda one: one.has_grown_since(self.last.get(one.lesion)))
        receded = those(lambda one: one.is_gone or one.seen is Seen.DECREASED)
        self.last |= readings
        if progressing:
            response, reason = Response.PD, "unequivocal non-target progression"
        elif present and after_complete_response:
            response, reason = Response.PD, "a non-target is back after a complete response"
            progressing = present
        elif len(readings) < len(self.names):
            response, reason = Response.NE, "non-targets not all evaluated"
        elif present:
            response, reason = Response.NON_CR_NON_PD, "non-target disease remains"
        else:
            response, reason = Response.CR, "non-targets gone"
        return NonTargetResult(response, progressing, grown, receded, reason, present - receded)
