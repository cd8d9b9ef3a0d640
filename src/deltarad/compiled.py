"""How Numba kernels are declared: compiled on first use, cached on disk, and announced once."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` with strict floating-point arithmetic."""
    return _compile(function, fastmath=False)


def summing_kernel(function: Function) -> Function:
    """Compile `function` with leave to reorder sums, which lets dot products use vector instructions."""
    return _compile(function, fastmath={"reassoc", "contract"})


def inner_kernel(function: Function) -> Function:
    """Build `function` into the kernels that call it. A call would count references to its arrays.

    It gets no entry point for Python, which would take most of its time to compile.
    """
    return cast(Function, register_jitable(forceinline=True, fastmath=False, error_model="numpy")(function))


def _compile(function: Function, **options: object) -> Function:
    decorate = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    return cast(Function, decorate(function))


@cache
def _announce() -> None:
    logging.getLogger("deltarad").warning(
        "First use: compiling deltarad's kernels. This takes up to half a minute, and only happens once."
    )


class _CompileListener(event.Listener):  # type: ignore[misc]
    def on_start(self, compiling: Any) -> None:
        if str(compiling.data["dispatcher"].py_func.__module__).startswith("deltarad."):
            _announce()

    def on_end(self, compiling: Any) -> None:
        """Nothing to say when a kernel is done."""


event.register("numba:compile", _CompileListener())
