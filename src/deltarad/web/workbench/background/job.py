"""A task in a child process, which tells of its progress in lines of JSON."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from deltarad.record import Record

Task = Literal["draft", "track", "run", "patients", "study"]
GRACE_SECONDS = 10
_DIED = (
    "It ended unexpectedly, perhaps for lack of memory. Nothing was lost. The terminal in which deltarad "
    "was started may say why."
)


class JobState(Record):
    task: Task
    state: Literal["running", "stopping", "stopped", "done", "failed"] = "running"
    doing: str = "Starting"
    done: int = 0
    total: int = 0
    """0 where the step cannot be counted."""
    earlier: tuple[str, ...] = ()
    """The steps before this one."""
    summary: str = ""
    problems: tuple[str, ...] = ()


class Job:
    """A running task. Its process ends when its standard input closes, even if the server is killed."""

    def __init__(self, task: Task, folder: Path, on_found: Callable[[Any], None] = lambda _: None) -> None:
        self.state, self._on_found, self._changing = JobState(task=task), on_found, threading.Lock()
        self.start_time = time.time()
        # -P keeps the current folder, which may be an export from anywhere, off the path of modules.
        command = [sys.executable, "-P", "-m", "deltarad.web.workbench.background.child", task, str(folder)]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def is_alive(self) -> bool:
        return self.state.state in ("running", "stopping")

    def stop(self) -> None:
        """Ask it to end as Ctrl+C would, and kill it if it has not after a while."""
        with self._changing:
            if self.state.state != "running":
                return
            self.state = self.state.model_copy(update={"state": "stopping"})
        assert self._process.stdin is not None
        self._process.stdin.close()
        threading.Thread(target=self._kill_if_late, daemon=True).start()

    def wait(self) -> None:
        self._listener.join(2 * GRACE_SECONDS)

    def _kill_if_late(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE_SECONDS)
        self._process.kill()

    def _listen(self) -> None:
        assert self._process.stdout is not None
        ending: dict[str, Any] = {}
        with self._process:
            # The last line of a child that was killed may be cut short.
            for told in (json.loads(line) for line in self._process.stdout if line.endswith(b"\n")):
                if "found" in told:
                    self._on_found(told["found"])
                elif "state" in told:
                    ending = told
                else:
                    self._advance(told)
        with self._changing:
            is_asked = self.state.state == "stopping"
            ending = ending or (
                {"state": "stopped"} if is_asked else {"state": "failed", "problems": [_DIED]}
            )
            self.state = JobState.model_validate(dict(self.state) | ending)

    def _advance(self, step: dict[str, Any]) -> None:
        with self._changing:
            now = self.state
            is_new = step["doing"] != now.doing and now.task != "patients"
            self.state = now.model_copy(update=step | {"earlier": (*now.earlier, *[now.doing] * is_new)})
