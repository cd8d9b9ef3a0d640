"""A scan's refusal as `predict` words it, since a stored model fixes the extraction settings."""

import re

from deltarad.settings.extraction import ExtractionSettings

# Names with an underscore cannot be mistaken for ordinary words.
_SETTING = "|".join([r"\[extraction\]", *(name for name in ExtractionSettings.model_fields if "_" in name)])
_NAMES_A_SETTING = re.compile(rf"(?<= )({_SETTING})(?=[ .,])")
_SENTENCE_END, _ALTERNATIVE = re.compile(r"(?<=\.) (?=[A-Z])"), ", or set "


def for_stored_model(message: str, settings: ExtractionSettings) -> str:
    """Replace the advice to change an extraction setting by what the user of a model can do."""
    fault, *remedies = _SENTENCE_END.split(message)
    if not any(map(_NAMES_A_SETTING.search, remedies)):
        return message
    without_alternative = (
        f"{sentence.partition(_ALTERNATIVE)[0]}." if _ALTERNATIVE in sentence else sentence
        for sentence in remedies
    )
    kept = [sentence for sentence in without_alternative if not _NAMES_A_SETTING.search(sentence)]
    instead = (
        f"The model was trained on {settings.kind.title} and fixes how scans are read, so a scan of another "
        "kind needs a model that was trained on that kind."
    )
    return " ".join([fault, *kept, instead])
