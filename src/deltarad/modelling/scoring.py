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
from deltarad.settings.study import Settings
from deltarad.settings.visits import VisitSettings
from deltarad.study.factors import Factor
from deltarad.study.folder import WIDE, StudyFiles, find_settings, find_sources
from deltarad.study.study import Requirements, Study
from deltarad.study.visits import timepoint_key

if TYPE_CHECKING:
    from deltarad.modelling.model import Model


def requirements_of(model: "Model", outcome: Literal["if given", "none"]) -> Requirements:
    """Every follow-up is read for the features of all, since a later one's model takes their history."""
    is_size = {name: own for one in model.by_visit for name, own in _measures(one).items()}
    measures = tuple(Measure(*pair) for pair in is_size.items())
    features = MeasureSet(measures, model.layout.diameter, model.layout.volume)
    *earlier, own = (_requirements(one, features, outcome) for one in model.by_visit)
    return replace(own, earlier=tuple(earlier))


def _measures(model: "Model") -> dict[str, bool]:
    """By name, whether it is a size."""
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
    labs = [Factor(name, None) for name in formula.labs]
    factors = [Factor(term.factor, _levels(term)) for term in formula.factor_terms]
    if formula.signature and formula.signature.centres:
        factors.append(Factor(formula.signature.centres.column, (), "centre"))
    for rival in card.comparators if card else ():
        factors += [Factor(term.factor, _levels(term), "comparator") for term in rival.formula.factor_terms]
        labs += [Factor(name, None, "comparator") for name in rival.formula.labs]
    for one in (one for one in (card.training if card else ()) if one.kind == "factor"):
        factors.append(Factor(one.name, None if one.spread else tuple(one.shares), "described"))
    return Requirements(
        visits=(Visit.BASELINE,) if formula.timing == "baseline" else tuple(Visit),
        features=features,
        labs=tuple(labs),
        needs_days=any(given.view in PER_DAY for given in formula.feature_inputs),
        factors=tuple(factors),
        outcome=outcome,
        usual_interval_days=card.interval_days if card else None,
    )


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
    """The study's own file may say how its tables are laid out. All that defines the model is the model's."""
    card, outcome = model.card, model.outcome
    survival = card.survival if card else None
    stored: dict[str, Any] = {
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
    own = load_settings(stored, own_settings)
    stated = own.extraction.modality if "modality" in own.extraction.model_fields_set else None
    if model.extraction and stated not in (None, model.extraction.modality):
        raise WHOLE_STUDY.error(
            "modality",
            f'[extraction] modality is "{stated}", but the model is of {model.extraction.kind.title}.',
            f"Give it {model.extraction.kind.title} scans, or use a model of this study's modality.",
        )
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
    if survival:
        if own.survival.unit != survival.unit:
            raise WHOLE_STUDY.error(
                "unit",
                f"[survival] unit is {own.survival.unit}, but the model counts "
                f"in {survival.unit or 'another'}.",
                "Convert the times.",
            )
        timed = own.survival.model_copy(update={"horizon": survival.horizon})
        settings = settings.model_copy(update={"survival": timed}).predicting_survival()
    if model.extraction:
        settings = settings.model_copy(
            update={"extraction": narrowed(model.extraction, set(_features(model)))}
        )
    return settings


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
    if not path.exists():
        raise InputError(f"{path} does not exist. Give the folder that holds the new patients' tables.")
    if model.layout.visits is None and not path.is_dir():
        return StudyFiles(scoring_settings(model, None), {WIDE: path})
    sources, settings = find_sources(path), scoring_settings(model, find_settings(path))
    needs_lesions = any(one.formula.feature_inputs for one in model.by_visit)
    if not (needs_lesions or (model.card and model.card.comparators)) and "patients" in sources:
        sources = {stem: source for stem, source in sources.items() if stem not in ("scans", "features")}
    elif "features" in sources and model.layout.visits is None:
        sources[WIDE] = sources.pop("features")
    elif "features" in sources and model.extraction is None:
        sources.pop("scans", None)
    elif "features" not in sources and (needs_lesions or "scans" in sources):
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
    return StudyFiles(settings, sources, path)
