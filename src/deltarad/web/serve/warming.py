"""Scoring a made-up patient, so that the first real one does not wait for imports, kernels and fonts."""

from contextlib import suppress
from importlib import import_module
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import SimpleITK as sitk

from deltarad.errors import InputError
from deltarad.imaging.readers.itk_paths import reaching
from deltarad.modelling.model import Model
from deltarad.web.serve.form import Entries, Upload, form_fields, visits_needed
from deltarad.web.serve.scoring import score

# Of the lesion, its background and the noise. Those of another modality would be refused before any work.
_LEVELS = {"ct": (30, -800, 30), "pet": (6, 1, 0.1), "mr": (600, 300, 20)}


def warm_up(model: Model) -> None:
    # The made-up scan is no DICOM, and too small to be registered.
    for module in ("imaging.dicom.series", "imaging.dicom.outlines", "tracking.registration.registering"):
        import_module(f"deltarad.{module}")
    texts = {field.name: "" for field in form_fields(model)}
    texts |= {term.factor: str(term.if_missing) for term in model.formula.factor_terms}
    random = np.random.default_rng(0)
    ball = np.linalg.norm(np.indices((32, 32, 32)) - 16, axis=0) < 10
    lesion, background, noise = _LEVELS[model.extraction.modality if model.extraction else "ct"]
    uploads = {}
    for visit in visits_needed(model):
        image = np.where(ball, lesion, background) + random.normal(0, noise, ball.shape)
        uploads[f"{visit}_image"] = _as_upload(sitk.GetImageFromArray(image.astype(np.float32)))
        uploads[f"{visit}_mask"] = _as_upload(sitk.GetImageFromArray(ball.astype(np.uint8)))
    # A model's settings may not suit this lesion, and still suit a patient's.
    with suppress(InputError):
        score(model, Entries(texts, uploads))


def _as_upload(image: sitk.Image) -> Upload:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "made-up.nii.gz"
        with reaching(path):
            sitk.WriteImage(image, str(path))
        return Upload(path.name, BytesIO(path.read_bytes()))
