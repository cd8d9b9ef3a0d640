"""A running `deltarad serve`, as a program uses it."""

import gzip
import io
import json
import shutil
import socket
import struct
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import numpy as np
import pytest
import SimpleITK as sitk
from imaging.dicom_builders import contours_of, ct_slices, save, save_series, structure_set
from manual import commands
from scipy.special import expit
from web.sending import in_process, post, problems, with_formula, without_lesion_2

import deltarad
from deltarad import InputError
from deltarad.modelling.terms import NumericTerm
from deltarad.web.serve.uploads import MAX_UPLOAD_BYTES


def test_ten_requests_at_once_each_get_their_own_answer(server, patients):
    assert np.diff(sorted(person.probability for person in patients)).min() > 1e-6
    with ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(lambda person: post(server, person).json(), patients))
    for person, reply in zip(patients, replies, strict=True):
        assert reply["patient"] == person.data["patient"]
        assert reply["probability"] == pytest.approx(person.probability, abs=1e-9)


def test_zipped_dicom_with_contours_scores_as_nifti_does_and_shows_no_identifier(server, patients, tmp_path):
    person, place, files = patients[0], {"spacing": (1.5, 1.5, 1.5), "origin": (0, 0, 0)}, {}
    for visit in ("baseline", "followup"):
        image, mask = (
            sitk.GetArrayFromImage(sitk.ReadImage(str(person.files[f"{visit}_{kind}"])))
            for kind in ("image", "mask")
        )
        slices = ct_slices(image, **place)
        save_series(slices, tmp_path / visit)
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for path in (tmp_path / visit).iterdir():
                archive.write(path, f"ct/{path.name}")
        regions = {"GTV-1": mask == 1, "GTV-2": mask == 2, "Heart": mask == 1}
        contours = structure_set(
            {name: contours_of(part, **place) for name, part in regions.items()}, slices[0]
        )
        files[f"{visit}_image"] = "CT.ZIP", packed.getvalue()
        files[f"{visit}_mask"] = "RS.1.2", save(contours, tmp_path / "rs").read_bytes()
    assert "RS.1.2 outlines more than lesions" in problems(post(server, person, files=files))
    picked = {"data": {"baseline_label": "GTV*", "followup_label": "GTV*"}, "files": files}
    assert post(server, person, **picked).json()["probability"] == pytest.approx(person.probability, abs=1e-9)
    page = post(server, person, to="/page", **picked).text
    for private in (slices[0].PatientName.family_name, slices[0].PatientID, slices[0].SeriesInstanceUID):
        assert private not in page
    assert str(server.scratch) not in page


@pytest.mark.skipif(not shutil.which("curl"), reason="no curl")
def test_the_manuals_request_is_answered(server, patients, tmp_path):
    files, place = patients[0].files, {"spacing": (1.5, 1.5, 1.5), "origin": (0, 0, 0)}
    shutil.copy(files["baseline_image"], tmp_path / "before.nii.gz")
    shutil.copy(files["baseline_mask"], tmp_path / "before-mask.nii.gz")
    image, mask = (
        sitk.GetArrayFromImage(sitk.ReadImage(files[f"followup_{kind}"])) for kind in ("image", "mask")
    )
    save_series(slices := ct_slices(image, **place), tmp_path / "ct")
    shutil.make_archive(tmp_path / "after", "zip", tmp_path / "ct")
    regions = {str(label): contours_of(mask == label, **place) for label in (1, 2)}
    save(structure_set(regions, slices[0]), tmp_path / "after-rtstruct.dcm")
    command = [
        word.replace("http://127.0.0.1:8000/", server.url) for word in commands("browser/serving.md")[1]
    ]
    reply = json.loads(
        subprocess.check_output([*command, "--silent", "--noproxy", "127.0.0.1"], cwd=tmp_path)
    )
    factors = {"sex": "male", "pathology": "other", "strategy": "monotherapy"}
    assert reply["probability"] == pytest.approx(
        post(server, patients[0], data=factors).json()["probability"], abs=1e-9
    )


def test_a_lesion_that_is_gone_needs_a_reason(server, patients, tmp_path):
    person, reason = patients[1], {"absent_lesions": "vanished"}
    files = {"followup_mask": without_lesion_2(person.files["followup_mask"], tmp_path)}
    asked = problems(post(server, person, files=files))
    assert "Lesion 2 is not at follow-up" in asked
    assert "say what became of it under “Lesions”" in asked
    assert post(server, person, data=reason, files=files).json()["probability"] != person.probability
    assert "No baseline lesion is missing" in problems(post(server, person, data=reason))


def test_swapped_lesions_are_refused_until_the_pairing_is_confirmed(server, patients, tmp_path):
    files = {}
    for visit, order in (("baseline", (1, 2, 3)), ("followup", (2, 1, 3))):
        mask = np.zeros((12, 80, 120), np.uint8)
        for label, (y, x) in zip(order, ((2, 2), (2, 110), (70, 20)), strict=True):
            mask[2:10, y : y + 8, x : x + 8] = label
        image = np.where(mask, 30, -800) + np.random.default_rng(order).normal(0, 30, mask.shape)
        for kind, array in (("image", image), ("mask", mask)):
            sitk.WriteImage(sitk.GetImageFromArray(array), str(tmp_path / "file.nii"))
            files[f"{visit}_{kind}"] = "file.nii", (tmp_path / "file.nii").read_bytes()
    data = {"patient": '=Zoë "\\'}
    assert "tick “I have checked" in problems(post(server, patients[0], data=data, files=files))
    reply = post(server, patients[0], data=data | {"pairing_checked": "yes"}, files=files)
    assert reply.json()["patient"] == data["patient"]


def test_every_wrong_entry_is_named_at_once(server, patients):
    data = {"sex": "", "pathology": "sarcoma", "stratgy": "x"}
    files = {"followup_mask": None, "baseline_mask": ("mask.nii", b"")}
    text = problems(post(server, patients[0], data=data, files=files))
    for expected in (
        "Sex: the model needs it",
        "does not know 'sarcoma'. Give one of: adenocarcinoma, other",
        "Did you mean 'strategy'?",
        "Follow-up mask: the model needs it",
        "mask.nii is empty",
    ):
        assert expected in text


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("../my scan.zip", b"PK no zip", "../my scan.zip is damaged"),
        (
            "notes.pdf",
            b"%PDF",
            "notes.pdf is not a scan: it holds no DICOM slices, and is not a NIfTI, NRRD",
        ),
        ("scan.mhd", b"ElementDataFile = scan.raw", "scan.mhd is in a format that this page does not take"),
        ("scan.mha", b"NDims = 3\nElementDataFile = scan.raw\n", "scan.mha keeps its voxels in another file"),
        ("scan.nrrd", b"NRRD0004\ndata file: scan.raw\n", "scan.nrrd keeps its voxels in another file"),
    ],
)
def test_a_bad_file_is_called_by_the_senders_name(server, patients, name, content, expected):
    assert expected in problems(post(server, patients[0], files={"baseline_image": (name, content)}))


def test_one_scan_for_both_visits_is_refused(server, patients):
    files = patients[0].files
    again = {
        f"followup_{kind}": ("b.nii.gz", files[f"baseline_{kind}"].read_bytes()) for kind in ("image", "mask")
    }
    assert "b.nii.gz is the same scan as on Baseline" in problems(post(server, patients[0], files=again))


def test_what_would_unpack_past_the_limit_is_refused(server, patients):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("slice", b"0")
        archive.getinfo("slice").file_size = 5 * 10**9
    nifti = bytearray(gzip.decompress(patients[0].files["baseline_image"].read_bytes()))
    struct.pack_into("<3h", nifti, 42, 2000, 2000, 500)
    for name, content in (("big.zip", packed.getvalue()), ("big.nii.gz", gzip.compress(nifti))):
        reply = post(server, patients[0], files={"baseline_image": (name, content)})
        assert f"{name} unpacks to" in problems(reply, 413)


@pytest.mark.parametrize(
    ("header", "code"),
    [({"Content-Length": MAX_UPLOAD_BYTES + 1}, 413), ({"Transfer-Encoding": "chunked"}, 411)],
)
def test_an_upload_that_may_be_too_large_is_refused_before_it_is_sent(server, header, code):
    connection = HTTPConnection("127.0.0.1", server.client.base_url.port, timeout=60)
    connection.request("POST", "/predict", headers=header)
    assert connection.getresponse().status == code
    connection.close()


@pytest.mark.parametrize(
    "header",
    [
        {"Host": "localhost.example"},
        {"Origin": "http://site.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1"},
    ],
)
def test_other_sites_are_not_heard(server, patients, header):
    assert post(server, patients[0], headers=header).status_code == 403
    assert server.client.get("/model", headers=header).status_code == 403


def test_it_describes_its_fields_and_has_no_page_that_loads_from_the_network(server):
    fields = {field["name"]: field for field in server.client.get("/model").json()["fields"]}
    assert fields["sex"]["choices"] == ["female", "male"]
    assert {server.client.get(path).status_code for path in ("/docs", "/redoc")} == {404}


def test_a_baseline_signature_takes_one_visit_and_no_factor(model, patients):
    signature = with_formula(model, timing="baseline", terms=model.formula.terms[:1])
    files = {field: path for field, path in patients[0].files.items() if field.startswith("baseline")}
    lesions = deltarad.extract(*files.values(), settings={"extraction": model.extraction.model_dump()})
    expected = signature.predict(lesions.assign(patient="a", timepoint="baseline")).radscore[0]
    ask = in_process(signature)
    assert "Follow-up" not in ask("GET", "/").text
    reply = ask(
        "POST", "/predict", files={field: (path.name, path.read_bytes()) for field, path in files.items()}
    )
    assert reply.json()["radscore"] == pytest.approx(expected)


def test_a_clinical_model_takes_numbers_and_no_scan(model):
    age = NumericTerm(factor="age", if_missing=60, coefficient=0.02)
    clinical = with_formula(model, signature=None, intercept=-1.0, terms=(age,))
    ask = in_process(clinical)
    reply = ask("POST", "/predict", data={"age": "61.125"}).json()
    assert reply["probability"] == pytest.approx(expit(0.02 * 61.125 - 1))
    assert reply["radscore"] is None
    assert "Age: 'inf' is no number" in problems(ask("POST", "/predict", data={"age": "inf"}))


def test_a_broken_upload_does_no_harm(server, patients):
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    connection = HTTPConnection("127.0.0.1", server.client.base_url.port)
    start = b'--b\r\nContent-Disposition: form-data; name="baseline_image"; filename="a.nii"\r\n\r\n'
    connection.request("POST", "/page", start + bytes(3 * 10**6), headers | {"Content-Length": 10**7})
    connection.close()
    assert problems(server.client.post("/page", content=b"no form", headers=headers), 400)
    assert post(server, patients[0]).json()["probability"] == pytest.approx(patients[0].probability)


def test_it_does_not_start_on_a_table_model_or_a_port_in_use(model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match="fitted on a table of features"):
            deltarad.serve(model.model_copy(update={"extraction": None}), port=port)
        with pytest.raises(InputError, match=f"Port {port} is in use"):
            deltarad.serve(model, port=port)
