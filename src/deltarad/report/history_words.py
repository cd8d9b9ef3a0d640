"""How a change since the last visit, a rate, a log ratio and laboratory values are written for a reader."""

from collections.abc import Collection

from deltarad.evaluation.results import Results
from deltarad.modelling.terms import FeatureInput
from deltarad.report.words import Words, joined


class HistoryWords(Words):
    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self.has_labs, visits = bool(results.labs), results.settings.visits
        if len(visits.followups) > 1:
            self.first_response = self.first_response.replace("first follow-up", visits.followup)

    def known(self, parts: Collection[str]) -> str:
        text = super().known(parts)
        if not (self.has_labs and {"clinical", "laboratory"} & set(parts)):
            return text
        return joined([*filter(None, text.replace(" and ", ", ").split(", ")), "the laboratory values"])

    def input_title(self, given: FeatureInput) -> str:
        is_log = given.change == "log ratio"
        plain = given.model_copy(update={"summary": "mean", "change": "relative" if is_log else given.change})
        title = super().input_title(plain)
        whole = super().input_title(plain.model_copy(update={"summary": given.summary}))
        named = title.replace(", relative change", ", log₂ ratio") if is_log else title
        return named + ("" if given.view == "usual" else f" {given.view}") + whole.removeprefix(title)

    @staticmethod
    def input_name(given: FeatureInput) -> str:
        return f"Δlog₂ {given.name}" if given.change == "log ratio" else Words.input_name(given)
