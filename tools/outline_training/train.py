"""Train the outlining network on one CPU core, and save the weights that ship.

pip install -r tools/outline_training/requirements.txt
PYTHONPATH=tools python -m outline_training.train DATA src/deltarad/tracking/outlining/weights.npz
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import smooth_l1_loss

from outline_training.examples import draw_example
from outline_training.model import Muon, Network, save_mean
from outline_training.scenes import SceneMaker
from outline_training.sources import load_sources

SEED = 20270104
STEPS = 9000
STEPS_A_CHECKPOINT, CHECKPOINTS_AVERAGED = 200, 3
BATCH = 12
NEW_SCENES_A_STEP = 3
SCENES_KEPT = 300


def losses(network, examples):
    """The batch's loss, each example's probabilities, and each one's Dice."""

    def stacked(values):
        return torch.from_numpy(np.ascontiguousarray(values, dtype=np.float32))

    logits, verdicts = network(stacked([example.inputs() for example in examples]))
    truth, known, cells, present = (
        stacked([getattr(example, name) for example in examples])
        for name in ("truth", "known", "cells", "is_present")
    )
    probabilities, truth, axes = logits.sigmoid() * known, truth * known, (1, 2, 3)
    volumes = truth.sum(axes)
    # Each lesion counts alike, however little of its window it fills.
    entropy = (cross_entropy(logits, truth, reduction="none") * known).sum(axes) / (volumes + 600)
    squares = (probabilities**2).sum(axes) + (truth**2).sum(axes)
    overlap = 1 - (2 * (probabilities * truth).sum(axes) + 1) / (squares + 1)
    # A line or click on nothing is a lesion that cannot be seen, and still wants an outline.
    counts = torch.maximum(present, stacked([0.3 * (example.kind == "follow-up") for example in examples]))
    chosen = probabilities.detach() > 0.5
    dice = (2 * (chosen * truth).sum(axes) / (chosen.sum(axes) + torch.maximum(cells, volumes) + 1e-3)).clamp(
        0, 1
    )
    sizes = stacked([np.log(example.length_mm / example.window.side_mm) for example in examples])
    judging = cross_entropy(verdicts[:, 1], dice, reduction="none")
    judging = judging + smooth_l1_loss(verdicts[:, 2], sizes, reduction="none", beta=0.2) / 2
    loss = (entropy * counts + (overlap + 0.3 * judging) * present).mean()
    return loss + 0.25 * cross_entropy(verdicts[:, 0], present), probabilities.detach().numpy(), dice.numpy()


def optimisers(network):
    inner = [parts[0].weight for name, parts in network.layers.items() if name not in ("logits", "verdicts")]
    others = [weight for weight in network.parameters() if all(weight is not other for other in inner)]
    return Muon(inner, lr=0.012, weight_decay=0.03), torch.optim.AdamW(others, lr=0.006, weight_decay=0)


def rate(step):
    """The learning rate's share of its peak: a short rise, a plateau, and a long straight fall."""
    return min((step + 1) / 30, 1, (1 - step / STEPS) / 0.7)


def train(data: Path, out: Path, steps: int):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(SEED)
    rng = np.random.default_rng(SEED)
    maker, network = SceneMaker(load_sources(data), rng), Network()
    steppers = optimisers(network)
    schedules = [torch.optim.lr_scheduler.LambdaLR(one, rate) for one in steppers]
    scenes, corrected, scores = [maker.make() for _ in range(40)], [], defaultdict(list)
    exports = []
    for step in range(1, steps + 1):
        scenes = [*scenes[-SCENES_KEPT:], *(maker.make() for _ in range(NEW_SCENES_A_STEP))]
        chosen = [scenes[index] for index in rng.choice(len(scenes), BATCH - len(corrected), replace=False)]
        examples = [*(draw_example(scene, rng) for scene in chosen), *corrected]
        loss, probabilities, dice = losses(network.train(), examples)
        network.zero_grad()
        loss.backward()
        for one in (*steppers, *schedules):
            one.step()
        # One example comes back with a click on its fault, as a person would put it right.
        again = rng.choice(BATCH, p=(odds := 1.05 - dice.astype(float)) / odds.sum())
        corrected = [one] if (one := examples[again].corrected(probabilities[again], rng)) else []
        for scene, example, score in zip(chosen, examples, dice, strict=False):
            scores[scene.kind, example.kind] += [score] * example.is_present
        if step % STEPS_A_CHECKPOINT == 0 or step == steps:
            means = ", ".join(f"{' '.join(key)} {np.mean(scores[key]):.2f}" for key in sorted(scores))
            print(f"step {step}, {time.process_time():.0f} s. Training Dice: {means}", flush=True)
            scores.clear()
            exports.append(network.export())
            save_mean(exports[-CHECKPOINTS_AVERAGED:], out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of reference data")
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=STEPS, help="stop sooner, for a trial")
    train(**vars(parser.parse_args()))
