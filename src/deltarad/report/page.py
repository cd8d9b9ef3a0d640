"""`report.html`: one file that needs nothing else."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from deltarad.report.blocks import Answer, Calculator, Figure, Section, Table, numbered
from deltarad.report.templating import render
from deltarad.settings.study import Settings


@dataclass(frozen=True)
class Script:
    """One of our own scripts. It holds no user's text, so a page can allow it, and it alone, by its hash."""

    name: str

    @property
    def text(self) -> str:
        return files("deltarad.report").joinpath("templates", self.name).read_text(encoding="utf-8")

    @property
    def policy(self) -> str:
        return f"script-src 'sha256-{b64encode(sha256(self.text.encode()).digest()).decode()}'"


def render_page(answer: Answer, sections: Sequence[Section], settings: Settings, figure_folder: Path) -> str:
    def embedded(figure: Figure) -> str:
        return (
            "data:image/png;base64," + b64encode((figure_folder / f"{figure.name}.png").read_bytes()).decode()
        )

    blocks = [block for section in sections for block in section.blocks]
    calculates = any(isinstance(block, Calculator) and block.inputs for block in blocks)
    return render(
        "report.html",
        settings,
        script=Script("calculator.js") if calculates else None,
        answer=answer,
        embedded=embedded,
        opening=sections[0],
        sections=sections[1:],
        table_numbers=numbered(sections, Table),
        figure_numbers=numbered(sections, Figure),
    )
