"""The trained classifier, with all that it needs to type the rows of a new table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from nnlite import Layer, NnliteError, Softmax
from nnlite.arrays import Array, check_finite, floats, shaped

from ..model import TaskModel
from .data import Data, People
from .measures import Measured, needed

CHUNK = 2048  # people at a time, so that the LSTM's outputs stay small


class Model(TaskModel):
    """Body-shape types. `names` are the types, `indicators` the measures that decide them, and
    `columns` what a table must hold to give those.

    `arrays` has the types' `centres` (types, indicators) in the indicators' own units, their
    `std` (indicators,), and the network's input scaling, (x - `shift`) / `scale`.
    """

    task = "bodyshape"

    def __init__(
        self, net: Layer, settings: Mapping[str, Any], arrays: Mapping[str, Array] | None = None
    ) -> None:
        super().__init__(net, settings, arrays)
        self.names: list[str] = list(map(str, settings["names"]))
        self.indicators: list[str] = list(map(str, settings["indicators"]))
        self.formulas = {name: (sign, a, b) for name, (sign, a, b) in settings["formulas"].items()}
        parts = needed(self.indicators, self.formulas)
        self.columns = [name for name in parts if name not in self.formulas]
        self.limits = {
            name: shaped(
                "bodyshape", "limits", settings["limits"][name], (2,), np.dtype(float)
            ).tolist()
            for name in parts
        }
        k, n = len(self.names), len(self.indicators)
        for name, shape in {"centres": (k, n), "std": (n,), "shift": (n,), "scale": (n,)}.items():
            self.arrays[name] = shaped("bodyshape", name, self.arrays[name], shape, np.dtype(float))
            check_finite("bodyshape", name, self.arrays[name])
        if min(*self.arrays["std"], *self.arrays["scale"]) <= 0 or net(
            np.zeros((1, n, 1))
        ).shape != (1, k):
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

    def measure(self, people: People) -> tuple[Measured, Array, Array]:
        """The screened measures, the usable rows' indices, and their indicators."""
        measured = Measured(people, self.indicators, self.formulas, self.limits)
        x = measured.matrix(self.indicators)
        rows = np.flatnonzero(~np.isnan(x).any(axis=1))
        return measured, rows, x[rows]

    def predict(
        self, data: Data, *, encoding: str | None = None, decimal: str | None = None
    ) -> list[dict[str, Any]]:
        """A record for each row of a file or a dict of columns, in order: `line`, `label` (the
        type's name), `probability` and `reason`.

        A row with a missing value, or one far outside the training range, has a `reason` and no
        label. Columns are matched by name, in any order or letter case.
        """
        people = People(data, encoding, decimal)
        measured, rows, x = self.measure(people)
        records = [
            people.identify(row)
            | {"label": None, "probability": None, "reason": measured.reason(row)}
            for row in range(len(people))
        ]
        p = self.probabilities(x)
        for row, best, chance in zip(rows, p.argmax(axis=1), p.max(axis=1).tolist(), strict=True):
            records[row].update(label=self.names[best], probability=round(chance, 4))
        return records
