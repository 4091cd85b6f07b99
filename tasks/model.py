"""A task's model: a network with all that is needed to apply it to raw input."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any, ClassVar

from nnlite import Layer, NnliteError, modelfile
from nnlite.arrays import Array
from nnlite.files import PathLike

from .report import Report, fields

TASKS = {
    "vad": "find where calls, coughs or other sounds start and end",
    "machine": "tell from sound when a machine works, idles or stands",
    "emotion": "recognise the emotion of each turn in a conversation",
    "bodyshape": "find shape types in body measurements, and classify new people",
    "spectrum": "sense when a radio band is occupied",
}


class TaskModel:
    """`net` is the network, `settings` JSON values and `arrays` any further tables; all are saved.

    A subclass keeps this signature and checks its settings in `__init__`, so that a damaged file
    is refused when it is opened. `settings["training"]` records how the model was made.
    """

    task: ClassVar[str]
    #: The task's own layer classes, which its model files may name.
    layers: ClassVar[tuple[type[Layer], ...]] = ()
    #: What `train` found and did. A loaded model has none.
    report: Report | None = None

    def __init__(
        self, net: Layer, settings: Mapping[str, Any], arrays: Mapping[str, Array] | None = None
    ) -> None:
        self.net, self.settings, self.arrays = net, dict(settings), dict(arrays or {})

    def save(self, path: PathLike) -> None:
        """Write the model to one .npz file, atomically. `nnlite.tasks.load` reads it."""
        modelfile.save(path, self.net, self.task, self.settings, self.arrays)

    def describe(self) -> dict[str, Any]:
        """What `nnlite info` shows."""
        return {"task": self.task, "parameters": self.net.num_params, **self.settings}

    def __repr__(self) -> str:
        return f"{fields(self.describe())}\n{self.net!r}"


def _model_class(task: str | None) -> type[TaskModel]:
    if task not in TASKS:
        return TaskModel
    return import_module(f"nnlite.tasks.{task}.model").Model


def read(path: PathLike) -> modelfile.Contents:
    """Read a model file, which may use its task's own layers."""
    return modelfile.read(path, lambda task: _model_class(task).layers)


def from_contents(path: PathLike, contents: modelfile.Contents) -> Any:
    """The task's model that a file read from `path` holds."""
    with modelfile.damage_named(path):
        if contents.task is None:
            raise NnliteError("it holds a bare network, not a task's model; use nnlite.load")
        if contents.task not in TASKS:
            raise NnliteError(f"its task, {contents.task!r}, is unknown here; upgrade nnlite")
        return _model_class(contents.task)(contents.net, contents.settings, contents.arrays)


def load(path: PathLike, task: str | None = None) -> Any:
    """Open any task's model. With `task`, another task's model is refused."""
    model = from_contents(path, read(path))
    if task not in (None, model.task):
        raise NnliteError(
            f"{path}: this model is for {model.task}, not {task}; use it with `nnlite {model.task}`"
        )
    return model


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped the training. `model` is the best so far."""

    def __init__(self, model: TaskModel) -> None:
        super().__init__()
        self.model = model


@contextmanager
def keep_on_interrupt(model: Callable[[], TaskModel]) -> Iterator[None]:
    """Around training: turn Ctrl-C into `Interrupted`, carrying `model()`, which must be quick."""
    try:
        yield
    except KeyboardInterrupt:
        raise Interrupted(model()) from None
