"""A synthetic survey of bust measurements, for the demo and for `reproduce` without data."""

from pathlib import Path
from typing import Any

import numpy as np

from nnlite.errors import check_int
from nnlite.files import PathLike

from ..files.table_output import write_table
from ..files.tables import Table
from .data import MAX_PEOPLE

# Each measurement's mean in cm, and how it moves with six hidden traits of a person:
# height, width, depth, projection of the breast, its fullness, and a narrow waist.
MEASUREMENTS = {
    "bust_height": (115.0, 4.5, 0.2, 0.0, 0.0, 0.0, 0.0),
    "underbust_height": (109.0, 4.4, 0.2, 0.0, 0.0, 0.0, 0.0),
    "bust": (85.0, 0.3, 2.4, 2.6, 0.5, 1.7, 0.0),
    "front_bust": (45.0, 0.1, 1.0, 1.7, 0.4, 1.2, 0.0),
    "back_bust": (40.0, 0.2, 1.8, 0.6, 0.0, 0.0, 0.0),
    "underbust": (73.0, 0.3, 2.8, 2.2, 0.0, 0.0, 0.0),
    "back_underbust": (35.0, 0.1, 1.7, 0.6, 0.0, 0.0, 0.0),
    "waist": (67.0, 0.3, 2.6, 2.2, 0.0, 0.0, -1.2),
    "bust_breadth": (27.5, 0.1, 1.2, 0.2, 0.0, 0.1, 0.0),
    "underbust_breadth": (25.5, 0.1, 1.2, 0.2, 0.0, 0.0, 0.0),
    "bust_depth": (21.5, 0.0, 0.3, 1.2, 0.3, 0.3, 0.0),
    "underbust_depth": (18.5, 0.0, 0.3, 1.2, 0.0, 0.0, 0.0),
    "bust_point_spacing": (17.0, 0.0, 0.4, 0.8, 0.1, 0.5, 0.0),
    "breast_depth": (3.2, 0.0, 0.0, 0.1, 0.6, 0.1, 0.0),
    "bust_projection": (4.2, 0.0, 0.0, 0.1, 0.7, 0.1, 0.1),
}
FULLNESS = np.array([0, 0.3, 1.3, 2.0, 2.0, 0])  # how the full type differs; the flat one opposes
SHARES = np.array([24, 174, 23]) / 221  # the paper's

#: The paper's steps on this table, as arguments of `train`.
CHOICES: dict[str, Any] = {
    "differences": [
        ("bust_minus_underbust", "bust", "underbust"),
        ("bust_minus_waist", "bust", "waist"),
    ],
    "ratios": [
        ("bust_ratio", "bust_breadth", "bust_depth"),
        ("underbust_ratio", "underbust_breadth", "underbust_depth"),
    ],
    "drop_groups": ["bust_height"],
}


def synthesize(path: PathLike | None = None, *, people: int = 230, seed: int = 0) -> Table:
    """A synthetic table with an id and 15 measurements in cm; also written to `path`, if given.

    It is drawn from three overlapping types. As in the paper, 9 rows in 230 are invalid.
    """
    check_int("synthesize", "people", people, 1, MAX_PEOPLE)
    rng = np.random.default_rng(check_int("synthesize", "seed", seed, 0))
    kind = rng.choice([-1, 0, 1], people, p=SHARES)
    traits = 0.7 * rng.standard_normal((people, 6)) + kind[:, None] * FULLNESS
    table = np.array(list(MEASUREMENTS.values()))
    noise = 0.15 * np.linalg.norm(table[:, 1:], axis=1) * rng.standard_normal((people, len(table)))
    values = table[:, 0] + traits @ table[:, 1:].T + noise
    rows = [[f"S{i:03}", *(f"{v:.1f}" for v in row)] for i, row in enumerate(values, 1)]
    for n, row in enumerate(rng.choice(people, people * 9 // 230, replace=False)):
        faulty_busts = ("", "NA", "-999", f"{values[row, 2] * 10:.0f}")  # the last is in mm
        rows[row][3] = faulty_busts[n % len(faulty_busts)]
    lines = list(range(2, people + 2))
    result = Table(Path("synthetic data"), ["id", *MEASUREMENTS], rows, lines, ",")
    if path is not None:
        write_table(path, result)
    return result
