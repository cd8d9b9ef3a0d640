"""Messages about a study's tables and settings, reworded for someone who only saw the form."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from deltarad.errors import Problem
from deltarad.imaging.readers import sources
from deltarad.web.serve.form import LESIONS_TITLE, PAIRING_TITLE, SPACING_TITLE, VISIT_TITLES

_SET_ASIDE = f"Choose “Not a lesion” for it under “{LESIONS_TITLE}”."
_REMEDIES = {
    "pairing": (
        f"Choose each lesion’s own follow-up outline under “{LESIONS_TITLE}”. If the pairing is right as it "
        f"is, tick “{PAIRING_TITLE}”."
    ),
    "spacing-lost": f"Convert it again from DICOM. If it was resampled to 1 mm, tick “{SPACING_TITLE}”.",
    "date": "Swap the two visits’ files, or give the true dates under “Baseline date” and “Follow-up date”.",
    "organ": _SET_ASIDE,
    "lesion-twice": f"Choose “Not a lesion” for one of them under “{LESIONS_TITLE}”.",
    "merged": f"Under “{LESIONS_TITLE}”, give the merged outline to one of its lesions.",
    "role": f"Make it a non-target under “{LESIONS_TITLE}”, or rename its outline.",
    "no-target": f"Make one a target under “{LESIONS_TITLE}”.",
    "no-first-response": "Choose the response under “Patient”.",
    "copied": "Choose each visit’s own scan.",
}
"""By the problem's code."""
_PHRASES = {
    r"the acquisition column of scans\.csv( \(--acquisition for one scan\))?": "the visit’s “acquisition”",
    r"Give the right series' own folder, or any one of its files\.": "Drop the right series’ own folder.",
    re.escape(sources.FORMATS): "a NIfTI, NRRD or MetaImage file",
    r"Check the path\.": "Choose the right file.",
    r"Use fewer workers \(--jobs 1\), close": "Close",
}
"""For the readers' messages, which have no code."""
# A model fixes its settings, so nobody who uses the form could follow such a sentence.
_OF_SETTINGS = re.compile(r"\[[a-z]+\]|\b[a-z]+_[a-z_]+ =|\b[Ss]et [a-z]+_[a-z_]+")
_INSTEAD = "Give a scan of the kind that the model was trained on."


def for_the_form(
    problem: Problem, patient: str, study: Path, names: Mapping[Path, str], row_visits: Sequence[str]
) -> str:
    """Reword a problem in the form's terms, with the uploads' own `names` and each row's visit."""
    problem = replace(problem, remedy=_REMEDIES.get(problem.code, problem.remedy))
    message = _without_settings(str(problem))
    for pattern, phrase in _PHRASES.items():
        message = re.sub(pattern, phrase, message)
    own = {str(study): "The upload"}
    for row, visit in enumerate(row_visits, start=2):
        own[f"scans.csv, row {row} (patient {patient})"] = VISIT_TITLES[visit]
    for path, name in names.items():
        own |= dict.fromkeys([str(path), str(path.parent), str(path.relative_to(study)), path.name], name)
    # In one pass and the longest first, so that no name of the sender's is itself replaced.
    ours = "|".join(map(re.escape, sorted(own, key=len, reverse=True)))
    return re.sub(ours, lambda found: own[found[0]], message)


def _without_settings(message: str) -> str:
    fault, *sentences = re.split(r"(?<=\.) (?=[A-Z\[])", message)
    kept = [sentence for sentence in sentences if not _OF_SETTINGS.search(sentence)]
    return " ".join([fault, *(kept or ([_INSTEAD] if sentences else []))])
