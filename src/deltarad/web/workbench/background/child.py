"""The child process of a job: `python -m ... TASK FOLDER`."""

import json
import logging
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from deltarad.errors import InputError
from deltarad.execution.progress import listener, log
from deltarad.process_wide import collect_garbage_seldom

GRACE_SECONDS = 5
stopping = threading.Event()


def main(task: str, folder: Path) -> None:
    # Whatever a library or a worker prints must not get among the messages.
    channel = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def tell(**message: object) -> None:
        # If the server has gone, this process is about to.
        with suppress(OSError), open(channel, "w", encoding="ascii", closefd=False) as file:
            print(json.dumps(message), file=file)

    _end_with_server()
    collect_garbage_seldom()
    log.addHandler(logging.NullHandler())
    listener.set(lambda doing, done, total: tell(doing=doing, done=done, total=total))
    try:
        from deltarad.web.workbench.background.tasks import TASKS

        tell(
            state="done", summary=TASKS[task](folder, lambda found: tell(found=found.model_dump(mode="json")))
        )
    except InputError as error:
        tell(state="failed", problems=[one.replace(f"{folder}{os.sep}", "") for one in error.problems])
    except OSError as error:
        tell(state="failed", problems=[str(error)])
    except MemoryError:
        tell(state="failed", problems=["There is not enough memory. Close other programs, and try again."])


def _end_with_server() -> None:
    """Once the standard input closes, end as on Ctrl+C, so that unfinished results are cleared away."""
    # A child of a program in the background begins deaf to this signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Workers would inherit the standard input, and on Windows a read of it would hold up their start.
    lifeline = os.dup(sys.stdin.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())

    def watch() -> None:
        os.read(lifeline, 1)
        stopping.set()
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(GRACE_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


if __name__ == "__main__":
    try:
        main(sys.argv[1], Path(sys.argv[2]))
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    except BaseException:
        # An import that is interrupted may fail with any error.
        if not stopping.is_set():
            raise
