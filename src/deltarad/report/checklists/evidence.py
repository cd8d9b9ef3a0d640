"""What this study can show for a checklist's item. Empty where only the author can answer."""

from collections.abc import Sequence

from deltarad.evaluation.results import Results
from deltarad.report.blocks import Figure, Row, Section, Table, numbered
from deltarad.report.checklists.items import CHECKLISTS
from deltarad.report.sections.robustness import sample_size_text
from deltarad.report.words import Words, joined

FOR_THE_AUTHOR = "For the author."


def checklist_section(results: Results, sections: Sequence[Section], words: Words) -> Section:
    shown = _evidence(results, sections, words)
    note = (
        "Evidence is not compliance, and no score is awarded. Labels are short: see the checklist’s own text."
    )
    tables = [
        Table(
            f"checklist-{name.lower().replace('+', '-')}",
            f"The {name} checklist",
            ["Item", "Topic", "Evidence"],
            [Row([number, label, shown[kind] or FOR_THE_AUTHOR]) for number, label, kind in items],
            note,
            text_columns=3,
        )
        for name, items in CHECKLISTS.items()
    ]
    return Section("Checklists", tables, is_supplement=True)


class _See:
    """Points to the main text's tables and figures by their numbers."""

    def __init__(self, sections: Sequence[Section]) -> None:
        main = [section for section in sections if not section.is_supplement]
        self._numbers = [pair for kind in (Table, Figure) for pair in numbered(main, kind).items()]

    def __call__(self, *stems: str, saying: str = "") -> str:
        """Return `saying` and the numbers of those whose names start with a stem, or nothing if none does."""
        found = [number for name, number in self._numbers if name.startswith(stems)]
        return f"{saying} {joined(found)}.".strip() if found else ""


def _evidence(results: Results, sections: Sequence[Section], words: Words) -> dict[str, str]:
    """Return the text for each kind of evidence that the checklists' items name."""
    see = _See(sections)
    return {
        "": "",
        "checklist": "METRICS, CLEAR and TRIPOD+AI are begun here, for the author to complete.",
        **_of_the_cohort(results, see),
        **_of_the_inputs(results, words, see),
        **_of_the_modelling(results, see),
        **_of_the_results(results, words, see),
    }


def _of_the_cohort(results: Results, see: _See) -> dict[str, str]:
    settings = results.settings
    is_derived = results.response is not None and settings.outcome.column is None
    centres = len(results.centres.held_out) if results.centres else 0
    external = joined(settings.split.test_centres)
    left_out = see("centres", saying="Each centre was left out in turn:") * bool(
        results.centres and results.centres.held_out_pooled
    )
    return {
        "reference standard": is_derived
        * (
            "Derived from the assessments by rule (Methods). It rests partly on the scans that also give the "
            "features, which METRICS counts against it."
        ),
        "interval": see("survival", saying="Time from the follow-up scan:")
        * any(one.from_followup for one in results.survival),
        "centres": see("centres", saying=f"{centres} centres:") * (centres > 1),
        "by centre": left_out,
        "external": f"{external} formed the test set. {left_out}".strip() if external else "",
        "confounders": see("centres", "subgroups", saying="Performance by centre or subgroup:"),
        "subgroups": see("subgroups", saying="Performance in subgroups:"),
        "acquisition": see("acquisition", saying="As far as the files record them:"),
        "checks": "Every table and file was checked before the analysis; see the notes under Patients.",
    }


def _of_the_inputs(results: Results, words: Words, see: _See) -> dict[str, str]:
    settings, from_scans = results.settings, results.source == "scans"
    factors = joined([words.variable(name) for name in settings.clinical.factors])
    return {
        "extraction": "Methods, and every setting in results.json." * from_scans,
        "standard": from_scans
        * (
            "deltarad, to IBSI’s definitions, except as the Methods say of the paper’s feature set."
            if settings.preset == "paper"
            else "deltarad, which is tested against IBSI’s reference values."
        ),
        "one parameter": f"One {settings.extraction.kind.title} image at each visit." * from_scans,
        "deep learning": "Does not apply.",
        "reliability": see("reliability", saying="Features were filtered on their ICC:")
        * bool(settings.reliability.least_icc),
        "factors": factors and f"Offered: {factors}.",
        "predictors": f"Every feature was offered{f', with {factors}' * bool(factors)}; see Methods.",
        "feature file": "lesions.csv is ready for the author to publish." * from_scans,
    }


def _of_the_modelling(results: Results, see: _See) -> dict[str, str]:
    is_ensemble = results.settings.signature.learner == "ensemble"
    return {
        "sample size": sample_size_text(results.sample_size) if results.sample_size else "",
        "missing": "A missing value takes the training median, or the commonest level; see Methods.",
        "imbalance": "No resampling or weighting, so probabilities keep their meaning. Folds are stratified.",
        "scaling": f"{'Ranked' if is_ensemble else 'Standardised'} on training patients alone.",
        "reduction": see(
            "drivers", "stability", saying="Every feature is weighted, and shrunk by its evidence:"
        )
        if is_ensemble
        else see("lasso", "stability", saying="mRMR, then the LASSO, inside each training set:"),
        "algorithm": "Methods. Penalties were tuned inside each training set.",
        "selection": "The headline was fixed by the study’s design, before any result.",
        "split": see("patient-flow", saying="By patient, with every fitted step inside the folds:"),
    }


def _of_the_results(results: Results, words: Words, see: _See) -> dict[str, str]:
    rivals = joined([words.model_in_sentence(pair.second) for pair in results.against_comparators])
    return {
        "testing": see("discrimination", saying="A held-out test set, and repeated cross-validation:"),
        "performance": see("discrimination", "classification", "roc", "decision"),
        "uncertainty": see("discrimination", saying="95% intervals:"),
        "calibration": see("calibration"),
        "threshold": see("classification", saying="A probability, with Youden’s threshold from training:"),
        "comparisons": see("comparisons"),
        "comparators": rivals and see("comparisons", "biomarker", saying=f"Against {rivals}:"),
        "formula": see(
            "regression", "features", "nomogram", saying="In full in model.json and the linked CSV file. See"
        ),
        "features": see("drivers", "features", "radscores", "stability"),
        "characteristics": see("characteristics", "patients"),
        "flow": see("patient-flow"),
        "settings file": "results.json holds the settings, seed and versions, for the author to publish.",
        "code": "deltarad is open source, and results.json holds its version and the settings that ran.",
        "model file": "model.json scores new patients, and is ready for the author to publish.",
    }
