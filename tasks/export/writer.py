"""Writing an export's folder: the C under the model's name, its constants and a self-test."""

from __future__ import annotations

import copy
import re
import shlex
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from nnlite import Layer, NnliteError, tasks
from nnlite.arrays import Array
from nnlite.files import PathLike

from .. import progress
from ..files.outputs import write_together
from ..model import TaskModel
from ..report import Report, fields
from ..report import table as text_table
from .budget import costs, make_plan
from .layers import Shape, input_shape, with_rounded_weights
from .pipelines import PIPELINES, Events
from .plan import Plan, defines, string, table

MARK = "Written by nnlite export"
NOTES = {".h": "/* {}. */\n", ".c": "/* {}. */\n", ".md": "<!-- {}. -->\n", "": "# {}.\n"}
TAKEN = re.compile(r"nnl(_.*)?|predict|check|math|string|std.*|time|signal|float|features", re.I)
TOLERANCE = {False: 1e-4, True: 1e-2}  # with int8, the C also rounds each product's input


def c_name(text: str) -> str:
    """A name for C from a file's name."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")
    return name if name[:1].isalpha() and not TAKEN.fullmatch(name) else f"model_{name}".rstrip("_")


def export(
    model: TaskModel | Layer,
    folder: PathLike,
    name: str = "model",
    *,
    int8: bool = False,
    data: Any = None,
    shape: Shape | None = None,
) -> Report:
    """Write `model` into `folder` as C99, with a Makefile and a self-test; report its costs.

    model: a vad, machine or default spectrum model, or a causal network.
    name: begins every public name in the C. int8: store the weights in 8 bits.
    data: with `int8`, the scores before and after are given on it: labelled data as for the
        task's `evaluate`, or for a network a sequence (time, features) or a .npy file of one.
    shape: of one step's input, for a network that begins with a convolution.
    """
    plan = make_plan(model, int8, shape)
    if not re.fullmatch(r"[A-Za-z]\w{0,60}", name, re.ASCII) or TAKEN.fullmatch(name):
        plan.reasons.append(f"the name {name!r} is no C name, or is taken; try {c_name(name)[:60]}")
    if data is not None and not int8:
        plan.reasons.append("--data shows what --int8 loses, so it needs --int8")
    if plan.reasons:
        raise NnliteError(f"cannot export: {'; '.join(plan.reasons)}")
    net = model if isinstance(model, Layer) else model.net
    shipped = _rounded(model) if int8 else model
    probe = _probe(plan, model, shape)
    scores, events = _run(plan, shipped, probe)
    sizes = {"parameters": net.num_params, **costs(plan)}
    facts = {"name": name, **sizes}
    text = fields(facts)
    if int8:
        facts["largest_change"] = float(np.abs(scores - _run(plan, model, probe)[0]).max())
        text += f"\n8 bits move a score by {facts['largest_change']:.2g} at most in the self-test"
    if data is not None:
        facts["scores"] = _compare(model, shipped, data)
        text += "\n\n" + text_table([{"weights": k, **v} for k, v in facts["scores"].items()], 4)
    contents = _sources(plan, name, fields(sizes))
    contents["check_data.h"] = _vectors(plan, probe, scores, events)
    _write(Path(folder), contents)
    if plan.kind == "spectrum" and not getattr(model, "calibrated", True):
        progress.warn(
            "this model knows only the simulator's white noise, and the C does not check for "
            "another; for a real receiver, train with --noise CAPTURE"
        )
    return Report(facts, f"{text}\n\nNext: make -C {shlex.quote(str(folder))} check predict")


def _rounded(model: Any) -> Any:
    if isinstance(model, Layer):
        return with_rounded_weights(model)
    model = copy.copy(model)
    model.net = with_rounded_weights(model.net)
    return model


def _probe(plan: Plan, model: Any, shape: Shape | None) -> Array:
    """The self-test's input: random steps, or as 16-bit samples, noise with a tone and a burst."""
    rng = np.random.default_rng(0)
    if plan.kind == "network":
        x: Array = rng.standard_normal((40, *(shape or input_shape(model) or ())), np.float32)
        first = next(layer for _, layer in model.walk() if not layer.children())
        return x * getattr(first, "std", 1) + getattr(first, "mean", 0)
    count = 6 * model.samples if plan.kind == "spectrum" else round(2.7 * model.rate) + 7
    t = np.linspace(0, 1, count)[:, None]
    x = rng.standard_normal((count, plan.config["PARTS"])) * np.where(
        abs(t - 0.7) < 0.07, 0.1, 0.005
    )
    x += 0.2 * np.sin(0.1 * count * t * (1 + t)) * (abs(t - 0.33) < 0.08)
    return (32767 * x * (t < 0.95)).astype(np.int16)


def _run(plan: Plan, model: Any, probe: Array) -> tuple[Array, Events]:
    if plan.kind == "network":
        return model.stream().push(probe), []
    return PIPELINES[plan.kind].run(model, probe)


def _compare(model: Any, shipped: Any, data: Any) -> dict[str, dict[str, float]]:
    if isinstance(model, Layer):
        try:
            x = np.load(data) if isinstance(data, str | Path) else data
        except (OSError, ValueError, EOFError) as error:
            raise NnliteError(f"{data}: give a .npy file of (time, features) ({error})") from None
        if not isinstance(x, list | tuple | np.ndarray) or not np.size(x):
            raise NnliteError("--data must be one sequence, (time, features), as a .npy file")
        before, after = (each.stream().push(x) for each in (model, shipped))
        same = float(np.mean(before.argmax(-1) == after.argmax(-1)))
        return {"int8": {"largest_change": float(abs(before - after).max()), "same_class": same}}
    evaluate = getattr(tasks, model.task).evaluate
    reports = {"float32": evaluate(model, data), "int8": evaluate(shipped, data)}
    rows = {
        k: {n: r[n] for n in ("accuracy", "auc", "f1") if r.get(n) is not None}
        for k, r in reports.items()
    }
    return rows | {"change": {name: rows["int8"][name] - v for name, v in rows["float32"].items()}}


def _sources(plan: Plan, name: str, facts: str) -> dict[str, str]:
    """The package's C under the model's name, and the generated constants."""
    family = "network" if plan.kind == "network" else "model"
    copied = {
        "model.h": f"{family}_api.h",
        "model.c": f"{family}_api.c",
        "predict.c": f"{family}_predict.c",
        "README.md": f"{family}_readme.md",
    } | {file: file for file in ("check.c", "Makefile", "nnl_layers.h")}
    runtime = "nnl_dsp.h" if "window" in plan.tables else "nnl_layers.h"
    if family == "model":
        copied |= {f"model_{part}.h": f"{plan.kind}_{part}.h" for part in ("state", "task")}
        copied |= {file: file for file in (runtime, "nnl_types.h")}

    def renamed(text: str) -> str:
        names = {"model": name, "MODEL": name.upper()}
        return re.sub(r"\bmodel(?=_|\.[ch]\b)|\bMODEL(?=_)", lambda old: names[old[0]], text)

    package = files(__package__) / "c"
    contents = {
        renamed(file): renamed((package / source).read_text()) for file, source in copied.items()
    }
    contents["README.md"] += f"\n## On a Cortex-M4F, at most\n\n```\n{facts}\n```\n"
    config = plan.config | ({"LABELS": len(plan.labels)} if plan.labels else {})
    contents[f"{name}_config.h"] = defines(config, f"{name.upper()}_") + "\n"
    parts = [f'#define NNL_INT8 {int(plan.int8)}\n#include "{runtime}"', defines(plan.constants)]
    parts += [table(*item) for item in plan.tables.items()] + plan.structs
    if plan.labels:
        parts.append(
            f"const char *const {name}_labels[] = {{{', '.join(map(string, plan.labels))}}};"
        )
    return contents | {f"{name}_data.h": "\n\n".join(parts) + "\n"}


def _vectors(plan: Plan, probe: Array, scores: Array, events: Events) -> str:
    parts = [
        table("input", probe.astype(probe.dtype if plan.labels else "f4")),
        table("expected", scores.astype("f4")),
    ]
    constants: dict[str, Any] = {"TOLERANCE": TOLERANCE[plan.int8]}
    if plan.labels:
        rate = plan.config["RATE"]
        rows = [
            (round(a * rate), round(b * rate), plan.labels.index(label)) for a, b, label in events
        ]
        parts.append(table("events", np.array([*rows, (-1, -1, -1)], np.int32)))
        constants |= {"EVENTS": len(events), "EXACT_EVENTS": not plan.int8}
    return "\n\n".join([defines(constants), *parts]) + "\n"


def _write(folder: Path, contents: dict[str, str]) -> None:
    for path in (folder / file for file in contents):
        if path.exists() and not (path.is_file() and MARK.encode() in path.read_bytes()[:80]):
            raise NnliteError(
                f"{path}: export did not write this file, and would replace it; name another folder"
            )
    marked = {file: NOTES[Path(file).suffix].format(MARK) + text for file, text in contents.items()}
    write_together(folder, {file: text.encode() for file, text in marked.items()})
