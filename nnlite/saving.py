"""Writing a model file: one .npz with a JSON header and named arrays. modelfile.py reads it.

docs/model-file.md describes the format.
"""

from __future__ import annotations

import json
import zipfile
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Array
from .errors import NnliteError, check_path
from .files import PathLike, atomic

if TYPE_CHECKING:
    from .layer import Layer

FORMAT = 2
HEADER, WEIGHTS, EXTRAS = "nnlite.json", "net/", "data/"


def save(
    path: PathLike,
    net: Layer,
    task: str | None = None,
    settings: Mapping[str, Any] | None = None,
    arrays: Mapping[str, Array] | None = None,
) -> None:
    """Write a model file atomically. `settings` holds JSON values."""
    check_path("save", path)
    header = {"format": FORMAT, "task": task, "net": net, "settings": settings or {}}
    text = json.dumps(header, default=_describe, ensure_ascii=False)
    entries: dict[str, Any] = {HEADER: np.frombuffer(text.encode(), np.uint8)}
    entries |= {WEIGHTS + name: array for name, array in net.state_dict().items()}
    entries |= {EXTRAS + name: array for name, array in (arrays or {}).items()}
    with atomic(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in entries.items():  # a fixed date, so the same model is the same bytes
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def _describe(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if not hasattr(value, "conventions"):
        raise NnliteError(f"cannot save {value!r}: a layer's config holds JSON values and layers")
    return {"layer": value.name, "config": value.config(), **value.conventions}
