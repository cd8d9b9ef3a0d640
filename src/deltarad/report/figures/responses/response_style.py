"""How responses are grouped, named and coloured in figures."""

from deltarad.criteria.course import Course
from deltarad.criteria.labels import NON_RESPONDER, RESPONDER
from deltarad.criteria.patterns import DAYS_IN_A_MONTH
from deltarad.criteria.readings import ImmuneResponse
from deltarad.report.figures import palettes
from deltarad.report.figures.style import is_greyscale, paint

NO_LABEL = "no label"
# Each one's colour, and its grey: the worse, the darker.
_RESPONSE_SHADES = {
    ImmuneResponse.CR: (palettes.GREEN, "#cccccc"),
    ImmuneResponse.PR: (palettes.BLUE, "#a8a8a8"),
    ImmuneResponse.SD: ("#9a9a9a", "#787878"),
    ImmuneResponse.NON_CR_NON_PD: (palettes.SKY, "#909090"),
    ImmuneResponse.UNCONFIRMED: (palettes.PINK, "#404040"),
    ImmuneResponse.CONFIRMED: (palettes.VERMILION, "#000000"),
    ImmuneResponse.NE: ("#d9d9d9", "#e0e0e0"),
}
LABEL_COLOURS = {RESPONDER: palettes.BLUE, NON_RESPONDER: palettes.VERMILION, NO_LABEL: palettes.FAINT}
_TARGETS_ONLY_NAMES = {ImmuneResponse.UNCONFIRMED: "Unconfirmed PD", ImmuneResponse.CONFIRMED: "Confirmed PD"}


def response_colours() -> dict[ImmuneResponse, str]:
    """Return each response's colour in the chosen palette."""
    return {
        response: grey if is_greyscale() else paint(colour)
        for response, (colour, grey) in _RESPONSE_SHADES.items()
    }


def response_name(response: ImmuneResponse, *, targets_only: bool) -> str:
    return _TARGETS_ONLY_NAMES.get(response, response.replace("i", "")) if targets_only else str(response)


def label_of(course: Course) -> str:
    return course.label.value or NO_LABEL


def months(day: int) -> float:
    return day / DAYS_IN_A_MONTH
