"""The classifiers, and how each is trained. Inputs are (people, indicators); types count from 0."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

import nnlite
from nnlite import LSTM, Batch, Dropout, Flatten, History, LastStep, Linear, ReLU, Sequential
from nnlite.arrays import Array

from .. import progress
from .clusters import distances

if TYPE_CHECKING:
    from numpy.random import Generator

HIDDEN, DENSE, DROPOUT = 64, 32, 0.2
PAPER: dict[str, Any] = {"epochs": 100, "batch_size": 10, "lr": 0.001}
DEFAULT: dict[str, Any] = {"epochs": 20, "steps": 75, "lr": 0.01, "schedule": "cosine"}
BATCH = 64
JITTER = 0.03  # standard deviations, added to people whose types are the user's own


def lstm_dense(indicators: int, types: int, seed: int) -> Sequential:
    """The paper's network: an indicator a time step, and every step's output to a dense layer."""
    return Sequential(
        LSTM(1, HIDDEN, seed=seed),
        Flatten(),
        Linear(indicators * HIDDEN, DENSE, seed=seed),
        ReLU(),
        Dropout(DROPOUT),
        Linear(DENSE, types, seed=seed),
    )


def plain_lstm(indicators: int, types: int, seed: int) -> Sequential:
    """A baseline: the LSTM's last step straight to the softmax."""
    return Sequential(LSTM(1, HIDDEN, seed=seed), LastStep(), Linear(HIDDEN, types, seed=seed))


def back_propagation(indicators: int, types: int, seed: int) -> Sequential:
    """A baseline: the classic BP network, with one hidden layer of sigmoids."""
    hidden = Linear(indicators, DENSE, seed=seed)
    return Sequential(Flatten(), hidden, nnlite.Sigmoid(), Linear(DENSE, types, seed=seed))


def pnn(x: Array, types: Array, new: Array) -> Array:
    """A baseline: the probabilistic neural network's types for `new`, given x scaled to 0..1.

    Each training person votes with a Gaussian, whose width is chosen by leaving one person out.
    """
    members = np.eye(types.max() + 1)[types]

    def votes(squared: Array, width: float) -> Array:
        shifted = squared - squared.min(axis=1, keepdims=True)
        return (np.exp(-shifted / (2 * width**2)) @ members).argmax(axis=1)

    some = np.arange(0, len(x), 1 + len(x) ** 2 // 4_000_000)
    within = distances(x[some], x)
    within[np.arange(len(some)), some] = np.inf
    width = max(np.geomspace(0.3, 0.01, 8), key=lambda w: (votes(within, w) == types[some]).sum())
    parts = np.array_split(new, 1 + len(new) * len(x) // 4_000_000)
    return np.concatenate([votes(distances(part, x), width) for part in parts])


def recipe(paper: bool, own_types: bool, people: int) -> dict[str, Any]:
    """The training settings. The user's own types give no labels to new points, so with few
    people the network would learn them by heart: it gets fewer steps and decaying weights."""
    if paper or not own_types:
        return PAPER if paper else DEFAULT
    return DEFAULT | {"steps": min(max(people // 14, 15), 75), "weight_decay": min(300 / people, 1)}


def fit_paper(net: nnlite.Layer, x: Array, types: Array, seed: int) -> History:
    """The paper's recipe, on x scaled to 0..1."""
    return nnlite.fit(net, x[..., None], types, seed=seed, progress=progress.bars(), **PAPER)


def drawn_around(z: Array, centres: Array, count: int, rng: Generator) -> tuple[Array, Array]:
    """`count` points near the people z and the centres, and the centre nearest each.

    A point is a person, moved by a part of the difference between two others, so that it keeps the
    measures' correlations. Half of those kept are the ones closest to a border between types.
    """
    pool = 4 * count
    start, a, b = z[rng.integers(len(z), size=(3, pool))]
    start[::10] = centres[rng.integers(len(centres), size=len(start[::10]))]
    reach = rng.exponential(0.4, (pool, 1))
    points = start + reach * (a - b + 0.3 * rng.standard_normal(start.shape))
    squared = distances(points, centres)
    first, second = np.partition(squared, 1, axis=1).T[:2]
    kept = rng.permutation(np.r_[np.argsort(second - first)[: count // 2], : count - count // 2])
    return points[kept], squared[kept].argmin(axis=1)


def fit_default(
    net: nnlite.Layer, z: Array, types: Array, centres: Array | None, seed: int
) -> History:
    """Our recipe, on standardised z: the people themselves, and points drawn around them.

    The nearest of `centres` labels a point; with None, it keeps the type of its person.
    """

    settings = recipe(False, centres is None, len(z))

    def batches(rng: Generator) -> Iterator[Batch]:
        who = rng.integers(len(z), size=(settings["steps"], BATCH))
        x, y = z[who], types[who]
        if centres is None:
            x += JITTER * rng.standard_normal(x.shape)
        else:
            own = BATCH // 8
            points, labels = drawn_around(z, centres, y[:, own:].size, rng)
            x[:, own:], y[:, own:] = points.reshape(x[:, own:].shape), labels.reshape(len(y), -1)
        return map(Batch, x[..., None].astype(np.float32), y)

    return nnlite.train(net, batches, seed=seed, progress=progress.bars(), **settings)
