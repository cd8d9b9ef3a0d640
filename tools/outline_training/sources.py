"""The real lesions and the real anatomy that training draws on. All of it allows commercial use."""

import csv
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import ndimage

from deltarad.imaging.whole_scan import load_scan
from outline_training import split

# The liver's tumours lie in front of this row and above this slice in all three scans, and are never seen.
_BEHIND_LIVER_TUMOURS = np.s_[:, 142:215, 25:230]
_BELOW_LIVER_TUMOURS = np.s_[:28, 60:215, 25:230]


@dataclass(eq=False)
class Lesion:
    """A real lesion, with one mask for each reader."""

    hu: np.ndarray
    masks: list[np.ndarray]
    spacing: np.ndarray

    @cached_property
    def share(self):
        """The share of the readers who took in each voxel."""
        return np.mean(self.masks, axis=0, dtype=np.float32)

    @cached_property
    def smooth(self):
        return ndimage.gaussian_filter(self.share, 0.8, mode="constant")

    @cached_property
    def rim(self):
        """The lesion and its blurred edge, fading out into its surroundings."""
        grown = ndimage.binary_dilation(self.share > 0, iterations=2).astype(np.float32)
        return ndimage.gaussian_filter(grown, 0.6)

    @cached_property
    def centre(self):
        return np.array(ndimage.center_of_mass(self.share)) * self.spacing

    @cached_property
    def length(self):
        return float(((np.ptp(np.argwhere(self.share >= 0.5), axis=0) + 1) * self.spacing).max())

    def padded(self):
        """With air round it, for pasting: the crops end where their lesions do."""
        masks = [np.pad(mask, 3) for mask in self.masks]
        return Lesion(np.pad(self.hu, 3, constant_values=-900), masks, self.spacing)


@dataclass(eq=False)
class Anatomy:
    """A scan with no lesion, and the voxels of each tissue where one can be put."""

    hu: np.ndarray
    spacing: np.ndarray
    sites: dict[str, np.ndarray]

    @cached_property
    def _levels(self):
        coarser = {cell: ndimage.gaussian_filter(self.hu, 0.3 * cell / self.spacing) for cell in (3.0, 5.5)}
        return {1.6: self.hu} | coarser

    def averaged(self, cell_mm):
        """The scan, blurred enough to be sampled every `cell_mm`."""
        return self._levels[min(self._levels, key=lambda level: abs(level - cell_mm))]


@dataclass
class Sources:
    nodules: list[Lesion]
    cancers: list[Lesion]
    sarcomas: list[Lesion]
    anatomy: list[Anatomy]


def load_sources(data: Path, lidc_part: str = "training") -> Sources:
    cancers = [
        _lesion(data / "nsclc" / row["image"], data / "nsclc" / row["mask"])
        for row in _rows(data / "nsclc" / "patients.csv")
        if row["cohort"] == "radiogenomics" and row["patient"] not in split.HELD_OUT_RADIOGENOMICS
    ]
    sarcomas = [
        _lesion(data / "outlines" / f"{name}_image.nii.gz", data / "outlines" / f"{name}_mask.nii.gz")
        for name in split.TRAINING_SARCOMAS
    ]
    anatomy = [*_chests(data / "pairs" / "lung"), *_abdomens(data / "pairs" / "liver")]
    return Sources(list(_nodules(data / "images" / "lidc_nodules", lidc_part)), cancers, sarcomas, anatomy)


def _rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def _read(path):
    scan = load_scan(path)
    return np.clip(scan.values, -1024, 1000).astype(np.float32, order="C"), np.array(scan.grid.spacing_mm)


def _lesion(image, mask):
    hu, spacing = _read(image)
    return Lesion(hu, [_read(mask)[0] > 0], spacing)


def _nodules(folder, part):
    for row in _rows(folder / "nodules.csv"):
        if split.lidc_part(row["patient_id"]) == part:
            hu, spacing = _read(folder / row["image"])
            bits = _read(folder / row["readers"])[0].astype(int)
            yield Lesion(hu, [(bits >> reader) & 1 > 0 for reader in range(int(row["n_outlines"]))], spacing)


def _chests(folder):
    for visit in ("baseline", "followup"):
        hu, spacing = _read(folder / f"{visit}.nii.gz")
        lung = _read(folder / f"{visit}_lung.nii.gz")[0] > 0
        depth = ndimage.distance_transform_edt(lung, sampling=spacing)
        sites = _soft_tissues(hu) | {"lung": depth > 5, "pleura": lung & (depth < 7)}
        del sites["organ"]
        between_lungs = (np.cumsum(lung, axis=2) > 0) & (np.cumsum(lung[..., ::-1], axis=2)[..., ::-1] > 0)
        clear_of_lung = ~ndimage.binary_dilation(lung, iterations=2)
        sites["mediastinum"] = between_lungs & clear_of_lung & (hu > -150) & (hu < -10)
        yield Anatomy(hu, spacing, {name: np.argwhere(where) for name, where in sites.items()})


def _abdomens(folder):
    for name in ("baseline", "followup", "followup_arterial"):
        whole, spacing = _read(folder / f"{name}.nii.gz")
        for part in (_BEHIND_LIVER_TUMOURS, _BELOW_LIVER_TUMOURS):
            hu = np.ascontiguousarray(whole[part])
            sites = _soft_tissues(hu)
            if part is _BEHIND_LIVER_TUMOURS:
                air = ndimage.binary_opening(hu < -600, iterations=2)
                # Air with the patient's back behind it is lung; the table is too thin to count.
                behind = np.cumsum((hu > -200)[:, ::-1], axis=1)[:, ::-1]
                sites["lung"] = air & (behind > 12)
            yield Anatomy(hu, spacing, {name: np.argwhere(where) for name, where in sites.items()})


def _soft_tissues(hu):
    smooth = ndimage.gaussian_filter(hu, 1)
    in_body = ndimage.minimum_filter(smooth, 7) > -400
    solid = (smooth > 20) & (smooth < 170)
    return {
        "organ": ndimage.binary_erosion(solid & (smooth > 55), iterations=4),
        "muscle": ndimage.binary_erosion(solid & (smooth < 70), iterations=1) & in_body,
        "fat": (smooth < -40) & in_body & (ndimage.maximum_filter(smooth, 7) > 30),
    }
