"""Delta-radiomics studies: from CT, PET or MRI scans to a validated signature, nomogram and report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from deltarad.errors import InputError

if TYPE_CHECKING:
    from deltarad.commands.check import check
    from deltarad.commands.demo.writing import demo
    from deltarad.commands.extract import extract
    from deltarad.commands.filtering import filter_image
    from deltarad.commands.fit import fit
    from deltarad.commands.init.command import init
    from deltarad.commands.maps.command import maps
    from deltarad.commands.maps.images import feature_maps
    from deltarad.commands.outline import outline
    from deltarad.commands.predict.command import predict
    from deltarad.commands.register import register
    from deltarad.commands.report import load_results, redraw
    from deltarad.commands.response import response
    from deltarad.commands.run import run
    from deltarad.commands.track.command import track
    from deltarad.modelling.model import Model, load_model
    from deltarad.modelling.signature import RadiomicsSignature
    from deltarad.web.serve.command import serve
    from deltarad.web.workbench.command import workbench

__all__ = [
    "InputError",
    "Model",
    "RadiomicsSignature",
    "check",
    "demo",
    "extract",
    "feature_maps",
    "filter_image",
    "fit",
    "init",
    "load_model",
    "load_results",
    "maps",
    "outline",
    "predict",
    "redraw",
    "register",
    "response",
    "run",
    "serve",
    "track",
    "workbench",
]

# Imported on first use, so that `deltarad --help` and each worker load only what they need.
_HOMES = {
    "Model": "modelling.model",
    "load_model": "modelling.model",
    "RadiomicsSignature": "modelling.signature",
    "check": "commands.check",
    "init": "commands.init.command",
    "demo": "commands.demo.writing",
    "extract": "commands.extract",
    "filter_image": "commands.filtering",
    "fit": "commands.fit",
    "feature_maps": "commands.maps.images",
    "maps": "commands.maps.command",
    "outline": "commands.outline",
    "predict": "commands.predict.command",
    "register": "commands.register",
    "track": "commands.track.command",
    "response": "commands.response",
    "load_results": "commands.report",
    "redraw": "commands.report",
    "run": "commands.run",
    "serve": "web.serve.command",
    "workbench": "web.workbench.command",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'deltarad' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"deltarad.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
