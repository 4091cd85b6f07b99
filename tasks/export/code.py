"""A model as the two generated headers of its export: its sizes, and its constants."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from nnlite import Layer, NnliteError
from nnlite.dsp.runtime.tables import Struct, headers
from nnlite.runtime import Program, input_shape, lower, network_source, obstacles
from nnlite.runtime.lowering import Shape
from nnlite.runtime.source import FIELD_BYTES, table
from nnlite.runtime.tables import float_tables, integer_tables

from ..model import TaskModel
from ..pipeline.lowering import Buffers, Lowerable, Plan, lower_model, model_obstacles
from .c_text import definitions, strings


@dataclass(frozen=True)
class Code:
    """A model in C. A detector has a `plan`, and a bare network has none."""

    int8: bool
    program: Program
    plan: Plan | None
    config: dict[str, Any]  #: the values of NAME_config.h
    constants: str  #: the text of NAME_data.h
    headers: dict[str, str]  #: the files of the runtime that it includes
    table_bytes: int  #: of the constants, on a 32-bit core
    state_bytes: int

    @property
    def family(self) -> str:
        """How the names of its templates begin."""
        return "detector" if self.plan else "network"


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


def code_for(model: TaskModel | Layer, name: str, int8: bool, shape: Shape | None = None) -> Code:
    """The model's C under this name, in integers if `int8`. The error says why there is none."""
    reasons = reasons_against(model, shape)
    if not reasons and isinstance(model, Lowerable):
        return _detector(lower_model(model, int8), name, model.rate)
    if not reasons and isinstance(model, Layer):
        return _network(lower(model, shape or input_shape(model) or ()), int8)
    raise NnliteError("; ".join(reasons))


def _network(program: Program, int8: bool) -> Code:
    source = network_source(program, int8)
    config = {
        "INT8": int(int8),
        "INPUTS": program.inputs,
        "SCORES": program.outputs,
        "MEMORY": source.memory,
        "WORK": source.work,
        "NARROW": source.narrow,
    }
    operations = (integer_tables if int8 else float_tables)(program).operations
    numbers = [number for number, operation in enumerate(operations) if operation.window]
    paddings = [operation.window.right for operation in program.operations if operation.window]
    padding = np.append(np.repeat(numbers, paddings), -1).astype(np.int32)
    constants = f"{source.text}\n{table('nnl_padding', padding)}\n"
    table_bytes = source.table_bytes + padding.nbytes
    state_bytes = 4 * (source.memory + source.work + (source.narrow + 1) // 2 + 1)
    return Code(int8, program, None, config, constants, source.headers, table_bytes, state_bytes)


def _detector(plan: Plan, name: str, rate: float | None) -> Code:
    """A radio's model may know no `rate`. Its times then count samples."""
    int8, samples = plan.target.int8, plan.samples
    source = network_source(plan.program, int8)
    buffers = Buffers(source.memory, source.work, source.narrow)
    tables, state_bytes = plan.tables([*plan.front, *plan.scorer, *plan.decoder], buffers)
    rate = rate or 1
    config = {
        "INT8": int(int8),
        "RATE": int(rate) if rate % 1 == 0 else rate,
        "PARTS": samples.channels,
        "SCALED": int(bool(samples.gains)),
        "GAPS": int(samples.has_gaps),
        "RAW_FORMAT": "f32" if samples.is_complex or samples.gains else "s16",
        "SCORES": plan.target.classes,
        "LABELS": len(plan.labels),
        "STATE_BYTES": state_bytes,
    }
    included = sorted({f"nnl_{piece.name}.h" for piece in plan.pieces} | {"nnl_network_part.h"})
    warnings = [text for piece in plan.pieces for text in piece.statuses]
    parts = [
        f"#define NNL_INT8 {int(int8)}",
        "\n".join(f'#include "{header}"' for header in included),
        source.text.rstrip(),
        *definitions("nnl_the_pipeline", tables),
        f"const char *const {name}_labels[] = {strings(plan.labels)};",
        f"static const char *const nnl_warnings[] = {strings([None, *warnings])};",
    ]
    if samples.gains:
        for kind, values in (("offsets", samples.offsets), ("gains", samples.gains)):
            private = table(f"{name}_{kind}", np.array(values, np.float32))
            parts.append(private.removeprefix("static "))
    text_bytes = sum(len(text.encode(errors="replace")) + 8 for text in [*plan.labels, *warnings])
    table_bytes = source.table_bytes + _struct_bytes(tables) + text_bytes + 8 * len(samples.gains)
    all_headers = source.headers | headers(included)
    constants = "\n\n".join(parts) + "\n"
    return Code(int8, plan.program, plan, config, constants, all_headers, table_bytes, state_bytes)


def _struct_bytes(struct: Struct) -> int:
    """The size of a struct and of all that it points to."""
    items = list(struct.contents())
    arrays = [item for item in items if isinstance(item, np.ndarray)]
    return FIELD_BYTES * len(items) + sum(array.nbytes for array in arrays)
