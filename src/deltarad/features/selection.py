"""The lesions that a request's masks name, each on its scan's grid."""

from dataclasses import dataclass, replace
from functools import cached_property

from deltarad.errors import InputError, Problems, lesion_title, listing
from deltarad.features.diameters import Diameters, measure_diameters
from deltarad.features.record import Acquisition, MaskRequest, ScanRequest
from deltarad.features.refusals.recognition import check_header
from deltarad.features.request import open_request
from deltarad.features.views import check_size
from deltarad.imaging.dicom.tilt import UNSHEARED_STEP, with_scans_shear
from deltarad.imaging.geometry import Grid
from deltarad.imaging.limits import MAX_LESIONS_A_MASK
from deltarad.imaging.masks.labels import Label
from deltarad.imaging.masks.references import check_one_space, reference_doubts, within_frame
from deltarad.imaging.masks.segments import MaskFile, Segment
from deltarad.imaging.outline import Outline, place_outline
from deltarad.imaging.readers.volume import Volume, uid_digest
from deltarad.settings.extraction import ExtractionSettings, Perturbation


@dataclass(frozen=True)
class Lesion:
    """An outline and its name. `subject` begins a sentence about it."""

    name: str
    mask_index: int
    subject: str
    outline: Outline
    steps: tuple[str, ...]
    doubts: tuple[str, ...]

    @cached_property
    def diameters(self) -> Diameters:
        return measure_diameters(self.outline)


@dataclass(frozen=True)
class Selection:
    """`grid` is the image's canonical grid. `masks` follow the request's."""

    image: Volume
    grid: Grid
    lesions: tuple[Lesion, ...]
    masks: tuple[MaskFile, ...]

    @property
    def mask_labels(self) -> tuple[tuple[str, ...], ...]:
        return tuple(mask.names for mask in self.masks)

    @property
    def drawn_on(self) -> tuple[tuple[str, ...], ...]:
        return tuple(tuple(map(uid_digest, mask.drawn_on)) for mask in self.masks)

    @property
    def acquisition(self) -> Acquisition:
        return Acquisition(
            self.grid.shape[::-1],
            self.grid.spacing_mm[::-1],
            self.image.details,
            not any(self.image.grid.origin_mm.tolist()),
        )


def select_lesions(
    request: ScanRequest, settings: ExtractionSettings, perturbation: Perturbation | None = None
) -> Selection:
    """Place each requested lesion on its scan, or raise all problems that the header and the masks show."""
    problems = Problems()
    image, masks = open_request(request, settings.modality)
    with problems.gathering():
        check_header(image, settings)
    grid, lesions = image.grid.canonical(), []
    for index, (wanted, mask) in enumerate(zip(request.masks, masks, strict=True)):
        with problems.gathering():
            masks[index] = within_frame(mask, image, wanted.label)
            for segment in _chosen(wanted, masks[index]):
                name = wanted.lesion or segment.name
                subject = f"{lesion_title(name)} of {mask.name} on {image.name} "
                with problems.gathering(subject):
                    outline = place_outline(_read(segment, masks[index], image, grid), grid)
                    check_size(outline, settings, perturbation)
                    steps = (*image.steps, *image.check_box(outline.box), *outline.steps)
                    doubts = (*image.doubts, *outline.doubts, *reference_doubts(segment, image))
                    if wanted.label is not None and segment.has_rim():
                        doubts += ("label has a rim of lower labels, as interpolation leaves",)
                    lesions.append(Lesion(name, index, subject, outline, steps, doubts))
    problems.raise_if_any()
    return Selection(image, grid, tuple(lesions), tuple(masks))


def _read(segment: Segment, mask: MaskFile, image: Volume, grid: Grid) -> Label:
    """Read a segment's voxels. A mask that lost its scan's gantry tilt is given it back."""
    label = segment.read(grid)
    if mask.grid and image.stored_grid and (true := with_scans_shear(label.grid, image.stored_grid)):
        return replace(label, grid=true, steps=(*label.steps, UNSHEARED_STEP))
    return label


def _chosen(wanted: MaskRequest, mask: MaskFile) -> list[Segment]:
    """The segments that a request picks from its mask, if they can be lesions."""
    segments = mask.segments if wanted.label is None else mask.pick(wanted.label)
    if wanted.label is None and mask.is_structure_set and len(segments) > 1 and mask.strays():
        raise InputError(
            f"{mask.name} outlines more than lesions: {listing(mask.names, most=40)}. Pick the lesions "
            "with a label, which is a name or a pattern such as GTV*."
        )
    _check_count(segments, wanted, mask)
    check_one_space(segments, mask)
    if wanted.label is None:
        _refuse_rims(segments, mask)
    return segments


def _check_count(segments: list[Segment], wanted: MaskRequest, mask: MaskFile) -> None:
    if wanted.lesion is not None and len(segments) > 1:
        raise InputError(
            f"{mask.name} has the labels {listing(segment.name for segment in segments)}, so it cannot be "
            f"the one lesion '{wanted.lesion}'. Give a label to say which."
        )
    if len(segments) > MAX_LESIONS_A_MASK:
        raise InputError(
            f"{mask.name} has {len(segments)} labels, over the limit of {MAX_LESIONS_A_MASK} lesions a mask. "
            "If it is a probability map, threshold it; otherwise give the label of each lesion."
        )


def _refuse_rims(segments: list[Segment], mask: MaskFile) -> None:
    if rimmed := [segment.name for segment in segments if segment.has_rim()]:
        raise InputError(
            f"{mask.name} has a thin rim of lower labels round label {listing(rimmed)}, as interpolating a "
            "label map leaves, and the rim would be taken for a lesion. Give the mask as it was drawn, on "
            "any grid, or resample it by nearest neighbour. If the rim is meant, pick the lesions "
            "with a label."
        )
