"""The demo's newest patients, who have whole chest scans, no outcome yet, and lesions left to outline."""

from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from deltarad.commands.demo.chest import Ball, Session, scan_chest
from deltarad.commands.demo.images import write_image
from deltarad.commands.demo.patients import PATIENTS, SCANNERS

_START = date(2019, 3, 4)
_SESSIONS = {"baseline": Session(), "followup": Session((6, -9, -140), breath=1.05)}
_DAYS = {"baseline": -7, "followup": 49}
# Each lesion at baseline, and its diameter at follow-up. Only the first patient's baseline is outlined.
_LESIONS = (
    {1: (Ball((-68, 12, 22), 34), 23), 2: (Ball((72, 28, -18), 16), 0)},
    {1: (Ball((70, -4, 30), 24), 31)},
    {1: (Ball((-74, 30, -12), 28), 21), 2: (Ball((-58, -24, 34), 18), 15)},
)
NUMBERS = range(len(_LESIONS))


def write_unoutlined(number: int, study: Path) -> tuple[list[dict[str, str]], dict[str, object]]:
    """Write one patient's images, and return their rows of `scans.csv` and their row of `patients.csv`."""
    patient, rows = f"S{PATIENTS + number + 1:03}", []
    before = {label: ball for label, (ball, _) in _LESIONS[number].items()}
    after = {label: replace(ball, diameter_mm=mm) for label, (ball, mm) in _LESIONS[number].items() if mm}
    for (timepoint, session), lesions in zip(_SESSIONS.items(), (before, after), strict=True):
        images = dict(zip(("image", "mask"), scan_chest(number, session, lesions), strict=True))
        kinds = ("image", "mask") if (number, timepoint) == (0, "baseline") else ("image",)
        paths = {kind: f"scans/{patient}_{timepoint}_{kind}.nii.gz" for kind in kinds}
        for kind, path in paths.items():
            write_image(images[kind], study / path)
        day = (_START + timedelta(_DAYS[timepoint])).isoformat()
        rows.append({"patient": patient, "timepoint": timepoint, "date": day, **paths})
    clinical: dict[str, object] = {
        "patient": patient,
        "hospital": SCANNERS[number].centre,
        "treatment_start": _START.isoformat(),
        "age": 58 + 6 * number,
        "sex": ("male", "female")[number % 2],
        "smoking": "smoker",
        "pathology": "adenocarcinoma",
        "metastasis": "present",
        "strategy": "monotherapy",
    }
    return rows, clinical
