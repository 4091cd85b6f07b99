"""The recipes for sound and for sensor logs: the pipeline, the network and its batches."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

import nnlite
from nnlite import Batch, Conv1d, FrequencyConv, Layer, Linear, Loss, ReLU, Sequential, dsp
from nnlite.arrays import Array

from .. import progress
from ..files.samples import check_rate
from ..files.sensors import SensorSource
from ..files.sources import Source
from ..pipeline.audio import SILENT_POWER, Mel
from ..pipeline.augment import power_factor, smooth_curves
from ..pipeline.clip import ClipScorer, Likeliest, PeakLog
from ..pipeline.labelled import Piece
from ..pipeline.parts import FrontEnd, Pipeline, Stage
from ..pipeline.sensors import SensorBands
from .crops import CROP, Crops

EPOCH_STEPS = 50
WIDTH, POOLED = 64, 80  # features of each step: before the convolutions along time, and after
LR, DECAY = 0.003, 0.05  # Adam's learning rate and weight decay
WARM_UP, COOL_DOWN = 0.05, 0.7  # shares of a run in which the learning rate rises, and falls


class Recipe:
    """What the two have in common: convolutions along time, trained on crops of the clips."""

    front: FrontEnd
    inputs: tuple[Stage, ...] = ()
    epochs: int  #: by default
    margin = 0  #: the most frames of background that are put at either end of a short clip

    def frame_layers(self, pieces: Sequence[Piece], seed: int) -> list[Layer]:
        """The network's first layers, which give WIDTH features for each frame."""
        raise NotImplementedError

    def augmented(self, crops: Batch, rng: Generator) -> Batch:
        """The network's batch for a varied copy of crops, whose `x` is the front end's frames."""
        raise NotImplementedError

    def interest(self, frames: Array) -> Array:
        """How likely a crop is to be taken around each of a clip's frames, (frames,)."""
        return np.ones(len(frames))

    @property
    def pipeline(self) -> Pipeline:
        """The pipeline around the network."""
        return Pipeline(self.front, self.inputs, ClipScorer(), Likeliest())

    def network(self, pieces: Sequence[Piece], classes: int, seed: int) -> Sequential:
        """An untrained network. Each pooled step has seen the 16 steps up to it."""
        layers = [
            *self.frame_layers(pieces, seed),
            ReLU(),
            Conv1d(WIDTH, WIDTH, 4, stride=2, padding="causal", seed=seed + 3),
            ReLU(),
            Conv1d(WIDTH, POOLED, 4, dilation=2, padding="causal", seed=seed + 4),
            ReLU(),
        ]
        for layer in layers:  # PyTorch's initial weights would let the signal fade, layer by layer
            weights = layer.state_dict()
            if "weight" in weights:
                layer.load_state_dict(weights | {"weight": 2 * weights["weight"]})
        head = Linear(2 * POOLED, classes, seed=seed + 5)
        return Sequential(*layers, nnlite.TimePool(span=CROP // 2), nnlite.Dropout(0.1), head)

    def fit(
        self, net: Layer, pieces: Sequence[Piece], classes: int, epochs: int, seed: int
    ) -> nnlite.History:
        """Train `net` in place, with each piece a whole clip."""
        return nnlite.train(
            net,
            partial(self.batches, self.crops(pieces, classes)),
            steps=EPOCH_STEPS,
            epochs=epochs,
            loss=soft_cross_entropy,
            lr=LR,
            schedule=schedule,
            weight_decay=DECAY,
            clip=1.0,
            seed=seed,
            progress=progress.bars(),
        )

    def crops(self, pieces: Sequence[Piece], classes: int) -> Crops:
        """What draws the crops."""
        return Crops(pieces, self.interest, self.margin, classes)

    def batches(self, crops: Crops, rng: Generator) -> Iterator[Batch]:
        """One epoch's batches."""
        for _ in range(EPOCH_STEPS):
            yield self.augmented(crops.draw(rng), rng)


def schedule(done: float) -> float:
    """The share of the learning rate to use when a share `done` of a run is over."""
    return min(done / WARM_UP, 1, (1 - done) / COOL_DOWN)


def soft_cross_entropy(logits: Array, targets: Array) -> Loss:
    """Cross-entropy with targets (crops, classes) that give each class's share of a crop."""
    p, count = nnlite.Softmax()(logits), len(logits)
    value = -float(np.sum(targets * np.log(np.maximum(p, 1e-30)))) / count
    return Loss(value, (p - targets) / count, count)


class SoundRecipe(Recipe):
    """Two convolutions over time and frequency, on log mel bands that many microphones heard."""

    RATE = 16_000  # Hz, unless a clip has less
    BANDS, CHANNELS = 40, (16, 32)  # of the two convolutions
    HOP, LEAST_HOP = 0.02, 0.004  # seconds
    STEPS_IN_A_CLIP = 16  # the hop is shortened until the median clip has so many
    WARP, SHIFT = 0.1, 1.0  # the most that the bands are stretched by, and moved by, in bands
    EQUALISER = 4.0  # dB: the spread of the largest ripple
    NOTCH = 6  # the most bands that are turned down by 30 dB
    NOISE, NOISE_COLOUR = (-85, -27), 6.0  # dB: from the peak, and as for the equaliser
    MIXED = 0.8  # the share of the crops that another is added to
    CONTRAST = 0.3  # the decibels are multiplied or divided by up to e^CONTRAST

    inputs = (PeakLog(),)
    epochs, margin = 40, 20

    def __init__(self, sources: Sequence[Source], rate: float | None = None) -> None:
        # A band that only some clips have would give their class away.
        lowest = min(source.rate or self.RATE for source in sources)
        rate = check_rate("clips: `rate=`", min(self.RATE, lowest) if rate is None else rate)
        usual = float(np.median([source.seconds for source in sources]))
        hop = float(np.clip(usual / self.STEPS_IN_A_CLIP, self.LEAST_HOP, self.HOP))
        length = round(1.6 * hop * rate)
        preset = dsp.Preset(
            frame=length,
            hop=round(hop * rate),
            unit="samples",
            edges="drop",
            window="hann",
            n_fft=max(256, 2 ** math.ceil(math.log2(length))),
            n_filters=self.BANDS,
            low=rate / 320,
            energy="none",
        )
        self.front = Mel(rate, preset)
        # Noise has in each band a power that varies by about this much from frame to frame.
        powers = np.random.default_rng(0).gamma(3, 1 / 3, (4096, self.BANDS))
        self._white_noise = powers.astype(np.float32)

    def frame_layers(self, pieces: Sequence[Piece], seed: int) -> list[Layer]:
        first, second = self.CHANNELS
        positions = self.BANDS // 4 - 1  # that two strides of 2 leave
        return [
            FrequencyConv(2, first, 4, stride=2, frames=3, seed=seed),
            ReLU(),
            FrequencyConv(first, second, 3, stride=2, frames=2, seed=seed + 1),
            ReLU(),
            nnlite.Flatten(2),
            Linear(positions * second, WIDTH, seed=seed + 2),
        ]

    def interest(self, frames: Array) -> Array:
        """Louder frames more, as a bark may fill only a tenth of its clip."""
        return frames.sum(axis=1, dtype=np.float64) ** 0.3

    def augmented(self, crops: Batch, rng: Generator) -> Batch:
        count = len(crops.x)
        power, targets = self._mixed(crops.x @ self._filters(count, rng), crops.targets, rng)
        power += self._noise(power.shape[:2], rng)
        x = self.pipeline.network_input(power)
        contrast = np.exp(rng.uniform(-self.CONTRAST, self.CONTRAST, (count, 1, 1)), dtype="f4")
        x *= contrast[..., None]
        x[..., 0] += (1 - contrast) * PeakLog().top  # so that the peak stays where it was
        return Batch(x, targets, crops.context)

    def _mixed(self, power: Array, targets: Array, rng: Generator) -> tuple[Array, Array]:
        """Crops with a peak of about 1, most with a weaker copy of the next one, and their targets.

        This is between-class learning (Tokozume, Ushiku and Harada, 2018): each sound's share of
        the amplitude is its class's share of the target.
        """
        count = len(power)
        share = np.where(rng.random(count) < self.MIXED, rng.uniform(0, 0.5, count), 0)
        share = share.astype(np.float32)[:, None]
        peaks = np.maximum(power.max(axis=(1, 2)), SILENT_POWER)[:, None]
        following = np.roll(np.arange(count), -1)
        # Not a matrix product, for which NumPy would start threads that compete with the engine's.
        mixed = power * ((1 - share) ** 2 / peaks)[:, None]
        mixed += power[following] * (share**2 / peaks[following])[:, None]
        return mixed, (1 - share) * targets + share * targets[following]

    def _noise(self, shape: tuple[int, ...], rng: Generator) -> Array:
        """Noise of many colours and levels, (crops, frames, bands)."""
        count = shape[0]
        colours = self.NOISE_COLOUR * smooth_curves(rng, (count,), self.BANDS)
        levels = power_factor(rng.uniform(*self.NOISE, (count, 1)) + colours)
        rows = rng.integers(len(self._white_noise), size=shape)
        return self._white_noise.take(rows, axis=0) * levels[:, None]

    def _filters(self, count: int, rng: Generator) -> Array:
        """Matrices (count, bands, bands) that each warp the bands, and equalise them."""
        bands = np.arange(self.BANDS, dtype=np.float32)
        stretch, shift = rng.uniform(-1, 1, (2, count, 1)).astype(np.float32)
        origins = bands * np.exp(self.WARP * stretch) + self.SHIFT * shift
        warps = np.maximum(0, 1 - np.abs(bands[:, None] - origins.clip(0, bands[-1])[:, None]))
        decibels = self.EQUALISER * smooth_curves(rng, (count,), self.BANDS)
        first = rng.integers(self.BANDS, size=(count, 1))
        end = first + rng.integers(self.NOTCH + 1, size=(count, 1))
        decibels[(first <= bands) & (bands < end)] -= 30
        return warps * power_factor(decibels)[:, None]


class SensorRecipe(Recipe):
    """A dense layer on the statistics and band powers of each frame of a log."""

    FRAME = 1.28  # seconds, at most
    FRAMES_IN_A_CLIP = 4  # side by side, in the median clip
    NOISE = 0.3  # in each feature's standard deviations

    front: SensorBands
    epochs = 20

    def __init__(self, logs: Sequence[SensorSource], rate: float | None = None) -> None:
        usual = float(np.median([log.seconds for log in logs]))
        self.front = SensorBands.fit(logs, rate, min(self.FRAME, usual / self.FRAMES_IN_A_CLIP))

    def frame_layers(self, pieces: Sequence[Piece], seed: int) -> list[Layer]:
        standardize = self.front.standardizer(np.concatenate([piece.frames for piece in pieces]))
        self._noise = self.NOISE * standardize.std
        return [standardize, Linear(self.front.columns, WIDTH, seed=seed)]

    def augmented(self, crops: Batch, rng: Generator) -> Batch:
        count, _, columns = crops.x.shape
        offsets = self._noise * rng.standard_normal((count, 1, columns), np.float32)
        return crops._replace(x=crops.x + offsets)
