"""The three detectors and how each is trained: the default, the bidirectional, the paper's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

import nnlite as nn
from nnlite import dsp
from nnlite.arrays import Array

from .. import progress
from .augment import Crops, Variety
from .data import Piece
from .model import Model, Scorer
from .segmenter import Segmenting
from .tuning import threshold_only

RATE = 16_000
# A pre-emphasis of 1 removes a DC offset exactly, and the Hann window hides its first sample.
BANDS = dsp.Preset(preemphasis=1.0, window="hann", n_filters=32, low=50, edges="drop")
STEP, DELAY = 2, 8  # frames
CROPS, STEPS, BATCHES = 16, 128, 400  # in a batch; in a crop; in an epoch
PAPER_CLIP = 699  # frames


def _model(net: nn.Layer, preset: dsp.Preset, segmenter: Segmenting, **own: Any) -> Model:
    shared = {"rate": RATE, "label": "event", "preset": asdict(preset)}
    return Model(net, shared | own | {"segmenter": asdict(segmenter)})


def paper_model(seed: int) -> Model:
    """39 MFCC values a frame, LSTM, linear, ReLU, and a logit for that frame."""
    net = nn.Sequential(
        nn.Standardize(39),
        nn.LSTM(39, 64, seed=seed),
        nn.Linear(64, 32, seed=seed),
        nn.ReLU(),
        nn.Linear(32, 1, seed=seed),
    )
    return _model(net, dsp.PRESETS["paper"], threshold_only(0.5), floor=None, step=1, delay=0)


def default_model(seed: int, bidirectional: bool) -> Model:
    """Convolutions along frequency, pooled so that pitch matters little, then a GRU."""
    depth, ways, dropout = (2, 2, 0.2) if bidirectional else (1, 1, 0.1)
    net = nn.Sequential(
        nn.FrequencyConv(2, 16, 4, 2, seed=seed),
        nn.ReLU(),
        nn.FrequencyConv(16, 48, 3, 2, seed=seed),
        nn.ReLU(),
        nn.FrequencyPool(),
        nn.Linear(96, 64, seed=seed),
        nn.ReLU(),
        nn.Dropout(dropout),
        nn.GRU(64, 64, depth, bidirectional, seed=seed, dropout=dropout),
        nn.Linear(64 * ways, STEP, seed=seed),
    )
    floor, delay = dsp.FloorRates()._asdict(), 0 if bidirectional else DELAY
    return _model(net, BANDS, Segmenting(), floor=floor, step=STEP, delay=delay)


def with_floor_for(model: Model, train: Sequence[Piece]) -> Model:
    """The model with a noise floor that suits these events: it takes a sound for noise only once
    that has outlasted nearly all of them, and it hears 50 dB below their usual power."""
    longest = np.quantile(np.concatenate([np.diff(piece.events).ravel() for piece in train]), 0.95)
    usual = np.median(np.concatenate([p.rows[p.targets > 0].mean(axis=1) for p in train]))
    tiny, span = float(np.clip(1e-5 * usual, 1e-14, 1e-8)), max(60, round(longest / (2 * STEP)))
    return Model(model.net, model.settings | {"floor": dsp.FloorRates(tiny, span=span)._asdict()})


def fit_paper(
    model: Model,
    train: Sequence[Piece],
    valid: Sequence[Piece],
    epochs: int,
    seed: int,
    bar: bool | None,
) -> nn.History:
    """Clips of 7 s as they are, 16 to a batch, until the validation loss stops falling."""

    def clips(pieces: Sequence[Piece]) -> tuple[list[Array], list[Array]]:
        cut = [p.cut(i, i + PAPER_CLIP) for p in pieces for i in range(0, len(p.rows), PAPER_CLIP)]
        return [clip.rows for clip in cut], [clip.targets for clip in cut]

    x, targets = clips(train)
    for _, layer in model.net.walk():
        if isinstance(layer, nn.Standardize):
            layer.fit(np.concatenate(x))
    options: dict[str, Any] = {"lr": 0.003, "clip": 1.0, "patience": 10, "progress": bar}
    return nn.fit(model.net, x, targets, epochs, 16, clips(valid), seed, loss="bce", **options)


def fit_default(
    model: Model,
    train: Sequence[Piece],
    valid: Sequence[Piece],
    noises: Sequence[Array],
    batches: int,
    seed: int,
) -> nn.History:
    """Augmented crops, with a learning rate that falls to zero; so the last weights are the best.

    Without `valid` it is the short, gentle run that ends the training on all the data.
    """
    # The larger network grows too sure that a strange loud sound is no event, so it hedges.
    crops = Crops(
        model, train, noises, Variety() if model.causal else Variety(near=0.6, hedge=0.03)
    )
    steps = min(BATCHES, batches)

    def validate(history: nn.History) -> None:
        p = np.concatenate(probabilities(model, valid)).astype(float).clip(1e-7, 1 - 1e-7)
        targets = np.concatenate([piece.targets for piece in valid])
        history.valid_loss.append(nn.binary_cross_entropy(np.log(p / (1 - p)), targets).value)

    return nn.train(
        model.net,
        lambda rng: (crops.batch(rng, CROPS, STEPS) for _ in range(steps)),
        steps=steps,
        epochs=batches // steps,
        loss="bce",
        lr=0.005 if valid else 0.0015,
        schedule="linear",
        weight_decay=0.15,
        clip=1.0,
        seed=seed + (not valid),
        progress=progress.bars(),
        on_epoch=validate if valid else None,
    )


def probabilities(model: Model, pieces: Sequence[Piece]) -> list[Array]:
    """Each piece's probabilities (frames,), as `predict` would compute them."""
    return [Scorer(model).push(piece.rows, True) for piece in pieces]
