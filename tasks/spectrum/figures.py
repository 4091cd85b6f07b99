"""The spectrum task's plots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite.arrays import Array

from .. import metrics, plots
from .overview import BINS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from .scan import Scan

MAX_SCANS = 4


def scans(results: Sequence[Scan]) -> Figure:
    """For each of the first four scans: the intervals over a spectrogram, and the scores."""
    shown = results[:MAX_SCANS]
    rows = max(len(shown), 1)
    fig, axes = plots.figure(2 * rows, size=(10, 4.5 * rows), height_ratios=[2.5, 1] * rows)
    for scan, top, bottom in zip(shown, axes[::2], axes[1::2], strict=False):
        _scan(scan, top, bottom)
    return fig


def _scan(scan: Scan, top: Axes, bottom: Axes) -> None:
    overview = scan.overview or scan.again_with_overview()
    length, khz = scan.seconds(scan.count), 1e-3 / scan.seconds(1)
    power = 10 * np.log10(overview.power.result() + 1e-20)
    if len(power):
        end = scan.seconds(len(power) * overview.power.factor * BINS)
        low, high = np.quantile(power, [0.1, 0.9995])
        place: dict[str, Any] = {
            "origin": "lower",
            "aspect": "auto",
            "extent": (0, end, -khz / 2, khz / 2),
        }
        top.imshow(power.T, vmin=low, vmax=max(high, low + 10), **place)
    bars = [(start, end - start) for start, end in scan.intervals]
    edges = [edge * khz for edge in scan.model.channel or (-0.5, 0.5)]
    if len(bars) <= 50:  # more outlines would hide the picture
        top.broken_barh(bars, (edges[0], edges[1] - edges[0]), fc="none", ec="w", lw=0.7)
    top.broken_barh(bars, (0.5 * khz, 0.05 * khz), color="C3", lw=0.7)
    centre = f"{scan.capture.centre / 1e6:g} MHz" if scan.capture.centre else "the centre"
    top.set(xlim=(0, length), ylim=(-khz / 2, 0.55 * khz), ylabel=f"kHz from {centre}")
    name = scan.capture.path.name
    top.set_title(plots.literal(f"{name}: occupied (red) {scan.duty_cycle:.1%} of the time"))
    scores = overview.scores.result()
    step = scan.seconds(overview.scores.factor * scan.model.samples)
    bottom.plot((np.arange(len(scores)) + 0.5) * step, scores, ds="steps-mid", lw=0.8)
    bottom.axhline(scan.threshold, color="C3", ls="--", label=f"threshold for Pf {scan.pf:g}")
    bottom.set(xlim=(0, length), xlabel="seconds", ylabel="score")
    bottom.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)


def roc(truth: Array, scores: Mapping[str, Array]) -> Figure:
    """Pd against Pf for each method."""
    fig, (ax,) = plots.figure()
    for name, values in scores.items():
        ax.plot(*metrics.roc(truth, values), label=name)
    ax.set(xlabel="Pf", ylabel="Pd", xlim=(0, 1), ylim=(0, 1.01))
    ax.legend()
    return fig
