"""Training and calibrating a spectrum model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

import nnlite
from nnlite import LSTM, History, LastStep, Linear, NnliteError, ReLU, Sequential
from nnlite.arrays import Array
from nnlite.errors import check_int
from nnlite.training import progress_bar

from ..common import plots, progress
from ..common.model import keep_on_interrupt
from ..common.report import Report, fields
from . import calibration, sneg
from . import paper as recipe
from .channel import Channel, spectra
from .data import Capture, Source, coverage, sources
from .examples import Examples
from .features import LEVEL, SHAPE, WIDTH, silent, step_count
from .model import CHUNK, MAX_SAMPLES, MIN_SAMPLES, Model, measure
from .simulator import Receiver, true_snr

if TYPE_CHECKING:
    from numpy.random import Generator

SAMPLES = 14_336
HIDDEN, BATCH, STEPS_AN_EPOCH = 32, 256, 250
MAX_SIMULATED = 10**10  # samples of noise, which take about three minutes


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
    epochs: int = 12,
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
    epochs: of 64,000 fresh examples each.
    paper: train SNEG-LSTM for one `modulation` (am) at one `snr` in dB (the paper's -13), which is
        on `snr_scale`: "true", or the paper's "printed".
    """
    rng = np.random.default_rng(check_int("train", "seed", seed, 0))
    samples = _decision_size(samples, paper)
    pf = calibration.check_pf((0.1 if paper else 0.001) if pf is None else pf)
    if band if paper else (snr is not None or modulation):
        raise NnliteError("train: --snr and --modulation go with --paper, and --band without it")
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
            history = recipe.learn(net, setting, 4000, rng, progress.bars())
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
        examples = Examples(fitted, scaler, np.concatenate([fitted[:0], *heard.occupied]), rng)
        with keep_on_interrupt(finish):
            history = nnlite.train(
                net, lambda rng: (examples.batch(rng, BATCH) for _ in range(STEPS_AN_EPOCH)),
                steps=STEPS_AN_EPOCH, epochs=epochs, loss="bce", valid=[examples.batch(rng, 16384)],
                lr=0.01, schedule="linear", weight_decay=0.02, clip=1.0, seed=seed,
                progress=progress.bars(),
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


class Heard:
    """The measures of the noise and of the labelled signals that training is given."""

    def __init__(
        self, samples: int, paper: bool, band: tuple[float, float] | None, rate: float | None
    ) -> None:
        self.samples, self.paper, self.band, self.rate = samples, paper, band, rate
        self.block = samples // step_count(samples)
        self.channel: Channel | None = None
        self.noise: list[Array] = []
        self.occupied: list[Array] = []
        self.left_out = 0
        self._spectra: list[tuple[Array, int]] = []  # sums, with how many decisions are in each

    def add(self, capture: Capture, labelled: bool) -> None:
        """Sort a capture's decisions into noise and signal: by its labels, or else by level."""
        if self.rate and capture.rate not in (None, self.rate):
            raise NnliteError(
                f"{capture.name}: its rate is {capture.rate:.0f} Hz and that of the captures before "
                f"it {self.rate:.0f}; a model is calibrated for one receiver at one rate"
            )
        self.rate = self.rate or capture.rate
        if self.band:
            self.channel = Channel.of(self.band, capture.known_rate(), capture.centre)
        spans = capture.labels() if labelled else []
        parts, sums = [], []
        for index, z in enumerate(capture.blocks(self.samples)):
            parts.append(part := measure(z, self.samples, self.channel, False, self.paper))
            # The spectrum needs far fewer samples than the threshold, so ever fewer are taken.
            if len(part) and not self.paper and index % (1 + index // 128) == 0:
                power = spectra(z[: len(part) * self.samples], self.block)
                sums.append((index, power.reshape(len(part), -1, self.block).mean(axis=1)))
        measured = np.concatenate(parts)
        covered = coverage(spans, len(measured), self.samples)
        quiet = (covered == 0) & ~silent(measured[:, :1]) & ~silent(measured[:, -1:])
        if not labelled:
            if not quiet.any():
                raise NnliteError(f"{capture.name}: its samples are constant; record real noise")
            level = np.log(np.exp(measured[quiet, :, LEVEL], dtype=float).mean(axis=1))
            quiet[quiet] = calibration.without_bursts(level)
            self.left_out += int(np.count_nonzero(~quiet))
        starts = np.cumsum([0, *map(len, parts)])
        for index, power in sums:
            kept = power[quiet[starts[index] : starts[index + 1]]]
            self._spectra.append((kept.sum(axis=0), len(kept)))
        self.noise.append(measured[quiet])
        self.occupied.append(measured[covered >= 0.5])

    def simulate(self, pf: float, rng: Generator) -> None:
        """Hear white noise: enough for `pf`, and for a lower one where decisions are short."""
        count = max(2 * calibration.decisions_needed(pf), min(10**8 // self.samples, 30_000), 500)
        if self.paper:
            setting = recipe.Setting(0, steps=(1, self.samples // (sneg.N * sneg.BLOCK)))
            count, size = max(count, 5000), setting.steps[1] * sneg.N
        else:
            size = self.samples
        if count * size > MAX_SIMULATED // (100 if self.paper else 1):
            raise NnliteError(
                f"train: a Pf of {pf:g} needs too much noise; raise it, or lower --samples"
            )
        if self.paper:
            self.noise.append(np.log(setting.energies(rng, count, False)[..., None], dtype="f4"))
            return
        if self.band:
            if not self.rate:
                raise NnliteError("train: --band needs the sample rate; give --rate or --noise")
            self.channel = Channel.of(self.band, self.rate)
        for z in _white_noise(count, self.samples, rng):
            self.noise.append(measure(z, self.samples, self.channel, True))

    def spectrum(self) -> Array:
        """The noise's mean power in each bin of a block."""
        return sum(total for total, _ in self._spectra) / np.float32(
            max(1, sum(n for _, n in self._spectra))
        )

    def excess(self, noise: Array, rng: Generator) -> float:
        """How many times less steady the noise's shape is than that of Gaussian noise."""
        channel = self.channel or Channel(-0.5, 0.5)
        gaussian = calibration.channel_noise(
            self.spectrum(), channel, self.samples, 100, False, rng
        )
        ours, theirs = (m[..., SHAPE].std(axis=(0, 1)).mean() for m in (noise, gaussian))
        window = 1 if self.channel else (35 / 18) ** 0.5  # the Hann window's loss
        return max(1.0, float(window * ours / max(theirs, 1e-9)))


def _white_noise(count: int, samples: int, rng: Generator) -> Iterator[Array]:
    group = max(1, CHUNK // samples)
    starts = range(0, count, group)
    with progress_bar(len(starts), "simulating noise", "block", progress.bars()) as advance:
        for start in starts:
            yield Receiver().noise(rng, min(group, count - start), samples).ravel()
            advance()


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
    figures = {"training": lambda: plots.training_curves({"detector": history})}
    return Report(facts, fields(facts) + advice, figures)
