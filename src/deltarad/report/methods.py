"""What was done, filled in from the settings that ran."""

from collections.abc import Iterator

from deltarad.evaluation.results import Results
from deltarad.features.description import describe, describe_perturbation
from deltarad.modelling.ensemble import BOOTSTRAPS
from deltarad.report.blocks import Items, Paragraph, Section
from deltarad.report.references import Citations
from deltarad.report.response_section import response_methods
from deltarad.report.words import Words, joined

_CHANGE = {
    "by sign": "(x₁ − x₀) / x₀ for features that are always positive, and x₁ − x₀ for the rest",
    "relative": "(x₁ − x₀) / x₀",
    "absolute": "x₁ − x₀",
}
_PENALTY = {"min": "with the least deviance", "1se": "within one standard error of the least deviance"}
_ELIMINATION = {"aic": "by AIC", "bic": "by BIC", "p": "at a likelihood-ratio P of 0.05"}


def methods_section(results: Results, words: Words) -> Section:
    settings, cite, paragraphs = results.settings, Citations(), []
    if results.response and settings.outcome.column is None:
        works = ["recist", "irecist"] if results.response.criteria == "iRECIST" else ["recist"]
        paragraphs.append(f"{response_methods(results.response).removesuffix('.')} {cite(*works)}.")
    versions = joined([f"{name} {version}" for name, version in results.versions.items()])
    paragraphs += [
        " ".join([_features(results, cite), *_patients(results, words)]),
        " ".join(
            [_preparation(results, cite), _signature(results, words, cite), *_combined(results, words, cite)]
        ),
        _validation(results, words, cite),
        " ".join(_further(results, words, cite)),
        f"The analysis used the {settings.preset} preset and seed {results.seed}, with {versions}. The "
        f"supplement has the METRICS, CLEAR and TRIPOD+AI checklists {cite('metrics', 'clear', 'tripod')}.",
    ]
    return Section("Methods", [*map(Paragraph, paragraphs), Items(cite.listed())])


def _features(results: Results, cite: Citations) -> str:
    settings = results.settings
    if results.source != "scans":
        return "Features were read from a table."
    works = ["ibsi", "ibsi2"] if settings.extraction.filters else ["ibsi"]
    text = f"{describe(settings.extraction).removesuffix('.')} {cite(*works)}."
    return f"{text} {describe_perturbation(settings.perturbation)}" if settings.perturbation.copies else text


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


def _preparation(results: Results, cite: Citations) -> str:
    settings, text = results.settings, ""
    if results.reliability and (least := settings.reliability.least_icc):
        sources = joined([one.source for one in results.reliability], "or")
        text = (
            f"Features whose ICC(2,1) {cite('icc')} between {sources} was under {least:g} "
            "at baseline were dropped. "
        )
    text += "Missing values took the training median"
    if settings.signature.clip_outliers:
        text += ", and values over three interquartile ranges beyond the training quartiles were clipped"
    if results.centres and results.centres.harmonised:
        chosen = settings.harmonisation
        what = "means" if chosen.method == "combat-means" else "means and variances"
        text += (
            f". Centres’ {what} were "
            f"harmonised{f' to {chosen.reference}' * bool(chosen.reference)} by ComBat "
            f"{cite('combat')}, without the outcome; a centre with under {chosen.least_patients} training "
            "patients was left as measured"
        )
    return f"{text}."


def _signature(results: Results, words: Words, cite: Citations) -> str:
    chosen = results.settings.signature
    mrmr = (
        f"Minimum redundancy, maximum relevance (mRMR) {cite('mrmr')} kept up to "
        f"{chosen.mrmr_features} features"
    )
    lasso = (
        f"LASSO Cox regression {cite('cox lasso')} with Breslow’s ties"
        if words.is_survival
        else f"LASSO logistic regression {cite('lasso')} of “{words.event}”"
    )
    mrmr += ", by their relevance to the martingale residuals" * words.is_survival
    if chosen.learner == "ensemble":
        return (
            f"Features became ranks among the training patients. {mrmr}, for a {lasso}, "
            f"in each of {BOOTSTRAPS} "
            f"bootstrap samples {cite('bagging')}, at the penalty with the least "
            "out-of-bag deviance. The Radscore "
            "gave equal weight to the mean of those fits and to a ridge regression on every feature, and was "
            "calibrated on out-of-bag and leave-one-out scores."
        )
    return (
        f"{mrmr}. A {lasso} on these gave the Radscore, at the penalty {_PENALTY[chosen.penalty]} "
        f"in {chosen.folds}-fold cross-validation."
    )


def _combined(results: Results, words: Words, cite: Citations) -> Iterator[str]:
    settings = results.settings
    if settings.clinical.factors:
        factors = joined([words.variable(name) for name in settings.clinical.factors])
        yield (
            f"The combined model was a {'Cox' if words.is_survival else 'logistic'} "
            "regression on the Radscore and "
            f"clinical factors, with backward elimination {_ELIMINATION[settings.combined.elimination]}. "
            f"The factors offered were {factors}."
        )
        if settings.combined.radscores == "out-of-fold":
            yield (
                "In it each training patient’s Radscore came from a signature that was selected and fitted "
                f"without them {cite('pre-validation')}."
            )


def _validation(results: Results, words: Words, cite: Citations) -> str:
    settings = results.settings
    held_out = round(100 * settings.split.test_share)
    split = (
        f"at random, {100 - held_out}:{held_out} and stratified by outcome, into a training and a test set"
    )
    if settings.split.column:
        split = "as the study team specified into a training and a test set"
    if settings.split.test_centres:
        split = f"by centre: those of {joined(settings.split.test_centres)} were the external test set"
    measure = f"C-index {cite('harrell')}" if words.is_survival else "AUC"
    corrected = (
        f"The cross-validated {measure} is the mean over folds, with Nadeau and Bengio’s "
        f"corrected interval {cite('nadeau')}"
    )
    if words.is_survival:
        measures = f"{corrected}; others have jackknife intervals."
    else:
        measures = (
            f"{corrected}; other AUCs have DeLong intervals {cite('delong')}. "
            f"Calibration and net benefit {cite('vickers')} were judged in each set."
        )
    return (
        f"Patients were split {split}. Every fitted value, from imputation "
        f"to the threshold, was learnt on training patients only. The whole procedure was also repeated in "
        f"{settings.validation.repeats} × {settings.validation.folds}-fold stratified cross-validation on "
        f"all patients. {measures} A patient’s out-of-fold probability is the mean over "
        "the repeats, and statistics in subsets were pooled over the repeats by Rubin’s rules. "
        "The headline was called better than a comparator only if the corrected 95% interval "
        "of their paired difference lay above 0."
    )


def _further(results: Results, words: Words, cite: Citations) -> Iterator[str]:
    yield "Features’ stability was the share of the cross-validation’s fits that selected them."
    if results.centres and results.centres.held_out_pooled:
        yield "Each centre was also left out in turn, and scored by the whole procedure fitted on the rest."
    if analysed := [one for one in results.survival if one.curves]:
        yield (
            "Survival was compared between out-of-fold predicted groups by Kaplan–Meier curves, the log-rank "
            f"test, Cox regression and the C-index {cite('harrell')}."
        )
        if any(one.from_followup for one in analysed):
            yield f"Its clock started at the follow-up scan {cite('landmark')}."
    if results.sample_size:
        yield f"The sample’s size was judged by Riley’s criteria {cite('riley')}."
    if results.permutation:
        shuffles = len(results.permutation.shuffled)
        yield (
            f"The headline’s whole procedure was repeated on {shuffles} shuffles of the "
            f"outcome {cite('permutation')}."
        )
    if results.classifier:
        yield f"A {results.classifier.name} was validated on the same prepared features and folds."
