"""Measures: columns, their differences and ratios, and the screening of their values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import SupportsInt

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from ..files.text import key
from .data import MISSING, People

#: Derived measures in the order of their making: name -> ("-" or "/", first, second).
Formulas = Mapping[str, Sequence[str]]
#: The lowest and highest plausible value of each measure.
Limits = Mapping[str, Sequence[float]]

GROSS = 7  # robust standard deviations; 4,194 women of the ANSUR surveys reach 6.2


def needed(names: Iterable[str], formulas: Formulas) -> list[str]:
    """The measures `names` and all that they are made from, each after its parts."""
    found: dict[str, None] = {}

    def visit(name: str) -> None:
        if name not in found:
            for part in formulas.get(name, ())[1:]:
                visit(part)
            found[name] = None

    for name in names:
        visit(name)
    return list(found)


def plausible(values: Array) -> list[float]:
    """The lowest and highest value that is no gross outlier among `values`.

    The spread is the wider of two robust ones, so that a small but real type is not screened out.
    """
    values = values[np.isfinite(values)]
    if not len(values):
        return [0.0, 0.0]
    middle = float(np.median(values))
    spread = 1.4826 * float(np.median(np.abs(values - middle)))
    low, high = -np.inf, np.inf
    if spread < 0.2 * middle:  # a size: several times the median is another unit, however common
        factor = 2.2 if spread < 0.12 * middle else 6
        low, high = middle / factor, middle * factor
    sizes = np.sort(values[(values >= low) & (values <= high)])
    tail = -(-len(sizes) // 20) if len(sizes) > 2 else 0
    spread = max(spread, (sizes[-1 - tail] - sizes[tail]) / 3.29) or sizes.std()
    if sizes[0] > middle / 4 > 0:  # so that a tenth of the size is refused even in a varied measure
        low = max(low, sizes[0] / 2.5)
    return [float(max(low, middle - GROSS * spread)), float(min(high, middle + GROSS * spread))]


class Measured:
    """The measures `names` of all people. A value that is missing or outside its limits is NaN.

    `values` maps each measure, and each of its parts, to an array (people,). `faults` maps a
    row's index to its reasons, by measure. Without `limits` they are found from the values.
    """

    def __init__(
        self, people: People, names: Iterable[str], formulas: Formulas, limits: Limits | None = None
    ) -> None:
        self.values: dict[str, Array] = {}
        self.limits = dict(limits or {})
        self.faults: dict[int, dict[str, str]] = {}
        for name in needed(names, formulas):
            if name in formulas:
                sign, first, second = formulas[name]
                a, b = self.values[first], self.values[second]
                with np.errstate(all="ignore"):
                    values = a - b if sign == "-" else a / b
                for row in np.flatnonzero(~np.isfinite(values) & ~np.isnan(a + b)):
                    self.note(row, name, f"cannot be computed, since {second} is 0")
            else:
                values, cells = people.numbers(name), people.table.column(name)
                for row in np.flatnonzero(np.isnan(values)):
                    missing = MISSING.fullmatch(cells[row])
                    self.note(
                        row, name, "is missing" if missing else f"is no number: {cells[row][:30]!r}"
                    )
            if limits is None:
                self.limits[name] = plausible(values)
            low, high = self.limits[name]
            inside = (values >= low) & (values <= high)
            for row in np.flatnonzero(np.isfinite(values) & ~inside):
                kind = "the training range" if limits else "the others: an outlier"
                self.note(
                    row, name,
                    f"is {values[row]:g}, far outside {kind} (accepted: {low:.4g} to {high:.4g}); "
                    "check the value and its unit",
                )  # fmt: skip
            self.values[name] = np.where(inside, values, np.nan)

    def note(self, row: SupportsInt, name: str, fault: str) -> None:
        """Record a fault of one row's measure."""
        self.faults.setdefault(int(row), {})[name] = f"{name} {fault}"

    def matrix(self, names: Iterable[str]) -> Array:
        """Measures side by side: (people, names)."""
        return np.column_stack([self.values[name] for name in names])

    def reason(self, row: int) -> str | None:
        """What is wrong with a row, in one line; None if nothing is."""
        faults = list(self.faults.get(row, {}).values())
        return ". ".join(faults[:3]) + f". And {len(faults) - 3} more" * (len(faults) > 3) or None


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
        derived = (known for known in self.formulas if key(known) == key(name))
        return next(derived, None) or self.people.name(name)

    def shape(self, name: str) -> str:
        """The measure that stands for `name`: with `relative_to`, its ratio to that column."""
        name = self.find(name)
        if name == self.size:
            raise NnliteError(
                f"{self.people.path}: {name} relative to itself is always 1; choose another measure"
            )
        if self.size is None or self.formulas.get(name, "-")[0] == "/":
            return name
        if (relative := f"{name} / {self.size}") not in self.formulas:
            self._define(relative, "/", name, self.size)
        return relative
