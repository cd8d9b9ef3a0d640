"""Small studies of synthetic chest scans, whose lesions are known."""

from functools import cache

import pandas as pd
import SimpleITK as sitk

from deltarad.commands.demo.chest import Ball, Session, scan_chest
from deltarad.study.folder import open_study
from deltarad.study.loading import load_study
from deltarad.study.study import Requirements

SPACING = (3, 2, 2)
BASELINE = Session(spacing_mm=SPACING)
FOLLOWUP = Session((8, -6, -210), 1.05, SPACING)
LATER = Session((-5, 4, 90), 0.97, SPACING)
RIGHT_UPPER, RIGHT_LOWER, LEFT_UPPER, LEFT_LOWER = (-66, 0, 35), (-72, 25, -25), (66, 0, 35), (76, 25, -25)


@cache
def _chest(seed, session, lesions):
    return scan_chest(seed, session, {label: Ball(*ball) for label, ball in lesions})


def write_visit(folder, patient, timepoint, session, lesions, *, outlined=True, seed=0):
    """`lesions` has a place and a diameter for each label. Returns the row of scans.csv."""
    row = {"patient": patient, "timepoint": timepoint}
    for kind, image in zip(("image", "mask"), _chest(seed, session, tuple(lesions.items())), strict=True):
        sitk.WriteImage(image, folder / f"{patient}-{timepoint}-{kind}.nii.gz")
        row[kind] = f"{patient}-{timepoint}-{kind}.nii.gz" if outlined or kind == "image" else ""
    return row


def write_tables(folder, rows):
    pd.DataFrame(rows).to_csv(folder / "scans.csv", index=False)
    patients = list(dict.fromkeys(row["patient"] for row in rows))
    pd.DataFrame({"patient": patients, "age": 60}).to_csv(folder / "patients.csv", index=False)
    (folder / "study.toml").write_text('[extraction]\nfamilies = ["morphology"]\n')
    return folder


def loaded(folder):
    return load_study(open_study(folder), Requirements(outcome="none"))


def proposals(folder):
    return pd.read_csv(folder / "proposals.csv", dtype=str, keep_default_na=False)


def decide(folder, decision="accepted", where=None):
    table = proposals(folder)
    table.loc[table.index if where is None else table.query(where).index, "decision"] = decision
    table.to_csv(folder / "proposals.csv", index=False)


def codes(study):
    return [problem.code for problem in study.problems.errors]


def line(session, place, diameter):
    x, y, z = session.where(place)
    return {"x1": x - diameter / 2, "y1": y, "z1": z, "x2": x + diameter / 2, "y2": y, "z2": z}
