"""A task's model: a network with all that is needed to apply it to raw input."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, ClassVar

from nnlite import Layer, NnliteError, modelfile, saving
from nnlite.arrays import Array
from nnlite.files import PathLike

from .files.outputs import check_output
from .report import Report, fields

TASKS = {
    "vad": "find where calls, coughs or other sounds start and end",
    "machine": "tell from sound when a machine works, idles or stands",
    "clips": "give each clip of sound or sensor data one label",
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
    #: The labels that the model can give.
    classes: list[str]
    #: What `train` found and did. A loaded model has none.
    report: Report | None = None

    def __init__(
        self, net: Layer, settings: Mapping[str, Any], arrays: Mapping[str, Array] | None = None
    ) -> None:
        self.net = net
        self.settings = dict(settings)
        self.arrays = dict(arrays or {})

    @classmethod
    def check(cls, model: object) -> None:
        """Refuse an argument `model` that is no model of this task."""
        if not isinstance(model, cls):
            got = f"a {model.task} model" if isinstance(model, TaskModel) else type(model).__name__
            raise NnliteError(
                f"{cls.task}: model must be what {cls.task}.train or nnlite.tasks.load gives; "
                f"got {got}"
            )

    def save(self, path: PathLike) -> None:
        """Write the model to one .npz file, atomically. `nnlite.tasks.load` reads it."""
        check_output(path, "model")
        saving.save(path, self.net, self.task, self.settings, self.arrays)

    def describe(self) -> dict[str, Any]:
        """What `nnlite info` shows."""
        return {"task": self.task, "parameters": self.net.num_params, **self.settings}

    def __repr__(self) -> str:
        return f"{fields(self.describe())}\n{self.net!r}"


def paper_of(task: str) -> ModuleType:
    """The module with the recipe and the experiments of a task's paper.

    The papers are built on the tasks, so a task reaches its paper only here, and by name.
    """
    return import_module(f"nnlite.tasks.papers.{task}")


def package_of(task: str) -> ModuleType:
    """A task's public functions, for code that serves every task and imports none."""
    return import_module(f"nnlite.tasks.{task}")


def _model_class(task: str | None) -> type[TaskModel]:
    if task not in TASKS:
        return TaskModel
    return import_module(f"nnlite.tasks.{task}.model").Model


def load_any(path: PathLike) -> TaskModel | Layer:
    """Open a model file: a task's model, or a bare network."""
    contents = modelfile.read(path, lambda task: _model_class(task).layers)
    if contents.task is None:
        return contents.net
    with modelfile.damage_named(path):
        if contents.task not in TASKS:
            raise NnliteError(f"its task, {contents.task!r}, is unknown here; upgrade nnlite")
        migration = f"nnlite.tasks.{contents.task}.format1"
        if contents.format == 1 and find_spec(migration):
            contents = import_module(migration).upgrade(contents)
        return _model_class(contents.task)(contents.net, contents.settings, contents.arrays)


def load(path: PathLike, task: str | None = None) -> Any:
    """Open any task's model. With `task`, another task's model is refused."""
    model = load_any(path)
    if isinstance(model, Layer):
        raise NnliteError(f"{path}: it holds a bare network, not a task's model; use nnlite.load")
    if task not in (None, model.task):
        raise NnliteError(
            f"{path}: this model is for {model.task}, not {task}; use it with `nnlite {model.task}`"
        )
    return model


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped the training. `model` is what there was, and `weights` says what it holds."""

    def __init__(self, model: TaskModel, weights: str) -> None:
        super().__init__()
        self.model = model
        self.weights = weights


LATEST_WEIGHTS = "the latest weights"
BEST_WEIGHTS = "the weights of its best finished epoch, or the latest if none was finished"


@contextmanager
def keep_on_interrupt(
    model: Callable[[], TaskModel], weights: str = LATEST_WEIGHTS
) -> Iterator[None]:
    """Around training: turn Ctrl-C into `Interrupted`, carrying `model()`, which must be quick.

    Give `BEST_WEIGHTS` where `nnlite.train` has validation data, as it then restores the best.
    """
    try:
        yield
    except KeyboardInterrupt:
        raise Interrupted(model(), weights) from None
