"""The `audit` command's output."""

import os
from argparse import Namespace
from itertools import groupby

import numpy as np

from nnlite import kernels

from ..audit import audit
from ..report import table, to_json
from .options import option

OPTIONS = [option("--seed", type=int, metavar="N", help="for the inputs; default: fresh ones")]


def run(args: Namespace) -> int:
    """Print the audit. The exit status is 1 if any check fails."""
    seed = int.from_bytes(os.urandom(4)) if args.seed is None else args.seed
    records = audit(seed)
    failed = [record for record in records if not record["passed"]]
    if args.json:
        print(to_json([record | {"seed": seed} for record in records], indent=1))
        return int(bool(failed))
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
    return int(bool(failed))


COLUMNS = {
    "float32": ("reference", "float32"),
    "float64": ("reference", "float64"),
    "gradient": ("finite differences", "float64"),
}
