"""Several series in a folder, and several acquisitions in a series. A slice's value is its phase."""

import numpy as np
import pytest
from imaging.dicom_builders import ORIGIN, ct_slices, item, save, save_series

from deltarad import InputError
from deltarad.imaging.box import Box
from deltarad.imaging.dicom.choice import ACQUISITION_STEP, OTHER_ACQUISITION_DOUBT
from deltarad.imaging.opening import open_image
from deltarad.imaging.readers.volume import ImageChoice, MaskHints

COUNT = 12
# For phase 1, 2 or 3, and the slice's index.
HEADERS = {
    "number": lambda phase, _: {"AcquisitionNumber": phase},
    "number for each turn": lambda phase, index: {"AcquisitionNumber": 3 * phase + index // 4},
    "temporal position": lambda phase, _: {"TemporalPositionIdentifier": phase, "AcquisitionNumber": 1},
    "echo": lambda phase, index: {"EchoTime": 4.8 * phase, "AcquisitionNumber": index},
    "b-value": lambda phase, _: {"DiffusionBValue": 500.0 * (phase - 1)},
    "image type": lambda phase, _: {"ImageType": ["DERIVED", "PRIMARY", " FIW"[phase]]},
    "time": lambda phase, index: {"AcquisitionTime": f"120{phase}{index:02}"},
    "time, to and fro": lambda phase, index: {"AcquisitionTime": f"120{phase}{30 + (-1) ** phase * index}"},
    "time, odd slices first": lambda phase, index: {"AcquisitionTime": f"12{phase}{index % 2}{index:02}"},
    "time, by position": lambda phase, index: {"AcquisitionTime": f"12{index:02}0{phase}"},
    "order": lambda phase, index: {"InstanceNumber": COUNT * phase + index},
    "order, by position": lambda phase, index: {"InstanceNumber": 3 * index + phase},
}


def phase_of(phase, header=HEADERS["number"], *, first=0, count=COUNT, **attributes):
    origin = (*ORIGIN[:2], ORIGIN[2] + 2.5 * first)
    slices = ct_slices(
        np.full((count, 4, 4), phase), origin=origin, **{"SeriesInstanceUID": "1.2"} | attributes
    )
    for index, dataset in enumerate(slices):
        dataset.update(header(phase, index))
    return slices


def opened(path, *, drawn_on=(), series=(), **choice):
    hints = MaskHints(frozenset(series), frozenset(dataset.SOPInstanceUID for dataset in drawn_on))
    return open_image(path, None, ImageChoice(hints=lambda: hints, **choice))


def phases_in(scan):
    return [slab[0, 0, 0] for _, slab in scan.all_slabs()]


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("kind", HEADERS)
def test_the_mask_or_the_table_picks_an_acquisition(tmp_path, kind, count):
    phases = [phase_of(phase + 1, HEADERS[kind]) for phase in range(count)]
    save_series([dataset for phase in phases for dataset in phase], tmp_path)
    scan = opened(tmp_path, drawn_on=phases[1][4:7])
    assert (phases_in(scan), scan.steps, scan.doubts) == ([2] * COUNT, (ACQUISITION_STEP,), ())
    scan = opened(tmp_path, drawn_on=phases[1][4:7], acquisition="1")
    assert (phases_in(scan), scan.doubts) == ([1] * COUNT, (OTHER_ACQUISITION_DOUBT,))
    for drawn_on in ((), phases[0] + phases[1]):
        with pytest.raises(InputError, match=rf"{count} acquisitions.*acquisition column.*'2' \(.*12 slices"):
            opened(tmp_path, drawn_on=drawn_on)


def test_acquisitions_go_by_their_numbers_and_keep_their_own_headers(tmp_path):
    later = phase_of(7, ContrastBolusAgent="Iomeron", PixelSpacing=[0.5, 0.5])
    save_series(phase_of(4) + later, tmp_path)
    scans = [opened(tmp_path, acquisition=name) for name in "47"]
    assert [(scan.details.has_contrast, scan.grid.spacing_mm[2]) for scan in scans] == [(0, 0.7), (1, 0.5)]
    with pytest.raises(InputError, match=r"does not have the acquisition.*'4' \(acquisition number 4"):
        opened(tmp_path, acquisition="1")


@pytest.mark.parametrize("kind", ["number", "time"])
@pytest.mark.parametrize(("first", "count"), [(0.4, 12), (-1.3, 12), (-3, 18), (2, 7)])
def test_a_phase_that_is_staggered_longer_or_shorter(tmp_path, kind, first, count):
    second = phase_of(2, HEADERS[kind], first=first, count=count)
    save_series(phase_of(1, HEADERS[kind]) + second, tmp_path)
    assert phases_in(opened(tmp_path, drawn_on=second[4:6])) == [2] * count
    assert phases_in(opened(tmp_path, acquisition="1")) == [1] * COUNT


@pytest.mark.parametrize("kind", ["number", "number for each turn", "time", "echo"])
def test_two_phases_half_a_slice_apart_are_not_one_thin_series(tmp_path, kind):
    first, second = (phase_of(at + 1, HEADERS[kind], first=at / 2, SliceThickness=2.5) for at in (0, 1))
    save_series(first + second, tmp_path)
    assert phases_in(opened(tmp_path, drawn_on=second[4:6])) == [2] * COUNT
    assert phases_in(opened(tmp_path, acquisition="1")) == [1] * COUNT
    with pytest.raises(InputError, match="2 acquisitions"):
        opened(tmp_path)


@pytest.mark.parametrize(
    ("modality", "thickness", "number"),
    [
        ("CT", 5, lambda at: 1),
        ("CT", 5, lambda at: at // 2),
        ("CT", 2.5, lambda at: at % 2),
        ("MR", 5, lambda at: at % 2),
    ],
    ids=["overlapping", "a number for each turn", "interleaved and not overlapping", "odd slices first"],
)
def test_one_volume_is_not_taken_for_two_phases(tmp_path, modality, thickness, number):
    slices = phase_of(
        1, lambda _, at: {"AcquisitionNumber": number(at)}, SliceThickness=thickness, Modality=modality
    )
    assert opened(save_series(slices, tmp_path), modality=modality.lower()).grid.shape[0] == COUNT


def test_a_short_second_phase_matters_only_where_it_lies(tmp_path):
    scan = opened(save_series(phase_of(1) + phase_of(2, first=7, count=4), tmp_path))
    assert scan.check_box(Box((1, 0, 0), (6, 2, 2))) == ()
    with pytest.raises(InputError, match=r"repeat a position.*acquisition column.*'2' \("):
        scan.check_box(Box((1, 0, 0), (8, 2, 2)))


@pytest.mark.parametrize("overlap", [0, 2])
def test_consecutive_parts_are_one_volume(tmp_path, overlap):
    lower = phase_of(1)
    scan = opened(save_series(lower + phase_of(2, first=COUNT - overlap), tmp_path), drawn_on=lower)
    phases = phases_in(scan)
    assert (len(phases), phases[0], phases[-1]) == (2 * COUNT - overlap, 1, 2)
    assert ACQUISITION_STEP not in scan.steps


def test_interleaved_parts_with_a_missing_slice_are_one_volume(tmp_path):
    slices = phase_of(1, lambda _, index: {"AcquisitionNumber": index % 3}, count=18)
    assert opened(save_series(slices[:4] + slices[5:], tmp_path)).grid.shape[0] == 18


def test_only_the_mask_can_tell_phases_with_equal_headers_apart(tmp_path):
    first, second = (phase_of(phase, lambda _, index: {"InstanceNumber": index}) for phase in (1, 2))
    save_series(first + second, tmp_path)
    assert phases_in(opened(tmp_path, drawn_on=second)) == [2] * COUNT
    assert phases_in(opened(tmp_path, drawn_on=second[3:6]))[3:6] == [2] * 3
    with pytest.raises(InputError, match="13 slices that repeat a position"):
        opened(tmp_path)


@pytest.mark.parametrize("is_stated", [True, False])
def test_phases_in_one_multiframe_file(tmp_path, is_stated):
    whole = phase_of(1)[0]
    whole.set_pixel_data(np.tile(np.int16([1, 2]), COUNT).repeat(16).reshape(-1, 4, 4), "MONOCHROME2", 16)
    whole.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, index])],
            FrameContentSequence=[item(TemporalPositionIndex=3 - phase if is_stated else 1)],
        )
        for index in range(COUNT)
        for phase in (1, 2)
    ]
    path = save(whole, tmp_path / "whole.dcm")
    assert phases_in(opened(path, acquisition="2")) == [1 if is_stated else 2] * COUNT
    with pytest.raises(InputError, match="2 acquisitions"):
        opened(path, drawn_on=[whole])


def test_the_modality_picks_among_series_of_the_masks_frame_of_reference(tmp_path):
    kinds = [
        ("CT", "1.9", ""),
        ("PT", "1.9", "ATTN"),
        ("PT", "1.9", ""),
        ("PT", "1.8", "ATTN"),
        ("MR", "1.7", ""),
    ]
    for number, (modality, space, corrected) in enumerate(kinds, start=1):
        header = {"Modality": modality, "FrameOfReferenceUID": space, "CorrectedImage": ["DECY", corrected]}
        header |= {"Units": "GML", "SUVType": "BW", "RescaleIntercept": 0} if modality == "PT" else {}
        save_series(phase_of(number, SeriesInstanceUID=f"1.{number}", **header), tmp_path / str(number))
    scan = opened(tmp_path, series=["1.1"], modality="pet")
    assert (phases_in(scan)[0], scan.frame_of_reference) == (2, "1.9")
    assert phases_in(opened(tmp_path, series=["1.2"], modality="ct"))[0] == 1
    assert phases_in(opened(tmp_path, modality="mr"))[0] == 5
    with pytest.raises(InputError, match="holds 2 series"):
        opened(tmp_path, modality="pet")
