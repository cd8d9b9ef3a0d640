import pytest

from deltarad import InputError
from deltarad.settings.loading import load_settings


def from_text(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "study.toml").write_text(text, encoding=encoding)
    return load_settings(tmp_path / "study.toml", **options)


def test_any_key_overrides_the_preset_and_the_flag_overrides_the_files_preset(tmp_path):
    text = 'preset = "standard"\n[extraction]\nspacing_mm = 2\n[signature]\nclip_outliers = true'
    settings = from_text(tmp_path, text, preset="paper")
    assert (settings.preset, settings.extraction.features, settings.change.kind) == (
        "paper",
        "paper",
        "relative",
    )
    assert (settings.extraction.spacing_mm, settings.signature.clip_outliers) == (2, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_people_type_it(tmp_path, encoding):
    text = 'Preset = "Paper"\n[Outcome]\nColumn = "réponse"\nevent = 1\n[clinical]\nfactors = "age"\n'
    settings = from_text(tmp_path, text, encoding)
    assert (settings.extraction.features, settings.outcome.column) == ("paper", "réponse")
    assert (settings.outcome.event, settings.clinical.factors) == ("1", ("age",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[clinical]\nfactor = []", "[clinical] factor is not a setting. Did you mean 'factors'?"),
        ("[clinical]\ncenter = 'x'", "Did you mean 'centre'?"),
        ("[outcomes]\ncolumn = 'x'", "Did you mean 'outcome'?"),
        ("[outcome]\nseed = 1", "belongs at the top"),
        ("event = 'x'", "belongs under [outcome]"),
        ("preset = 'fast'", "'standard' or 'paper'"),
        ("[validation]\nfolds = 1", "[validation] folds = 1"),
        ("seed = 0,5", "line 1"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(tmp_path, text, message):
    with pytest.raises(InputError, match=r"study\.toml") as refusal:
        from_text(tmp_path, text)
    assert message in str(refusal.value)


def test_resolved_settings_load_again_unchanged():
    settings = load_settings({"clinical": {"factors": ["age"]}}, preset="paper")
    assert load_settings(settings.model_dump(mode="json")) == settings
