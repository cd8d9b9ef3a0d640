"""What a folder of DICOM files holds, from the headers alone: series of slices, and outlines."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from pydicom import Dataset, uid

from deltarad.arrays import Floats
from deltarad.errors import InputError
from deltarad.imaging.dicom.files import code, frame_item, numbers, parsing, read_dataset
from deltarad.imaging.readers.archive import Member, Opener

IMAGE_TYPE, INSTANCE, MODALITY, STUDY, SERIES = 0x00080008, 0x00080018, 0x00080060, 0x0020000D, 0x0020000E
POSITION, ORIENTATION, PIXEL_SPACING = 0x00200032, 0x00200037, 0x00280030
_PER_FRAME_GROUPS, _FRAME_OF_REFERENCE, _LOSSY_COMPRESSION = 0x52009230, 0x00200052, 0x00282110
_ALWAYS_LOSSY = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
_PERHAPS_LOSSY = (uid.JPEGLSNearLossless, uid.JPEG2000, uid.JPEG2000MC, uid.HTJ2K)
OUTLINE_MODALITIES = ("RTSTRUCT", "SEG")
_NOT_SCANS = ("RTDOSE", "RTIMAGE")


@dataclass(frozen=True)
class Frame:
    """One slice. `number` counts from 0 within its file."""

    member: Member
    number: int
    instance: str
    position_mm: Floats
    orientation: Floats
    pixel_mm: Floats
    is_lossy: bool = False


@dataclass
class Series:
    """`header` is that of its first file."""

    uid: str
    header: Dataset
    frames: list[Frame] = field(default_factory=list)

    @property
    def frame_of_reference(self) -> str:
        return code(self.header, _FRAME_OF_REFERENCE)


@dataclass(frozen=True)
class OutlineFile:
    member: Member
    modality: str
    study: str


@dataclass
class Index:
    series: dict[str, Series] = field(default_factory=dict)
    outlines: list[OutlineFile] = field(default_factory=list)
    others: list[Member] = field(default_factory=list)
    """Files that are not DICOM."""
    damaged: list[str] = field(default_factory=list)


# Scans that share one folder would otherwise each read the headers of all the others. Two are kept,
# since a patient's two scans are opened in turn.
@lru_cache(maxsize=2)
def index_files(members: tuple[Member, ...]) -> Index:
    index = Index()
    with Opener() as opener:
        for member in members:
            try:
                _add(index, member, read_dataset(opener, member, stop_before_pixels=True))
            except InputError as error:
                index.damaged += error.problems
    return index


def series_of_file(opener: Opener, member: Member) -> Series | None:
    """The slices in one file, or None if it holds none."""
    index = Index()
    _add(index, member, read_dataset(opener, member, stop_before_pixels=True))
    return next(iter(index.series.values()), None)


def _add(index: Index, member: Member, header: Dataset | None) -> None:
    if header is None:
        index.others.append(member)
        return
    with parsing(member):
        modality = code(header, MODALITY)
        if modality in OUTLINE_MODALITIES:
            index.outlines.append(OutlineFile(member, modality, code(header, STUDY)))
            return
        is_scan = modality not in _NOT_SCANS and "LOCALIZER" not in code(header, IMAGE_TYPE)
        frames = list(frames_of(member, header)) if is_scan else []
        series = code(header, SERIES)
        if frames:
            index.series.setdefault(series, Series(series, header)).frames += frames


def frames_of(member: Member, header: Dataset) -> Iterator[Frame]:
    """Nothing for a file that has no place in the patient."""
    instance, is_lossy = code(header, INSTANCE), _is_lossy(header)
    is_multiframe = _PER_FRAME_GROUPS in header
    for number in range(len(header.PerFrameFunctionalGroupsSequence) if is_multiframe else 1):
        position, orientation, pixel_mm = (
            numbers(frame_item(header, number, sequence) if is_multiframe else header, tag)
            for sequence, tag in (
                ("PlanePositionSequence", POSITION),
                ("PlaneOrientationSequence", ORIENTATION),
                ("PixelMeasuresSequence", PIXEL_SPACING),
            )
        )
        if (len(position), len(orientation), len(pixel_mm)) == (3, 6, 2):
            yield Frame(member, number, instance, position, orientation, pixel_mm, is_lossy)


def _is_lossy(header: Dataset) -> bool:
    """The flag outlives decompression, but not every writer sets it."""
    flag, syntax = code(header, _LOSSY_COMPRESSION), header.file_meta.TransferSyntaxUID
    return flag == "01" or syntax in _ALWAYS_LOSSY or (syntax in _PERHAPS_LOSSY and flag != "00")
