"""Thinned JPEG 2000 streams against the whole ones, and convolution against SciPy's."""

from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
from imaging.builders import assert_identical, lesion_of, volume
from imaging.dicom_builders import ct_slices, save_series
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate, get_frame
from scipy.ndimage import convolve1d

from deltarad.imaging.dicom import pixels
from deltarad.imaging.dicom.jpeg2000.codestream import thinned
from deltarad.imaging.filters.convolution import convolve


def encoded(values, **options):
    Image.fromarray(values).save(file := BytesIO(), "JPEG2000", **{"no_jp2": True} | options)
    return file.getvalue()


def noise(random, shape):
    """With flat parts, whose code-blocks are empty, or join only in a later layer."""
    values = random.integers(0, 2 ** random.integers(4, 17), shape).astype(np.uint16)
    values[: shape[0] // 4] = 2**15
    return values


@pytest.mark.parametrize("seed", range(60))
def test_a_thinned_stream_has_the_same_pixels_within_its_windows(seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(130, 200, 2).tolist())
    data = encoded(
        noise(random, shape),
        irreversible=bool(seed % 2),
        progression=("LRCP", "RLCP", "RPCL", "PCRL", "CPRL")[seed % 5],
        quality_layers=([0], [40, 8, 0], [30, 3])[seed % 3],
        num_resolutions=int(random.integers(2, 7)),
        codeblock_size=tuple((2 ** random.integers(2, 6, 2)).tolist()),
        plt=seed % 7 == 0,
    )
    starts = random.integers(0, shape, (2, 2)).tolist()
    windows = [tuple(slice(at, at + int(random.integers(1, 20))) for at in start) for start in starts]
    whole, part = map(imagecodecs.jpeg2k_decode, (data, thinned(data, shape, windows)))
    assert all(np.array_equal(whole[window], part[window]) for window in windows)
    assert not np.array_equal(whole, part)


@pytest.mark.parametrize(
    "options", [{"tile_size": (64, 64)}, {"precinct_size": (64, 64)}, {"no_jp2": False}, {"cut": 9}]
)
def test_an_unusual_or_damaged_stream_is_left_to_the_decoder(options):
    data = encoded(noise(np.random.default_rng(0), (150, 150)), **options)
    data = data[: -2 - options.get("cut", 0)] + data[-2:]
    assert thinned(data, (150, 150), [np.s_[0:5, 0:5]]) == data


@pytest.mark.parametrize("case", ["plain", "tissue has the padding value", "twelve bits in a wider stream"])
def test_a_lesion_in_a_jpeg_2000_series_is_as_in_the_plain_one(tmp_path, monkeypatch, case):
    hu = np.random.default_rng(0).normal(0, 40, (6, 150, 300)).astype(np.int16)
    hu[:, :20] = -1000
    mask = np.zeros(hu.shape, np.uint8)
    mask[1:5, 120:135, 30:45] = 1
    plain, packed = ct_slices(hu), ct_slices(hu, syntax=uid.JPEG2000Lossless)
    for one, other, plane in zip(plain, packed, hu, strict=True):
        if "padding" in case:
            one.add_new("PixelPaddingValue", "SS", 0)
            other.add_new("PixelPaddingValue", "SS", 0)
        if "twelve" in case:
            other.PixelData, other.BitsStored = encapsulate([encoded(plane.view(np.uint16) & 0xFFF)]), 12
            other.HighBit = 11
    calls = []
    monkeypatch.setattr(pixels, "thinned", lambda *given: calls.append(1) or thinned(*given))
    found = lesion_of(save_series(packed, tmp_path / "packed"), volume(mask))
    assert_identical(found, lesion_of(save_series(plain, tmp_path / "plain"), volume(mask)))
    assert bool(calls) == ("twelve" not in case)


@pytest.mark.parametrize(
    ("boundary", "mode"),
    [("mirror", "reflect"), ("nearest", "nearest"), ("zero", "constant"), ("periodic", "wrap")],
)
def test_convolution_is_scipys(boundary, mode):
    random = np.random.default_rng(0)
    values = random.normal(size=(5, 40, 33))
    for axis in range(3):
        for taps in (1, 3, 9, 13):
            weights, keep = (
                random.normal(size=taps),
                slice(int(random.integers(3)), int(random.integers(3, 6))),
            )
            expected = convolve1d(values, weights, axis, mode=mode)[(slice(None),) * axis + (keep,)]
            assert np.allclose(convolve(values, weights, axis, boundary, keep), expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize("name", ["JPEG2000", "693_J2KI", "J2K_pixelrep_mismatch"])
def test_streams_of_other_encoders(name):
    dataset = pydicom.dcmread(Path(pydicom.__file__).parent / "data" / "test_files" / f"{name}.dcm")
    data, window = get_frame(dataset.PixelData, 0, number_of_frames=1), np.s_[200:240, 90:120]
    data = data[: data.rindex(b"\xff\xd9") + 2]
    thin = thinned(data, (dataset.Rows, dataset.Columns), [window])
    assert len(thin) < len(data)
    assert np.array_equal(imagecodecs.jpeg2k_decode(thin)[window], imagecodecs.jpeg2k_decode(data)[window])
