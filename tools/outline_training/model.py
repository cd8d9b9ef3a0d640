"""The network in PyTorch, its optimiser, and its export to the file that ships."""

import numpy as np
import torch
from torch import nn

from deltarad.tracking.outlining.network import LAYERS, forward


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleDict({name: _layer(layer) for name, layer in LAYERS.items()})
        nn.init.constant_(self.layers["logits"][0].bias, -3)
        self.to(memory_format=torch.channels_last_3d)

    def forward(self, inputs):
        def layer(name, values):
            return self.layers[name](values.permute(0, 4, 1, 2, 3)).permute(0, 2, 3, 4, 1)

        return forward(layer, inputs)

    def export(self):
        """The weights in half precision, with each batch normalisation folded into its convolution."""
        arrays = {}
        self.eval()
        for name, parts in self.layers.items():
            folded = parts[0] if len(parts) == 1 else nn.utils.fuse_conv_bn_eval(parts[0], parts[1])
            arrays[f"{name}.weight"] = (
                folded.weight.detach().permute(2, 3, 4, 1, 0).contiguous().half().numpy()
            )
            arrays[f"{name}.bias"] = folded.bias.detach().numpy()
        return arrays


def save_mean(exports, path):
    """The mean of late checkpoints is steadier than any one of them, above all in volume."""
    means = {name: np.mean([one[name] for one in exports], axis=0, dtype=float) for name in exports[0]}
    np.savez(path, **{name: mean.astype(exports[0][name].dtype) for name, mean in means.items()})


def _layer(layer):
    convolution = nn.Conv3d(
        layer.inputs, layer.outputs, layer.kernel, layer.stride, layer.padding, bias=layer.is_linear
    )
    if layer.is_linear:
        return nn.Sequential(convolution)
    return nn.Sequential(convolution, nn.BatchNorm3d(layer.outputs, momentum=0.03), nn.ReLU(inplace=True))


class Muon(torch.optim.Optimizer):
    """Momentum, made orthogonal for each layer (Jordan et al. 2024).

    PyTorch's own takes no convolutions, and works in bfloat16, which many CPUs lack.
    """

    def __init__(self, parameters, lr, weight_decay):
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 0.08)
                update = _orthogonal(weight.grad.lerp(momentum, 0.92).reshape(len(weight), -1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.reshape(weight.shape), alpha=group["lr"])


def _orthogonal(matrix):
    """Five Newton-Schulz steps towards the nearest orthogonal matrix."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T * (matrix.shape[0] / matrix.shape[1]) ** 0.5
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
