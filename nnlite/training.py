"""The one training loop. It runs over any batches; `fit` makes them from arrays."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .adam import Adam
from .arrays import Array
from .errors import NnliteError, check_bool, check_choice, check_int, check_type, wrong_argument
from .layer import Layer, check_model, redraw_equal_weights
from .losses import LOSSES, Loss

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from numpy.random import Generator
    from numpy.typing import ArrayLike

LossFunction = Callable[[Array, Any], Loss]

#: The share of the learning rate to use when a share `done` of the training is over.
SCHEDULES: dict[str, Callable[[float], float]] = {
    "constant": lambda done: 1.0,
    "linear": lambda done: 1 - done,
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
}


class Batch(NamedTuple):
    """One step's input and targets, and the model's second argument: lengths, a graph or None."""

    x: Any
    targets: Any
    context: Any = None


@dataclass
class History:
    """Per epoch: the mean training loss, the validation loss if any, and the last learning rate.

    `best_epoch` counts from 1 and is the epoch whose weights the model now has.
    """

    loss: list[float] = field(default_factory=list)
    valid_loss: list[float] = field(default_factory=list)
    lr: list[float] = field(default_factory=list)
    best_epoch: int = 0
    seconds: float = 0.0

    def plot(self) -> Figure:
        """The losses by epoch, as a matplotlib Figure."""
        from .plotting import training_curves

        return training_curves({"loss": self})

    def __repr__(self) -> str:
        if not self.best_epoch:
            return "History(no epochs)"
        best = self.best_epoch - 1
        valid = f", validation loss {self.valid_loss[best]:.4g}" if self.valid_loss else ""
        return (
            f"History({len(self.loss)} epochs in {self.seconds:.1f} s; "
            f"kept epoch {self.best_epoch}: loss {self.loss[best]:.4g}{valid})"
        )


def loss_function(loss: str | LossFunction, class_weights: ArrayLike | None = None) -> LossFunction:
    """The function that `loss` names, with the class weights bound."""
    if not callable(loss):
        check_choice("fit", "loss", loss, LOSSES)
    function: Callable[..., Loss] = loss if callable(loss) else LOSSES[loss]
    if class_weights is None:
        return function
    if loss == "mse":
        raise NnliteError("fit: the loss 'mse' has no classes; leave out class_weights")
    return partial(function, class_weights=class_weights)


def mean_loss(model: Layer, batches: Iterable[Batch], loss: LossFunction) -> float:
    """The model's loss over `batches`, without dropout."""
    total = weight = 0.0
    for x, targets, context in batches:
        result = loss(model(x, context), targets)
        total += result.value * result.weight
        weight += result.weight
    if weight == 0:
        raise NnliteError("the validation data hold no labelled example; add some or leave it out")
    return total / weight


def _checked_batches(name: str, batches: Any) -> Iterator[Any]:
    check_type("train", name, batches, Iterable, "a list of Batch(x, targets)")
    for batch in batches:
        if not isinstance(batch, tuple | list) or len(batch) != len(Batch._fields):
            raise wrong_argument("train", f"each item of {name}", "a Batch(x, targets)", batch)
        yield batch


def train(
    model: Layer,
    batches: Callable[[Generator], Iterable[Batch]],
    *,
    steps: int,
    epochs: int = 10,
    loss: str | LossFunction = "cross_entropy",
    class_weights: ArrayLike | None = None,
    valid: Iterable[Batch] | Callable[[], float] | None = None,
    patience: int | None = None,
    lr: float = 1e-3,
    schedule: str | Callable[[float], float] = "constant",
    weight_decay: float = 0.0,
    clip: float | None = None,
    norm_penalty: float = 0.0,
    seed: int = 0,
    progress: bool | None = None,
    on_epoch: Callable[[History], None] | None = None,
) -> History:
    """Train `model` in place with Adam; `batches(rng)` gives one epoch's `steps` batches.

    loss: "cross_entropy", "bce", "mse", or a function (output, targets) -> Loss.
    class_weights: one for each class; for "bce", the weights of 0 and of 1.
    valid: batches, or a function that gives a figure to minimise. The model ends with the
        weights of its best epoch, also after Ctrl-C, and stops after `patience` worse ones.
    schedule: "constant", "linear", "cosine", or a function from the share of the training that
        is done to the share of `lr` to use.
    weight_decay, clip, norm_penalty: see `Adam`.
    progress: show a bar; by default only in a terminal or a notebook.
    on_epoch: called with the history after each epoch.
    """
    check_model("train", model)
    check_type("train", "batches", batches, Callable, "a function that gives an epoch's batches")
    total_steps = check_int("fit", "epochs", epochs) * check_int("fit", "steps", steps)
    if patience is not None:
        check_int("fit", "patience", patience)
        if valid is None:
            raise NnliteError("fit: patience needs validation data; pass valid= too")
    if not callable(schedule):
        check_choice("fit", "schedule", schedule, SCHEDULES)
        schedule = SCHEDULES[schedule]
    if progress is not None:
        check_bool("fit", "progress", progress)
    if on_epoch is not None:
        check_type("fit", "on_epoch", on_epoch, Callable, "a function of the history")
    criterion = loss_function(loss, class_weights)
    if valid is not None and not callable(valid):
        valid = partial(mean_loss, model, list(_checked_batches("valid", valid)), criterion)
    adam = Adam(model, lr, weight_decay=weight_decay, clip=clip, norm_penalty=norm_penalty)
    data_rng, dropout_rng = np.random.default_rng(check_int("fit", "seed", seed, 0)).spawn(2)
    redraw_equal_weights(model)  # a Sequential has done so, but a container of the user's has not
    model.zero_grad()

    history, started = History(), time.perf_counter()
    best_weights, best_loss = None, math.inf
    try:
        with progress_bar(total_steps, "training", "step", progress) as advance:
            for epoch in range(1, epochs + 1):
                total = weight = 0.0
                for batch in _checked_batches("batches(rng)", batches(data_rng)):
                    result = _add_gradients(model, batch, criterion, dropout_rng)
                    adam.lr = lr * schedule(min(adam.steps / total_steps, 1))
                    adam.step()
                    total += result.value * result.weight
                    weight += result.weight
                    advance()
                if weight == 0:
                    raise NnliteError("fit: the training data hold no labelled example")
                history.loss.append(total / weight)
                history.lr.append(adam.lr)
                if valid is None:
                    history.best_epoch = epoch
                else:
                    valid_loss = float(valid())
                    history.valid_loss.append(valid_loss)
                    if best_weights is None or valid_loss < best_loss:
                        history.best_epoch = epoch
                        best_weights, best_loss = model.state_dict(), valid_loss
                if on_epoch is not None:
                    on_epoch(history)
                if patience is not None and epoch - history.best_epoch >= patience:
                    break
    finally:
        if best_weights is not None:
            model.load_state_dict(best_weights)
    history.seconds = time.perf_counter() - started
    return history


def _add_gradients(model: Layer, batch: Batch, loss: LossFunction, rng: Generator) -> Loss:
    """One forward and backward pass. Its arrays are freed on return, for the next to reuse."""
    x, targets, context = batch
    y, backward = model.forward(x, context, rng=rng)
    result = loss(y, targets)
    if model.can_skip_dx:
        backward(result.gradient, False)
    else:
        backward(result.gradient)
    return result


@contextmanager
def progress_bar(
    total: int, title: str, unit: str, shown: bool | None = None
) -> Iterator[Callable[[], object]]:
    """Give a function that advances a bar on standard error by one of `total`."""
    if shown is None:
        shown = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    if shown:
        try:
            from tqdm.auto import tqdm
        except ImportError:  # the engine works with NumPy alone
            pass
        else:
            with tqdm(total=total, desc=title, unit=unit, leave=False) as bar:
                yield bar.update
            return
    yield lambda: None
