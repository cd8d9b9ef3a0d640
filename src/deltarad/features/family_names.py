"""The family that a feature belongs to, from its name: ours, pyradiomics' or one like them."""

import re

from deltarad.features.catalogue import find_feature

OTHER = "Other"
_FAMILIES = {
    "Shape and size": r"morph\w*|shape\w*|vanished",
    "Intensity": r"stats?|statistics|firstorder|hist|histogram|ih|ivh|intensity|local|loc",
    "Co-occurrence (GLCM)": r"glcm|haralick",
    "Run length (GLRLM)": r"glrlm|rlm",
    "Size zone (GLSZM)": r"glszm|szm",
    "Distance zone (GLDZM)": r"gldzm|dzm",
    "Tone difference (NGTDM)": r"ngtdm|ngt",
    "Dependence (NGLDM)": r"ngldm|gldm|ngl",
}


def family_name(feature: str) -> str:
    """The title of a feature's family, or `OTHER`."""
    ours = find_feature(feature)
    for word in re.split(r"[\W_]+", (ours.family if ours else feature).casefold()):
        for name, pattern in _FAMILIES.items():
            if re.fullmatch(pattern, word):
                return name
    return OTHER
