"""Finding the column of centres that the settings do not name."""

from collections import Counter
from collections.abc import Collection

from deltarad.settings.study import Settings
from deltarad.study.accounts import stated_meanings
from deltarad.study.factors import MAX_CENTRES
from deltarad.study.study import Requirements, Study
from deltarad.tables.table import Table, level_key, name_key

# `site` alone is as often the tumour's, and a `hospital id` or `hospital number` is the patient's.
_PLACES = (
    "hospital",
    "centre",
    "center",
    "institution",
    "studysite",
    "trialsite",
    "studycentre",
    "studycenter",
)
_NAMES = {"医院", "中心", "centreid", "centerid", "siteid"} | {
    place + ending for place in _PLACES for ending in ("", "name", "code")
}
_ANSWERS = {"yes", "no", "y", "n", "true", "false"}
_LEAST_PATIENTS = 5


def adopt_centre_column(study: Study, patients: Table | None, needs: Requirements) -> None:
    """Set `[clinical] centre` to an unused column that plainly holds the hospitals.

    Otherwise the images would get the credit for telling hospitals with different outcomes apart.
    """
    settings = study.settings
    if settings.clinical.centre or not (patients and needs.is_training):
        return
    if column := find_centre_column(patients, settings, study.excluded):
        study.settings = with_centre(settings, column)
        study.problems.note(
            "centre",
            f"The column '{column}' is taken for each patient's centre. If it is something else, list it in "
            "[columns] ignore.",
        )


def find_centre_column(patients: Table, settings: Settings, excluded: Collection[str]) -> str | None:
    """Return the column that is taken for the centre when `[clinical] centre` is not set."""
    uses = stated_meanings(patients, with_centre(settings, None), Requirements())
    names, included = _NAMES - set(map(name_key, settings.columns.ignore)), patients.without(excluded)
    free = (column for column in patients.columns if uses.get(column) in (None, "subgroup"))
    return next((one for one in free if name_key(one) in names and _holds_centres(included, one)), None)


def with_centre(settings: Settings, column: str | None) -> Settings:
    return settings.model_copy(update={"clinical": settings.clinical.model_copy(update={"centre": column})})


def _holds_centres(patients: Table, column: str) -> bool:
    sizes = Counter(filter(None, map(level_key, patients.text(column))))
    has_several = sum(size >= _LEAST_PATIENTS for size in sizes.values()) > 1
    return has_several and len(sizes) <= MAX_CENTRES and not sizes.keys() <= _ANSWERS
