"""Figures. They use no pyplot and set no backend, so they work in scripts and notebooks."""

from __future__ import annotations

import io
import warnings
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import History, NnliteError
from nnlite.arrays import Array
from nnlite.files import PathLike, atomic

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MISSING = "plots need matplotlib: install nnlite's `plot` extra, or run `pip install matplotlib`"
FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def available() -> bool:
    """Whether matplotlib is installed."""
    return find_spec("matplotlib") is not None


def figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (8, 4.5), **layout: Any
) -> tuple[Figure, list[Axes]]:
    """A figure of `size` inches and its axes, row by row. `layout` goes to `Figure.subplots`."""
    if not available():
        raise NnliteError(MISSING)
    from matplotlib.figure import Figure

    class Shown(Figure):
        def _repr_png_(self) -> bytes:  # so that a notebook shows it without pyplot
            return render(self, "png")

    fig = Shown(figsize=size, dpi=110, layout="constrained")
    return fig, list(fig.subplots(rows, columns, squeeze=False, **layout).flat)


def literal(text: object) -> str:
    """Users' text, escaped so that matplotlib neither parses it as maths nor hides it."""
    escaped = str(text).encode(errors="replace").decode().replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def render(fig: Figure, kind: str) -> bytes:
    """The figure as an image file's bytes."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        fig.savefig(buffer, format=kind)
    return buffer.getvalue()


def check_path(path: PathLike) -> str:
    """The image format that `path` names."""
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise NnliteError(f"{path}: a plot's name must end in one of {', '.join(FORMATS)}")
    return suffix[1:]


def save(fig: Figure, path: PathLike) -> None:
    """Write the figure atomically, in the format that the name gives."""
    image = render(fig, check_path(path))
    with atomic(path) as file:
        file.write(image)


def training_curves(histories: Mapping[str, History]) -> Figure:
    """Training loss (solid) and validation loss (dashed) by epoch, with the kept epoch marked."""
    fig, (ax,) = figure()
    for name, history in histories.items():
        epochs = np.arange(1, len(history.loss) + 1)
        (line,) = ax.plot(epochs, history.loss, label=literal(f"{name}, training"))
        if losses := history.valid_loss:
            ax.plot(
                epochs, losses, "--o", markevery=[history.best_epoch - 1],
                color=line.get_color(), label=literal(f"{name}, validation"),
            )  # fmt: skip
    ax.set(xlabel="epoch", ylabel="loss")
    ax.legend()
    return fig


def confusion_matrix(counts: Sequence[Sequence[float]] | Array, names: Sequence[str]) -> Figure:
    """Counts of true (rows) against predicted (columns) classes, shaded by each row's share."""
    matrix, side = np.asarray(counts), min(3 + 0.55 * len(names), 16)
    share = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-9)
    fig, (ax,) = figure(size=(side + 0.5, side))
    ax.imshow(share, cmap="Blues", vmin=0, vmax=1)
    for (i, j), count in np.ndenumerate(matrix if len(names) <= 25 else []):
        ax.text(j, i, f"{count:.0f}", ha="center", va="center", c="w" if share[i, j] > 0.6 else "k")
    labels = [literal(name) for name in names]
    ax.set_xticks(range(len(names)), labels, rotation=35, ha="right")
    ax.set_yticks(range(len(names)), labels)
    ax.set(xlabel="predicted", ylabel="true")
    return fig
