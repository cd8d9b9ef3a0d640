"""`maps`: voxel maps as NIfTI files, and a page that draws them."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from deltarad.commands.maps.images import map_masked, remarks
from deltarad.commands.maps.patient import map_patient
from deltarad.commands.one_scan import scan_request, sentences_about
from deltarad.errors import InputError, counted, listing
from deltarad.features.maps.choice import DEFAULT_RADIUS, choose_features
from deltarad.features.record import Source
from deltarad.imaging.privacy.identifiers import without_record_numbers
from deltarad.modelling.model import Model, load_model
from deltarad.report.maps.page import MappedLesion, MappedVisit, MapSet
from deltarad.results.folder import staged_results
from deltarad.results.map_files import PAGE, write_maps
from deltarad.settings.loading import SettingsSource, load_settings


@dataclass(frozen=True)
class Mapped:
    """What `maps` returns."""

    page: Path
    table: pd.DataFrame
    """A row for each map, with its `file` from the results folder."""

    def __repr__(self) -> str:
        return f"<{counted(len(self.table), 'map')}, drawn in {self.page}>"


def maps(
    source: "Source | Model",
    target: Source,
    output: str | PathLike[str],
    *,
    features: Sequence[str] | str = (),
    patient: str | None = None,
    top: int | None = None,
    radius: int = DEFAULT_RADIUS,
    labels: Sequence[int | str] = (),
    spacing_mm: Sequence[float] | None = None,
    acquisition: int | str | None = None,
    preset: str | None = None,
    settings: SettingsSource = None,
) -> Mapped:
    """Write voxel maps as NIfTI files, with figures and a page.

    A model brings its own settings, so of the parameters from `radius` on it takes only `radius`.

    Parameters:
        source: An image; or a model, or its `model.json`.
        target: The image's mask; or, with a model, a study's folder.
        output: The folder for the results.
        features: Names, families or patterns, as for `feature_maps`. With a model, the default is its
            leading features.
        patient: With a model, the patient's id in the study.
        top: With a model, how many leading features to map. The default is 3.
        radius: The voxels either side of a window's centre, after resampling.
        labels: The names or numbers of the mask's labels to use. By default, all of them.
        spacing_mm: The voxel size of arrays, as x, y, z.
        acquisition: Which of several in one DICOM series to use.
        preset: `"standard"` or `"paper"`, in place of the one in the settings.
        settings: A TOML file or a dict like one, with the keys of `study.toml`.

    Returns:
        An object with the path `page`, and a `table` with a row for each map.

    Examples:
        >>> deltarad.maps("ct.nii.gz", "mask.nii.gz", "maps", features=["ih_entropy"])
        >>> deltarad.maps("results/model.json", "my-study", "maps", patient="017").page
    """
    folder = Path(output)
    with staged_results(folder, sparing=["model.json", "predictions.csv", "responses.json"]) as staging:
        if model := _model_in(source):
            _refuse(
                "a model, whose own settings and study say what to read",
                label=labels or None,
                spacing_mm=spacing_mm,
                acquisition=acquisition,
                preset=preset,
                settings=settings,
            )
            if not isinstance(target, str | PathLike) or patient is None:
                raise InputError("With a model, give a study's folder and a patient's id (--patient).")
            found = map_patient(model, Path(target), str(patient), features, top, radius)
        else:
            assert not isinstance(source, Model)
            _refuse("an image: give a model.json and a study's folder", patient=patient, top=top)
            chosen = load_settings(settings, preset=preset)
            choice = choose_features(features, chosen.extraction, radius)
            request = scan_request(source, target, labels, spacing_mm, acquisition)
            lesions = map_masked(request, choice, with_records=True)
            named = list(zip(_public_names([one.lesion.name for one in lesions]), lesions, strict=True))
            shown = [MappedLesion(name, [MappedVisit(one)]) for name, one in named]
            notes = [text for name, one in named for text in sentences_about(name, remarks(one))]
            found = MapSet(shown, choice, chosen, notes=notes)
        table = write_maps(found, staging)
    return Mapped(folder / PAGE, table)


def _model_in(source: "Source | Model") -> Model | None:
    if isinstance(source, str | PathLike) and Path(source).suffix.lower() == ".json":
        return load_model(source)
    return source if isinstance(source, Model) else None


def _refuse(case: str, **options: Any) -> None:
    """Refuse any of these options that was given, since it does not apply to `case`."""
    if given := [name for name, value in options.items() if value is not None]:
        raise InputError(f"{listing(given)} cannot be used with {case}.")


def _public_names(names: list[str]) -> list[str]:
    """Replace names that repeat, or that hold a record number and so may hold a person's name too."""
    return [
        name if without_record_numbers(name) == name and names.count(name) == 1 else f"outline {at}"
        for at, name in enumerate(names, start=1)
    ]
