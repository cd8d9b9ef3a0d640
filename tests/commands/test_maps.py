"""`deltarad maps`: its files and page, from a scan and from a model."""

import html
import re
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from manual import blocks, commands, follow
from scan_studies import balls, write_image
from studies import save_blank

import deltarad
from deltarad import InputError
from deltarad.modelling.formula import Formula
from deltarad.modelling.model import InputLayout, Model, OutcomeNames
from deltarad.modelling.terms import FeatureInput, RadscoreTerm, Signature
from deltarad.report.figures.saving import save_figure
from deltarad.settings.extraction import ExtractionSettings
from deltarad.settings.visits import VisitSettings

EXTRACTION = {"grey_levels": "10 HU", "spacing_mm": 2}
SIGNATURE = {"morph_volume": 1, "cm_contrast_3D_avg": -1, "stat_mean": 1, "szm_sze_3D": 1, "ih_entropy": 1}


def model_of(weights, extraction=EXTRACTION):
    unlimited = {"if_missing": 0, "if_vanished": None, "low": None, "high": None}
    inputs = [FeatureInput(feature=name, is_size=False, change="absolute", **unlimited) for name in weights]
    signature = Signature(intercept=0, inputs=inputs, coefficients=list(weights.values()))
    return Model(
        deltarad="0.2.0",
        name="delta-TL-signature",
        synthetic=True,
        outcome=OutcomeNames(column="outcome", event="progression", other="none"),
        extraction=extraction and ExtractionSettings(**extraction),
        layout=InputLayout(
            patient="patient", diameter="long_axis_mm", volume="volume_mm3", visits=VisitSettings()
        ),
        formula=Formula(
            timing="delta",
            approach="TL",
            signature=signature,
            intercept=0,
            terms=[RadscoreTerm(coefficient=1)],
        ),
        threshold=0.5,
    )


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    """Patient 017's first lesion gains 100 HU, and the second vanishes. Patient 018's files are lost."""
    monkeypatch.chdir(tmp_path)
    (folder := Path("my-study")).mkdir()
    random, rows = np.random.default_rng(0), []
    for visit, mask, hu in (("baseline", balls(9, 6), 30), ("followup", balls(7, 0), 130)):
        paths = {kind: f"Jane_Doe_{visit}_{kind}.nii.gz" for kind in ("image", "mask")}
        image = np.where(mask, hu, -800) + random.normal(0, 20, mask.shape)
        write_image(folder / paths["image"], image.astype(np.int16), (-20, 10, 35))
        write_image(folder / paths["mask"], mask, (-20, 10, 35))
        rows += [{"patient": "017", "timepoint": visit, **paths}]
        rows += [{"patient": "018", "timepoint": visit, "image": "lost.nii", "mask": "lost_mask.nii"}]
    rows.append({"patient": "017", "timepoint": "followup", "lesion": "2", "state": "vanished"})
    pd.DataFrame(rows).to_csv(folder / "scans.csv", index=False)
    (folder / "patients.csv").write_text("patient,age\n017,60\n018,70\n")
    shutil.copy(folder / "Jane_Doe_baseline_image.nii.gz", "ct.nii.gz")
    shutil.copy(folder / "Jane_Doe_baseline_mask.nii.gz", "mask.nii.gz")
    return folder


@pytest.fixture(autouse=True)
def drawings(monkeypatch):
    """Each figure's `draw`, of which a test calls only those that it looks at."""
    draws = []

    def save(draw, *where):
        draws.append(draw)
        return save_blank(draw, *where)

    monkeypatch.setattr("deltarad.results.map_files.save_figure", save)
    return draws


def test_the_manuals_commands_and_example_work():
    Path("results").mkdir()
    model_of(SIGNATURE).save("results/model.json")
    for command in commands("analyses/maps.md"):
        follow(command)
        assert Path(command[command.index("-o") + 1], "index.html").is_file()
    exec(*blocks("analyses/maps.md", "python"))
    assert Path("entropy.nii.gz").is_file()


def test_a_file_overlays_its_scan_and_has_the_lesions_own_value_beside_it():
    settings = {"extraction": {"spacing_mm": "native"}}
    table = deltarad.maps(
        "ct.nii.gz", "mask.nii.gz", "out", features="stat_max", radius=1, settings=settings
    ).table
    assert (
        table.whole.tolist()
        == deltarad.extract("ct.nii.gz", "mask.nii.gz", settings=settings).stat_max.tolist()
    )
    scan, labels = nibabel.load("ct.nii.gz"), nibabel.load("mask.nii.gz").get_fdata()
    for row in table.itertuples():
        stored, mask = (nibabel.load(Path("out", file)) for file in (row.file, row.mask))
        voxels, values = np.argwhere(mask.get_fdata()), stored.get_fdata()
        in_scan = nibabel.affines.apply_affine(np.linalg.inv(scan.affine) @ stored.affine, voxels)
        assert in_scan == pytest.approx(np.argwhere(labels == int(row.lesion)), abs=1e-4)
        own = np.where(labels == int(row.lesion), scan.get_fdata(), -np.inf)
        expected = [
            own[x - 1 : x + 2, y - 1 : y + 2, z - 1 : z + 2].max() for x, y, z in in_scan.round().astype(int)
        ]
        assert values[tuple(voxels.T)].tolist() == expected
        assert np.isnan(values).sum() == values.size - len(voxels)


def test_a_signatures_leading_features_are_drawn_on_both_visits_at_one_scale(study, drawings):
    mapped = deltarad.maps(model_of(SIGNATURE), study, "out", patient="017")
    table, page = mapped.table, html.unescape(mapped.page.read_text(encoding="utf-8"))
    assert table.feature.unique().tolist() == ["cm_contrast_3D_avg", "stat_mean", "szm_sze_3D"]
    assert {*zip(table.lesion, table.visit, strict=True)} == {
        ("1", "baseline"),
        ("1", "follow-up"),
        ("2", "baseline"),
    }
    assert "have no value at a voxel: Volume (mesh) (morph_volume)." in page
    assert "The model never sees these maps" in page and "3 of the Radscore’s 5 inputs" in page
    assert "As input 2, a greater rise, or a smaller fall, over the lesions lowers the Radscore" in page

    # The model's own settings, and the follow-up's own scan.
    later = [study / f"Jane_Doe_followup_{kind}.nii.gz" for kind in ("image", "mask")]
    direct = deltarad.feature_maps(*later, "cm_contrast_3D_avg", settings={"extraction": EXTRACTION})
    stored = nibabel.load("out" / Path(table.query("visit == 'follow-up'").file.iloc[0])).get_fdata().T
    np.testing.assert_array_equal(stored, sitk.GetArrayFromImage(direct["1"]["cm_contrast_3D_avg"]))

    first, second = (draw() for draw in drawings)
    before, after = (first.axes[at].images[1] for at in (2, 6))
    assert before.get_clim() == after.get_clim()
    assert before.get_clim()[0] < before.get_array().max() < after.get_array().min() < before.get_clim()[1]
    assert [text.get_text() for text in second.axes[4].texts] == ["No outline at this visit"]


@pytest.mark.parametrize(("visit", "feature"), [("T1", "stat_max"), ("T2", "stat_median")])
def test_a_patient_is_drawn_with_the_model_of_the_follow_up_that_they_have_reached(study, visit, feature):
    def at(weights, *followups, earlier=()):
        model = model_of(weights)
        layout = model.layout.model_copy(update={"visits": VisitSettings(followup=followups)})
        return model.model_copy(update={"layout": layout, "earlier": earlier})

    model = at({"stat_median": 1}, "T1", "T2", earlier=(at({"stat_max": 1}, "T1"),))
    scans = pd.read_csv(study / "scans.csv", dtype=str)
    scans.replace({"timepoint": {"followup": visit}}).to_csv(study / "scans.csv", index=False)
    mapped = deltarad.maps(model, study, "out", patient="017")
    assert mapped.table.feature.tolist() == [feature] * 3
    assert mapped.table.whole[1] > mapped.table.whole[0]
    assert f"are those of {visit}." in mapped.page.read_text(encoding="utf-8")


def test_an_accepted_proposal_counts_as_a_mask(study):
    scans = pd.read_csv(study / "scans.csv", dtype=str).head(3)
    scans.loc[2, "mask"] = None
    scans.to_csv(study / "scans.csv", index=False)
    proposals = (
        "patient,timepoint,lesion,finding,matches,x,y,z,mask,doubt,decision\n"
        "017,followup,1,proposed,1,-5,25,49,Jane_Doe_followup_mask.nii.gz,0.1,{0}\n"
        "017,followup,2,vanished,2,55,25,49,,0.1,{0}\n"
    )
    (study / "proposals.csv").write_text(proposals.format(""))
    with pytest.raises(InputError, match="017"):
        deltarad.maps(model_of(SIGNATURE), study, "out", patient="017")
    (study / "proposals.csv").write_text(proposals.format("accepted"))
    table = deltarad.maps(model_of(SIGNATURE), study, "out", patient="017", features="stat_median").table
    assert table.visit.tolist() == ["baseline", "follow-up", "baseline"]
    assert table.whole[1] == pytest.approx(130, abs=10)


def test_a_second_run_replaces_the_first_and_no_name_reaches_the_files(study, monkeypatch):
    deltarad.maps(model_of(SIGNATURE), study, "out", patient="017")
    monkeypatch.setattr("deltarad.results.map_files.save_figure", save_figure)
    mask = sitk.ReadImage("mask.nii.gz") == 1
    segment = {"Segment0_Name": "Doe 19610304", "Segment0_LabelValue": "1", "Segment0_Layer": "0"}
    for key, value in segment.items():
        mask.SetMetaData(key, value)
    sitk.WriteImage(mask, "Jane_Doe.seg.nrrd")
    mapped = deltarad.maps(
        study / "Jane_Doe_baseline_image.nii.gz", "Jane_Doe.seg.nrrd", "out", features="ih_mode"
    )
    assert {f"figures/{path.name}" for path in Path("out/figures").iterdir()} == {
        *mapped.table.file,
        *mapped.table["mask"],
        "figures/maps-1-1.png",
        "figures/maps-1-1.pdf",
    }
    texts = [re.sub('base64,[^"]*', "", mapped.page.read_text(encoding="utf-8")), mapped.table.to_csv()]
    assert not re.search("Jane|Doe|19610304|my-study", " ".join(texts))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (model_of(SIGNATURE), {}, "give a study's folder and a patient's id"),
        (model_of(SIGNATURE), {"patient": "17"}, "no patient '17'. Did you mean '017'"),
        (model_of(SIGNATURE), {"patient": "018"}, "lost"),
        (model_of(SIGNATURE), {"patient": "017", "top": 0}, "top is a whole number"),
        (model_of(SIGNATURE), {"patient": "017", "preset": "paper"}, "preset cannot be used with a model"),
        (model_of(SIGNATURE), {"patient": "017", "features": "morph_av"}, "morph_av is of a lesion's shape"),
        (model_of({"morph_av": 1}), {"patient": "017"}, "has only features of a lesion as a whole"),
        (model_of({}), {"patient": "017"}, "has no radiomic feature"),
        (model_of(SIGNATURE, None), {"patient": "017"}, "trained on a table of features"),
        ("ct.nii.gz", {"patient": "017"}, "patient cannot be used with an image"),
    ],
)
def test_what_cannot_be_mapped_is_refused_and_leaves_nothing(study, model, options, message):
    with pytest.raises(InputError, match=message):
        deltarad.maps(model, study, "out", **options)
    assert not Path("out").exists()


def test_maps_never_replace_a_studys_results():
    Path("results").mkdir()
    model_of(SIGNATURE).save("results/model.json")
    with pytest.raises(InputError, match="holds a fitted model"):
        deltarad.maps("results/model.json", "my-study", "results", patient="017")
