"""Figures. They use no pyplot and set no backend, so they work in scripts and notebooks."""

from __future__ import annotations

import io
import warnings
from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import NnliteError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from .training import History

MISSING = "plots need matplotlib: install nnlite's `plot` extra, or run `pip install matplotlib`"
CJK_FONTS = {
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
    "Microsoft YaHei",
    "PingFang SC",
    "Arial Unicode MS",
}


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
    from matplotlib.font_manager import fontManager
    from matplotlib.text import Text

    extra = sorted({font.name for font in fontManager.ttflist} & CJK_FONTS)
    if extra:
        for text in fig.findobj(Text):  # matplotlib's own font has no Chinese, Japanese or Korean
            text.set_fontfamily([*text.get_fontfamily()[:1], *extra])
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        fig.savefig(buffer, format=kind)
    return buffer.getvalue()


def training_curves(histories: Mapping[str, History]) -> Figure:
    """Training loss (solid) and validation loss (dashed) by epoch, with the kept epoch marked."""
    fig, (ax,) = figure()
    for name, history in histories.items():
        epochs = np.arange(1, len(history.loss) + 1)
        (line,) = ax.plot(epochs, history.loss, label=literal(f"{name}, training"))
        if history.valid_loss:
            ax.plot(
                epochs,
                history.valid_loss,
                "--o",
                markevery=[history.best_epoch - 1],
                color=line.get_color(),
                label=literal(f"{name}, validation; the dot is the epoch kept"),
            )
    ax.set(xlabel="epoch", ylabel="loss")
    ax.legend()
    return fig
