"""Non-target disease, which is the reader's judgement."""

from dataclasses import dataclass

from deltarad.criteria.readings import Assessment, Response, Role, Seen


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
        if not self.names:
            return NonTargetResult(None)
        readings = visit.of(Role.NON_TARGET)
        present = {name for name, reading in readings.items() if not reading.is_gone}
        progressing = {name for name, reading in readings.items() if reading.seen is Seen.PROGRESSION}
        grown = {name for name, reading in readings.items() if reading.has_grown_since(self.last.get(name))}
        receded = {
            name for name, reading in readings.items() if reading.is_gone or reading.seen is Seen.DECREASED
        }
        self.last |= readings
        if progressing:
            response, reason = Response.PD, "unequivocal non-target progression"
        elif present and after_complete_response:
            response, reason, progressing = (
                Response.PD,
                "a non-target is back after a complete response",
                present,
            )
        elif len(readings) < len(self.names):
            response, reason = Response.NE, "non-targets not all evaluated"
        elif present:
            response, reason = Response.NON_CR_NON_PD, "non-target disease remains"
        else:
            response, reason = Response.CR, "non-targets gone"
        return NonTargetResult(
            response,
            frozenset(progressing),
            frozenset(grown),
            frozenset(receded),
            reason,
            frozenset(present - receded),
        )
