"""The real CT that simulated pairs are made from: scans to host lesions, and lesions to paste into them."""

import csv
import os
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage

from deltarad.imaging.geometry import Grid
from deltarad.imaging.whole_scan import WholeScan, load_scan

PROJECT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("DELTARAD_REFERENCE_DATA", PROJECT.parent / "shared" / "data"))
sys.path.append(str(PROJECT / "tools"))

from outline_training.split import HELD_OUT_SARCOMAS, lidc_part  # noqa: E402

HOSTS = {
    "chest 1": "images/pyradiomics_lung/lung1_image.nrrd",
    "chest 2": "images/pyradiomics_lung/lung2_image.nrrd",
    "lung": "pairs/lung/baseline.nii.gz",
    "lung later": "pairs/lung/followup.nii.gz",
    "abdomen": "pairs/liver/baseline.nii.gz",
    "abdomen later": "pairs/liver/followup.nii.gz",
    "abdomen arterial": "pairs/liver/followup_arterial.nii.gz",
}
SITE_VOXEL_MM = 3.0


@cache
def host(name):
    return load_scan(DATA / HOSTS[name])


def landmarks():
    """The lung pair's points at baseline, and at follow-up."""
    return np.hsplit(np.loadtxt(DATA / "pairs/lung/landmarks.csv", delimiter=",", skiprows=1), 2)


@cache
def sites(name):
    """Points in the host's lungs or liver, and how deep each lies in that organ, in mm."""
    scan = host(name)
    strides = np.maximum(np.round(SITE_VOXEL_MM / np.array(scan.grid.spacing_mm)).astype(int), 1)
    values = ndimage.uniform_filter(scan.values.astype(np.float32), strides)
    values = values[:: strides[0], :: strides[1], :: strides[2]]
    grid = Grid(values.shape, scan.grid.origin_mm, scan.grid.steps_mm * strides[:, None])
    if name.startswith("abdomen"):
        smooth = ndimage.gaussian_filter(values, 1)
        organ = ndimage.binary_opening((smooth > 85) & (smooth < 190), iterations=3)
        pieces, _ = ndimage.label(organ)
        organ = pieces == np.bincount(pieces[organ]).argmax()
    else:
        body = np.array([ndimage.binary_fill_holes(one) for one in values > -400])
        organ = ndimage.binary_closing(ndimage.binary_opening(body & (values < -500)), iterations=1)
    depths = ndimage.distance_transform_edt(np.pad(organ, 1), grid.spacing_mm)[1:-1, 1:-1, 1:-1]
    return grid.to_world(np.argwhere(organ)), depths[organ]


@dataclass(frozen=True)
class Donor:
    """A real lesion, with the voxels that half its readers outlined."""

    name: str
    scan: WholeScan
    inside: np.ndarray
    centre_mm: np.ndarray
    diameter_mm: float
    """That of a ball of the same volume."""
    median_hu: float


@cache
def donor_files(organ, part):
    """Lesions of patients that the outlining network was not trained on.

    `part` is LIDC's "tuning" or "held out". Six sarcomas stand in for liver lesions in both.
    """
    if organ == "liver":
        folder = DATA / "outlines"
        return [
            (folder / f"{name}_image.nii.gz", folder / f"{name}_mask.nii.gz") for name in HELD_OUT_SARCOMAS
        ]
    folder = DATA / "images/lidc_nodules"
    with (folder / "nodules.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if float(row["mask_volume_mm3"]) > 700]
    return [
        (folder / row["image"], folder / row["readers"])
        for row in rows
        if lidc_part(row["patient_id"]) == part
    ]


@cache
def donor(organ, part, index):
    image, outlines = donor_files(organ, part)[index]
    scan, bits = load_scan(image), load_scan(outlines).values.astype(np.uint8)
    votes = np.unpackbits(bits[..., None], axis=-1).sum(axis=-1)
    inside = votes >= votes.max() / 2
    volume = inside.sum() * np.prod(scan.grid.spacing_mm)
    centre = scan.grid.to_world(np.argwhere(inside).mean(axis=0))
    median = float(np.median(scan.values[inside]))
    return Donor(
        image.name, scan, inside.astype(np.float32), centre, float(np.cbrt(6 * volume / np.pi)), median
    )
