"""From a table to types: choose measures, screen them, pick indicators, and cluster the people."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_int

from ..cli.options import names as listed
from . import clusters
from .data import People, label_key
from .measures import Catalogue, Measured, needed
from .variables import group_variables

MIN_PEOPLE, MAX_TYPES, MAX_INDICATORS = 12, 30, 64
GROUPS, GROUPS_FOR_OWN_TYPES = 6, 24
TYPE_COUNTS = (3, 4, 5)


@dataclass
class Choices:
    """What a user may decide about the types. `train` explains each."""

    columns: Sequence[str] | None = None
    differences: Sequence[Sequence[str]] = ()
    ratios: Sequence[Sequence[str]] = ()
    relative_to: str | None = None
    groups: int | None = None
    drop_groups: Sequence[str | int] = ()
    indicators: Sequence[str] | None = None
    types: int | None = None
    names: Sequence[str] | None = None
    label_column: str | None = None

    def __post_init__(self) -> None:
        for name in ("columns", "drop_groups", "indicators", "names"):
            if isinstance(value := getattr(self, name), str):
                value = listed(value)
            setattr(self, name, None if value is None else list(map(str, value)))
        if self.label_column and (self.types is not None or self.names):
            raise NnliteError(
                "bodyshape: --label-column gives the types; leave out --types and --names"
            )
        if self.indicators and self.drop_groups:
            raise NnliteError(
                "bodyshape: --indicators fixes the indicators; leave out --drop-group"
            )
        if self.names:
            self.types = len(self.names) if self.types is None else self.types
            if not len(set(map(label_key, self.names))) == len(self.names) == self.types:
                raise NnliteError(
                    f"bodyshape: --names needs {self.types} different names, one for each type; "
                    f"got {', '.join(self.names)}"
                )
        if self.types is not None:
            check_int("bodyshape", "--types", self.types, 2, MAX_TYPES)
        if self.groups is None:
            self.groups = GROUPS_FOR_OWN_TYPES if self.label_column else GROUPS
        check_int("bodyshape", "--groups", self.groups, 1, MAX_INDICATORS)


class Study:
    """The types of a table's people.

    `rows` are the usable rows' indices, `x` (rows, indicators) their indicators, `z` the same
    standardised, and `types` (rows,) their type numbers from 0. `centres` are in z's units.
    """

    def __init__(self, people: People, choices: Choices) -> None:
        self.people, self.choices, self.path = people, choices, people.path
        self.label = people.name(choices.label_column) if choices.label_column else None
        self.catalogue = Catalogue(people, choices.differences, choices.ratios, choices.relative_to)
        self._need(len(people))
        self._measure()
        self._choose_indicators()
        self._choose_rows()
        self.anova: list[dict[str, Any]] = []
        if self.label:
            self._read_types(self.label)
        else:
            self._find_types()
        self.centres = clusters.means(self.z, self.types, len(self.names))

    def _need(self, count: int, hint: str = "measure more people") -> None:
        if count < (least := max(MIN_PEOPLE, 2 * (self.choices.types or 0))):
            raise NnliteError(f"{self.path}: it has {count} usable rows and needs {least}; {hint}")

    def _measure(self) -> None:
        """Decide which columns are measurements, screen them and group them."""
        choices, catalogue = self.choices, self.catalogue
        self.left_out: dict[str, str] = {}
        named = [*(choices.columns or ()), *(choices.indicators or ())]
        if not named:
            for column in self.people.table.columns:
                why = (
                    "the types" if column == self.label else self.people.why_no_measurement(column)
                )
                self.left_out |= {column: why} if why else {}
            named = [name for name in self.people.table.columns if name not in self.left_out]
        named = [name for name in map(catalogue.find, named) if name != catalogue.size]
        names = list(dict.fromkeys(map(catalogue.shape, [*named, *catalogue.derived])))
        if not names:
            raise NnliteError(
                f"{self.path}: no column looks like a measurement; give each measurement a column "
                "and each person a row, or name the measurements with --columns"
            )
        if self.label in needed(names, catalogue.formulas):
            raise NnliteError(
                f"{self.path}: {self.label} holds the types; it cannot be a measure too"
            )
        self.measured = Measured(self.people, names, catalogue.formulas)
        for name, values in self.measured.values.items():
            known = values[~np.isnan(values)]
            if len(known) and np.ptp(known) > 1e-12 * np.abs(known).max():
                continue
            why = "constant" if len(known) else "without numbers"
            if choices.columns or choices.indicators or len(names) == 1 or name not in names:
                if name in names or not len(known):
                    raise NnliteError(f"{self.path}: {name} is {why}; choose other measures")
            else:
                self.left_out[name] = why
                names.remove(name)
        self.groups = group_variables(self.measured.matrix(names), names, choices.groups or GROUPS)

    def _choose_indicators(self) -> None:
        kept = dict(enumerate(self.groups.members, 1))
        for drop in map(str, self.choices.drop_groups):
            member = None if drop.isdecimal() else self.catalogue.shape(drop)
            found = [
                n
                for n, members in enumerate(self.groups.members, 1)
                if member in members or drop == str(n)
            ]
            if not found:
                raise NnliteError(
                    f"{self.path}: --drop-group {drop} names no group; give one of a group's "
                    f"measures, or a number from 1 to {len(self.groups.members)}"
                )
            kept.pop(found[0], None)
        fixed = dict.fromkeys(map(self.catalogue.shape, self.choices.indicators or ()))
        self.indicators = list(fixed or map(self.groups.typical, kept.values()))
        if not 1 <= len(self.indicators) <= MAX_INDICATORS:
            raise NnliteError(
                f"{self.path}: that leaves {len(self.indicators)} indicators; "
                f"choose 1 to {MAX_INDICATORS}"
            )

    def _choose_rows(self) -> None:
        """Keep the people who have every indicator, sorted so that the table's order is lost."""
        x = self.measured.matrix(self.indicators)
        usable = np.isfinite(x.sum(axis=1))
        if self.label:
            self._labels = self.people.labels(self.label)
            for row in np.flatnonzero(self._labels[0] < 0):
                self.measured.note(row, self.label, "is missing")
                usable[row] = False
        self.screened = [
            self.people.identify(row)
            | {"left_out": not usable[row], "reason": self.measured.reason(row)}
            for row in sorted(self.measured.faults)
        ]
        if first := next((row for row in self.screened if row["left_out"]), None):
            self._need(
                usable.sum(), f"mend the others, such as line {first['line']}: {first['reason']}"
            )
        order = np.lexsort(x.T[np.argsort([name.casefold() for name in self.indicators])])
        self.rows = order[usable[order]]
        self.x = x[self.rows]
        self.mean, self.std = self.x.mean(axis=0), self.x.std(axis=0)
        if not self.std.all():
            name = self.indicators[self.std.argmin()]
            raise NnliteError(f"{self.path}: {name} is constant in the usable rows; choose others")
        self.z = (self.x - self.mean) / self.std

    def _test(self, types: Array) -> float:
        """Record the ANOVA of one typing, and return its largest p."""
        f, p = clusters.anova(self.z, types)
        self.anova += [
            {"types": types.max() + 1, "indicator": name, "F": f[i], "p": p[i]}
            for i, name in enumerate(self.indicators)
        ]
        return float(p.max())

    def _find_types(self) -> None:
        """k-means, with the fewest types that every indicator tells apart at p < 0.05."""
        fixed, different = self.choices.types, len(np.unique(self.z, axis=0))
        if different <= (fixed or min(TYPE_COUNTS)):
            raise NnliteError(
                f"{self.path}: its people have only {different} different sets of indicators; "
                "choose more indicators or fewer types"
            )
        counts = [k for k in sorted({*TYPE_COUNTS, fixed or 3}) if k < different]
        found = {k: clusters.nearest(self.z, clusters.k_means(self.z, k)) for k in counts}
        worst = {k: self._test(types) for k, types in found.items()}
        k = fixed or min(counts, key=lambda k: max(worst[k], 0.05))
        self.types, self.distinct = found[k], worst[k] < 0.05
        self.names = list(self.choices.names or map(str, range(1, k + 1)))[: self.types.max() + 1]

    def _read_types(self, column: str) -> None:
        numbers, names = self._labels
        present, self.types = np.unique(numbers[self.rows], return_inverse=True)
        self.names = [names[i] for i in present]
        if not 2 <= len(self.names) <= MAX_TYPES:
            raise NnliteError(
                f"{self.path}: {column} holds {len(self.names)} types; it needs 2 to {MAX_TYPES}"
            )
        rarest, count = Counter(self.types.tolist()).most_common()[-1]
        if count < 2:
            line = self.people.table.lines[self.rows[self.types == rarest][0]]
            raise NnliteError(
                f"{self.path}, line {line}: only this person has the type {self.names[rarest]!r}; "
                "correct it, clear it, or add more people of that type"
            )
        self.distinct = self._test(self.types) < 0.05
