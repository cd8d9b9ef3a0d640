"""The undecided proposals of a study, ready for the review page."""

from collections.abc import Sequence
from concurrent.futures import Executor

from deltarad.errors import Problems
from deltarad.study.folder import StudyFiles
from deltarad.study.lesions.scanning import ScanReader
from deltarad.study.lesions.visit_scans import list_visits
from deltarad.study.proposals.proposal import Proposal
from deltarad.study.proposals.review import ReviewedProposal, review_proposals
from deltarad.study.proposals.table import open_proposals


def undecided_proposals(
    files: StudyFiles, executor: Executor, proposals: Sequence[Proposal] | None = None
) -> list[ReviewedProposal]:
    """Picture the undecided ones of `proposals`, which are by default read from the study.

    Those that cannot be shown are left out. The caller's own checks say what is wrong with them.
    """
    assert files.folder is not None
    problems = Problems()
    with problems.gathering():
        if proposals is None:
            with open_proposals(files.folder, files.settings.columns) as sheet:
                proposals = sheet.proposals
        if any(one.is_undecided for one in proposals):
            reader = ScanReader(files.folder, files.settings, executor)
            return review_proposals(list_visits(files, problems)[0], proposals, reader, problems)
    return []
