"""`deltarad.feature_maps`: one scan's maps, as SimpleITK images."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from deltarad.errors import InputError, listing
from deltarad.features.maps.choice import DEFAULT_RADIUS, Choice, choose_features
from deltarad.features.maps.mapping import LesionMaps, map_scan
from deltarad.features.record import MaskRequest, ScanRequest, Source
from deltarad.imaging.readers.array import given_spacing
from deltarad.settings.loading import SettingsSource, load_settings
from deltarad.study.lesions.scans import nothing_outlined
from deltarad.tables.table import tidy_name

if TYPE_CHECKING:
    import SimpleITK


def feature_maps(
    image: Source,
    mask: Source,
    features: Sequence[str] | str,
    *,
    radius: int = DEFAULT_RADIUS,
    labels: Sequence[int | str] = (),
    spacing_mm: Sequence[float] | None = None,
    acquisition: int | str | None = None,
    preset: str | None = None,
    settings: SettingsSource = None,
) -> "dict[str, dict[str, SimpleITK.Image]]":
    """Compute features in a small window round each voxel of each lesion.

    Parameters:
        image: A path, a SimpleITK image, or an array in z, y, x order.
        mask: The lesions' mask, in any of the same forms.
        features: Names as `extract` gives them, families such as `glcm`, or patterns such as `cm_*_avg`.
        radius: The voxels either side of a window's centre, after resampling. 2 makes a window of 5 × 5 × 5.
        labels: The names or numbers of the mask's labels to use. By default, all of them.
        spacing_mm: The voxel size of arrays, as x, y, z.
        acquisition: Which of several in one DICOM series to use.
        preset: `"standard"` or `"paper"`, in place of the one in the settings.
        settings: A TOML file or a dict like one, with the keys of `study.toml`.

    Returns:
        By lesion and then by feature, an image of the box round the lesion. It lies on the grid that the
        lesion's features are computed on, at its place in the patient, and is NaN outside the lesion.

    Examples:
        >>> maps = deltarad.feature_maps("ct.nii.gz", "mask.nii.gz", ["ih_entropy", "cm_contrast_3D_avg"])
        >>> SimpleITK.WriteImage(maps["1"]["ih_entropy"], "entropy.nii.gz")
    """
    choice = choose_features(features, load_settings(settings, preset=preset).extraction, radius)
    lesions = map_masked(image, mask, choice, labels, spacing_mm, acquisition)
    return {one.lesion.name: {feature: one.image(feature) for feature in one.maps} for one in lesions}


def map_masked(
    image: Source,
    mask: Source,
    choice: Choice,
    labels: Sequence[int | str],
    spacing_mm: Sequence[float] | None,
    acquisition: int | str | None,
    *,
    with_records: bool = False,
) -> list[LesionMaps]:
    """Map the lesions of one mask, and warn of what is doubtful about them."""
    wanted = [labels] if isinstance(labels, int | str) else labels
    masks = [MaskRequest(mask, label) for label in dict.fromkeys(tidy_name(str(one)) for one in wanted)]
    series = None if acquisition is None else str(acquisition)
    request = ScanRequest(image, tuple(masks or [MaskRequest(mask)]), given_spacing(spacing_mm), series)
    chosen, lesions = map_scan(request, choice, with_records=with_records)
    found = {one.mask_index for one in chosen.lesions}
    pairs = enumerate(zip(request.masks, chosen.mask_labels, strict=True))
    if lacking := [" ".join(nothing_outlined(*pair)) for at, pair in pairs if at not in found]:
        raise InputError(*lacking)
    log = logging.getLogger("deltarad")
    if any(map(chosen.acquisition.is_other_than, chosen.drawn_on)):
        log.warning(f"{mask} refers to another series than {image}. Check that it was drawn on this one.")
    for text in (text for one in lesions for text in remarks(one.lesion.name, one)):
        log.warning(text)
    return lesions


def remarks(name: str, maps: LesionMaps) -> list[str]:
    """What was done to make a lesion usable, and what is doubtful about it."""
    source = maps.record or maps.lesion
    found = [*source.steps, *source.doubts]
    if empty := [feature for feature, one in maps.maps.items() if not len(one.values)]:
        found.append(f"no voxel is left after resampling and re-segmentation, for {listing(empty, most=3)}")
    return [f"Lesion {name}: {remark}." for remark in found]
