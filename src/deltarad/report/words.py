"""How models and variables are written for a reader."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from deltarad.cohort.lesion_table import FIRST_RESPONSE

if TYPE_CHECKING:
    from deltarad.evaluation.results import Results
    from deltarad.modelling.formula import Formula
    from deltarad.modelling.terms import FeatureInput, Term

TIMINGS = {"baseline": "Baseline", "followup": "Follow-up", "delta": "Delta"}
APPROACHES = "TL means all target lesions, and LL the largest lesion"
_CHANGE_TITLES = {
    "relative": ", relative change",
    "absolute": ", change",
    "log ratio": ", log₂ ratio",
    None: "",
}
_CHANGE_SYMBOLS = {"relative": "Δrel ", "absolute": "Δ ", "log ratio": "Δlog₂ ", None: ""}
_SUMMARY_TITLES = {"mean": "", "largest": ", largest lesion", "spread": ", spread"}
_WITH_APPROACH = re.compile(rf"(?i:{'|'.join(TIMINGS.values())}) (TL|LL)\b")


def joined(names: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)


def capitalised(text: str) -> str:
    """Give text a capital first letter, but leave names such as `pCR` as they are."""
    return text[:1].upper() + text[1:] if text.split(" ")[0].islower() else text


def has_approach(text: str) -> bool:
    """Return whether the text names a TL or an LL model."""
    return _WITH_APPROACH.search(text) is not None


def spelt_out(title: str) -> str:
    """Return a model's title with TL and LL explained, for where a page first names one."""
    return f"{title} ({APPROACHES})" if has_approach(title) else title


def signature_name(name: str) -> str:
    return name.replace("combined", "signature")


def _outcome_names(results: Results) -> tuple[str, str]:
    """Return the names of the event and of the other outcome. A code such as `1` gets its column's name."""
    outcome = results.outcome
    is_code = re.fullmatch(r"\d+|yes|no|y|n|true|false", outcome.event.casefold())
    prefix = f"{outcome.column} = " if is_code else ""
    return prefix + outcome.event, prefix + outcome.other


class Words:
    """The names that depend on one study."""

    def __init__(self, results: Results) -> None:
        self.labels = results.labels
        self.event, self.other = _outcome_names(results)
        self.metric, self.is_survival = results.metric, results.metric == "C-index"
        # A survival model predicts the event by a horizon, but patients are counted by any event.
        self.observed = "event" if self.is_survival else self.event
        self.headline = results.models[results.headline]
        self.has_change = self.headline.formula.timing == "delta"
        targets_only = results.response is not None and results.response.targets_only
        settings = results.settings
        visit = settings.visits.followup if len(settings.visits.followups) > 1 else "first follow-up"
        self.first_response = f"{'Target response' if targets_only else 'iRECIST'} at {visit}"
        self.has_labs = bool(results.labs)
        self.has_own_test = results.judged_on == "test"
        self.judged_by = f"the {'test set’s' if self.has_own_test else 'cross-validated'} {self.metric}"
        self.is_refitted = settings.split.refit and not self.has_own_test
        self.saved_from = "all the patients" if self.is_refitted else "the training set"
        self.validated_on = "the training set" if self.has_own_test else "all the patients"
        # Whether a combined model has a Radscore of its own, and not the signature's.
        self.has_additions = settings.starts_from_base and settings.signature.learner == "ensemble"
        first = results.analyses[0]
        self.one_lesion_each = first.lesions == first.everyone.patients

    def is_shown(self, model: str) -> bool:
        """Return whether the report shows a model. With one lesion a patient, LL only repeats TL."""
        return not (self.one_lesion_each and "-LL-" in model)

    def model(self, name: str) -> str:
        size = "Size change" if self.has_change else "Size"
        fixed_names = {"clinical": "Clinical factors", "size": size, "size-combined": f"{size} + clinical"}
        fixed_names |= {
            "first-response": self.first_response,
            "base": "Base model",
            "sparse": "Sparse signature",
        }
        if name in fixed_names or "-" not in name:
            return fixed_names.get(name, name.capitalize())
        timing, approach, kind = name.split("-")
        kind = kind.replace("sparse", "sparse signature")
        return " ".join([TIMINGS[timing], *([] if self.one_lesion_each else [approach]), kind])

    def model_in_sentence(self, name: str) -> str:
        title = self.model(name)
        return title[0].lower() + title[1:] + (" model" if title.lower().endswith("combined") else "")

    def known(self, parts: Collection[str]) -> str:
        """List in words what these comparators know: size, the clinical factors and so on."""
        phrases = {
            "size": "size change" if self.has_change else "size",
            "clinical": "the clinical factors",
            "first-response": "the first response",
            "centre": "the centre",
        }
        named = [phrase for name, phrase in phrases.items() if name in parts]
        if self.has_labs and {"clinical", "laboratory"} & set(parts):
            named.append("the laboratory values")
        return joined(named)

    def variable(self, name: str) -> str:
        own = self.first_response if name == FIRST_RESPONSE else capitalised(name.replace("_", " "))
        return self.labels.get(name) or own

    def input_title(self, given: FeatureInput) -> str:
        """Return a model input's name in words, such as `Volume, relative change, largest lesion`."""
        label = self.variable(given.feature)
        if given.change in ("relative", "log ratio"):
            label = re.sub(r" \(mm³?\)$", "", label)
        view = "" if given.view == "usual" else f" {given.view}"
        return label + _CHANGE_TITLES[given.change] + view + _SUMMARY_TITLES[given.summary]

    def term_title(self, term: Term, formula: Formula) -> str:
        if term.kind == "radscore":
            return "Delta Radscore" if formula.timing == "delta" else "Radscore"
        if term.kind == "numeric" or term.kind == "categorical":
            return self.variable(term.factor)
        return self.input_title(term.input)

    @staticmethod
    def input_name(given: FeatureInput) -> str:
        """Return a model input's short name, for a formula."""
        return _CHANGE_SYMBOLS[given.change] + given.name
