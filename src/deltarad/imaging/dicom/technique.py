"""What tells the series of one examination apart: region, contrast phase, kernel, slices and sequence.

Descriptions may hold names, so they are only searched for known words, and none of their text is kept.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time

import numpy as np

from deltarad.imaging.dicom.acquisitions import find_acquisitions, mostly_repeats
from deltarad.imaging.dicom.dataset import Dataset
from deltarad.imaging.dicom.details import series_details
from deltarad.imaging.dicom.files import parsing, printable, read_dataset
from deltarad.imaging.dicom.index import Series
from deltarad.imaging.dicom.stack import distinct_slices, heights_of, is_even, levels_of, normal_of
from deltarad.imaging.readers.archive import Opener

UNENHANCED, ARTERIAL, VENOUS, DELAYED, CONTRAST = "unenhanced", "arterial", "venous", "delayed", "contrast"
LEAST_SLICES = 3
TOO_SHORT = f"under {LEAST_SLICES} slices long"
# Of 35 degrees, which is more than any gantry tilts.
_AXIAL_COSINE = 0.82
_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"
_PHASE_ENDS_S = {ARTERIAL: 50, VENOUS: 120, DELAYED: 1800}


def _words(**patterns: str) -> dict[str, re.Pattern[str]]:
    return {name: re.compile(rf"(?<![a-z])(?:{words})(?![a-z])", re.I) for name, words in patterns.items()}


REGIONS = _words(
    head=r"head\w*|brain|skull|sch(?:ä|ae)del|cr[aâ]ne",
    neck=r"(?:head)?neck\w*|hals",
    chest=r"chest\w*|thora\w+|thx|lunge?s?|mediast\w*|cap|tap|whole ?body",
    abdomen=r"abd\w*|chestabd\w*|liver|leber|pancreas|kidneys?|cap|tap|whole ?body",
    pelvis=r"pelv\w*|\w+pelvis|becken|prostate|cap|tap|whole ?body",
)
"""From head to foot."""
_PHASES = _words(
    unenhanced=r"nativ\w*|plain|unenhanced|(?:non?|pre|without|w/?o)[- ]?(?:con(?:trast)?|ce|km)|ncc?t|平扫",
    arterial=r"art|arteri\w+|cta|ctpa|动脉期?",
    venous=r"ven|ven[oö]\w+|portal\w*|pvp?|静脉期?|门脉期?",
    delayed=r"delay\w*|late|equilibrium|excretory|延迟期?",
    contrast=r"contrast|ce|cect|km|gd|gad",
)
_SEQUENCES = _words(
    ADC="e?adc", DWI=r"dwi|diff\w*", FLAIR="flair", STIR="stir|tirm", T1="t1w?", T2="t2w?", PET="pet|suv"
)
_NO_VOLUMES = _words(
    scout=r"scout|topo(?:gram)?|surview|scanogram|locali[sz]er|survey",
    projection=r"mip|min ?ip|max ?ip|vrt|projection",
    report=r"dose ?(?:report|info|record|map)|rtdose|screen ?save|patient protocol",
    tracking=r"(?:pre)?monitoring|smart ?prep|sure ?start|test ?bolus|tracker",
)
_FAULTS = {
    "scout": "a scout",
    "projection": "a projection, such as a MIP",
    "report": "a dose report or a screen capture",
    "tracking": "a bolus-tracking series",
}
_OTHER_WORDS = _words(
    sharp=r"lung|bone|sharp|hr|hrct",
    soft=r"soft|std|standard|smooth|mediast\w*",
    reformat=r"cor|coronal|sag|sagittal|mpr",
    slices=r"thin|thick|axial|ax|tra|phase|\d+(?:[.,p]\d+)? ?mm|[bi]\d\d[fs]|br\d\d",
)
# Siemens numbers its kernels by sharpness. The others are those of Canon, GE, Philips and United Imaging.
_SHARP_KERNEL = re.compile(
    r"[BHIJQU][a-z]?[5-9]\d.*|FC[358]\d.*|.*(LUNG|BONE|EDGE|DETAIL|CHST|SHARP).*|[DEL]|Y[A-F]", re.I
)


@dataclass(frozen=True)
class Technique:
    """How one volume was made, as far as is known. Nothing in it identifies the patient."""

    modality: str = ""
    slices: int = 0
    thickness_mm: float = 0
    length_mm: float = 0
    regions: tuple[str, ...] = ()
    phase: str = ""
    kernel: str = ""
    is_sharp: bool = False
    sequence: str = ""
    is_derived: bool = False
    fault: str = ""
    """What it is, if it is no volume to measure lesions on."""
    acquisition: str = ""
    """Its name, if its series holds several."""

    def __str__(self) -> str:
        facts = (
            self.modality,
            self.sequence,
            f"{self.thickness_mm:.3g} mm" if self.thickness_mm else "",
            f"{self.slices} slices",
            f"kernel {self.kernel}" if self.kernel else "",
            f"{self.phase} phase" if self.phase in _PHASE_ENDS_S else self.phase,
            " and ".join(self.regions),
            f"acquisition {self.acquisition}" if self.acquisition else "",
        )
        return ", ".join(filter(None, facts))


def technique_in(text: str) -> Technique:
    """What the words of a series' description, or of a file's name, say."""
    others = _found(_OTHER_WORDS, text)
    return Technique(
        regions=_found(REGIONS, text),
        phase=next(iter(_found(_PHASES, text)), ""),
        is_sharp="sharp" in others and "soft" not in others,
        sequence=next(iter(_found(_SEQUENCES, text)), ""),
        is_derived="reformat" in others,
        fault=next((_FAULTS[kind] for kind in _found(_NO_VOLUMES, text)), ""),
    )


def without_technique(name: str) -> str:
    """What is left of a name without the words that tell one examination's series apart."""
    name = name.replace("_", " ")
    for words in (_PHASES, _NO_VOLUMES, _OTHER_WORDS, REGIONS):
        for pattern in words.values():
            name = pattern.sub("", name)
    return name


def series_techniques(series: Series) -> list[Technique]:
    """The technique of each of the series' acquisitions. Most series have one."""
    with parsing(series.frames[0].member):
        slices = distinct_slices(series.frames)
        found = [] if is_even(slices) or not mostly_repeats(slices) else find_acquisitions(slices)
        if len(found) < 2 or max(len(one.slices) for one in found) < LEAST_SLICES:
            return [_technique(replace(series, frames=slices))]
        techniques = []
        with Opener() as opener:
            for one in found:
                header = read_dataset(opener, one.slices[0].member, pixels=False)
                assert header is not None
                own = _technique(Series(series.uid, header, one.slices))
                techniques.append(replace(own, acquisition=one.name))
        return techniques


def _found(words: Mapping[str, re.Pattern[str]], text: str) -> tuple[str, ...]:
    return tuple(name for name, pattern in words.items() if pattern.search(text.replace("_", " ")))


def _technique(series: Series) -> Technique:
    header, details, heights = series.header, series_details(series), heights_of(series.frames)
    said = technique_in(printable(header.text("SeriesDescription")))
    count, length_mm = int(levels_of(heights).max()) + 1, float(np.ptp(heights))
    is_mr = details.modality == "MR"
    return Technique(
        modality=details.modality,
        slices=count,
        thickness_mm=details.thickness_mm or length_mm / max(count - 1, 1),
        length_mm=length_mm,
        regions=said.regions or _found(REGIONS, printable(header.text("BodyPartExamined"))),
        phase=_phase(header, said.phase, has_contrast=details.has_contrast),
        kernel=details.kernel,
        is_sharp=bool(_SHARP_KERNEL.fullmatch(details.kernel)) if details.kernel else said.is_sharp,
        sequence=(said.sequence or _weighting(header)) if is_mr else "",
        is_derived="DERIVED" in _image_type(header),
        fault=_fault(series, count) or said.fault,
    )


def _image_type(header: Dataset) -> str:
    return printable(header.text("ImageType")).upper()


def _fault(series: Series, count: int) -> str:
    header = series.header
    modality, corrections = header.text("Modality"), header.text("CorrectedImage")
    is_capture = header.text("SOPClassUID").startswith(_SECONDARY_CAPTURE)
    faults = {
        "a secondary capture": is_capture or header.integer("SamplesPerPixel", 1) != 1,
        TOO_SHORT: count < LEAST_SLICES,
        "a coronal or sagittal reformat": (
            modality != "MR" and abs(normal_of(series.frames[0])[2]) < _AXIAL_COSINE
        ),
        "not corrected for attenuation": modality == "PT" and corrections and "ATTN" not in corrections,
    }
    return technique_in(_image_type(header)).fault or next((name for name in faults if faults[name]), "")


def _phase(header: Dataset, described: str, *, has_contrast: bool) -> str:
    """The contrast phase, by the description or else the delay. Scanners name the agent in every series."""
    if described not in ("", CONTRAST):
        return described
    if not (described or has_contrast):
        return ""
    with suppress(ValueError):
        start, scan = (
            datetime.combine(date.min, time.fromisoformat(header.text(keyword)))
            for keyword in ("ContrastBolusStartTime", "AcquisitionTime")
        )
        delay_s = (scan - start).total_seconds()
        return next((phase for phase, end in _PHASE_ENDS_S.items() if 0 < delay_s <= end), CONTRAST)
    return CONTRAST


def _weighting(header: Dataset) -> str:
    """The weighting of an MRI series, by its image type or else its echo and repetition times."""
    echo_ms = header.number("EchoTime", 0) or header.frame_group(0, "MREchoSequence").number(
        "EffectiveEchoTime", 0
    )
    repetition_ms = header.frame_group(0, "MRTimingAndRelatedParametersSequence").number("RepetitionTime", 0)
    if typed := technique_in(_image_type(header)).sequence:
        return typed
    if not (echo_ms and repetition_ms):
        return ""
    return "T2" if echo_ms >= 60 else "T1" if repetition_ms < 1000 else ""
