"""IBSI's 3D features, in the order of its reference tables."""

from collections.abc import Iterator
from dataclasses import replace

from deltarad.features.names import emphasis, terms
from deltarad.features.names.feature import Feature, Kind, Term
from deltarad.settings.extraction import ExtractionSettings


def ibsi_columns(settings: ExtractionSettings, intensity_unit: str) -> Iterator[Feature]:
    morphology = terms.MORPHOLOGY | (terms.AUTOCORRELATION if settings.moran_geary else {})
    blocks = [
        ("morphology", "morph_{}", "{}", morphology),
        ("statistics", "stat_{}", "intensity {}", terms.STATISTICS),
        ("histogram", "ih_{}", "histogram {}", terms.HISTOGRAM),
        ("intensity-volume", "ivh_{}", "{}", _intensity_volume(settings)),
        ("glcm", "cm_{}_3D_avg", "GLCM {} (averaged)", terms.COOCCURRENCE),
        ("glcm", "cm_{}_3D_comb", "GLCM {} (merged)", terms.COOCCURRENCE),
        ("glrlm", "rlm_{}_3D_avg", "GLRLM {} (averaged)", emphasis.RUN_LENGTH.terms),
        ("glrlm", "rlm_{}_3D_comb", "GLRLM {} (merged)", emphasis.RUN_LENGTH.terms),
        ("glszm", "szm_{}_3D", "GLSZM {}", emphasis.SIZE_ZONE.terms),
        ("gldzm", "dzm_{}_3D", "GLDZM {}", emphasis.DISTANCE_ZONE.terms),
        ("ngtdm", "ngt_{}_3D", "NGTDM {}", terms.NEIGHBOURHOOD_TONE),
        ("ngldm", "ngl_{}_3D", "NGLDM {}", emphasis.DEPENDENCE.terms),
    ]
    for family, tag, label, block in blocks:
        for stem, term in block.items():
            yield term.as_feature(tag.format(stem), family, label=label, intensity_unit=intensity_unit)


def _intensity_volume(settings: ExtractionSettings) -> dict[str, Term]:
    block = dict(terms.INTENSITY_VOLUME)
    if isinstance(settings.ivh_levels, int) or settings.intensities == "z-score":
        # With a count of bins, intensities are bin numbers.
        return {stem: Term(term.label) for stem, term in block.items()}
    if settings.range_hu != "all":
        # Fractions are then taken of the fixed range, whose top a lesion need not reach.
        block["v90"] = replace(block["v90"], kind=Kind.OFTEN_ZERO)
    return block
