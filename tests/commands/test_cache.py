"""Nothing is read twice, and nothing stale is used."""

import ast
import io
import os
import pickle
import shutil
import stat
import subprocess
import sys
import time
import tokenize
import zlib
from dataclasses import replace
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK
from imaging.builders import STANDARD, nodule, request
from imaging.dicom_builders import (
    RECORD_NUMBER,
    contours_of,
    ct_slices,
    item,
    save,
    save_series,
    structure_set,
)
from scan_studies import balls, write_image, write_scan_study

import deltarad
from deltarad.execution import cache, code_version
from deltarad.execution.code_version import PACKAGE, reading_code, without_prose
from deltarad.features import scan
from deltarad.imaging.dicom.series import open_series
from deltarad.imaging.readers.volume import ImageChoice
from deltarad.study.folder import open_study
from deltarad.study.loading import load_study
from deltarad.study.study import Requirements


def settle():
    """Files that changed within the last tick of the clock are never cached."""
    time.sleep(0.05)


@pytest.fixture
def study(tmp_path):
    write_scan_study(tmp_path / "study")
    settle()
    return tmp_path / "study"


@pytest.fixture
def opened(monkeypatch):
    """The images whose header, mask or voxels were read."""
    names, select = set(), scan.select_lesions

    def spy(request, *arguments):
        if not isinstance(request.image, np.ndarray):
            names.add(request.image.name)
        return select(request, *arguments)

    monkeypatch.setattr(scan, "select_lesions", spy)
    return names


def assert_as_if_fresh(study, **options):
    kept = deltarad.extract(study, jobs=1, **options)
    shutil.rmtree(study / cache.CACHE_FOLDER)
    pd.testing.assert_frame_equal(kept, deltarad.extract(study, jobs=1, **options), check_exact=True)
    return kept


def test_a_new_outcome_reads_no_image_and_a_new_mask_reads_one(study, opened):
    deltarad.check(study, jobs=1)
    assert len(opened) == 51
    opened.clear()
    pd.read_csv(study / "patients.csv", dtype=str).assign(outcome=np.arange(26) // 13, age=50).to_csv(
        study / "patients.csv", index=False
    )
    deltarad.check(study, jobs=1)
    deltarad.extract(study, jobs=1)
    assert not opened
    entries = set((study / cache.CACHE_FOLDER).iterdir())
    write_image(study / "003T1mask.nii.gz", balls(8, 5))
    deltarad.check(study, jobs=1)
    assert opened == {"003T1image.nii.gz"}
    assert set((study / cache.CACHE_FOLDER).iterdir()) == entries
    assert_as_if_fresh(study)


@pytest.mark.parametrize(
    ("suffix", "changed"), [(".nii", ".nii"), (".mhd", ".raw"), (".nhdr", ".raw"), (".hdr", ".img")]
)
@pytest.mark.filterwarnings("ignore")
def test_voxels_that_change_under_the_same_size_and_date_are_noticed(tmp_path, suffix, changed):
    write_image(tmp_path / "mask.nii", balls(9))
    write_image(tmp_path / f"ct{suffix}", np.where(balls(9), 30, -800).astype(np.int16))
    (tmp_path / "scans.csv").write_text(f"patient,timepoint,image,mask\n1,baseline,ct{suffix},mask.nii\n")
    settle()
    assert deltarad.extract(tmp_path, jobs=1).mean_hu.tolist() == [30]
    assert list((tmp_path / cache.CACHE_FOLDER).iterdir())
    data = tmp_path / f"ct{changed}"
    before = data.stat()
    data.write_bytes(data.read_bytes().replace(b"\x1e\x00\x1e\x00", b"\x28\x00\x28\x00"))
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    settle()
    expected = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(tmp_path / f"ct{suffix}"))[balls(9) > 0].mean()
    assert expected > 35
    assert deltarad.extract(tmp_path, jobs=1).mean_hu.tolist() == [pytest.approx(expected)]


def test_a_dicom_header_that_changes_under_the_same_size_and_date_is_read_again(tmp_path):
    save_series(ct_slices(np.zeros((3, 4, 4), np.int16), spacing=(1.5, 1.5, 2)), tmp_path)
    assert open_series(tmp_path, ImageChoice()).grid.spacing_mm[2] == 1.5
    settle()
    for path in tmp_path.iterdir():
        before = path.stat()
        path.write_bytes(path.read_bytes().replace(b"1.5\\1.5", b"2.5\\2.5"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert open_series(tmp_path, ImageChoice()).grid.spacing_mm[2] == 2.5


def test_new_settings_label_files_and_code_are_noticed(study, opened, monkeypatch):
    first = deltarad.extract(study, jobs=1)
    other = assert_as_if_fresh(study, settings={"extraction": {"grey_levels": 8}})
    assert not np.allclose(first.ih_entropy, other.ih_entropy, equal_nan=True)
    deltarad.extract(study, jobs=1)
    (study / "001T0mask.label").write_text('1 255 0 0 1 1 1 "apex"\n')
    assert "apex" in set(deltarad.extract(study, jobs=1).lesion)
    opened.clear()
    monkeypatch.setattr(cache, "reading_version", lambda: "a later one")
    deltarad.extract(study, jobs=1)
    assert len(opened) == 51


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_patient_who_leaves_the_study_leaves_the_cache(study, tmp_path, opened, monkeypatch, is_shared):
    home = tmp_path / "shared" if is_shared else study
    if is_shared:
        monkeypatch.setenv(cache.CACHE_VARIABLE, str(home))
    (other := tmp_path / "other").mkdir()
    one_scan(other)
    assert is_read(other, opened)

    def entries():
        load_study(open_study(study), Requirements(outcome="none"))
        return len(list(home.rglob("*.scan"))) - is_shared

    before, tables = (
        entries(),
        {name: pd.read_csv(study / name, dtype=str) for name in ("scans.csv", "patients.csv")},
    )
    opened.clear()
    for name, table in tables.items():
        table.query("patient != '003'").to_csv(study / name, index=False)
    assert entries() == before - 2 * before // 51
    people = tables["patients.csv"].query("patient != '003'")
    people.assign(excluded=np.where(people.patient == "004", "withdrew", "")).to_csv(
        study / "patients.csv", index=False
    )
    assert entries() == before - 4 * before // 51
    # The workbench checks one patient by excluding the others.
    alone = people.assign(excluded=np.where(people.patient == "005", "", "yes"))
    files = open_study(study)
    load_study(replace(files, sources={**files.sources, "patients": alone}), Requirements(outcome="none"))
    assert entries() == before - 4 * before // 51
    assert not opened and not is_read(other, opened)


def test_a_moved_study_keeps_its_cache(study, opened):
    deltarad.extract(study, jobs=1)
    opened.clear()
    deltarad.extract(study.rename(study.with_name("renamed")), jobs=1)
    assert not opened


def test_the_caches_version_covers_all_the_code_that_reading_loads():
    script = (
        "import sys, deltarad.features.scan, deltarad.imaging.dicom.series, deltarad.imaging.dicom.outlines, "
        "deltarad.imaging.readers.itk, deltarad.tracking.registration.registering;"
        "print(*(one.__file__ for key, one in sys.modules.items() if key.startswith('deltarad')), sep='\\n')"
    )
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    covered = set(reading_code())
    assert {path for path in map(Path, loaded.splitlines()) if path.name != "__init__.py"} <= covered
    assert not any("report" in path.relative_to(PACKAGE).parts for path in covered)


def forget_versions():
    code_version.reading_version.cache_clear()
    code_version.library_versions.cache_clear()


@pytest.fixture
def upgrade(monkeypatch):
    """Pretends that these libraries, and only these, have new versions."""

    def upgrade(*libraries):
        monkeypatch.setattr(code_version, "version", lambda name: version(name) + "1" * (name in libraries))
        forget_versions()

    yield upgrade
    forget_versions()


def one_scan(folder, image="ct.nii.gz", mask="mask.nii.gz"):
    write_image(folder / "mask.nii.gz", balls(9))
    write_image(folder / "ct.nii.gz", np.where(balls(9), 30, -800).astype(np.int16))
    (folder / "scans.csv").write_text(f"patient,timepoint,image,mask\n1,baseline,{image},{mask}\n")
    settle()


def is_read(folder, opened, **options):
    opened.clear()
    deltarad.extract(folder, jobs=1, **options)
    return bool(opened)


@pytest.mark.parametrize(
    ("file", "old", "new", "is_stale"),
    [
        ("report/words.py", "def ", "def other_", False),
        ("features/maps/windows.py", "def ", "def other_", False),
        ("features/scan.py", '"""', '"""Reworded. ', False),
        ("features/scan.py", "\nfrom", "  # a remark\n\n# and another\nfrom", False),
        ("features/scan.py", "def ", "def other_", True),
        ("features/support.py", '"the scan shows no', '"# the scan shows no', True),
        ("tracking/registration/registering.py", "steps=", "steps=1 + ", True),
    ],
)
def test_only_an_edit_to_the_code_that_reads_scans_empties_the_cache(
    tmp_path, opened, monkeypatch, upgrade, file, old, new, is_stale
):
    one_scan(tmp_path)
    assert is_read(tmp_path, opened)
    read, edited = code_version._read, PACKAGE / file
    assert old in read(edited)
    monkeypatch.setattr(code_version, "_read", lambda path: read(path).replace(old, new, path == edited))
    upgrade()
    assert is_read(tmp_path, opened) is is_stale


def test_an_upgrade_empties_the_cache_only_of_scans_that_the_library_reads(tmp_path, opened, upgrade):
    plain, dicom, wavelet = tmp_path / "plain", tmp_path / "dicom", {"type": "wavelet", "band": "LLL"}
    hu, inside = nodule()
    save_series(slices := ct_slices(hu), dicom / "ct")
    save(structure_set({"GTV": contours_of(inside)}, slices[0]), dicom / "rs")
    plain.mkdir()
    one_scan(plain), one_scan(dicom, "ct", "rs")
    filtered = {"settings": {"extraction": {"filters": [wavelet]}}}

    def reads():
        return is_read(plain, opened), is_read(dicom, opened), is_read(plain, opened, **filtered)

    assert reads() == (True, True, True)
    upgraded = ["deltarad", "matplotlib", "pandas", "scikit-learn"]
    for library, expected in {
        "jinja2": (False, False, False),
        "pydicom": (False, True, False),
        "imagecodecs": (False, True, False),
        "pywavelets": (False, False, True),
        "numpy": (True, True, True),
    }.items():
        upgraded.append(library)
        upgrade(*upgraded)
        assert reads() == expected, library


def code_tokens(source, skipped_lines=()):
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    prose = tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT, tokenize.NEWLINE
    kept = (one for one in tokens if one.type not in prose and one.start[0] not in skipped_lines)
    return [(one.string, one.start[1]) for one in kept]


def test_the_caches_version_leaves_out_nothing_but_comments_and_docstrings():
    for path in reading_code():
        source = path.read_text(encoding="utf-8")
        statements = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Expr))
        docstrings = {node.lineno for node in statements if isinstance(node.value, ast.Constant)}
        stubs = {at for at, line in enumerate(source.splitlines(), start=1) if line.endswith("...")}
        assert code_tokens(without_prose(source)) == code_tokens(source, docstrings - stubs), path


def test_a_damaged_or_foreign_entry_is_computed_again(study, tmp_path):
    class Foreign:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    deltarad.extract(study, jobs=1)
    cut, empty, foreign = sorted((study / cache.CACHE_FOLDER).iterdir())[:3]
    cut.write_bytes(cut.read_bytes()[:-9])
    empty.write_bytes(b"")
    foreign.write_bytes(foreign.read_bytes()[:32] + zlib.compress(pickle.dumps(Foreign())))
    assert_as_if_fresh(study)
    assert not (tmp_path / "made").exists()


def test_a_cache_that_cannot_be_written_costs_only_a_warning(study, monkeypatch, caplog):
    monkeypatch.setenv(cache.CACHE_VARIABLE, str(study / "patients.csv" / "cache"))
    assert deltarad.extract(study, jobs=1).patient.nunique() == 26
    assert caplog.text.count("Cannot write to") == 1


def as_one_file(slices):
    whole = slices[0]
    whole.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=[item(ImagePositionPatient=one.ImagePositionPatient)]) for one in slices
    ]
    whole.PixelData, whole.NumberOfFrames = b"".join(one.PixelData for one in slices), len(slices)
    return whole


@pytest.mark.parametrize("patient_id", [RECORD_NUMBER, ""])
@pytest.mark.parametrize("layout", ["folder", "slice", "zip", "multi-frame"])
def test_an_entry_tells_nothing_of_the_patient_and_a_hit_is_as_a_miss(
    tmp_path, monkeypatch, layout, patient_id
):
    monkeypatch.chdir(tmp_path)
    hu, inside = nodule()
    slices, home = ct_slices(hu, PatientID=patient_id), Path("Zebedee")
    mask = save(structure_set({"GTV Quintus 553311": contours_of(inside)}, slices[0]), home / "rs")
    save_series(ct_slices(hu, PatientID="other", StudyDate="19990909"), home / "ct", prefix="A")
    if layout == "multi-frame":
        save(as_one_file(slices), home / "ct" / "IM0001")
    else:
        save_series(slices, home / "ct")
    shutil.make_archive("Zebedee", "zip", home)
    image = {"slice": home / "ct" / "IM0001", "zip": Path("Zebedee.zip:ct")}.get(layout, home / "ct")
    asked = request(image, mask, label="GTV Quintus 553311", lesion="Quintus 1")
    settle()
    for read in (scan.inspect_scan, scan.extract_scan):
        first, fresh = cache.ScanCache(tmp_path), read(asked, STANDARD)
        assert first.get(asked, read.__name__) is None
        first.put(asked, read.__name__, fresh)
        kept = cache.ScanCache(tmp_path).get(asked, read.__name__)
        assert (kept.acquisition, kept.drawn_on) == (fresh.acquisition, fresh.drawn_on)
        assert (kept.acquisition.series.date, kept.lesions[0].name) == ("20200101", "Quintus 1")
        assert kept.drawn_on == ((kept.acquisition.series.uid,),)
    secrets = ["Zebedee", "Quintus", "553311", "20200101", "IM0", slices[0].SeriesInstanceUID]
    for entry in (tmp_path / cache.CACHE_FOLDER).iterdir():
        content = entry.name.encode() + zlib.decompress(entry.read_bytes()[32:])
        for secret in (*secrets, sha256(patient_id.encode()).hexdigest()):
            assert secret.encode() not in content


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
@pytest.mark.parametrize("is_moved", [False, True])
def test_the_cache_is_private_and_other_versions_entries_go(study, tmp_path, monkeypatch, is_moved):
    own, chosen = study / cache.CACHE_FOLDER, tmp_path / "scratch"
    for folder in (own, chosen):
        folder.mkdir()
        folder.chmod(0o755)
        for name in ("a" * 64 + ".scan", "b" * 12 + "-" + "a" * 64 + ".scan", "c" * 32 + ".part", "my.scan"):
            (folder / name).touch()
    if is_moved:
        monkeypatch.setenv(cache.CACHE_VARIABLE, str(chosen))
    deltarad.extract(study, jobs=1)
    used = chosen / f"deltarad-{os.getuid()}" if is_moved else own
    assert (mode(own), mode(used), mode(chosen)) == (0o700, 0o700, 0o755)
    assert {mode(path) for path in used.iterdir() if path.name != "my.scan"} == {0o600}
    for folder in (own, chosen) if is_moved else (own,):
        assert [path.name for path in folder.glob("*.*") if not path.stat().st_size] == ["my.scan"]
