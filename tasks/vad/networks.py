"""The default detector's networks: layers that describe a step, and then a GRU along time."""

from __future__ import annotations

import nnlite as nn

WIDTH = 64  # of a step's description, and of the GRU


def pitch_free(seed: int) -> list[nn.Layer]:
    """For one class. Convolutions along frequency, pooled so that another animal's pitch matters
    little. The first also sees the two steps before, and so how a sound is changing."""
    return [
        nn.FrequencyConv(2, 16, 4, 2, seed=seed, frames=3),
        nn.ReLU(),
        nn.FrequencyConv(16, 32, 3, 2, seed=seed),
        nn.ReLU(),
        nn.FrequencyPool(),
        nn.Linear(64, WIDTH, seed=seed),
    ]


def with_pitch(bands: int, seed: int) -> list[nn.Layer]:
    """For several classes, which pitch often tells apart; so nothing is pooled."""
    positions = (bands - 6) // 4 + 1
    return [
        nn.FrequencyConv(2, 16, 6, 4, seed=seed, frames=3),
        nn.ReLU(),
        nn.Flatten(2),
        nn.Linear(16 * positions, WIDTH, seed=seed),
    ]


def of_sensors(standardize: nn.Standardize, seed: int) -> list[nn.Layer]:
    """For a frame of sensor features."""
    return [standardize, nn.Linear(standardize.features, WIDTH, seed=seed)]


def along_time(
    first: list[nn.Layer], outputs: int, depth: int, bidirectional: bool, seed: int
) -> nn.Sequential:
    """The whole network, from the `first` layers to so many logits a step."""
    ways, dropout = (2, 0.2) if bidirectional else (1, 0.1)
    return nn.Sequential(
        *first,
        nn.ReLU(),
        nn.Dropout(dropout),
        nn.GRU(WIDTH, WIDTH, depth, bidirectional, seed=seed, dropout=dropout),
        nn.Linear(WIDTH * ways, outputs, seed=seed),
    )
