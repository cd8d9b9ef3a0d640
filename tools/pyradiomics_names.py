"""pyradiomics' features, each with ours of the same definition or what sets the two apart."""

from deltarad.features.names import emphasis

_SHAPE = {
    "VoxelVolume": "vol_approx",
    "Maximum3DDiameter": "diam",
    "Elongation": "pca_elongation",
    "Flatness": "pca_flatness",
}
_FIRST_ORDER = {
    "Mean": "stat_mean",
    "Variance": "stat_var",
    "Skewness": "stat_skew",
    "Median": "stat_median",
    "Minimum": "stat_min",
    "10Percentile": "stat_p10",
    "90Percentile": "stat_p90",
    "Maximum": "stat_max",
    "InterquartileRange": "stat_iqr",
    "Range": "stat_range",
    "MeanAbsoluteDeviation": "stat_mad",
    "RobustMeanAbsoluteDeviation": "stat_rmad",
    "Entropy": "ih_entropy",
    "Uniformity": "ih_uniformity",
}
_COOCCURRENCE = {
    "MaximumProbability": "joint_max",
    "JointAverage": "joint_avg",
    "SumSquares": "joint_var",
    "JointEntropy": "joint_entr",
    "DifferenceAverage": "diff_avg",
    "DifferenceVariance": "diff_var",
    "DifferenceEntropy": "diff_entr",
    "SumAverage": "sum_avg",
    "SumEntropy": "sum_entr",
    "JointEnergy": "energy",
    "Contrast": "contrast",
    "Id": "inv_diff",
    "Idn": "inv_diff_norm",
    "Idm": "inv_diff_mom",
    "Idmn": "inv_diff_mom_norm",
    "InverseVariance": "inv_var",
    "Correlation": "corr",
    "Autocorrelation": "auto_corr",
    "ClusterTendency": "clust_tend",
    "ClusterShade": "clust_shade",
    "ClusterProminence": "clust_prom",
    "Imc1": "info_corr1",
    "Imc2": "info_corr2",
}


def _emphasis(small, large, grey, size, thing):
    """In the order of the shared formulas."""
    return [
        f"{small}Emphasis",
        f"{large}Emphasis",
        *(f"{level}GrayLevel{grey}Emphasis" for level in ("Low", "High")),
        *(f"{length}{level}GrayLevelEmphasis" for length in (small, large) for level in ("Low", "High")),
        *(f"{what}NonUniformity{norm}" for what in ("GrayLevel", size) for norm in ("", "Normalized")),
        f"{thing}Percentage",
        "GrayLevelVariance",
        f"{thing}Variance",
        f"{thing}Entropy",
    ]


def _paired(family, theirs, tag, ours):
    return {f"{family}_{name}": tag.format(stem) for name, stem in zip(theirs, ours, strict=False)}


_TONES = ["Coarseness", "Contrast", "Busyness", "Complexity", "Strength"]
_RUNS = _emphasis("ShortRun", "LongRun", "Run", "RunLength", "Run")
_ZONES = _emphasis("SmallArea", "LargeArea", "Zone", "SizeZone", "Zone")
_DEPENDENCE = _emphasis("SmallDependence", "LargeDependence", "", "Dependence", "Dependence")
SAME = (
    _paired("shape", _SHAPE, "morph_{}", _SHAPE.values())
    | _paired("firstorder", _FIRST_ORDER, "{}", _FIRST_ORDER.values())
    | _paired("glcm", _COOCCURRENCE, "cm_{}_3D_avg", _COOCCURRENCE.values())
    | _paired("glrlm", _RUNS, "rlm_{}_3D_avg", emphasis.RUN_LENGTH.terms)
    | _paired("glszm", _ZONES, "szm_{}_3D", emphasis.SIZE_ZONE.terms)
    | _paired("gldm", _DEPENDENCE, "ngl_{}_3D", emphasis.DEPENDENCE.terms)
    | _paired("ngtdm", _TONES, "ngt_{}_3D", map(str.lower, _TONES))
)
del SAME["gldm_GrayLevelNonUniformityNormalized"], SAME["gldm_DependencePercentage"]

_MESH = "The surface meshes differ, because the marching cubes algorithm divides some cubes differently."
_AXES = "pyradiomics divides the covariance by N. deltarad uses N − 1, as IBSI's reference values do."
_SHIFT = "They are the same if `voxelArrayShift` is 0 in pyradiomics."
DIFFERENT = {
    "shape_MeshVolume": ("morph_volume", _MESH),
    "shape_SurfaceArea": ("morph_area_mesh", _MESH),
    "shape_SurfaceVolumeRatio": ("morph_av", _MESH),
    "shape_Sphericity": ("morph_sphericity", _MESH),
    "shape_MajorAxisLength": ("morph_pca_maj_axis", _AXES),
    "shape_MinorAxisLength": ("morph_pca_min_axis", _AXES),
    "shape_LeastAxisLength": ("morph_pca_least_axis", _AXES),
    "shape_Maximum2DDiameterSlice": (
        "long_axis_mm",
        "deltarad measures on the original voxels, and never across a gap.",
    ),
    "shape_Maximum2DDiameterColumn": ("", "IBSI does not define it."),
    "shape_Maximum2DDiameterRow": ("", "IBSI does not define it."),
    "firstorder_Kurtosis": ("stat_kurt", "deltarad gives the excess kurtosis, which is 3 lower."),
    "firstorder_Energy": ("stat_energy", _SHIFT),
    "firstorder_RootMeanSquared": ("stat_rms", _SHIFT),
    "firstorder_TotalEnergy": ("", "IBSI does not define it. It is the energy times the volume of a voxel."),
    "glcm_MCC": ("", "IBSI does not define it."),
}
