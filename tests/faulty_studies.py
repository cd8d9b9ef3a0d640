"""A small synthetic study with one of each usual fault, and a hospital's sheet for it."""

import numpy as np
import openpyxl
import pandas as pd
import SimpleITK
from scan_studies import write_image, write_scan_study

SETTINGS = '# Our own remark.\n[validation]\nrepeats = 1  # to be quick\n\n[outcome]\ncolumn = "response"\n'


def write_faulty_study(folder):
    """000 lacks a lesion at follow-up, 001 has its labels exchanged, 002 a mistyped path, 003 a wrong label,
    and 004 a damaged scan. It has no outcome yet."""
    write_scan_study(folder)
    scans = (
        pd.read_csv(folder / "scans.csv", dtype=str).query("state.isna()").drop(columns=["lesion", "state"])
    )
    scans["our remark"] = "seen, " + scans.patient
    scans.loc[scans["mask"] == "002T1mask.nii.gz", "mask"] = "002T1maks.nii.gz"
    scans.loc[scans["mask"] == "003T0mask.nii.gz", "label"] = "7"
    scans.to_csv(folder / "scans.csv", index=False, sep=";")
    labels = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(folder / "001T1mask.nii.gz"))
    write_image(folder / "001T1mask.nii.gz", np.array([0, 2, 1], dtype=np.uint8)[labels])
    (folder / "004T0image.nii.gz").write_bytes(b"not a scan")
    people = pd.read_csv(folder / "patients.csv", dtype=str)
    people[["patient"]].assign(response="").to_csv(folder / "patients.csv", index=False)
    (folder / "study.toml").write_text(SETTINGS)
    return people


def write_clinical_sheet(path, people):
    """With a title, a running number, ids that lost their zeros, one that is misspelt, and a stranger."""
    book = openpyxl.Workbook()
    book.active.append(["Lung cohort (synthetic)"])
    book.active.append(["No.", "Case ID", "Age", "Sex", "Best result"])
    for number, row in enumerate(people[::-1].itertuples(), start=100):
        typed = "O10" if row.patient == "010" else int(row.patient)
        result = "non-responder" if row.outcome == "1" else "responder"
        book.active.append([number, typed, int(row.age), "FFM"[number % 3], result])
    book.active.append([200, 99, 50, "F", "responder"])
    book.save(path)
    return path
