"""All that a study holds on proposed outlines: the rows of `proposals.csv`, and marks that lack one."""

from deltarad.errors import Problem, Problems
from deltarad.study.folder import StudyFiles
from deltarad.study.lesions.scan_rows import MARKUPS_SUFFIX
from deltarad.study.lesions.visit_scans import list_visits
from deltarad.study.proposals.applying import Decisions
from deltarad.study.proposals.marks import read_marks
from deltarad.study.proposals.proposal import Proposal
from deltarad.study.proposals.table import open_proposals
from deltarad.study.visits import Timepoint
from deltarad.tables.table import Table


def read_decisions(files: StudyFiles, scans: Table, problems: Problems) -> Decisions:
    found, proposals, untracked = Problems(), list[Proposal](), dict[tuple[str, Timepoint], list[Problem]]()
    if "proposals" in files.sources and files.folder:
        with open_proposals(files.folder, files.settings.columns) as sheet:
            found.add(*sheet.problems.found)
            proposals = sheet.proposals
    if "marks" in files.sources or any(one.lower().endswith(MARKUPS_SUFFIX) for one in scans.text_of("mask")):
        tracked = {(one.patient, one.visit_key, one.mark) for one in proposals}
        for patient, marks in read_marks(files, *list_visits(files, Problems()), found).items():
            for mark in (mark for mark in marks if (patient, mark.visit_key, mark.text) not in tracked):
                message, remedy = "this mark has no outline yet.", "Run `deltarad track`, or remove the mark."
                problem = mark.place.problem("untracked", message, remedy)
                untracked.setdefault((patient, mark.visit_key), []).append(problem)
    # A row about a patient who has left the study is harmless, but one without a patient is not.
    listed = {*scans.ids, None}
    problems.add(*(one for one in found.found if one.patient in listed or one.code == "unknown-id"))
    return Decisions(proposals, untracked)
