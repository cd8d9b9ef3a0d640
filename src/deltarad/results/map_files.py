"""Voxel maps as files: NIfTI images, a table of them, their figures and their page."""

from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import SimpleITK as sitk

from deltarad.features.catalogue import Feature
from deltarad.features.maps.mapping import LesionMaps
from deltarad.imaging.geometry import times
from deltarad.imaging.readers.itk_paths import reaching
from deltarad.report.figures.saving import page_picture, save_figure
from deltarad.report.maps import page as map_page
from deltarad.report.maps.page import FEATURES_DRAWN, LESIONS_DRAWN, MapSet
from deltarad.report.templating import render
from deltarad.results.patient_files import page_names
from deltarad.tables.writing import write_csv

PAGE, TABLE, IMAGES = "index.html", "tables/maps.csv", "figures"


def write_maps(found: MapSet, folder: Path) -> pd.DataFrame:
    """Write the maps as images, figures and a page, and return their table."""
    rows = list(_write_images(found, folder))
    table = pd.DataFrame(rows)
    write_csv(table, folder / TABLE)
    figures = []
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for figure in map_page.map_figures(found):
            where = folder / "figures" / figure.name, Path(scratch), found.settings.figures
            save_figure(figure.draw, *where)
            picture = b64encode(page_picture(*where).read_bytes()).decode()
            figures.append((figure, f"data:image/png;base64,{picture}"))
    model, features = found.model, found.choice.features
    undrawn = (
        f"The figures stop at the {LESIONS_DRAWN} largest lesions and the first {FEATURES_DRAWN} features."
    )
    page = render(
        "maps.html",
        found.settings,
        found=found,
        figures=figures,
        undrawn=undrawn if len(found.lesions) > LESIONS_DRAWN or len(features) > FEATURES_DRAWN else "",
        of_model=map_page.model_notes(found, model) if model else [],
        roles=[(one, map_page.role_in(model, one)) for one in features] if model else [],
        reading=map_page.reading_notes(found),
        rows=rows,
        number=map_page.number,
        table=TABLE,
    )
    (folder / PAGE).write_text(page, encoding="utf-8")
    return table


def _write_images(found: MapSet, folder: Path) -> Iterator[dict[str, Any]]:
    """Write each map as an image, and yield its row of the table.

    Visits are named baseline and follow-up, since a study's own name for one may be a date.
    """
    stems = page_names([lesion.name for lesion in found.lesions])
    for lesion in found.lesions:
        for visit, maps in ((one.title.lower(), one.maps) for one in lesion.visits if one.maps):
            stem = "_".join(filter(None, [f"{IMAGES}/lesion-{Path(stems[lesion.name]).stem}", visit]))
            # ITK, and so Slicer, reads a NIfTI file's NaN as 0, which the mask tells from a true 0.
            _write_image(maps.mask_image(), folder / (mask := f"{stem}_mask.nii.gz"))
            for feature in found.choice.features:
                _write_image(maps.image(feature.name), folder / (file := f"{stem}_{feature.name}.nii.gz"))
                described = _described(found, maps, feature)
                yield {"lesion": lesion.name, "visit": visit, **described, "file": file, "mask": mask}


def _write_image(image: sitk.Image, path: Path) -> None:
    with reaching(path):
        sitk.WriteImage(image, str(path))


def _described(found: MapSet, maps: LesionMaps, feature: Feature) -> dict[str, Any]:
    own = maps.maps[feature.name]
    values = own.values[~np.isnan(own.values)]
    q1, median, q3 = np.percentile(values, (25, 50, 75)) if len(values) else (np.nan,) * 3
    return {
        "feature": feature.name,
        "label": feature.label,
        "unit": feature.unit,
        "window": times([2 * side + 1 for side in own.reach]),
        "voxels": len(values),
        "whole": found.whole_value(maps, feature),
        "median": median,
        "q1": q1,
        "q3": q3,
    }
