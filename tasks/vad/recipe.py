"""The default detector, and how it is trained."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Protocol

import numpy as np

import nnlite as nn
from nnlite import dsp
from nnlite.arrays import Array

from .. import progress
from ..model import LATEST_WEIGHTS
from ..pipeline.audio import Mel
from ..pipeline.crops import Augmentation, Crops
from ..pipeline.events import Events
from ..pipeline.frame_scorers import FrameScorer, TwoWayScorer
from ..pipeline.inputs import Average, NoiseFloor
from ..pipeline.labelled import Piece
from ..pipeline.parts import FrontEnd, Pipeline
from .model import Model
from .scoring import Truth, joined, scored

# A pre-emphasis of 1 removes a DC offset exactly, and the Hann window hides its first sample.
BANDS = dsp.Preset(preemphasis=1.0, window="hann", n_filters=32, low=50, edges="drop")
FRONT = Mel(16_000, BANDS)
STEP, DELAY = 2, 8  # frames
CROPS, STEPS, BATCHES = 16, 128, 400  # in a batch; in a crop; in an epoch
MINUTES_AN_EPOCH, EPOCHS = 2.7, (4, 24)  # of training data; the fewest and the most
TIE = 0.01  # scores closer than this are a tie, which the plainer setting wins


class Recipe(Protocol):
    """The steps of training in which the default and the paper's detector differ."""

    name: str
    front: FrontEnd
    interrupted: str  #: which weights the network has after Ctrl-C

    def epochs(self, minutes: float) -> int:
        """How many to train for, by default, on that much data."""

    def build(self, train: Sequence[Piece]) -> tuple[nn.Layer, Pipeline]:
        """An untrained network in its pipeline."""

    def fit(
        self, model: Model, train: Sequence[Piece], valid: Sequence[Piece], epochs: int
    ) -> nn.History:
        """Train the model's network in place."""

    def choose_segmenter(self, p: Array, truth: Truth) -> Events:
        """The decoder that does best on the validation data's probabilities (frames,)."""

    def finish(self, model: Model, pieces: Sequence[Piece], epochs: int) -> None:
        """Any training that follows the validation, on all the data."""


@dataclass
class Default:
    """Convolutions along frequency, pooled so that pitch matters little, and then a GRU."""

    seed: int
    bidirectional: bool = False
    noises: Sequence[Array] = ()  #: the user's, as frames
    front: FrontEnd = FRONT
    interrupted: str = LATEST_WEIGHTS

    def __post_init__(self) -> None:
        self.name = "bidirectional" if self.bidirectional else "default"
        self.delay = 0 if self.bidirectional else DELAY

    def epochs(self, minutes: float) -> int:
        return int(np.clip(minutes / MINUTES_AN_EPOCH, *EPOCHS))

    def build(self, train: Sequence[Piece]) -> tuple[nn.Layer, Pipeline]:
        depth, ways, dropout, scorer = 1, 1, 0.1, FrameScorer(self.delay)
        if self.bidirectional:  # it hears everything twice: as it is, and 20 dB quieter
            depth, ways, dropout, scorer = 2, 2, 0.2, TwoWayScorer(self.delay, (1.0, 0.01))
        net = nn.Sequential(
            nn.FrequencyConv(2, 16, 4, 2, seed=self.seed),
            nn.ReLU(),
            nn.FrequencyConv(16, 48, 3, 2, seed=self.seed),
            nn.ReLU(),
            nn.FrequencyPool(),
            nn.Linear(96, 64, seed=self.seed),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.GRU(64, 64, depth, self.bidirectional, seed=self.seed, dropout=dropout),
            nn.Linear(64 * ways, STEP, seed=self.seed),
        )
        return net, Pipeline(self.front, (Average(STEP), _noise_floor(train)), scorer, Events())

    def fit(
        self, model: Model, train: Sequence[Piece], valid: Sequence[Piece], epochs: int
    ) -> nn.History:
        """The learning rate falls to zero, so the last weights are the best."""
        losses = []

        def validate(history: nn.History) -> None:
            piece = joined(scored(model, valid))
            p = piece.frames.astype(float).clip(1e-7, 1 - 1e-7)
            losses.append(nn.binary_cross_entropy(np.log(p / (1 - p)), piece.targets(1)).value)

        history = self._train(model, train, epochs * BATCHES, 0.005, self.seed, validate)
        history.valid_loss = losses
        return history

    def finish(self, model: Model, pieces: Sequence[Piece], epochs: int) -> None:
        """A short, gentle run."""
        progress.say("the segmenter is chosen; finishing on all the data")
        self._train(model, pieces, epochs * BATCHES // 3, 0.0015, self.seed + 1)

    def _train(
        self,
        model: Model,
        pieces: Sequence[Piece],
        batches: int,
        lr: float,
        seed: int,
        on_epoch: Callable[[nn.History], None] | None = None,
    ) -> nn.History:
        augmentation = Augmentation()
        if self.bidirectional:  # or it grows too sure that a strange loud sound is no event
            augmentation = Augmentation(small_gain=0.6, label_smoothing=0.03)
        crops = Crops(model.pipeline, self.delay, pieces, self.noises, augmentation)
        steps = min(BATCHES, batches)
        return nn.train(
            model.net,
            lambda rng: (crops.batch(rng, CROPS, STEPS) for _ in range(steps)),
            steps=steps,
            epochs=batches // steps,
            loss="bce",
            lr=lr,
            schedule="linear",
            weight_decay=0.15,
            clip=1.0,
            seed=seed,
            progress=progress.bars(),
            on_epoch=on_epoch,
        )

    def choose_segmenter(self, p: Array, truth: Truth) -> Events:
        """The best sum of frame and event F1."""
        options = list(_segmenters())
        scores = [truth.score(option.find(p, truth.hop)) for option in options]
        merit = np.nan_to_num([each["f1"] + each["events"]["f1"] for each in scores])
        return options[int(np.argmax(merit >= merit.max() - TIE))]


def _noise_floor(train: Sequence[Piece]) -> NoiseFloor:
    """A noise floor that suits these events: it takes a sound for noise only once that has
    outlasted nearly all of them, and it hears 50 dB below their usual power."""
    events = np.concatenate([piece.events for piece in train])
    longest = np.quantile(events[:, 1] - events[:, 0], 0.95)
    usual = np.median(np.concatenate([p.frames[p.labelled].mean(axis=1) for p in train]))
    tiny = float(np.clip(1e-5 * usual, 1e-14, 1e-8))
    return NoiseFloor(dsp.FloorRates(tiny, span=max(60, round(longest / (2 * STEP)))))


def _segmenters() -> Iterator[Events]:
    """Settings to try, the plainest first. `on` is 0.5 or more, out of the reach of noise."""
    levels = [(0.6, 0.4), (0.5, 0.3), (0.7, 0.5), (0.7, 0.65), (0.8, 0.75), (0.9, 0.85), (0.9, 0.5)]
    pads, gaps, lengths = (0, 0.02, 0.04), (0.03, 0, 0.1), (0.05, 0.1, 0.02)
    for (on, off), pad, min_gap, min_event in product(levels, pads, gaps, lengths):
        yield Events(on, off, min_event, min_gap, pad)
