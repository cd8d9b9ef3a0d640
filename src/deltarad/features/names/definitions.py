"""Each IBSI feature's code, its formula, and what it is where the formula has no value.

The symbols are explained in `SYMBOLS`, by family.
"""

from dataclasses import dataclass

from deltarad.features.names import emphasis, terms


@dataclass(frozen=True)
class Definition:
    code: str
    formula: str
    degenerate: str = ""


_TEXTURE_SIZES = "s(i, j) counts the {things} of level i and {size} j; n is their sum, and N the voxels."
SYMBOLS = {
    "morph": "V and A are the mesh's volume and area, λ₁ ≥ λ₂ ≥ λ₃ the variances along the principal axes, "
    "x a voxel's intensity, d its deviation from the mean, and w one over the distance between two voxels.",
    "loc": "The sphere has a volume of 1 cm³, and may reach out of the mask but not out of the scan.",
    "stat": "x is the intensity of each of N voxels, μ and σ its mean and SD, and P a percentile.",
    "ih": "x is the grey level of each of N voxels, H the count at a level, and p its share.",
    "ivh": "ν(x) is the share of the volume with an intensity of at least x.",
    "cm": "p(i, j) is the share of neighbouring pairs with levels i and j, μ and σ the mean and SD of i, "
    "k = |i − j|, G the highest level, and H(·) an entropy. All are missing if there is no pair.",
    "rlm": _TEXTURE_SIZES.format(things="runs", size="length"),
    "szm": _TEXTURE_SIZES.format(things="zones", size="size"),
    "dzm": _TEXTURE_SIZES.format(things="zones", size="distance to the edge"),
    "ngt": "pᵢ is the share of the N voxels at level i, sᵢ their summed distance from their neighbours' "
    "mean, and G the number of levels present. All are missing if no voxel has a neighbour.",
    "ngl": _TEXTURE_SIZES.format(things="voxels", size="number of equal neighbours, plus one,"),
}
_FLAT, _UNIFORM = "missing in one plane", "missing if all intensities are equal"
_MORPHOLOGY = [
    ("RNU0", "V"),
    ("YEKZ", "voxels × the volume of one"),
    ("C0JK", "A"),
    ("2PR5", "A / V"),
    ("SKGS", "V / √(π A³)"),
    ("BQWJ", "36 π V² / A³"),
    ("KRCK", "A / ∛(36 π V²)"),
    ("QCFX", "∛(36 π V²) / A"),
    ("25C7", "A / ∛(36 π V²) − 1"),
    ("KLMA", "distance from the centre to the centre weighted by x", "missing if Σ x = 0"),
    ("L0JK", "longest distance between two vertices of the mesh"),
    ("TDIC", "4 √λ₁"),
    ("P9VJ", "4 √λ₂"),
    ("7J51", "4 √λ₃", "0 in one plane"),
    ("Q3CK", "√(λ₂ / λ₁)", "missing for one voxel"),
    ("N17B", "√(λ₃ / λ₁)", "missing for one voxel"),
    ("PBX1", "V / the volume of the axis-aligned box"),
    ("R59B", "A / the area of that box"),
    ("6BDE", "V / the volume of the ellipsoid with the principal axes", _FLAT),
    ("RDD2", "A / the area of that ellipsoid, by IBSI's series", _FLAT),
    ("R3ER", "V / the volume of the convex hull"),
    ("7T7F", "A / the area of the convex hull"),
    ("99N0", "V × the mean of x"),
    ("N365", "(N / Σ w) Σ w dᵢ dⱼ / Σ d²", _UNIFORM),
    ("NPT7", "((N − 1) / 2 Σ w) Σ w (dᵢ − dⱼ)² / Σ d²", _UNIFORM),
]
_LOCAL = [
    ("VJGA", "mean in the sphere around the brightest voxel", "of several, the highest mean"),
    ("0F91", "highest mean in the sphere around any voxel"),
]
# With the codes for intensities and for grey levels.
_STATISTICS = {
    "mean": ("Q4LE", "X6K6", "μ = Σ x / N"),
    "var": ("ECT3", "CH89", "σ² = Σ (x − μ)² / N"),
    "skew": ("KE2A", "88K1", "Σ (x − μ)³ / N σ³", "0 if σ = 0"),
    "kurt": ("IPH6", "C3I7", "Σ (x − μ)⁴ / N σ⁴ − 3", "0 if σ = 0"),
    "median": ("Y12H", "WIFQ", "P₅₀"),
    "min": ("1GSF", "1PR8", "min x"),
    "p10": ("QG58", "GPMT", "P₁₀, linear between ranks"),
    "p90": ("8DWT", "OZ0C", "P₉₀, linear between ranks"),
    "max": ("84IY", "3NCY", "max x"),
    "iqr": ("SALO", "WR0O", "P₇₅ − P₂₅"),
    "range": ("2OJQ", "5Z3W", "max x − min x"),
    "mad": ("4FUA", "D2ZX", "Σ |x − μ| / N"),
    "rmad": ("1128", "WRZB", "the same of the voxels from P₁₀ to P₉₀", "missing for two unequal voxels"),
    "medad": ("N72L", "4RNL", "Σ |x − P₅₀| / N"),
    "cov": ("7TET", "CWYJ", "σ / μ", "missing if μ = 0"),
    "qcod": ("9S40", "SLWD", "(P₇₅ − P₂₅) / (P₇₅ + P₂₅)", "missing if the divisor is 0"),
    "energy": ("N8CA", "", "Σ x²"),
    "rms": ("5ZWQ", "", "√(Σ x² / N)"),
}
_ONE_BIN = "missing for one bin"
_HISTOGRAM = {
    "mode": ("AMMC", "the level with the largest H", "of several, the nearest to the mean"),
    "entropy": ("TLU2", "−Σ p log₂ p"),
    "uniformity": ("BJ5W", "Σ p²"),
    "max_grad": ("12CE", "max (H(i + 1) − H(i − 1)) / 2, one-sided at the ends", _ONE_BIN),
    "max_grad_g": ("8E6O", "the first level with that gradient", _ONE_BIN),
    "min_grad": ("VQB3", "the least gradient", _ONE_BIN),
    "min_grad_g": ("RHQZ", "the first level with that gradient", _ONE_BIN),
}
_INTENSITY_VOLUME = [
    ("BC2M", "ν at 10% of the range", _UNIFORM),
    ("BC2M", "ν at 90% of the range", _UNIFORM),
    ("GBPN", "the least x with ν ≤ 0.1", "the top of the range, if there is none"),
    ("GBPN", "the least x with ν ≤ 0.9", "the top of the range, if there is none"),
    ("DDTU", "v10 − v90", _UNIFORM),
    ("CNV2", "i10 − i90"),
]
_ONE_LEVEL = "missing for one level"
_COOCCURRENCE = [
    ("GYBY", "max p"),
    ("60VM", "μ = Σ i p"),
    ("UR99", "σ² = Σ (i − μ)² p"),
    ("TU9B", "H(i, j) = −Σ p log₂ p"),
    ("TF7R", "Σ k p"),
    ("D3YU", "the variance of k"),
    ("NTRS", "H(k)"),
    ("ZGXS", "Σ (i + j) p"),
    ("OEEB", "the variance of i + j"),
    ("P6QZ", "H(i + j)"),
    ("8ZQL", "Σ p²"),
    ("ACUI", "Σ k² p"),
    ("8S9J", "Σ k p"),
    ("IB1Z", "Σ p / (1 + k)"),
    ("NDRX", "Σ p / (1 + k / G)"),
    ("WF0Z", "Σ p / (1 + k²)"),
    ("1QCO", "Σ p / (1 + k² / G²)"),
    ("E8JP", "Σ p / k², for k > 0"),
    ("NI2N", "Σ (i − μ)(j − μ) p / σ²", _ONE_LEVEL),
    ("QWB0", "Σ i j p"),
    ("DG8W", "Σ (i + j − 2μ)² p"),
    ("7NFM", "Σ (i + j − 2μ)³ p"),
    ("AE86", "Σ (i + j − 2μ)⁴ p"),
    ("R8DG", "(H(i, j) − 2 H(i)) / H(i)", _ONE_LEVEL),
    ("JN9H", "√(1 − exp(−2 (2 H(i) − H(i, j))))"),
]
_EMPHASIS = (
    "Σ s / j² n; Σ s j² / n; Σ s / i² n; Σ s i² / n; Σ s / i² j² n; Σ s i² / j² n; Σ s j² / i² n; "
    "Σ s i² j² / n; Σᵢ (Σⱼ s)² / n; Σᵢ (Σⱼ s)² / n²; Σⱼ (Σᵢ s)² / n; Σⱼ (Σᵢ s)² / n²; n / N; "
    "the variance of i; the variance of j; −Σ (s / n) log₂ (s / n); Σ (s / n)²"
)
_EMPHASIS_CODES = {
    "rlm": "22OV W4KF V3SW G3QZ HTZT GD3A IVPO 3KUM R5YN OVBL W92Y IC23 9ZK5 8CE5 SXLW HJ9O",
    "szm": "5QRC 48P8 XMSY 5GN9 5RAI HW1V YH51 J17V JNSA Y1RO 4JP3 VB3A P30P BYLV 3NSA GU8N",
    "dzm": "0GBI MB4I S1RA K26C RUVG DKNJ A7WM KLTH VFT7 7HP3 V294 IATH VIWW QK93 7WT1 GBDU",
    "ngl": "SODN IMOQ TL9H OAE7 EQ3F JA6D NBZI 9QMG FP8K 5SPA Z87G OKJI 6XV8 1PFV DNX2 FCBV CAS9",
}
_TONE = [
    ("QCDE", "1 / Σ pᵢ sᵢ", "10⁶ if Σ s = 0"),
    ("65HE", "Σ pᵢ pⱼ (i − j)² × Σ s / N G (G − 1)", "0 for one level"),
    ("NQ30", "Σ pᵢ sᵢ / Σ |i pᵢ − j pⱼ|", "0 for one level; missing if the divisor is otherwise 0"),
    ("HDEZ", "Σ |i − j| (pᵢ sᵢ + pⱼ sⱼ) / N (pᵢ + pⱼ)"),
    ("1X9X", "Σ (pᵢ + pⱼ)(i − j)² / Σ s", "0 if Σ s = 0"),
]


def definitions() -> dict[str, Definition]:
    """Every definition, by the feature's IBSI tag less any ending for its aggregation."""
    of_levels = {stem: row[1:] for stem, row in _STATISTICS.items()} | _HISTOGRAM
    families = [emphasis.RUN_LENGTH, emphasis.SIZE_ZONE, emphasis.DISTANCE_ZONE, emphasis.DEPENDENCE]
    blocks = {
        "morph": zip([*terms.MORPHOLOGY, *terms.AUTOCORRELATION], _MORPHOLOGY, strict=True),
        "loc": zip(terms.LOCAL_INTENSITY, _LOCAL, strict=True),
        "stat": [(stem, (code, *rest)) for stem, (code, _, *rest) in _STATISTICS.items()],
        "ih": [(stem, of_levels[stem]) for stem in terms.HISTOGRAM],
        "ivh": zip(terms.INTENSITY_VOLUME, _INTENSITY_VOLUME, strict=True),
        "cm": zip(terms.COOCCURRENCE, _COOCCURRENCE, strict=True),
        "ngt": zip(terms.NEIGHBOURHOOD_TONE, _TONE, strict=True),
    }
    for (prefix, codes), family in zip(_EMPHASIS_CODES.items(), families, strict=True):
        rows = zip(codes.split(), _EMPHASIS.split("; "), strict=False)
        blocks[prefix] = zip(family.terms, rows, strict=True)
    return {f"{prefix}_{stem}": Definition(*row) for prefix, block in blocks.items() for stem, row in block}
