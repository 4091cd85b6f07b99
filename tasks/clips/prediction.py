"""A label and its probability for each clip."""

from __future__ import annotations

import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from nnlite import NnliteError

from .. import plots
from ..files.finding import Inputs, as_paths
from ..files.signals import Reader
from ..files.sources import LiveInput, Source, is_source
from ..parallel import each_file
from ..pipeline.prediction import STANDARD_INPUT
from ..report import Predictions, Row, plain
from .model import Model, no_signal

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.figure import Figure


class Labels(Predictions):
    """A record for each clip: its `file`, `label` and `probability`, and each class's under
    `probabilities`. One without a signal is "unknown", with no probability but a `reason`."""

    columns = ("file", "label", "probability")

    def summary(self) -> str:
        """Why any clips are unknown."""
        unknown = [row for row in self._records if "reason" in row]
        return "\n".join(f"{row['file']}: {row['reason']}." for row in unknown)

    def plot(self) -> Figure:
        """How many clips have each label, and how sure the model is of each; or for a single
        clip, the probability of each class."""
        if len(self._records) == 1:
            return _bars(self._records[0]["probabilities"])
        labels = sorted({row["label"] for row in self._records})
        places = [labels.index(row["label"]) for row in self._records]
        fig, (ax,) = plots.figure(size=(7, 1.5 + 0.35 * min(len(labels), 60)))
        ax.scatter([row["probability"] or 0 for row in self._records], places, alpha=0.5)
        names = [f"{plots.literal(label)} ({places.count(i)})" for i, label in enumerate(labels)]
        ax.set_yticks(range(len(labels)), names)
        ax.set(xlabel="probability", xlim=(-0.02, 1.02), ylim=(len(labels) - 0.5, -0.5))
        ax.set_title("A dot for each clip")
        return fig


def _bars(probabilities: dict[str, float | None]) -> Figure:
    fig, (ax,) = plots.figure(size=(7, 1.5 + 0.35 * min(len(probabilities), 60)))
    ax.barh(range(len(probabilities)), [p or 0 for p in probabilities.values()])
    ax.set_yticks(range(len(probabilities)), map(plots.literal, probabilities))
    ax.set(xlabel="probability", xlim=(0, 1), ylim=(len(probabilities) - 0.5, -0.5))
    return fig


def record_of(model: Model, source: Source) -> Row:
    """One clip's record; see `Labels`."""
    probabilities = model.probabilities(source).astype(float).round(6)
    label, probability = model.likeliest(probabilities)
    record = {
        "file": str(source.path),
        "label": label,
        "probability": probability,
        "probabilities": dict(zip(model.classes, probabilities, strict=True)),
    }
    if math.isnan(probability):
        record["reason"] = no_signal(source, model.pipeline.front)
    return plain(record)


def _record_of_file(model: Model, reader: Reader, path: Path) -> Row:
    return record_of(model, reader.open(path))


def predict(
    model: Model,
    inputs: Inputs | Source,
    *,
    int8: bool = False,
    channel: int | None = None,
    rate: float | None = None,
    format: str = "s16",
    channels: int = 1,
    encoding: str | None = None,
    failures: list[NnliteError] | None = None,
    executor: Executor | None = None,
) -> Labels:
    """Label clips, folders of them, a `Signal`, or "-" for one clip of PCM on standard input.

    int8: answer as the integer export will on a chip. The others are as for `SpanPredictions`.
    """
    Model.check(model)
    model = model.quantized(int8)
    if is_source(inputs):
        return Labels([record_of(model, inputs)])
    paths = as_paths(inputs)
    if paths == [STANDARD_INPUT]:
        return Labels([record_of(model, LiveInput(rate, format, channels, channel))])
    reader = model.reader(channel, rate, encoding)
    paths = reader.find(paths, labelled=True)  # so the clips that nnlite cut are labelled too
    results = each_file(partial(_record_of_file, model, reader), paths, failures, executor)
    return Labels([record for _, record in results])
