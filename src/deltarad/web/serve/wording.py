"""Messages about a study's tables, reworded for someone who only saw the form."""

import re
from collections.abc import Mapping
from pathlib import Path

from deltarad.imaging.readers import sources
from deltarad.web.serve.form import ABSENT_TITLE, PAIRING_TITLE, VISIT_TITLES

_REMEDIES = {
    r"add a follow-up row for it .*?all such lesions as vanished\.": f"say why under “{ABSENT_TITLE}”.",
    r"Say which is meant in the 'lesion' column, or clear the state\.": f"Clear “{ABSENT_TITLE}”.",
    r", or give each lesion a row with .*?confirmed_pairing\.": (
        f" so that each lesion has one label at both visits. If they are right, answer “{PAIRING_TITLE}”."
    ),
    r"give the true ones in a 'date' column": "give the true ones in a study for `deltarad predict`",
    re.escape(sources.FORMATS): "a NIfTI or NRRD file",
    r"Check the path\.": "Choose the right file.",
    r"Remove the row, or pick": "Pick",
    r"in the 'label' column": "in the label field",
}


def for_the_form(message: str, patient: str, study: Path, names: Mapping[Path, str]) -> str:
    """`names` has what the sender calls each stored file. `scans.csv` has the visits in order."""
    for pattern, remedy in _REMEDIES.items():
        message = re.sub(pattern, remedy, message)
    own = {str(study): "The upload"}
    for row, title in enumerate(VISIT_TITLES.values(), start=2):
        own[f"scans.csv, row {row} (patient {patient})"] = title
    own[f"scans.csv, row 4 (patient {patient})"] = VISIT_TITLES["followup"]
    for path, name in names.items():
        own |= dict.fromkeys([str(path), str(path.parent), str(path.relative_to(study)), path.name], name)
    # In one pass and the longest first, so that no name of the sender's is itself replaced.
    ours = "|".join(map(re.escape, sorted(own, key=len, reverse=True)))
    return re.sub(ours, lambda found: own[found[0]], message)
