"""The `[extraction]` table: how an image and a mask become features."""

from typing import Any, Literal

from deltarad.settings.section import Section


class ExtractionSettings(Section):
    features: Literal["ibsi", "paper"] = "ibsi"


PAPER_EXTRACTION: dict[str, Any] = {"features": "paper"}
