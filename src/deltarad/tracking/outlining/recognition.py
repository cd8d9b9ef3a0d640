"""The network knows CT alone, so any other scan is refused."""

import math

from deltarad.errors import InputError
from deltarad.features.refusals.recognition import check_header, check_values
from deltarad.imaging.outline import Outline
from deltarad.imaging.readers.volume import Volume
from deltarad.imaging.summarising import summarise
from deltarad.imaging.whole_scan import WholeScan
from deltarad.settings.extraction import ExtractionSettings

_SAMPLES_A_SIDE = 40
# The rules go on to name settings of a study that would let the scan pass. None does so here.
_STUDY_ADVICE = " A study of "


def check_is_ct(image: Volume, scan: WholeScan, outline: Outline) -> None:
    """Apply the rules by which extraction knows a CT in HU. Some of them look at the lesion."""
    grid, settings = scan.grid, ExtractionSettings()
    sample = scan.values[tuple(slice(None, None, math.ceil(side / _SAMPLES_A_SIDE)) for side in grid.shape)]
    scan_mm3 = math.prod(grid.shape) * math.prod(grid.spacing_mm)
    summary = summarise(sample.ravel(), scan_mm3=scan_mm3, is_normalised=False)
    mean = float(scan.values[outline.box.slices].mean(where=outline.inside, dtype=float))
    try:
        check_header(image, settings)
        check_values(image, summary, [mean], settings, is_array=False)
    except InputError as error:
        reason = str(error).partition(_STUDY_ADVICE)[0]
        raise InputError(f"{reason} Outlines are proposed only on CT.") from error
