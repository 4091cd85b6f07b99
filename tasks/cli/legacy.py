"""For the tasks that do not yet follow the contract. Delete it with its last user."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..files.recordings import find_audio
from ..files.sources import LiveInput
from ..report import Predictions, Row, kind_by_name
from . import options


def given(args: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def sources(args: Namespace) -> list[Path] | LiveInput:
    if args.inputs != [Path("-")]:
        return find_audio(args.inputs)
    return LiveInput(args.rate, args.format or "s16", args.channels or 1)


def format_of(args: Namespace) -> str:
    return ".json" if args.json else ".csv" if args.csv else Path(args.output or "").suffix.lower()


@dataclass
class Records:
    rows: Any
    columns: Sequence[str]
    line: Any = None
    summary: Any = None
    figure: Any = None
    live: bool = False
    failures: list[Any] = field(default_factory=list)
    write: Any = None


class Old(Predictions):
    def __init__(self, old: Records) -> None:
        self.old, self.columns, self.live = old, old.columns, old.live
        if not old.live:
            old.rows = list(old.rows)

    def records(self) -> Iterator[Row]:
        return iter(self.old.rows)

    def lines(self) -> Iterator[str]:
        return map(self.old.line, self.old.rows) if self.old.line else super().lines()

    def summary(self) -> str:
        return self.old.summary() if self.old.summary else ""

    def plot(self) -> Any:
        return self.old.figure()

    def save(self, path: Any, kind: str | None = None) -> None:
        if self.old.write and kind != "json" and not str(path).endswith(".json"):
            self.old.write(Path(path))
        else:
            super().save(path, kind or kind_by_name(path))


def Verb(run: Callable[..., Any], data: str, own: Any = (), prepare: Any = None) -> options.Verb:
    def call(args: Namespace, **parameters: Any) -> Any:
        args.seed, args.paper = args.seed or 0, bool(getattr(args, "paper", False))
        args.no_gate = getattr(args, "gate", None) is False
        args.no_report = getattr(args, "report", None) is False
        result = run(args)
        if not isinstance(result, Records):
            return result
        predictions = Old(result)
        parameters["failures"].extend(result.failures)
        return predictions

    return options.Verb(data, own, call, prepare)
