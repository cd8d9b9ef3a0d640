"""What a stored model requires of new patients, and the files and settings that they are read from."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from deltarad.cohort.lesion_table import VANISHED_SHARE, LesionTable, Measure, MeasureSet, Visit
from deltarad.cohort.measures import extracted_measures
from deltarad.cohort.outcome import DERIVED_OUTCOME
from deltarad.errors import WHOLE_STUDY, InputError, listing
from deltarad.features.catalogue import narrowed
from deltarad.modelling.preprocessing.views import PER_DAY
from deltarad.modelling.terms import CategoricalTerm, NumericTerm
from deltarad.settings.loading import SettingsSource, load_settings
from deltarad.settings.study import Settings, SurvivalSettings
from deltarad.settings.visits import VisitSettings
from deltarad.study.factors import Factor
from deltarad.study.folder import WIDE, StudyFiles, find_settings, find_sources
from deltarad.study.study import Requirements, Study
from deltarad.study.visits import timepoint_key

if TYPE_CHECKING:
    from deltarad.modelling.model import Model


def requirements_of(model: "Model", outcome: Literal["if given", "none"]) -> Requirements:
    """What the loader must read to score patients with this model.

    Every follow-up is read for the features of all, since a later one's model takes their history.
    """
    is_size = {name: own for one in model.by_visit for name, own in _measures(one).items()}
    measures = tuple(Measure(*pair) for pair in is_size.items())
    features = MeasureSet(measures, model.layout.diameter, model.layout.volume)
    *earlier, own = (_requirements(one, features, outcome) for one in model.by_visit)
    return replace(own, earlier=tuple(earlier))


def _measures(model: "Model") -> dict[str, bool]:
    """The columns of the lesion table that the model reads, and whether each is a size."""
    formula, layout = model.formula, model.layout
    inputs, features = formula.feature_inputs, set(formula.features) - {VANISHED_SHARE}
    is_size = {given.feature: given.is_size for given in inputs if given.feature in features}
    # Sizes pick the largest lesion and mark a vanished one; otherwise they are needed only as inputs.
    has_largest = formula.approach == "LL" or any(given.summary == "largest" for given in inputs)
    if inputs and layout.visits and (has_largest or formula.timing != "baseline"):
        is_size |= dict.fromkeys(filter(None, [layout.diameter, layout.volume]), True)
    return is_size


def _requirements(model: "Model", features: MeasureSet, outcome: Literal["if given", "none"]) -> Requirements:
    formula, card = model.formula, model.card
    rivals = [rival.formula for rival in card.comparators] if card else []
    labs = [Factor(name, None) for name in formula.labs]
    labs += [Factor(name, None, "comparator") for rival in rivals for name in rival.labs]
    return Requirements(
        visits=(Visit.BASELINE,) if formula.timing == "baseline" else tuple(Visit),
        features=features,
        labs=tuple(labs),
        lab_scales=card.labs if card else {},
        needs_days=any(given.view in PER_DAY for given in formula.feature_inputs),
        factors=tuple(_factors(model)),
        outcome=outcome,
        usual_interval_days=card.interval_days if card else None,
        usual_acquisition=card.acquisition if card and formula.feature_inputs else {},
    )


def _factors(model: "Model") -> Iterator[Factor]:
    """The model's own factors, its centre, its comparators' factors, and those that its card describes."""
    formula, card = model.formula, model.card
    yield from (Factor(term.factor, _levels(term)) for term in formula.factor_terms)
    if formula.signature and formula.signature.centres:
        yield Factor(formula.signature.centres.column, (), "centre")
    if card is None:
        return
    for rival in card.comparators:
        yield from (Factor(term.factor, _levels(term), "comparator") for term in rival.formula.factor_terms)
    for one in card.training:
        if one.kind == "factor":
            yield Factor(one.name, None if one.spread else tuple(one.shares), "described")


def scored_by_visit(model: "Model", study: Study) -> Iterator[tuple["Model", Study, LesionTable]]:
    """Each follow-up's model and study, with the patients for whom it is the last that they have reached."""
    for own, known in zip(reversed(model.by_visit), reversed([*study.earlier, study]), strict=False):
        if table := known.scorable:
            rows = np.array([study.reached[one] == known.settings.visits.followup for one in table.patients])
            if rows.any():
                yield own, known, table[rows]


def _levels(term: NumericTerm | CategoricalTerm) -> tuple[str, ...] | None:
    return tuple(term.coefficients) if isinstance(term, CategoricalTerm) else None


def scoring_settings(model: "Model", own_settings: SettingsSource) -> Settings:
    """The settings to read new patients with: the model's, but for how the new study lays out its tables."""
    card, own = model.card, load_settings(_stored_defaults(model), own_settings)
    _check_modality(model, own)
    is_paper = model.extraction is not None and model.extraction.features == "paper"
    settings = Settings(
        preset=card.preset if card else "paper" if is_paper else "standard",
        outcome=own.outcome,
        columns=own.columns,
        visits=_scoring_visits(model, own.visits),
        labs=model.layout.labs,
        response=(card.response if card else own.response).model_copy(update={"reader": own.response.reader}),
        figures=own.figures,
        report=own.report.model_copy(update={"synthetic": model.synthetic or own.report.synthetic}),
    )
    if card and card.survival:
        settings = _with_horizon(settings, own.survival, card.survival)
    if model.extraction:
        settings = settings.model_copy(
            update={"extraction": narrowed(model.extraction, set(_features(model)))}
        )
    return settings


def _stored_defaults(model: "Model") -> dict[str, Any]:
    """How the training study's tables were laid out, which holds unless the new study says otherwise."""
    card, outcome = model.card, model.outcome
    survival = card.survival if card else None
    return {
        # Whether anyone is excluded is for the new study to say.
        "columns": model.layout.columns.model_dump(exclude={"excluded"}) | {"patient": model.layout.patient},
        "visits": (model.layout.visits or VisitSettings()).model_dump(exclude={"days"}),
        "outcome": {
            "column": None if outcome.column == DERIVED_OUTCOME else outcome.column,
            "event": None if survival else outcome.event,
        },
        "survival": dict(survival or ()),
        "report": {"title": card.study if card else "Radiomics study"},
    }


def _check_modality(model: "Model", own: Settings) -> None:
    stated = own.extraction.modality if "modality" in own.extraction.model_fields_set else None
    if model.extraction and stated not in (None, model.extraction.modality):
        raise WHOLE_STUDY.error(
            "modality",
            f'[extraction] modality is "{stated}", but the model is of {model.extraction.kind.title}.',
            f"Give it {model.extraction.kind.title} scans, or use a model of this study's modality.",
        )


def _with_horizon(settings: Settings, own: SurvivalSettings, stored: SurvivalSettings) -> Settings:
    """Read the new study's survival columns as the outcome, at the model's horizon."""
    if own.unit != stored.unit:
        message = f"[survival] unit is {own.unit}, but the model counts in {stored.unit or 'another'}."
        raise WHOLE_STUDY.error("unit", message, "Convert the times.")
    timed = own.model_copy(update={"horizon": stored.horizon})
    return settings.model_copy(update={"survival": timed}).predicting_survival()


def _scoring_visits(model: "Model", own: VisitSettings) -> VisitSettings:
    """A new study may have its own names for the model's follow-ups, but cannot change which they are."""
    stored = model.layout.visits or VisitSettings()
    theirs, ours = (set(map(timepoint_key, one.followups)) for one in (own, stored))
    names = stored.followups if theirs >= ours or theirs <= ours or not model.visit else own.followups
    if len(names) != len(stored.followups):
        message = f"[visits] followup is {listing(names)}, but the model has {listing(stored.followups)}."
        raise WHOLE_STUDY.error("visits", message, "Give one name for each of the model's follow-ups.")
    chosen = {"followup": names, "days": stored.days, "window_days": stored.window_days}
    return VisitSettings.model_validate(own.model_dump() | chosen)


def _features(model: "Model") -> list[str]:
    return list(dict.fromkeys(name for one in model.by_visit for name in one.formula.features))


def open_new_study(model: "Model", path: Path) -> StudyFiles:
    """Find the tables in a folder of new patients that this model needs, or take one wide table."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Give the folder that holds the new patients' tables.")
    if model.layout.visits is None and not path.is_dir():
        return StudyFiles(scoring_settings(model, None), {WIDE: path})
    sources, settings = find_sources(path), scoring_settings(model, find_settings(path))
    needs_lesions = any(one.formula.feature_inputs for one in model.by_visit)
    if not (needs_lesions or (model.card and model.card.comparators)) and "patients" in sources:
        sources.pop("scans", None)
        sources.pop("features", None)
    elif "features" in sources:
        _choose_features_table(model, sources)
    elif needs_lesions or "scans" in sources:
        _check_extractable(model, settings, path)
    return StudyFiles(settings, sources, path)


def _choose_features_table(model: "Model", sources: dict[str, Any]) -> None:
    """A model of a wide table reads `features` as one, and a model of imported features ignores scans."""
    if model.layout.visits is None:
        sources[WIDE] = sources.pop("features")
    elif model.extraction is None:
        sources.pop("scans", None)


def _check_extractable(model: "Model", settings: Settings, path: Path) -> None:
    """Refuse scans alone, unless extraction gives every feature that the model uses."""
    if model.extraction is None:
        raise InputError(
            f"{path} has no features.csv. This model was trained on imported features, so it cannot "
            "extract them from scans. Compute them as in training, and give them in features.csv."
        )
    known = {VANISHED_SHARE, *(measure.name for measure in extracted_measures(settings.extraction))}
    if unknown := [name for name in _features(model) if name not in known]:
        raise InputError(
            f"The model uses {listing(unknown)}, which its own extraction settings do not give. "
            "Compute them as in training, and give them in features.csv beside scans.csv."
        )
