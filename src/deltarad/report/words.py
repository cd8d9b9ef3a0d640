"""How numbers, models and variables are written for a reader."""

import re
from collections.abc import Sequence

from deltarad.evaluation.classification import Proportion
from deltarad.evaluation.intervals import Auc, Difference
from deltarad.evaluation.results import Results
from deltarad.modelling.terms import FeatureInput, SizeTerm

DASH = "–"
TIMINGS = {"baseline": "Baseline", "followup": "Follow-up", "delta": "Delta"}


def fixed(value: float | None, digits: int = 2) -> str:
    return DASH if value is None else f"{round(value, digits) + 0.0:.{digits}f}".replace("-", "−")


def significant(value: float | None, digits: int = 3) -> str:
    if value is None:
        return DASH
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded + 0.0:.{max(digits, 6)}g}".replace("-", "−")


def signed(value: float, digits: int = 2) -> str:
    return ("+" if round(value, digits) > 0 else "") + fixed(value, digits)


def p_text(p: float | None) -> str:
    if p is None:
        return DASH
    return "<0.001" if p < 0.001 else fixed(p, 3 if p < 0.1 else 2)


def p_phrase(p: float) -> str:
    return "P < 0.001" if p < 0.001 else f"P = {p_text(p)}"


def auc_text(auc: Auc) -> str:
    return f"{fixed(auc.auc)} ({fixed(auc.low)}{DASH}{fixed(auc.high)})"


def difference_text(difference: Difference) -> str:
    # A bound that rounds to 0.00 would hide which side of zero it is on.
    digits = 3 if any(0 < abs(bound) < 0.005 for bound in (difference.low, difference.high)) else 2
    low, high = fixed(difference.low, digits), fixed(difference.high, digits)
    return f"{signed(difference.difference, digits)} ({low} to {high})"


def proportion_text(share: Proportion) -> str:
    return f"{share.value:.0%} ({100 * share.low:.0f}{DASH}{100 * share.high:.0f})"


def joined(names: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)


def capitalised(text: str) -> str:
    """Leaves names such as `pCR` as they are."""
    return text[:1].upper() + text[1:] if text.split(" ")[0].islower() else text


def signature_name(name: str) -> str:
    return name.replace("combined", "signature")


class Words:
    """The names that depend on one study."""

    def __init__(self, results: Results) -> None:
        outcome = results.outcome
        self.labels = results.labels
        is_code = re.fullmatch(r"\d+|yes|no|y|n|true|false", outcome.event.casefold())
        self.event, self.other = (
            f"{outcome.column} = {value}" if is_code else value for value in (outcome.event, outcome.other)
        )
        self.metric, self.is_survival = results.metric, results.metric == "C-index"
        # A survival model predicts the event by a horizon, but patients are counted by any event.
        self.observed = "event" if self.is_survival else self.event
        self.headline = results.models[results.headline]
        self.has_change = self.headline.formula.timing == "delta"
        targets_only = results.response is not None and results.response.targets_only
        self.first_response = f"{'Target response' if targets_only else 'iRECIST'} at first follow-up"
        first = results.analyses[0]
        self.one_lesion_each = first.lesions == first.everyone.patients

    def is_shown(self, model: str) -> bool:
        """With one lesion for each patient, an LL model only repeats the TL one."""
        return not (self.one_lesion_each and "-LL-" in model)

    def model(self, name: str) -> str:
        size = "Size change" if self.has_change else "Size"
        fixed_names = {"clinical": "Clinical factors", "size": size, "size-combined": f"{size} + clinical"}
        fixed_names["first-response"] = self.first_response
        if name in fixed_names or "-" not in name:
            return fixed_names.get(name, name.capitalize())
        timing, approach, kind = name.split("-")
        return " ".join([TIMINGS[timing], *([] if self.one_lesion_each else [approach]), kind])

    def model_in_sentence(self, name: str) -> str:
        title = self.model(name)
        return title[0].lower() + title[1:] + (" model" if title.lower().endswith("combined") else "")

    def variable(self, name: str) -> str:
        return self.labels.get(name) or capitalised(name.replace("_", " "))

    def size_term(self, term: SizeTerm) -> str:
        label = self.variable(term.input.feature)
        if term.input.change == "relative":
            return re.sub(r" \(mm³?\)$", "", label) + ", relative change"
        return label + (", change" if term.input.change else "")

    @staticmethod
    def input_name(given: FeatureInput) -> str:
        return {"relative": "Δrel ", "absolute": "Δ ", None: ""}[given.change] + given.feature
