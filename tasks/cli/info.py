"""`nnlite info`."""

from argparse import Namespace

from nnlite import Layer, from_onnx

from ..export.budget import device_facts
from ..export.onnx_file import is_onnx
from ..model import load_any
from ..report import Report, fields
from .options import MODEL
from .output import show_report

OPTIONS = [MODEL]


def run(args: Namespace) -> int:
    """Describe a model file, and what it would cost on a chip."""
    model = from_onnx(args.model) if is_onnx(args.model) else load_any(args.model)
    if isinstance(model, Layer):
        net, facts = model, {"task": None, "parameters": model.num_params}
    else:
        net, facts = model.net, model.describe()
    facts |= device_facts(model)
    return show_report(Report(facts | {"network": repr(net)}, f"{fields(facts)}\n{net!r}"), args)
