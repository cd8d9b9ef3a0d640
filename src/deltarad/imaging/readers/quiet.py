"""Keeping compiled libraries' own messages from the user."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from deltarad.process_wide import process_wide


@process_wide
@contextmanager
def quiet_libraries() -> Iterator[None]:
    """ITK and the JPEG decoders write to the process's standard error, past Python, so it is shut."""
    standard_error, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)
        os.close(nowhere)
