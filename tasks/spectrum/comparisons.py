"""Single points of the experiments. Each is a function of plain values, so any executor runs it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import dsp
from nnlite.arrays import Array

from . import baselines, calibration, paper, sneg
from .baselines import rate
from .model import Model
from .paper import Setting
from .simulator import Receiver, simulate

if TYPE_CHECKING:
    from numpy.random import Generator

PF = 0.1
Point = dict[str, Any]


def network_point(setting: Setting, train: int, test: int, seed: int) -> Point:
    """Pd and Pf of a network trained for `setting`, as the softmax decides."""
    rng, net = np.random.default_rng(seed), paper.network(seed)
    paper.learn(net, setting, train, rng)
    pf, pd = (sneg.scores(net, *setting.sequences(rng, test // 2, h)) > 0 for h in (False, True))
    return rate("pd", pd) | rate("pf", pf)


def classical_points(snr: float, pf: float, trials: int, seed: int) -> dict[str, Point]:
    """The paper's two baselines on AM at a true `snr`, with their textbook thresholds."""
    z = simulate(trials, sneg.BLOCK, snr, modulation="am", seed=seed)
    energy = baselines.energy(z) > baselines.energy_threshold(pf, sneg.BLOCK)
    raw = dsp.anderson_darling(z.real[:, : sneg.N], std=0.5**0.5) > dsp.critical_value(pf, sneg.N)
    closed = {"closed_form": baselines.energy_pd(snr, pf, sneg.BLOCK)}
    return {"energy": rate("pd", energy) | closed, "raw": rate("pd", raw)}


def equal_samples(
    model: Model, snr: float, uncertainty: float, trials: int, seed: int
) -> dict[str, Point]:
    """Every method on the same QPSK decisions of `model.samples`, each with a threshold set in the
    same way on further noise. The paper's networks are told the SNR and the uncertainty."""
    rng, size = np.random.default_rng(seed), model.samples
    steps = size // (sneg.N * sneg.BLOCK)
    setting = Setting(snr, "qpsk", steps=(steps, steps), uncertainty=uncertainty)
    methods = {
        "default": lambda z: model.scores(z.ravel())[1],
        "SNEG-LSTM": _trained(setting, rng),
        "NEG-LSTM": _trained(setting._replace(against_noise=True), rng),
        **baselines.BLIND,
        "raw AD": baselines.raw_anderson_darling,
    }

    def scores(level: float | None) -> Array:
        groups = (
            simulate(10, size, level, receiver=Receiver(uncertainty), seed=rng)
            for _ in range(trials // 10)
        )
        return np.hstack([[method(z) for method in methods.values()] for z in groups])

    points = {}
    for name, held, noise, signal in zip(
        methods, scores(None), scores(None), scores(snr), strict=True
    ):
        threshold = calibration.threshold(np.sort(held), PF)
        points[name] = rate("pd", signal > threshold) | rate("pf", noise > threshold)
    return points


def _trained(setting: Setting, rng: Generator) -> Callable[[Array], Array]:
    net = paper.network(int(rng.integers(2**31)))
    paper.learn(net, setting, paper.SEQUENCES, rng)

    def score(z: Array) -> Array:
        energies = dsp.block_energy(z.ravel(), sneg.BLOCK).reshape(len(z), -1)
        return sneg.scores(net, setting.features(energies))

    return score
