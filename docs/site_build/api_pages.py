"""The API reference: a page for each package, with an entry for each of its public names."""

import inspect
import json
import re
import shutil
from importlib import import_module
from pathlib import Path
from typing import Any

from nnlite import Layer
from nnlite.tasks.model import TASKS

PACKAGES = ["nnlite", "nnlite.dsp", "nnlite.tasks"]
PACKAGES += [f"nnlite.tasks.{name}" for name in (*TASKS, "export")]
VERBS = ["train", "predict", "evaluate", "Model"]  # these come first on a task's page
#: Classes that the tasks' docstrings name, and where each lives under nnlite.tasks.
ALSO_SHOWN = {
    "nnlite.tasks": {
        "SpanPredictions": "pipeline.prediction",
        "Clock": "files.clock",
        "LabelOptions": "files.entries",
        "Span": "files.labels",
        "Signal": "files.sources",
        "SensorSignal": "files.sensors",
    },
    "nnlite.tasks.emotion": {"Design": "emotion.network"},
}
#: Members that only nnlite's own code calls.
INTERNAL = re.compile(r"_.*|check_.*|c_handles|layers|open_scorer|reader|score_blocks|with_parts")


def source_of(package: str) -> str:
    """The path of a package's __init__.py in the repository."""
    return package.removeprefix("nnlite.").replace(".", "/") + "/__init__.py"


def lay_out_as_installed(root: Path, folder: Path) -> None:
    """Copy the source for mkdocstrings, which does not follow pyproject.toml's package-dir."""
    shutil.rmtree(folder, ignore_errors=True)
    compiled = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    for source, target in {
        "nnlite": "nnlite",
        "dsp": "nnlite/dsp",
        "tasks": "nnlite/tasks",
    }.items():
        shutil.copytree(root / source, folder / target, ignore=compiled)


def api_page(package: str) -> str:
    """The Markdown of a package's page."""
    module = import_module(package)
    names = sorted(module.__all__, key=str.lower)
    if package.startswith("nnlite.tasks."):
        names = [verb for verb in VERBS if verb in names] + [n for n in names if n not in VERBS]
    public = {name: getattr(module, name) for name in names}
    for name, home in ALSO_SHOWN.get(package, {}).items():
        public[name] = getattr(import_module(f"nnlite.tasks.{home}"), name)
    entries = [_entry(name, value) for name, value in public.items() if callable(value)]
    return "\n\n".join([f"# {package}", inspect.getdoc(module) or "", *entries])


def _entry(name: str, value: Any) -> str:
    options: dict[str, Any] = {"heading": name, "toc_label": name, "show_root_full_path": False}
    if inspect.isclass(value):
        options["members"] = _members(value)
    return f"::: {value.__module__}.{value.__name__}\n    options: {json.dumps(options)}"


def _members(kind: type) -> list[str]:
    """A class's fields and documented methods. Those that every layer has are under `Layer`."""
    members = []
    for owner in kind.__mro__:
        if not owner.__module__.startswith("nnlite"):
            continue
        if not issubclass(kind, Layer):
            members += inspect.get_annotations(owner)
        for name, value in vars(owner).items():
            if (inspect.isfunction(value) or isinstance(value, property)) and value.__doc__:
                members.append(name)
    if issubclass(kind, Layer) and kind is not Layer:
        members = [name for name in members if not hasattr(Layer, name)]
    return [name for name in dict.fromkeys(members) if not INTERNAL.fullmatch(name)]
