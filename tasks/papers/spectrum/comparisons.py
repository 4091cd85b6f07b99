"""Single points of the experiments. Each is a function of plain values, so any executor runs it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import dsp
from nnlite.arrays import Array

from ...pipeline.decisions import log_odds
from ...spectrum.evaluation import BASELINES, energy, share
from ...spectrum.model import Model
from ...spectrum.simulator import Receiver, simulate
from ...spectrum.threshold import threshold_for
from . import recipe
from .recipe import BLOCK, PF, N, Setting

if TYPE_CHECKING:
    from numpy.random import Generator

Point = dict[str, Any]
NOISE_STD = 0.5**0.5  # of each of I and Q, in noise of power 1
BATCH = 500  # test sequences at a time


def network_point(setting: Setting, train: int, test: int, seed: int) -> Point:
    """Pd and Pf of a network trained for `setting`, as the softmax decides."""
    rng, net = np.random.default_rng(seed), recipe.network(seed)
    recipe.learn(net, setting, train, rng)
    point = {}
    for name, occupied in (("pd", True), ("pf", False)):
        counts = [min(BATCH, test // 2 - done) for done in range(0, test // 2, BATCH)]
        logits = [net(*setting.sequences(rng, count, occupied)) for count in counts]
        point |= share(name, log_odds(np.concatenate(logits)) > 0)
    return point


def classical_points(snr: float, pf: float, trials: int, seed: int) -> dict[str, Point]:
    """The paper's two baselines on AM at a true `snr`, with their textbook thresholds.

    In noise of power 1, BLOCK times the energy has a gamma law, and with a signal twice that has a
    non-central chi-square law, which gives the closed form.
    """
    from scipy.special import chndtr, gammainccinv

    z = simulate(trials, BLOCK, snr, modulation="am", seed=seed)
    threshold, freedom = gammainccinv(BLOCK, pf) / BLOCK, 2 * BLOCK
    closed_form = 1 - float(chndtr(freedom * threshold, freedom, freedom * 10 ** (snr / 10)))
    raw = dsp.anderson_darling(z.real[:, :N], std=NOISE_STD) > dsp.critical_value(pf, N)
    return {
        "energy": share("pd", energy(z) > threshold) | {"closed_form": closed_form},
        "raw": share("pd", raw),
    }


def equal_samples(
    model: Model, snr: float, uncertainty: float, trials: int, seed: int
) -> dict[str, Point]:
    """Every method on the same QPSK decisions of `model.samples`, each with a threshold set in the
    same way on further noise. The paper's networks are told the SNR and the uncertainty."""
    rng, steps = np.random.default_rng(seed), model.samples // (N * BLOCK)
    setting = Setting(snr, "qpsk", steps=(steps, steps), uncertainty=uncertainty)
    methods = {
        "default": lambda z: model.scores(z.ravel())[1],
        "SNEG-LSTM": _trained(setting, rng),
        "NEG-LSTM": _trained(setting._replace(against_noise=True), rng),
        **BASELINES,
        "raw AD": lambda z: dsp.anderson_darling(z.view(np.float32), std=NOISE_STD),
    }

    def scores(level: float | None) -> Array:
        """(methods, trials)"""
        groups = []
        for _ in range(trials // 10):
            z = simulate(10, model.samples, level, receiver=Receiver(uncertainty), seed=rng)
            groups.append([method(z) for method in methods.values()])
        return np.hstack(groups)

    held, noise, signal = scores(None), scores(None), scores(snr)
    points = {}
    for i, name in enumerate(methods):
        threshold = threshold_for(np.sort(held[i]), PF)
        points[name] = share("pd", signal[i] > threshold) | share("pf", noise[i] > threshold)
    return points


def _trained(setting: Setting, rng: Generator) -> Callable[[Array], Array]:
    net = recipe.network(int(rng.integers(2**31)))
    recipe.learn(net, setting, recipe.SEQUENCES, rng)

    def score(z: Array) -> Array:
        energies = dsp.block_energy(z.ravel(), BLOCK).reshape(len(z), -1, 1)
        return log_odds(net(setting.stage().apply(energies)))

    return score
