"""Changes to the whole process, which several threads may need at once."""

import atexit
import gc
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from threading import Lock

_SELDOM = (50_000, 20, 20)


def process_wide(
    change: Callable[[], AbstractContextManager[object]],
) -> Callable[[], AbstractContextManager[None]]:
    """`change`, held from the first thread's entry to the last one's exit.

    If each thread undid it for itself, one would take another's change for the state to go back to.
    """
    lock, held, users = Lock(), ExitStack(), 0

    @contextmanager
    def shared() -> Iterator[None]:
        nonlocal users
        with lock:
            if not users:
                held.enter_context(change())
            users += 1
        try:
            yield
        finally:
            with lock:
                users -= 1
                if not users:
                    held.close()

    return shared


@process_wide
@contextmanager
def collecting_garbage_seldom() -> Iterator[None]:
    """For the length of one command, in a process that may be the user's."""
    usual = gc.get_threshold()
    gc.set_threshold(*_SELDOM)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@process_wide
@contextmanager
def making_lasting_objects() -> Iterator[None]:
    """Around imports, or the loading of a study. Searching their many objects for garbage would find none."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # This moves every object to the oldest generation, which is seldom searched.
            gc.freeze()
            gc.unfreeze()
        if was_on:
            gc.enable()


def collect_garbage_seldom() -> None:
    """For a process of our own. Imports, fits and figures make many small objects, and few cycles."""
    gc.set_threshold(*_SELDOM)
    atexit.register(gc.freeze)  # or the exit would search every library's objects for cycles, several times
