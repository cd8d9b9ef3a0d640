"""The Methods' sentences on how the models were fitted, and what they were compared with."""

from collections.abc import Iterator

from deltarad.evaluation.added_information import FLIPS
from deltarad.evaluation.results import Results
from deltarad.modelling.signature_fitting import SCANNER_EFFECT_P
from deltarad.report.references import Citations
from deltarad.report.words import Words, joined

_PENALTY = {"min": "with the least deviance", "1se": "within one standard error of the least deviance"}
_ELIMINATION = {"aic": "by AIC", "bic": "by BIC", "p": "at a P of 0.05"}


def preparation_text(results: Results, cite: Citations) -> str:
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
    chosen = settings.harmonisation
    if results.centres and chosen.method != "none":
        what = "means" if chosen.method == "combat-means" else "means and variances"
        text += (
            f". Where features differed between centres (P < {SCANNER_EFFECT_P}), their {what} were "
            f"harmonised{f' to {chosen.reference}' * bool(chosen.reference)} by ComBat {cite('combat')}. "
            "Centre effects were estimated in training patients with the outcome, size and clinical "
            "factors held fixed, and applied without those. Any share of the change in a centre’s mean "
            f"Radscore that its outcomes bore out was restored. A centre with under {chosen.least_patients} "
            "training patients was left as measured"
        )
    return f"{text}."


def model_sentences(results: Results, words: Words, cite: Citations) -> Iterator[str]:
    """Yield the sentences on the regression, its clinical factors and the Radscore's learner."""
    settings, is_combined = results.settings, words.headline.kind == "combined"
    if is_combined:
        yield from _regression(results, words, cite)
    factors, forced = (
        joined(list(map(words.variable, names)))
        for names in (settings.clinical.factors, settings.clinical.forced)
    )
    if factors:
        yield (
            "The factors offered were "
            f"{factors}{f', of which {forced} could not be eliminated' * bool(forced)}."
        )
    if settings.signature.learner == "ensemble":
        yield from _ensemble(cite, is_added=is_combined and settings.starts_from_base)
    yield _sparse(results, words, cite)
    if is_combined and not words.has_additions:
        if settings.starts_from_base:
            yield "In the combined model the Radscore was one more such term."
        if settings.combined.radscores == "out-of-fold":
            yield (
                "In the combined model each training patient’s Radscore came from a signature that was "
                f"selected and fitted without them {cite('pre-validation')}."
            )


def _regression(results: Results, words: Words, cite: Citations) -> Iterator[str]:
    settings, regression = results.settings, f"{'Cox' if words.is_survival else 'logistic'} regression"
    if settings.starts_from_base:
        known = words.known(results.leads.keys() - {"centre"})
        yield f"The base model was a {regression} on {known}."
        if "size" in results.leads:
            yield "The measure of size that followed the outcome best was always kept."
        yield (
            f"Other terms were eliminated backwards {_ELIMINATION[settings.combined.elimination]} on their "
            f"Wald statistics, and those left were shrunk as in the non-negative garrote {cite('garrote')}."
        )
    else:
        yield (
            f"The combined model was a {regression} on the Radscore and clinical factors, with backward "
            f"elimination {_ELIMINATION[settings.combined.elimination]}."
        )


def _ensemble(cite: Citations, *, is_added: bool) -> Iterator[str]:
    """Yield the sentences on the dense learner. `is_added` says that it adds to a base model."""
    yield (
        "Features became ranks among the training patients"
        + (
            ", and what the base model explained was taken out of them and of the outcome. "
            if is_added
            else ". "
        )
        + f"The Radscore was the posterior mean of a Bayesian regression with up to four strong effects "
        f"{cite('susie')}, each of a feature or a group of correlated features, on a background of weak "
        "ones. Where a ridge regression agreed with it, it was averaged with that and a LASSO."
    )
    if is_added:
        yield (
            "The combined model added this Radscore to the base model’s terms, which were fitted again "
            "beside it. If the Bayes factor for the features was under 1/3, it was the base model "
            "alone. The signature was the same learner with no base model."
        )
    yield f"For comparison, the sparse signature followed Liu et al. {cite('liu')}."


def comparator_sentences(results: Results, words: Words, cite: Citations) -> Iterator[str]:
    if results.leads:
        definitions = _definitions(results, words)
        listed = "; ".join(f"“{words.model(name)}”, on {definitions[name]}" for name in results.leads)
        yield f"The comparators were regressions on the same patients and folds: {listed}."
    if found := results.added_information:
        given = words.known(found.given)
        yield (
            f"Added information {cite('pepe')} was tested in {words.validated_on}, by each feature’s score "
            f"statistic{f' given {given}' * bool(given)}."
        )
        if "size" in found.given:
            yield (
                "Size entered as polynomials in its ranks and at the best-fitting threshold, so that no "
                "function of it could pass for texture."
            )
        yield (
            f"The largest statistic and the sum of their squares {cite('goeman')} were judged, with "
            f"Bonferroni’s correction, against {FLIPS:,} random flips of the residuals’ signs "
            f"{cite('hemerik')}."
        )


def _definitions(results: Results, words: Words) -> dict[str, str]:
    size = (
        "the relative change in lesion diameter or volume"
        if words.has_change
        else "lesion diameter or volume"
    )
    if not results.settings.starts_from_base:
        size = size.replace(" or ", " and ") + ", averaged over target lesions" * (not words.one_lesion_each)
    elif not words.one_lesion_each:
        size += (
            " (the mean over target lesions and, where enough patients had several, "
            "the largest and the spread)"
        )
    size += " and the vanished share of baseline volume" * words.has_change
    size += ", as a logarithm if it was skewed" * (results.settings.starts_from_base and not words.has_change)
    return {
        "size": size,
        "clinical": words.known({"clinical"}),
        "size-combined": f"size and {words.known({'clinical'})} together",
        "first-response": "the response at the follow-up scan, as response, stable or progression",
        "base": f"{words.known(results.leads.keys() - {'centre'})} together",
        "centre": "the centre alone",
    }


def _sparse(results: Results, words: Words, cite: Citations) -> str:
    chosen = results.settings.signature
    mrmr = (
        f"Minimum redundancy, maximum relevance (mRMR) {cite('mrmr')} kept up to "
        f"{chosen.mrmr_features} features"
    )
    mrmr += ", by their relevance to the martingale residuals" * words.is_survival
    lasso = (
        f"LASSO Cox regression {cite('cox lasso')} with Breslow’s ties"
        if words.is_survival
        else f"LASSO logistic regression {cite('lasso')} of “{words.event}”"
    )
    return (
        f"{mrmr}. A {lasso} on these gave a Radscore, at the penalty {_PENALTY[chosen.penalty]} "
        f"in {chosen.folds}-fold cross-validation."
    )
