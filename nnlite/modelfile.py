"""Reading the model file that saving.py writes. It holds no pickle, so loading runs no code."""

from __future__ import annotations

import inspect
import json
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .errors import NnliteError, check_path, wrong_argument
from .files import PathLike
from .layer import Layer
from .saving import EXTRAS, FORMAT, HEADER, WEIGHTS
from .sequential import Sequential

MAX_BYTES = 2**31
Layers = Iterable[type[Layer]]

# What zipfile, NumPy, json and the layers' constructors raise when their input makes no sense.
SIGNS_OF_DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


class Contents(NamedTuple):
    """A model file: the network and, for a task's model, its name, settings and further arrays."""

    net: Layer
    task: str | None
    settings: dict[str, Any]
    arrays: dict[str, Array]
    format: int = FORMAT


@contextmanager
def damage_named(path: PathLike) -> Iterator[None]:
    """Turn whatever goes wrong while interpreting a model file into one clear error."""
    try:
        yield
    except NnliteError as error:
        raise NnliteError(f"{path}: {error}") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise NnliteError(f"{path}: {error.strerror}; give the path of a model file") from None
    except SIGNS_OF_DAMAGE as error:
        raise NnliteError(
            f"{path}: this is not an nnlite model, or it is damaged ({error}); "
            "copy it again or retrain it"
        ) from None


def read(path: PathLike, layers: Layers | Callable[[str | None], Layers] = ()) -> Contents:
    """Read a model file. `layers` are the classes, beyond nnlite's own, that it may name, or a
    function that gives them for the file's task."""
    check_path("load", path)
    with damage_named(path):
        entries = _read_entries(path)
        header = json.loads(entries[HEADER].tobytes())
        if header["format"] > FORMAT:
            raise NnliteError(
                f"it has format {header['format']}, from a newer nnlite; this one reads up to "
                f"format {FORMAT}. Upgrade nnlite"
            )
        further = layers(header["task"]) if callable(layers) else layers
        net = _build(header["net"], {kind.__name__: kind for kind in (*_own_layers(), *further)})
        net.load_state_dict(_under(WEIGHTS, entries))
        settings, arrays = dict(header["settings"]), _under(EXTRAS, entries)
        return Contents(net, header["task"], settings, arrays, header["format"])


def _read_entries(path: PathLike) -> dict[str, Array]:
    """The archive's arrays by name, once its size and checksums have been checked."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise NnliteError(f"a model may hold at most {MAX_BYTES >> 30} GiB")
        if f"{HEADER}.npy" not in archive.namelist():
            raise NnliteError(
                "it has no nnlite header. For bare weights, build the layers and call "
                "load_state_dict(numpy.load(path))"
            )
        damaged = archive.testzip()
        if damaged:
            raise zipfile.BadZipFile(f"the checksum of {damaged} is wrong")
        entries = {}
        for name in archive.namelist():
            with archive.open(name) as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
            entries[name.removesuffix(".npy")] = array
        return entries


def _own_layers() -> list[type[Layer]]:
    """The layers that nnlite itself offers."""
    import nnlite

    return [value for value in vars(nnlite).values() if _is_layer_class(value)]


def _is_layer_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Layer)


def _under(prefix: str, entries: Mapping[str, Array]) -> dict[str, Array]:
    return {
        name.removeprefix(prefix): array
        for name, array in entries.items()
        if name.startswith(prefix)
    }


def _build(value: Any, known: Mapping[str, type[Layer]]) -> Any:
    """The layers that a part of the header describes."""
    if isinstance(value, list):
        return [_build(item, known) for item in value]
    if not (isinstance(value, dict) and "layer" in value):
        return value
    name = value["layer"]
    if name not in known:
        raise NnliteError(f"it uses the layer {name}; open it with load(path, layers=[{name}])")
    kind = known[name]
    config = {key: _build(item, known) for key, item in value["config"].items()}
    if kind is Sequential:
        return Sequential(*config["layers"])
    if kind.__module__.startswith("nnlite.") and "seed" in inspect.signature(kind).parameters:
        config["seed"] = None  # the weights are about to be replaced
    return kind(**config)


def load(path: PathLike, layers: Iterable[type[Layer]] = ()) -> Layer:
    """Open a network saved with `save`. List your own layers' classes in `layers`.

    For a task's model with its features and class names, use `nnlite.tasks.load`.
    """
    classes = list(layers) if isinstance(layers, Iterable) else [None]
    if not all(_is_layer_class(kind) for kind in classes):
        raise wrong_argument("load", "layers", "a list of Layer classes", layers)
    return read(path, classes).net
