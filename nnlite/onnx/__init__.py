"""Networks to and from ONNX files. This needs the `onnx` package: pip install "nnlite[onnx]"."""

from importlib.util import find_spec

from ..errors import NnliteError, check_path
from ..files import PathLike
from ..layer import Layer, check_model
from ..sequential import Sequential


def to_onnx(net: Layer, path: PathLike, input_shape: tuple[int | str, ...] | None = None) -> None:
    """Write a network as an ONNX file, in float32, with the input "x" and the output "y".

    The input is (batch, time, features), or (batch, time, bands, channels) for FrequencyConv,
    of any batch size and length. Every sequence of a batch counts as full. For another shape,
    give `input_shape`, with a name for each size that may vary: ("batch", 20).
    """
    check_model("to_onnx", net, "net")
    check_path("to_onnx", path)
    _require_onnx()
    from .writing import write

    write(net, path, input_shape)


def from_onnx(path: PathLike) -> Sequential:
    """Read an ONNX file that holds a chain of layers, as PyTorch and tf2onnx write them.

    Whatever the order of the file's axes, the network takes (batch, time, features), and gives
    (batch, steps, outputs) or (batch, outputs). Its outputs are checked against onnx's reference
    evaluator. If the graph cannot be read, the error names every node that is in the way.

    Average pooling and grouped convolutions become a `Conv1d`. Batch norm and scaling become part
    of a neighbour's weights, or a `Standardize`. Leaky ReLU, PReLU, ReLU6 and the hard sigmoid
    become a `ReLU` of twice the width.
    """
    check_path("from_onnx", path)
    _require_onnx()
    from .reading import read

    return read(path)


def _require_onnx() -> None:
    if find_spec("onnx") is None:
        raise NnliteError('ONNX files need the onnx package: pip install "nnlite[onnx]"')
