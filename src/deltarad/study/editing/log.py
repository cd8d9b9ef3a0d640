"""The record of who decided what, and when."""

from dataclasses import astuple, dataclass, fields
from datetime import datetime
from pathlib import Path

from deltarad.study.editing.lock import locked

LOG_FILE = "decisions.log"


@dataclass(frozen=True)
class Decision:
    time: str
    who: str
    patient: str
    """Empty where it concerns the whole study."""
    action: str
    detail: str


def log_decision(folder: Path, who: str, patient: str | None, action: str, detail: str = "") -> None:
    """Add a line to the study's `decisions.log`: the time and these four, with tabs between them."""
    time = datetime.now().astimezone().isoformat(timespec="seconds")
    cells = astuple(Decision(time, who, patient or "", action, detail))
    line = "\t".join(" ".join(cell.split()) for cell in cells)
    with locked(folder), (folder / LOG_FILE).open("a", encoding="utf-8", errors="replace") as file:
        header = "" if file.tell() else "\t".join(field.name for field in fields(Decision)) + "\n"
        file.write(f"{header}{line}\n")


def read_decisions(folder: Path) -> list[Decision]:
    """The log's entries, oldest first. Lines that someone added in another form are passed over."""
    path = folder / LOG_FILE
    lines = path.read_text("utf-8", errors="replace").splitlines()[1:] if path.exists() else []
    return [Decision(*cells) for line in lines if len(cells := line.split("\t")) == len(fields(Decision))]
