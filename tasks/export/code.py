"""A model lowered for its export, and the two headers that hold its sizes and its constants."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from nnlite import Layer, NnliteError
from nnlite.dsp.runtime.tables import Struct, headers
from nnlite.runtime import Program, input_shape, lower, network_source, obstacles
from nnlite.runtime.lowering import Shape
from nnlite.runtime.source import table
from nnlite.runtime.tables import Tables, float_tables, integer_tables

from ..model import TaskModel
from ..pipeline.lowering import Buffers, Lowerable, Plan, lower_model, model_obstacles
from .c_text import defines, definitions, strings


@dataclass(frozen=True)
class Code:
    """A model as the tables of its C. A bare network has no `plan`, `pipeline` or `rate`."""

    int8: bool
    program: Program
    network: Tables
    state_bytes: int
    plan: Plan | None = None
    pipeline: Struct | None = None  #: its nnl_pipeline
    rate: float | None = None  #: in Hz; a radio's model may know none, and then counts samples


def reasons_against(model: TaskModel | Layer, shape: Shape | None = None) -> list[str]:
    """Why the model has no C, as far as that shows before it is lowered."""
    if isinstance(model, Lowerable):
        return model_obstacles(model)
    if isinstance(model, TaskModel):
        return [f"the {model.task} task has no C version, as only those for signals have"]
    reasons = obstacles(model)
    if not (reasons or shape or input_shape(model)):
        reasons.append("its layers leave a step's shape open; give `shape=BANDS,CHANNELS`")
    return reasons


def code_for(model: Any, int8: bool, shape: Shape | None = None) -> Code:
    """The model lowered, in integers if `int8`. The error says why it cannot be."""
    reasons = reasons_against(model, shape)
    if reasons:
        raise NnliteError("; ".join(reasons))
    tables_of = integer_tables if int8 else float_tables
    if isinstance(model, Layer):
        program = lower(model, shape or input_shape(model) or ())
        network = tables_of(program)
        words = network.memory + network.work + (network.narrow + 1) // 2 + 1
        return Code(int8, program, network, 4 * words)
    plan = lower_model(model, int8)
    network = tables_of(plan.program)
    buffers = Buffers(network.memory, network.work, network.narrow)
    pipeline, state_bytes = plan.tables([*plan.front, *plan.scorer, *plan.decoder], buffers)
    return Code(int8, plan.program, network, state_bytes, plan, pipeline, model.rate)


def generated(code: Code, name: str) -> dict[str, str]:
    """NAME_config.h, NAME_data.h and the runtime's headers that they include, by name."""
    source = network_source(code.program, code.int8)
    if code.plan and code.pipeline:
        config = _detector_config(code, code.plan)
        included = sorted({f"nnl_{piece.name}.h" for piece in code.plan.pieces})
        included.append("nnl_network_part.h")
        parts = [
            f"#define NNL_INT8 {int(code.int8)}",
            "\n".join(f'#include "{header}"' for header in included),
            source.text.rstrip(),
            *definitions("nnl_the_pipeline", code.pipeline),
            *_texts_and_scales(code.plan, name),
        ]
    else:
        config, included = _network_config(code.network), []
        parts = [source.text.rstrip(), _padding(code)]
    return {
        f"{name}_config.h": defines({"INT8": int(code.int8)} | config, f"{name.upper()}_"),
        f"{name}_data.h": "\n\n".join(parts) + "\n",
        **source.headers,
        **headers(included),
    }


def _network_config(network: Tables) -> dict[str, Any]:
    return {
        "INPUTS": network.inputs,
        "SCORES": network.outputs,
        "MEMORY": network.memory,
        "WORK": network.work,
        "NARROW": network.narrow,
    }


def _padding(code: Code) -> str:
    """For each frame of padding after a sequence, the operation that takes it; and then -1."""
    numbers = [i for i, operation in enumerate(code.network.operations) if operation.window]
    frames = [op.window.right for op in code.program.operations if op.window]
    return table("nnl_padding", np.append(np.repeat(numbers, frames), -1).astype(np.int32))


def _detector_config(code: Code, plan: Plan) -> dict[str, Any]:
    rate, samples = code.rate or 1, plan.samples
    return {
        "RATE": int(rate) if rate % 1 == 0 else rate,
        "PARTS": samples.channels,
        "SCALED": int(bool(samples.gains)),
        "GAPS": int(samples.has_gaps),
        "RAW_FORMAT": "f32" if samples.is_complex or samples.gains else "s16",
        "SCORES": plan.target.classes,
        "LABELS": len(plan.labels),
        "STATE_BYTES": code.state_bytes,
    }


def _texts_and_scales(plan: Plan, name: str) -> list[str]:
    parts = [
        f"const char *const {name}_labels[] = {strings(plan.labels)};",
        f"static const char *const nnl_warnings[] = {strings([None, *plan.statuses])};",
    ]
    if plan.samples.gains:
        for kind, values in (("offsets", plan.samples.offsets), ("gains", plan.samples.gains)):
            private = table(f"{name}_{kind}", np.array(values, np.float32))
            parts.append(private.removeprefix("static "))
    return parts
