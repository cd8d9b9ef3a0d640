"""Whatever stops a run, the results folder holds one run's files."""

import errno
import os
import subprocess
import sys
from itertools import count
from pathlib import Path

import psutil
import pytest

from deltarad import InputError
from deltarad.workflow.results_folder import staged_results
from deltarad.workflow.workers import WorkerLost, worker_pool

OLD = dict.fromkeys(["report.html", "results.json", "figures/a.png", "figures/b.png"], "old")
NEW = dict.fromkeys(["report.html", "results.json", "figures/a.png", "tables/c.csv"], "new")


def write(folder, files):
    with staged_results(folder) as staging:
        for name, text in files.items():
            (staging / name).write_text(text)


def visible(folder):
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_text() for name, path in paths.items() if not name.startswith(".")}


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_stop_at_any_change_to_the_folder_mixes_nothing_and_the_next_run_recovers(
    tmp_path, monkeypatch, is_killed
):
    for step in count():
        write(folder := tmp_path / str(step), OLD)
        (folder / "figures" / "mine.png").write_text("mine")
        calls = count()

        def stopping(change, step=step, calls=calls):
            def changed(*arguments, **options):
                # A killed process does no tidying either.
                if (call := next(calls)) == step or (is_killed and call > step):
                    raise KeyboardInterrupt
                return change(*arguments, **options)

            return changed

        with monkeypatch.context() as patch:
            for name in ("replace", "rename", "unlink", "rmdir"):
                patch.setattr(os, name, stopping(getattr(os, name)))
            try:
                write(folder, NEW)
                break
            except KeyboardInterrupt:
                pass
        found = visible(folder)
        assert found.pop("figures/mine.png") == "mine"
        assert len(set(found.values())) <= 1
        assert found in (OLD, NEW) or (is_killed and "report.html" not in found)
        with pytest.raises(ZeroDivisionError), staged_results(folder):
            _ = 1 / 0
        assert visible(folder) in [files | {"figures/mine.png": "mine"} for files in (OLD, NEW)]
    assert step > 10


def test_a_full_disk_leaves_the_last_results_and_nothing_else(tmp_path, monkeypatch):
    write(tmp_path, OLD)
    before, write_text = set(tmp_path.rglob("*")), Path.write_text

    def full(path, text, **options):
        if path.name == ".deltarad-files":
            write_text(path, "")
            raise OSError(errno.ENOSPC, "No space left on device")
        write_text(path, text, **options)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "write_text", full)
        write(tmp_path, NEW)
    assert (visible(tmp_path), set(tmp_path.rglob("*"))) == (OLD, before)
    write(tmp_path, NEW)
    assert visible(tmp_path) == NEW


def test_a_second_run_is_refused_until_the_first_is_killed_and_its_workers_go_with_it(tmp_path):
    script = """
import os, sys
from pathlib import Path
from deltarad.workflow.results_folder import staged_results
from deltarad.workflow.workers import worker_pool
with staged_results(Path(sys.argv[1])) as staging, worker_pool(2) as pool:
    (staging / "deltas.csv").write_text("half")
    print(pool.submit(os.getpid).result(), flush=True)
    input()
"""
    with subprocess.Popen(
        [sys.executable, "-c", script, tmp_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as first:
        worker = psutil.Process(int(first.stdout.readline()))
        with pytest.raises(InputError, match="Another run is writing"):
            write(tmp_path, NEW)
        first.kill()
        first.wait()
        assert (
            worker.pid in [one.pid for one in psutil.wait_procs([worker], 20)[0]]
            or worker.status() == "zombie"
        )
    write(tmp_path, NEW)
    assert visible(tmp_path) == NEW


def test_a_dead_worker_is_explained():
    with pytest.raises(WorkerLost, match="Run the command again"), worker_pool(2) as pool:
        list(pool.map(os._exit, [1]))


def test_a_file_with_a_subfolders_name_is_refused(tmp_path):
    (tmp_path / "tables").write_text("mine")
    with pytest.raises(InputError, match="holds tables, which no earlier run wrote"):
        write(tmp_path, NEW)
