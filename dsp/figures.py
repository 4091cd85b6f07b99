"""The MFCC chain, drawn stage by stage."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nnlite.errors import NnliteError, check_real

from . import stages
from .features import frame_times, mel_spectrogram, mfcc
from .presets import Preset, resolve
from .signals import as_samples

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike


def plot_stages(
    samples: ArrayLike, rate: float, *, at: float | None = None, preset: str | Preset = "paper"
) -> Figure:
    """A matplotlib Figure of each stage from samples (samples,) at `rate` Hz to their MFCCs.

    It follows the frame nearest to `at` seconds; by default the loudest.
    """
    from nnlite.plotting import figure

    x, preset = as_samples("plot_stages", samples), resolve(preset)
    hop, window, filters, _ = preset.tables(rate, cepstral=False)
    emphasized = stages.preemphasis(x, preset.preemphasis)
    frames = stages.frame(emphasized, len(window), hop, edges=preset.edges)
    if not len(frames):
        raise NnliteError(f"plot_stages: it needs {len(window)} samples or more; got {len(x)}")
    times = frame_times(len(frames), rate, preset=preset)
    logs = stages.log(mel_spectrogram(x, rate, preset=preset), preset.log_floor)
    if at is None:
        t = logs.max(axis=1).argmax()
    else:
        t = np.abs(times - check_real("plot_stages", "at", at)).argmin()
    n_fft = preset.fft_size(rate)
    power = stages.power_spectrum(frames[t] * window, n_fft)
    hertz, seconds = np.arange(len(power)) * rate / n_fft, np.arange(len(x)) / rate

    fig, ax = figure(4, 2, size=(11, 9))
    ax[0].plot(seconds, x, lw=0.5)
    ax[0].set(title="1. Samples", xlabel="seconds")
    ax[1].plot(seconds, emphasized, lw=0.5)
    ax[1].set(title=f"2. Pre-emphasis, {preset.preemphasis:g}", xlabel="seconds")
    ax[2].plot(frames[t], lw=0.7, color="lightgrey")
    ax[2].plot(frames[t] * window, lw=0.7)
    ax[2].set(title=f"3. The frame at {times[t]:.3f} s, windowed", xlabel="sample")
    ax[3].plot(hertz, 10 * np.log10(power + preset.log_floor), lw=0.7)
    ax[3].set(title="4. Its power spectrum", xlabel="Hz", ylabel="dB")
    ax[4].plot(hertz, (filters / filters.max()).T, lw=0.7)
    ax[4].set(title=f"5. {len(filters)} mel filters", xlabel="Hz")
    ax[5].plot(logs[t], "o-", ms=3)
    ax[5].set(title="6. The log of each filter's sum", xlabel="filter")
    cepstra = mfcc(x, rate, 0, preset=preset)
    images = [
        (logs, "7. Those logs, for every frame"),
        (cepstra - cepstra.mean(axis=0), "8. After the DCT, less each row's mean"),
    ]
    for axes, (rows, title) in zip(ax[6:], images, strict=True):
        extent = (times[0] - hop / rate / 2, times[-1] + hop / rate / 2, -0.5, rows.shape[1] - 0.5)
        axes.imshow(rows.T, "magma", aspect="auto", origin="lower", extent=extent)
        axes.set(title=title, xlabel="seconds")
    for axes in (ax[0], ax[1], ax[6], ax[7]):
        axes.axvline(times[t], color="C2", lw=1)
    return fig
