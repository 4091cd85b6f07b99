"""Lowering the decoders."""

from __future__ import annotations

from nnlite.dsp.runtime.tables import Struct

from ..events import Events, ExclusiveEvents
from ..timeline import UNKNOWN, Timeline
from .pieces import Columns, Piece, Target, lowers, require

MOST_LABELS = 255  # a path of the timeline keeps a byte for each


def _events_settings(decoder: Events, target: Target) -> Struct:
    min_event, min_gap, pad = decoder.in_frames(target.pipeline.timing.period)
    return Struct(
        "nnl_events_settings",
        on=target.threshold(decoder.on),
        off=target.threshold(decoder.off),
        min_event=min_event,
        min_gap=min_gap,
        pad=pad,
    )


@lowers(Events)
def lower_events(decoder: Events, target: Target, columns: Columns) -> list[Piece]:
    settings = _events_settings(decoder, target)
    classes = target.classes
    return [
        Piece(
            "events",
            settings,
            columns,
            state_bytes=40 * classes,
            code_bytes=1000,
            instructions=40 * classes,
        )
    ]


@lowers(ExclusiveEvents)
def lower_exclusive_events(
    decoder: ExclusiveEvents, target: Target, columns: Columns
) -> list[Piece]:
    settings = Struct(
        "nnl_exclusive_events_settings",
        events=_events_settings(decoder, target),
        min_change=decoder.change_frames(target.pipeline.timing.period),
    )
    return [
        Piece(
            "exclusive_events",
            settings,
            columns,
            state_bytes=64 + 8 * target.classes,
            code_bytes=1600,
            instructions=100 + 8 * target.classes,
        )
    ]


@lowers(Timeline)
def lower_timeline(decoder: Timeline, target: Target, columns: Columns) -> list[Piece]:
    classes, period = target.classes, target.pipeline.timing.period
    require(classes <= MOST_LABELS, f"it has {classes} classes, and {MOST_LABELS} is the most")
    lag = decoder.lag(period)
    settings = Struct(
        "nnl_timeline_settings", lag=lag, cost=target.value(decoder.smooth / 2 / period)
    )
    return [
        Piece(
            "timeline",
            settings,
            columns,
            state_bytes=32 + (classes + 1) * (8 + lag + 1),
            code_bytes=1400,
            labels=(UNKNOWN,),
        )
    ]
