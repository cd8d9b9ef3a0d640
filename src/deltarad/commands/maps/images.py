"""`deltarad.feature_maps`: one scan's maps, as SimpleITK images."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from deltarad.commands.one_scan import check_and_warn, scan_request
from deltarad.errors import listing
from deltarad.features.maps.choice import DEFAULT_RADIUS, Choice, choose_features
from deltarad.features.maps.mapping import LesionMaps, map_scan
from deltarad.features.record import ScanRequest, Source
from deltarad.settings.loading import SettingsSource, load_settings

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
    lesions = map_masked(scan_request(image, mask, labels, spacing_mm, acquisition), choice)
    return {one.lesion.name: {feature: one.image(feature) for feature in one.maps} for one in lesions}


def map_masked(request: ScanRequest, choice: Choice, *, with_records: bool = False) -> list[LesionMaps]:
    """Map the lesions of one mask, and warn of what is doubtful about them."""
    chosen, lesions = map_scan(request, choice, with_records=with_records)
    check_and_warn(request, chosen, ((one.lesion.name, remarks(one)) for one in lesions))
    return lesions


def remarks(maps: LesionMaps) -> list[str]:
    """What was done to make a lesion usable, and what is doubtful about it, as clauses."""
    source = maps.record or maps.lesion
    found = [*source.steps, *source.doubts]
    if empty := [feature for feature, one in maps.maps.items() if not len(one.values)]:
        found.append(f"no voxel is left after resampling and re-segmentation, for {listing(empty, most=3)}")
    return found
