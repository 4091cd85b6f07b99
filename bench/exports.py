"""What exported detectors take on five emulated cores, beside what `nnlite export` states.

python bench/exports.py [--float] MODEL.npz ...
"""

import argparse
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

import chips
import numpy as np

from nnlite import tasks
from nnlite.tasks.export import export, self_test
from nnlite.tasks.export.code import code_for
from nnlite.tasks.report import table

INTEGER_CALLS = ["model_reset", "model_push_pcm16", "model_flush", "model_labels"]
CHUNK = 160  # samples; see measure.c


class Measured(NamedTuple):
    mean: int  # instructions for CHUNK samples
    most: int
    flash: int  # bytes
    ram: int  # bytes of the state and the deepest stack


def measure(folder: Path, core: str, pcm: np.ndarray) -> Measured:
    """Run the export in `folder`, which is named `model`, on 16-bit samples."""
    pcm.astype("<i2").tofile(folder / "samples.raw")
    printed = chips.run(core, [folder / "extras" / "measure.c", folder / "model.c"], folder=folder)
    found = {key: int(value) for key, value in re.findall(r"^(\w+) (\d+)$", printed, re.M)}
    flash = chips.size(core, [folder / "model.c"], INTEGER_CALLS).flash
    ram = found["state_bytes"] + found["stack_bytes"]
    return Measured(found["instructions_mean"], found["instructions_most"], flash, ram)


def noise_for(model) -> np.ndarray:
    """The self-test's signal without its silence, which is cheap, and for four times as long."""
    probe = self_test.probe(model, code_for(model, int8=True))
    return np.concatenate([probe[: len(probe) * 9 // 10]] * 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--float", action="store_true")
    parser.add_argument("--cores", nargs="+", default=chips.CORES)
    args = parser.parse_args()
    for path in args.models:
        model, rows = tasks.load(path), []
        with tempfile.TemporaryDirectory() as folder:
            stated = export(model, folder, int8=not args.float)
            for core in args.cores:
                measured = measure(Path(folder), core, noise_for(model))
                rows.append({"core": core, **measured._asdict(), **stated["cores"][core]})
        print(f"{path}: instructions for {CHUNK} samples, and bytes\n\n{table(rows)}\n")


if __name__ == "__main__":
    main()
