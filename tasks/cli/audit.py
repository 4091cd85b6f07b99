"""The `audit` command's output."""

import os
from argparse import Namespace
from itertools import groupby
from typing import Any

import numpy as np

from nnlite import kernels

from ..audit import audit
from ..audit.check import DIFFERENCES, REFERENCE
from ..report import table, to_json
from .options import option
from .output import SOME_FAILED

OPTIONS = [option("--seed", type=int, metavar="N", help="for the inputs; default: fresh ones")]
#: The table's columns of errors, each with what its checks compare with, and in which precision.
COLUMNS = {
    "float32": (REFERENCE, "float32"),
    "float64": (REFERENCE, "float64"),
    "gradient": (DIFFERENCES, "float64"),
}


def run(args: Namespace) -> int:
    """Print the audit. The exit status is 1 if any check fails."""
    seed = int.from_bytes(os.urandom(4)) if args.seed is None else args.seed
    records = audit(seed)
    if args.json:
        print(to_json([record | {"seed": seed} for record in records], indent=1))
    else:
        _print_table(records, seed)
    return 0 if all(record["passed"] for record in records) else SOME_FAILED


def _print_table(records: list[dict[str, Any]], seed: int) -> None:
    failed = [record for record in records if not record["passed"]]
    rows = []
    for _, group in groupby(records, lambda record: (record["function"], record["equation"])):
        own = list(group)
        row = {name: own[0][name] for name in ("paper", "equation", "function")}
        for title, kind in COLUMNS.items():
            errors = [r["error"] for r in own if (r["against"], r["dtype"]) == kind]
            row[title] = f"{np.max(errors):.0e}" if errors else "-"
        rows.append(row | {"result": "ok" if all(r["passed"] for r in own) else "FAILED"})
    print(f"The largest relative errors on {', '.join(kernels.AVAILABLE)}, with --seed {seed}.")
    print("An equation's number is that of the first paper named; a paper is named by its task.")
    print(f"\n{table(rows)}\n")
    for r in failed:
        print(
            f"FAILED: {r['function']} on {r['isa']} in {r['dtype']} is {r['error']:.2g} from its "
            f"{r['against']}; the tolerance is {r['tolerance']:g}"
        )
    print(f"{len(records) - len(failed)} of {len(records)} checks passed")
