"""The paper's detector: 39 MFCC values a frame, an LSTM, and a threshold on each frame."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

import nnlite as nn
from nnlite import dsp
from nnlite.arrays import Array

from ... import progress
from ...files.sensors import SensorSource
from ...model import BEST_WEIGHTS
from ...pipeline.audio import Cepstrum
from ...pipeline.events import Events
from ...pipeline.frame_scorers import FrameScorer
from ...pipeline.labelled import Labelled, Piece
from ...pipeline.parts import FrontEnd, Pipeline
from ...vad.model import Model
from ...vad.recipe import Options
from ...vad.scoring import Truth, joined, scored

RATE = 16_000
FRONT = Cepstrum(RATE, dsp.PRESETS["paper"])
CLIP = 699  # frames in 7 s
EPOCHS, BATCH = 40, 16
THRESHOLDS = (0.5, 0.4, 0.6, 0.3, 0.7)  # on a tie, the earlier wins


def threshold_only(threshold: float) -> Events:
    """The paper's decision: each frame by itself."""
    return Events(on=threshold, off=threshold, min_event=0)


class Recipe:
    """The steps of `vad.train` for `paper=True`."""

    name = "paper"
    merges = True
    interrupted = BEST_WEIGHTS

    def __init__(self, options: Options) -> None:
        if options != Options(options.seed):
            raise nn.NnliteError(
                "`paper=True` is the paper's recipe exactly; drop `bidirectional=True`, `noise=`, "
                "`rate=` and `hop=`"
            )
        self.seed = options.seed
        self.bar = progress.bars()

    def front(self, items: Sequence[Labelled], classes: int, bands: object) -> FrontEnd:
        if isinstance(items[0].source, SensorSource):
            raise nn.NnliteError("the paper's recipe is for sound; leave out `paper=True`")
        return FRONT

    def epochs(self, train: Sequence[Piece]) -> int:
        return EPOCHS

    def build(
        self, front: FrontEnd, classes: int, train: Sequence[Piece]
    ) -> tuple[nn.Layer, Pipeline]:
        net = nn.Sequential(
            nn.Standardize(39).fit(np.concatenate([piece.frames for piece in train])),
            nn.LSTM(39, 64, seed=self.seed),
            nn.Linear(64, 32, seed=self.seed),
            nn.ReLU(),
            nn.Linear(32, 1, seed=self.seed),
        )
        return net, Pipeline(front, (), FrameScorer(), threshold_only(0.5))

    def fit(
        self, model: Model, train: Sequence[Piece], valid: Sequence[Piece], epochs: int
    ) -> nn.History:
        """Clips of 7 s as they are, until the validation loss stops falling."""
        return nn.fit(
            model.net,
            *_clips(train),
            epochs,
            BATCH,
            _clips(valid),
            self.seed,
            loss="bce",
            lr=0.003,
            clip=1.0,
            patience=10,
            progress=self.bar,
        )

    def choose_segmenter(self, model: Model, valid: Sequence[Piece]) -> Events:
        """The one of the paper's thresholds with the best accuracy."""
        validation = joined(scored(model, valid))
        scores, truth = validation.frames, Truth(validation, model.hop)
        options = [threshold_only(threshold) for threshold in THRESHOLDS]
        return max(options, key=lambda each: truth.score(each.find(scores, truth.hop))["accuracy"])

    def finish(self, model: Model, pieces: Sequence[Piece], epochs: int) -> None:
        """The paper never trains on its validation data."""


def _clips(pieces: Sequence[Piece]) -> tuple[list[Array], list[Array]]:
    """The frames and the targets of each clip."""
    clips = [p.cut(at, at + CLIP) for p in pieces for at in range(0, len(p.frames), CLIP)]
    return [clip.frames for clip in clips], [clip.targets(1) for clip in clips]
