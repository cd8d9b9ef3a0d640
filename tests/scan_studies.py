"""A small synthetic study of image files."""

import numpy as np
import pandas as pd
import SimpleITK

from deltarad.imaging.readers.itk_paths import reaching

PATIENTS = [f"{number:03}" for number in range(26)]
SETTINGS = '[outcome]\ncolumn = "outcome"\n[clinical]\nfactors = ["age"]\n[validation]\nrepeats = 1\n'


def write_image(path, array, origin=(0, 0, 0)):
    image = SimpleITK.GetImageFromArray(array)
    image.SetSpacing((1.5, 1.5, 2))
    image.SetOrigin(origin)
    with reaching(path):
        SimpleITK.WriteImage(image, str(path))


def balls(*radii_mm):
    z, y, x = np.indices((14, 20, 60)) * np.array([2, 1.5, 1.5])[:, None, None, None]
    inside = [
        (z - 14) ** 2 + (y - 15) ** 2 + (x - 15 - 60 * n) ** 2 < radius**2
        for n, radius in enumerate(radii_mm)
    ]
    return sum(label * ball for label, ball in enumerate(inside, start=1)).astype(np.uint8)


def write_scan_study(folder):
    folder.mkdir(exist_ok=True)
    random, rows = np.random.default_rng(0), []
    for number, patient in enumerate(PATIENTS):
        radii = np.array([9, 6]) * random.uniform(0.9, 1.1)
        later = radii * random.normal(1.1 if number % 2 else 0.8, 0.1) * [1, number != 0]
        for timepoint, mask in [("T0", balls(*radii)), ("T1", balls(*later))][: 1 if number == 25 else 2]:
            paths = {kind: f"{patient}{timepoint}{kind}.nii.gz" for kind in ("image", "mask")}
            write_image(
                folder / paths["image"],
                (np.where(mask, 30, -800) + random.normal(0, 30, mask.shape)).astype(np.int16),
            )
            write_image(folder / paths["mask"], mask)
            rows.append({"patient": patient, "timepoint": timepoint, **paths})
    rows.append({"patient": "000", "timepoint": "T1", "lesion": "2", "state": "vanished"})
    pd.DataFrame(rows).to_csv(folder / "scans.csv", index=False)
    people = {"patient": PATIENTS, "outcome": np.arange(26) % 2, "age": random.integers(40, 80, 26)}
    pd.DataFrame(people).to_csv(folder / "patients.csv", index=False)
    (folder / "study.toml").write_text(SETTINGS)
    return folder
