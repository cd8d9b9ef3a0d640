"""`report.html`: one file that needs nothing else."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deltarad.report.blocks import Figure, Section, Table, numbered
from deltarad.report.templating import render
from deltarad.settings.study import Settings


@dataclass(frozen=True)
class Answer:
    sentence: str
    explanation: str
    comparisons: list[str]
    verdict: str = ""


def render_page(answer: Answer, sections: Sequence[Section], settings: Settings, figure_folder: Path) -> str:
    def embedded(figure: Figure) -> str:
        return (
            "data:image/png;base64," + b64encode((figure_folder / f"{figure.name}.png").read_bytes()).decode()
        )

    return render(
        "report.html",
        settings,
        answer=answer,
        embedded=embedded,
        opening=sections[0],
        sections=sections[1:],
        table_numbers=numbered(sections, Table),
        figure_numbers=numbered(sections, Figure),
    )
