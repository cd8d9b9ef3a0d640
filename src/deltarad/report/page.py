"""`report.html`: one file that needs nothing else."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from deltarad.report.blocks import CONTENTS, Answer, Calculator, Figure, Section, Table, numbered
from deltarad.report.templating import render
from deltarad.settings.study import Settings

# Of a figure's width on the screen, for each millimetre. Its type is then about as large as the page's.
PIXELS_PER_POINT_OF_TYPE = 44


class Script:
    """A page's script, joined from our own files. It holds no user's text, so its hash can allow it."""

    def __init__(self, *names: str) -> None:
        folder = files("deltarad.report").joinpath("templates")
        self.text = "\n".join(folder.joinpath(name).read_text(encoding="utf-8") for name in names)

    @property
    def policy(self) -> str:
        return f"script-src 'sha256-{b64encode(sha256(self.text.encode()).digest()).decode()}'"


def render_page(
    answer: Answer, sections: Sequence[Section], settings: Settings, pictures: Mapping[str, Path]
) -> str:
    """Return `report.html`. `pictures` has a PNG file for each figure, by its name."""

    def embedded(figure: Figure) -> str:
        return "data:image/png;base64," + b64encode(pictures[figure.name].read_bytes()).decode()

    blocks = [block for section in sections for block in section.blocks]
    calculates = any(isinstance(block, Calculator) and block.inputs for block in blocks)
    return render(
        "report.html",
        settings,
        script=Script("scripts/typed_number.js", "scripts/calculator.js") if calculates else None,
        answer=answer,
        contents=CONTENTS,
        embedded=embedded,
        figure_pixels=round(
            PIXELS_PER_POINT_OF_TYPE * settings.figures.width_mm / settings.figures.font_size
        ),
        opening=sections[0],
        sections=sections[1:],
        table_numbers=numbered(sections, Table),
        figure_numbers=numbered(sections, Figure),
    )
