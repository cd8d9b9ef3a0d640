"""Synthetic DICOM files, whose headers carry a name and a birth date that must reach no output."""

import imagecodecs
import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

NAME, BIRTH_DATE, RECORD_NUMBER = "Zebedee^Quintus", "19470923", "MRN553311"
SPACING, ORIGIN = (0.7, 0.8, 2.5), (-171.3, -140.9, -310.25)
ENCODERS = {
    uid.JPEGLosslessSV1: lambda pixels: imagecodecs.jpeg8_encode(
        pixels.view(np.uint16), lossless=True, bitspersample=16
    ),
    uid.JPEGLSLossless: lambda pixels: imagecodecs.jpegls_encode(pixels.view(np.uint16)),
    uid.JPEG2000Lossless: lambda pixels: imagecodecs.jpeg2k_encode(
        pixels, codecformat="J2K", reversible=True
    ),
}


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def instance(kind, modality, **attributes):
    dataset = item(
        SOPClassUID=kind,
        SOPInstanceUID=uid.generate_uid(),
        Modality=modality,
        PatientName=NAME,
        PatientBirthDate=BIRTH_DATE,
        PatientID=RECORD_NUMBER,
        PatientSex="M",
        SeriesDescription=f"Chest of {NAME}",
        StudyID="1",
        StudyTime="",
        AccessionNumber="",
    )
    dataset.update(attributes)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def ct_slices(hu, *, spacing=SPACING, origin=ORIGIN, syntax=None, intercept=0, **attributes):
    shared = {
        key: uid.generate_uid() for key in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")
    }
    shared |= {
        "StudyDate": "20200101",
        "SeriesNumber": 2,
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": [spacing[1], spacing[0]],
        "SliceThickness": spacing[2],
        "RescaleIntercept": intercept,
        "RescaleSlope": 1,
        "Manufacturer": "ACME",
        "ConvolutionKernel": "B30f",
    }
    slices = []
    for index, plane in enumerate(hu):
        dataset = instance(uid.CTImageStorage, "CT", **shared | attributes)
        dataset.ImagePositionPatient = [*origin[:2], round(origin[2] + index * spacing[2], 4)]
        stored = (plane - intercept).astype(np.int16)
        dataset.set_pixel_data(stored, "MONOCHROME2", 16)
        if syntax in ENCODERS:
            dataset.PixelData = encapsulate([bytes(ENCODERS[syntax](stored))])
            dataset["PixelData"].VR = "OB"
        if syntax == uid.RLELossless:
            dataset.compress(syntax)
        elif syntax:
            dataset.file_meta.TransferSyntaxUID = syntax
        slices.append(dataset)
    return slices


def save(dataset, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def save_series(slices, folder, *, prefix="IM"):
    """Under shuffled names with no suffix."""
    for number, dataset in zip(np.random.default_rng(0).permutation(len(slices)), slices, strict=True):
        save(dataset, folder / f"{prefix}{number:04}")
    return folder


def rectangle(index, rows, columns, *, spacing=SPACING, origin=ORIGIN):
    """The contour round the pixels `rows[0]:rows[1], columns[0]:columns[1]` of one slice."""
    corners = [(columns[i] - 0.5, rows[j] - 0.5, index) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))]
    return np.array(corners) * spacing + origin


def contours_of(mask, *, spacing=SPACING, origin=ORIGIN):
    from skimage.measure import find_contours

    return [
        np.column_stack([ring[:-1, 1], ring[:-1, 0], np.full(len(ring) - 1, index)]) * spacing + origin
        for index in np.flatnonzero(mask.any(axis=(1, 2)))
        for ring in find_contours(mask[index].astype(float), 0.5)
    ]


def structure_set(regions, scan=None):
    """`regions` has each one's contours by name. `scan` is a slice of the series that it refers to."""
    dataset = instance(uid.RTStructureSetStorage, "RTSTRUCT", SeriesInstanceUID=uid.generate_uid())
    dataset.StructureSetROISequence, dataset.ROIContourSequence = [], []
    for number, (name, contours) in enumerate(regions.items(), start=1):
        drawn = [
            item(
                ContourGeometricType="POINT" if len(points) == 1 else "CLOSED_PLANAR",
                NumberOfContourPoints=len(points),
                ContourData=np.round(points, 3).ravel().tolist(),
            )
            for points in contours
        ]
        dataset.StructureSetROISequence.append(item(ROINumber=number, ROIName=name))
        dataset.ROIContourSequence.append(item(ReferencedROINumber=number, ContourSequence=drawn))
    if scan is not None:
        study = item(RTReferencedSeriesSequence=[item(SeriesInstanceUID=scan.SeriesInstanceUID)])
        dataset.StudyInstanceUID = scan.StudyInstanceUID
        dataset.ReferencedFrameOfReferenceSequence = [
            item(FrameOfReferenceUID=scan.FrameOfReferenceUID, RTReferencedStudySequence=[study])
        ]
    return dataset


def segmentation(masks, names, slices, kind="BINARY", **options):
    """As highdicom writes it."""
    import highdicom
    from pydicom.sr.codedict import codes

    described = [
        highdicom.seg.SegmentDescription(number, name, codes.SCT.Tissue, codes.SCT.Neoplasm, "MANUAL")
        for number, name in enumerate(names, start=1)
    ]
    identity = (uid.generate_uid(), 9, uid.generate_uid(), 1, "ACME", "test", "1", "1")
    return highdicom.seg.Segmentation(slices, np.stack(masks, axis=-1), kind, described, *identity, **options)
