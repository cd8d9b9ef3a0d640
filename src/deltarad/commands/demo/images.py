"""A synthetic patient's scans: a strip of lung with the lesions in a row, as the centre images it."""

from pathlib import Path

import numpy as np
import SimpleITK
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

from deltarad.arrays import Floats
from deltarad.commands.demo.assessments import invent_assessments
from deltarad.commands.demo.patients import Appearance, Patient
from deltarad.features.record import MaskRequest, ScanRequest
from deltarad.features.scan import inspect_scan
from deltarad.imaging.readers.itk_paths import reaching
from deltarad.imaging.readers.quiet import quiet_libraries
from deltarad.settings.extraction import ExtractionSettings

LUNG_HU = -820
MARGIN_MM = 5.0
MOTTLE_SCALE_MM = 1.8
# The outline is drawn a little inside the edge, as a reader avoids the partial volume.
RIM_MM = 1.5
LOBES = 5


def write_scans(patient: Patient, study: Path) -> tuple[list[dict[str, str]], list[dict[str, object]]]:
    """Write the images and masks, and return the patient's rows of `scans.csv` and `assessments.csv`."""
    scanner, random = patient.scanner, np.random.default_rng(patient.image_seed)
    rows, diameters = [], {}
    for timepoint in ("baseline", "followup") if patient.has_followup else ("baseline",):
        paths = {kind: f"scans/{patient.id}_{timepoint}_{kind}{scanner.suffix}" for kind in ("image", "mask")}
        looks: list[Appearance | None] = [getattr(lesion, timepoint) for lesion in patient.lesions]
        for path, array in zip(paths.values(), _scan(patient, looks, random), strict=True):
            image = SimpleITK.GetImageFromArray(array)
            image.SetSpacing((scanner.pixel_mm, scanner.pixel_mm, scanner.slice_mm))
            write_image(image, study / path)
        request = ScanRequest(study / paths["image"], (MaskRequest(study / paths["mask"]),))
        diameters[timepoint] = {
            found.name: found.long_axis_mm for found in inspect_scan(request, ExtractionSettings()).lesions
        }
        day = patient.baseline_day if timepoint == "baseline" else patient.followup_day
        visit = {"patient": patient.id, "timepoint": timepoint, "date": patient.date_of(day)}
        rows.append(visit | paths)
        vanished = [
            label for label, look in enumerate(looks, start=1) if look is None and timepoint == "followup"
        ]
        rows += [visit | {"lesion": str(label), "state": "vanished"} for label in vanished]
    return rows, invent_assessments(patient, diameters["baseline"], diameters.get("followup", {}))


def write_image(image: SimpleITK.Image, path: Path) -> None:
    try:
        with quiet_libraries(), reaching(path):
            SimpleITK.WriteImage(image, str(path), useCompression=True, compressionLevel=1)
    except RuntimeError:
        raise OSError(f"Cannot write {path}. Check that its disk has room.") from None


def _scan(
    patient: Patient, looks: list[Appearance | None], random: np.random.Generator
) -> tuple[Floats, Floats]:
    scanner = patient.scanner
    spacing = np.array([scanner.slice_mm, scanner.pixel_mm, scanner.pixel_mm])
    widths = [
        1.2 * max(look.diameter_mm for look in (lesion.baseline, lesion.followup) if look) + 2 * MARGIN_MM
        for lesion in patient.lesions
    ]
    tissues, labels = [], []
    for label, (look, width) in enumerate(zip(looks, widths, strict=True), start=1):
        shape = np.ceil(np.array([max(widths), max(widths), width]) / spacing).astype(int)
        tissue, inside = np.full(shape, LUNG_HU, dtype=np.float32), np.zeros(shape, dtype=bool)
        if look is not None:
            depth = _depth_mm(
                shape, spacing, look, np.random.default_rng([patient.image_seed, label]), random
            )
            mottle = gaussian_filter(
                random.standard_normal(shape, dtype=np.float32), MOTTLE_SCALE_MM / spacing
            )
            tissue = np.where(
                depth > -RIM_MM, look.density_hu + look.mottle_hu * mottle / mottle.std(), tissue
            )
            inside = depth > 0
        tissues.append(tissue)
        labels.append(inside * np.uint8(label))
    hu = gaussian_filter(np.concatenate(tissues, axis=2), scanner.blur_mm / spacing)
    hu += scanner.offset_hu + scanner.noise_hu * random.standard_normal(hu.shape, dtype=np.float32)
    return hu.round().astype(np.int16), np.concatenate(labels, axis=2)


def _depth_mm(
    shape: Floats, spacing: Floats, look: Appearance, form: np.random.Generator, random: np.random.Generator
) -> Floats:
    """Return how far inside a lobed ellipsoid each voxel lies. `form` gives one shape at both visits."""
    points = (np.moveaxis(np.indices(tuple(shape)), 0, -1) - shape / 2 + random.random(3)) * spacing
    stretch = Rotation.from_quat(form.normal(size=4)).as_matrix() / [1, *form.uniform(0.7, 1, 2)]
    points = (points @ stretch).astype(np.float32)
    radius = np.sqrt((points**2).sum(axis=-1)) + 1e-6
    waves = form.normal(0, 2.2, (3, LOBES)).astype(np.float32)
    phases = (form.uniform(0, 2 * np.pi, LOBES) + random.normal(0, 0.4, LOBES)).astype(np.float32)
    lobes = np.cos(points / radius[..., None] @ waves + phases).sum(axis=-1)
    return np.asarray(look.diameter_mm / 2 * (1 + 0.035 * lobes) - radius)
