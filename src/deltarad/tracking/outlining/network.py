"""A small 3D U-Net. Its wiring is written once, for NumPy here and for PyTorch in training."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from deltarad.tracking.outlining.channels import CHANNELS
from deltarad.tracking.outlining.window import Cube

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")


class Layer(NamedTuple):
    """A convolution, followed by a ReLU unless it is linear."""

    inputs: int
    outputs: int
    kernel: int = 3
    stride: int = 1
    is_linear: bool = False

    @property
    def padding(self) -> int:
        return (self.kernel - self.stride) // 2


# Nothing runs at full resolution: the stem halves it, and the last layer gives eight cells at once.
_FINE, _MIDDLE, _COARSE = 24, 48, 96
LAYERS = {
    "stem": Layer(CHANNELS, _FINE, kernel=4, stride=2),
    "fine_in": Layer(_FINE, _FINE),
    "to_middle": Layer(_FINE, _MIDDLE, kernel=2, stride=2),
    "middle_in": Layer(_MIDDLE, _MIDDLE),
    "to_coarse": Layer(_MIDDLE, _COARSE, kernel=2, stride=2),
    "coarse_1": Layer(_COARSE, _COARSE),
    "coarse_2": Layer(_COARSE, _COARSE),
    "from_coarse": Layer(_COARSE, 8 * _MIDDLE, kernel=1, is_linear=True),
    "middle_out_1": Layer(_MIDDLE, _MIDDLE),
    "middle_out_2": Layer(_MIDDLE, _MIDDLE),
    "from_middle": Layer(_MIDDLE, 8 * _FINE, kernel=1, is_linear=True),
    "fine_out": Layer(_FINE, _FINE),
    "logits": Layer(_FINE, 8, kernel=1, is_linear=True),
    "summary": Layer(_COARSE, 64, kernel=1),
    "verdicts": Layer(64, 3, kernel=1, is_linear=True),
}


def forward(layer: Callable[[str, Any], Any], inputs: Any) -> tuple[Any, Any]:
    """Run a batch with its channels last. `layer` applies the named layer to an array or a tensor.

    Returns each cell's logit, and three verdicts for each window: the logit that there is a lesion, the
    logit of the outline's expected Dice, and the log of the lesion's length over the window's side.
    """

    def residual(name: str, values: Any) -> Any:
        return values + layer(name, values)

    fine = residual("fine_in", layer("stem", inputs))
    middle = residual("middle_in", layer("to_middle", fine))
    coarse = residual("coarse_2", residual("coarse_1", layer("to_coarse", middle)))
    middle = middle + _unfold(layer("from_coarse", coarse))
    middle = residual("middle_out_2", residual("middle_out_1", middle))
    fine = residual("fine_out", fine + _unfold(layer("from_middle", middle)))
    verdicts = layer("verdicts", layer("summary", coarse)).mean((1, 2, 3))
    return _unfold(layer("logits", fine))[..., 0], verdicts


def _unfold(values: Any) -> Any:
    """Double the resolution, by dealing each cell's channels out to its eight parts."""
    batch, side = values.shape[:2]
    parts = values.reshape(batch, side, side, side, 2, 2, 2, -1)
    woven = parts.swapaxes(2, 4).swapaxes(3, 4).swapaxes(4, 5)
    return woven.reshape(batch, 2 * side, 2 * side, 2 * side, -1)


def predict(inputs: Cube, weights_file: Path = WEIGHTS_FILE) -> tuple[Cube, Cube]:
    """The logits and verdicts of `forward` for one window."""
    logits, verdicts = forward(partial(_convolve, _load_weights(weights_file)), inputs[None])
    return logits[0], verdicts[0]


@cache
def _load_weights(path: Path) -> dict[str, Cube]:
    with np.load(path, allow_pickle=False) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def _convolve(weights: dict[str, Cube], name: str, values: Cube) -> Cube:
    """Weights are stored as z, y, x, input, output."""
    layer = LAYERS[name]
    padded = np.pad(np.ascontiguousarray(values), [(0, 0), *[(layer.padding, layer.padding)] * 3, (0, 0)])
    patches = sliding_window_view(padded, (1, *[layer.kernel] * 3, layer.inputs))
    patches = patches[:, :: layer.stride, :: layer.stride, :: layer.stride]
    kernel = weights[f"{name}.weight"].reshape(-1, layer.outputs)
    result = patches.reshape(-1, len(kernel)) @ kernel + weights[f"{name}.bias"]
    return (result if layer.is_linear else np.maximum(result, 0)).reshape(*patches.shape[:4], -1)
