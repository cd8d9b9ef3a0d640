"""Whatever stops a run, the results folder holds one run's files."""

import errno
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
import pytest
from PIL import Image
from scan_studies import balls, write_image, write_scan_study

import deltarad
from deltarad import InputError, cli
from deltarad.commands import check
from deltarad.execution.workers import WorkerLost, renew_workers, worker_pool
from deltarad.files import written_whole
from deltarad.results.folder import staged_results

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

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"deltarad-files \(No space"):
        patch.setattr(Path, "write_text", full)
        write(tmp_path, NEW)
    assert (visible(tmp_path), set(tmp_path.rglob("*"))) == (OLD, before)
    write(tmp_path, NEW)
    assert visible(tmp_path) == NEW


@contextmanager
def files_limited_to(size):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


NOISE = np.random.default_rng(0).integers(0, 255, (1500, 1500), dtype=np.uint8)


def write_without_traceback(path):
    """As the error of a worker process arrives."""
    try:
        path.write_bytes(NOISE.tobytes())
    except OSError as error:
        return OSError(*error.args)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("report.html", lambda path: path.write_bytes(NOISE.tobytes())),
        ("tables/c.csv", lambda path: pd.DataFrame(NOISE).to_csv(path)),
        ("figures/a.png", lambda path: Image.fromarray(NOISE).save(str(path))),
    ],
)
def test_a_file_that_finds_no_room_is_named_as_in_the_results(tmp_path, name, save):
    write(tmp_path, OLD)
    message = re.escape(f"Cannot write {tmp_path / name} (") + ".*Earlier results are untouched. Free some"
    with pytest.raises(OSError, match=message), files_limited_to(2**20), staged_results(tmp_path) as staging:
        (staging / "results.json").write_text("new")
        save(staging / name)
    assert visible(tmp_path) == OLD
    with pytest.raises(OSError, match=message), files_limited_to(2**20), staged_results(tmp_path) as staging:
        error = write_without_traceback(staging / name)
        (staging / "results.json").write_text("new")
        raise error


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_file_written_whole_is_named_and_kept_when_the_disk_is_full(tmp_path):
    (path := tmp_path / "features.csv").write_text("old")
    with pytest.raises(OSError, match=re.escape(f"{path} (No space")) as raised, written_whole(path) as aside:
        aside.symlink_to("/dev/full")
        aside.write_text("new")
    assert raised.value.errno == errno.ENOSPC
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on the address space")
@pytest.mark.parametrize("suffix", [".nii.gz", ".gipl.gz"])
def test_a_scan_that_does_not_fit_in_memory_is_named(tmp_path, suffix):
    """The lesion's box is too much for numpy, and a GIPL file, which is read whole, for ITK."""
    mask = np.zeros((250, 400, 400), np.uint8)
    mask[:2, :2, :2] = 1
    mask[-2:, -2:, -2:] = suffix == ".nii.gz"
    write_image(tmp_path / f"ct{suffix}", mask.astype(np.float32))
    write_image(tmp_path / "mask.nii.gz", mask)
    script = """
import resource, sys, psutil, SimpleITK
from deltarad import InputError
from deltarad.features.record import MaskRequest, ScanRequest
from deltarad.features.scan import extract_scan, warm_up
from deltarad.settings.extraction import ExtractionSettings
warm_up(settings := ExtractionSettings())
room = psutil.Process().memory_info().vms + 30 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (room, room))
try:
    extract_scan(ScanRequest(sys.argv[1], (MaskRequest("mask.nii.gz"),)), settings)
except InputError as error:
    print(error, error.__context__)
"""
    done = subprocess.run(
        [sys.executable, "-c", script, f"ct{suffix}"], cwd=tmp_path, capture_output=True, text=True
    )
    assert re.fullmatch(f"ct{suffix} needs more memory .* None\n", done.stdout), done.stderr


def test_memory_that_runs_out_elsewhere_ends_the_command_with_one_line(monkeypatch, caplog):
    monkeypatch.setattr(cli, "app", lambda **_: np.empty(2**60, np.uint8))
    monkeypatch.setattr("logging.Logger.addHandler", lambda *_: None)
    with caplog.at_level("INFO", "deltarad"), pytest.raises(SystemExit, match="2"):
        cli.main()
    (line,) = caplog.messages
    assert line.startswith("Error: out of memory")


def test_a_second_run_is_refused_until_the_first_is_killed_and_its_workers_go_with_it(tmp_path):
    script = """
import os, sys
from pathlib import Path
from deltarad.results.folder import staged_results
from deltarad.execution.workers import worker_pool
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
        assert (
            worker.pid in [one.pid for one in psutil.wait_procs([worker], 20)[0]]
            or worker.status() == "zombie"
        )
    write(tmp_path, NEW)
    assert visible(tmp_path) == NEW


@pytest.mark.skipif(os.name == "nt", reason="Ctrl-C is no signal there")
@pytest.mark.parametrize("waiting", ["", "next(results[0])"])
def test_ctrl_c_is_quiet_while_workers_start_and_while_tasks_queue(waiting):
    script = f"""
import os, signal, time
from deltarad.execution.workers import worker_pool
try:
    with worker_pool(2) as pool:
        results = [pool.map(time.sleep, [0.01] * 2000)]
        {waiting}
        time.sleep(0.05)
        signal.signal(signal.SIGINT, lambda *_: None)
        os.killpg(0, signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for _ in results.pop():
            signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    print("stopped")
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, start_new_session=True
    )
    assert (done.stdout, done.stderr) == ("stopped\n", "")


@pytest.mark.parametrize("theirs", ["model.json", "predictions.csv", "responses.json"])
def test_a_review_replaces_no_results_that_arrive_while_it_reads(tmp_path, monkeypatch, theirs):
    def slow(*arguments, load=check.load_study, **options):
        write(tmp_path / "out", {theirs: "theirs"})
        return load(*arguments, **options)

    monkeypatch.setattr(check, "load_study", slow)
    with pytest.raises(InputError, match="whose results these would replace"):
        check.check(write_scan_study(tmp_path / "study"), tmp_path / "out", jobs=1)
    assert visible(tmp_path / "out") == {theirs: "theirs"}


def test_a_subfolder_on_another_disk_is_refused_before_anything_goes(tmp_path):
    if not os.access("/dev/shm", os.W_OK) or Path("/dev/shm").stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("no second file system")
    write(tmp_path, OLD)
    with TemporaryDirectory(dir="/dev/shm") as elsewhere:
        (tmp_path / "tables").symlink_to(elsewhere)
        with pytest.raises(InputError, match="on another disk"):
            write(tmp_path, NEW)
    assert visible(tmp_path) == OLD


def test_a_draft_that_is_cut_short_leaves_no_part_of_a_table(tmp_path, monkeypatch):
    def full(frame, path, **options):
        path.write_text("patient,timep")
        raise OSError(errno.ENOSPC, "No space left on device")

    for kind, array in (("ct", np.where(balls(9), 30, -800).astype(np.int16)), ("mask", balls(9))):
        write_image(tmp_path / f"{kind}.nii", array)
    monkeypatch.setattr("deltarad.commands.init.command.write_csv", full)
    with pytest.raises(OSError, match=r"scans.csv \(No space"):
        deltarad.init(tmp_path, tmp_path / "draft")
    assert not list((tmp_path / "draft").iterdir())


def test_renewed_workers_are_other_processes():
    with worker_pool(2) as pool:
        first = pool.submit(os.getpid).result()
        renew_workers(pool)
        assert not psutil.pid_exists(first)
        assert list(pool.map(abs, [-1, -2], chunksize=2)) == [1, 2]


def test_a_dead_worker_is_explained():
    with pytest.raises(WorkerLost, match="Run the command again"), worker_pool(2) as pool:
        list(pool.map(os._exit, [1]))


def test_a_file_with_a_subfolders_name_is_refused(tmp_path):
    (tmp_path / "tables").write_text("mine")
    with pytest.raises(InputError, match="holds tables, which no earlier run wrote"):
        write(tmp_path, NEW)
