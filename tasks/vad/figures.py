"""The endpoint detector's plots."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from nnlite import dsp
from nnlite.arrays import Array

from .. import metrics, plots, progress
from ..files.labels import Span
from ..files.sensors import SensorSource
from ..files.sources import Source
from ..pipeline.audio import Mel
from ..pipeline.sensors import SensorBands
from .front_end import mel_edges
from .model import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLUMNS = 2000  # more than a plot has pixels across
COLOURS = [f"C{number}" for number in range(10)] + ["navy", "gold", "teal", "maroon", "lime"]
MOST_NAMED = 150  # events; the names of more would run together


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
    """A recording's waveform, spectrogram and probabilities, with the events shaded by class."""
    front = model.pipeline.front
    if isinstance(front, SensorBands):
        fig, (wave, chance) = plots.figure(2, size=(10, 5), sharex=True)
        _draw_channels(wave, cast(SensorSource, source), front)
    else:
        fig, (wave, picture, chance) = plots.figure(3, size=(10, 6), sharex=True)
        _draw_waveform(wave, source, model.rate)
        _draw_spectrogram(picture, source, cast(Mel, front))
    wave.set(title=plots.literal(f"{source.path.name}: {progress.counted(len(found), 'event')}"))

    size = max(1, round(source.seconds / model.hop / COLUMNS))
    scores = _peaks(model.score_blocks(source), size)
    times = model.timing.centres(np.arange(len(scores)) * size)
    for number, name in enumerate(model.classes):
        colour = COLOURS[number % len(COLOURS)]
        chance.plot(times, scores[:, number], lw=1, color=colour, label=plots.literal(name))
        bars = [(start, end - start) for start, end, label in found if label == name]
        for ax in (wave, chance):
            shade: dict[str, Any] = {"color": colour, "alpha": 0.3, "lw": 0}
            ax.broken_barh(bars, (0, 1), transform=ax.get_xaxis_transform(), **shade)
    if len(model.classes) > 1 and len(found) <= MOST_NAMED:
        for start, end, label in found:
            chance.text((start + end) / 2, 1.02, plots.literal(label[:3]), ha="center", size=7)
    chance.axhline(model.segmenter.on, color="grey", lw=0.8, ls="--", label="on")
    chance.axhline(model.segmenter.off, color="grey", lw=0.8, ls=":", label="off")
    if truth:
        bars = [(start, end - start) for start, end, _ in truth]
        chance.broken_barh(bars, (1.04, 0.05), color="black", label="true")
    chance.set(xlabel="seconds", ylabel="probability", xlim=(0, source.seconds), ylim=(-0.03, 1.12))
    fig.legend(
        *chance.get_legend_handles_labels(), loc="outside lower center", ncols=7, frameon=False
    )
    return fig


def _draw_waveform(ax: Axes, source: Source, rate: float) -> None:
    size = max(1, round(source.seconds * rate / COLUMNS))
    swing = _peaks((np.column_stack([x, -x]) for x in source.blocks(rate)), size)
    times = np.arange(len(swing)) * size / rate
    ax.fill_between(times, -swing[:, 1], swing[:, 0], lw=0.5, color="dimgrey")
    ax.set(ylabel="amplitude")


def _draw_channels(ax: Axes, log: SensorSource, front: SensorBands) -> None:
    size = max(1, round(log.seconds * front.rate / COLUMNS))
    values = (_peaks(log.blocks(front.rate, front.channels), size) - front.offsets) / front.scales
    ax.plot(np.arange(len(values)) * size / front.rate, values, lw=0.5)
    ax.set(ylabel="channels, standardised")


def _draw_spectrogram(ax: Axes, source: Source, front: Mel) -> None:
    """The bands that the model hears."""
    hop, low = front.timing.period, front.preset.low
    size = max(1, round(source.seconds / hop / COLUMNS))
    mel = dsp.MelStream(front.rate, preset=front.preset.replace(preemphasis=0.0))
    level = 10 * np.log10(_peaks(map(mel.push, source.blocks(front.rate)), size).T + 1e-12)
    if level.size:
        extent = (0, level.shape[1] * size * hop, 0, len(level))
        floor = max(level.max() - 70, np.quantile(level, 0.02))
        ax.imshow(level, "magma", aspect="auto", origin="lower", extent=extent, vmin=floor)
    centres = mel_edges(low, front.rate / 2, len(level))[1:-1]
    ticks = [float(f"{hertz:.1g}") for hertz in centres[2 : -2 : len(centres) // 4]]
    places = np.interp(ticks, centres, np.arange(len(level)) + 0.5)
    ax.set_yticks(places, [f"{hertz:g}" for hertz in ticks])
    ax.set(ylabel="Hz")


def roc(truth: Array, p: Array) -> Figure:
    """The frames' ROC curve."""
    fig, (ax,) = plots.figure(size=(5, 5))
    ax.plot(*metrics.roc(truth, p))
    ax.set(xlabel="share of background frames accepted", ylabel="share of event frames found")
    ax.set(title=f"Frame AUC {metrics.auc(truth, p):.4f}")
    ax.grid(alpha=0.3)
    return fig
