"""Draws the tutorial's labels.png, from the first of its synthetic recordings.

The tutorial's own `predict` draws barn1.png, and `nnlite demo` draws demo.png.
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from nnlite.tasks import vad

SECONDS = 5

samples, rate, calls = vad.synthesize(1, seconds=15, seed=0)[0]
samples = samples[: SECONDS * rate]
calls = [call for call in calls if call.end < SECONDS]

figure = Figure(figsize=(9, 3.4), layout="constrained")
layout = [["wave", "file"], ["spectrogram", "file"], ["labels", "file"]]
axes = figure.subplot_mosaic(layout, width_ratios=[4, 1], height_ratios=[2, 3, 1])
axes["wave"].plot(np.arange(len(samples)) / rate, samples, linewidth=0.4)
axes["wave"].set_title("barn1.wav (a drawing, not a screenshot)")
image = axes["spectrogram"].specgram(samples, NFFT=512, Fs=rate, noverlap=256, cmap="magma")[-1]
image.set_clim(image.get_clim()[1] - 50)
for start, end, label in calls:
    axes["wave"].axvspan(start, end, color="C1", alpha=0.25)
    axes["labels"].axvspan(start, end, color="C1", alpha=0.5)
    axes["labels"].text((start + end) / 2, 0.5, label, ha="center", va="center")
for name in ("wave", "spectrogram"):
    axes[name].set(xlim=(0, SECONDS), xticks=[], yticks=[], ylabel=name)
axes["labels"].set(xlim=(0, SECONDS), yticks=[], ylabel="labels", xlabel="seconds")

lines = [f"{start:.3f}  {end:.3f}  {label}" for start, end, label in calls]
axes["file"].text(0.06, 0.95, "\n".join([*lines, "..."]), family="monospace", va="top")
axes["file"].set(xticks=[], yticks=[], title="barn1.txt")
figure.savefig(Path(__file__).with_name("labels.png"), dpi=110)
