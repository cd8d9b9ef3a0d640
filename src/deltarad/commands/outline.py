"""`deltarad.outline`: a lesion's mask from a line or a click."""

from typing import TYPE_CHECKING, Any, cast

from numpy.typing import ArrayLike

from deltarad.imaging.opening import open_image
from deltarad.imaging.whole_scan import read_whole
from deltarad.tracking.outlining.checking import checked_marks
from deltarad.tracking.outlining.prompt import Prompt
from deltarad.tracking.outlining.proposing import propose_outline
from deltarad.tracking.outlining.recognition import check_is_ct

if TYPE_CHECKING:
    import SimpleITK


def outline(
    image: object,
    *,
    line: ArrayLike | None = None,
    point: ArrayLike | None = None,
    add: ArrayLike = (),
    remove: ArrayLike = (),
) -> "SimpleITK.Image":
    """Propose the outline of one lesion on a CT scan, from a RECIST line or from one click.

    Look at every proposal before you use it. Points are x, y and z in LPS millimetres, as in DICOM and
    SimpleITK.

    Parameters:
        image: An image file, a DICOM folder or a SimpleITK image, in HU.
        line: The two ends of the lesion's long axis, in any plane. It gives better outlines than a click.
        point: One point well inside the lesion, in place of a line.
        add: Points that must lie inside the outline.
        remove: Points that must lie outside the outline.

    Returns:
        A mask of ones among zeros on the image's grid, in one piece without holes. Its metadata
        `deltarad_doubt` runs from 0 to 1, and is the expected 1 - Dice against a reader's outline.

    Examples:
        >>> mask = deltarad.outline("ct.nii.gz", line=((-62, 14, -180), (-41, 25, -180)))
        >>> doubt = float(mask.GetMetaData("deltarad_doubt"))
        >>> SimpleITK.WriteImage(mask, "lesion.nii.gz")
    """
    prompt = Prompt(*cast(Any, (line, point, add, remove)))
    opened = open_image(image, None)
    checked_marks(prompt, opened.grid.canonical())  # before the scan is read, which takes far longer
    scan = read_whole(opened)
    proposal = propose_outline(scan, prompt)
    check_is_ct(opened, scan, proposal.outline)
    mask = scan.mask_image(proposal.outline)
    mask.SetMetaData("deltarad_doubt", f"{proposal.doubt:.3f}")
    return mask
