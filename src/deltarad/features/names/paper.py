"""The paper's 402 features: Analysis Kit's names and order, each tied to one of our formulas."""

from collections.abc import Iterator
from dataclasses import replace

from deltarad.features.names import terms
from deltarad.features.names.emphasis import RUN_LENGTH, SIZE_ZONE
from deltarad.features.names.feature import Feature, Kind, Term

OFFSETS = (1, 4, 7)
ANGLES = (0, 45, 90, 135)
QUANTILES = {f"Percentile{percent}": percent / 100 for percent in range(5, 100, 5)} | {
    f"Quantile{share}": share for share in (0.025, 0.25, 0.5, 0.75, 0.975)
}

HISTOGRAM = {
    "MinIntensity": "min",
    "MaxIntensity": "max",
    "MedianIntensity": "median",
    "MeanValue": "mean",
    "stdDeviation": "sd",
    "Variance": "var",
    "VolumeCount": "count",
    "VoxelValueSum": "sum",
    "Range": "range",
    "RMS": "rms",
    "MeanDeviation": "mad",
    "RelativeDeviation": "relative_mad",
    "skewness": "skew",
    "kurtosis": "kurt",
    "uniformity": "one_minus_cov",
    "histogramEnergy": "uniformity",
    "histogramEntropy": "entropy",
    "FrequencySize": "count",
}
COOCCURRENCE = {
    "GLCMEnergy": "energy",
    "GLCMEntropy": "joint_entr",
    "Inertia": "contrast",
    "Correlation": "corr",
    "InverseDifferenceMoment": "inv_diff_mom",
    "ClusterShade": "clust_shade",
    "ClusterProminence": "clust_prom",
    "HaralickCorrelation": "auto_corr",
}
HARALICK = {
    "HaraEntroy": "joint_entr",
    "AngularSecondMoment": "energy",
    "contrast": "contrast",
    "HaraVariance": "joint_var",
    "sumAverage": "sum_avg",
    "sumVariance": "sum_var",
    "sumEntropy": "sum_entr",
    "differenceVariance": "diff_var",
    "differenceEntropy": "diff_entr",
    "inverseDifferenceMoment": "inv_diff_mom",
}
RUNS = {
    "ShortRunEmphasis": "small",
    "LongRunEmphasis": "large",
    "GreyLevelNonuniformity": "level_nonuniformity",
    "RunLengthNonuniformity": "size_nonuniformity",
    "LowGreyLevelRunEmphasis": "low",
    "HighGreyLevelRunEmphasis": "high",
    "ShortRunLowGreyLevelEmphasis": "small_low",
    "ShortRunHighGreyLevelEmphasis": "small_high",
    "LongRunLowGreyLevelEmphasis": "large_low",
    "LongRunHighGreyLevelEmphasis": "large_high",
}
SHAPE = {
    "Sphericity": "sphericity",
    "SurfaceArea": "area_mesh",
    "VolumeCC": "volume_cc",
    "VolumeMM": "volume",
    "SurfaceVolumeRatio": "av",
    "Maximum3DDiameter": "diam",
    "Compactness1": "comp_1",
    "Compactness2": "comp_2",
    "SphericalDisproportion": "sph_dispr",
    "MajorAxisLength": "pca_maj_axis",
    "MinorAxisLength": "pca_min_axis",
    "LeastAxisLength": "pca_least_axis",
    "Elongation": "pca_elongation",
    "Flatness": "pca_flatness",
    "OneVoxelVolume": "voxel_volume",
}
ZONES = {
    "SizeZoneVariability": "size_nonuniformity",
    "HighIntensityEmphasis": "high",
    "HighIntensityLargeAreaEmphasis": "large_high",
    "HighIntensitySmallAreaEmphasis": "small_high",
    "IntensityVariability": "level_nonuniformity",
    "LargeAreaEmphasis": "large",
    "LowIntensityEmphasis": "low",
    "LowIntensityLargeAreaEmphasis": "large_low",
    "LowIntensitySmallAreaEmphasis": "small_low",
    "SmallAreaEmphasis": "small",
    "ZonePercentage": "percentage",
}

_INTENSITY_TERMS = terms.STATISTICS | {
    "sd": Term("standard deviation", "{i}"),
    "count": Term("voxel count", kind=Kind.SIZE),
    "sum": Term("sum", "{i}", Kind.SIGNED),
    "relative_mad": Term("relative deviation"),
    "one_minus_cov": Term("uniformity", kind=Kind.SIGNED),
    "uniformity": Term("histogram energy"),
    "entropy": Term("histogram entropy", "bit"),
}
_SHAPE_TERMS = terms.MORPHOLOGY | {
    "volume_cc": Term("volume (mesh, cm³)", "cm³", Kind.SIZE),
    "voxel_volume": Term("volume of one voxel", "mm³"),
}


def paper_columns(intensity_unit: str) -> Iterator[Feature]:
    for name, formula in HISTOGRAM.items():
        label = "histogram {}" if name == "FrequencySize" else "intensity {}"
        term = _INTENSITY_TERMS[formula]
        yield term.as_feature(name, "histogram", label=label, intensity_unit=intensity_unit)
    for name, share in QUANTILES.items():
        words = f"{share:.0%}"[:-1] + "th percentile" if name.startswith("P") else f"{share} quantile"
        yield Term(f"intensity {words}", intensity_unit, Kind.SIGNED).as_feature(name, "histogram")
    yield from _by_angle("glcm", "GLCM", {name: terms.COOCCURRENCE[f] for name, f in COOCCURRENCE.items()})
    for name, formula in HARALICK.items():
        yield terms.COOCCURRENCE[formula].as_feature(name, "haralick", label="Haralick {}")
    yield from _by_angle("rlm", "GLRLM", {name: RUN_LENGTH.term(f) for name, f in RUNS.items()})
    for name, formula in SHAPE.items():
        yield _SHAPE_TERMS[formula].as_feature(name, "shape")
    for name, formula in ZONES.items():
        yield SIZE_ZONE.term(formula).as_feature(name, "glszm", label="GLSZM {}")


def suffixes(offset: int) -> dict[str, str]:
    """The endings of a texture feature's six columns at one offset, each with its meaning."""
    return {
        f"AllDirection_offset{offset}": "mean of angles",
        f"AllDirection_offset{offset}_SD": "SD of angles",
    } | {f"angle{angle}_offset{offset}": f"{angle}°" for angle in ANGLES}


def _by_angle(family: str, title: str, block: dict[str, Term]) -> Iterator[Feature]:
    for offset in OFFSETS:
        for suffix, words in suffixes(offset).items():
            for name, term in block.items():
                # In a small lesion the angles often agree exactly, or only one of them has a value.
                column = replace(term, kind=Kind.OFTEN_ZERO) if suffix.endswith("_SD") else term
                label = f"{title} {{}} ({words}, offset {offset})"
                yield column.as_feature(f"{name}_{suffix}", family, label=label)
