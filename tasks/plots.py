"""The tasks' shared plots, and saving them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.files import PathLike
from nnlite.plotting import MISSING as MISSING
from nnlite.plotting import available as available
from nnlite.plotting import figure as figure
from nnlite.plotting import literal as literal
from nnlite.plotting import render as render
from nnlite.plotting import training_curves as training_curves

from .files.outputs import open_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
MOST_COUNTED = 25  # classes; a larger confusion matrix has no room for its counts


def check_path(path: PathLike) -> str:
    """The image format that `path` names."""
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise NnliteError(f"{path}: a plot's name must end in one of {', '.join(FORMATS)}")
    return suffix[1:]


def save(fig: Figure, path: PathLike) -> None:
    """Write the figure atomically, in the format that the name gives."""
    image = render(fig, check_path(path))
    with open_output(path, "plot") as file:
        file.write(image)


def confusion_matrix(
    counts: Sequence[Sequence[float]] | Array, names: Sequence[str], unit: str
) -> Figure:
    """Counts of true (rows) against predicted (columns) classes, shaded by each row's share.

    `unit` says what is counted.
    """
    matrix, side = np.asarray(counts), min(3 + 0.55 * len(names), 16)
    share = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-9)
    fig, (ax,) = figure(size=(side + 0.5, side))
    ax.imshow(share, cmap="Blues", vmin=0, vmax=1)
    if len(names) <= MOST_COUNTED:
        for (i, j), count in np.ndenumerate(matrix):
            colour = "white" if share[i, j] > 0.6 else "black"
            ax.text(j, i, f"{count:.0f}", ha="center", va="center", color=colour)
    labels = [literal(name) for name in names]
    ax.set_xticks(range(len(names)), labels, rotation=35, ha="right")
    ax.set_yticks(range(len(names)), labels)
    ax.set(xlabel="predicted", ylabel="true", title=f"Confusion matrix, in {unit}")
    return fig
