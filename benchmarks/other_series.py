"""Time `other_series` in a synthetic export of 2,000 patients: python benchmarks/other_series.py FOLDER.

The timed patient has two visits of four series of 300 slices. The others have one slice each, since no
more of them is ever read.
"""

import sys
import time
from pathlib import Path

import numpy as np
from pydicom import uid

from deltarad.commands.init.series import other_series

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from imaging.dicom_builders import ct_slices, save_series

PATIENTS, SERIES, SLICES = 2000, 4, 300


def main(folder):
    for number in range(1, PATIENTS):
        save_series(ct_slices(np.zeros((1, 8, 8)), PatientID=f"X{number}"), folder / f"P{number}/A/SE0")
    for visit, date in (("A", "20200110"), ("B", "20200310")):
        study = uid.generate_uid()
        for number in range(SERIES):
            slices = ct_slices(np.zeros((SLICES, 8, 8)), StudyInstanceUID=study, StudyDate=date)
            save_series(slices, folder / f"P0/{visit}/SE{number}")
    start = time.process_time()
    choices = other_series(Path("P0/B/SE0"), study=folder, like=Path("P0/A/SE0"))
    print(f"{len(choices)} series in {time.process_time() - start:.2f} s of CPU")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
