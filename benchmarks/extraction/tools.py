"""Times one extractor in its own interpreter: `tools.py TOOL JOB.json` prints a line of JSON.

Each tool gets the same work: from files, 1.5 mm linear resampling, 32 bins, and its 3D shape, intensity
and texture families. Each is called in the quickest way that its own interface offers.
"""

import json
import logging
import resource
import sys
import time
from pathlib import Path

SPACING_MM = 1.5
BINS = 32
PYRADIOMICS_SETTINGS = {
    "binCount": BINS,
    "resampledPixelSpacing": [SPACING_MM] * 3,
    "interpolator": "sitkLinear",
    "preCrop": True,
    "additionalInfo": False,
    "minimumROIDimensions": 1,
}


def deltarad(job):
    from deltarad.features.record import MaskRequest, ScanRequest
    from deltarad.features.scan import extract_scan
    from deltarad.settings.extraction import ExtractionSettings

    settings = ExtractionSettings(**{"spacing_mm": SPACING_MM, "grey_levels": BINS} | job["settings"])

    def extract(image, mask, _labels):
        return [
            lesion.features
            for lesion in extract_scan(ScanRequest(image, (MaskRequest(mask),)), settings).lesions
        ]

    return extract


def pictologics(_job):
    from pictologics import RadiomicsPipeline

    pipeline = RadiomicsPipeline(load_standard=False)
    steps = {
        "resample": {"new_spacing": (SPACING_MM,) * 3, "interpolation": "linear"},
        "discretise": {"method": "FBN", "n_bins": BINS},
        "extract_features": {"families": ["intensity", "morphology", "texture", "histogram", "ivh"]},
    }
    pipeline.add_config("benchmark", [{"step": step, "params": params} for step, params in steps.items()])

    def extract(image, mask, labels):
        results = pipeline.run_rois(image, mask, labels=labels, config_names=["benchmark"])
        return [result["benchmark"] for result in results.values()]

    return extract


def flash_radiomics(_job):
    from flash_radiomics.featureextractor import RadiomicsFeatureExtractor

    extractor = RadiomicsFeatureExtractor(backend="cpu", num_threads=1, **PYRADIOMICS_SETTINGS)
    extractor.enableAllScalarFeatures()
    return each_label(lambda *case: extractor.extract_from_preprocessed(extractor.preprocess_case(*case)))


def pyradiomics(_job):
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    return each_label(RadiomicsFeatureExtractor(**PYRADIOMICS_SETTINGS).execute)


def each_label(extract_label):
    """For tools that take one label a call: the files are read once for all of them."""
    import SimpleITK as sitk

    def extract(image, mask, labels):
        volumes = sitk.ReadImage(image), sitk.ReadImage(mask)
        return [extract_label(*volumes, label) for label in labels]

    return extract


def peak_megabytes():
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, getrusage would include the parent's peak
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def measure(tool, job):
    logging.disable(logging.WARNING)
    extract = TOOLS[tool](job)
    extract(*job["cases"][0], job["labels"])
    first_result, times = time.process_time(), []
    for _ in range(job["repeats"]):
        start = time.process_time()
        rows = [row for case in job["cases"] for row in extract(*case, job["labels"])]
        times.append(time.process_time() - start)
    return {
        "seconds": min(times),
        "first_result": first_result,
        "megabytes": peak_megabytes(),
        "lesions": len(rows),
        "features": len(rows[0]),
    }


TOOLS = {
    "deltarad": deltarad,
    "pictologics": pictologics,
    "flash-radiomics": flash_radiomics,
    "pyradiomics": pyradiomics,
}

if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], json.loads(Path(sys.argv[2]).read_text()))))
