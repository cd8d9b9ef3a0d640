"""A study of PET or MRI, from its files to its report and its model."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import SimpleITK
from imaging.builders import lesion_of, nodule, write
from imaging.dicom_builders import contours_of, ct_slices, save, save_series, structure_set
from scan_studies import write_image, write_scan_study
from scipy.ndimage import gaussian_filter

import deltarad
from deltarad.cohort.acquisition import UPTAKE, summarise_acquisition
from deltarad.cohort.lesion_table import Visit
from deltarad.criteria.readings import Role
from deltarad.errors import WHOLE_STUDY, InputError
from deltarad.features.record import Acquisition
from deltarad.imaging.readers.volume import SeriesDetails
from deltarad.settings.extraction import ExtractionSettings
from deltarad.settings.loading import load_settings
from deltarad.study.folder import open_study
from deltarad.study.lesions.lesion import Lesion, Observation
from deltarad.study.lesions.model_remedies import for_stored_model
from deltarad.study.lesions.review import review_patients
from deltarad.study.loading import load_study

OF_CT = re.compile(r"\bHU\b|Hounsfield|\bCT\b|mean_hu")
LEVELS = {"pet": (7, 1), "mr": (600, 300)}


def write_study(folder, modality):
    write_scan_study(folder)
    random, (lesion, background) = np.random.default_rng(1), LEVELS[modality]
    for path in sorted(folder.glob("*mask.nii.gz")):
        mask = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path))
        image = gaussian_filter(np.where(mask, lesion * random.uniform(0.8, 1.2), background), 0.8)
        image *= np.exp(random.normal(0, 0.05, mask.shape))
        write_image(path.with_name(path.name.replace("mask", "image")), image.astype(np.float32))
    with (folder / "study.toml").open("a") as file:
        file.write(f'[extraction]\nmodality = "{modality}"\n')
    return folder


@pytest.fixture(scope="module", params=LEVELS)
def analysed(request, tmp_path_factory):
    home = tmp_path_factory.mktemp(request.param)
    study = write_study(home / "study", request.param)
    deltarad.run(study, home / "results", jobs=1)
    scored = deltarad.predict(home / "results" / "model.json", study, home / "scored", jobs=1)
    return request.param, home, scored


def test_nothing_of_ct_is_in_the_results(analysed):
    modality, home, scored = analysed
    assert list(scored.refused) == ["025"]
    for path in (*home.glob("results/**/*"), *home.glob("scored/**/*")):
        if path.suffix in (".html", ".csv", ".md", ".txt"):
            text = re.sub(r"base64,[^\"')]*", "", path.read_text(encoding="utf-8"))
            assert not OF_CT.findall(text), path
    report = (home / "results" / "report.html").read_text(encoding="utf-8")
    assert {"pet": "bins 0.25 SUV wide from 0 SUV", "mr": "z-scored over the tissue"}[modality] in report
    lesions = pd.read_csv(home / "results" / "lesions.csv")
    assert ("suv_peak" in lesions, "mean_intensity" in lesions) == (modality == "pet", modality == "mr")


def test_the_model_states_what_became_of_the_intensities(analysed):
    model = deltarad.load_model(analysed[1] / "results" / "model.json")
    assert model.extraction.intensities == {"pet": "native", "mr": "z-score"}[analysed[0]]


@pytest.mark.parametrize("analysed", ["mr"], indirect=True)
def test_a_scanner_that_the_model_has_not_seen_gives_a_warning(analysed, tmp_path):
    model, source = deltarad.load_model(analysed[1] / "results" / "model.json"), analysed[1] / "study"
    scans = pd.read_csv(source / "scans.csv", dtype=str).query("patient in ('001', '002')")
    for row in scans.itertuples():
        values = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(source / row.image)).astype(np.int16)
        header = {
            "Modality": "MR",
            "PatientID": row.patient,
            "Manufacturer": "Acme",
            "ManufacturerModelName": row.patient,
        }
        slices = ct_slices(values, spacing=(1.5, 1.5, 2), origin=(0, 0, 0), **header)
        scans.loc[row.Index, ["image", "mask"]] = (
            str(save_series(slices, tmp_path / f"mr{row.Index}")),
            str(source / row.mask),
        )
    scans.to_csv(tmp_path / "scans.csv", index=False)
    pd.DataFrame({"patient": ["001", "002"], "age": 60}).to_csv(tmp_path / "patients.csv", index=False)
    for counts, expected in (({"ACME 001": 26}, [False, True]), ({"Not recorded": 26}, [False, False])):
        known = model.model_copy(
            update={"card": model.card.model_copy(update={"acquisition": {"Scanner": counts}})}
        )
        found = deltarad.predict(known, tmp_path, tmp_path / "scored", jobs=1).predictions
        assert found.probability.notna().all()
        assert found.warning.str.contains("this scanner.*Acme 002").tolist() == expected


def test_maps_are_treated_alike_in_dicom_and_nifti(tmp_path):
    study = write_study(tmp_path, "mr")
    scans = pd.read_csv(study / "scans.csv", dtype=str).query("timepoint == 'T0'")

    def with_maps_in_dicom(rows, **extraction):
        for row, name in scans.image[rows].items():
            values = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(study / name)).astype(np.int16)
            header = {"Modality": "MR", "ImageType": ["DERIVED", "PRIMARY", "ADC"], "PatientID": name}
            slices = ct_slices(values, spacing=(1.5, 1.5, 2), origin=(0, 0, 0), **header)
            scans.loc[row, "image"] = save_series(slices, study / f"map{row}").name
        scans.to_csv(study / "scans.csv", index=False)
        return load_study(open_study(study, {"extraction": {"families": "statistics", **extraction}}))

    (mixed,) = with_maps_in_dicom(scans.patient < "002").problems.errors
    assert "2 of the 26 patients are quantitative maps" in mixed.message
    assert not with_maps_in_dicom(scans.patient == "", intensities="native").problems.errors
    every = with_maps_in_dicom(scans.patient >= "002")
    assert (every.problems.errors, every.settings.extraction.intensities) == ([], "native")


def test_the_model_refuses_a_ct_by_its_values_and_a_study_that_states_it(analysed, tmp_path):
    model, study = analysed[1] / "results" / "model.json", write_scan_study(tmp_path / "ct")
    scored = deltarad.predict(model, study, tmp_path / "scored", jobs=1)
    assert scored.predictions.probability.isna().all()
    assert "air or fat in a CT" in (reason := scored.refused["001"][0])
    assert "The model was trained on" in reason and not re.search(r"extraction|modality =|check_hu", reason)
    (study / "study.toml").write_text('[extraction]\nmodality = "ct"\n')
    with pytest.raises(InputError, match='modality is "ct", but the model is of'):
        deltarad.predict(model, study, tmp_path / "again", jobs=1)


def test_a_models_refusal_keeps_the_remedies_that_need_no_setting():
    def worded(remedy):
        return for_stored_model(f"a.nii is too large. {remedy}", ExtractionSettings()).split(". ")[1:]

    assert worded("Crop it.") == ["Crop it."]
    kept, instead = worded("Crop it, or set a larger spacing_mm.")
    assert kept == "Crop it" and instead.startswith("The model was trained on CT")
    assert worded("Raise spacing_mm. Crop it. Only for bone, set check_hu = false.") == [kept, instead]


def test_only_a_change_of_uptake_time_over_15_minutes_is_flagged():
    series = SeriesDetails("", "", "", "", "", 3, False, "", modality="PT")
    minutes = {"late": (52, 68), "alike": (60, 75), "unknown": (60, None)}
    items = summarise_acquisition(
        {
            (patient, visit): [Acquisition((9, 9, 9), (4, 4, 3), replace(series, uptake_minutes=one))]
            for patient, own in minutes.items()
            for visit, one in zip(Visit, own, strict=True)
        }
    )
    (uptake,) = (item for item in items if item.name == UPTAKE)
    assert (uptake.changed, uptake.compared) == ({"late": "52 to 68 min"}, 2)
    assert uptake.followup == {"50 to 70 min": 1, "Over 70 min": 1, "Not recorded": 1}
    record = replace(
        lesion_of(*nodule(), spacing_mm=(1, 1, 1)), doubts=("the scan was compressed with loss",)
    )
    lesions = [
        Lesion(patient, "1", Role.TARGET, {"T0": Observation(patient, WHOLE_STUDY, record=record)})
        for patient in minutes
    ]
    late, alike, _ = review_patients(lesions, {}, items)
    assert (late.doubts[0].split(".")[0], alike.doubts) == ("Uptake time changed from 52 to 68 min", [])
    assert "At baseline: the scan was compressed with loss" in alike.lesions[0].doubts


@pytest.mark.parametrize(
    ("attributes", "modality", "keeps_values"),
    [
        ({}, "ct", True),
        ({"Modality": "PT"}, "pet", True),
        ({"Modality": "MR"}, "mr", False),
        ({"Modality": "MR", "ImageType": ["DERIVED", "PRIMARY", "ADC"]}, "mr", True),
    ],
)
def test_init_takes_the_modality_from_the_headers(tmp_path, attributes, modality, keeps_values):
    (image, mask), visit = nodule(), tmp_path / "001" / "baseline"
    save_series(ct_slices(image, **attributes), visit / "scan")
    write(mask, visit / "mask.nii.gz")
    assert len(deltarad.init(tmp_path).scans) == 1
    extraction = load_settings(tmp_path / "study.toml").extraction
    assert (extraction.modality, extraction.keeps_values) == (modality, keeps_values)


def test_init_takes_the_series_of_a_pet_ct_that_the_mask_refers_to(tmp_path):
    (image, mask), visit = nodule(), tmp_path / "001" / "baseline"
    save_series(ct_slices(image), visit / "ct")
    save_series(pet := ct_slices(image, Modality="PT"), visit / "pet")
    save(structure_set({"GTV": contours_of(mask)}, pet[0]), visit / "outlines.dcm")
    draft = deltarad.init(tmp_path)
    assert draft.scans.image.tolist() == ["001/baseline/pet"]
    assert load_settings(tmp_path / "study.toml").extraction.modality == "pet"
    assert "its modality is CT, and the study's is PET" in draft.unplaced[0]
