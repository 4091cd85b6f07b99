"""Training and calibrating a spectrum model."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

import nnlite
from nnlite import LSTM, History, LastStep, Linear, NnliteError, ReLU, Sequential
from nnlite.arrays import Array
from nnlite.errors import check_int
from nnlite.training import progress_bar

from .. import plots, progress
from ..files.iq import CHUNK, Sources
from ..model import BEST_WEIGHTS, keep_on_interrupt, paper_of
from ..pipeline.radio import FEATURES, ChannelLags, Lags
from ..report import Report, fields
from . import calibration
from .data import TrainingData
from .examples import Examples, limiter_gain, margin_loss
from .model import MAX_SAMPLES, MIN_SAMPLES, Channel, Model, score, with_threshold
from .simulator import white
from .threshold import check_pf, decisions_needed, lowest_pf

SAMPLES, PF = 14_336, 0.001
HIDDEN, BATCH, STEPS_AN_EPOCH, EPOCHS = 32, 256, 250, 12
USUAL_DECISIONS = 30_000  # of simulated noise
MAX_SIMULATED = 10**10  # samples of noise, which take about three minutes


def train(
    data: Sources | None = None,
    *,
    noise: Sources | None = None,
    paper: bool = False,
    seed: int = 0,
    samples: int | None = None,
    pf: float | None = None,
    band: tuple[float, float] | None = None,
    epochs: int | None = None,
    snr: float | None = None,
    snr_scale: str = "true",
    modulation: str | None = None,
    **reading: Any,
) -> Model:
    """Train a detector on simulated signals, and set its threshold on noise kept out of training.

    noise: captures (files, folders or complex arrays) of the receiver with nothing on the air;
        clear bursts in them are left out. Without any, the noise is the simulator's, and white.
    data: labelled captures. Their unlabelled stretches are noise, and the labelled ones join the
        simulated signals.
    samples: complex samples a decision; 14,336, or with `paper` 358,400.
    pf: the false-alarm probability of a decision; 0.001, or with `paper` 0.1.
    band: (low, high) in Hz, to sense one channel.
    epochs: of 64,000 fresh examples each, by default 12; with `paper`, 6 passes over 4,000.
    paper: train SNEG-LSTM for one `modulation` (am) at one `snr` in dB (the paper's -13), which is
        on `snr_scale`: "true", or the paper's "printed".
    reading: `format` and `rate` as for `Capture`, and the fields of `LabelOptions`.
    """
    rng = np.random.default_rng(check_int("train", "seed", seed, 0))
    if paper:
        signal = {"snr": snr, "snr_scale": snr_scale, "modulation": modulation}
        return paper_of("spectrum").train(
            data, noise, seed, samples, pf, band, epochs, **signal, **reading
        )
    if snr is not None or modulation:
        raise NnliteError("train: `snr=` and `modulation=` go with `paper=True`")
    if band and data is None and noise is None:
        raise NnliteError("train: `band=` calibrates a channel of your receiver; give `noise=` too")
    samples = SAMPLES if samples is None else samples
    steps = calibration.step_count(check_int("train", "samples", samples, MIN_SAMPLES, MAX_SAMPLES))
    epochs = check_int("train", "epochs", EPOCHS if epochs is None else epochs)
    pf, block = check_pf(PF if pf is None else pf), samples // steps

    def front_for(channel: Channel | None) -> Lags | ChannelLags:
        return ChannelLags(block, *channel) if channel else Lags(block)

    given = TrainingData(samples, front_for)
    given.read(data, noise, band, **reading)
    calibrated, front = bool(given.noise), front_for(given.channel)
    if not calibrated:
        given.noise.append(_white_noise(front, samples, pf, rng))
    fitted, held = given.split_noise(pf)
    settings = given.settings(fitted, pf, seed=seed, epochs=epochs)
    settings.update(calibrated=calibrated, excess=1.0)

    stage, spectrum, gain = calibration.lag_features(front), np.ones(block, np.float32), 1.0
    if calibrated:
        stage = stage.with_offset_of(fitted)
    if given.noise_samples:
        received = np.concatenate(given.noise_samples)
        spectrum, settings["excess"] = calibration.spectrum_and_excess(received, block, rng)
        gain = 1.0 if band else limiter_gain(front, received)
    features = stage.apply(fitted)
    scaler = calibration.fit_scaler(features, known_level=calibrated)
    pipeline = calibration.assemble(front, stage, scaler, steps, settings["noise_level"])
    real = stage.apply(np.concatenate([fitted[:0], *given.occupied]))
    examples, net = Examples(features, real, gain, rng), _network(seed)

    def finish() -> Model:
        scores = score(pipeline, net, held)
        return with_threshold(net, pipeline, settings, {"spectrum": spectrum}, scores)

    with keep_on_interrupt(finish, BEST_WEIGHTS):
        history = nnlite.train(
            net,
            lambda rng: (examples.batch(rng, BATCH) for _ in range(STEPS_AN_EPOCH)),
            steps=STEPS_AN_EPOCH,
            epochs=epochs,
            loss=margin_loss,
            valid=[examples.batch(rng, 16384)],
            lr=0.01,
            schedule="linear",
            weight_decay=0.02,
            clip=1.0,
            seed=seed,
            progress=progress.bars(),
        )
    return with_report(finish(), history, given.left_out)


def _network(seed: int) -> Sequential:
    return Sequential(
        LSTM(FEATURES, HIDDEN, seed=seed),
        LastStep(),
        Linear(HIDDEN, HIDDEN, seed=seed),
        ReLU(),
        Linear(HIDDEN, 1, seed=seed),
    )


def _white_noise(front: Lags | ChannelLags, samples: int, pf: float, rng: Generator) -> Array:
    """Frames of white noise: enough for `pf`, and for a lower one where decisions are short."""
    count = max(2 * decisions_needed(pf), min(10**8 // samples, USUAL_DECISIONS), 500)
    if count * samples > MAX_SIMULATED:
        raise NnliteError(
            f"train: a Pf of {pf:g} needs too much noise; raise `pf=`, or lower `samples=`"
        )
    group, parts = max(1, CHUNK // samples), []
    starts = range(0, count, group)
    with progress_bar(len(starts), "simulating noise", "block", progress.bars()) as advance:
        for start in starts:
            parts.append(front.apply(white(rng, min(group, count - start) * samples)))
            advance()
    return np.concatenate(parts).reshape(count, -1, front.columns)


def with_report(model: Model, history: History, left_out: int) -> Model:
    """`model`, with the report of its training. `left_out` decisions of its noise were bursts."""
    facts = {
        "samples": model.samples,
        "noise": "the receiver's" if model.calibrated else "synthetic and white",
        "noise_decisions": model.settings["training"]["noise_decisions"],
        "left_out_as_bursts": left_out,
        "pf": model.pf,
        "lowest_pf": lowest_pf(len(model.noise_scores)),
        "threshold": round(model.threshold(), 3),
        "parameters": model.net.num_params,
    }
    text = fields(facts)
    if not model.calibrated:
        text += "\n\nFor a real receiver, train with `noise=CAPTURE`."
    figures = {"training": partial(plots.training_curves, {"detector": history})}
    model.report = Report(facts, text, figures)
    return model
