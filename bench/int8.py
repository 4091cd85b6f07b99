"""A model's score and speed in float and in the chip's integers, on labelled data.

python bench/int8.py MODEL.npz DATA [--quieter DB]
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import soundfile

import nnlite
from nnlite import tasks
from nnlite.tasks.report import table

SOUNDS = (".wav", ".flac", ".ogg")


def quieter_copy(data: Path, folder: Path, decibels: float, subtype: str) -> Path:
    shutil.copytree(data, folder)
    for path in [path for path in folder.rglob("*") if path.suffix in SOUNDS]:
        samples, rate = soundfile.read(path)
        path.unlink()
        soundfile.write(path.with_suffix(".wav"), samples * 10 ** (-decibels / 20), rate, subtype)
    return folder


def compare(model, data: Path, title: str) -> list[dict]:
    rows = []
    for kind, int8 in (("float", False), ("integers", True)):
        began = time.process_time()
        report = getattr(tasks, model.task).evaluate(model, data, int8=int8)
        scores = {name: report[name] for name in ("auc", "accuracy", "f1") if name in report}
        rows.append({"data": title, "in": kind, **scores, "seconds": time.process_time() - began})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--quieter", type=float, metavar="DB")
    args = parser.parse_args()
    nnlite.set_num_threads(1)
    model = tasks.load(args.model)
    rows = compare(model, args.data, "as it is")
    if args.quieter:
        with tempfile.TemporaryDirectory() as scratch:
            for subtype in ("PCM_16", "FLOAT"):
                folder = quieter_copy(args.data, Path(scratch, subtype), args.quieter, subtype)
                rows += compare(model, folder, f"{args.quieter:g} dB quieter, {subtype}")
    print(table(rows, 5))


if __name__ == "__main__":
    main()
