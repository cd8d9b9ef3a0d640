"""The formulas of each family, keyed by the stem of their IBSI tag. Both feature sets draw on them."""

from deltarad.features.names.feature import Kind, Term

MORPHOLOGY = {
    "volume": Term("volume (mesh)", "mm³", Kind.SIZE),
    "vol_approx": Term("volume (voxel count)", "mm³", Kind.SIZE),
    "area_mesh": Term("surface area", "mm²", Kind.SIZE),
    "av": Term("surface to volume ratio", "1/mm"),
    "comp_1": Term("compactness 1"),
    "comp_2": Term("compactness 2"),
    "sph_dispr": Term("spherical disproportion"),
    "sphericity": Term("sphericity"),
    "asphericity": Term("asphericity"),
    "com": Term("centre of mass shift", "mm"),
    "diam": Term("maximum 3D diameter", "mm", Kind.SIZE),
    "pca_maj_axis": Term("major axis length", "mm", Kind.SIZE),
    "pca_min_axis": Term("minor axis length", "mm", Kind.SIZE),
    "pca_least_axis": Term("least axis length", "mm", Kind.SIZE),
    "pca_elongation": Term("elongation"),
    "pca_flatness": Term("flatness"),
    "vol_dens_aabb": Term("volume density (bounding box)"),
    "area_dens_aabb": Term("area density (bounding box)"),
    "vol_dens_aee": Term("volume density (ellipsoid)"),
    "area_dens_aee": Term("area density (ellipsoid)"),
    "vol_dens_conv_hull": Term("volume density (convex hull)"),
    "area_dens_conv_hull": Term("area density (convex hull)"),
    "integ_int": Term("integrated intensity", "{i}·mm³", Kind.SIGNED),
}

AUTOCORRELATION = {"moran_i": Term("Moran's I", kind=Kind.SIGNED), "geary_c": Term("Geary's C")}

LOCAL_INTENSITY = {
    "peak_loc": Term("local intensity peak", "{i}", Kind.SIGNED),
    "peak_glob": Term("global intensity peak", "{i}", Kind.SIGNED),
}

STATISTICS = {
    "mean": Term("mean", "{i}", Kind.SIGNED),
    "var": Term("variance", "{i}²"),
    "skew": Term("skewness", kind=Kind.SIGNED),
    "kurt": Term("excess kurtosis", kind=Kind.SIGNED),
    "median": Term("median", "{i}", Kind.SIGNED),
    "min": Term("minimum", "{i}", Kind.SIGNED),
    "p10": Term("10th percentile", "{i}", Kind.SIGNED),
    "p90": Term("90th percentile", "{i}", Kind.SIGNED),
    "max": Term("maximum", "{i}", Kind.SIGNED),
    "iqr": Term("interquartile range", "{i}"),
    "range": Term("range", "{i}"),
    "mad": Term("mean absolute deviation", "{i}"),
    "rmad": Term("robust mean absolute deviation", "{i}"),
    "medad": Term("median absolute deviation", "{i}"),
    "cov": Term("coefficient of variation", kind=Kind.SIGNED),
    "qcod": Term("quartile coefficient of dispersion", kind=Kind.SIGNED),
    "energy": Term("energy", "{i}²"),
    "rms": Term("root mean square", "{i}"),
}


def _on_levels(*stems: str, kind: Kind = Kind.POSITIVE) -> dict[str, Term]:
    """Statistics of grey levels, which start at 1 and have no unit."""
    return {stem: Term(STATISTICS[stem].label, kind=kind) for stem in stems}


HISTOGRAM = {
    **_on_levels("mean", "var"),
    **_on_levels("skew", "kurt", kind=Kind.SIGNED),
    **_on_levels("median", "min", "p10", "p90", "max"),
    "mode": Term("mode"),
    **_on_levels("iqr", kind=Kind.OFTEN_ZERO),
    **_on_levels("range", "mad"),
    **_on_levels("rmad", kind=Kind.OFTEN_ZERO),
    **_on_levels("medad", "cov"),
    **_on_levels("qcod", kind=Kind.OFTEN_ZERO),
    "entropy": Term("entropy", "bit"),
    "uniformity": Term("uniformity"),
    "max_grad": Term("maximum gradient", kind=Kind.SIGNED),
    "max_grad_g": Term("level of the maximum gradient"),
    "min_grad": Term("minimum gradient", kind=Kind.SIGNED),
    "min_grad_g": Term("level of the minimum gradient"),
}

INTENSITY_VOLUME = {
    "v10": Term("volume fraction at 10% intensity"),
    "v90": Term("volume fraction at 90% intensity"),
    "i10": Term("intensity at 10% volume", "{i}", Kind.SIGNED),
    "i90": Term("intensity at 90% volume", "{i}", Kind.SIGNED),
    "diff_v10_v90": Term("volume fraction between 10% and 90% intensity"),
    "diff_i10_i90": Term("intensity between 10% and 90% volume", "{i}"),
}

COOCCURRENCE = {
    "joint_max": Term("joint maximum"),
    "joint_avg": Term("joint average"),
    "joint_var": Term("joint variance"),
    "joint_entr": Term("joint entropy", "bit"),
    "diff_avg": Term("difference average"),
    "diff_var": Term("difference variance"),
    "diff_entr": Term("difference entropy", "bit"),
    "sum_avg": Term("sum average"),
    "sum_var": Term("sum variance"),
    "sum_entr": Term("sum entropy", "bit"),
    "energy": Term("angular second moment"),
    "contrast": Term("contrast"),
    "dissimilarity": Term("dissimilarity"),
    "inv_diff": Term("inverse difference"),
    "inv_diff_norm": Term("normalised inverse difference"),
    "inv_diff_mom": Term("inverse difference moment"),
    "inv_diff_mom_norm": Term("normalised inverse difference moment"),
    "inv_var": Term("inverse variance"),
    "corr": Term("correlation", kind=Kind.SIGNED),
    "auto_corr": Term("autocorrelation"),
    "clust_tend": Term("cluster tendency"),
    "clust_shade": Term("cluster shade", kind=Kind.SIGNED),
    "clust_prom": Term("cluster prominence"),
    "info_corr1": Term("information correlation 1", kind=Kind.SIGNED),
    "info_corr2": Term("information correlation 2"),
}

NEIGHBOURHOOD_TONE = {
    stem: Term(stem) for stem in ("coarseness", "contrast", "busyness", "complexity", "strength")
}
