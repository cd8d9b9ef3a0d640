"""What was done, filled in from the settings that ran."""

from collections.abc import Iterator

from deltarad.evaluation.results import Results
from deltarad.features.description import describe, describe_perturbation
from deltarad.report.blocks import METHODS_IN_WORD, Items, Paragraph, Section
from deltarad.report.references import Citations
from deltarad.report.sections.model_methods import comparator_sentences, model_sentences, preparation_text
from deltarad.report.sections.outlines import outline_methods
from deltarad.report.sections.response import response_methods
from deltarad.report.sections.visits import history_methods
from deltarad.report.words import Words, joined

_CHANGE = {
    "by sign": "(x₁ − x₀) / x₀ for features that are always positive, and x₁ − x₀ for the rest",
    "relative": "(x₁ − x₀) / x₀",
    "absolute": "x₁ − x₀",
    "log ratio": "log₂(x₁ / x₀) for features that are always positive, and x₁ − x₀ for the rest",
}


def methods_section(results: Results, words: Words) -> Section:
    settings, cite, paragraphs = results.settings, Citations(), []
    if results.response and settings.outcome.column is None:
        works = ["recist", "irecist"] if results.response.criteria == "iRECIST" else ["recist"]
        paragraphs.append(f"{response_methods(results.response).removesuffix('.')} {cite(*works)}.")
    versions = joined([f"{name} {version}" for name, version in results.versions.items()])
    if results.outlines:
        paragraphs.append(outline_methods(results.outlines))
    paragraphs += [
        " ".join([_features(results, cite), *_patients(results, words), *history_methods(results, words)]),
        " ".join([preparation_text(results, cite), *model_sentences(results, words, cite)]),
        " ".join(comparator_sentences(results, words, cite)),
        _validation(results, words, cite),
        " ".join(_further(results, words, cite)),
        f"The analysis used the {settings.preset} preset and seed {results.seed}, with {versions}. The "
        f"supplement has the METRICS, CLEAR and TRIPOD+AI checklists {cite('metrics', 'clear', 'tripod')}.",
    ]
    return Section("Methods", [*map(Paragraph, paragraphs), Items(cite.listed())], word_file=METHODS_IN_WORD)


def _features(results: Results, cite: Citations) -> str:
    settings = results.settings
    if results.source != "scans":
        return "Features were read from a table."
    works = ["ibsi", "ibsi2"] if settings.extraction.filters else ["ibsi"]
    text = f"{describe(settings.extraction).removesuffix('.')} {cite(*works)}."
    text += " Further features were read from a table." * any(
        one.table == "features" for one in results.tables
    )
    if not settings.perturbation.copies:
        return text
    return f"{text} {describe_perturbation(settings.perturbation, settings.extraction)}"


def _patients(results: Results, words: Words) -> list[str]:
    sentences = []
    if not words.one_lesion_each:
        sentences.append("A patient’s features were the mean over their target lesions (TL).")
        if results.settings.starts_from_base:
            sentences.append(
                "Where enough patients had several lesions, those models were also offered each feature of "
                "the largest lesion, and its spread (the greatest value less the least)."
            )
        if "LL" not in results.unavailable:
            sentences.append("Separate models took only the largest lesion at baseline (LL).")
    if words.has_change and results.response and results.settings.outcome.column is None:
        sentences.append(
            "A follow-up scan that settled a patient’s label, or came after it, entered no model."
        )
    if words.has_change:
        sentences.append(
            f"Change from baseline (x₀) to follow-up (x₁) was {_CHANGE[results.settings.change.kind]}. "
            "A vanished lesion had size 0, the vanished share of baseline volume was a candidate feature, "
            "and the features of new lesions entered no model."
        )
    return sentences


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
    if settings.split.is_by_date:
        first = settings.split.test_from
        split = (
            f"by date: {f'those from {first} on' if first else f'the latest {held_out}%'} were the test set"
        )
    measure = f"C-index {cite('harrell')}" if words.is_survival else "AUC"
    corrected = (
        f"The cross-validated {measure} is the mean over folds, with Nadeau and Bengio’s "
        f"corrected interval {cite('nadeau')}"
    ) + ", widened by twice the variance between repeats" * (settings.validation.interval == "widened")
    if words.is_survival:
        measures = (
            f"{corrected}; others have jackknife intervals. The AUC {cite('blanche')}, calibration and net "
            f"benefit {cite('vickers')} were judged at the horizon, allowing for censoring. Proportional "
            f"hazards were tested by Grambsch and Therneau’s method {cite('grambsch')}."
        )
    else:
        measures = (
            f"{corrected}; other AUCs have DeLong intervals {cite('delong')}. "
            f"Calibration and net benefit {cite('vickers')} were judged in each set."
        )
    rule = (
        "The verdict rests on the test set, on which nothing was fitted or cross-validated. The headline "
        "was called better than a comparator only if the 95% interval of their paired difference there lay "
        "above 0."
        if words.has_own_test
        else "The headline was said to add value only if the corrected 95% interval of its paired "
        "difference from every comparator lay above 0, and the test of added information gave P < 0.05."
    )
    return (
        f"Patients were split {split}. Every fitted value, from imputation "
        f"to the threshold, was learnt on training patients only. The whole procedure was also repeated in "
        f"{settings.validation.repeats} × {settings.validation.folds}-fold stratified cross-validation on "
        f"{words.validated_on}. {measures} A patient’s out-of-fold probability is the mean over "
        f"the repeats, and statistics in subsets were pooled over the repeats by Rubin’s rules. {rule} "
        f"The formulas and nomograms shown are of the saved models, which were fitted on {words.saved_from}."
    )


def _further(results: Results, words: Words, cite: Citations) -> Iterator[str]:
    yield (
        "Features’ stability was the share of the cross-validation’s fits that selected them, and the "
        "signature’s was the mean correlation between those fits’ Radscores."
    )
    if results.exhibits and results.exhibits.accuracy and not words.one_lesion_each:
        yield "The accuracy of the TL and LL models was compared by McNemar’s exact test."
    if results.centres and results.centres.held_out_pooled:
        yield "Each centre was also left out in turn, and scored by the whole procedure fitted on the rest."
    yield from _survival(results, cite)
    yield from _robustness(results, cite)


def _survival(results: Results, cite: Citations) -> Iterator[str]:
    if analysed := [one for one in results.survival if one.curves]:
        yield (
            "Survival was compared between out-of-fold predicted groups by Kaplan–Meier curves, the log-rank "
            f"test, Cox regression and the C-index {cite('harrell')}."
        )
        if any(one.from_followup for one in analysed):
            yield f"Its clock started at the follow-up scan {cite('landmark')}."


def _robustness(results: Results, cite: Citations) -> Iterator[str]:
    if results.variants:
        yield (
            f"Sensitivity analyses ({len(results.variants)}) repeated the headline’s whole procedure under "
            "other settings, and were compared with it fold by fold, by the same corrected test."
        )
    if any(one.interaction_p for one in results.subgroups):
        yield "Interaction of the out-of-fold score with each subgroup was judged by a likelihood-ratio test."
    if results.sample_size:
        yield f"The sample’s size was judged by Riley’s criteria {cite('riley')}."
    if results.permutation:
        shuffles = len(results.permutation.shuffled)
        yield (
            f"The headline’s whole procedure was repeated on {shuffles} shuffles of the "
            f"outcome {cite('permutation')}."
        )
    if results.classifier:
        yield (
            f"A {results.classifier.name} was validated on the headline’s prepared features and other "
            "terms, in the same folds."
        )
