"""How models and variables are written for a reader."""

import re
from collections.abc import Sequence

from deltarad.evaluation.results import Results
from deltarad.modelling.terms import FeatureInput, SizeTerm

TIMINGS = {"baseline": "Baseline", "followup": "Follow-up", "delta": "Delta"}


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
