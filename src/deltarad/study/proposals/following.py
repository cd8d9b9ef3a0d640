"""Whether a row still follows the lesion that it was matched to."""

from collections.abc import Sequence

from deltarad.features.diameters import measure_diameters
from deltarad.imaging.outline import Outline
from deltarad.study.proposals.proposal import Proposal, is_still_at

OUTLINED_ANEW = "The lesion was outlined anew at its first visit. Check that this is the same one."


def follows_another(row: Proposal, first: Outline, first_rows: Sequence[Proposal] = ()) -> bool:
    """Whether the name that `row` matches now belongs to a lesion somewhere else, which `first` shows.

    If the row does not record where that lesion was, the lesion's own `first_rows` may.
    """
    recorded_mm = row.followed_mm or next((one.centre_mm for one in first_rows), None)
    return not is_still_at(recorded_mm, first.centroid_mm, measure_diameters(first).long_mm)
