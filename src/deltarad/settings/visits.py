"""The settings of time: which visits a study uses, and how change between them is measured."""

from typing import Literal

from deltarad.settings.section import Section

ChangeKind = Literal["by sign", "relative", "absolute"]


class VisitSettings(Section):
    baseline: str = "baseline"
    followup: str = "followup"
    absent_means_vanished: bool = False
    reader: str | None = None
    confirmed_pairing: tuple[str, ...] = ()
    confirmed_spacing: tuple[str, ...] = ()


class ChangeSettings(Section):
    kind: ChangeKind = "by sign"
