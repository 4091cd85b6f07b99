"""Looking inside a recurrent layer: what its kernels computed at each step."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from .arrays import Array, check_finite, floats
from .errors import NnliteError, check_int
from .layer import Backward, Layer
from .recurrent import Recurrent
from .sequential import Sequential

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike

GATES = {4: "ifgo", 3: "grz"}  # in the kernel's order
NAMES = {"i": "input", "f": "forget", "o": "output", "r": "reset", "z": "update", "g": "candidate"}


@dataclass(repr=False)
class Trace:
    """One cell's run over one sequence. The symbols are those of `nnlite.reference.recurrent`."""

    gates: dict[str, Array]  #: i, f, g, o for the LSTM and g, r, z for the GRU; (time, hidden)
    hidden: Array  #: h, (time, hidden)
    cell: Array | None  #: the LSTM's c, (time, hidden)
    gradient_norm: Array  #: the norm of the gradient that reaches h at each step, (time,)

    def __repr__(self) -> str:
        first, last = self.gradient_norm[[0, -1]]
        return (
            f"Trace({len(self.hidden)} steps, {self.hidden.shape[1]} units; gates "
            f"{', '.join(self.gates)}; gradient norm {first:.2g} at the first step, "
            f"{last:.2g} at the last)"
        )

    def plot(self) -> Figure:
        """Each gate and state as an image of units by time, and the gradient's norm."""
        from .plotting import figure

        images = {f"{NAMES[name]} {name}": values for name, values in self.gates.items()}
        images |= {"state h": self.hidden} | ({} if self.cell is None else {"cell c": self.cell})
        fig, axes = figure(len(images) + 1, size=(8, 1.2 * len(images) + 1.6), sharex=True)
        for ax, (title, values) in zip(axes, images.items(), strict=False):
            top = max(1.0, float(np.abs(values).max()))
            low, colours = (-top, "RdBu_r") if title[-1] in "ghc" else (0, "viridis")
            fig.colorbar(ax.imshow(values.T, colours, aspect="auto", vmin=low, vmax=top), pad=0.01)
            ax.set(ylabel=title, yticks=[])
        axes[-1].semilogy(np.where(self.gradient_norm > 0, self.gradient_norm, np.nan))
        axes[-1].set(xlabel="time step", ylabel="|dh|")
        return fig


def trace(model: Layer, x: ArrayLike, *, cell: int = 0, dy: ArrayLike | None = None) -> Trace:
    """Run one sequence x (time, features) forward and backward, and return what one cell did.

    `cell` counts the model's cells from 0, by layer and then direction. `dy` is the gradient of
    the output for that sequence; by default, that of its first value at the last step. The model
    and its gradients are left as they were.
    """
    model = copy.deepcopy(model)
    layers = [layer for _, layer in Sequential(model).steps()]
    cells = [
        (layer, depth, way)
        for layer in layers
        if isinstance(layer, Recurrent)
        for depth in range(layer.num_layers)
        for way in range(layer.directions)
    ]
    if not cells:
        raise NnliteError(f"trace: {model.name} holds no LSTM or GRU")
    chosen, depth, way = cells[check_int("trace", "cell", cell, 0, len(cells) - 1)]
    y = floats("trace", "x", x, model.dtype)
    check_finite("trace", "x", y)
    y = y if y.ndim > 2 and len(y) == 1 else y[None]
    if y.ndim < 3 or not y.size or (y.ndim > 3 and layers[0] is chosen):
        raise NnliteError(f"trace: x must be one sequence, (time, features); got {np.shape(x)}")
    backwards: list[Backward] = []
    for layer in layers:
        if layer is chosen:
            states = chosen._states(None, 1)
            y, tape = chosen._sweep(chosen._input(y), None, states, True, None)
            backwards.append(partial(chosen._backward, tape, y.shape))
        else:
            y, backward = layer.forward(y)
            backwards.append(backward)
    sweep = tape[depth][0][0][way]
    sweep.watch()
    gradient = np.zeros_like(y)
    gradient.reshape(-1, y.shape[-1])[-1, 0] = 1
    gradient = gradient if dy is None else floats("trace", "dy", dy).reshape(-1, *y.shape[1:])
    for backward in reversed(backwards[layers.index(chosen) :]):
        gradient = backward(gradient)
    saved, order = sweep.inspect(), slice(None, None, -1 if way else 1)
    # The tape holds the state before each step: shift by one, and add the final state.
    after = np.concatenate([saved[1:, 4:6], states[None, depth * chosen.directions + way, :, 0]])
    return Trace(
        {name: saved[order, i] for i, name in enumerate(GATES[chosen.gates])},
        after[order, 0],
        after[order, 1] if chosen.gates == 4 else None,
        np.linalg.norm(saved[order, 6].astype(np.float64), axis=1),
    )
