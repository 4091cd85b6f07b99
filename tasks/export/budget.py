"""What an export will cost on each core, estimated from its operations."""

from __future__ import annotations

from typing import Any

from nnlite import Layer, NnliteError

from ..model import TaskModel
from ..report import fields
from .code import Code, code_for


def costs(code: Code) -> dict[str, Any]:
    """Flash and RAM in bytes."""
    return {
        "weights": "int8" if code.int8 else "float32",
        "flash_bytes": code.table_bytes + 14_000,
        "ram_bytes": code.state_bytes + 800,
    }


def costs_text(facts: dict[str, Any]) -> str:
    """The costs, for people."""
    return fields(facts)


def device_facts(model: TaskModel | Layer) -> dict[str, Any]:
    """For `nnlite info`: the costs of both kinds of export, or why there is none."""
    try:
        both = [costs(code_for(model, "model", int8)) for int8 in (False, True)]
    except NnliteError as error:
        return {"export": f"not possible: {error}"}
    return {"export": {cost.pop("weights"): cost for cost in both}}
