"""Voxel maps beside pyradiomics' voxel-based extraction: `python benchmarks/maps.py PYTHON`.

PYTHON is the interpreter of an environment that has pyradiomics. Both tools map one synthetic lesion of 40 mm
from SimpleITK images in memory to SimpleITK images, with the same window, grey levels and border rule. Times
are CPU time on one thread, after a first call on a small lesion. It takes about a minute.
"""

import logging
import os
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS="1")

import numpy as np
import SimpleITK as sitk

SPACING_MM, DIAMETER_MM, FIRST_BIN_HU = 1.5, 40, -100
# Grey levels, and the window's radius.
SETUPS = [("25 HU", 1), ("25 HU", 2), (32, 2)]
# By pyradiomics' class: our features, and one of them under both names, which is compared and timed alone.
FAMILIES = {
    "firstorder": (["statistics", "ih_entropy", "ih_uniformity"], "stat_var", "Variance"),
    "glcm": (["cm_*_avg"], "cm_joint_entr_3D_avg", "JointEntropy"),
    "glrlm": (["rlm_*_avg"], "rlm_srhge_3D_avg", "ShortRunHighGrayLevelEmphasis"),
    "glszm": (["glszm"], "szm_szhge_3D", "SmallAreaHighGrayLevelEmphasis"),
}
WORK = list(product(SETUPS, FAMILIES, ("family", "one")))


def lesion(diameter_mm):
    side = round(diameter_mm / SPACING_MM) + 6
    z, y, x = (np.indices((side,) * 3) - (side - 1) / 2) * SPACING_MM
    noise = np.random.default_rng(0).normal(0, 20, z.shape)
    hu = np.rint(35 + 40 * np.sin(x / 4) * np.sin(y / 5) * np.sin(z / 6) + noise).clip(FIRST_BIN_HU)
    # pyradiomics counts its bins from the lowest value, so both tools then number them alike.
    hu[(side // 2,) * 3] = FIRST_BIN_HU
    inside = z**2 + y**2 + x**2 <= (diameter_mm / 2) ** 2
    images = sitk.GetImageFromArray(hu.astype(np.float32)), sitk.GetImageFromArray(inside.astype(np.uint8))
    for image in images:
        image.SetSpacing((SPACING_MM,) * 3)
    return images


def deltarad(images, levels, radius, family, extent):
    import deltarad

    every, one, _ = FAMILIES[family]
    extraction = {"spacing_mm": "native", "grey_levels": levels, "lowest_hu": FIRST_BIN_HU, "check_hu": False}
    features = every if extent == "family" else one
    maps = deltarad.feature_maps(*images, features, radius=radius, settings={"extraction": extraction})["1"]
    return maps[one], len(maps)


def pyradiomics(images, levels, radius, family, extent):
    from radiomics import getFeatureClasses
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    one, known = FAMILIES[family][2], getFeatureClasses()[family].getFeatureNames()
    # We have no maximal correlation coefficient, which is by far its slowest feature.
    every = [name for name, is_deprecated in known.items() if not is_deprecated and name != "MCC"]
    bins = {"binCount": levels} if isinstance(levels, int) else {"binWidth": 25}
    extractor = RadiomicsFeatureExtractor(kernelRadius=radius, voxelBatch=500, additionalInfo=False, **bins)
    extractor.disableAllFeatures()
    extractor.enableFeaturesByName(**{family: every if extent == "family" else [one]})
    maps = extractor.execute(*images, voxelBased=True)
    return maps[f"original_{family}_{one}"], len(maps)


def measure(tool):
    """For each piece of work: the best time of up to five runs, the count of maps, and one map's values."""
    logging.disable(logging.WARNING)
    images, rows = lesion(DIAMETER_MM), []
    inside = sitk.GetArrayFromImage(images[1]) > 0
    for setup, family, extent in WORK:
        tool(lesion(9), *setup, family, extent)
        times = []
        while len(times) < 5 and sum(times) < 0.6:
            start = time.process_time()
            found, count = tool(images, *setup, family, extent)
            times.append(time.process_time() - start)
        placed = sitk.Resample(found, images[0], sitk.Transform(), sitk.sitkNearestNeighbor)
        rows.append([min(times), count, *sitk.GetArrayFromImage(placed)[inside]])
    return np.array(rows)


def main(peer):
    with TemporaryDirectory() as scratch:
        subprocess.run([peer, __file__, "--peer", file := str(Path(scratch, "peer.npy"))], check=True)
        theirs = np.load(file)
    ours = measure(deltarad)
    print(f"{ours.shape[1] - 2:,} voxels\n")
    print("| grey levels | radius | family | maps | deltarad, ms | pyradiomics, ms | ratio | equal voxels |")
    print("|---" * 8 + "|")
    for ((levels, radius), family, _), own, other in zip(WORK, ours, theirs, strict=True):
        cells = [levels, radius, family, f"{own[1]:.0f} / {other[1]:.0f}"]
        cells += [f"{1000 * own[0]:.0f}", f"{1000 * other[0]:.0f}", f"{other[0] / own[0]:.1f}"]
        print("|", " | ".join(map(str, cells)), f"| {np.isclose(own[2:], other[2:], rtol=1e-6).mean():.1%} |")


if __name__ == "__main__":
    if sys.argv[1] == "--peer":
        np.save(sys.argv[2], measure(pyradiomics))
    else:
        main(sys.argv[1])
