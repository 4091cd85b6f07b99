"""What every layer has in common: weights, gradients, and the forward and backward contract."""

from __future__ import annotations

import copy
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from .arrays import Array, check_finite, numbers, precision, shaped
from .errors import NnliteError, check_type
from .initial import RandomWeights, Shapes
from .saving import save

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import ArrayLike, DTypeLike

Backward = Callable[..., Any]
Packed = TypeVar("Packed")


class Stream:
    """Runs a causal model on one endless sequence, with the weights it had when opened."""

    def __init__(self, *stages: Callable[[Any], Array]) -> None:
        self._stages = stages

    def push(self, frames: ArrayLike) -> Array:
        """The next frames (time, features) to their outputs (steps, outputs), in any chunking.

        Most models give a step for each frame. One with a stride, or that looks ahead, gives
        the steps that these frames complete, which may be none.
        """
        y: Any = frames
        for stage in self._stages:
            y = stage(y)
        return y

    def finish(self, frames: ArrayLike) -> Array:
        """Push the last frames, which may be none, and also get the steps that need the padding
        after the sequence's end. Only a Conv1d that pads there has such steps."""
        return self.push(frames)


class Layer:
    """A function of an array, with weights and a gradient. Subclass it to write your own.

    Pass the initial weights to `__init__` by name. In `forward`, read them from `self.params`
    and return the output with a function `backward(dy)`, which adds to the arrays in
    `self.grads` and returns the gradient of the input.
    """

    #: The output at a step depends on that step's input alone, so the layer can stream.
    per_step: ClassVar[bool] = False
    #: `backward(dy, False)` leaves out the input's gradient, which a first layer need not give.
    can_skip_dx: ClassVar[bool] = False
    #: Notes for the model file, where libraries differ on what the weights mean.
    conventions: ClassVar[Mapping[str, str]] = {}

    def __init__(
        self,
        params: Mapping[str, ArrayLike] | RandomWeights | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        self.name = type(self).__name__
        self.dtype = precision(self.name, dtype)
        self._drawn_as: RandomWeights | None = None  # until the weights are loaded or trained
        if params is None:
            params = {}
        elif isinstance(params, RandomWeights):
            self._drawn_as, params = params, params.draw()
        check_type(self.name, "params", params, Mapping, "a dict of arrays by name")
        arrays = {name: numbers(self.name, name, value) for name, value in params.items()}
        self._shapes: Shapes = {name: array.shape for name, array in arrays.items()}
        self._weights = _end_to_end(arrays.values()).astype(self.dtype)
        self._gradients = np.zeros_like(self._weights)
        self._make_views()

    def _make_views(self) -> None:
        """The weights lie end to end in one buffer, so that Adam is one kernel call a layer.

        The buffer is the layer's, not the model's, so two models can share a layer.
        """
        self._params: dict[str, Array] = {}
        self._grads: dict[str, Array] = {}
        self._packed: dict[bool, Any] = {}
        start = 0
        for name, shape in self._shapes.items():
            end = start + math.prod(shape)
            self._params[name] = self._weights[start:end].reshape(shape)
            self._params[name].flags.writeable = False
            self._grads[name] = self._gradients[start:end].reshape(shape)
            start = end

    def _edit(self) -> Array:
        """The flat weights, for the few writers. Drops the packed copies, so none goes stale."""
        self._packed = {}
        self._drawn_as = None
        return self._weights

    def _pack(self, training: bool, pack: Callable[[bool], Packed]) -> Packed:
        """The weights in the kernels' layout; those packed for training serve inference too."""
        packed: Packed | None = self._packed.get(True) or self._packed.get(training)
        if packed is None:
            packed = self._packed[training] = pack(training)
        return packed

    def __getstate__(self) -> dict[str, Any]:
        views = ("_params", "_grads", "_packed")
        return {name: value for name, value in vars(self).items() if name not in views}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._weights, self._gradients = self._weights.copy(), self._gradients.copy()
        self._make_views()

    def forward(
        self, x: ArrayLike, lengths: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        """Return the output, and `backward(dy) -> dx`, which adds to `grads`.

        `lengths` (batch,) gives the true lengths of padded sequences; a graph layer takes a
        Graph there. Dropout acts only when given `rng`.
        """
        raise NotImplementedError(f"{self.name} needs a forward method")

    def __call__(self, x: ArrayLike, lengths: Any = None) -> Array:
        """The output alone; nothing is kept for a backward pass."""
        return self.forward(x, lengths)[0]

    def output_lengths(self, lengths: Any) -> Any:
        """How many steps the output has for sequences of these `lengths` (batch,).

        Override it in a layer that drops or adds steps.
        """
        return lengths

    def stream(self) -> Stream:
        """Open a stream, which takes one sequence in chunks of (time, features)."""
        if not self.per_step:
            raise NnliteError(
                f"{self.name} cannot stream. If it treats each step alone, set per_step = True "
                "on its class; otherwise give it a stream method"
            )
        if self._shapes or self._constants() or self.children():
            return Stream(copy.deepcopy(self))  # so that later training does not reach the stream
        return Stream(self)

    def children(self) -> Mapping[str, Layer]:
        """The layers inside this one, by the names that prefix their weights."""
        return {}

    def walk(self, prefix: str = "") -> Iterator[tuple[str, Layer]]:
        """This layer and all inside it, each with the prefix of its weights' names."""
        yield prefix, self
        for name, child in self.children().items():
            yield from child.walk(f"{prefix}{name}.")

    def trainable(self) -> list[Layer]:
        """The layers that hold trained weights, each once."""
        distinct = {id(layer): layer for _, layer in self.walk()}
        return [layer for layer in distinct.values() if layer._weights.size]

    def _named(self, part: Callable[[Layer], Mapping[str, Array]]) -> dict[str, Array]:
        """The arrays that `part` picks from each layer, by their full names."""
        return {
            prefix + name: array
            for prefix, layer in self.walk()
            for name, array in part(layer).items()
        }

    def _constants(self) -> Mapping[str, Array]:
        """Arrays that are saved with the weights but not trained."""
        return {}

    @property
    def params(self) -> Mapping[str, Array]:
        """The trained weights by name, as read-only views."""
        return MappingProxyType(self._named(lambda layer: layer._params))

    @property
    def grads(self) -> dict[str, Array]:
        """The gradients summed so far, laid out as `params`. Add to them in place."""
        return self._named(lambda layer: layer._grads)

    @property
    def num_params(self) -> int:
        """How many weights are trained."""
        return sum(layer._weights.size for layer in self.trainable())

    def zero_grad(self) -> None:
        """Clear the gradients. `Adam.step` does so itself."""
        for layer in self.trainable():
            layer._gradients.fill(0)

    def state_dict(self) -> dict[str, Array]:
        """Copies of the weights, with PyTorch's names, shapes and gate order."""
        arrays = self._named(lambda layer: {**layer._params, **layer._constants()})
        return {name: array.copy() for name, array in arrays.items()}

    def load_state_dict(self, arrays: Mapping[str, ArrayLike]) -> None:
        """Take weights laid out as `state_dict()`. On any error, nothing changes."""
        check_type("load_state_dict", "arrays", arrays, Mapping, "a dict of arrays by name")
        new = self.state_dict()
        faults = [f"{name} is missing" for name in new if name not in arrays]
        faults += [f"{name} is not one of its weights" for name in arrays if name not in new]
        if faults:
            raise NnliteError(f"{self.name}: {'; '.join(faults)}. It needs {', '.join(new)}")
        for name, old in new.items():
            new[name] = shaped(self.name, name, arrays[name], old.shape, old.dtype)
            check_finite(self.name, name, new[name])
        for prefix, layer in self.walk():
            if layer._shapes:
                layer._edit()[:] = _end_to_end(new[prefix + name] for name in layer._shapes)
            for name, constant in layer._constants().items():
                constant[...] = new[prefix + name]

    def config(self) -> dict[str, Any]:
        """The arguments that rebuild this layer: JSON values, and layers. Saved with it."""
        return {}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one .npz file, atomically. `nnlite.load` reads it."""
        save(path, self)

    def __repr__(self) -> str:
        config = dict(self.config())
        if config.get("dtype") == "float32":
            del config["dtype"]
        arguments = [f"{name}={value!r}" for name, value in config.items()]
        return f"{self.name}({', '.join(arguments)})"


def _end_to_end(arrays: Iterable[Array]) -> Array:
    return np.concatenate([np.empty(0, np.float32), *map(np.ravel, arrays)])


def check_model(owner: str, model: Any, name: str = "model") -> None:
    """Raise unless `model` is a layer."""
    check_type(owner, name, model, Layer, "a network, such as Sequential(GRU(3, 8), Linear(8, 2))")


def redraw_equal_weights(model: Layer) -> None:
    """Draw anew each layer whose initial weights repeat an earlier layer's.

    That happens when two layers have the same seed and sizes. The new weights depend only on the
    seed, the sizes and the layer's place. Weights that were loaded or trained are left alone.
    """
    taken = set()
    for layer in model.trainable():
        weights = layer._drawn_as
        if weights is None or weights.seed is None:
            continue
        while weights.entropy() in taken:
            weights = weights._replace(repeat=weights.repeat + 1)
        taken.add(weights.entropy())
        if weights is not layer._drawn_as:
            layer._edit()[:] = _end_to_end(weights.draw().values())
            layer._drawn_as = weights
