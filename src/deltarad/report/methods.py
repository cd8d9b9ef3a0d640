"""What was done, filled in from the settings that ran."""

from deltarad.evaluation.results import Results
from deltarad.features.description import describe, describe_perturbation
from deltarad.report.response_section import response_methods
from deltarad.report.words import Words, joined

_CHANGE = {
    "by sign": "(x₁ − x₀) / x₀ for features that are always positive, and x₁ − x₀ for the rest",
    "relative": "(x₁ − x₀) / x₀",
    "absolute": "x₁ − x₀",
}
_PENALTY = {"min": "with the least deviance", "1se": "within one standard error of the least deviance"}
_ELIMINATION = {"aic": "by AIC", "bic": "by BIC", "p": "at a likelihood-ratio P of 0.05"}


def methods_paragraphs(results: Results, words: Words) -> list[str]:
    settings = results.settings
    features = (
        describe(settings.extraction) if results.source == "scans" else "Features were read from a table."
    )
    if results.source == "scans" and settings.perturbation.copies:
        features += " " + describe_perturbation(settings.perturbation)
    versions = joined([f"{name} {version}" for name, version in results.versions.items()])
    derived = results.response if settings.outcome.column is None else None
    return [
        *([response_methods(derived)] if derived else []),
        " ".join([features, *_patients(results, words)]),
        _models(results, words),
        _validation(results),
        f"The analysis used the {settings.preset} preset and seed {results.seed}, with {versions}.",
    ]


def _patients(results: Results, words: Words) -> list[str]:
    sentences = []
    if not words.one_lesion_each:
        sentences.append("A patient’s features were the mean over their target lesions (TL).")
        if "LL" not in results.unavailable:
            sentences.append("In separate models they were those of the largest lesion at baseline (LL).")
    if words.has_change:
        sentences.append(
            f"Change from baseline (x₀) to follow-up (x₁) was {_CHANGE[results.settings.change.kind]}. "
            "A vanished lesion had size 0, the vanished share of baseline volume was a candidate feature, "
            "and new lesions entered no model."
        )
    return sentences


def _models(results: Results, words: Words) -> str:
    settings = results.settings
    chosen = settings.signature
    text = "Missing values took the training median"
    if chosen.clip_outliers:
        text += ", and values over three interquartile ranges beyond the training quartiles were clipped"
    text += (
        f". Minimum redundancy, maximum relevance (mRMR) kept up to {chosen.mrmr_features} features. "
        f"A LASSO logistic regression of “{words.event}” on these gave the Radscore, at the penalty "
        f"{_PENALTY[chosen.penalty]} in {chosen.folds}-fold cross-validation."
    )
    if settings.clinical.factors:
        factors = joined([words.variable(name) for name in settings.clinical.factors])
        text += (
            f" The combined model was a logistic regression on the Radscore and clinical factors, "
            f"with backward elimination {_ELIMINATION[settings.combined.elimination]}. The factors "
            f"offered were {factors}."
        )
    return text


def _validation(results: Results) -> str:
    settings = results.settings
    held_out = round(100 * settings.split.test_share)
    split = f"at random, {100 - held_out}:{held_out} and stratified by outcome,"
    if settings.split.column:
        split = "as the study team specified"
    return (
        f"Patients were split {split} into a training and a test set. Every fitted value, from imputation "
        f"to the threshold, was learnt on training patients only. The whole procedure was also repeated in "
        f"{settings.validation.repeats} × {settings.validation.folds}-fold stratified cross-validation on "
        "all patients. The cross-validated AUC is the mean over folds, with Nadeau and Bengio’s corrected "
        "interval; other AUCs have DeLong intervals. A patient’s out-of-fold probability is the mean over "
        "the repeats, and in subsets DeLong’s statistics were pooled over the repeats by Rubin’s rules. "
        "The headline was called better than a comparator only if the corrected 95% interval "
        "of their paired difference lay above 0."
    )
