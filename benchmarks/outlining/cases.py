"""The lesions on which proposed outlines are scored."""

import csv
import tempfile
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from outline_training import split
from outline_training.scenes import SceneMaker
from outline_training.sources import load_sources

from deltarad.features.record import MaskRequest, ScanRequest
from deltarad.features.selection import select_lesions
from deltarad.imaging.geometry import Grid
from deltarad.imaging.whole_scan import WholeScan, load_scan
from deltarad.settings.extraction import ExtractionSettings

LARGE_NODULE_MM3 = 500
SIMULATED = {"lung": 50, "soft tissue": 90}
_TUNING_SEED = 7
_SLICES_ADDED = 8

# Each is an image, a mask and its labels. A name after a colon is in that archive.
# The IBSI CT phantom is left out, because it is LUNG1-002 again.
_LUNG_CANCERS = {
    "R01-001": ("outlines/R01-001_image.nii.gz", "outlines/R01-001_mask.nii.gz", [None]),
    "LUNG1-002": ("outlines/LUNG1-002_image.nii.gz", "outlines/LUNG1-002_mask.nii.gz", [None]),
    "LUNG1-003": (
        "images/lung1_003_three_lesions/dicom.zip:ct",
        "images/lung1_003_three_lesions/gtv_labels.nii.gz",
        ["1", "2", "3"],
    ),
    "RIDER": (
        "images/rider_seg_rtstruct/dicom.zip:ct",
        "images/rider_seg_rtstruct/dicom.zip:rtstruct.dcm",
        ["GTVp_test_man"],
    ),
    "interobs5": (
        "images/interobserver_5_readers/dicom.zip:ct",
        "images/interobserver_5_readers/dicom.zip:rtstruct.dcm",
        ["GTV-1vis(AB)"],
    ),
    "pat_2": ("images/cancerdata_lung/pat_2", "images/cancerdata_lung/pat_2/DCM_RS_00041.dcm", ["GTV-1"]),
    "pat_3": ("images/cancerdata_lung/pat_3", "images/cancerdata_lung/pat_3/DCM_RS_00046.dcm", ["GTV-1"]),
    "lung1": ("images/pyradiomics_lung/lung1_image.nrrd", "images/pyradiomics_lung/lung1_label.nrrd", ["1"]),
    "lung2": ("images/pyradiomics_lung/lung2_image.nrrd", "images/pyradiomics_lung/lung2_label.nrrd", ["1"]),
}


@dataclass(frozen=True, eq=False)
class Case:
    kind: str
    name: str
    scan: WholeScan
    readers: list[np.ndarray]
    """Masks on the scan's grid. Prompts come from the first, and Dice is against it."""


def held_out(data: Path) -> list[Case]:
    """Real lesions of patients who had no part in training or tuning."""
    cases = nodules(data, "held out")
    lung = load_scan(data / "pairs/lung/baseline.nii.gz").values[40:80, 75:115, 30:55]
    large = [case for case in cases if case.kind == "nodules over 0.5 ml"]
    cases += [_with_lung_round(case, lung) for case in large]
    cases += [
        replace(case, kind="the same, all readers' union", readers=[np.any(case.readers, axis=0)])
        for case in large
    ]
    cases += [
        replace(
            case, kind="the same, half the readers or more", readers=[np.mean(case.readers, axis=0) >= 0.5]
        )
        for case in large
    ]
    for name, (image, mask, labels) in _LUNG_CANCERS.items():
        cases += _from_files("lung cancers and nodes", name, data, image, mask, labels)
    cases += sarcomas(data, split.HELD_OUT_SARCOMAS, "sarcomas")
    for number in (1, 2):
        files = "pairs/liver/baseline.nii.gz", f"pairs/liver/baseline_lesion_{number}.nii.gz"
        cases += _from_files("liver cancers", f"HCC_005 lesion {number}", data, *files, [None])
    return cases


def tuning(data: Path) -> list[Case]:
    """What settings are chosen on: nodules that did not train the network, and new simulated lesions."""
    maker = SceneMaker(load_sources(data, "tuning"), np.random.default_rng(_TUNING_SEED))
    cases = nodules(data, "tuning") + sarcomas(data, split.TRAINING_SARCOMAS, "sarcomas seen in training")
    for kind, count in SIMULATED.items():
        for number in range(count):
            while (scene := maker.make(kind)).is_wide:
                pass
            grid = Grid(scene.hu.shape, np.zeros(3), np.diag(scene.spacing)[:, ::-1].copy())
            scan = WholeScan(grid, scene.hu.astype(np.float32), grid)
            cases.append(Case(f"simulated in {kind}", f"{kind} {number}", scan, [scene.mask]))
    return cases


def nodules(data: Path, part: str) -> list[Case]:
    folder, cases = data / "images" / "lidc_nodules", []
    with (folder / "nodules.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if split.lidc_part(row["patient_id"]) == part]
    for turn, row in enumerate(rows):
        scan, bits = load_scan(folder / row["image"]), load_scan(folder / row["readers"]).values
        count = int(row["n_outlines"])
        # The order of the readers is not random, so each comes first in turn.
        readers = [(bits >> (reader + turn) % count) & 1 > 0 for reader in range(count)]
        is_large = np.sum(readers) / count * np.prod(scan.grid.spacing_mm) > LARGE_NODULE_MM3
        cases.append(Case(f"nodules {'over' if is_large else 'under'} 0.5 ml", row["nodule"], scan, readers))
    return cases


def sarcomas(data: Path, names, kind: str) -> list[Case]:
    files = {name: [f"outlines/{name}_{part}.nii.gz" for part in ("image", "mask")] for name in names}
    return [case for name in names for case in _from_files(kind, name, data, *files[name], [None])]


def _with_lung_round(case: Case, lung: np.ndarray) -> Case:
    """A nodule's crop ends where the nodule does, which keeps an outline from spilling. This one goes on."""
    margins = [(_SLICES_ADDED, _SLICES_ADDED), (0, 0), (0, 0)]
    readers = [np.pad(mask, margins) for mask in case.readers]
    shape = readers[0].shape
    values = np.pad(lung, [(0, side) for side in shape], mode="reflect")[tuple(map(slice, shape))].copy()
    values[_SLICES_ADDED:-_SLICES_ADDED] = case.scan.values
    grid = replace(case.scan.grid, shape=shape)
    return Case(
        "the same, with lung added above and below", case.name, WholeScan(grid, values, grid), readers
    )


def _from_files(kind, name, data, image, mask, labels) -> list[Case]:
    with tempfile.TemporaryDirectory() as folder:
        image, mask = (_unpacked(data, path, Path(folder)) for path in (image, mask))
        request = ScanRequest(image, tuple(MaskRequest(mask, label) for label in labels))
        scan, lesions = load_scan(image), select_lesions(request, ExtractionSettings()).lesions
    cases = []
    for lesion in lesions:
        inside = np.zeros(scan.grid.shape, dtype=bool)
        inside[lesion.outline.box.slices] = lesion.outline.inside
        cases.append(Case(kind, f"{name} lesion {lesion.name}" if len(lesions) > 1 else name, scan, [inside]))
    return cases


def _unpacked(data: Path, path: str, folder: Path) -> Path:
    archive, _, member = path.partition(":")
    if member and not (folder / member).exists():
        with zipfile.ZipFile(data / archive) as opened:
            opened.extractall(folder)
    return folder / member if member else data / archive
