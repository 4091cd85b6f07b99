"""Planning an export, and what it will cost on a device."""

from __future__ import annotations

import math
from typing import Any

from nnlite import Layer

from ..model import TaskModel
from .layers import Shape, add_network, input_shape, obstacles
from .pipelines import PIPELINES
from .plan import Plan

# Upper bounds for a Cortex-M4F with gcc -O2 and newlib; the tests measure them.
CODE_BYTES = {"vad": 10_000, "machine": 12_500, "spectrum": 8_000, "network": 5_500}
STACK_BYTES = 512
COUNTER_BYTES = 96  # the state's fields that are not arrays


def make_plan(model: TaskModel | Layer, int8: bool, shape: Shape | None = None) -> Plan:
    """The plan for a model. If it cannot be exported, `reasons` says why."""
    net, kind = (model, "network") if isinstance(model, Layer) else (model.net, model.task)
    plan = Plan(kind, int8, reasons=obstacles(net))
    if kind == "network":
        if not (shape := shape or input_shape(net)) and not plan.reasons:
            plan.reasons.append("its layers leave a step's shape open; give --shape BANDS,CHANNELS")
        if shape and not plan.reasons:
            plan.config |= {"INPUTS": math.prod(shape), "SCORES": add_network(plan, net, shape)}
            plan.frame_work = plan.network_work
    elif kind not in PIPELINES:
        plan.reasons.append(f"the {kind} task has no C version ({', '.join(PIPELINES)} have)")
    elif not plan.reasons:
        PIPELINES[kind].plan(plan, model)
    if not plan.reasons:
        floats = plan.state_floats + plan.config["MEMORY"] + plan.config["WORK"]
        plan.config["STATE_BYTES"] = 4 * floats + 2 * plan.config["ROUNDED"] + COUNTER_BYTES
    return plan


def costs(plan: Plan) -> dict[str, Any]:
    """Flash and RAM in bytes, multiply-adds for each frame, and the latency in seconds."""
    tables = sum(values.nbytes + 20 for values in plan.tables.values())
    return {
        "weights": "int8" if plan.int8 else "float32",
        "flash_bytes": tables
        + sum(len(text.encode()) + 8 for text in plan.labels)
        + CODE_BYTES[plan.kind],
        "ram_bytes": plan.config["STATE_BYTES"] + STACK_BYTES,
        "multiply_adds": round(plan.frame_work),
        "per": plan.frame,
        "latency_seconds": round(plan.latency, 6),
    }


def device_facts(model: TaskModel | Layer) -> dict[str, Any]:
    """For `nnlite info`: the costs of both kinds of export, or why there is none."""
    plans = [make_plan(model, int8) for int8 in (False, True)]
    if plans[0].reasons:
        return {"export": f"not possible: {'; '.join(plans[0].reasons)}"}
    return {"export": {cost.pop("weights"): cost for cost in map(costs, plans)}}
