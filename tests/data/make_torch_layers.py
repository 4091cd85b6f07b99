"""Writes torch_layers.npz: the outputs and gradients of PyTorch's convolutions and pooling.

Running it needs the `bench` extra; the tests need only LAYERS and the file.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import nnlite


class Twins(NamedTuple):
    """`theirs(torch.nn)` gives a padding and a layer, which take the channels first."""

    ours: Callable
    theirs: Callable
    frame: tuple[int, ...] = (5,)


def conv1d(*options):
    return Twins(
        partial(nnlite.Conv1d, 5, 7, *options),
        lambda nn: (nn.Identity(), nn.Conv1d(5, 7, *options)),
    )


def mean_and_max(nn):
    import torch

    class MeanAndMax(nn.Module):
        def forward(self, x):
            return torch.cat([x.mean(2), x.amax(2)], 1)

    return nn.Identity(), MeanAndMax()


LAYERS = {
    "plain": conv1d(3),
    "strided": conv1d(4, 3, 2, 2),
    "same": conv1d(4, 1, "same"),
    "causal": Twins(
        partial(nnlite.Conv1d, 5, 7, 3, 2, "causal", 2),
        lambda nn: (nn.ZeroPad1d((4, 0)), nn.Conv1d(5, 7, 3, 2, 0, 2)),
    ),
    "frames": Twins(
        partial(nnlite.FrequencyConv, 2, 3, 4, 2, frames=3),
        lambda nn: (nn.ZeroPad2d((0, 0, 2, 0)), nn.Conv2d(2, 3, (3, 4), (1, 2))),
        frame=(9, 2),
    ),
    "max": Twins(partial(nnlite.MaxPool1d, 3, 2), lambda nn: (nn.Identity(), nn.MaxPool1d(3, 2))),
    "pool": Twins(nnlite.TimePool, mean_and_max),
}


def main():
    import torch

    torch.manual_seed(0)
    tensors = {}
    for name, twins in LAYERS.items():
        padding, layer = twins.theirs(torch.nn)
        x = torch.randn(2, 14, *twins.frame, requires_grad=True)
        y = layer(padding(x.movedim(-1, 1))).movedim(1, -1)
        dy = torch.randn_like(y)
        y.backward(dy)
        tensors |= {f"{name}/x": x, f"{name}/y": y, f"{name}/dx": x.grad, f"{name}/dy": dy}
        for key, weight in layer.named_parameters():
            tensors |= {f"{name}/w/{key}": weight, f"{name}/dw/{key}": weight.grad}
    arrays = {name: tensor.detach().numpy() for name, tensor in tensors.items()}
    np.savez_compressed(Path(__file__).with_name("torch_layers.npz"), **arrays)


if __name__ == "__main__":
    main()
