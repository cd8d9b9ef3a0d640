"""What a worker does with a scan. Workers import this module, so it imports nothing of tables or models."""

import logging
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any, TypeVar

from numba.core import event

from deltarad.errors import InputError
from deltarad.execution.workers import on_each_worker
from deltarad.features import scan
from deltarad.features.record import ScanOutline, ScanRecord, ScanRequest
from deltarad.features.refusals.memory import refusing_out_of_memory
from deltarad.features.selection import select_lesions
from deltarad.settings.extraction import ExtractionSettings, Perturbation

Found = TypeVar("Found")


def attempt(read: Callable[[ScanRequest], Found], request: ScanRequest) -> Found | InputError:
    """Return a scan's refusal as a value, so that the other scans are still read."""
    try:
        return read(request)
    except InputError as error:
        return error


@refusing_out_of_memory
def inspect_and_extract(
    request: ScanRequest, /, settings: ExtractionSettings, perturbation: Perturbation | None, **options: Any
) -> tuple[ScanOutline, ScanRecord | InputError]:
    """Run `inspect_scan`, and `extract_scan` with these options, on one reading of the masks."""
    chosen = select_lesions(request, settings, perturbation)
    extract = partial(
        scan.extract_scan, settings=settings, perturbation=perturbation, chosen=chosen, **options
    )
    return scan.inspect_scan(request, settings, chosen=chosen), attempt(extract, request)


def compile_kernels(settings: ExtractionSettings, executor: Executor) -> None:
    """Make sure that the kernels are compiled, so that the workers load them and do not each compile them.

    Starting Numba takes half a second, which this process is spared if a local worker can load them all.
    """
    loading = on_each_worker(executor, loads_kernels, settings)
    if not (loading and loading[0].result()):
        scan.warm_up(settings)


def loads_kernels(settings: ExtractionSettings) -> bool:
    """In a worker, load the kernels from Numba's cache. Returns False as soon as one needs compiling."""
    logging.disable(logging.WARNING)  # the process that compiles will announce it
    try:
        with event.install_listener("numba:compile", _StopCompiling()):
            scan.warm_up(settings)
    except _NotCompiled:
        return False
    finally:
        logging.disable(logging.NOTSET)
    return True


class _NotCompiled(Exception):
    """A kernel is not in Numba's cache."""


class _StopCompiling(event.Listener):  # type: ignore[misc]
    def on_start(self, compiling: Any) -> None:
        if compiling.data["dispatcher"].py_func.__module__.startswith("deltarad."):
            raise _NotCompiled

    def on_end(self, compiling: Any) -> None:
        """Numba requires this method, and there is nothing to do in it."""
