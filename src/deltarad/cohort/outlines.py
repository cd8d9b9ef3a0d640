"""How a study's outlines were made."""

from deltarad.record import Record


class OutlineCounts(Record):
    """Of the outlines that the models rest on."""

    drawn: int = 0
    """The study team's own masks, and those painted by hand in the workbench."""
    accepted: int = 0
    """Proposed by the network, and accepted unchanged."""
    edited: int = 0
    """Proposed by the network, and changed before they were accepted."""
    by_method: dict[str, int] = {}  # noqa: RUF012 (pydantic copies it)
    """Of the accepted and the edited: `line`, `click` or `registration`."""
    paired: int = 0
    """Drawn outlines whose pairing with an earlier lesion was proposed, and accepted."""

    @property
    def proposed(self) -> int:
        return self.accepted + self.edited
