"""Whether a scan is of the study's modality, by its header and by its values.

A tight crop of a solid tumour has neither air nor fat, so their absence alone proves nothing. Each rule
looks for something that the modality cannot give.
"""

from collections.abc import Sequence

from deltarad.errors import InputError
from deltarad.imaging.readers.volume import Volume
from deltarad.imaging.value_summary import ValueSummary
from deltarad.settings.extraction import ExtractionSettings
from deltarad.settings.modality import BY_DICOM_CODE, CT, MR, PET, Modality

_UNSTATED = ("", "OT")
_STRAY_SHARE = 0.001
# Fewer voxels, or fewer values, than these are a phantom's, and have no distribution to judge.
_LEAST_VOXELS, _LEAST_DISTINCT = 100, 16
_LOW_PILE, _HIGH_PILE = 0.02, 0.005
_MOST_BONE = 0.25  # more of one bright value than this is padding
_FEW_UNITS = 25
_DENSER_THAN_TISSUE_HU = 274  # also ground glass, at -750 HU, once 1024 is added
_OFFSET_TISSUE_SHARE = 0.15
_MOST_USUAL_SUV, _MOST_SUV = 15, 500
_MOST_CROP_MM3, _BODY_MM3 = 4e5, 2e6
_UNLIKE_SHIFT_HU, _UNLIKE_SPREAD, _UNLIKE_RATIO = 600, 4, 10

_AS_EXPORTED = "Give the scan as the scanner exported it."
_IS_MASK = "it holds only labels, as a mask does. Give the scan as the image."


def check_header(image: Volume, settings: ExtractionSettings) -> None:
    """Refuse a DICOM series whose header states another modality, whatever `check_hu` says, or no HU."""
    if not (details := image.details):
        return
    wanted, stated = settings.kind, BY_DICOM_CODE.get(details.modality)
    reason, remedy = f"its modality is {details.modality}", f"Give the {wanted.title} series."
    if stated and stated is not wanted:
        raise _refusal(image, wanted, f"{reason}. {remedy} {_needs(stated)}")
    if settings.check_hu and wanted is CT and details.not_hu:
        raise _refusal(image, wanted, f"{details.not_hu}. Give the conventional CT series.")
    if settings.check_hu and not stated and details.modality not in _UNSTATED:
        raise _refusal(image, wanted, f"{reason}. {remedy}")


def check_values(
    image: Volume,
    found: ValueSummary,
    means: Sequence[float],
    settings: ExtractionSettings,
    *,
    is_array: bool,
) -> None:
    """Refuse a scan whose values the study's modality cannot give.

    `means` are the lesions', as stored. An array is often made up, so as a CT it is held to fewer rules.
    """
    if not settings.check_hu or found.count < _LEAST_VOXELS:
        return
    wanted, mean = settings.kind, max(means, default=found.low.value)
    is_stated = bool(image.details and image.details.modality == wanted.dicom)
    if wanted is CT:
        reason = _not_ct(image, found, mean, is_stated=is_stated, is_array=is_array)
    elif not is_stated and _is_mask(found, mean, most=1):
        reason = _IS_MASK
    elif wanted is PET:
        reason = _not_suv(found, mean, is_stated=is_stated)
    else:
        reason = None if is_stated else _not_mri(found)
    if reason:
        raise _refusal(image, wanted, reason)


def unlike_values(baseline: ValueSummary, followup: ValueSummary, modality: str) -> str | None:
    """Why one patient's two scans are plainly on different scales, as a clause; or None."""
    if baseline.is_normalised != followup.is_normalised:
        when = "follow-up" if baseline.is_normalised else "baseline"
        return f"only the {when} is a quantitative map by its header, so only its values are kept"
    if baseline.is_normalised and modality == MR.name:
        return None
    if not (_is_shifted_or_stretched if modality == CT.name else _is_rescaled)(baseline, followup):
        return None
    before, after = baseline.percentiles, followup.percentiles
    return (
        f"the scans are on different scales: most values run from {before[1]:.4g} to {before[99]:.4g} at "
        f"baseline, and from {after[1]:.4g} to {after[99]:.4g} at follow-up"
    )


def _is_shifted_or_stretched(baseline: ValueSummary, followup: ValueSummary) -> bool:
    """Whether two CTs differ by an offset, or in the spread of a whole body's values."""
    before, after = baseline.percentiles, followup.percentiles
    shifts = [after[percent] - before[percent] for percent in (25, 50, 99)]
    spreads = sorted(one[99] - max(one[1], -1024) for one in (before, after))
    # A crop's spread depends on what it happens to hold, but that of a whole body does not.
    are_bodies = min(baseline.scan_mm3, followup.scan_mm3) > _BODY_MM3
    return max(min(shifts), -max(shifts)) > _UNLIKE_SHIFT_HU or (
        are_bodies and spreads[1] > _UNLIKE_SPREAD * spreads[0]
    )


def _is_rescaled(baseline: ValueSummary, followup: ValueSummary) -> bool:
    """Whether two scans differ by a large factor throughout. Treatment would change only the lesion."""
    before, after = baseline.percentiles, followup.percentiles
    levels = [(baseline.typical, followup.typical), (before[95], after[95]), (before[99], after[99])]
    return any(
        all(pair[larger] > _UNLIKE_RATIO * pair[1 - larger] >= 0 for pair in levels) for larger in (0, 1)
    )


def _not_ct(
    image: Volume, found: ValueSummary, mean: float, *, is_stated: bool, is_array: bool
) -> str | None:
    """Why the values are no HU, or None."""
    if (reason := _fractions(found) or _eight_bits(found)) or is_array:
        return reason
    _check_offset(image, found, mean)
    if not is_stated and _is_mask(found, mean, most=_FEW_UNITS):
        return _IS_MASK
    return _clipped(found, mean) or _magnitudes(found)


def _refusal(image: Volume, wanted: Modality, reason: str) -> InputError:
    return InputError(f"{image.name} is not {wanted.expected}: {reason}")


def _needs(other: Modality) -> str:
    return f"A study of {other.title} needs {other.setting} under [extraction]."


def _is_mask(found: ValueSummary, mean: float, *, most: int) -> bool:
    """Whether the values are labels up to `most`. A lesion's `mean` counts, as the sample may miss it."""
    highest = max(found.high.value, mean)
    is_binary = found.distinct <= 2 and (highest == 255 or found.is_8_bit)
    return found.is_whole and found.low.value == 0 and (0 < highest <= most or is_binary)


def _fractions(found: ValueSummary) -> str | None:
    """The reason to refuse a CT of small fractions, or None."""
    low, high = found.low.value, found.high.value
    if found.is_whole:
        return None
    if low >= -1 and high <= 1:
        return f"its values lie between {low:.2g} and {high:.2g}, as a scaled picture's do. {_AS_EXPORTED}"
    if found.percentiles[5] > -0.1 and found.typical < _MOST_USUAL_SUV:
        return f"its values are small positive fractions, as SUV are. Give the CT scan. {_needs(PET)}"
    if max(-low, high) < _FEW_UNITS:
        return f"it has only small fractions, as z-scores are. {_AS_EXPORTED}"
    return None


def _eight_bits(found: ValueSummary) -> str | None:
    """The reason to refuse a CT that is held to 0 to 255, or None."""
    low, high = found.low, found.high
    is_full = high.value == 255 and (low.value == 0 or high.pile > 0)
    is_cut = found.is_8_bit or is_full or (low.value == 0 and low.pile > _LOW_PILE)
    if is_cut and low.value >= 0 and high.value <= 255 and found.distinct >= _LEAST_DISTINCT:
        return f"its values are held to 0 to 255, as in a windowed picture or a blanked crop. {_AS_EXPORTED}"
    return None


def _check_offset(image: Volume, found: ValueSummary, mean: float) -> None:
    """Refuse a CT whose rescale intercept was applied twice, or not at all."""
    if mean < -800 and found.percentiles[95] < -500 and found.percentiles[25] < -1100:
        raise InputError(
            f"{image.name} seems to have had its rescale intercept applied twice: a quarter of it is under "
            f"-1100, and a lesion has a mean of {mean:.0f}. {_AS_EXPORTED}"
        )
    if image.details and image.details.has_intercept:
        return  # which is the scanner's own word that the offset is taken off
    # With 1024 taken off, a lesion under 150 would be air.
    is_dense = mean > 150 and max(mean, found.percentiles[75]) >= _DENSER_THAN_TISSUE_HU
    # Noise takes the air of an offset scan down to where fat would be, but not to where air would.
    if (is_dense and found.fat_or_air < _STRAY_SHARE) or (
        found.offset_tissue > _OFFSET_TISSUE_SHARE and found.air < _STRAY_SHARE < found.fat_or_air
    ):
        raise InputError(
            f"{image.name} seems to be stored as HU + 1024 or HU + 1000, or to be no CT: it has no air, and "
            f"a lesion has a mean of {mean:.0f}. Save a CT in HU, with its rescale intercept applied. "
            f"A study of PET needs {PET.setting} under [extraction], and one of MRI {MR.setting}. "
            "Only for a CT that is cropped to bone or to dense contrast, set check_hu = false."
        )


def _clipped(found: ValueSummary, mean: float) -> str | None:
    """The reason to refuse a CT that is clipped to a window, or None.

    Scanners themselves cut at about -1024 and 3071. A level that stands apart may be a phantom's.
    """
    low, high = found.low, found.high
    if found.distinct < _LEAST_DISTINCT or (low.value == 0 and found.percentiles[99] > 255):
        return None
    near = 0.02 * (high.value - max(low.value, -1024))
    if low.pile > _LOW_PILE and low.value > -900 and (low.gap <= near or -500 < low.value < 0):
        end = low
    elif (
        _HIGH_PILE < high.pile < _MOST_BONE and high.value < 1500 and (high.gap <= near or mean < high.value)
    ):
        end = high
    else:
        return None
    return f"{end.pile:.1%} of its values are cut off at {end.value:g}, as by a window. {_AS_EXPORTED}"


def _magnitudes(found: ValueSummary) -> str | None:
    """The reason to refuse a CT with many values near 0, which noise would take below it, or None."""
    at = found.percentiles
    is_dark = at[10] < min(15, at[99] / 10) or (at[1] < 10 and found.scan_mm3 > _MOST_CROP_MM3)
    if is_dark and found.low.value >= 0 and found.distinct >= _LEAST_DISTINCT:
        return (
            "its values come down to 0 and never go under it, as in MRI or a windowed picture. "
            f"Give the CT as the scanner exported it. {_needs(MR)}"
        )
    return None


def _has_hounsfield_values(found: ValueSummary) -> bool:
    percentiles = found.percentiles
    return (percentiles[5] < -50 or percentiles[1] < -500) and percentiles[95] < 3100


def _not_suv(found: ValueSummary, mean: float, *, is_stated: bool) -> str | None:
    """Why the values are no SUV, or None."""
    if _has_hounsfield_values(found) and not is_stated:
        return f"it has the negative values of air or fat in a CT. Give the PET scan. {_needs(CT)}"
    convert = "Give the PET's DICOM series, or convert it to body-weight SUV."
    if (high := max(found.percentiles[99], mean)) > _MOST_SUV:
        return f"its values reach {high:.0f}, as Bq/ml, counts or MRI do. {convert}"
    if is_stated:
        return None
    if found.percentiles[25] > _FEW_UNITS or (found.is_whole and found.distinct >= _LEAST_DISTINCT):
        return f"its values are whole numbers or too high throughout, as those of CT or MRI are. {convert}"
    if found.percentiles[25] < -0.1:
        return f"over a quarter of its values are negative, as z-scores are. {convert}"
    return None


def _not_mri(found: ValueSummary) -> str | None:
    """Why the values are no MRI, or None."""
    if _has_hounsfield_values(found):
        return (
            f"it has the negative values of air or fat in a CT. Give the MRI scan. {_needs(CT)} "
            "Only for MRI with a sign, such as a subtraction, set check_hu = false."
        )
    return None
