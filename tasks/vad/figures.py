"""The endpoint detector's plots."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import dsp
from nnlite.arrays import Array

from .. import metrics, plots
from ..files.labels import Span
from ..files.sources import Source
from .model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = 2000  # more than a plot has pixels across
PICTURE = dsp.Preset(n_filters=48, preemphasis=0.0, window="hann", low=50)


def _peaks(blocks: Iterable[Array], size: int) -> Array:
    """The largest of every `size` rows, so that a plot of hours needs no more memory than one of
    seconds."""
    peaks, held = [], None
    for block in blocks:
        held = block if held is None else np.concatenate([held, block])
        used = len(held) // size * size
        peaks.append(held[:used].reshape(used // size, size, *held.shape[1:]).max(axis=1))
        held = held[used:]
    return np.concatenate(peaks)


def detection(
    model: Model, source: Source, found: Sequence[Span], truth: Sequence[Span] = ()
) -> Figure:
    """A recording's waveform, spectrogram and probability, with the events shaded."""
    fig, (wave, picture, chance) = plots.figure(3, size=(10, 6), sharex=True)
    size = max(1, round(source.seconds * model.rate / COLUMNS))
    swing = _peaks((np.column_stack([x, -x]) for x in source.blocks(model.rate)), size)
    wave.fill_between(
        np.arange(len(swing)) * size / model.rate, -swing[:, 1], swing[:, 0], lw=0.5, ec="C0"
    )
    wave.set(ylabel="amplitude", title=plots.literal(f"{source.path.name}: {len(found)} events"))

    size = max(1, round(source.seconds / model.hop / COLUMNS))
    mel = dsp.MelStream(model.rate, preset=PICTURE)
    level = 10 * np.log10(_peaks(map(mel.push, source.blocks(model.rate)), size).T + 1e-12)
    if level.size:
        extent = (0, level.shape[1] * size * model.hop, 0, len(level))
        floor = max(level.max() - 70, np.quantile(level, 0.02))
        picture.imshow(level, "magma", aspect="auto", origin="lower", extent=extent, vmin=floor)
    hertz = dsp.mel_filterbank(model.rate, 4096, len(level)).argmax(axis=1) * model.rate / 4096
    ticks = [250, 1000, 2000, 4000]
    picture.set_yticks(np.interp(ticks, hertz, np.arange(len(level)) + 0.5), map(str, ticks))
    picture.set(ylabel="Hz")

    p = _peaks(model.score_blocks(source), size).max(axis=1)
    chance.plot(model.timing.centres(np.arange(len(p)) * size), p, lw=1, label="probability")
    chance.axhline(model.segmenter.on, color="grey", lw=0.8, ls="--", label="on")
    chance.axhline(model.segmenter.off, color="grey", lw=0.8, ls=":", label="off")
    bars = [(start, end - start) for start, end, _ in found]
    for ax in (wave, chance):
        shade: dict[str, Any] = {"color": "C1", "alpha": 0.25, "lw": 0, "label": "found"}
        ax.broken_barh(bars, (0, 1), transform=ax.get_xaxis_transform(), **shade)
    if truth:
        chance.broken_barh(
            [(a, b - a) for a, b, _ in truth], (1.04, 0.05), color="C2", label="true"
        )
    chance.set(xlabel="seconds", ylabel="probability", xlim=(0, source.seconds), ylim=(-0.03, 1.12))
    fig.legend(
        *chance.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    return fig


def roc(truth: Array, p: Array) -> Figure:
    """The frames' ROC curve."""
    fig, (ax,) = plots.figure(size=(5, 5))
    ax.plot(*metrics.roc(truth, p))
    ax.set(xlabel="share of background frames accepted", ylabel="share of event frames found")
    ax.set(title=f"Frame AUC {metrics.auc(truth, p):.4f}")
    ax.grid(alpha=0.3)
    return fig
