"""The waterfall of the delta cohort, alone and above the Sankey diagram and the nomograms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from matplotlib.figure import Figure

from deltarad.criteria.course import Course, ResponseResults
from deltarad.criteria.readings import ImmuneResponse
from deltarad.evaluation.exhibits.waterfall import Waterfall
from deltarad.modelling.nomogram import Nomogram
from deltarad.report.figures.layout import Part, alone, lettered
from deltarad.report.figures.nomogram import nomogram_part
from deltarad.report.figures.responses.burden import Bars, waterfall_part
from deltarad.report.figures.responses.response_style import response_colours
from deltarad.report.figures.responses.sankey import sankey_part
from deltarad.report.figures.style import EVENT_COLOUR, OTHER_COLOUR, paint
from deltarad.report.words import capitalised

# Each level of the first response, with its name and the category whose colour it takes.
_FIRST_RESPONSES = {
    "response": ("Response", ImmuneResponse.PR),
    "stable": ("Stable", ImmuneResponse.SD),
    "progression": ("Progression", ImmuneResponse.UNCONFIRMED),
    "": ("Not known", ImmuneResponse.NE),
}


@dataclass(frozen=True)
class DeltaCohort:
    waterfall: Waterfall
    courses: dict[str, Course]
    event: str
    other: str

    @property
    def has_responses(self) -> bool:
        return any(bar.first_response for bar in self.waterfall.bars)

    @property
    def groups(self) -> list[str]:
        """What each bar is coloured by: the response at the follow-up scan, or else the outcome."""
        if self.has_responses:
            return [_FIRST_RESPONSES[bar.first_response][0] for bar in self.waterfall.bars]
        return [capitalised(self.event if bar.had_event else self.other) for bar in self.waterfall.bars]


@dataclass(frozen=True)
class TitledNomogram:
    title: str
    nomogram: Nomogram
    terms: Sequence[str]
    event: str
    colour: str


def draw_delta_waterfall(cohort: DeltaCohort) -> Figure:
    return alone(waterfall_part(_bars(cohort)))


def draw_response_and_nomograms(
    cohort: DeltaCohort | None, responses: ResponseResults | None, nomograms: Sequence[TitledNomogram]
) -> Figure:
    above: dict[str, Callable[[], Part]] = {}
    if cohort:
        above["Change in tumour burden"] = partial(waterfall_part, _bars(cohort), height=1.6)
    if responses:
        above["Responses over the follow-up"] = partial(sankey_part, responses, flow_height=1.6)
    below = {
        one.title: partial(nomogram_part, one.nomogram, one.terms, one.event, one.colour) for one in nomograms
    }
    return lettered([above, below])


def _bars(cohort: DeltaCohort) -> Bars:
    bars, is_diameter, shades = cohort.waterfall.bars, cohort.waterfall.is_diameter, response_colours()
    by_response = {name: shades[category] for name, category in _FIRST_RESPONSES.values()}
    by_outcome = {
        capitalised(cohort.other): paint(OTHER_COLOUR),
        capitalised(cohort.event): paint(EVENT_COLOUR),
    }
    return Bars(
        [bar.percent for bar in bars],
        cohort.groups,
        by_response if cohort.has_responses else by_outcome,
        [cohort.courses.get(bar.patient) for bar in bars],
        measure=f"Change in {'sum of diameters' if is_diameter else 'total volume'} (%)",
        has_thresholds=is_diameter,
        ticked=(capitalised(cohort.event), [bar.had_event for bar in bars])
        if cohort.has_responses
        else ("", ()),
    )
