"""Training and calibrating a spectrum model."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

import nnlite
from nnlite import LSTM, History, LastStep, Linear, NnliteError, ReLU, Sequential
from nnlite.errors import check_int

from .. import plots, progress
from ..model import keep_on_interrupt
from ..report import Report, fields
from . import calibration, sneg
from . import paper as recipe
from .data import Capture, Source, sources
from .examples import Examples, margin_loss
from .features import LEVEL, WIDTH
from .heard import Heard
from .model import MAX_SAMPLES, MIN_SAMPLES, Model
from .simulator import true_snr

SAMPLES = 14_336
HIDDEN, BATCH, STEPS_AN_EPOCH, EPOCHS = 32, 256, 250, 12


def train(
    data: Source | Iterable[Source] | None = None,
    *,
    noise: Source | Iterable[Source] | None = None,
    paper: bool = False,
    seed: int = 0,
    samples: int | None = None,
    pf: float | None = None,
    band: tuple[float, float] | None = None,
    format: str | None = None,
    rate: float | None = None,
    epochs: int | None = None,
    snr: float | None = None,
    snr_scale: str = "true",
    modulation: str | None = None,
) -> Model:
    """Train a detector on simulated signals, and set its threshold on noise kept out of training.

    noise: captures (files, folders or complex arrays) of the receiver with nothing on the air;
        clear bursts in them are left out. Without any, the noise is the simulator's, and white.
    data: labelled captures. Their unlabelled stretches are noise, and the labelled ones join the
        simulated signals.
    samples: complex samples a decision; 14,336, or with `paper` 358,400.
    pf: the false-alarm probability of a decision; 0.001, or with `paper` 0.1.
    band: (low, high) in Hz, to sense one channel. format, rate: as for `Capture`.
    epochs: of 64,000 fresh examples each, by default 12; with `paper`, 6 passes over 4,000.
    paper: train SNEG-LSTM for one `modulation` (am) at one `snr` in dB (the paper's -13), which is
        on `snr_scale`: "true", or the paper's "printed".
    """
    rng = np.random.default_rng(check_int("train", "seed", seed, 0))
    samples = _decision_size(samples, paper)
    usual = recipe.EPOCHS if paper else EPOCHS
    epochs = check_int("train", "epochs", usual if epochs is None else epochs)
    pf = calibration.check_pf((0.1 if paper else 0.001) if pf is None else pf)
    if band if paper else (snr is not None or modulation):
        raise NnliteError("train: --snr and --modulation go with --paper, and --band without it")
    if band and data is None and noise is None:
        raise NnliteError("train: --band calibrates a channel of your receiver; give --noise too")
    heard = Heard(samples, paper, band, rate)
    for given, labelled in ((noise, False), (data, True)):
        for source in [] if given is None else sources(given):
            heard.add(Capture(source, format, rate), labelled)
    calibrated = bool(heard.noise)
    if not calibrated:
        heard.simulate(pf, rng)
    fitted, held = calibration.split(np.concatenate(heard.noise))
    calibration.check_support(len(held), pf, samples)
    level = float(np.log(np.exp(fitted[..., LEVEL], dtype=float).mean()))
    settings: dict[str, Any] = {
        "samples": samples, "pf": pf, "paper": paper, "calibrated": calibrated, "rate": heard.rate,
        "channel": heard.channel and list(heard.channel), "noise_level": level,
        "training": {"seed": seed, "noise_decisions": len(fitted) + len(held)},
    }  # fmt: skip
    arrays = {"noise_scores": np.zeros(1)}

    def finish() -> Model:
        scores = Model(net, settings, arrays).judge(held)
        return Model(net, settings, arrays | {"noise_scores": np.sort(scores)})

    if paper:
        settings["snr"] = true_snr(-13, "printed") if snr is None else true_snr(snr, snr_scale)
        steps = samples // (sneg.N * sneg.BLOCK)
        lengths = min(steps, sneg.STEPS[0]), sneg.STEPS[1] if steps >= sneg.STEPS[0] else steps
        setting = recipe.Setting(settings["snr"], modulation or "am", steps=lengths)
        settings["training"]["modulation"] = setting.modulation
        net = recipe.network(seed)
        with keep_on_interrupt(finish):
            history = recipe.learn(net, setting, recipe.SEQUENCES, rng, progress.bars(), epochs)
    else:
        scaler = calibration.fit_scaler(fitted, calibrated or band is not None)
        arrays |= scaler._asdict() | {
            "spectrum": heard.spectrum() if calibrated else np.ones(heard.block)
        }
        settings["excess"] = heard.excess(fitted, rng) if calibrated else 1.0
        settings["training"]["epochs"] = epochs
        net = Sequential(
            LSTM(WIDTH, HIDDEN, seed=seed), LastStep(),
            Linear(HIDDEN, HIDDEN, seed=seed), ReLU(), Linear(HIDDEN, 1, seed=seed),
        )  # fmt: skip
        examples = Examples(fitted, np.concatenate([fitted[:0], *heard.occupied]), rng)
        with keep_on_interrupt(finish):
            history = nnlite.train(
                net, lambda rng: (examples.batch(rng, BATCH) for _ in range(STEPS_AN_EPOCH)),
                steps=STEPS_AN_EPOCH, epochs=epochs, loss=margin_loss,
                valid=[examples.batch(rng, 16384)], lr=0.01, schedule="linear", weight_decay=0.02,
                clip=1.0, seed=seed, progress=progress.bars(),
            )  # fmt: skip
    model = finish()
    model.report = _report(model, history, heard.left_out)
    return model


def _decision_size(samples: int | None, paper: bool) -> int:
    step = sneg.N * sneg.BLOCK
    if samples is None:
        return sneg.STEPS[0] * step if paper else SAMPLES
    check_int(
        "train", "samples", samples, MIN_SAMPLES, sneg.STEPS[1] * step if paper else MAX_SAMPLES
    )
    if paper and samples % step:
        raise NnliteError(
            f"train: with --paper, samples must be a multiple of {step}; got {samples}"
        )
    return samples


def _report(model: Model, history: History, left_out: int) -> Report:
    facts = {
        "samples": model.samples,
        "noise": "the receiver's" if model.calibrated else "synthetic and white",
        "noise_decisions": model.settings["training"]["noise_decisions"],
        "left_out_as_bursts": left_out,
        "pf": model.pf,
        "lowest_pf": calibration.lowest_pf(len(model.noise_scores)),
        "threshold": round(model.threshold(), 3),
        "parameters": model.net.num_params,
    }
    advice = "" if model.calibrated else "\n\nFor a real receiver, train with --noise CAPTURE."
    figures = {"training": partial(plots.training_curves, {"detector": history})}
    return Report(facts, fields(facts) + advice, figures)
