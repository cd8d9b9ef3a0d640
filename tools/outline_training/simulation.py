"""Simulated lesions in real anatomy, seen through a simulated scanner."""

import numpy as np

from outline_training.fields import blur, log_uniform, look_up, noise, smooth_field, turn


class Stage:
    """A grid centred on a lesion of about `length` mm. Its slices are cut finely, and joined at the end."""

    def __init__(self, rng, length, *, is_wide):
        self.rng, self.length, self.is_wide = rng, length, is_wide
        side = max(7 * length, 70) if is_wide else max(2.9 * length, 30)
        self.pixel = rng.uniform(0.6, 1.0)
        cell = max(self.pixel, side / 50)
        thickness = min(rng.choice([1, 1.25, 2, 2.5, 3, 5]), max(length / 3, 1.25))
        self.spacing = np.array([max(thickness, cell), cell, cell])
        self.joined = max(1, int(self.spacing[0] / cell + 0.25))
        self.fine = self.spacing / (self.joined, 1, 1)
        self.shape = tuple(np.ceil(side / self.spacing).astype(int) * (self.joined, 1, 1))
        axes = [
            ((np.arange(count) - count / 2 + rng.random()) * step).astype(np.float32)
            for count, step in zip(self.shape, self.fine, strict=True)
        ]
        self.places = np.stack(np.meshgrid(*axes, indexing="ij"))
        self.lengths_a_side = side / length

    def field(self, knots_a_lesion):
        return smooth_field(self.rng, self.shape, min(40, round(knots_a_lesion * self.lengths_a_side)))

    def bent(self, amount):
        """The places, moved smoothly by about `amount` of the lesion's length."""
        return self.places + np.float32(amount * self.length) * np.stack([self.field(1.5) for _ in range(3)])

    def _join(self, values):
        return values.reshape(*values.shape[:-3], -1, self.joined, *self.shape[1:]).mean(axis=-3)

    def labelled(self, share):
        return self._join(share.astype(np.float32)) > self.rng.uniform(0.42, 0.52)

    def scanned(self, hu, extra_noise=1.0):
        """With the scanner's slices and noise. A cell of many voxels has less noise than one voxel."""
        rng, hu = self.rng, self._join(hu)
        spread = extra_noise * log_uniform(rng, 4, 35) * (self.pixel / self.spacing[1]) ** 0.8
        grain = rng.uniform(0.3, 0.9) * self.pixel / self.spacing[1]
        return hu * rng.uniform(0.95, 1.05) + rng.normal(0, 8) + spread * noise(rng, hu.shape[-3:], grain)

    def anatomy(self, anatomy, site, zoom, *places):
        matrix = turn(self.rng, 0.15) / zoom
        hu = anatomy.averaged(self.fine[1] / zoom)
        return [look_up(hu, anatomy.spacing, site, matrix, one, mirror=True) for one in places]

    def blurred(self, values, sigma_mm):
        return blur(values, np.maximum(sigma_mm / self.fine, 0.4))

    def grain(self, around):
        """Noise like that of the solid tissue in `around`, so that smoothness gives no lesion away."""
        rows = around[::2, ::2]
        steps = np.abs(np.diff(rows, axis=2))[rows[..., 1:] > -20]
        spread = min(12, np.quantile(steps, 0.3) / 0.55) if len(steps) > 20 else 5
        return np.float32(spread * self.rng.uniform(0.6, 1.3)) * noise(self.rng, self.shape, 0.5)


def in_lung(stage, anatomy, site, donor, *, is_real):
    """A lung lesion with the donor's own voxels, or only its shape. Returns the scan, the lesion's share
    of each voxel, and the scan without it."""
    rng, length = stage.rng, stage.length
    (healthy,) = stage.anatomy(
        anatomy, site, log_uniform(rng, 0.6, 1.2) * (length / 25) ** 0.25, stage.places
    )
    healthy += np.clip(-healthy / 800, 0, 1) * rng.uniform(-50, 90)
    matrix = (
        np.exp(rng.normal(0, 0.1, 3))[:, None] * turn(rng, 0.1 if is_real else 0.6) * donor.length / length
    )
    bent = stage.bent(rng.uniform(0, 0.05))

    def pasted(values):
        return look_up(values, donor.spacing, donor.centre, matrix, bent, mirror=False)

    # Most lesions stop at the pleura. The others grow into the wall or the mediastinum.
    room = stage.blurred(healthy < -250, 1.2 + length / 40) > 0.4 if rng.random() < 0.7 else healthy < 250
    if is_real:
        share, rim = pasted(donor.share) * room, pasted(donor.rim)
        voxels = pasted(donor.hu) + rng.normal(0, 10)
        lesion = healthy + rim * np.maximum(voxels - healthy, 0) * (healthy < -100)
        solid = share * (voxels > -100) * (healthy < 250)
        return lesion + solid * (voxels - lesion), share, healthy
    shape = (pasted(donor.smooth) + rng.uniform(0, 0.1) * stage.field(7) * pasted(donor.rim) > 0.45) & room
    hu = _mass_in_lung(stage, healthy, shape)
    # Large cancers are outlined generously, with up to a few mm of the lung round them.
    generosity = rng.uniform(0, 1) * np.clip((length - 20) / 15, 0, 2.5)
    share = stage.blurred(shape, generosity) > 0.2 if generosity > 0.7 else shape
    return hu, share, healthy


def _mass_in_lung(stage, healthy, shape):
    rng = stage.rng
    tissue = rng.uniform(10, 70) + rng.uniform(0, 12) * stage.field(4) + stage.grain(healthy)
    if rng.random() < 0.12:
        cavity = stage.blurred(shape, stage.length / 7) + 0.1 * stage.field(3) > rng.uniform(0.8, 1)
        tissue -= 900 * stage.blurred(cavity, 0.7)
    hu = healthy
    if rng.random() < 0.5:  # ground glass and strands
        near = stage.blurred(shape, stage.length * rng.uniform(0.04, 0.15))
        haze = np.clip(near * (rng.uniform(0, 0.7) + rng.uniform(0, 0.6) * stage.field(9)), 0, 0.9)
        hu = hu + haze * np.maximum(-hu, 0)
    return hu + stage.blurred(shape, rng.uniform(0.4, 1.0)) * (tissue - hu)


def in_soft_tissue(stage, anatomy, site, donor, tissue):
    """A lesion in an organ, in muscle or in fat. It returns what `in_lung` does."""
    rng, length = stage.rng, stage.length
    radii = np.exp(rng.normal(0, (0.2, 0.13, 0.13)))
    radii[0] *= {"organ": 1.0, "muscle": log_uniform(rng, 1, 2.4), "fat": log_uniform(rng, 0.9, 1.5)}[tissue]
    matrix = turn(rng, 0.18) / (radii / radii.max())[:, None]
    bent = stage.bent(rng.uniform(0.015, 0.07) * radii.min() / radii.max())
    radius = np.linalg.norm(np.tensordot((2 * matrix / length).astype(np.float32), bent, 1), axis=0)
    if donor is None:
        shape = radius + rng.uniform(0, 0.09) * stage.field(4) < 1
    else:
        placing = matrix * donor.length / length
        shape = look_up(donor.smooth, donor.spacing, donor.centre, placing, bent, mirror=False) > 0.45
    # A mass pushes its neighbours aside.
    push = rng.uniform(0, 0.6) if tissue == "organ" else rng.uniform(0.3, 0.95) * (0.8 if donor else 1)
    cubes = radius * radius * radius + 1e-6
    pushed = stage.places * np.cbrt(np.maximum(1 - np.float32(push**3) / cubes, 0.02))
    zoom = log_uniform(rng, 0.7, 1.5) * (length / 30) ** (0.55 if tissue == "muscle" else 0.35)
    healthy, around = stage.anatomy(anatomy, site, zoom, stage.places, pushed)
    if rng.random() < (0.7 if tissue == "muscle" else 0.3):  # another phase, or no contrast agent
        kept = rng.uniform(0.1, 0.7)
        healthy, around = (
            hu - (1 - kept) * np.clip(hu - 50, 0, 110) * (hu < 260) for hu in (healthy, around)
        )
    shape &= stage.blurred((around > -400) & (around < 300), 1.0) > 0.5
    tube, tube_hu = _tube(stage, tissue, length * radii[1:].max() / radii.max())
    shape &= tube < 0.3
    if tissue == "organ" and rng.random() < 0.6:
        shape &= stage.blurred(around > 0, 1 + length / 25) > 0.45
    if not shape.any():
        return around, shape, healthy
    hu = _mass_in_tissue(stage, around, shape, tissue)
    return hu + tube * (tube_hu - hu), shape, healthy + tube * (tube_hu - healthy)


def _tube(stage, tissue, width):
    """Now and then a bone, an airway or a vessel runs by the lesion, which wraps round it. Returns its
    share of each voxel, and its HU."""
    rng = stage.rng
    if rng.random() > {"organ": 0.12, "muscle": 0.35, "fat": 0.3}[tissue]:
        return np.float32(0), np.float32(0)
    odds = {"organ": [0, 0, 1], "muscle": [0.9, 0, 0.1], "fat": [0.25, 0.35, 0.4]}[tissue]
    kind = rng.choice(["bone", "airway", "vessel"], p=odds)
    radius = min(16, width * rng.uniform(0.12, 0.42))
    _, y, x = np.tensordot(turn(rng, 0.12).astype(np.float32), stage.places, 1)
    distance = np.hypot(
        y * rng.uniform(0.8, 1.2), x - radius * rng.uniform(0.3, 1) - width * rng.uniform(0, 0.3)
    )
    if kind == "bone":
        cortex, marrow = rng.uniform(500, 1000), rng.uniform(-90, 200)
        hu = cortex + stage.blurred(distance < radius * rng.uniform(0.4, 0.75), 0.6) * (marrow - cortex)
    else:
        hu = np.float32(-960 if kind == "airway" else rng.uniform(120, 280))
    return stage.blurred(distance < radius, 0.6), hu.astype(np.float32)


def _mass_in_tissue(stage, around, shape, tissue):
    rng, length = stage.rng, stage.length
    host = float(np.median(around[shape]))
    if tissue == "organ":
        level = max(host + log_uniform(rng, 9, 80) * (1 if rng.random() < 0.27 else -1), rng.uniform(0, 30))
    elif tissue == "muscle":
        level = max(host, 40) + (-log_uniform(rng, 6, 38) if rng.random() < 0.75 else log_uniform(rng, 6, 60))
    else:
        level = rng.uniform(10, 100)
    contrast = min(abs(level - host), 40)
    inside = (
        level + stage.grain(around) + rng.uniform(0, 0.4) * (contrast + 5) * stage.field(rng.uniform(2, 7))
    )
    if rng.random() < 0.35:  # a necrotic core
        core = stage.blurred(shape, length / 8) + 0.12 * stage.field(4) > rng.uniform(0.6, 0.95)
        inside += stage.blurred(core, length / 40) * (rng.uniform(5, 35) - level) * rng.uniform(0.4, 1)
    if rng.random() < 0.2:  # an enhancing rim or a capsule
        inside += np.clip(2.5 - 2.5 * stage.blurred(shape, length / 16), 0, 1) * rng.uniform(-15, 50)
    edge_mm = rng.uniform(0.4, 1.0) + (rng.uniform(0, length / 30) if tissue == "organ" else 0)
    if tissue != "organ" and rng.random() < 0.3:  # a broken plane of fat
        plane = np.clip(stage.field(2) + 0.3, 0, 1) * stage.blurred(shape, 0.8 + length / 50)
        around = around + np.minimum(1, 2 * plane) * (np.minimum(around, -70) - around) * rng.uniform(
            0.2, 0.9
        )
    if rng.random() < 0.2:  # a neighbour of the same kind, which is not wanted
        away = rng.standard_normal(3)
        away *= length * rng.uniform(0.85, 1.3) / np.linalg.norm(away)
        distance = np.linalg.norm(stage.places - away.astype(np.float32)[:, None, None, None], axis=0)
        other = (distance < length * rng.uniform(0.15, 0.4)) & (around > -400) & (around < 300)
        around = around + stage.blurred(other, edge_mm) * (level + stage.grain(around) - around)
    return around + stage.blurred(shape, edge_mm) * (inside - around)
