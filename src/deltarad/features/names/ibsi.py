"""IBSI's features, in the order of its reference tables."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from deltarad.features.names import emphasis, terms
from deltarad.features.names.feature import Feature, Kind, Term
from deltarad.settings.extraction import ExtractionSettings

TEXTURES = {
    "glcm": ("cm", terms.COOCCURRENCE),
    "glrlm": ("rlm", emphasis.RUN_LENGTH.terms),
    "glszm": ("szm", emphasis.SIZE_ZONE.terms),
    "gldzm": ("dzm", emphasis.DISTANCE_ZONE.terms),
    "ngtdm": ("ngt", terms.NEIGHBOURHOOD_TONE),
    "ngldm": ("ngl", emphasis.DEPENDENCE.terms),
}


def ibsi_columns(settings: ExtractionSettings, intensity_unit: str) -> Iterator[Feature]:
    """Yield the columns of one region in one image. A filtered image has an empty `intensity_unit`."""
    morphology = terms.MORPHOLOGY | (terms.AUTOCORRELATION if settings.moran_geary else {})
    blocks = [
        ("morphology", "morph_{}", "{}", morphology),
        ("local-intensity", "loc_{}", "{}", terms.LOCAL_INTENSITY),
        ("statistics", "stat_{}", "intensity {}", terms.STATISTICS),
        ("histogram", "ih_{}", "histogram {}", terms.HISTOGRAM),
        ("intensity-volume", "ivh_{}", "{}", _intensity_volume(settings, intensity_unit)),
    ]
    for family, (prefix, block) in TEXTURES.items():
        ways = {"_avg": "averaged", "_comb": "merged"} if family in ("glcm", "glrlm") else {"": ""}
        for aggregation, (ending, way) in product(settings.aggregations, ways.items()):
            words = ", ".join(filter(None, [aggregation * (aggregation != "3D"), way]))
            label = f"{family.upper()} {{}}" + f" ({words})" * bool(words)
            blocks.append((family, f"{prefix}_{{}}_{aggregation.replace('.', '_')}{ending}", label, block))
    for family, tag, label, block in blocks:
        for stem, term in block.items() if family in settings.families else ():
            yield term.as_feature(tag.format(stem), family, label=label, intensity_unit=intensity_unit)


def _intensity_volume(settings: ExtractionSettings, intensity_unit: str) -> dict[str, Term]:
    block = dict(terms.INTENSITY_VOLUME)
    if isinstance(settings.ivh_bins, int) or not intensity_unit:
        # With a count of bins, intensities are bin numbers.
        return {stem: Term(term.label) for stem, term in block.items()}
    if settings.range_hu != "all":
        # Fractions are then taken of the fixed range, whose top a lesion need not reach.
        block["v90"] = replace(block["v90"], kind=Kind.OFTEN_ZERO)
    return block
