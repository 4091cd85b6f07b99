"""Single points of the experiments. Each is a function of plain values, so any executor runs it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from nnlite import dsp
from nnlite.arrays import Array

from ...pipeline.decisions import log_odds
from ...spectrum.evaluation import BASELINES, energy, share
from ...spectrum.simulator import OFFSET, Receiver, carrier, simulate, transmit
from ...spectrum.threshold import threshold_for
from ...spectrum.training import SAMPLES, train
from . import recipe
from .recipe import BLOCK, PF, N, Setting

Point = dict[str, Any]
Curves = dict[str, list[Point]]
#: A detector: decisions' samples (count, samples) to their scores (count,).
Method = Callable[[Array], Array]
NOISE_STD = 0.5**0.5  # of each of I and Q, in noise of power 1
GROUP = 10  # decisions that are simulated at a time
BATCH = 1250  # test sequences at a time


def network_point(setting: Setting, sequences: int, test: int, seed: int) -> Point:
    """Pd and Pf of a network trained for `setting`, as the softmax decides."""
    rng, net = np.random.default_rng(seed), recipe.network(seed)
    recipe.learn(net, setting, sequences, rng)
    point: Point = {}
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


def equal_samples(snrs: Sequence[int], uncertainty: float, trials: int, seed: int) -> Curves:
    """Every method on the same QPSK decisions of SAMPLES, each with a threshold set in the same way
    on further noise. The paper's networks are told the SNR and the uncertainty.

    The SNRs share their noise and their signals, which differ only in strength.
    """
    rng, receiver = np.random.default_rng(seed), Receiver(uncertainty)
    model = train(noise=receiver.noise(rng, 1000, SAMPLES).ravel(), pf=PF, seed=seed)
    blind: dict[str, Method] = {
        "default": lambda z: model.scores(z.ravel())[1],
        **BASELINES,
        "raw AD": lambda z: dsp.anderson_darling(z.view(np.float32), std=NOISE_STD),
    }
    told = {snr: _papers_networks(snr, uncertainty, rng) for snr in snrs}

    # For each method and SNR, the scores of the threshold's noise, of other noise and of signals.
    scores = defaultdict(list)
    for _ in range(trials // GROUP):
        held, noise, beneath = (receiver.noise(rng, GROUP, SAMPLES) for _ in range(3))
        signal = transmit(rng, GROUP, SAMPLES)
        signal *= carrier(rng.uniform(-OFFSET, OFFSET, GROUP), rng.random(GROUP), SAMPLES)
        vacant = {name: (method(held), method(noise)) for name, method in blind.items()}
        for snr in snrs:
            vacant |= {name: (method(held), method(noise)) for name, method in told[snr].items()}
            mixed = beneath + np.float32(10 ** (snr / 20)) * signal
            for name, method in (blind | told[snr]).items():
                scores[name, snr].append([*vacant[name], method(mixed)])

    curves: Curves = defaultdict(list)
    for (name, snr), groups in scores.items():
        of_held, of_noise, of_signals = np.hstack(groups)
        threshold = threshold_for(np.sort(of_held), PF)
        point = share("pd", of_signals > threshold) | share("pf", of_noise > threshold)
        curves[name].append({"snr": snr} | point)
    return curves


def _papers_networks(snr: float, uncertainty: float, rng: Generator) -> dict[str, Method]:
    steps = SAMPLES // (N * BLOCK)
    setting = Setting(snr, "qpsk", steps=(steps, steps), uncertainty=uncertainty)
    return {
        "SNEG-LSTM": _trained(setting, rng),
        "NEG-LSTM": _trained(setting._replace(against_noise=True), rng),
    }


def _trained(setting: Setting, rng: Generator) -> Method:
    net = recipe.network(int(rng.integers(2**31)))
    recipe.learn(net, setting, recipe.SEQUENCES, rng)

    def score(z: Array) -> Array:
        energies = dsp.block_energy(z.ravel(), BLOCK).reshape(len(z), -1, 1)
        return log_odds(net(setting.stage().apply(energies)))

    return score
