"""Filling in a page of the workbench. Whatever a user typed is escaped."""

from typing import NamedTuple

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from deltarad.web.workbench.context import Workbench


class Step(NamedTuple):
    key: str
    title: str


STEPS = (
    Step("patients", "Patients"),
    Step("outlines", "Outlines"),
    Step("setup", "Set-up"),
    Step("run", "Run"),
)
TEMPLATES = Environment(
    loader=PackageLoader("deltarad.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def page(template: str, bench: Workbench, *, step: str, **values: object) -> HTMLResponse:
    """Render a template that extends `workbench/frame.html`. `step` is a key of `STEPS`."""
    return HTMLResponse(
        TEMPLATES.get_template(template).render(bench=bench, steps=STEPS, step=step, **values)
    )
