"""The page of voxel maps: its figures, and what they do and do not say."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from deltarad.arrays import Floats
from deltarad.cohort.lesion_table import Visit
from deltarad.errors import lesion_title
from deltarad.features.catalogue import Feature, catalogue
from deltarad.features.maps.choice import Choice
from deltarad.features.maps.mapping import LesionMaps
from deltarad.features.thumbnails import CONTEXT_MM
from deltarad.imaging.geometry import times
from deltarad.modelling.model import Model
from deltarad.modelling.terms import FeatureInput, RadscoreTerm
from deltarad.report.blocks import Figure
from deltarad.report.maps.figure import ColourScale, Plane, Section, draw_maps, features_a_figure
from deltarad.report.number_text import estimate_text, significant
from deltarad.report.pictures import lesion_pictures
from deltarad.report.words import capitalised, joined
from deltarad.settings.modality import PET
from deltarad.settings.study import Settings

LESIONS_DRAWN, FEATURES_DRAWN = 5, 12
_SCALE_PERCENTILES = (2, 98)


@dataclass(frozen=True)
class MappedVisit:
    maps: LesionMaps | None
    """None where the lesion has no outline."""
    visit: Visit | None = None
    """None for a scan on its own."""

    @property
    def title(self) -> str:
        return "" if self.visit is None else capitalised(self.visit.word)


@dataclass(frozen=True)
class MappedLesion:
    name: str
    visits: Sequence[MappedVisit]

    @property
    def outlined(self) -> list[LesionMaps]:
        return [one.maps for one in self.visits if one.maps]


@dataclass(frozen=True)
class MapSet:
    """All that a page shows."""

    lesions: Sequence[MappedLesion]
    choice: Choice
    settings: Settings
    model: Model | None = None
    patient: str = ""
    notes: Sequence[str] = ()

    def whole_value(self, maps: LesionMaps, feature: Feature) -> float:
        """Return the feature's value for the whole lesion, or the whole ring."""
        assert maps.record is not None
        return float(maps.record.features[catalogue(self.choice.settings).index(feature)])


def number(value: float) -> str:
    return significant(None if np.isnan(value) else value)


def map_figures(found: MapSet) -> Iterator[Figure]:
    """Yield the figures of the first features in the largest lesions."""
    by_size = sorted(found.lesions, key=lambda one: -_volume_mm3(one.outlined[0]))
    features, most = found.choice.features[:FEATURES_DRAWN], features_a_figure(found.settings.figures)
    for rank, lesion in enumerate(by_size[:LESIONS_DRAWN], start=1):
        for part, start in enumerate(range(0, len(features), most), start=1):
            yield _figure(found, lesion, features[start : start + most], f"maps-{rank}-{part}")


def _volume_mm3(maps: LesionMaps) -> float:
    return maps.record.volume_mm3 if maps.record else 0.0


def _figure(found: MapSet, lesion: MappedLesion, features: Sequence[Feature], name: str) -> Figure:
    kind = found.choice.settings.kind
    window = lesion_pictures(*(one.record for one in lesion.outlined), planes=1).window
    visits = [(one.title, _section(found, one.maps, features) if one.maps else None) for one in lesion.visits]
    scales = [ColourScale(one.label, one.unit, _limits(lesion, one)) for one in features]
    caption = (
        "The axial slice where the lesion is largest. Where the scan shows through, the feature has no "
        "value. Each colour scale runs from the 2nd to the 98th percentile of the lesion’s voxels"
    )
    if len(lesion.outlined) > 1:
        caption += (
            " at both visits together. The visits are drawn at one size, but are not registered, so a place "
            "in one is not the same place in the other"
        )
    greys, style = "gray_r" if kind is PET else "gray", found.settings.figures
    draw = partial(draw_maps, visits, scales, kind.windows.get(window), greys, most=features_a_figure(style))
    return Figure(name, lesion_title(lesion.name), f"{caption}.", draw, style.formats)


def _limits(lesion: MappedLesion, feature: Feature) -> tuple[float, float] | None:
    values = np.concatenate([one.maps[feature.name].values for one in lesion.outlined])
    if not len(values := values[np.isfinite(values)]):
        return None
    low, high = np.percentile(values, _SCALE_PERCENTILES).tolist()
    if np.isclose(low, high, rtol=1e-9, atol=0):
        low, high = float(values.min()), float(values.max())
    room = max(abs(low) / 10, 1e-3) if np.isclose(low, high, rtol=1e-9, atol=0) else 0
    return low - room, high + room


def _section(found: MapSet, maps: LesionMaps, features: Sequence[Feature]) -> Section:
    """Return the axial slice where the lesion is largest, with the maps at that level.

    Places are counted along the scan's own axes, from the middle of the lesion's box.
    """
    outline = maps.lesion.outline
    scan, box = outline.grid, outline.box
    spacing_mm, middle = np.array(scan.spacing_mm), (np.add(box.start, box.stop) - 1) / 2
    level = int(outline.inside.sum(axis=(1, 2)).argmax())
    shown = box.grown(np.ceil(CONTEXT_MM / np.array(scan.rounded_spacing_mm)).astype(int).tolist()).cut_to(
        scan.shape
    )
    first_mm = ((maps.grid.origin_mm - scan.origin_mm) @ scan.indices_per_mm - middle) * spacing_mm
    step_mm = np.array(maps.grid.spacing_mm)
    nearest = round(((box.start[0] + level - middle[0]) * spacing_mm[0] - first_mm[0]) / step_mm[0])
    nearest = min(max(nearest, 0), maps.grid.shape[0] - 1)
    return Section(
        _plane(
            maps.crop.within(shown)[box.start[0] + level - shown.start[0]],
            (shown.start - middle) * spacing_mm,
            spacing_mm,
        ),
        _plane(np.pad(outline.inside[level], 1), (box.start - middle - 1) * spacing_mm, spacing_mm),
        [_plane(maps.array(one.name)[nearest], first_mm, step_mm) for one in features],
        [f"As a whole: {number(found.whole_value(maps, one))}" for one in features],
    )


def _plane(values: np.ndarray, first_mm: Floats, step_mm: Floats) -> Plane:
    front, left = (first_mm - step_mm / 2)[1:].tolist()
    back, right = ((front, left) + step_mm[1:] * values.shape).tolist()
    return Plane(values.astype(np.float64), (left, right, back, front))


def reading_notes(found: MapSet) -> list[str]:
    """Return the notes on how the maps were made, and what a reader should not take from them."""
    settings, side = found.choice.settings, 2 * found.choice.radius + 1
    sizes = sorted(
        {times(np.round(one.grid.spacing_mm, 2).tolist()) for own in found.lesions for one in own.outlined}
    )
    levels = "Grey levels are those of the whole lesion."
    if isinstance(settings.grey_levels, int) or settings.filters:
        levels += (
            " A count of levels is spread over each lesion’s own range at each visit, so one level is not "
            "the same step of intensity in two of them."
        )
    return [
        f"Each voxel shows the feature of a window of {times([side] * 3)} voxels round it, unless the table "
        f"gives another. The voxels measure {joined(sizes, 'or')} mm, as for the lesion’s own features.",
        "Only voxels of the lesion count, so a window at the edge holds fewer. Features that grow with the "
        "number of voxels, such as entropy and non-uniformity, tend to be lower along the rim for that "
        "reason alone. The rim also mixes the lesion with what lies beside it.",
        "A lesion’s feature is not the average of its map. A window cannot see differences between distant "
        "parts, or runs and zones longer than itself, so a map can even change one way while the lesion’s "
        "value changes the other.",
        levels,
    ]


def model_notes(found: MapSet, model: Model) -> list[str]:
    """Return the notes on how the maps relate to the model."""
    signature, names = model.formula.signature, {one.name for one in found.choice.features}
    inputs = signature.inputs if signature else ()
    notes = [
        "The model never sees these maps. It takes one number for each feature from each whole lesion. A "
        "bright place is where the feature is high, and not where the model looks, where the lesion will "
        "progress, or where to take a biopsy.",
        f"The features mapped here give {sum(one.feature in names for one in inputs)} of the "
        f"Radscore’s {len(inputs)} inputs."
        + " The model takes only the largest lesion."
        * (model.formula.approach == "LL"),
    ]
    for term in model.formula.terms:
        if isinstance(term, RadscoreTerm) and term.coefficient:
            effect = "more" if term.coefficient > 0 else "less"
            notes[-1] += f" A higher Radscore makes “{model.event}” {effect} likely."
    if model.card:
        judged = model.card.performance
        rivals = (
            f" It was not shown to be better than {joined(judged.unbeaten, 'or')}." if judged.unbeaten else ""
        )
        notes.append(
            f"In its own study, the model’s {judged.metric} was {estimate_text(judged.figure)}.{rivals}"
        )
    return notes


def role_in(model: Model, feature: Feature) -> str:
    """Return a sentence on how the signature first uses the feature."""
    signature = model.formula.signature
    pairs = zip(signature.inputs, signature.coefficients, strict=True) if signature else ()
    uses = [(at, *pair) for at, pair in enumerate(pairs, start=1) if pair[0].feature == feature.name]
    if not uses:
        return "It is not in the signature."
    at, given, weight = uses[0]
    return (
        f"As input {at}, {_higher(given, feature)} {'raises' if weight > 0 else 'lowers'} the Radscore."
        + " It also enters in other forms." * (len(uses) > 1)
    )


def _higher(given: FeatureInput, feature: Feature) -> str:
    view = f" ({given.view})" * (given.view != "usual")
    if given.summary == "spread":
        return f"a wider spread of its {'change' if given.change else 'value'} among the lesions{view}"
    what = "greater rise, or a smaller fall," if given.change else "higher value"
    if given.change in ("relative", "log ratio") and not feature.always_positive:
        # From a negative value, a rise is a negative relative change.
        what = "higher ratio of its later value to its earlier"
    return f"a {what} {'in the largest lesion' if given.summary == 'largest' else 'over the lesions'}{view}"
