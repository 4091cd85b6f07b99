"""The `export` command."""

from argparse import Namespace

from nnlite import NnliteError

from ..export.writer import c_name, export
from ..model import from_contents, read
from .output import show_report


def run(args: Namespace) -> int:
    """Export a model file."""
    contents = read(args.model)
    model = from_contents(args.model, contents) if contents.task else contents.net
    name = c_name(args.model.stem)[:60] if args.name is None else args.name
    try:
        report = export(model, args.output, name, int8=args.int8, data=args.data, shape=args.shape)
    except NnliteError as error:
        raise NnliteError(f"{args.model}: {error}") from None
    return show_report(report, args)
