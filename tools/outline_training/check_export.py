"""Check that NumPy, on an exported network, gives what PyTorch does on the original.

PYTHONPATH=tools python -m outline_training.check_export
"""

import tempfile
from pathlib import Path

import numpy as np
import torch

from deltarad.tracking.outlining.channels import CHANNELS
from deltarad.tracking.outlining.network import predict
from deltarad.tracking.outlining.window import CELLS
from outline_training.model import Network, save_mean

_HALF_PRECISION = 0.005


def main():
    torch.manual_seed(0)
    network, inputs = Network(), torch.randn(1, CELLS, CELLS, CELLS, CHANNELS) + 0.5
    with torch.no_grad(), tempfile.TemporaryDirectory() as folder:
        for _ in range(60):  # so that the batch normalisation has something to fold
            network(inputs)
        save_mean([network.export()], path := Path(folder, "weights.npz"))
        for ours, theirs in zip(predict(inputs[0].numpy(), path), network(inputs), strict=True):
            error = np.abs(ours - theirs[0].numpy()).max() / theirs.abs().max().item()
            print(f"The largest difference is {error:.1e} of the largest value.")
            assert error < _HALF_PRECISION


if __name__ == "__main__":
    main()
