"""Register two scans of one patient."""

from deltarad.imaging.whole_scan import load_scan
from deltarad.tracking.registration.registering import Registration, register_scans


def register(baseline: object, followup: object) -> Registration:
    """Find where each place of a baseline scan lies in a follow-up scan of the same patient.

    The scans may differ in table position, breath-hold, coverage, slice thickness and contrast phase.

    Parameters:
        baseline: The earlier scan, as an image file, a DICOM folder or a SimpleITK image.
        followup: The later scan, in any of the same forms.

    Returns:
        An object whose `map_points(points)` carries an n x 3 array of LPS millimetres from baseline to
        follow-up, and `map_back(points)` the other way. `is_reliable_at(points)` says whether the anatomy
        round each baseline point was found again. `failure` is None, or says why the scans could not be
        registered; mapping points then raises `InputError`.

    Examples:
        >>> registration = deltarad.register("baseline.nii.gz", "followup.nii.gz")
        >>> registration.map_points([[-36.4, -37.0, -1204.5]])
    """
    return register_scans(load_scan(baseline), load_scan(followup))
