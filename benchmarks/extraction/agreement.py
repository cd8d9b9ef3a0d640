"""Which of a peer's values should equal ours."""

import re

from pyradiomics_names import SAME

from deltarad.features.names.definitions import definitions

# pictologics takes the nearest rank for a percentile, where we interpolate; both are within IBSI's tolerance.
# The intensity-volume histogram is left out, since its features share their codes.
NOT_COMPARABLE = re.compile(r"ivh_|(stat|ih)_(p10|p90|iqr|qcod|rmad)")


def paired_values(peer, theirs, ours):
    """By our name: their value and ours."""
    if peer != "pictologics":
        return {
            name: (theirs[f"original_{own}"], ours[name])
            for own, name in SAME.items()
            if f"original_{own}" in theirs
        }
    by_code = {
        found[1]: value for name, value in theirs.items() if (found := re.search(r"_([A-Z\d]{4})$", name))
    }
    pairs = {}
    for stem, defined in definitions().items():
        name = next((stem + ending for ending in ("", "_3D", "_3D_comb") if stem + ending in ours), None)
        if name and defined.code in by_code and not NOT_COMPARABLE.match(name):
            pairs[name] = by_code[defined.code], ours[name]
    return pairs
