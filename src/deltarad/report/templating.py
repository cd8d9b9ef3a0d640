"""Filling in a page. Whatever a user typed is escaped."""

from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from deltarad.errors import lesion_called, lesion_title
from deltarad.settings.study import Settings

_TEMPLATES = Environment(
    loader=PackageLoader("deltarad.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters["kind"] = lambda block: type(block).__name__
_TEMPLATES.filters |= {"lesion_called": lesion_called, "lesion_title": lesion_title}
_TEMPLATES.globals["version"] = version("deltarad")


def render(template: str, settings: Settings, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(settings=settings, **values)


def render_to(path: Path, template: str, settings: Settings, **values: object) -> None:
    """Write a page as it is filled in, so that a very large one is never held whole."""
    with path.open("w", encoding="utf-8") as file:
        file.writelines(_TEMPLATES.get_template(template).generate(settings=settings, **values))


def render_part(template: str, **values: object) -> str:
    """Fill in a piece that many pages share. It is escaped here, so a page takes it as `safe`."""
    return _TEMPLATES.get_template(template).render(**values)
