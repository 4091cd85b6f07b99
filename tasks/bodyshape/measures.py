"""Measures: columns, their differences and ratios, and the screening of their values."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from .. import progress
from ..files.text import key
from ..files.units import UNITS, factor
from .data import MISSING, People

#: Derived measures in the order of their making: name -> ("-" or "/", first, second).
Formulas = Mapping[str, Sequence[str]]

GROSS = 7  # robust standard deviations; 4,194 women of the ANSUR surveys reach 6.2
#: For a normal law: the deviation over the median one, and the middle 90%'s width in deviations.
SD_PER_MEDIAN_DEVIATION, SD_IN_MIDDLE_90 = 1.4826, 3.29
#: Pounds in a kilogram; centimetres in an inch; millimetres in a centimetre and an inch; and so on.
UNIT_RATIOS = (2.2, 2.54, 10, 25.4, 100, 1000)
FAULTS_SHOWN = 3


def needed(names: Iterable[str], formulas: Formulas) -> list[str]:
    """The measures `names` and all that they are made from, each after its parts."""
    found = []
    for name in names:
        if name in formulas:
            found += needed(formulas[name][1:], formulas)
        found.append(name)
    return list(dict.fromkeys(found))


def in_commonest_unit(values: Array) -> Array:
    """`values`, or the larger part if they fall in two parts, as inches and centimetres do.

    A large share in another unit would widen any spread so much that it passed for a body type.
    """
    sizes = values[values > 0]
    if not len(sizes):
        return values
    cut = np.sqrt(np.quantile(sizes, 0.1) * np.quantile(sizes, 0.9))
    if np.isclose(sizes, cut, rtol=0.1).any():  # there is no gap
        return values
    small, large = sizes[sizes < cut], sizes[sizes > cut]
    if not np.isclose(np.median(large) / np.median(small), UNIT_RATIOS, rtol=0.1).any():
        return values
    return max(large, small, key=len)


def plausible(values: Array) -> list[float]:
    """The lowest and highest value that is no gross outlier among `values`.

    The spread is the wider of two robust ones, so that a small but real type is not screened out.
    """
    values = values[np.isfinite(values)]
    if not len(values):
        return [0.0, 0.0]
    middle = np.median(values)
    spread = SD_PER_MEDIAN_DEVIATION * np.median(np.abs(values - middle))
    low, high = -np.inf, np.inf
    if spread < 0.2 * middle:  # a size: several times the median is another unit, however common
        times = 2.2 if spread < 0.12 * middle else 6
        low, high = middle / times, middle * times
    sizes = np.sort(values[(values >= low) & (values <= high)])
    tail = math.ceil(len(sizes) / 20) if len(sizes) > 2 else 0  # the 5% at either end
    spread = max(spread, (sizes[-1 - tail] - sizes[tail]) / SD_IN_MIDDLE_90) or sizes.std()
    if sizes[0] > middle / 4 > 0:  # so that a tenth of the size is refused even in a varied measure
        low = max(low, sizes[0] / 2.5)
    return [float(max(low, middle - GROSS * spread)), float(min(high, middle + GROSS * spread))]


class Measured:
    """The measures `names` of all people. A value that is missing or outside its limits is NaN.

    `values` maps each measure, and each of its parts, to an array (people,). Their `units` and
    `limits` are a model's, or else are found from the table. `faults` maps a row's index to what
    is wrong with it, in words that quote none of a person's data.
    """

    def __init__(
        self,
        people: People,
        names: Iterable[str],
        formulas: Formulas,
        units: Mapping[str, str] | None = None,
        limits: Mapping[str, Sequence[float]] | None = None,
    ) -> None:
        self.people = people
        self.training = limits is None
        self.units = defaultdict(str, units or {})
        self.limits = dict(limits or {})
        self.values: dict[str, Array] = {}
        self.faults: dict[int, list[str]] = defaultdict(list)
        for name in needed(names, formulas):
            values = self._derive(name, *formulas[name]) if name in formulas else self._read(name)
            if self.training:
                usual = values if name in formulas else in_commonest_unit(values)
                self.limits[name] = plausible(usual)
            low, high = self.limits[name]
            accepted = f"{low:.4g} to {high:.4g} {self.units[name]}".strip()
            for side, outside in (("below", values < low), ("above", values > high)):
                self.note(
                    outside, f"{name} is {side} the accepted {accepted}; check it and its unit"
                )
                values[outside] = np.nan
            self.values[name] = values

    def _read(self, name: str) -> Array:
        table, path = self.people.table, self.people.path
        values, unit = self.people.converted(name, self.units[name])
        if unit in UNITS and not (self.training or self.units[name]):
            progress.warn(
                f"{path}: the model's {name} had no written unit; it is taken to be {unit}"
            )
        self.units[name] = unit
        cells, as_written = table.column(name), self.people.numbers(name)
        for row in np.flatnonzero(np.isnan(values)).tolist():
            if MISSING.fullmatch(cells[row]):
                fault = f"{name} is missing"
            elif np.isnan(as_written[row]):
                fault = f"{name} is no number"
            else:
                fault = f"{name} is in a unit that cannot be converted to {unit!r}"
                if self.training:
                    raise NnliteError(f"{path}, line {table.lines[row]}: {fault}; use one unit")
            self.faults[row].append(fault)
        return values

    def _derive(self, name: str, sign: str, first: str, second: str) -> Array:
        a, b = self.values[first], self.values[second]
        if sign == "/":
            self.note(b == 0, f"{name} cannot be computed, since {second} is 0")
            return a / np.where(b == 0, np.nan, b)
        unit, other = self.units[first], self.units[second]
        scale = factor(other, unit) if unit in UNITS and other in UNITS else 1
        if scale is None:
            raise NnliteError(f"{self.people.path}: {name} takes {other} from {unit}; check it")
        self.units[name] = unit
        return a - scale * b

    def note(self, faulty: Array, fault: str) -> None:
        """Record a fault of the people for whom `faulty` (people,) is true."""
        for row in np.flatnonzero(faulty).tolist():
            self.faults[row].append(fault)

    def matrix(self, names: Iterable[str]) -> Array:
        """Measures side by side: (people, names)."""
        return np.column_stack([self.values[name] for name in names])

    def reason(self, row: int) -> str | None:
        """What is wrong with a row, in one line; None if nothing is."""
        faults = self.faults.get(row, [])
        if len(faults) > FAULTS_SHOWN:
            faults = [*faults[:FAULTS_SHOWN], f"And {len(faults) - FAULTS_SHOWN} more"]
        return ". ".join(faults) or None

    def screened(self, usable: Array) -> list[dict[str, Any]]:
        """Each row with a fault: its line, whether it is left out as not `usable`, and why."""
        lines = self.people.table.lines
        rows = [(lines[row], not usable[row], self.reason(row)) for row in sorted(self.faults)]
        rows += [(line, True, "it sums up other rows") for line in self.people.summary_lines]
        return [{"line": line, "left_out": out, "reason": why} for line, out, why in rows]


class Catalogue:
    """The measures that a user may name: a table's columns and what is derived from them."""

    def __init__(
        self,
        people: People,
        differences: Iterable[Sequence[str]],
        ratios: Iterable[Sequence[str]],
        relative_to: str | None,
    ) -> None:
        self.people = people
        self.formulas: dict[str, Sequence[str]] = {}
        for sign, definitions in (("-", differences), ("/", ratios)):
            for definition in definitions:
                if isinstance(definition, str) or len(definition) != 3:
                    raise NnliteError(
                        f"bodyshape: a difference or ratio is (NAME, A, B); got {definition!r}"
                    )
                name, first, second = definition
                self._define(name, sign, self.find(first), self.find(second))
        self.derived = list(self.formulas)
        self.size = self.find(relative_to) if relative_to else None

    def _define(self, name: str, *formula: str) -> None:
        if key(name) in map(key, [*self.people.table.columns, *self.formulas]):
            raise NnliteError(
                f"{self.people.path}: there is already a measure {name!r}; choose another name"
            )
        self.formulas[name] = formula

    def find(self, name: str) -> str:
        """A measure's name as it was first spelt."""
        derived = {key(known): known for known in self.formulas}
        return derived.get(key(name)) or self.people.name(name)

    def relative(self, name: str) -> str:
        """The measure that stands for `name`: with `relative_to`, its ratio to that column."""
        name = self.find(name)
        if name == self.size:
            raise NnliteError(
                f"{self.people.path}: {name} relative to itself is always 1; choose another measure"
            )
        is_ratio = name in self.formulas and self.formulas[name][0] == "/"
        if self.size is None or is_ratio:
            return name
        relative = f"{name} / {self.size}"
        if relative not in self.formulas:
            self._define(relative, "/", name, self.size)
        return relative
