"""Writes the generated pages of the manual: `python tools/pages.py DATA`. A test keeps them current."""

import json
import sys
from collections import Counter
from pathlib import Path

import conformance
from pyradiomics_names import DIFFERENT, SAME

from deltarad.features.catalogue import catalogue
from deltarad.features.names.definitions import SYMBOLS, definitions
from deltarad.settings.extraction import ExtractionSettings

DOCS = Path(__file__).parents[1] / "docs"
GENERATED = "<!-- Written by tools/pages.py. -->"
TITLES = {
    "morph": "Morphology",
    "loc": "Local intensity",
    "stat": "Intensity statistics",
    "ih": "Histogram of grey levels",
    "ivh": "Intensity-volume histogram",
    "cm": "Co-occurrence (GLCM)",
    "rlm": "Run length (GLRLM)",
    "szm": "Size zone (GLSZM)",
    "dzm": "Distance zone (GLDZM)",
    "ngt": "Grey tone difference (NGTDM)",
    "ngl": "Grey level dependence (NGLDM)",
}
MEANINGS = {
    "morph": "These features describe size and shape. The mesh is a surface of triangles around the lesion.",
    "loc": "These features give the mean intensity in a sphere around the lesion's brightest part.",
    "stat": "These first-order features describe the voxel values, regardless of where the voxels lie.",
    "ih": "These first-order features describe the values after they are discretised into grey levels.",
    "ivh": "These features describe how much of the lesion's volume lies above each intensity.",
    "cm": "The grey level co-occurrence matrix counts how often two grey levels lie next to each other.",
    "rlm": "The grey level run length matrix counts straight runs of voxels with the same grey level.",
    "szm": "The grey level size zone matrix counts connected zones of voxels with the same grey level.",
    "dzm": "The grey level distance zone matrix counts zones of one grey level by their depth in the lesion.",
    "ngt": "The neighbourhood grey tone difference matrix compares each voxel with its surroundings.",
    "ngl": "The neighbouring grey level dependence matrix counts the neighbours that share a voxel's level.",
}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |" for line in lines
    )


def page(title, *parts):
    return "\n\n".join([GENERATED, f"# {title}", *parts]) + "\n"


def feature_reference():
    features = {
        one.name.removesuffix("_3D_avg").removesuffix("_3D"): one
        for one in catalogue(ExtractionSettings(families=["all"]))
    }
    parts = [
        "Use this page to look up a feature that appears in your results. It defines every feature of the "
        "[IBSI set](../features.md#the-ibsi-set), and gives the permanent code by which the Image Biomarker "
        "Standardisation Initiative (IBSI) identifies it.",
        "In the results, a texture feature's name has an ending such as `_3D_avg`, which gives its "
        '[aggregation](../features.md#aggregation). The column "Change" says how the feature\'s '
        "[change between visits](../features.md#change-between-visits) is measured under the `standard` "
        'preset. "Special case" gives its value where the formula has none.',
    ]
    for prefix, title in TITLES.items():
        rows = [
            [
                f"`{name}`",
                features[name].label.removesuffix(" (averaged)"),
                defined.code,
                features[name].unit,
                defined.formula,
                "relative" if features[name].always_positive else "difference",
                defined.degenerate,
            ]
            for name, defined in definitions().items()
            if name.startswith(f"{prefix}_")
        ]
        header = ["Name", "Feature", "IBSI code", "Unit", "Formula", "Change", "Special case"]
        parts += [f"## {title}", MEANINGS[prefix], SYMBOLS[prefix], table(header, rows)]
    return page("Feature reference", *parts)


def pyradiomics_page():
    rows = [[f"`{theirs}`", f"`{ours}`", ""] for theirs, ours in SAME.items()]
    rows += [[f"`{theirs}`", ours and f"`{ours}`", why] for theirs, (ours, why) in DIFFERENT.items()]
    differences = [
        [
            "Fixed-width bins",
            "They start at the multiple of the width below each lesion's minimum.",
            "They start at `lowest_hu`, so a grey level means the same in every lesion.",
        ],
        [
            "Resampling",
            "The grid starts at the image's corner. The image is interpolated by B-spline, and the mask by "
            "nearest neighbour.",
            "The grid is centred on the lesion. Both image and mask are interpolated linearly.",
        ],
        ["Texture within slices", "Set `force2D`.", "Use the `_2_5D` and `_2_5D_avg` features."],
        ["Merged directions", "Set `weightingNorm = no_weighting`.", "Use the `_3D_comb` features."],
        [
            "Laplacian of Gaussian",
            "`log-sigma-3-0-mm-3D` is a recursive filter, scaled by σ².",
            "`log-3mm` uses IBSI's kernel, and its unit is per square voxel.",
        ],
        [
            "Wavelets",
            "`wavelet-LLH` wraps around the cropped image.",
            "`wavelet-coif1-LLH` has IBSI's alignment, and uses the scan around the lesion.",
        ],
        ["A lesion with one grey level", "`Correlation` is 1 and `Imc1` is 0.", "Both are missing."],
    ]
    return page(
        "Coming from pyradiomics",
        "This page helps you compare deltarad's features with those of pyradiomics, for example in an "
        "earlier study. If you already have a table of pyradiomics features, you can "
        "[analyse it as it is](study.md#featurescsv).",
        "## Why the values differ",
        "Most features have the same definition in both programs. With default settings their values still "
        "differ, because the programs prepare the image differently. So do not mix values from the two in "
        "one study.",
        table(["Step", "In pyradiomics", "In deltarad"], differences),
        "## Feature names",
        "Look up a pyradiomics name without its prefix `original_`. A feature with no remark has the same "
        "definition in both programs. The automated tests match those features to the baseline values that "
        "pyradiomics publishes, with a tolerance of 1e-9. For shape the tolerance is 2e-4, because deltarad "
        "rounds the voxel spacing.",
        table(["pyradiomics", "deltarad", "Difference"], sorted(rows)),
    )


def conformance_page(data):
    def count(values):
        return f"{sum(value.agrees for value in values)} of {len(values)}"

    def settings(chosen):
        return ", ".join(f"`{key} = {json.dumps(value)}`" for key, value in chosen.items())

    first = []
    for name, chosen in conformance.CONFIGURATIONS.items():
        values = conformance.ibsi_1(data, name)
        checks = [value for value in values if value.group.startswith("Diagnostics")]
        features = [value for value in values if value not in checks]
        first.append(
            [name.replace("_", " "), count(features), count(checks) if checks else "", settings(chosen)]
        )
    tests = conformance.rows_of(data / "ibsi2" / "phase1_tests.csv")
    maps = [conformance.response_map(data, row) for row in tests]
    kinds = [
        [kind.replace("_", " "), count(own), f"{max(value.ours / value.tolerance for value in own):.1f}%"]
        for kind in Counter(value.group for value in maps)
        if (own := [value for value in maps if value.group == kind])
    ]
    second = [
        [name, count(conformance.phase_2(data, name)), settings(chosen)]
        for name, chosen in conformance.PHASE_2.items()
    ]
    return page(
        "IBSI conformance",
        "The Image Biomarker Standardisation Initiative (IBSI) publishes test images, with the reference "
        "values that radiomics software should obtain from them. This page compares deltarad with those "
        "values, so that you can state its compliance in a manuscript.",
        "Each count says how many of the reference values deltarad matches within IBSI's tolerance. The page "
        "is written by `python tools/pages.py DATA`, from the [reference data](../inside/development.md).",
        "## IBSI 1",
        "The first standard (Zwanenburg et al., Radiology 2020;295:328) covers features and preprocessing. "
        "It uses a small digital phantom, and a CT scan that is processed in five configurations, A to E. "
        "The diagnostics are intermediate values, such as the number of voxels after resampling.",
        'The last column gives the [settings](../extraction.md#settings) used, besides `families = "all"`. '
        "deltarad does not compute the five features for which IBSI has no reference value.",
        table(["Configuration", "Features", "Diagnostics", "Settings"], first),
        "## IBSI 2, phase 1: response maps",
        "The second standard (Whybra et al., Radiology 2024;310:e231319) covers "
        "[image filters](../analyses/views.md#filters). Its first phase compares filtered images, called "
        "response maps. A map passes if every voxel is within 1% of the reference map's range. IBSI has no "
        "reference map for steered Riesz filters.",
        table(["Filter", "Maps", "Largest error, as a percentage of the range"], kinds),
        "## IBSI 2, phase 2: features of a filtered CT scan",
        "The second phase compares the intensity statistics of a CT scan after filtering.",
        table(["Configuration", "Values", "Settings"], second),
    )


if __name__ == "__main__":
    pages = {
        "reference/feature-reference.md": feature_reference(),
        "pyradiomics.md": pyradiomics_page(),
        "measured/conformance.md": conformance_page(Path(sys.argv[1])),
    }
    for name, text in pages.items():
        (DOCS / name).write_text(text, encoding="utf-8")
