"""A whole model lowered: its pieces in order, its network, and where each has its memory."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from nnlite import Layer, Sequential, Standardize
from nnlite.dsp.runtime.tables import Struct, Symbol
from nnlite.runtime import Program, lower, obstacles
from nnlite.runtime.lowering import leaves

from ..parts import Pipeline
from .pieces import LOWERINGS, Columns, Piece, Target, lower_inputs, lower_part, require
from .samples import SampleFormat

ALIGNMENT = 8  # bytes
PROGRESS_BYTES = 16  # of nnl_progress
VALUE_BYTES = 4


class Buffers(NamedTuple):
    """The lengths of the arrays that the network needs, as in nnl_buffers."""

    memory: int
    work: int
    narrow: int


@runtime_checkable
class Lowerable(Protocol):
    """Any model that is a network in a pipeline."""

    pipeline: Pipeline
    net: Layer
    classes: list[str]
    rate: Any  #: of its samples in Hz; a radio's model may know none


@dataclass(frozen=True)
class Plan:
    """The pieces of each part of a pipeline, and the network that they run."""

    target: Target
    front: list[Piece]
    inputs: list[Piece]
    scorer: list[Piece]
    decoder: list[Piece]
    #: The model's network as the C runs it, with the layers that its scorer adds; and lowered.
    net: Layer
    program: Program
    #: The model's classes, and then the decoder's own labels.
    labels: list[str]

    @property
    def pieces(self) -> list[Piece]:
        """All of them, in the order in which a signal meets them, but for the scorer."""
        return [*self.front, *self.inputs, *self.scorer, *self.decoder]

    @property
    def samples(self) -> SampleFormat:
        """What the front end takes."""
        return self.front[0].samples

    @property
    def statuses(self) -> list[str]:
        """What each status of a signal means, from status 1 on."""
        return [text for piece in self.pieces for text in piece.statuses]

    def network_piece(self, buffers: Buffers) -> Piece:
        """The network, as the last of the inputs."""
        outputs = self.program.outputs
        settings = Struct(
            "nnl_network_part_settings",
            step=Symbol("nnl_step"),
            network=Symbol("&network"),
            inputs=self.program.inputs,
            outputs=outputs,
        )
        return Piece(
            "network_part",
            settings,
            Columns.plain(outputs),
            state_bytes=2 * buffers.narrow,
            values=outputs + buffers.memory,
            scratch=buffers.work,
        )

    def tables(self, parts: Sequence[Piece], buffers: Buffers) -> tuple[Struct, int]:
        """An nnl_pipeline of these `parts`, and the bytes of memory that it needs."""
        inputs = [*self.inputs, self.network_piece(buffers)]
        memory = _Memory()
        placed_parts = [memory.place(piece) for piece in parts]
        restart_at = memory.size
        placed_inputs = [memory.place(piece) for piece in inputs]
        restart_end = memory.size
        scratch = max(piece.scratch for piece in (*parts, *inputs))
        timing, rate = self.target.pipeline.timing, self.target.pipeline.front.rate
        pipeline = Struct(
            "nnl_pipeline",
            parts=placed_parts,
            inputs=placed_inputs,
            part_count=len(parts),
            classes=self.target.classes,
            period=round(timing.period * rate),
            origin=round(2 * timing.origin * rate) // 2,
            restart_at=restart_at,
            restart_end=restart_end,
            floats_at=memory.reserve(VALUE_BYTES * self.target.classes),
            scratch_at=memory.reserve(VALUE_BYTES * scratch),
        )
        return pipeline, memory.size


class _Memory:
    """Hands out the places of a signal's memory, one after another."""

    def __init__(self) -> None:
        self.size = PROGRESS_BYTES

    def reserve(self, count: int) -> int:
        place = self.size
        self.size += ALIGNMENT * math.ceil(count / ALIGNMENT)
        return place

    def place(self, piece: Piece) -> Struct:
        return Struct(
            "nnl_part",
            methods=Symbol(f"&nnl_{piece.name}"),
            settings=piece.settings,
            state_at=self.reserve(piece.state_bytes),
            values_at=self.reserve(VALUE_BYTES * piece.values),
        )


def model_obstacles(model: Lowerable) -> list[str]:
    """Every reason, in its network or in the kinds of its parts, why a model has no C."""
    pipeline = model.pipeline
    parts = (pipeline.front, *pipeline.inputs, pipeline.scorer, pipeline.decoder)
    missing = [type(part).__name__ for part in parts if type(part) not in LOWERINGS]
    return obstacles(model.net) + [f"its part {name} has no C version" for name in missing]


def lower_model(model: Lowerable, int8: bool) -> Plan:
    """The plan of a model's C, in integers if `int8`. The error says why there is none."""
    reasons = model_obstacles(model)
    require(not reasons, "; ".join(reasons))
    pipeline = Pipeline.from_settings(model.pipeline.settings())  # in Python, even if quantized
    target = Target(int8, pipeline, len(model.classes))
    front = lower_part(pipeline.front, target, Columns.plain(0))
    inputs, columns = lower_inputs(target, front[-1].columns)
    scorer = lower_part(pipeline.scorer, target, front[-1].columns)
    decoder = lower_part(pipeline.decoder, target, scorer[-1].columns)
    require(not columns.logs.any(), "its network takes powers, not their logs")
    net = Sequential(*_layers_for(model.net, columns), *scorer[0].final_layers)
    program = lower(net, columns.logs.shape)
    labels = [*model.classes, *decoder[-1].labels]
    return Plan(target, front, inputs, scorer, decoder, net, program, labels)


def _layers_for(net: Layer, columns: Columns) -> list[Layer]:
    """The network's layers, for inputs that the C holds at another scale than Python does."""
    layers = [layer for _, layer in leaves(net)]
    if np.all(columns.scale == 1):
        return layers
    if type(layers[0]) is Standardize:
        scaler = copy.deepcopy(layers.pop(0))
    else:
        scaler = Standardize(columns.count)
    state = scaler.state_dict()
    scaler.load_state_dict({name: values * columns.scale for name, values in state.items()})
    return [scaler, *layers]
