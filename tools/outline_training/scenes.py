"""Small scans to train on: real lesions as they are, and simulated ones set into real anatomy."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outline_training import simulation
from outline_training.fields import blur, log_uniform, look_up, noise, smooth_field, turn
from outline_training.sources import Lesion, Sources

SHARES = {"nodule": 0.2, "sarcoma": 0.1, "lung": 0.32, "soft tissue": 0.38}
_MIN_VOXELS = 6


@dataclass(eq=False)
class Scene:
    kind: str
    hu: np.ndarray
    mask: np.ndarray
    spacing: np.ndarray
    healthy: np.ndarray | None = None
    """The same scan without the lesion, where that is known."""
    consensus: np.ndarray | None = None
    """The share of readers who took in each voxel, where there were several."""
    is_wide: bool = False
    """Coarse and with much round the lesion, as when a click's lesion is first looked for."""

    @cached_property
    def places(self):
        return np.argwhere(self.mask) * self.spacing

    @cached_property
    def extent(self):
        return np.ptp(self.places, axis=0) + self.spacing

    @cached_property
    def middle(self):
        return (self.places.min(axis=0) + self.places.max(axis=0)) / 2

    @cached_property
    def depths(self):
        """For each of the lesion's voxels, a measure of how far inside it lies."""
        return blur(self.mask, self.extent / self.spacing / 7)[self.mask].astype(float)


class SceneMaker:
    def __init__(self, sources: Sources, rng: np.random.Generator):
        self.sources, self.rng = sources, rng
        # Most nodules are tiny, but the lesions that are followed are not.
        weights = np.array([min(nodule.length, 18) for nodule in sources.nodules]) ** 1.5
        self.nodule_odds = weights / weights.sum()
        self.nodules = [nodule.padded() for nodule in sources.nodules]
        self.cancers = [cancer.padded() for cancer in sources.cancers]

    def make(self, kind: str | None = None) -> Scene:
        kind = kind or str(self.rng.choice(list(SHARES), p=list(SHARES.values())))
        maker = {"nodule": self._nodule, "sarcoma": self._sarcoma, "lung": self._lung}.get(kind, self._soft)
        while (scene := maker()).mask.sum() < _MIN_VOXELS:
            pass
        return scene

    def _pick(self, items, odds=None):
        return items[self.rng.choice(len(items), p=odds)]

    def _nodule(self):
        rng, nodule = self.rng, self._pick(self.sources.nodules, self.nodule_odds)
        mask = self._pick(nodule.masks) if rng.random() < 0.9 else nodule.share > 0
        hu = nodule.hu + rng.normal(0, 12)
        if rng.random() < 0.3:
            hu = blur(hu, (0, *[rng.uniform(0.3, 0.7)] * 2)) + rng.uniform(0, 35) * noise(rng, hu.shape, 0.6)
        spacing = nodule.spacing * np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.05, 3))
        flips, order = np.flatnonzero(rng.random(3) < 0.5), (0, *rng.permutation([1, 2]))
        # Without the nodule, its place holds the lung from beside it.
        lung = np.minimum(np.roll(hu, hu.shape[1] // 2, axis=1), np.quantile(hu, 0.3) + 60)
        healthy = hu + nodule.rim * (lung - hu)
        hu, mask, healthy, share = (
            np.flip(one, flips).transpose(order) for one in (hu, mask, healthy, nodule.share)
        )
        return Scene("nodule", hu, mask, spacing, healthy, consensus=share)

    def _sarcoma(self):
        rng, sarcoma = self.rng, self._pick(self.sources.sarcomas)
        zoom = log_uniform(rng, 0.6, 1.5) if rng.random() < 0.7 else log_uniform(rng, 0.2, 0.6)
        stage = simulation.Stage(rng, sarcoma.length * zoom, is_wide=False)
        bent = stage.bent(rng.uniform(0.02, 0.09))
        matrix = np.exp(rng.normal(0, 0.15, 3))[:, None] * turn(rng, 0.2) / zoom
        smooth = blur(sarcoma.hu, (0, *[0.4 * stage.fine[1] / zoom / sarcoma.spacing[1]] * 2))
        hu, share = (
            look_up(values, sarcoma.spacing, sarcoma.centre, matrix, bent, mirror=False)
            for values in (smooth, sarcoma.share)
        )
        hu += share * (rng.normal(0, 7) + rng.uniform(0, 5) * smooth_field(rng, hu.shape, 12))
        hu, mask = stage.scanned(hu, extra_noise=0.5), stage.labelled(share)
        return Scene("sarcoma", hu, mask, stage.spacing)

    def _donor(self) -> Lesion:
        is_nodule = self.rng.random() < 0.5
        return self._pick(self.nodules, self.nodule_odds) if is_nodule else self._pick(self.cancers)

    def _site(self, tissue):
        anatomy = self._pick([one for one in self.sources.anatomy if len(one.sites.get(tissue, ())) > 50])
        return anatomy, self._pick(anatomy.sites[tissue]) * anatomy.spacing

    def _lung(self):
        rng, donor = self.rng, self._donor()
        is_real = rng.random() < 0.55
        length = donor.length * log_uniform(rng, 0.7, 1.6) if is_real else log_uniform(rng, 8, 150)
        stage = simulation.Stage(rng, length, is_wide=rng.random() < 0.18)
        site = self._site("lung" if rng.random() < 0.55 else "pleura")
        return self._scene("lung", stage, *simulation.in_lung(stage, *site, donor, is_real=is_real))

    def _soft(self):
        rng = self.rng
        tissue = str(rng.choice(["organ", "muscle", "fat"], p=[0.38, 0.34, 0.28]))
        length = log_uniform(rng, *{"organ": (8, 140), "muscle": (25, 190), "fat": (9, 100)}[tissue])
        stage = simulation.Stage(rng, length, is_wide=rng.random() < 0.18)
        donor = self._donor() if rng.random() < 0.3 else None
        donor = self._pick(self.sources.sarcomas) if rng.random() < 0.15 else donor
        is_chest_node = tissue == "fat" and length < 60 and rng.random() < 0.4
        site = self._site("mediastinum" if is_chest_node else tissue)
        simulated = simulation.in_soft_tissue(stage, *site, donor, tissue)
        return self._scene("soft tissue", stage, *simulated)

    def _scene(self, kind, stage, hu, share, healthy):
        scanned, mask = stage.scanned(np.stack([hu, healthy])), stage.labelled(share)
        return Scene(kind, scanned[0], mask, stage.spacing, scanned[1], is_wide=stage.is_wide)
