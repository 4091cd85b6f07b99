"""`fit`: mini-batches from arrays or ragged sequences, handed to the training loop."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Array, check_finite, floats, numbers
from .errors import NnliteError, check_choice, check_int, check_type, wrong_argument
from .layer import Layer, check_model
from .losses import LOSSES
from .pointwise import Sigmoid, Softmax
from .training import Batch, History, LossFunction, train

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import ArrayLike

IGNORED_LABEL = -1  # for cross-entropy; the other losses ignore NaN


def pad(sequences: Iterable[ArrayLike], fill: float = 0) -> tuple[Array, Array]:
    """Sequences of (time, ...) as one array (batch, longest, ...), and their lengths (batch,).

    `fill` follows each sequence's end. The array's type holds both it and every sequence.
    """
    check_type("pad", "sequences", sequences, Iterable, "a list of arrays")
    check_type("pad", "fill", fill, Real, "a number")
    arrays = [numbers("pad", "each of sequences", sequence) for sequence in sequences]
    if not arrays or any(array.ndim == 0 for array in arrays):
        raise wrong_argument("pad", "sequences", "one or more arrays (time, ...)", sequences)
    lengths = np.array([len(array) for array in arrays])
    longest = arrays[lengths.argmax()]
    dtype = np.result_type(longest.dtype, *{array.dtype for array in arrays if len(array)})
    if not _holds(dtype, fill):
        dtype = np.result_type(dtype, np.asarray(fill).dtype)
    padded = np.full((len(arrays), *longest.shape), fill, dtype)
    for i, array in enumerate(arrays):
        if len(array) == 0:
            continue
        if array.shape[1:] != longest.shape[1:]:
            raise NnliteError(
                f"pad: sequences[{i}] has shape {array.shape} and the longest has "
                f"{longest.shape}; they may differ only in length"
            )
        padded[i, : len(array)] = array
    return padded, lengths


def _holds(dtype: np.dtype[Any], value: float) -> bool:
    """Whether an array of this type can hold the number."""
    if dtype.kind == "f":
        return True
    if dtype.kind == "b":
        return value in (0, 1)
    return float(value).is_integer() and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max


class Examples:
    """Inputs and targets, checked once and served in batches. Arguments are as for `fit`.

    Each of `x` and `targets` is one array or, if the examples' lengths differ, a list of arrays.
    """

    def __init__(
        self, model: Layer, x: Any, targets: Any, loss: str | LossFunction, name: str = "x"
    ) -> None:
        targets_name = "labels" if name == "x" else f"the labels of {name}"
        self.count = _count(name, x)
        labelled = _count(targets_name, targets)
        if self.count == 0 or labelled != self.count:
            raise NnliteError(
                f"fit: {name} has {self.count} examples and {labelled} targets; "
                "it needs at least one, and as many of each"
            )
        self.x = _gather(name, x, lambda value: floats("fit", name, value, model.dtype))
        self.targets = _gather(targets_name, targets, partial(numbers, "fit", targets_name))
        if isinstance(self.x, list):
            for i, example in enumerate(self.x):
                check_finite("fit", f"{name}[{i}]", example)
        else:
            check_finite("fit", name, self.x)
        if isinstance(self.x, list) or isinstance(self.targets, list):
            self._check_lengths(model, name)
        self.ignored = np.nan
        if loss == "cross_entropy":
            self.ignored = IGNORED_LABEL
            self._check_ignored_labels(model, targets_name)

    def _check_lengths(self, model: Layer, name: str) -> None:
        if np.ndim(self.x[0]) == 0:
            raise NnliteError(f"fit: the labels are sequences, so each of {name} must be one too")
        lengths = np.array([len(example) for example in self.x])
        steps = model.output_lengths(lengths)
        for i, length in enumerate(lengths):
            if length > 0 and steps[i] == 0:
                raise NnliteError(
                    f"fit: {name}[{i}] has {length} steps, too few for the model to give any "
                    "output; leave it out, or use padding='causal'"
                )
            if isinstance(self.targets, list) and steps[i] != len(self.targets[i]):
                given = f"{length} steps"
                if steps[i] != length:
                    given += f", for which the model gives {steps[i]},"
                raise NnliteError(
                    f"fit: {name}[{i}] has {given} and {len(self.targets[i])} targets"
                )

    def _check_ignored_labels(self, model: Layer, name: str) -> None:
        """Refuse labels in which -1 seems to be meant as a class."""
        labels = np.concatenate(self.targets) if isinstance(self.targets, list) else self.targets
        if labels.size == 0 or labels.min() != IGNORED_LABEL:
            return
        classes = np.unique(labels[labels != IGNORED_LABEL])
        advice = "Number the classes from 0, with np.unique(labels, return_inverse=True)[1]"
        if len(classes) == 1:
            raise NnliteError(
                f"fit: {name} of -1 are ignored, which leaves only one class, "
                f"{classes[0]:g}. {advice}"
            )
        # With one label an example, such as -1, 0 and +1 for a model of three outputs.
        if len(classes) > 1 and np.ndim(self.targets[0]) == 0:
            outputs = model(self.x[0][None]).shape[-1]
            if np.array_equal(classes, np.arange(outputs - 1)):
                raise NnliteError(
                    f"fit: {name} of -1 are ignored, which leaves no example of class "
                    f"{outputs - 1}. {advice}; or leave out the examples that have no label"
                )

    def batches(self, size: int, rng: Generator | None = None) -> Iterator[Batch]:
        """Batches of `size` examples, shuffled if given `rng`."""
        order = np.arange(self.count) if rng is None else rng.permutation(self.count)
        for start in range(0, self.count, size):
            chosen = order[start : start + size]
            if isinstance(self.x, list):
                yield self._padded_batch(chosen)
            else:
                yield Batch(self.x.take(chosen, 0), self.targets.take(chosen, 0))

    def _padded_batch(self, chosen: Array) -> Batch:
        x, lengths = pad([self.x[i] for i in chosen])
        if isinstance(self.targets, list):
            targets, _ = pad([self.targets[i] for i in chosen], self.ignored)
            return Batch(x, targets, lengths)
        targets = self.targets[chosen]
        if not lengths.all():  # an empty sequence has no loss
            targets = targets.astype(np.float64)
            targets[lengths == 0] = self.ignored
        return Batch(x, targets, lengths)


def _count(name: str, values: Any) -> int:
    if isinstance(values, list | tuple):
        return len(values)
    array = numbers("fit", name, values)
    if array.ndim == 0:
        raise wrong_argument("fit", name, "an array or a list", values)
    return len(array)


def _gather(name: str, values: Any, convert: Callable[[Any], Array]) -> Any:
    """One array, or a list of arrays if their lengths differ."""
    if not isinstance(values, list | tuple):
        return convert(values)
    arrays = [convert(value) for value in values]
    for i, array in enumerate(arrays):
        if array.ndim != arrays[0].ndim or array.shape[1:] != arrays[0].shape[1:]:
            raise NnliteError(
                f"fit: example {i} of {name} has shape {array.shape} and the first has "
                f"{arrays[0].shape}; they may differ only in length"
            )
    if len({array.shape for array in arrays}) == 1:
        return np.stack(arrays)
    return arrays


def fit(
    model: Layer,
    x: Any,
    labels: Any,
    epochs: int = 10,
    batch_size: int = 32,
    valid: tuple[Any, Any] | None = None,
    seed: int = 0,
    *,
    loss: str | LossFunction = "cross_entropy",
    **options: Any,
) -> History:
    """Train `model` in place on shuffled mini-batches, and return the history.

    x: an array (examples, ...), or a list of sequences (time, features) of any lengths.
    labels: one for each example, or for each step of its output. They are class numbers from 0
        for "cross_entropy", with -1 for no label, and shaped like the output for "bce" and "mse",
        with NaN for no label.
    valid: (x, labels) kept out of training. The model ends with its best epoch's weights.
    options: those of `nnlite.train`, such as lr, schedule, patience, clip and class_weights.

    The same seed, thread count and instruction set give the same weights.
    """
    check_model("fit", model)
    check_int("fit", "batch_size", batch_size)
    for name, function in LOSSES.items():
        if loss is function:
            loss = name
    if not callable(loss):
        check_choice("fit", "loss", loss, LOSSES)
    _, last = list(model.walk())[-1]
    if loss in ("cross_entropy", "bce") and isinstance(last, Sigmoid | Softmax):
        raise NnliteError(
            f"fit: the loss '{loss}' takes logits and applies {last.name} itself; train without "
            f"that layer, then predict with Sequential(model, {last.name}())"
        )
    if valid is not None and not (isinstance(valid, tuple | list) and len(valid) == 2):
        raise NnliteError("fit: valid must be a pair (x, labels)")
    data = Examples(model, x, labels, loss)
    valid_batches = None
    if valid is not None:
        valid_batches = Examples(model, *valid, loss, "valid").batches(batch_size)
    return train(
        model,
        lambda rng: data.batches(batch_size, rng),
        steps=math.ceil(data.count / batch_size),
        epochs=epochs,
        loss=loss,
        valid=valid_batches,
        seed=seed,
        **options,
    )
