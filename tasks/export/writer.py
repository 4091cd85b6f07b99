"""The export from end to end: lower the model, test it, write it, and report."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

import numpy as np

from nnlite import Layer, NnliteError, quantize
from nnlite.errors import check_bool, check_type
from nnlite.files import PathLike
from nnlite.runtime.lowering import Shape

from .. import progress
from ..model import TaskModel, package_of
from ..report import Report, table
from . import self_test
from .budget import costs, costs_text
from .code import code_for, reasons_against
from .folder import c_name, contents, is_free_name, write
from .onnx_file import is_onnx, write_onnx
from .sliding import sliding

COMPARED = ("accuracy", "auc", "f1")


def export(
    model: TaskModel | Layer,
    folder: PathLike,
    name: str = "model",
    *,
    int8: bool = False,
    data: Any = None,
    shape: Shape | None = None,
) -> Report:
    """Write `model` into `folder` as a C99 library with a self-test, and report its costs.

    model: a model of sound, sensors or radio, or a causal network.
    folder: or a name that ends in .onnx, to write the network alone as such a file.
    name: begins every public name in the C.
    int8: 8-bit weights, and integer arithmetic throughout.
    data: with `int8`, the scores in float and in integers are given on it: labelled data as for
        the task's `evaluate`, or for a network a sequence (time, features) or a .npy file of one.
    shape: of one step's input, for a network that begins with a convolution along frequency.
    """
    check_type("export", "model", model, TaskModel | Layer, "a task's model or a network")
    check_type("export", "name", name, str, "text")
    check_bool("export", "int8", int8)
    if is_onnx(folder):
        if int8 or data is not None:
            raise NnliteError("an ONNX file holds floats; `int8=True` and `data=` are for the C")
        return write_onnx(model, folder, shape)
    if isinstance(model, Layer):
        model = sliding(model)
    reasons = reasons_against(model, shape)
    if not is_free_name(name):
        reasons.append(f"the name {name!r} is no C name, or is taken; try {c_name(name)}")
    if data is not None and not int8:
        reasons.append("`data=` shows what integers lose, so it needs `int8=True`")
    if reasons:
        raise NnliteError(f"cannot export: {'; '.join(reasons)}")
    try:
        code = code_for(model, int8, shape)
    except NnliteError as error:
        raise NnliteError(f"cannot export: {error}") from None

    probe = self_test.probe(model, code)
    expected = self_test.answers(model, code, probe, int8)
    net = model if isinstance(model, Layer) else model.net
    facts = {"name": name, "parameters": net.num_params, **costs(code)}
    text = needs = costs_text(facts)
    if int8:
        in_float = self_test.answers(model, code, probe, int8=False)
        change = facts["largest_change"] = float(np.abs(expected.scores - in_float.scores).max())
        text += f"\n\nIn the self-test, integers move a score by {change:.2g} at most."
    if data is not None:
        compare = _compare_networks if isinstance(model, Layer) else _compare_models
        facts["scores"] = compare(model, data)
        rows = [{"weights": kind, **scores} for kind, scores in facts["scores"].items()]
        text += f"\n\n{table(rows, 4)}"
        if "auc" in rows[0]:
            text += "\nThese are scores of single frames, not of whole events."
    write(Path(folder), contents(code, name, needs, self_test.check_data(code, probe, expected)))
    pieces = code.plan.pieces if code.plan else []
    for piece in pieces:
        if piece.caution:
            progress.warn(piece.caution)
    if isinstance(model, Layer):
        text = f"{model!r}\n\n{text}"
    text += f"\n\nNext: make -C {shlex.quote(str(folder))} check predict"
    rate = getattr(model, "rate", None)
    if rate:
        text += f"\npredict takes raw samples at {rate:g} Hz."
    return Report(facts, text)


def _compare_networks(net: Any, data: Any) -> dict[str, dict[str, float]]:
    try:
        x = np.load(data) if isinstance(data, str | Path) else data
    except (OSError, ValueError, EOFError) as error:
        raise NnliteError(f"{data}: give a .npy file of (time, features) ({error})") from None
    if not isinstance(x, list | tuple | np.ndarray) or not np.size(x):
        raise NnliteError("`data=` must be one sequence, (time, features), as a .npy file")
    before, after = (each.stream().finish(x) for each in (net, quantize(net)))
    if not len(before):
        raise NnliteError("`data=` is too short for the network to give a step; give a longer one")
    same = float(np.mean(before.argmax(-1) == after.argmax(-1)))
    return {"int8": {"largest_change": float(abs(before - after).max()), "same_class": same}}


def _compare_models(model: Any, data: Any) -> dict[str, dict[str, float]]:
    evaluate = package_of(model.task).evaluate
    before, after = evaluate(model, data), evaluate(model.quantized(), data)
    names = [name for name in COMPARED if None not in (before.get(name), after.get(name))]
    return {
        "float32": {name: before[name] for name in names},
        "int8": {name: after[name] for name in names},
        "change": {name: after[name] - before[name] for name in names},
    }
