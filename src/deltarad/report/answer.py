"""The report's opening: what the study found, in plain words."""

from deltarad.evaluation.comparisons import Comparison
from deltarad.evaluation.results import Results
from deltarad.report.blocks import Answer
from deltarad.report.number_text import auc_phrase, auc_text, difference_text, fixed, p_phrase
from deltarad.report.words import Words, capitalised, joined, signature_name


def answer(results: Results) -> Answer:
    words = Words(results)
    lines = [_against(comparison, words) for comparison in results.against_comparators]
    lines += [
        f"Not compared with {_rival(name, words)}: {reason}."
        for name, reason in results.unavailable.items()
        if name in ("clinical", "size")
    ]
    return Answer(
        _sentence(results, words),
        _explanation(results, words),
        [*lines, *_adds_nothing(results, words), *_before_progression(results, words), *_further(results)],
        results.verdict,
    )


def _sentence(results: Results, words: Words) -> str:
    figure = auc_phrase(words.metric, words.headline.cross_validated)
    outcome = "survival" if words.is_survival else f"“{words.event}”"
    if results.verdict == "no signal":
        return f"The model is not shown to predict {outcome} better than chance ({figure})."
    predicts = f"The model predicts {outcome} ({figure})"
    if results.verdict == "not compared":
        return f"{predicts}, but there was nothing simpler to compare it with."
    unbeaten = [pair.second for pair in results.against_comparators if pair.cross_validated.low <= 0]
    if not unbeaten:
        beaten = [pair.second for pair in results.against_comparators]
        return f"{predicts}, and does so better than {_rivals(beaten, words, 'and')}."
    return f"{predicts}, but is not shown to be better than {_rivals(unbeaten, words, 'or')}."


def _explanation(results: Results, words: Words) -> str:
    model = results.models[results.headline]
    inputs = (
        "the change in image features from baseline to follow-up" if words.has_change else "image features"
    )
    if not words.one_lesion_each:
        inputs += ", averaged over target lesions"
    if model.kind == "combined":
        inputs += ", together with clinical factors"
    tested = results.analyses[-1].test.patients
    external = joined(results.settings.split.test_centres)
    who = (
        f"patients of {external}, an external test set"
        if external
        else "test patients held out from the saved model"
    )
    text = (
        f"The headline is the {words.model_in_sentence(results.headline)}, fixed in advance and not "
        f"picked by its results. It was offered {inputs}. Its {words.metric} comes from repeating the whole "
        f"procedure in cross-validation on {model.patients} patients; 0.5 is chance and 1 is perfect. "
        f"In the {tested} {who}, the {words.metric} is {auc_text(model.test)}."
    )
    if not model.features:
        text += (
            " No image feature survived selection in the training set, so the saved model has no signature."
        )
    if results.excluded:
        text += f" Of the {results.listed} patients listed, {len(results.excluded)} were excluded."
    if "delta" in results.unavailable:
        text += f" There is no delta model, since {results.unavailable['delta']}."
    return text


def _adds_nothing(results: Results, words: Words) -> list[str]:
    """Where something simpler predicts the outcome, and so may be all that the signature has found."""
    rivals = {pair.second: pair.cross_validated for pair in results.against_comparators}
    predictive = [name for name in rivals if results.models[name].cross_validated.low > 0.5]
    lines, hedge = [], "as far as this study can show"
    if "centre" in predictive:
        centre, signature = (
            results.models[name].cross_validated for name in ("centre", signature_name(results.headline))
        )
        does = "beats the radiomics" if centre.auc > signature.auc else "predicts the outcome"
        text = (
            f"The centre alone {does} ({words.metric} {fixed(centre.auc)}; the "
            f"signature, {fixed(signature.auc)})."
        )
        if within := results.centres and results.centres.within:
            text += f" Within centres the model’s {words.metric} is {auc_text(within)}"
            text += "." if within.low > 0.5 else f", so the signature adds nothing, {hedge}."
        lines.append(text)
    # If the headline has clinical factors, only a rival with them too leaves texture as the difference.
    sized = "size-combined" if "size-combined" in rivals else "size"
    if "size" in predictive and rivals[sized].low <= 0:
        lines.append(f"Texture adds nothing to {_rival(sized, words)}, {hedge}.")
    return lines


def _further(results: Results) -> list[str]:
    lines = []
    if chance := results.permutation:
        lines.append(f"Against {len(chance.shuffled)} shuffles of the outcome, {p_phrase(chance.p)}.")
    if own := results.classifier:
        gap = difference_text(own.against[results.headline])
        lines.append(f"Your {own.name} has AUC {auc_text(own.cross_validated)}: {gap} against the headline.")
    return lines


def _before_progression(results: Results, words: Words) -> list[str]:
    found = results.not_progressed
    if found is None:
        return []
    who = f"the {found.patients} patients who had not progressed at first follow-up"
    if not found.aucs:
        return [f"Too few of {who} have each outcome to judge the model among them."]
    size = f", against {auc_text(found.aucs['size'])} for size change" if "size" in found.aucs else ""
    return [f"Among {who}, the AUC is {auc_text(found.aucs[results.headline])}{size}."]


def _against(comparison: Comparison, words: Words) -> str:
    difference = comparison.cross_validated
    finding = (
        "better than"
        if difference.low > 0
        else "worse than"
        if difference.high < 0
        else "not shown to be better than"
    )
    return capitalised(
        f"{finding} {_rival(comparison.second, words)}: difference in {words.metric} "
        f"{difference_text(difference)}."
    )


def _rival(name: str, words: Words) -> str:
    size = "size change" if words.has_change else "size"
    return {"size-combined": f"{size} with clinical factors", "centre": "the centre alone"}.get(
        name, words.model_in_sentence(name)
    )


def _rivals(names: list[str], words: Words, conjunction: str) -> str:
    rivals = {
        name: _rival(name, words)
        for name in ("size", "clinical", "size-combined", "first-response", "centre")
        if name in names
    }
    if rivals.keys() >= {"size", "clinical", "size-combined"}:
        rivals["size-combined"] = "the two together"
    elif rivals.keys() >= {"size", "size-combined"}:
        rivals["size"] += " alone"
    return joined(list(rivals.values()), conjunction)
