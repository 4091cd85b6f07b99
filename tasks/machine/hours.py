"""The hours report: timelines of recordings, totals per state, utilisation and long idling."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nnlite import NnliteError
from nnlite.errors import check_real
from nnlite.files import PathLike

from ..files.audio import Recording
from ..files.clock import SLACK, Clock, stamp
from ..files.labels import Span
from ..files.recordings import find_audio
from ..files.sources import Source
from ..metrics import ratio
from ..parallel import each_file
from ..report import Report, Row, table
from . import figures
from .model import MAX_SMOOTH, Model
from .smoothing import Window
from .states import STATES, UNKNOWN, missing_states

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.figure import Figure

LONG_IDLE = 300.0


@dataclass
class Timeline:
    """One recording's stretches, which cover its `seconds`. The gate decided `skipped` seconds."""

    name: str
    spans: list[Span] = field(default_factory=list)
    seconds: float = 0.0
    skipped: float = 0.0
    began: datetime | None = None

    def listen(self, model: Model, source: Source, smooth: float | None) -> Iterator[Span]:
        """Fill the timeline in from `source`, giving each stretch as it ends."""

        def counted(window: Window) -> Window:
            self.skipped += window.skipped * (window.end - window.start)
            return window

        for start, end, label in model.stretches(map(counted, model.windows(source)), smooth):
            self.spans.append(Span(round(start, 6), round(end, 6), label))
            self.seconds = self.spans[-1].end
            yield self.spans[-1]


def _from_file(model: Model, smooth: float | None, path: Path) -> Timeline:
    timeline = Timeline(str(path))
    list(timeline.listen(model, Recording(path), smooth))
    return timeline


class Hours:
    """Gathers the timelines of one machine's recordings, and sums them up. Times are seconds."""

    def __init__(
        self, model: Model, clock: Clock, smooth: float | None = None, long_idle: float = LONG_IDLE
    ) -> None:
        self.model, self.clock, self.timelines = model, clock, list[Timeline]()
        self.smooth = model.smooth if smooth is None else smooth
        check_real("machine", "--smooth, in seconds,", self.smooth, 0, MAX_SMOOTH)
        self.long_idle = check_real("machine", "--long-idle, in seconds,", long_idle)
        self.states = model.states | {UNKNOWN: UNKNOWN}
        self.remark = missing_states(model.classes, model.states)

    def add_files(
        self,
        paths: Sequence[Path],
        failures: list[NnliteError] | None = None,
        executor: Executor | None = None,
    ) -> Iterator[Row]:
        """Classify the files, giving the timeline's rows in order. See `each_file`."""
        work = partial(_from_file, self.model, self.smooth)
        for _, timeline in each_file(work, paths, failures, executor):
            yield from self._add(timeline, timeline.spans)

    def add_source(self, source: Source) -> Iterator[Row]:
        """Classify a source, giving each of the timeline's rows as its stretch ends."""
        timeline = Timeline(str(source.path))
        return self._add(timeline, timeline.listen(self.model, source, self.smooth))

    def _add(self, timeline: Timeline, spans: Iterable[Span]) -> Iterator[Row]:
        timeline.began = self.clock.start_of(timeline.name)
        for start, end, label in spans:
            yield _place(timeline, start, end) | {"label": label, "state": self.states.get(label)}
        self.clock.add(timeline.name, timeline.seconds, timeline.spans)
        self.timelines.append(timeline)

    def totals(self) -> list[Row]:
        """A row for each period if the clock has them, or else for each recording."""
        if not self.clock.per:
            return [{"file": each.name, **self.total([each])} for each in self.timelines]
        return [{"period": each.name, **self._sums(each.seconds)} for each in self.clock.periods()]

    def total(self, timelines: Sequence[Timeline] | None = None) -> dict[str, Any]:
        """Over all the timelines: `seconds`, those of each state and of each class (`labels`),
        `utilisation`, which is working / (working + idle + stopped), and the share `skipped`."""
        timelines = self.timelines if timelines is None else timelines
        seconds = defaultdict[str, float](float)
        for start, end, label in (span for each in timelines for span in each.spans):
            seconds[label] += end - start
        skipped = ratio(sum(each.skipped for each in timelines), sum(seconds.values()))
        return self._sums(seconds) | {"skipped": round(skipped, 6)}

    def _sums(self, seconds: Mapping[str, float]) -> dict[str, Any]:
        sums = dict.fromkeys([*STATES, *["other"] * bool(self.remark), UNKNOWN], 0.0)
        for label, value in seconds.items():
            sums[self.states.get(label, "other")] += value
        known = sum(sums[state] for state in STATES)
        return {
            "seconds": round(sum(sums.values()), 6),
            **{state: round(value, 6) for state, value in sums.items()},
            "utilisation": None if self.remark or not known else sums["working"] / known,
            "labels": {name: round(seconds.get(name, 0.0), 6) for name in self.model.classes},
        }

    def idle(self) -> list[Row]:
        """The idle stretches longer than `long_idle`. One runs on into a file that begins as the
        one before ends, and its `end` then counts from the start of its first file."""
        runs: list[dict[str, Any]] = []
        running, ended = False, None
        for timeline in sorted(self.timelines, key=lambda each: each.began or datetime.min):
            began = timeline.began
            running = bool(running and began and ended and abs(began - ended) <= SLACK)
            for start, end, label in timeline.spans:
                if (idle := self.states.get(label) == "idle") and running:
                    runs[-1]["end"] = round(runs[-1]["end"] + end - start, 6)
                elif idle:
                    runs.append(_place(timeline, start, end))
                running = idle
            ended = began and began + timedelta(seconds=timeline.seconds)
        runs = [run | {"seconds": round(run["end"] - run["start"], 6)} for run in runs]
        return [run for run in runs if run["seconds"] > self.long_idle]

    def text(self) -> str:
        """The totals, utilisation and long idle stretches, for people."""
        if not self.timelines:
            return ""
        total, parts = self.total(), []
        if self.clock.per or len(self.timelines) > 1:
            parts.append(table([readable(row) for row in self.totals()]))
        states = {name: total[name] for name in (*STATES, "other", UNKNOWN) if name in total}
        by_class = [("class", total["labels"])] * (not set(total["labels"]) <= set(STATES))
        for kind, seconds in [*by_class, ("state", states | {"all": total["seconds"]})]:
            parts.append(table([
                {kind: name, "time": hms(value), "hours": round(value / 3600, 3),
                 "share": round(ratio(value, total["seconds"]), 3)}
                for name, value in seconds.items()
            ]))  # fmt: skip
        lines = [self.remark] if self.remark else []
        if total["utilisation"] is not None:
            left_out = ", with unknown time left out" * bool(total[UNKNOWN])
            lines.append(f"Utilisation: {total['utilisation']:.1%}{left_out}.")
        lines.append(gate_text(self.model, total["skipped"]))
        if "idle" in self.model.states.values():
            idle = self.idle()
            lines.append(f"Idle stretches longer than {hms(self.long_idle)}: {len(idle)}.")
            lines += ["", table([readable(row) for row in idle])] * bool(idle)
        return "\n\n".join([*parts, "\n".join(lines)])

    def plot(self) -> Figure:
        """The timeline, above the totals."""
        return figures.hours(self)

    def report(self, rows: Iterable[Row]) -> Report:
        """All of it as one report, after reading the timeline's `rows`."""
        data = {"timeline": list(rows), "totals": self.totals(), "long_idle": self.idle()}
        return Report(self.total() | data, self.text(), {"timeline": self.plot})


def _place(timeline: Timeline, start: float, end: float) -> dict[str, Any]:
    when = {"time": stamp(timeline.began, start)} if timeline.began else {}
    return {"file": timeline.name, **when, "start": start, "end": end}


def hms(seconds: float) -> str:
    """Seconds as 1:02:03."""
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def readable(row: Row) -> Row:
    """A row for people, with its seconds as 1:02:03."""
    times = ("start", "end", "seconds", *STATES, "other", UNKNOWN)
    return {
        "length" if name == "seconds" else name: hms(value) if name in times else value
        for name, value in row.items()
        if name != "labels"
    }


def gate_text(model: Model, skipped: float) -> str:
    """A sentence on the share of the time that the gate decided."""
    if not model.gate:
        return "The model's gate is off."
    return f"The gate skipped the network for {skipped:.1%} of the time."


def predict(
    model: Model,
    inputs: PathLike | Iterable[PathLike],
    *,
    start: str | datetime | None = None,
    per: str | None = None,
    smooth: float | None = None,
    long_idle: float = LONG_IDLE,
    failures: list[NnliteError] | None = None,
    executor: Executor | None = None,
) -> Report:
    """The hours report for one machine's recordings: files, or folders of them.

    It has the fields of `Hours.total`, and rows under `timeline`, `totals` and `long_idle`.
    start, per: see `Clock`. smooth, long_idle: seconds. executor: runs the files.
    Given a list of `failures`, an unreadable file's error goes there and the others go on.
    """
    paths = find_audio(inputs)
    hours = Hours(model, Clock(paths, start, per), smooth, long_idle)
    return hours.report(hours.add_files(paths, failures, executor))
