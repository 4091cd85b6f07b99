"""The paper's recipe: simulated sequences of block energies, and an LSTM trained on them."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from nnlite import LSTM, History, LastStep, Linear, NnliteError, Sequential, Standardize, dsp, fit
from nnlite.arrays import Array
from nnlite.errors import check_int

from ... import progress
from ...files.iq import Sources
from ...model import keep_on_interrupt
from ...pipeline.decisions import DecisionScorer, Threshold
from ...pipeline.energies import Energies, GoodnessOfFit
from ...pipeline.parts import Pipeline
from ...spectrum.data import TrainingData
from ...spectrum.model import Model, score, with_threshold
from ...spectrum.simulator import transmit, true_snr
from ...spectrum.threshold import check_pf, decisions_needed
from ...spectrum.training import with_report

BLOCK = 256  #: complex samples a block; their energy has the law of 512 real ones
N = 28  #: block energies a step
STEPS = (50, 100)  #: the fewest and the most steps of a sequence
PRINTED_SNR, PF = -13, 0.1
SEQUENCES, EPOCHS = 4000, 6
MAX_ENERGIES = 10**8  # that are drawn to set a threshold


class Setting(NamedTuple):
    """One network's task. `snr` is true, in dB; `uncertainty` is of the noise power, in dB."""

    snr: float
    modulation: str = "am"
    n: int = N
    against_noise: bool = False  #: NEG-LSTM, which measures the distance from the noise's law
    steps: tuple[int, int] = STEPS
    uncertainty: float = 0.0

    def energies(self, rng: Generator, count: int, occupied: bool) -> Array:
        """Block energies (count, most steps * n, 1), in units of the nominal noise power.

        Given the signal's own energy in a block, the energy with noise has a non-central
        chi-square law. Drawing from it is exact, and spares 15 billion samples a network.
        """
        shape = (count, self.steps[1] * self.n, 1)
        noise = 10 ** (rng.uniform(-1, 1, (count, 1, 1)).astype(np.float32) * self.uncertainty / 10)
        if not occupied:
            return noise / BLOCK * rng.standard_gamma(BLOCK, shape, np.float32)
        signal = dsp.block_energy(transmit(rng, 1, 1 << 20, self.modulation)[0], BLOCK)
        amplitudes = np.sqrt(signal * np.float32(10 ** (self.snr / 10)))
        blocks = rng.integers(len(signal), size=(count, 1)) + np.arange(shape[1])
        # Of the noise's 2 BLOCK real dimensions, one lies along the signal, and the rest across it.
        along = np.sqrt(noise / (2 * BLOCK)) * rng.standard_normal(shape, np.float32)
        across = noise / BLOCK * rng.standard_gamma(BLOCK - 0.5, shape, np.float32)
        return (amplitudes.take(blocks[..., None], mode="wrap") + along) ** 2 + across

    def stage(self, noise: float = 1.0) -> GoodnessOfFit:
        """From energies to the network's input, for noise of that power."""
        signal = 0.0 if self.against_noise else 10 ** (self.snr / 10)
        return GoodnessOfFit(self.n, BLOCK, signal, noise)

    def sequences(self, rng: Generator, count: int, occupied: bool) -> tuple[Array, Array]:
        """Features (count, most steps, 4), and a random length for each."""
        x = self.stage().apply(self.energies(rng, count, occupied))
        return x, rng.integers(self.steps[0], self.steps[1] + 1, count)


def network(seed: int) -> Sequential:
    """LSTM(64) and the two logits of a softmax, on standardised features."""
    return Sequential(Standardize(4), LSTM(4, 64, seed=seed), LastStep(), Linear(64, 2, seed=seed))


def learn(
    net: Sequential,
    setting: Setting,
    count: int,
    rng: Generator,
    bars: bool | None = False,
    epochs: int = EPOCHS,
) -> History:
    """Train `network()` on `count` sequences, half of each class."""
    halves = [setting.sequences(rng, count // 2, occupied) for occupied in (False, True)]
    x, lengths = map(np.concatenate, zip(*halves, strict=True))
    scaler = net[0]
    assert isinstance(scaler, Standardize)
    scaler.fit(x)
    sequences = [row[:length] for row, length in zip(x, lengths, strict=True)]
    labels, seed = np.repeat([0, 1], count // 2), int(rng.integers(2**31))
    options: dict[str, Any] = {"lr": 0.005, "schedule": "linear", "clip": 1.0, "progress": bars}
    return fit(net, sequences, labels, epochs, 32, seed=seed, **options)


def assemble(samples: int, snr: float, noise_level: float) -> Pipeline:
    """The paper's pipeline for decisions of `samples`, before its threshold is known."""
    stage = Setting(snr).stage(math.exp(noise_level))
    return Pipeline(Energies(BLOCK), (stage,), DecisionScorer(samples // BLOCK), Threshold(0.0))


def train(
    data: Sources | None,
    noise: Sources | None,
    seed: int,
    samples: int | None,
    pf: float | None,
    band: tuple[float, float] | None,
    epochs: int | None,
    snr: float | None,
    snr_scale: str,
    modulation: str | None,
    **reading: Any,
) -> Model:
    """`spectrum.train(paper=True)`, whose arguments these are."""
    if band:
        raise NnliteError("train: `band=` needs the default detector; leave out `paper=True`")
    step = N * BLOCK
    samples = STEPS[0] * step if samples is None else samples
    if check_int("train", "samples", samples, 1, STEPS[1] * step) % step:
        raise NnliteError(
            f"train: with `paper=True`, `samples=` must be a multiple of {step}; got {samples}"
        )
    epochs = check_int("train", "epochs", EPOCHS if epochs is None else epochs)
    pf, steps = check_pf(PF if pf is None else pf), samples // step
    snr = true_snr(PRINTED_SNR, "printed") if snr is None else true_snr(snr, snr_scale)
    setting = Setting(snr, modulation or "am", steps=STEPS if steps >= STEPS[0] else (steps, steps))

    rng, given = np.random.default_rng(seed), TrainingData(samples, lambda _: Energies(BLOCK))
    given.read(data, noise, **reading)
    if not given.noise:
        count = max(2 * decisions_needed(pf), 5000)
        if count * steps * N > MAX_ENERGIES:
            raise NnliteError(f"train: a Pf of {pf:g} needs too much noise; raise `pf=`")
        vacant = setting._replace(steps=(steps, steps)).energies(rng, count, occupied=False)
        given.noise.append(vacant)
    fitted, held = given.split_noise(pf)
    settings = given.settings(fitted, pf, seed=seed, modulation=setting.modulation)
    settings.update(paper=True, snr=snr)
    net, pipeline = network(seed), assemble(samples, snr, settings["noise_level"])

    def finish() -> Model:
        # The threshold is the softmax's own, 0, unless that would exceed the Pf.
        scores = np.maximum(score(pipeline, net, held), 0)
        return with_threshold(net, pipeline, settings, {}, scores)

    with keep_on_interrupt(finish):
        history = learn(net, setting, SEQUENCES, rng, progress.bars(), epochs)
    return with_report(finish(), history, given.left_out)
