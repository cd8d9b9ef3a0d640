"""Target lesions: the sum of their diameters, against the baseline and the nadir."""

from dataclasses import dataclass, field
from decimal import ROUND_DOWN, Decimal

from deltarad.criteria.readings import Assessment, Reading, Response, Role, mm

PROGRESSION_RATIO, PROGRESSION_MM = Decimal("1.2"), Decimal(5)
RESPONSE_RATIO = Decimal("0.7")


@dataclass(frozen=True)
class TargetResult:
    response: Response | None
    """None for a patient with no target lesion."""
    sum_mm: Decimal
    is_complete: bool
    reason: str
    sizes: dict[str, Decimal] = field(default_factory=dict)


def has_progressed(size: Decimal, nadir: Decimal) -> bool:
    """Whether a sum is at least 20% and 5 mm above its nadir."""
    return size - nadir >= PROGRESSION_MM and size >= PROGRESSION_RATIO * nadir


class Targets:
    """Follows one patient's targets from visit to visit."""

    def __init__(self, baseline: Assessment) -> None:
        self.count = len(baseline.of(Role.TARGET))
        self.baseline = self.nadir = baseline.target_sum
        self.has_responded = False

    def assess(self, visit: Assessment, *, after_complete_response: bool) -> TargetResult:
        if not self.count:
            return TargetResult(None, Decimal(0), False, "")
        total, unmeasured = visit.target_sum, self.count - len(visit.target_sizes)
        response, why = self._judge(visit, total, unmeasured, after_complete_response)
        # A partial response lasts until progression, even if the sum drifts back up.
        if response in (Response.CR, Response.PR, Response.PD):
            self.has_responded = response is not Response.PD
        if not unmeasured:
            self.nadir = min(self.nadir, total)
        if not visit.target_sizes:
            return TargetResult(response, total, False, "no target was measured")
        return TargetResult(
            response,
            total,
            not unmeasured,
            f"{'partial sum' if unmeasured else 'sum'} {mm(total)}, {why}",
            visit.target_sizes,
        )

    def _judge(
        self, visit: Assessment, total: Decimal, unmeasured: int, after_complete_response: bool
    ) -> tuple[Response, str]:
        """The targets' response at this visit, and its reason."""
        readings = visit.of(Role.TARGET)
        abnormal = [readings[name] for name in visit.target_sizes if not readings[name].is_gone]
        if not abnormal and not unmeasured:
            return Response.CR, "every target gone" + (" or a node under 10 mm" if total else "")
        if abnormal and (why := self._progression(abnormal, total, after_complete_response)):
            return Response.PD, why
        if unmeasured:
            return Response.NE, f"{unmeasured} of {self.count} targets not measured"
        return self._against_baseline(total)

    def _progression(self, abnormal: list[Reading], total: Decimal, after_complete_response: bool) -> str:
        """Why the targets have progressed, or "" if they have not."""
        if after_complete_response:
            lone_node = len(abnormal) == 1 and abnormal[0].is_node
            advice = " (a lone node, so consider another scan)" if lone_node else ""
            return f"{abnormal[0].lesion} is back after a complete response{advice}"
        if has_progressed(total, self.nadir):
            rise = f"{_percent(total, self.nadir)} and " if self.nadir else ""
            return f"up {rise}{mm(total - self.nadir)} from the nadir"
        return ""

    def _against_baseline(self, total: Decimal) -> tuple[Response, str]:
        """Tell a partial response from stable disease."""
        change = "as at baseline"
        if total != self.baseline:
            direction = "up" if total > self.baseline else "down"
            change = f"{direction} {_percent(total, self.baseline)} from baseline"
        if total <= RESPONSE_RATIO * self.baseline:
            return Response.PR, change
        if self.has_responded:
            return Response.PR, f"{change}, and an earlier response lasts until progression"
        return Response.SD, change


def _percent(size: Decimal, reference: Decimal) -> str:
    """The change from `reference` as a percentage, rounded down so that 19.99% never reads as 20%."""
    return f"{(100 * abs(size - reference) / reference).quantize(Decimal('0.1'), ROUND_DOWN).normalize():f}%"
