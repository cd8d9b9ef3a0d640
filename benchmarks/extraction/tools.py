"""Times one extractor in its own interpreter: `tools.py TOOL JOB.json` prints a line of JSON.

Each tool gets the same work, and is called in the quickest way that its public interface offers: its 3D
shape, intensity and texture families, with the job's resampling, grey levels and filters.
"""

import json
import logging
import resource
import shutil
import sys
import time
from pathlib import Path
from timeit import repeat

NATIVE_MM = (0.7, 0.7, 1.25)
LOG_SIGMAS_MM = (1.5, 3.0, 4.5)
BANDS = [a + b + c for a in "LH" for b in "LH" for c in "LH"]


def deltarad(job):
    import deltarad

    filters = [{"type": "log", "sigma_mm": sigma} for sigma in LOG_SIGMAS_MM]
    filters += [{"type": "wavelet", "wavelet": "coif1", "band": band} for band in BANDS]
    extraction = {"spacing_mm": job["spacing_mm"] or "native", "grey_levels": job["bins"]}
    if job["filters"]:
        extraction |= {"filters": filters, "filtered_levels": job["bins"]}
    settings = {"extraction": extraction | job["settings"]}

    def extract(image, mask):
        spacing = None if isinstance(image, str) else NATIVE_MM
        if job["dicom"]:
            from deltarad.imaging.dicom.index import index_files

            index_files.cache_clear()  # or it would remember the headers from the last repeat
        return deltarad.extract(image, mask, spacing_mm=spacing, settings=settings)

    def extract_all(cases):
        if len(cases) > 1:
            shutil.rmtree(Path(job["study"], ".deltarad-cache"), ignore_errors=True)
            return deltarad.extract(job["study"], settings=settings, jobs=1)
        return extract(*cases[0])

    return extract_all, lambda frame: frame.iloc[:, 8:].to_dict("records")


def pictologics(job):
    from pictologics import Image, RadiomicsPipeline, load_image
    from pictologics.loaders import load_rtstruct

    if job["dicom"]:
        keep_fastest_decoder(next(Path(job["cases"][0][0]).iterdir()))
    pipeline = RadiomicsPipeline(load_standard=False)
    filters = [{"type": "log", "sigma_mm": sigma} for sigma in LOG_SIGMAS_MM]
    filters += [{"type": "wavelet", "wavelet": "coif1", "decomposition": band} for band in BANDS]
    names = []
    for chosen in [None, *(filters if job["filters"] else [])]:
        steps = {}
        if job["spacing_mm"]:
            steps["resample"] = {"new_spacing": (job["spacing_mm"],) * 3, "interpolation": "linear"}
        if chosen:
            steps["filter"] = chosen
        steps["discretise"] = {"method": "FBN", "n_bins": job["bins"]}
        families = ["intensity", "texture", "histogram", "ivh"]
        if not chosen:
            # Its "spatial_intensity" is Moran's I and Geary's C: like ours, exact over all pairs of voxels.
            families += ["morphology", *(["spatial_intensity"] if job["moran_geary"] else [])]
        steps["extract_features"] = {"families": families}
        names.append(f"image{len(names)}")
        pipeline.add_config(names[-1], [{"step": step, "params": params} for step, params in steps.items()])

    def extract(image, mask):
        if not isinstance(image, str):
            return [pipeline.run(*(Image(a, NATIVE_MM[::-1], (0, 0, 0)) for a in (image, mask)), None, names)]
        if job["dicom"]:
            image = load_image(image)
            mask = load_rtstruct(mask, image)
        return list(pipeline.run_rois(image, mask, labels=job["labels"], config_names=names).values())

    def as_rows(lesions):
        return [
            {
                (name if at else "") + key: value
                for at, name in enumerate(names)
                for key, value in found[name].items()
            }
            for found in lesions
        ]

    return each_case(extract), as_rows


def keep_fastest_decoder(path):
    """pydicom takes the first of the installed decoders, so leave it only the fastest for this file."""
    from pydicom import dcmread
    from pydicom.pixels import get_decoder, pixel_array

    dataset = dcmread(path)
    decoder = get_decoder(dataset.file_meta.TransferSyntaxUID)

    def seconds(plugin):
        try:
            return min(
                repeat(
                    lambda: pixel_array(dataset, decoding_plugin=plugin), number=1, timer=time.process_time
                )
            )
        except RuntimeError:  # it does not take these pixels
            return float("inf")

    for plugin in sorted(decoder.available_plugins, key=seconds)[1:]:
        decoder.remove_plugin(plugin)


def flash_radiomics(job):
    from flash_radiomics.featureextractor import RadiomicsFeatureExtractor

    extractor = RadiomicsFeatureExtractor(backend="cpu", num_threads=1, **pyradiomics_settings(job))
    extractor.enableAllScalarFeatures()
    return each_label(
        job, extractor, lambda *case: extractor.extract_from_preprocessed(extractor.preprocess_case(*case))
    )


def pyradiomics(job):
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    extractor = RadiomicsFeatureExtractor(**pyradiomics_settings(job))
    return each_label(job, extractor, extractor.execute)


def pyradiomics_settings(job):
    return {
        "binCount": job["bins"],
        "resampledPixelSpacing": job["spacing_mm"] and [job["spacing_mm"]] * 3,
        "interpolator": "sitkLinear",
        "preCrop": True,
        "additionalInfo": False,
        "minimumROIDimensions": 1,
    }


def each_label(job, extractor, extract_label):
    """For tools that take one label a call: the files are read once for all of them."""
    import SimpleITK as sitk

    if job["filters"]:
        extractor.enableImageTypes(Original={}, LoG={"sigma": list(LOG_SIGMAS_MM)}, Wavelet={})

    def read(source):
        if isinstance(source, str):
            return sitk.ReadImage(source)
        image = sitk.GetImageFromArray(source)
        image.SetSpacing(NATIVE_MM)
        return image

    def extract(image, mask):
        volumes = read(image), read(mask)
        return [extract_label(*volumes, label) for label in job["labels"]]

    return each_case(extract), lambda lesions: [dict(found) for found in lesions]


def decompression(_job):
    """The floor: the two files through the fastest inflater, and nothing else."""
    from isal import igzip

    def inflate(*paths):
        for path in paths:
            with igzip.open(path) as file:
                while file.read(2**19):
                    pass
        return [{}]

    return each_case(inflate), list


def each_case(extract):
    return lambda cases: [row for case in cases for row in extract(*case)]


def peak_megabytes():
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, getrusage would include the parent's peak
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def measure(tool, job):
    logging.disable(logging.WARNING)
    if tool in ("flash-radiomics", "pyradiomics") and (job["dicom"] or job["moran_geary"]):
        sys.exit("reads no RTSTRUCT" if job["dicom"] else "has no Moran's I or Geary's C")
    extract, as_rows = TOOLS[tool](job)
    cases = job["cases"]
    if cases[0][0].endswith(".npy"):
        import numpy as np

        cases = [[np.load(path) for path in case] for case in cases]
    found = extract(cases[:1])
    first_result, times = time.process_time(), []
    for _ in range(job["repeats"]):
        start = time.process_time()
        found = extract(cases)
        times.append(time.process_time() - start)
    megabytes, rows = peak_megabytes(), as_rows(found)
    return {
        "seconds": min(times, default=0),
        "first_result": first_result,
        "megabytes": megabytes,
        "lesions": len(rows),
        "values": {name: float(value) for name, value in rows[0].items()},
    }


TOOLS = {
    "deltarad": deltarad,
    "pictologics": pictologics,
    "flash-radiomics": flash_radiomics,
    "pyradiomics": pyradiomics,
    "decompression": decompression,
}

if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], json.loads(Path(sys.argv[2]).read_text()))))
