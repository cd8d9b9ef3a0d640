"""One training example: a scene, a prompt, and a window such as the search would place."""

from dataclasses import dataclass, replace

import numpy as np

from deltarad.tracking.outlining.channels import Marks, encode, registration_error_mm
from deltarad.tracking.outlining.window import Window
from outline_training import prompts
from outline_training.fields import log_uniform
from outline_training.scenes import Scene

SHARES = {"line": 0.42, "click": 0.33, "follow-up": 0.25}
_ABSENT = {"line": 0.03, "click": 0.05, "follow-up": 0.22}


@dataclass(eq=False)
class Example:
    kind: str
    hu: np.ndarray
    window: Window
    marks: Marks
    truth: np.ndarray
    known: np.ndarray
    """The cells in the scan. What lies beyond a crop is not known, and so teaches nothing."""
    cells: float
    """The lesion's volume in cells, with any part beyond the window."""
    length_mm: float
    is_present: bool

    def inputs(self):
        return encode(self.hu, self.window, self.marks)

    def corrected(self, probabilities, rng):
        """The same example with a click where the network was plainly wrong, or None if it was not."""
        error = (self.truth - probabilities) * self.known
        odds = np.maximum(np.abs(error).ravel() - 0.6, 0).astype(float) ** 2
        if not self.is_present or odds.sum() < 0.3:
            return None
        cell = np.unravel_index(rng.choice(len(odds), p=odds / odds.sum()), error.shape)
        place, side = self.window.cell_centres_mm[range(3), cell], "add" if error[cell] > 0 else "remove"
        return replace(self, marks=replace(self.marks, **{side: (*getattr(self.marks, side), place)}))


def draw_marks(scene: Scene, kind: str, rng) -> Marks:
    if kind == "click":
        place = prompts.click(scene.places, scene.depths, rng)
        return Marks(place, place)
    if kind == "follow-up":
        hint = max(4.0, scene.extent[1:].max() / log_uniform(rng, 0.28, 0.7 if scene.is_wide else 2.1))
        place = scene.places.mean(axis=0) + rng.normal(0, registration_error_mm(hint), 3) * rng.uniform(
            0.3, 1.2
        )
        return Marks(place, place, size_hint_mm=hint)
    axis = 0 if rng.random() < 0.9 else rng.integers(1, 3)
    if rng.random() < 0.35:
        return Marks(*prompts.hurried_line(scene.places, rng, axis))
    start, end = prompts.longest_chord(scene.places, axis)
    # Some put the ends on the last voxels, and others on their outer edges.
    beyond = (end - start) / max(np.linalg.norm(end - start), 1e-6) * rng.uniform(0, 0.4)
    return Marks(start - beyond, end + beyond)


def _window(scene, marks, kind, rng):
    """Windows that are fitted to the lesion are fitted loosely, or their side would give its size away."""
    length, first = scene.extent.max(), rng.random()
    if scene.is_wide:
        return Window.around(marks.centre, marks.size_hint_mm or length * log_uniform(rng, 1.5, 4))
    if kind == "line" and first < 0.75:
        return Window.around(marks.centre, marks.length_mm * log_uniform(rng, 0.92, 1.12))
    if kind == "click" and first < 0.4:
        return Window.around(
            marks.centre, length * log_uniform(rng, 0.3, 3 if scene.consensus is not None else 1.6)
        )
    if kind == "follow-up" and first < 0.5 and marks.size_hint_mm < 1.6 * length:
        return Window.around(marks.centre, marks.size_hint_mm * log_uniform(rng, 0.9, 1.2))
    length = max(length * log_uniform(rng, 0.65, 1.45), marks.length_mm)
    return Window.around(scene.middle + rng.normal(0, 0.07 * length, 3), length)


def _slices_kept(scene, marks, rng):
    """Any scan may end in the lesion or near it. So the end of a nodule's crop says little of its extent."""
    if rng.random() > (0.15 if scene.consensus is None else 0.3):
        return 0, len(scene.hu)
    reach = rng.uniform(0.25, 0.75, 2) * scene.extent[0]
    ends = [*(scene.middle[0] + reach * (-1, 1)), marks.start[0], marks.end[0]]
    first, last = np.clip(np.round(np.array([min(ends), max(ends)]) / scene.spacing[0]), 0, len(scene.hu) - 1)
    return int(first), int(last) + 1


def draw_example(scene: Scene, rng) -> Example:
    odds = [0, 0.55, 0.45] if scene.is_wide else list(SHARES.values())
    kind = str(rng.choice(list(SHARES), p=odds))
    marks = draw_marks(scene, kind, rng)
    window = _window(scene, marks, kind, rng)
    is_present = scene.healthy is None or rng.random() > _ABSENT[kind]
    first, stop = _slices_kept(scene, marks, rng)
    cut = Window(window.centre_mm - (first * scene.spacing[0], 0, 0), window.side_mm)
    # A line says whose outline is wanted. A click does not.
    truth = (scene.mask if kind == "line" or scene.consensus is None else scene.consensus)[first:stop]
    hu = (scene.hu if is_present else scene.healthy)[first:stop]
    return Example(
        kind,
        cut.sample(hu, scene.spacing),
        window,
        marks,
        cut.sample(truth, scene.spacing) * is_present,
        cut.covered(hu.shape, scene.spacing),
        float(truth.sum() * scene.spacing.prod() / window.cell_mm**3) * is_present,
        float(scene.extent.max()),
        is_present,
    )
