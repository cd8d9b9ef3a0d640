"""Which of a peer's values should equal ours."""

import re

from pyradiomics_names import SAME

from deltarad.features.names.definitions import definitions

# pictologics gives the volume fractions at other shares than IBSI's, and its mesh is another table's.
NOT_COMPARABLE = ("ivh_",)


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
        if name and defined.code in by_code and not name.startswith(NOT_COMPARABLE):
            pairs[name] = by_code[defined.code], ours[name]
    return pairs
