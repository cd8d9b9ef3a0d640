"""Delta-radiomics studies: from CT scans to a validated signature, nomogram and report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from deltarad.errors import InputError

if TYPE_CHECKING:
    from deltarad.modelling.model import Model, load_model
    from deltarad.modelling.signature import RadiomicsSignature
    from deltarad.server.serving import serve
    from deltarad.workflow.check import check
    from deltarad.workflow.demo.writing import demo
    from deltarad.workflow.drafting.init import init
    from deltarad.workflow.extract import extract
    from deltarad.workflow.filtering import filter_image
    from deltarad.workflow.fit import fit
    from deltarad.workflow.predict import predict
    from deltarad.workflow.response import response
    from deltarad.workflow.run import run

__all__ = [
    "InputError",
    "Model",
    "RadiomicsSignature",
    "check",
    "demo",
    "extract",
    "filter_image",
    "fit",
    "init",
    "load_model",
    "predict",
    "response",
    "run",
    "serve",
]

# Imported on first use, so that `deltarad --help` and each worker load only what they need.
_HOMES = {
    "Model": "modelling.model",
    "load_model": "modelling.model",
    "RadiomicsSignature": "modelling.signature",
    "check": "workflow.check",
    "init": "workflow.drafting.init",
    "demo": "workflow.demo.writing",
    "extract": "workflow.extract",
    "filter_image": "workflow.filtering",
    "fit": "workflow.fit",
    "predict": "workflow.predict",
    "response": "workflow.response",
    "run": "workflow.run",
    "serve": "server.serving",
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
