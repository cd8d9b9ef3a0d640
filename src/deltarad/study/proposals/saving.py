"""Writing proposed outlines, and a person's edits and decisions. No file of the user's own is changed."""

import re
from dataclasses import replace
from hashlib import sha256
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from deltarad.criteria.readings import Role
from deltarad.errors import InputError
from deltarad.files import digest, written_whole
from deltarad.imaging.outline import Outline
from deltarad.imaging.readers.itk_paths import reaching
from deltarad.imaging.whole_scan import WholeScan
from deltarad.study.editing.lock import locked
from deltarad.study.editing.log import log_decision
from deltarad.study.lesions.scan_rows import study_path
from deltarad.study.proposals.proposal import PROPOSALS_FOLDER, STATES, Decision, Finding, Proposal
from deltarad.study.proposals.table import ProposalSheet, open_proposals
from deltarad.tables.rewriting.changes import Outdated

MASK_SUFFIX = ".nii.gz"
_LONGEST_NAME = 40


def version_of(folder: Path, proposal: Proposal | None) -> str:
    """Changes whenever the row or its mask does. It is empty for a lesion that has no row yet."""
    if proposal is None:
        return ""
    cells = [proposal.finding, proposal.decision, proposal.name, proposal.role or "", proposal.organ]
    return "|".join([*cells, digest(study_path(folder, proposal.mask))[:16] if proposal.mask else ""])


def save_outline(
    folder: Path,
    proposal: Proposal,
    scan: WholeScan,
    outline: Outline,
    *,
    who: str,
    version: str,
    is_edit: bool = False,
) -> Proposal:
    """Save an outline as the lesion's undecided proposal, and return that as it is stored.

    `version` is `version_of` the row that the person saw; if that has changed since, `Outdated` is raised.
    An edit keeps the size and centre of what the network proposed, by which the report knows it for one.
    To edit a lesion of the user's own mask, give its name there as the proposal's `label`.
    """
    content = mask_content(scan, outline)
    finding = Finding.NEW if proposal.finding is Finding.NEW else Finding.PROPOSED
    proposal = replace(proposal, finding=finding, decision=Decision.UNDECIDED)
    if not is_edit:
        proposal = as_proposed(proposal, outline)
    with locked(folder):
        with open_proposals(folder) as sheet:
            present = _as_seen(folder, sheet, proposal, version)
            # First, so that a kill between the two files cannot leave a new outline accepted.
            if present and not present.is_undecided:
                sheet.put(replace(present, decision=Decision.UNDECIDED))
        with open_proposals(folder) as sheet:
            stored = sheet.put(replace(proposal, mask=write_mask(folder, sheet, proposal, content)))
        _log(folder, who, stored, "edited outline" if is_edit else "new outline")
    return stored


def decide(
    folder: Path, proposal: Proposal, *, who: str, version: str, instead_of: Proposal | None = None
) -> Proposal:
    """Store a proposal with the decision, finding, pairing, role and organ that a person gave it.

    `version` is as for `save_outline`. Where the lesion's name changes, `instead_of` is the row as it was.
    """
    if proposal.is_accepted and not (proposal.mask or proposal.label or proposal.finding in STATES):
        raise InputError(f"Lesion {proposal.name} has no outline to accept. Draw one first.")
    with locked(folder):
        with open_proposals(folder) as sheet:
            _as_seen(folder, sheet, instead_of or proposal, version)
            if instead_of and instead_of.key != proposal.key and sheet.like(proposal):
                raise InputError(f"This visit already has a lesion {proposal.name}. Choose another name.")
            stored = sheet.put(proposal, instead_of=instead_of)
        _log(folder, who, stored, str(stored.decision) or "undecided")
    return stored


def withdraw(folder: Path, proposal: Proposal, *, who: str, version: str) -> None:
    """Remove a proposal's row and its mask, as when a first outline is undone."""
    with locked(folder):
        with open_proposals(folder) as sheet:
            if present := _as_seen(folder, sheet, proposal, version):
                sheet.remove(present)
            kept = sheet.proposals
        delete_unused_masks(folder, [present] if present else [], kept)
        _log(folder, who, proposal, "withdrawn")


def as_proposed(proposal: Proposal, outline: Outline) -> Proposal:
    x, y, z = outline.centroid_mm
    return replace(proposal, centre_mm=(x, y, z), voxels=int(outline.inside.sum()))


def mask_content(scan: WholeScan, outline: Outline) -> bytes:
    """A NIfTI file on the whole of the scan's own grid, which ITK-SNAP needs."""
    # SimpleITK is slow to import, and deciding needs none of it.
    import SimpleITK as sitk

    with TemporaryDirectory() as scratch, reaching(path := Path(scratch, f"mask{MASK_SUFFIX}")):
        sitk.WriteImage(scan.mask_image(outline), str(path))
        return path.read_bytes()


def write_mask(
    folder: Path, sheet: ProposalSheet, proposal: Proposal, content: bytes, *, is_renewal: bool = False
) -> str:
    """Write over the lesion's earlier proposal, or else to a new file. Returns the `mask` cell.

    A renewal never takes the earlier file's name, or a spreadsheet that was open meanwhile could accept it.
    """
    present = sheet.like(proposal)
    if (
        present
        and is_renewal
        and present.mask
        and digest(study_path(folder, present.mask)) == sha256(content).hexdigest()
    ):
        return present.mask
    is_shared = present and sum(one.mask == present.mask for one in sheet.proposals) > 1
    if present and not (is_shared or is_renewal) and _is_ours(folder, present.mask):
        cell = present.mask
    else:
        stem = f"{patient_folder(proposal.patient)}/{_plain(proposal.timepoint)}_{_plain(proposal.name)}"
        stem += f"_{sha256(content).hexdigest()[:4]}" if is_renewal else ""
        names = (f"{stem}{f'_{number}' * (number > 1)}{MASK_SUFFIX}" for number in count(1))
        cell = next(name for name in names if not (folder / name).exists())
    (path := study_path(folder, cell)).parent.mkdir(parents=True, exist_ok=True)
    with written_whole(path) as aside:
        aside.write_bytes(content)
    return cell


def delete_unused_masks(folder: Path, removed: list[Proposal], kept: list[Proposal]) -> None:
    for mask in {one.mask for one in removed} - {one.mask for one in kept}:
        if _is_ours(folder, mask):
            study_path(folder, mask).unlink(missing_ok=True)


def patient_folder(patient: str) -> str:
    return f"{PROPOSALS_FOLDER}/{_plain(patient)}"


def _plain(text: str) -> str:
    """A file name on any system. Windows keeps a few names for its devices."""
    name = re.sub(r"[^\w-]+", "-", text).strip("-")[:_LONGEST_NAME]
    return f"{name}_" if re.fullmatch(r"(?i)|con|prn|aux|nul|com\d|lpt\d", name) else name


def _is_ours(folder: Path, mask: str) -> bool:
    """A person may have put a mask of their own in the row."""
    path = study_path(folder, mask).resolve()
    return mask.endswith(MASK_SUFFIX) and path.is_relative_to((folder / PROPOSALS_FOLDER).resolve())


def _as_seen(folder: Path, sheet: ProposalSheet, proposal: Proposal, version: str) -> Proposal | None:
    if version_of(folder, present := sheet.like(proposal)) != version:
        raise Outdated(
            f"Lesion {proposal.name} at {proposal.timepoint} was changed elsewhere, so nothing was saved. "
            "Look at it again."
        )
    return present


def _log(folder: Path, who: str, proposal: Proposal, action: str) -> None:
    role = f", {proposal.role}" if proposal.role not in (None, Role.TARGET) else ""
    detail = f"lesion {proposal.name} at {proposal.timepoint}: {proposal.finding}{role}"
    log_decision(folder, who, proposal.patient, action, detail)
