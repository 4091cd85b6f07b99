"""Looking inside a recurrent layer: what its kernels computed at each step."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from .arrays import Array, check_finite, floats
from .errors import NnliteError, check_int
from .layer import Backward, Layer, check_model
from .recurrent import Recurrent
from .sequential import Sequential

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike

GATES = {"LSTM": "ifgo", "GRU": "grz"}  # in the kernel's order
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
        images["state h"] = self.hidden
        if self.cell is not None:
            images["cell c"] = self.cell
        fig, axes = figure(len(images) + 1, size=(8, 1.2 * len(images) + 1.6), sharex=True)
        for ax, (title, values) in zip(axes, images.items(), strict=False):
            top = max(1.0, float(np.abs(values).max()))
            signed = title in ("candidate g", "state h", "cell c")
            low, colours = (-top, "RdBu_r") if signed else (0, "viridis")
            image = ax.imshow(values.T, colours, aspect="auto", vmin=low, vmax=top)
            fig.colorbar(image, pad=0.01)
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
    check_model("trace", model)
    model = copy.deepcopy(model)
    layers = [layer for _, layer in model.steps()] if isinstance(model, Sequential) else [model]
    cells = [
        (layer, depth, direction)
        for layer in layers
        if isinstance(layer, Recurrent)
        for depth in range(layer.num_layers)
        for direction in range(layer.directions)
    ]
    if not cells:
        raise NnliteError(f"trace: {model.name} holds no LSTM or GRU")
    chosen, depth, direction = cells[check_int("trace", "cell", cell, 0, len(cells) - 1)]
    place = layers.index(chosen)

    y = _one_sequence(x, model, takes_bands=place > 0)
    for layer in layers[:place]:
        y = layer(y)
    final_states = chosen._states(None, 1)
    y, levels = chosen._sweep(chosen._input(y), None, final_states, taped=True)
    backwards: list[Backward] = [partial(chosen._backward, levels, y.shape)]
    steps = y.shape[1]
    for layer in layers[place + 1 :]:
        y, backward = layer.forward(y)
        backwards.append(backward)
    if steps == 0 or y.size == 0:
        raise NnliteError("trace: x has too few steps for the model to give any output")

    sweep = levels[depth].sweeps[0][direction]
    sweep.watch()
    gradient = _output_gradient(dy, y)
    for backward in reversed(backwards):
        gradient = backward(gradient)

    tape = sweep.inspect()  # in the order that the cell ran
    by_time = slice(None, None, -1) if direction == 1 else slice(None)
    last_h, last_c = final_states[depth * chosen.directions + direction]
    cell_state = None
    if "c_prev" in tape:
        cell_state = np.concatenate([tape["c_prev"][1:], last_c])[by_time]
    return Trace(
        gates={name: tape["gates"][i][by_time] for i, name in enumerate(GATES[chosen.kind])},
        hidden=np.concatenate([tape["h_prev"][1:], last_h])[by_time],
        cell=cell_state,
        gradient_norm=np.linalg.norm(tape["dh"][by_time].astype(np.float64), axis=1),
    )


def _one_sequence(x: ArrayLike, model: Layer, takes_bands: bool) -> Array:
    """x as a batch of one; it may be that already."""
    array = floats("trace", "x", x, model.dtype)
    check_finite("trace", "x", array)
    is_batch = array.ndim > 2 and len(array) == 1
    batch = array if is_batch else array[None]
    if batch.ndim < 3 or batch.size == 0 or (batch.ndim > 3 and not takes_bands):
        raise NnliteError(f"trace: x must be one sequence, (time, features); got {array.shape}")
    return batch


def _output_gradient(dy: ArrayLike | None, y: Array) -> Array:
    if dy is None:
        gradient = np.zeros_like(y)
        gradient.reshape(-1, y.shape[-1])[-1, 0] = 1
        return gradient
    gradient = floats("trace", "dy", dy)
    if gradient.size != y.size:
        raise NnliteError(f"trace: dy must have shape {y.shape[1:]}; got {gradient.shape}")
    return gradient.reshape(y.shape)
