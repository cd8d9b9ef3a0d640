"""The report's opening: what the study found, in plain words."""

from collections.abc import Iterator

from deltarad.evaluation.comparisons import ENOUGH_EVENTS, LEAST_TO_COMPARE
from deltarad.evaluation.results import Results
from deltarad.evaluation.robustness import LEAST_STABLE_AGREEMENT
from deltarad.evaluation.statistics.intervals import Difference
from deltarad.evaluation.statistics.significance import SIGNIFICANCE
from deltarad.report.blocks import Answer
from deltarad.report.number_text import (
    auc_phrase,
    auc_text,
    decimals_apart,
    difference_text,
    fixed,
    fixed_beside,
    p_phrase,
)
from deltarad.report.words import Words, capitalised, joined, signature_name, spelt_out

_HEDGE = "as far as this study can show"


def answer(results: Results) -> Answer:
    """Return the verdict in one sentence, with its explanation, comparisons and cautions."""
    words = Words(results)
    lines = [
        _against(name, lead, words) for name, lead in results.leads.items() if _can_compare(results, words)
    ]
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
        [*_more_information(results, words), *_better_prediction(results, words)],
        list(_cautions(results, words)),
    )


def _sentence(results: Results, words: Words) -> str:
    figure = auc_phrase(words.metric, results.headline_figure)
    outcome = "survival" if words.is_survival else f"“{words.event}”"
    model = f"In {_test_set(results, words)}, the model" if words.has_own_test else "The model"
    if results.verdict == "no signal":
        return f"{model} is not shown to predict {outcome} better than chance ({figure})."
    predicts = f"{model} predicts {outcome} ({figure})"
    if results.verdict == "not compared":
        return f"{predicts}, but there was nothing simpler to compare it with."
    if results.verdict == "adds value":
        return f"{predicts}, and does so better than {_rivals(list(results.leads), words, 'and')}."
    if not _can_compare(results, words):
        return f"{predicts}, but these patients are too few to compare it with simpler models."
    if unbeaten := [name for name, lead in results.leads.items() if lead.low <= 0]:
        return f"{predicts}, but is not shown to be better than {_rivals(unbeaten, words, 'or')}."
    return f"{predicts}, but the images are not shown to carry information of their own."


def _rarer_in_test(results: Results, words: Words) -> int:
    test = results.analyses[-1].test
    return test.events if words.is_survival else min(test.events, test.patients - test.events)


def _can_compare(results: Results, words: Words) -> bool:
    return not words.has_own_test or _rarer_in_test(results, words) >= LEAST_TO_COMPARE


def _test_set(results: Results, words: Words) -> str:
    count, centres = results.analyses[-1].test.patients, joined(results.settings.split.test_centres)
    if centres:
        return f"the external test set ({count} patients of {centres})"
    if results.settings.split.is_by_date:
        return f"the test set of later patients ({count})"
    return f"the study’s own test set ({count} patients)"


def _more_information(results: Results, words: Words) -> Iterator[tuple[str, str]]:
    if found := results.added_information:
        known = words.known(found.given)
        question = f"Do the images carry more than {known}?" if known else "Do the images carry information?"
        reply = "Yes" if found.is_shown else "That is not shown"
        where = f" in the {found.patients} training patients" * words.has_own_test
        split = results.analyses[-1]
        if found.patients < (split.train if words.has_own_test else split.everyone).patients:
            where = f" in the {found.patients} {'training ' * words.has_own_test}patients whose size is known"
        yield question, f"{reply}{where} ({p_phrase(found.p)} in the test of added information)."


def _better_prediction(results: Results, words: Words) -> Iterator[tuple[str, str]]:
    if not (name := results.base_model):
        return
    lead, base = results.leads[name], getattr(results.models[name], results.judged_on)
    rival = words.known(
        results.leads.keys() - {"centre"}
        if name == "base"
        else name.replace("combined", "clinical").split("-")
    ) or _rival(name, words)
    if not _can_compare(results, words):
        reply = "The test set is too small to say."
    elif lead.low == lead.high == 0:
        reply = f"Not at all: it ranks patients just as a model of {rival} does."
    else:
        finding = "The gain is more than chance would give." if lead.low > 0 else "No gain is shown."
        reply = (
            f"Its {words.metric} {'in the test set' if words.has_own_test else 'in cross-validation'} is "
            f"{fixed(results.headline_figure.auc)}, against {fixed(base.auc)} for {rival} alone: a "
            f"difference of {difference_text(lead)}. {'The model does worse.' if lead.high < 0 else finding}"
        )
    yield "How much better does the model predict?", reply


def _cautions(results: Results, words: Words) -> Iterator[str]:
    if words.has_own_test and (rarer := _rarer_in_test(results, words)) < ENOUGH_EVENTS:
        what = "events" if words.is_survival else "patients with the rarer outcome"
        yield (
            f"The test set has {rarer} {what}, so its figures are imprecise. The usual advice is "
            f"{ENOUGH_EVENTS}."
        )
    if (size := results.sample_size) and size.patients < size.needed:
        yield (
            f"The study is too small to learn a model well from {size.candidates:,} candidate predictors: "
            f"Riley’s criteria ask for {size.needed:,} patients, and it has {size.patients:,}. "
            + (
                "Its weights are imprecise."
                if results.verdict == "adds value"
                else "It may miss a real gain."
            )
        )
    if (hazards := results.proportional_hazards) and hazards.p < SIGNIFICANCE:
        yield (
            f"The hazard ratios change over time ({p_phrase(hazards.p)}), so each is an average over "
            "the follow-up."
        )
    agreement = results.radscore_agreement
    if words.headline.formula.signature and agreement is not None and agreement < LEAST_STABLE_AGREEMENT:
        yield (
            "The signature is unstable: Radscores from different folds correlate by only "
            f"{fixed_beside(agreement, LEAST_STABLE_AGREEMENT)}. Do not interpret its features."
        )


def _explanation(results: Results, words: Words) -> str:
    """Return the paragraph on what the headline model is, how it was judged, and whom it leaves out."""
    title = spelt_out(words.model_in_sentence(results.headline))
    sentences = [
        f"The headline is the {title}, fixed in advance and not picked by its results.",
        _what_it_uses(results, words),
        _how_it_was_judged(results, words),
        *_what_it_lacks(results, words),
    ]
    return " ".join(sentences)


def _what_it_uses(results: Results, words: Words) -> str:
    starts_from_base, is_combined = results.settings.starts_from_base, words.headline.kind == "combined"
    inputs = (
        "the change in image features from baseline to follow-up" if words.has_change else "image features"
    )
    if starts_from_base and is_combined:
        base = words.known({"size", "clinical", "first-response"} & results.leads.keys())
        return f"It starts from a base model of {base}, and adds what {inputs} can tell beyond that."
    if not (words.one_lesion_each or starts_from_base):
        inputs += ", averaged over target lesions"
    return f"It was offered {inputs}{', together with clinical factors' if is_combined else ''}."


def _how_it_was_judged(results: Results, words: Words) -> str:
    model, split, scale = words.headline, results.analyses[-1], "0.5 is chance and 1 is perfect"
    if words.has_own_test:
        return (
            f"Nothing was fitted on the test set. In cross-validation on the {split.train.patients} training "
            f"patients the {words.metric} is {auc_text(model.cross_validated)}; {scale}."
        )
    return (
        f"Its {words.metric} comes from repeating the whole procedure in cross-validation on "
        f"{model.patients} patients; {scale}. Fitted on {split.train.patients} of them, it has "
        f"{auc_text(model.test)} in the other {split.test.patients}. The saved model is fitted on "
        f"{words.saved_from}."
    )


def _what_it_lacks(results: Results, words: Words) -> Iterator[str]:
    """Yield a sentence for a missing signature, for patients who are left out, and for a missing delta."""
    model = words.headline
    if not (model.formula.signature and model.formula.signature.inputs):
        yield (
            "The evidence for the image features was too weak, so the saved model is the base model alone."
            if results.settings.starts_from_base and model.kind == "combined"
            else "No image feature survived selection, so the saved model has no signature."
        )
    if count := len(results.excluded):
        yield f"Of the {results.listed} patients listed, {count} {'was' if count == 1 else 'were'} excluded."
    if results.without_followup and model.formula.timing != "baseline":
        last = f" at {[*results.by_visit][-1]}" if len(results.by_visit) > 1 else ""
        count = len(results.without_followup)
        yield f"Patients with no usable follow-up{last} are not in this model ({count})."
    if "delta" in results.unavailable:
        yield f"There is no delta model, since {results.unavailable['delta']}."


def _adds_nothing(results: Results, words: Words) -> Iterator[str]:
    """Yield a line where the centre or size predicts the outcome, and may be all that the signature found."""
    predictive = [name for name in results.leads if results.models[name].cross_validated.low > 0.5]
    is_informative = results.added_information is not None and results.added_information.is_shown
    if "centre" in predictive:
        yield _centre_predicts(results, words, is_informative=is_informative)
    if "size" in predictive and results.base_model and results.verdict != "adds value" and not is_informative:
        yield f"Texture adds nothing to {_rival(results.base_model, words)}, {_HEDGE}."


def _centre_predicts(results: Results, words: Words, *, is_informative: bool) -> str:
    centre, signature = (
        results.models[name].cross_validated for name in ("centre", signature_name(results.headline))
    )
    does = "beats the radiomics" if centre.auc > signature.auc else "predicts the outcome"
    digits = decimals_apart([(centre.auc, signature.auc)])
    text = (
        f"The centre alone {does} ({words.metric} {fixed(centre.auc, digits)}; the "
        f"signature, {fixed(signature.auc, digits)})."
    )
    if within := results.centres and results.centres.within:
        text += f" Within centres the model’s {words.metric} is {auc_text(within)}"
        text += "." if within.low > 0.5 or is_informative else f", so the signature adds nothing, {_HEDGE}."
    return text


def _further(results: Results) -> list[str]:
    lines = []
    if chance := results.permutation:
        lines.append(f"Against {len(chance.shuffled)} shuffles of the outcome, {p_phrase(chance.p)}.")
    if own := results.classifier:
        gap = difference_text(own.against[results.headline])
        lines.append(
            f"Your {own.name}, given the headline’s inputs, has a cross-validated AUC of "
            f"{auc_text(own.cross_validated)}: {gap} against the headline."
        )
    return lines


def _before_progression(results: Results, words: Words) -> list[str]:
    found = results.not_progressed
    if found is None:
        return []
    who = f"the {found.patients} patients who had not progressed at first follow-up"
    if not found.aucs:
        return [f"Too few of {who} have each outcome to judge the model among them."]
    size = f", against {auc_text(found.aucs['size'])} for size change" if "size" in found.aucs else ""
    return [f"Among {who}, the {words.metric} is {auc_text(found.aucs[results.headline])}{size}."]


def _against(name: str, lead: Difference, words: Words) -> str:
    finding = (
        "better than" if lead.low > 0 else "worse than" if lead.high < 0 else "not shown to be better than"
    )
    where = " in the test set" * words.has_own_test
    if lead.low == lead.high == 0:
        return f"The same {words.metric}{where} as {_rival(name, words)}."
    return capitalised(
        f"{finding} {_rival(name, words)}: difference in {words.metric}{where} {difference_text(lead)}."
    )


def _rival(name: str, words: Words) -> str:
    size = "size change" if words.has_change else "size"
    names = {
        "size-combined": f"{size} with clinical factors",
        "centre": "the centre alone",
        "base": "the base model",
    }
    return names.get(name, words.model_in_sentence(name))


def _rivals(names: list[str], words: Words, conjunction: str) -> str:
    parts = [_rival(name, words) for name in ("size", "clinical", "first-response") if name in names]
    wholes = [_rival(name, words) for name in ("size-combined", "base") if name in names]
    centre = [_rival("centre", words)] * ("centre" in names)
    if wholes and len(parts) > 1:
        return f", {conjunction} than ".join([f"{joined(parts, conjunction)} (alone or together)", *centre])
    return joined(
        [*(f"{part} alone" if wholes else part for part in parts), *wholes[-1:], *centre], conjunction
    )
