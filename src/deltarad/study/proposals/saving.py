"""The files of proposed outlines. No file of the user's own is changed."""

import re
from dataclasses import replace
from hashlib import sha256
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from deltarad.files import digest, written_whole
from deltarad.imaging.outline import Outline
from deltarad.imaging.readers.itk_paths import reaching
from deltarad.imaging.whole_scan import WholeScan
from deltarad.study.lesions.scan_rows import study_path
from deltarad.study.proposals.proposal import PROPOSALS_FOLDER, Proposal
from deltarad.study.proposals.table import ProposalSheet

MASK_SUFFIX = ".nii.gz"
_LONGEST_NAME = 40


def version_of(folder: Path, proposal: Proposal | None) -> str:
    """Changes whenever the row or its mask does. It is empty for a lesion that has no row yet."""
    if proposal is None:
        return ""
    cells = [proposal.finding, proposal.decision, proposal.name, proposal.role or "", proposal.organ]
    return "|".join([*cells, digest(study_path(folder, proposal.mask))[:16] if proposal.mask else ""])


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
