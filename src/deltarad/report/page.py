"""`report.html`: one file that needs nothing else."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from deltarad.report.blocks import Figure, Section, Table, numbered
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

    templates = Environment(
        loader=PackageLoader("deltarad.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"kind": lambda block: type(block).__name__, "embedded": embedded}
    return templates.get_template("report.html").render(
        answer=answer,
        settings=settings,
        version=version("deltarad"),
        opening=sections[0],
        sections=sections[1:],
        table_numbers=numbered(sections, Table),
        figure_numbers=numbered(sections, Figure),
    )
