"""`serve`: check the model, take the port, warm up, and answer until interrupted."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike

from deltarad.errors import InputError
from deltarad.modelling.model import Model, load_model
from deltarad.web.serve.app import create_app
from deltarad.web.serve.warming import warm_up
from deltarad.web.serving import announce, answer, listening

log = logging.getLogger("deltarad")


def serve(model: str | PathLike[str] | Model, *, port: int = 8000) -> None:
    """Score one patient at a time on a local page, until interrupted.

    The page's address is printed once it can be opened.

    Parameters:
        model: A `Model`, or the path of a `model.json`. Its features must have come from scans.
        port: The port on this computer. 0 takes any free one.

    Returns:
        Nothing, once it is interrupted.

    Examples:
        >>> deltarad.serve("results/model.json", port=8000)
    """
    loaded = model if isinstance(model, Model) else load_model(model)
    if loaded.earlier:
        loaded = loaded.by_visit[0]
        log.info(f"The page takes one follow-up, so it scores by the model for the first: {loaded.visit}.")
    if loaded.extraction is None and loaded.formula.feature_inputs:
        raise InputError(
            f"The model {loaded.name} was fitted on a table of features, so it has no settings to compute "
            "them from scans. Score a table with `deltarad predict`, or serve a model trained on scans."
        )
    with listening(port) as listener, suppress(KeyboardInterrupt):
        log.info("Warming up")
        with _logging_from(logging.WARNING):
            warm_up(loaded)
        app = create_app(loaded)
        announce(listener)
        # What scoring logs may name a patient, and is in the reply anyway.
        with _logging_from(logging.ERROR):
            answer(app, listener)


@contextmanager
def _logging_from(level: int) -> Iterator[None]:
    before = log.level
    log.setLevel(level)
    try:
        yield
    finally:
        log.setLevel(before)
