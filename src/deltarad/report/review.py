"""`review.html`: the proposals that wait for a decision, and each lesion's outline at both visits."""

from collections.abc import Sequence
from pathlib import Path

from deltarad.report.pictures import PLANES, intensity_text, lesion_pictures, locator_picture
from deltarad.report.templating import render_to
from deltarad.settings.study import Settings
from deltarad.study.lesions.review import ReviewedPatient
from deltarad.study.proposals.review import ReviewedProposal

REVIEW_PAGE = "review.html"


def write_review(
    patients: Sequence[ReviewedPatient],
    settings: Settings,
    folder: Path,
    proposals: Sequence[ReviewedProposal] = (),
) -> None:
    render_to(
        folder / REVIEW_PAGE,
        REVIEW_PAGE,
        settings,
        patients=patients,
        proposals=proposals,
        pictures=lesion_pictures,
        locator=locator_picture,
        planes=PLANES,
        intensity=intensity_text,
    )
