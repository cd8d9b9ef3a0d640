"""Requests to `serve`, and variants of a synthetic patient's files."""

import asyncio
import shutil

import httpx
import SimpleITK as sitk
from imaging.dicom_builders import ct_slices, save_series

from deltarad.web.serve.app import create_app

# What only someone with a study's folder could follow.
NOT_ON_THE_PAGE = ("deltarad-", ".csv", "[visits]", "[extraction]", "check_hu", " column", " row")


def post(server, person, *, data=None, files=None, to="/predict", **options):
    """A file given as None is left out."""
    own = {field: (path.name, path.read_bytes()) for field, path in person.files.items()}
    sent = {field: file for field, file in (own | (files or {})).items() if file}
    return server.client.post(to, data=person.data | (data or {}), files=sent, **options)


def problems(reply, code=422):
    assert reply.status_code == code, reply.text
    text = "\n".join(reply.json()["problems"])
    assert not [ours for ours in NOT_ON_THE_PAGE if ours in text], text
    return text


def upload(path):
    return path.name, path.read_bytes()


def relabelled(path, folder, changes):
    """The mask with other values for some of its labels."""
    sitk.WriteImage(sitk.ChangeLabel(sitk.ReadImage(str(path)), changes), str(folder / "changed.nrrd"))
    return folder / "changed.nrrd"


def without_lesion_2(path, folder):
    return upload(relabelled(path, folder, {2: 0}))


def as_dicom(path, folder, **header):
    image = sitk.GetArrayFromImage(sitk.ReadImage(str(path)))
    return save_series(ct_slices(image, spacing=(1.5, 1.5, 1.5), origin=(0, 0, 0), **header), folder)


def zipped(folder):
    shutil.make_archive(folder, "zip", folder)
    return upload(folder.with_suffix(".zip"))


def with_formula(model, **changes):
    return model.model_copy(update={"formula": model.formula.model_copy(update=changes), "card": None})


def in_process(model):
    client = httpx.AsyncClient(transport=httpx.ASGITransport(create_app(model)), base_url="http://localhost")
    return lambda *request, **options: asyncio.run(client.request(*request, **options))
