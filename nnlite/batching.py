"""`fit`: mini-batches from arrays or ragged sequences, handed to the training loop."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Array, check_finite, floats, numbers
from .errors import NnliteError, check_int
from .layer import Layer
from .losses import LOSSES
from .pointwise import Sigmoid, Softmax
from .training import Batch, History, LossFunction, train

if TYPE_CHECKING:
    from numpy.random import Generator


def pad(sequences: Sequence[Array], fill: float = 0) -> tuple[Array, Array]:
    """Sequences of (time, ...) as one array (batch, longest, ...), and their lengths (batch,)."""
    lengths = np.array([len(sequence) for sequence in sequences])
    dtype = np.result_type(np.asarray(sequences[0]).dtype, np.int8 if fill == fill else np.float32)
    padded = np.full((len(sequences), lengths.max(), *np.shape(sequences[0])[1:]), fill, dtype)
    for row, sequence in zip(padded, sequences, strict=True):
        row[: len(sequence)] = sequence
    return padded, lengths


class Examples:
    """Inputs and targets, checked once and served in batches. Arguments are as for `fit`."""

    def __init__(
        self, model: Layer, x: Any, targets: Any, loss: str | LossFunction, name: str = "x"
    ) -> None:
        self.ignored = -1 if loss == "cross_entropy" else np.nan
        self.count = len(x) if hasattr(x, "__len__") else 0
        labelled = len(targets) if hasattr(targets, "__len__") else 0
        if not self.count or labelled != self.count:
            raise NnliteError(
                f"fit: {name} has {self.count} examples and {labelled} targets; "
                "it needs at least one, and as many of each"
            )
        self.x = self._gather(name, x, model.dtype)
        self.targets = self._gather(f"the targets of {name}", targets, None)
        for i, example in enumerate(self.x if isinstance(self.x, list) else [self.x]):
            check_finite("fit", f"{name}[{i}]" if isinstance(self.x, list) else name, example)
        if isinstance(self.x, list) or isinstance(self.targets, list):
            self._check_lengths(model, name)

    def _check_lengths(self, model: Layer, name: str) -> None:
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

    @staticmethod
    def _gather(name: str, values: Any, dtype: np.dtype[Any] | None) -> Any:
        """One array, or a list of arrays if their lengths differ."""

        def convert(value: Any) -> Array:
            return (
                numbers("fit", name, value) if dtype is None else floats("fit", name, value, dtype)
            )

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
        common = np.result_type(*{array.dtype for array in arrays})
        return [array.astype(common, copy=False) for array in arrays]

    def batches(self, size: int, rng: Generator | None = None) -> Iterator[Batch]:
        """Batches of `size` examples, shuffled if given `rng`."""
        order = np.arange(self.count) if rng is None else rng.permutation(self.count)
        for start in range(0, self.count, size):
            chosen = order[start : start + size]
            if not isinstance(self.x, list):
                yield Batch(self.x.take(chosen, 0), self.targets.take(chosen, 0))
                continue
            x, lengths = pad([self.x[i] for i in chosen])
            if isinstance(self.targets, list):
                yield Batch(x, pad([self.targets[i] for i in chosen], self.ignored)[0], lengths)
            else:  # one target a sequence; an empty sequence has no loss
                empty = (lengths == 0).reshape(-1, *[1] * (self.targets.ndim - 1))
                yield Batch(
                    x, np.where(empty, np.array(self.ignored), self.targets[chosen]), lengths
                )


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
    labels: one for each example, or for each step of each. They are class numbers from 0 for
        "cross_entropy", and shaped like the output for "bce" and "mse".
    valid: (x, labels) kept out of training. The model ends with its best epoch's weights.
    options: those of `nnlite.train`, such as lr, schedule, patience, clip and class_weights.

    The same seed, thread count and instruction set give the same weights.
    """
    check_int("fit", "batch_size", batch_size)
    *_, (_, last) = model.walk()
    loss = next((name for name, function in LOSSES.items() if function is loss), loss)
    if loss in ("cross_entropy", "bce") and isinstance(last, Sigmoid | Softmax):
        raise NnliteError(
            f"fit: the loss '{loss}' takes logits and applies {last.name} itself; train without "
            f"that layer, then predict with Sequential(model, {last.name}())"
        )
    if valid is not None and not (isinstance(valid, tuple | list) and len(valid) == 2):
        raise NnliteError("fit: valid must be a pair (x, labels)")
    data = Examples(model, x, labels, loss)
    held = None if valid is None else Examples(model, *valid, loss, "valid").batches(batch_size)
    return train(
        model,
        lambda rng: data.batches(batch_size, rng),
        steps=-(-data.count // batch_size),
        epochs=epochs,
        loss=loss,
        valid=held,
        seed=seed,
        **options,
    )
