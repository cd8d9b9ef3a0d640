"""How long after the injection a slice's values hold. Times are in seconds from the injection."""

import math

from deltarad.errors import InputError
from deltarad.imaging.dicom.dataset import Dataset
from deltarad.imaging.dicom.files import parsing
from deltarad.imaging.dicom.pet.header import Private, SliceHeader, title
from deltarad.imaging.dicom.pet.moments import DAY_S, Moment, date_time, time_on
from deltarad.imaging.dicom.pet.tracer import half_life_s

_GE_SCAN = Private("GE's PET Scan DateTime", "GEMS_PETD_01", 0x0009, 0x0D)
_GE_INJECTION = Private("GE's Administration DateTime", "GEMS_PETD_01", 0x0009, 0x3B)
_SIEMENS_CORRECTION = Private("Siemens' Decay Correction DateTime", "SIEMENS MED PT", 0x0071, 0x22)
_MAX_HALF_LIVES = 5  # nine hours for FDG, as when an anonymiser sets the injection to midnight
_MAX_LEAD_S = 300  # a dynamic scan starts just before its injection
_SAME_DAY_HALF_LIFE_S = 5 * 3600  # a tracer that lasts longer may be scanned days later
_ROUNDING_S = 2


def uptake_minutes(dataset: Dataset) -> float | None:
    """From the injection to the start of the series, given any of its files. None if it does not say."""
    try:
        with parsing(""):
            clock = _Clock(SliceHeader.of(dataset, 0, ""))
            start = clock.scan_start()
            return clock.checked(clock.acquisition() if start is None else start) / 60
    except InputError:
        return None


def remaining_fraction(header: SliceHeader) -> float:
    """The share of the injected dose that is left at the time for which the slice's values hold."""
    enhanced = {"YES": "START", "NO": "NONE"}.get(header.text("DecayCorrected"), "")
    correction = header.text("DecayCorrection").upper() or enhanced
    if correction == "ADMIN":
        return 1.0
    if correction not in ("START", "NONE"):
        raise header.refusal("DecayCorrection", "is not START, ADMIN or NONE" if correction else "is missing")
    clock = _Clock(header)
    elapsed = clock.corrected_to() if correction == "START" else clock.acquisition() + clock.mean_delay()
    return math.exp(-clock.decay_rate * clock.checked(elapsed))


def frame_duration_s(header: SliceHeader) -> float:
    """How long the slice was acquired for, by the enhanced attribute or else the classic one."""
    enhanced = (place.number("FrameAcquisitionDuration", 0) for place in header.places)
    return next((ms for ms in enhanced if ms > 0), 0) / 1000 or (
        header.positive("ActualFrameDuration") / 1000
    )


class _Clock:
    def __init__(self, header: SliceHeader) -> None:
        self._header, self._half_life = header, half_life_s(header)
        self.decay_rate = math.log(2) / self._half_life
        dated = date_time(header, "RadiopharmaceuticalStartDateTime")
        self._source = "RadiopharmaceuticalStartDateTime" if dated else "RadiopharmaceuticalStartTime"
        injection = dated or time_on(header, self._source) or date_time(header, _GE_INJECTION)
        if injection is None:
            other = title("RadiopharmaceuticalStartDateTime")
            raise header.refusal(self._source, f"is missing, and so is {other}")
        self._injection = injection

    def checked(self, elapsed: float) -> float:
        if elapsed < -_MAX_LEAD_S:
            raise self._header.refusal(self._source, "puts the injection after the scan")
        if elapsed > _MAX_HALF_LIVES * self._half_life:
            raise self._header.refusal(
                self._source,
                f"puts the injection over {_MAX_HALF_LIVES} half-lives before the scan, unless the "
                "half-life is not in seconds",
            )
        return elapsed

    def acquisition(self) -> float:
        """When this slice's frame began."""
        moment = (
            date_time(self._header, "FrameAcquisitionDateTime")
            or time_on(self._header, "AcquisitionTime", "AcquisitionDate")
            or date_time(self._header, "AcquisitionDateTime")
        )
        if moment is None:
            raise self._header.refusal("AcquisitionTime", "is missing")
        return self._elapsed(moment)

    def mean_delay(self) -> float:
        """How far into its frame a decaying source has its mean count rate."""
        decay = self.decay_rate * frame_duration_s(self._header)
        return math.log(decay / -math.expm1(-decay)) / self.decay_rate

    def corrected_to(self) -> float:
        for attribute in ("DecayCorrectionDateTime", _SIEMENS_CORRECTION):
            if stated := date_time(self._header, attribute):
                return self._elapsed(stated)
        if self._header.text("DecayCorrected") and not self._header.text("DecayCorrection"):
            raise self._header.refusal("DecayCorrectionDateTime", "is missing")
        if (start := self.scan_start()) is None:
            has_offset = self._header.number("FrameReferenceTime") is not None
            raise self._header.refusal(
                "ActualFrameDuration" if has_offset else "FrameReferenceTime",
                f"is missing, and {title('SeriesTime')} is missing or later than the acquisition",
            )
        return start

    def scan_start(self) -> float | None:
        """Processing and anonymising rewrite the series' time, so the frame's own times outrank it."""
        if stated := date_time(self._header, _GE_SCAN):
            return self._elapsed(stated)
        acquired, moment = self.acquisition(), time_on(self._header, "SeriesTime", "SeriesDate")
        series = self._elapsed(moment) if moment else math.inf
        is_possible = series <= acquired + _ROUNDING_S
        offset_ms = self._header.number("FrameReferenceTime")
        # Converters that do not know the offset write 0 for every bed position.
        if is_possible and not offset_ms:
            return series
        if offset_ms is None or not self._header.number("ActualFrameDuration"):
            return series if is_possible else None
        earliest = acquired - offset_ms / 1000
        # Vendors differ on which moment of a frame the offset names. A series time that fits one is exact.
        if is_possible and -_ROUNDING_S <= series - earliest <= frame_duration_s(self._header):
            return series
        return earliest + self.mean_delay()

    def _elapsed(self, moment: Moment) -> float:
        seconds = moment.seconds - self._injection.seconds
        is_same_day = self._half_life <= _SAME_DAY_HALF_LIFE_S
        if moment.day is not None and self._injection.day is not None:
            dated = seconds + (moment.day - self._injection.day) * DAY_S
            if not is_same_day or 0 <= dated <= _MAX_HALF_LIVES * self._half_life:
                return dated
        elif not is_same_day:
            raise self._header.refusal(
                "RadiopharmaceuticalStartDateTime" if self._injection.day is None else "AcquisitionDate",
                "is missing, and this tracer lasts for days, so the time of day is not enough",
            )
        # Anonymisers shift some dates and not others. The nearest day is the only one that the tracer allows,
        # and it also carries a scan past midnight.
        return math.remainder(seconds, DAY_S)
