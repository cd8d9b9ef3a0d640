"""A small picture of a lesion with its outline, for the Patients screen."""

from base64 import b64encode

from deltarad.features.record import LesionRecord
from deltarad.report.pictures import Picture, lesion_pictures


def draw_lesion(baseline: LesionRecord | None, followup: LesionRecord | None) -> tuple[str, str]:
    """The axial plane at each visit, in one window and at one scale, as `data:` addresses."""
    shown = lesion_pictures(baseline, followup, planes=1)
    first, later = (_drawn(views[0], shown.side_mm) if views else "" for views in shown.visits)
    return first, later


def _drawn(view: Picture, side_mm: float) -> str:
    left, top = (view.width_mm - side_mm) / 2, (view.height_mm - side_mm) / 2
    drawing = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{left:.1f} {top:.1f} {side_mm:g} {side_mm:g}">'
        f'<image href="{view.source}" width="{view.width_mm}" height="{view.height_mm}" '
        'preserveAspectRatio="none"/>'
        f'<path d="{view.outline}" fill="none" stroke="#ffb000" vector-effect="non-scaling-stroke"/></svg>'
    )
    return f"data:image/svg+xml;base64,{b64encode(drawing.encode()).decode()}"
