"""Every value of IBSI 1 and 2 beside ours. The tests assert on these, and `pages.py` writes them up."""

import csv
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

import deltarad
from deltarad.features.record import MaskRequest, ScanRequest
from deltarad.features.region import region_of
from deltarad.features.selection import select_lesions
from deltarad.imaging.box import Box
from deltarad.imaging.crops import read_crops
from deltarad.imaging.filters.applying import WHOLE_IMAGE
from deltarad.imaging.resampling import resample
from deltarad.imaging.survey import Survey
from deltarad.settings.extraction import ExtractionSettings

IN_SLICES = {"aggregations": ["2D", "2.5D"], "range_hu": [-500, 400]}
RESAMPLED = {"spacing_mm": 2, "grid": "image"}
CONFIGURATIONS = {
    "digital_phantom": {"spacing_mm": "native", "grey_levels": "1 HU", "lowest_hu": 1, "aggregations": "all"},
    "A": IN_SLICES | {"spacing_mm": "native"},
    "B": IN_SLICES | {"spacing_mm": [2, 2], "grid": "image", "grey_levels": 32},
    "C": RESAMPLED | {"range_hu": [-1000, 400], "ivh_levels": "2.5 HU"},
    "D": RESAMPLED | {"outlier_sd": 3, "grey_levels": 32},
    "E": RESAMPLED
    | {
        "interpolation": "cubic",
        "range_hu": [-1000, 400],
        "outlier_sd": 3,
        "grey_levels": 32,
        "ivh_levels": 1000,
        "lowest_hu": -2000,
    },
}
FILTERED = {"range_hu": [-1000, 400], "families": "statistics", "fourier_margin_mm": "whole image"}
PHASE_2 = {
    "A": FILTERED | {"spacing_mm": "native"},
    "B": FILTERED | {"spacing_mm": 1, "grid": "image", "interpolation": "cubic"},
}
_TYPES = {"separable_wavelet": "wavelet", "nonseparable_wavelet": "simoncelli"}
_KEYS = {
    "support_voxels": "side_voxels",
    "cutoff_sigma": "cutoff_sigmas",
    "energy_distance_voxels": "energy_voxels",
    "theta_step_deg": "step_deg",
}
_SAME_KEYS = ("boundary", "sigma_mm", "wavelength_mm", "gamma", "theta_deg", "level", "pooling")


@dataclass(frozen=True)
class Value:
    name: str
    group: str
    ours: float
    expected: float
    tolerance: float

    @property
    def agrees(self):
        """The tables give three significant figures, so a tolerance of 0 means equal to those."""
        if self.tolerance:
            return abs(self.ours - self.expected) <= self.tolerance * (1 + 1e-12)
        return self.expected in (self.ours, float(f"{self.ours:.3g}"))


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def ibsi_1(data, configuration):
    folder = data / "ibsi1" / ("ct_phantom" if len(configuration) == 1 else "digital_phantom")
    files, settings = (folder / "image.nii.gz", folder / "mask.nii.gz"), CONFIGURATIONS[configuration]
    ours = deltarad.extract(*files, settings={"extraction": settings | {"families": "all"}}).iloc[0].to_dict()
    if len(configuration) == 1:
        ours |= _diagnostics(files, settings)
    return [
        Value(row["tag"], row["family"], ours[row["tag"]], float(row["value"]), float(row["tolerance"]))
        for row in rows_of(data / "ibsi1" / "reference_values.csv")
        if row["config"] == configuration and row["value"]
    ]


def _diagnostics(files, chosen):
    """Sizes and means after each step, with the whole image taken as a lesion's margin."""
    settings = ExtractionSettings(**chosen)
    selection = select_lesions(ScanRequest(files[0], (MaskRequest(files[1]),)), settings)
    survey = Survey(selection.image.grid.shape, lowest_hu=0, moments=False)
    (crop,) = read_crops(
        selection.image, [Box.whole(selection.grid.shape)], grid=selection.grid, survey=survey
    )
    plain = {"range_hu": "all", "outlier_sd": "keep"}
    steps = {"init": plain | {"spacing_mm": "native"}, "interp": plain, "reseg": {}}
    found = {}
    for step, changes in steps.items():
        own = settings.model_copy(update=changes)
        sampled = resample(selection.lesions[0].outline, crop, own, [WHOLE_IMAGE] * 3)
        region = region_of(sampled, sampled.inside, own)
        inside = sampled.hu[region.box.slices][region.kept.inside]
        for at, axis in enumerate("zyx"):
            found[f"img_dim_{axis}_{step}_img"] = found[f"int_mask_dim_{axis}_{step}_roi"] = sampled.hu.shape[
                at
            ]
            found[f"vox_dim_{axis}_{step}_img"] = sampled.spacing_mm[at]
            found[f"int_mask_bb_dim_{axis}_{step}_roi"] = Box.around(region.kept.inside).shape[at]
            found[f"morph_mask_bb_dim_{axis}_{step}_roi"] = region.box.shape[at]
        for name, of in {"mean": np.mean, "min": np.min, "max": np.max}.items():
            found[f"{name}_int_{step}_img"] = float(of(sampled.hu.astype(float)))
            found[f"int_mask_{name}_int_{step}_roi"] = float(of(inside.astype(float)))
        found[f"int_mask_vox_count_{step}_roi"] = len(inside)
        found[f"morph_mask_vox_count_{step}_roi"] = int(sampled.inside.sum())
    return found


def filter_table(row):
    """One of IBSI's tests as an `[[extraction.filters]]` table."""
    kind = row["filter"].removeprefix("riesz_")
    table = {"type": _TYPES.get(kind, kind)}
    table |= {_KEYS.get(key, key): row[key] for key in (*_KEYS, *_SAME_KEYS) if row.get(key)}
    if kind == "separable_wavelet":
        table |= {"wavelet": row["wavelet"], "band": row["kernels"]}
    elif kind == "laws":
        table["kernels"] = row["kernels"]
    elif kind == "gabor":
        table["three_planes"] = "three" in row["dimension"]
    else:
        table["in_slice"] = row["dimension"] == "2D"
    if kind in ("separable_wavelet", "laws"):
        table["rotation_invariant"] = row["rotation_invariant"] == "yes"
    return table | ({"riesz": row["riesz_order"].split()} if row.get("riesz_order") else {})


def response_map(data, row):
    """The largest error at any voxel."""
    phantom, expected = (
        sitk.GetArrayFromImage(sitk.ReadImage(data / "ibsi2" / name))
        for name in (f"phantoms/{row['phantom']}.nii.gz", row["response_map"])
    )
    error = np.abs(deltarad.filter_image(phantom, filter_table(row), spacing_mm=(2, 2, 2)) - expected).max()
    return Value(row["test_id"], row["filter"], float(error), 0, float(row["tolerance"]))


def phase_2(data, configuration):
    rows = [row for row in rows_of(data / "ibsi2" / "phase2_filters.csv") if row["config"] == configuration]
    filters = [
        filter_table(row) | {"name": f"f{row['filter_id']}"} for row in rows if row["filter"] != "none"
    ]
    files = (data / "ibsi1" / "ct_phantom" / name for name in ("image.nii.gz", "mask.nii.gz"))
    settings = PHASE_2[configuration] | {"filters": filters}
    ours = deltarad.extract(*files, settings={"extraction": settings}).iloc[0]
    return [
        Value(
            row["tag"],
            row["filter_id"],
            ours[row["tag"] if row["filter_id"][0] == "1" else f"f{row['filter_id']}_{row['tag']}"],
            float(row["value"]),
            float(row["tolerance"]),
        )
        for row in rows_of(data / "ibsi2" / "phase2_reference_values.csv")
        if row["filter_id"].endswith(configuration) and row["value"]
    ]
