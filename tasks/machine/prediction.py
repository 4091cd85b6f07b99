"""The hours report: timelines of recordings, totals per state, utilisation and long idling."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from nnlite import NnliteError
from nnlite.errors import check_choice, check_real

from ..files.clock import SLACK, later
from ..files.finding import Inputs
from ..files.sources import Source
from ..metrics import ratio
from ..pipeline.prediction import Detection, SpanPredictions
from ..pipeline.timeline import UNKNOWN
from ..report import Row, cell, plain, table
from .model import Model
from .states import STATES, States, missing_states

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LONG_IDLE = 300.0  # seconds
OTHER = "other"  # the state of a class that has none
SHOWN = ("timeline", "totals", "idle", "anomaly")


class Hours(SpanPredictions, dict[str, Any]):
    """One machine's timelines, and their sums. Times are in seconds.

    Its records are the rows that `show` names. As a dict it has the fields of `total`, and rows
    under "timeline", "totals" and "long_idle"; of a live input, once that has ended.
    """

    model: Model
    __iter__ = dict.__iter__  # over its keys; other predictions iterate over their records

    def __init__(
        self,
        model: Model,
        inputs: Inputs | Source,
        show: str | None = None,
        long_idle: float = LONG_IDLE,
        **options: Any,
    ) -> None:
        self.show = show or ("totals" if options.get("per") else "timeline")
        check_choice("machine", "`show=`", self.show, SHOWN)
        if self.show == "idle" and "idle" not in model.states.values():
            raise NnliteError("`show='idle'`: no class is idle; say which with `states=`")
        if self.show == "anomaly":
            model.check_anomaly()
        self.long_idle = check_real("machine", "`long_idle=`, in seconds,", long_idle)
        self.states = dict.fromkeys(model.classes, OTHER) | model.states | {UNKNOWN: UNKNOWN}
        super().__init__(model, inputs, **options)
        self.columns = self._columns()
        if not self.live:
            self.wait()

    def wait(self) -> None:
        """Read a live input to its end, and fill in the dict."""
        super().wait()
        rows = {
            "timeline": list(self.timeline()),
            "totals": self.totals(),
            "long_idle": self.idle(),
        }
        self.update(plain(self.total(self.detections) | rows))

    def _columns(self) -> list[str]:
        if self.show == "totals":
            sums = _flat(self._sums({}) if self.clock.per else self.total([]))
            return ["period" if self.clock.per else "file", *sums]
        own = {"timeline": ["label", "state"], "idle": ["seconds"], "anomaly": ["score"]}[self.show]
        columns = ["file", "start", "end", *own]
        return [*columns, "time"] if self.clock.known else columns

    def records(self) -> Iterator[Row]:
        """The rows that `show` names."""
        if self.show == "timeline":
            yield from self.timeline()
        self.wait()
        if self.show == "totals":
            yield from self.totals()
        elif self.show == "idle":
            yield from self.idle()
        elif self.show == "anomaly":
            yield from self.anomaly()

    def rows(self) -> Iterator[Row]:
        """The records, with a column for each class's seconds."""
        for record in map(_flat, self.records()):
            yield {name: record.get(name) for name in self.columns}

    def timeline(self) -> Iterator[Row]:
        """A row for each stretch of one label."""
        for detection, (start, end, label) in self.spans():
            state = self.states[label]
            row = _place(detection, start, end)
            yield row | {"label": label, "state": None if state == OTHER else state}

    def anomaly(self) -> Iterator[Row]:
        """A row for each window, with its anomaly score."""
        edge = self.model.timing.edge
        for detection in self.detections:
            for i, score in enumerate(detection.anomaly):
                end = min(edge(i + 1), detection.seconds)
                yield _place(detection, edge(i), end) | {"score": plain(round(score, 3))}

    def totals(self) -> list[Row]:
        """A row for each period if the clock has them, or else for each recording."""
        if self.clock.per:
            return [{"period": p.name, **self._sums(p.seconds)} for p in self.clock.periods()]
        return [{"file": str(each.source.path), **self.total([each])} for each in self.detections]

    def total(self, detections: Sequence[Detection]) -> dict[str, Any]:
        """`seconds`, those of each state and of each class (`labels`), `utilisation`, which is
        working / (working + idle + stopped), and the share that the gate `skipped`."""
        seconds = defaultdict[str, float](float)
        for detection in detections:
            for start, end, label in detection.spans:
                seconds[label] += end - start
        skipped = ratio(sum(each.skipped for each in detections), sum(seconds.values()))
        return self._sums(seconds) | {"skipped": round(skipped, 6)}

    def _sums(self, seconds: Mapping[str, float]) -> dict[str, Any]:
        sums = dict.fromkeys([*STATES, *self.states.values()], 0.0)
        for label, value in seconds.items():
            sums[self.states[label]] += value
        known = sum(sums[state] for state in STATES)
        return {
            "seconds": round(sum(sums.values()), 6),
            **{state: round(value, 6) for state, value in sums.items()},
            "utilisation": sums["working"] / known if known and OTHER not in sums else None,
            "labels": {name: round(seconds.get(name, 0.0), 6) for name in self.model.classes},
        }

    def idle(self) -> list[Row]:
        """The idle stretches longer than `long_idle`. One runs on into a file that begins as the
        one before ends, and its `end` then counts from the start of its first file."""
        stretches: list[dict[str, Any]] = []
        was_idle, ended = False, None
        for detection in sorted(self.detections, key=_by_the_clock):
            began = detection.began
            if not (began and ended and abs(began - ended) <= SLACK):
                was_idle = False
            for start, end, label in detection.spans:
                is_idle = self.states[label] == "idle"
                if is_idle and was_idle:
                    stretches[-1]["end"] = round(stretches[-1]["end"] + end - start, 6)
                elif is_idle:
                    stretches.append(_place(detection, start, end))
                was_idle = is_idle
            ended = later(began, detection.seconds) if began else None
        rows = [row | {"seconds": round(row["end"] - row["start"], 6)} for row in stretches]
        return [row for row in rows if row["seconds"] > self.long_idle]

    def lines(self) -> Iterator[str]:
        """The timeline or the anomaly scores; the `summary` holds the other tables."""
        if self.show == "anomaly":
            yield from super().lines()
        elif self.show == "timeline" and self.live:
            for row in map(_readable, self.timeline()):
                yield "\t".join(cell(value) for name, value in row.items() if name != "file")
        elif self.show == "timeline" and self.detections:
            yield table([_readable(row) for row in self.timeline()])

    def summary(self) -> str:
        """The totals, utilisation and long idle stretches, for people."""
        self.wait()
        if not self.detections:
            return ""
        parts = []
        if self.clock.per or len(self.detections) > 1:
            parts.append(table([_readable(row) for row in self["totals"]]))
        if not set(self.model.classes) <= set(STATES):
            parts.append(self._shares("class", self["labels"] | {UNKNOWN: self[UNKNOWN]}))
        if self.model.states:
            states = [name for name in (*STATES, OTHER, UNKNOWN) if name in self]
            parts.append(self._shares("state", {name: self[name] for name in states}))
        return "\n" + "\n\n".join([*parts, "\n".join(self._remarks())])

    def _shares(self, kind: str, seconds: dict[str, float]) -> str:
        rows = []
        for name, value in (seconds | {"all": self["seconds"]}).items():
            hours, share = round(value / 3600, 3), round(ratio(value, self["seconds"]), 3)
            rows.append({kind: name, "time": hms(value), "hours": hours, "share": share})
        return table(rows)

    def _remarks(self) -> Iterator[str]:
        if self["utilisation"] is not None:
            left_out = ", with unknown time left out" if self[UNKNOWN] else ""
            yield f"Utilisation: {self['utilisation']:.1%}{left_out}."
        elif OTHER in self and len(self.model.classes) > 1:
            yield missing_states(self.model.classes, self.model.states)
        if self[UNKNOWN]:
            yield "Unknown time is unlike all the training data, or has no signal."
        if self.model.gate and not self.model.int8:  # a chip does not skip
            yield gate_text(self["skipped"] or 0.0)
        if "idle" in self.model.states.values():
            yield f"Idle stretches longer than {hms(self.long_idle)}: {len(self['long_idle'])}."
        if self["long_idle"]:
            yield "\n" + table([_readable(row) for row in self["long_idle"]])

    def plot(self) -> Figure:
        """The timeline and the anomaly score, above the totals."""
        from .figures import hours

        self.wait()
        return hours(self)


def _by_the_clock(detection: Detection) -> float:
    return detection.began.timestamp() if detection.began else 0.0


def _place(detection: Detection, start: float, end: float) -> dict[str, Any]:
    return {"file": str(detection.source.path), **detection.time(start), "start": start, "end": end}


def _flat(row: Row) -> Row:
    """A row with its `labels` as columns; those that are named for a state have one already."""
    flat = dict(row)
    labels = flat.pop("labels", {})
    return flat | {f"class {name}": value for name, value in labels.items() if name not in STATES}


def hms(seconds: float) -> str:
    """Seconds as 1:02:03."""
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def _readable(row: Row) -> Row:
    """A row for people, with its seconds as 1:02:03."""
    readable = {}
    for name, value in row.items():
        if name == "seconds":
            readable["length"] = hms(value)
        elif name in ("start", "end", *STATES, OTHER, UNKNOWN):
            readable[name] = hms(value)
        elif name != "labels":
            readable[name] = value
    return readable


def gate_text(skipped: float) -> str:
    """A sentence on the share of the time that the gate decided."""
    return f"The gate skipped the network for {skipped:.1%} of the time."


def predict(
    model: Model,
    inputs: Inputs | Source,
    *,
    states: States | None = None,
    smooth: float | None = None,
    int8: bool = False,
    **options: Any,
) -> Hours:
    """The hours report for one machine's recordings or logs, or with "-" for standard input.

    states: as for `train`. smooth: an excursion of fewer seconds is left out.
    int8: answer as the integer export will on a chip.
    options: `show`, which rows are the records: "timeline", "totals", "idle" or "anomaly";
        `long_idle`, in seconds; and those of `SpanPredictions`: start, per, timezone, channel,
        rate, format, channels, encoding, failures and executor.
    """
    Model.check(model)
    model = model.with_states(states).with_smoothing(smooth).quantized(int8)
    return Hours(model, inputs, **options)
