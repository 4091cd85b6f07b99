"""From a table to types: choose measures, screen them, pick indicators, and cluster the people."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_int, check_type

from ..classes import class_numbers, classes_in
from ..files.text import class_key
from . import clusters
from .data import People
from .measures import Catalogue, Measured, needed
from .variables import group_variables

MIN_PEOPLE = 12
MAX_TYPES = 30
MAX_INDICATORS = 64
GROUPS, GROUPS_FOR_OWN_TYPES = 6, 24
TYPE_COUNTS = (3, 4, 5)
SIGNIFICANCE = 0.05


@dataclass
class Choices:
    """What a user may decide about the types. `train` explains each."""

    columns: Sequence[str] = ()
    differences: Sequence[Sequence[str]] = ()
    ratios: Sequence[Sequence[str]] = ()
    relative_to: str | None = None
    groups: int | None = None
    drop_groups: Sequence[str] = ()
    indicators: Sequence[str] = ()
    types: int | None = None
    names: Sequence[str] = ()
    label_column: str | None = None

    def __post_init__(self) -> None:
        for name in ("columns", "drop_groups", "indicators", "names"):
            value = getattr(self, name)
            items = value.split(",") if isinstance(value, str) else value
            check_type("bodyshape", f"`{name}=`", items, Iterable | None, "a list of names")
            setattr(self, name, [] if items is None else [str(item).strip() for item in items])
        for name in ("differences", "ratios"):
            check_type("bodyshape", f"`{name}=`", getattr(self, name), Iterable, "a list")
        for name in ("relative_to", "label_column"):
            check_type("bodyshape", f"`{name}=`", getattr(self, name), str | None, "a name")
        if self.label_column and (self.types is not None or self.names):
            raise NnliteError("`label_column=` gives the types; leave out `types=` and `names=`")
        if self.indicators and self.drop_groups:
            raise NnliteError("`indicators=` fixes the indicators; leave out `drop_groups=`")
        if self.names:
            self.types = len(self.names) if self.types is None else self.types
            if not len(set(map(class_key, self.names))) == len(self.names) == self.types:
                raise NnliteError(
                    f"`names=` needs {self.types} different names, one for each type; "
                    f"got {', '.join(self.names)}"
                )
        if self.types is not None:
            check_int("bodyshape", "`types=`", self.types, 2, MAX_TYPES)
        if self.groups is not None:
            check_int("bodyshape", "`groups=`", self.groups, 1, MAX_INDICATORS)


class Study:
    """The types of a table's people, which have these `names`.

    `rows` are the usable rows' indices, `x` (rows, indicators) their indicators, `z` the same
    standardised, and `types` (rows,) their type numbers from 0. `centres` are in z's units.
    `anova` maps each number of types that was tried to F and p, each (indicators,).
    """

    def __init__(self, people: People, choices: Choices) -> None:
        self.people, self.choices, self.path = people, choices, people.path
        self.label_column = choices.label_column and people.name(choices.label_column)
        self.catalogue = Catalogue(people, choices.differences, choices.ratios, choices.relative_to)
        self._require_people(len(people), "measure more people")
        self.left_out: dict[str, str] = {}  # columns, with the reason
        measures = self._measure()
        count = choices.groups or (GROUPS_FOR_OWN_TYPES if self.label_column else GROUPS)
        self.groups = group_variables(self.measured.matrix(measures), measures, count)
        self.indicators = self._choose_indicators()

        self.rows = self._usable_rows()
        self.x = self.measured.matrix(self.indicators)[self.rows]
        self.mean, self.std = self.x.mean(axis=0), self.x.std(axis=0)
        if not self.std.all():
            name = self.indicators[self.std.argmin()]
            raise NnliteError(f"{self.path}: {name} is constant in the usable rows; choose others")
        self.z = (self.x - self.mean) / self.std

        self.anova: dict[int, tuple[Array, Array]] = {}
        if self.label_column:
            self.types, self.names = self._read_types(self.label_column)
        else:
            self.types, self.names = self._find_types()
        self.centres = clusters.means(self.z, self.types, len(self.names))

    def _require_people(self, count: int, remedy: str) -> None:
        least = max(MIN_PEOPLE, 2 * (self.choices.types or 0))
        if count < least:
            raise NnliteError(
                f"{self.path}: it has {count} usable rows and needs {least}; {remedy}"
            )

    def _measure(self) -> list[str]:
        """Decide which columns are measurements, and screen them. Gives the measures' names."""
        catalogue = self.catalogue
        chosen = [*self.choices.columns, *self.choices.indicators]
        columns = [catalogue.find(name) for name in chosen] or self._measurement_columns()
        columns = [name for name in columns if name != catalogue.size]
        names = list(dict.fromkeys(map(catalogue.relative, [*columns, *catalogue.derived])))
        if self.label_column in needed(names, catalogue.formulas):
            raise NnliteError(f"{self.path}: {self.label_column} holds the types; it is no measure")
        self.measured = Measured(self.people, names, catalogue.formulas)
        for name in names:
            values = self.measured.values[name]
            known = values[~np.isnan(values)]
            if not len(known) or np.ptp(known) <= 1e-12 * np.abs(known).max():
                why = self.left_out[name] = "constant" if len(known) else "without numbers"
                if chosen:
                    raise NnliteError(f"{self.path}: {name} is {why}; choose other measures")
        names = [name for name in names if name not in self.left_out]
        if not names:
            raise NnliteError(
                f"{self.path}: no column looks like a measurement; give each measurement a column "
                "and each person a row, or name the measurements with `columns=`"
            )
        return names

    def _measurement_columns(self) -> list[str]:
        for name in self.people.table.columns:
            why = "the types" if name == self.label_column else self.people.why_no_measurement(name)
            if why:
                self.left_out[name] = why
        return [name for name in self.people.table.columns if name not in self.left_out]

    def _choose_indicators(self) -> list[str]:
        """The user's, or the typical measure of each group that is not dropped."""
        numbered = {str(n): members for n, members in enumerate(self.groups.members, 1)}
        by_member = {name: members for members in self.groups.members for name in members}
        dropped = []
        for drop in self.choices.drop_groups:
            name = drop if drop.isdecimal() else self.catalogue.relative(drop)
            if name not in numbered | by_member:
                raise NnliteError(
                    f"{self.path}: `drop_groups={drop}` names no group; give one of a group's "
                    f"measures, or a number from 1 to {len(numbered)}"
                )
            dropped.append(numbered.get(name) or by_member[name])
        fixed = list(dict.fromkeys(map(self.catalogue.relative, self.choices.indicators)))
        indicators = fixed or [
            self.groups.typical(g) for g in numbered.values() if g not in dropped
        ]
        if not 1 <= len(indicators) <= MAX_INDICATORS:
            raise NnliteError(
                f"{self.path}: that leaves {len(indicators)} indicators; "
                f"choose 1 to {MAX_INDICATORS}"
            )
        return indicators

    def _usable_rows(self) -> Array:
        """The people who have every indicator, sorted so that the table's order is lost."""
        x = self.measured.matrix(sorted(self.indicators, key=str.casefold))
        usable: Array = np.all(~np.isnan(x), axis=1)
        if self.label_column:
            unlabelled = np.array(self.people.labels(self.label_column)) == ""
            self.measured.note(unlabelled, f"{self.label_column} is missing")
            usable &= ~unlabelled
        self.screened: list[dict[str, Any]] = self.measured.screened(usable)
        if not usable.all():
            row = int(usable.argmin())
            first = f"line {self.people.table.lines[row]}: {self.measured.reason(row)}"
            self._require_people(usable.sum(), f"mend the others, such as {first}")
        order = np.lexsort(x.T)
        return order[usable[order]]

    def _find_types(self) -> tuple[Array, list[str]]:
        """k-means, with the fewest types that every indicator tells apart, or comes closest to."""
        fixed = self.choices.types
        least = fixed or min(TYPE_COUNTS)
        different = len(np.unique(self.z, axis=0))
        if different <= least:
            raise NnliteError(
                f"{self.path}: its people have only {different} different sets of indicators; "
                "choose more indicators or fewer types"
            )
        counts = [k for k in sorted({*TYPE_COUNTS, least}) if k < different]
        found = {k: clusters.nearest(self.z, clusters.k_means(self.z, k)) for k in counts}
        self.anova = {k: clusters.anova(self.z, types) for k, types in found.items()}
        # Every p under SIGNIFICANCE counts alike, and of equals `min` takes the first.
        worst_p = {k: max(*p, SIGNIFICANCE) for k, (_, p) in self.anova.items()}
        types = found[fixed or min(counts, key=lambda k: worst_p[k])]
        names = self.choices.names or [str(number) for number in range(1, MAX_TYPES + 1)]
        return types, list(names[: types.max() + 1])

    def _read_types(self, column: str) -> tuple[Array, list[str]]:
        """The user's own types."""
        cells = self.people.labels(column)
        labels = [cells[row] for row in self.rows]
        names = classes_in(labels, self.path)
        if not 2 <= len(names) <= MAX_TYPES:
            raise NnliteError(
                f"{self.path}: {column} holds {len(names)} types; it needs 2 to {MAX_TYPES}"
            )
        types = class_numbers(labels, names)
        alone = self.rows[np.bincount(types)[types] == 1]
        if len(alone):
            raise NnliteError(
                f"{self.path}, line {self.people.table.lines[alone[0]]}: only this person has the "
                f"type {cells[alone[0]]!r}; correct it, clear it, or add more people of that type"
            )
        self.anova = {len(names): clusters.anova(self.z, types)}
        return types, names
