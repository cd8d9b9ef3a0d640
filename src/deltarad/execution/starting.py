"""Starting Numba quickly, for a command whose work takes less time than its libraries take to start."""

import sys

from deltarad.compiled import kernel

_BLAS = "scipy.linalg.cython_blas"


def start_numba() -> None:
    """Load a first kernel while Numba cannot import SciPy's linear algebra. Call it before any thread starts.

    Numba imports it only to choose how it would compile `np.convolve` and `np.correlate`, which no kernel
    calls, and that is an eighth of the time that one lesion takes from a new process.
    """
    if _BLAS in sys.modules:
        return
    sys.modules[_BLAS] = None  # type: ignore[assignment]  # Python's own way to refuse an import
    try:
        _nothing()
    finally:
        del sys.modules[_BLAS]


@kernel
def _nothing() -> None:
    pass
