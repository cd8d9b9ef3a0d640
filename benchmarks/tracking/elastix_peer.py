"""Register the lung pair with elastix's defaults on one thread. Run it where itk-elastix is installed.

python benchmarks/tracking/elastix_peer.py FOLDER
"""

import json
import re
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import itk
import numpy as np

folder = Path(sys.argv[1])
itk.MultiThreaderBase.SetGlobalDefaultNumberOfThreads(1)
fixed, moving = (itk.imread(folder / f"{visit}.nii.gz", itk.F) for visit in ("baseline", "followup"))
method = itk.ElastixRegistrationMethod.New(fixed, moving)
method.SetNumberOfThreads(1)
start = time.process_time()
method.Update()
seconds = time.process_time() - start

starts, ends = np.hsplit(np.loadtxt(folder / "landmarks.csv", delimiter=",", skiprows=1), 2)
with tempfile.TemporaryDirectory() as scratch:
    np.savetxt(f"{scratch}/points.txt", starts, header=f"point\n{len(starts)}", comments="")
    itk.transformix_filter(
        moving,
        method.GetTransformParameterObject(),
        fixed_point_set_file_name=f"{scratch}/points.txt",
        output_directory=scratch,
    )
    found = re.findall(r"OutputPoint = \[(.*?)\]", Path(scratch, "outputpoints.txt").read_text())
errors = np.linalg.norm(np.loadtxt(found) - ends, axis=1)
print(
    json.dumps(
        {"name": f"itk-elastix {version('itk-elastix')}", "seconds": seconds, "errors": errors.tolist()}
    )
)
