"""What a folder of DICOM files holds, from the headers alone: series of slices, and outlines."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath

from deltarad.arrays import Floats
from deltarad.errors import InputError
from deltarad.imaging.dicom.dataset import Dataset
from deltarad.imaging.dicom.files import PIXEL_KEYWORDS, parsing, read_dataset, refuse_remnant
from deltarad.imaging.readers.archive import Member, Opener

# JPEG baseline and extended; then JPEG-LS near-lossless, and the kinds of JPEG 2000 that allow loss.
_ALWAYS_LOSSY = tuple(f"1.2.840.10008.1.2.4.{number}" for number in (50, 51))
_PERHAPS_LOSSY = tuple(f"1.2.840.10008.1.2.4.{number}" for number in (81, 91, 93, 203))
_PLACE_KEYWORDS = (
    ("PlanePositionSequence", "ImagePositionPatient"),
    ("PlaneOrientationSequence", "ImageOrientationPatient"),
    ("PixelMeasuresSequence", "PixelSpacing"),
)
OUTLINE_MODALITIES = ("RTSTRUCT", "SEG")
_NOT_SCANS = ("RTDOSE", "RTIMAGE")
# The classes of CT, MR and PET images. MR spectroscopy (4.2) has no pixels.
_IMAGE_CLASS = re.compile(r"1\.2\.840\.10008\.5\.1\.4\.1\.1\.(?!4\.2$)(2|4|128|130)(\.\d)?")
_CAPTURE_CLASS = "1.2.840.10008.5.1.4.1.1.7"
# A name may be a UID, whose last number is no suffix.
_SUFFIX = re.compile(r"\.[a-z][a-z0-9]{0,4}$")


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
    """The slices that share a Series Instance UID. `header` is that of its first file."""

    uid: str
    header: Dataset
    frames: list[Frame] = field(default_factory=list)

    @property
    def frame_of_reference(self) -> str:
        return self.header.text("FrameOfReferenceUID")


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
    damaged: dict[str, str] = field(default_factory=dict)
    """What is wrong with each damaged file, and the UID of its series, which is empty if not known."""

    def damage_to(self, series: Series) -> list[str]:
        """What is wrong with the files that belong to the series, or may do."""
        return [problem for problem, uid in self.damaged.items() if uid in ("", series.uid)]


# Scans that share one folder would otherwise each read the headers of all the others. Two are kept,
# since a patient's two scans are opened in turn.
@lru_cache(maxsize=2)
def index_files(members: tuple[Member, ...]) -> Index:
    """`build_index`, remembered while the files stay as they are."""
    return build_index(members)


def build_index(members: Iterable[Member]) -> Index:
    """Read the header of each file, and sort the files into series, outlines, others and damaged ones."""
    index = Index()
    with Opener() as opener:
        for member in members:
            with _noting_damage(index):
                _add(index, member, read_dataset(opener, member, pixels=False))
        for member in _named_like_slices(index):
            with _noting_damage(index):
                refuse_remnant(opener, member)
    return index


@contextmanager
def _noting_damage(index: Index) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        index.damaged |= dict.fromkeys(error.problems, "")


def _named_like_slices(index: Index) -> list[Member]:
    """The files that are not DICOM, but are numbered and have the suffix of the slices beside them.

    An export may also hold files that are rightly empty, such as `LOCKFILE` or `log1.txt`.
    """
    numbered = [member for member in index.others if re.search(r"\d", _name(member))]
    if not numbered:
        return []
    slices = {_folder_and_suffix(frame.member) for one in index.series.values() for frame in one.frames}
    return [member for member in numbered if _folder_and_suffix(member) in slices]


def _name(member: Member) -> str:
    return (PurePosixPath(member.inner) if member.inner else member.path).name.lower()


def _folder_and_suffix(member: Member) -> tuple[str, str]:
    return member.folder, "".join(_SUFFIX.findall(_name(member)))


def series_of_file(opener: Opener, member: Member) -> Series | None:
    """The slices in one file, or None if it holds none."""
    index = Index()
    _add(index, member, read_dataset(opener, member, pixels=False))
    return next(iter(index.series.values()), None)


def _add(index: Index, member: Member, header: Dataset | None) -> None:
    if header is None:
        index.others.append(member)
        return
    with parsing(member):
        modality = header.text("Modality")
        if modality in OUTLINE_MODALITIES:
            index.outlines.append(OutlineFile(member, modality, header.text("StudyInstanceUID")))
            return
        is_scan = modality not in _NOT_SCANS and "LOCALIZER" not in header.text("ImageType")
        series = header.text("SeriesInstanceUID")
        if is_scan and _lacks_pixels(header):
            problem = (
                f"{member} is an incomplete DICOM file: it ends before its pixels. Copy or export it again."
            )
            index.damaged[problem] = series
        elif is_scan and (frames := list(frames_of(member, header))):
            index.series.setdefault(series, Series(series, header)).frames += frames


def _lacks_pixels(header: Dataset) -> bool:
    """Whether the file is an image without pixels. One that is cut between two elements parses well."""
    if any(keyword in header for keyword in PIXEL_KEYWORDS):
        return False
    # The class decides, since scanners put raw data and private objects into the series of their images.
    if sop_class := header.text("SOPClassUID") or header.stored_class:
        # A secondary capture is seldom a slice, so it counts only against a series that it names.
        is_capture = f"{sop_class}.".startswith(f"{_CAPTURE_CLASS}.") and bool(
            header.text("SeriesInstanceUID")
        )
        return is_capture or bool(_IMAGE_CLASS.fullmatch(sop_class))
    return header.text("Modality") in ("", "CT", "MR", "PT") and "DirectoryRecordSequence" not in header


def frames_of(member: Member, header: Dataset) -> Iterator[Frame]:
    """Yield each frame of a file that states its position, orientation and pixel size."""
    instance, is_lossy = header.text("SOPInstanceUID"), _is_lossy(header)
    is_multiframe = "PerFrameFunctionalGroupsSequence" in header
    for number in range(len(header.items("PerFrameFunctionalGroupsSequence")) if is_multiframe else 1):
        position, orientation, pixel_mm = (
            (header.frame_group(number, group) if is_multiframe else header).numbers(keyword)
            for group, keyword in _PLACE_KEYWORDS
        )
        if (len(position), len(orientation), len(pixel_mm)) == (3, 6, 2):
            yield Frame(member, number, instance, position, orientation, pixel_mm, is_lossy)


def _is_lossy(header: Dataset) -> bool:
    """Whether the pixels were ever compressed with loss. Not every writer sets the flag for that."""
    flag, syntax = header.text("LossyImageCompression"), header.syntax
    return flag == "01" or syntax in _ALWAYS_LOSSY or (syntax in _PERHAPS_LOSSY and flag != "00")
