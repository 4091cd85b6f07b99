"""`nnlite export`."""

from argparse import Namespace
from pathlib import Path

import nnlite
from nnlite import NnliteError
from nnlite.errors import check_int

from ..export import export
from ..export.folder import c_name
from ..export.onnx_file import is_onnx
from ..model import load_any
from .options import flag, option, output
from .output import show_report


def shape(text: str) -> tuple[int, ...]:
    """The type of --shape."""
    return tuple(check_int("nnlite", "--shape", int(size), 1, 10**4) for size in text.split(",", 2))


OPTIONS = [
    option("model", type=Path, metavar="MODEL", help="a .npz file, or a network's .onnx file"),
    output("FOLDER", "where to write the C library; or NET.onnx, for the network alone as ONNX"),
    option("--name", help="begins every public name in the C; default: from the model file's"),
    flag("--int8", "8-bit weights and integer arithmetic: smaller, faster, and needs no FPU"),
    option("--data", type=Path, help="labelled data on which to show what --int8 loses"),
    option("--shape", type=shape, metavar="A,B", help="of a step, if the layers leave it open"),
]


def run(args: Namespace) -> int:
    """Export a model file."""
    model = nnlite.from_onnx(args.model) if is_onnx(args.model) else load_any(args.model)
    name = c_name(args.model.stem) if args.name is None else args.name
    int8 = bool(args.int8)
    try:
        report = export(model, args.output, name, int8=int8, data=args.data, shape=args.shape)
    except NnliteError as error:
        raise NnliteError(f"{args.model}: {error}") from None
    return show_report(report, args)
