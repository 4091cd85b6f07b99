"""The trained classifier, with all that it needs to type the rows of a new table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nnlite import Layer, NnliteError, Softmax
from nnlite.arrays import Array, check_finite, floats, shaped

from ..model import TaskModel
from . import clusters
from .data import Data, People
from .measures import Measured, needed

CHUNK = 2048  # people at a time, so that the LSTM's outputs stay small
FLOAT64 = np.dtype(float)


class Model(TaskModel):
    """Body-shape types. `classes` are the types, `indicators` the measures that decide them, and
    `units` the written units of the training table, to which new values are converted.

    `arrays` has the types' `centres` (types, indicators) in the indicators' own units, their
    `std` (indicators,), and the network's input scaling, (x - `shift`) / `scale`.
    """

    task = "bodyshape"

    def __init__(
        self, net: Layer, settings: Mapping[str, Any], arrays: Mapping[str, Array] | None = None
    ) -> None:
        super().__init__(net, settings, arrays)
        self.classes = list(map(str, settings["names"]))
        self.indicators = list(map(str, settings["indicators"]))
        self.formulas = {name: (sign, a, b) for name, (sign, a, b) in settings["formulas"].items()}
        self.units = {name: str(unit) for name, unit in settings.get("units", {}).items()}
        self.limits = {
            name: shaped("bodyshape", "limits", settings["limits"][name], (2,), FLOAT64).tolist()
            for name in needed(self.indicators, self.formulas)
        }
        k, n = len(self.classes), len(self.indicators)
        for name, shape in {"centres": (k, n), "std": (n,), "shift": (n,), "scale": (n,)}.items():
            self.arrays[name] = shaped("bodyshape", name, self.arrays[name], shape, FLOAT64)
            check_finite("bodyshape", name, self.arrays[name])
        positive = min(*self.arrays["std"], *self.arrays["scale"]) > 0
        if not positive or net(np.zeros((1, n, 1))).shape != (1, k):
            raise NnliteError("its network does not fit its indicators and types; retrain it")

    def scaled(self, x: Array) -> Array:
        """Indicators (people, indicators) as the network takes them."""
        return (x - self.arrays["shift"]) / self.arrays["scale"]

    def probabilities(self, x: Any) -> Array:
        """Indicators (people, indicators), in their own units, to probabilities (people, types).

        Nothing is screened here; `predict` does that.
        """
        x = floats("bodyshape", "x", x)
        if x.ndim != 2 or x.shape[1] != len(self.indicators):
            raise NnliteError(
                f"bodyshape: x must have shape (people, {len(self.indicators)}); got {x.shape}"
            )
        parts = np.array_split(self.scaled(x)[..., None], 1 + len(x) // CHUNK)
        return np.concatenate([Softmax()(self.net(part)) for part in parts])

    def nearest_centre(self, x: Array) -> Array:
        """The type (people,) whose centre is nearest to each row of x (people, indicators)."""
        return clusters.nearest(x / self.arrays["std"], self.arrays["centres"] / self.arrays["std"])

    def measure(self, people: People) -> Measured:
        """The people's indicators in the model's units, screened by its limits."""
        return Measured(people, self.indicators, self.formulas, self.units, self.limits)

    def predict(
        self, data: Data, *, encoding: str | None = None, decimal: str | None = None
    ) -> list[dict[str, Any]]:
        """A record for each row of a file or a dict of columns, in order: `line`, any `id`,
        `label` (the type's name), `probability` and `reason`.

        A row with a missing value, or one far outside the training range, has a `reason` and no
        label. Columns are matched by name, in any order or letter case.
        """
        people = People(data, encoding, decimal, every_row=True)
        measured = self.measure(people)
        records: list[dict[str, Any]] = [{"line": line} for line in people.table.lines]
        ids = people.ids()
        for row, record in enumerate(records):
            if ids:
                record["id"] = ids[row]
            record.update(label=None, probability=None, reason=measured.reason(row))
        x = measured.matrix(self.indicators)
        rows = np.flatnonzero(~np.isnan(x).any(axis=1)).tolist()
        p = self.probabilities(x[rows])
        for row, best, chance in zip(rows, p.argmax(axis=1), p.max(axis=1).tolist(), strict=True):
            records[row].update(label=self.classes[best], probability=round(chance, 4))
        return records
