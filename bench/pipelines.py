"""Whole pipelines, through each interface: python bench/pipelines.py [--train FOLDER]

First the endpoint detector against its peers; then each saved model through Python, a stream, the
command line and its exported C; then start-up; then input that invites subnormal numbers.
FOLDER holds labelled recordings at 16 kHz, on which training is compared too.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import detector
import numpy as np
import soundfile
from timing import race, report, set_threads

import nnlite
from nnlite import dsp, tasks
from nnlite.tasks.export import export
from nnlite.tasks.report import table

MODELS = Path(__file__).parents[1] / "tests" / "data" / "format1"
COMMAND = Path(sys.executable).with_name("nnlite")


def run(*words, stdin=os.devnull):
    with open(stdin, "rb") as source:
        subprocess.run(list(map(str, words)), stdin=source, stdout=subprocess.DEVNULL, check=True)


def interfaces(task, seconds, folder):
    """One row: how many times faster than real time each interface is."""
    model = tasks.load(path := MODELS / f"{task}.npz")
    rate, parts = round(model.rate), 1 + (task == "spectrum")
    if task == "spectrum":
        noise = np.fromfile(tasks.spectrum.synthesize(folder)[0], np.uint8)
        raw, file = np.resize(noise, round(2 * seconds * rate)), folder / "x_1000k.cu8"
        x = (raw / np.float32(127.5) - 1).view(np.complex64)
        raw.tofile(file)
        formats = ["--format", "cu8", "--rate", rate], ["cu8"]
    else:
        x = np.resize(tasks.vad.synthesize(1, seconds=7)[0].samples, round(seconds * rate))
        raw, file, formats = (x * 32767).astype("<i2"), folder / "x.wav", ([], [])
        soundfile.write(file, raw, rate)
    raw.tofile(folder / "x.raw")
    export(model, folder / task)
    run("make", "-C", folder / task)
    predict = (COMMAND, task, "predict", "--quiet", "--threads", nnlite.get_num_threads(), path)
    times = race(
        {
            "Python": partial(model.scores, x, rate),
            "Command, file": partial(run, *predict, file),
            "Command, stream": partial(run, *predict, "-", *formats[0], stdin=folder / "x.raw"),
            "Exported C": partial(
                run, folder / task / "predict", *formats[1], stdin=folder / "x.raw"
            ),
        },
        0.2,
        2,
    )
    name = f"{task}, {seconds:g} s at {rate} Hz" + ", complex" * (parts - 1)
    return {"Times real time": name} | {
        key: round(1000 * seconds / ms) for key, ms in times.items()
    }


def start_up(folder):
    soundfile.write(folder / "7s.wav", tasks.vad.synthesize(1)[0].samples, 16_000)
    words = (COMMAND, "vad", "predict", "--quiet", MODELS / "vad.npz", folder / "7s.wav")
    times = race(
        {"ours": partial(run, *words), "numpy": partial(run, sys.executable, "-c", "import numpy")},
        2,
    )
    peak = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], capture_output=True);"
    peak += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    megabytes = float(subprocess.check_output([sys.executable, "-c", peak, *map(str, words)]))
    print(
        f"vad predict on 7 s: {times['ours']:.0f} ms and {megabytes:.0f} MB; "
        f"{times['ours'] / times['numpy']:.2f} times `import numpy`"
    )


def subnormals(model):
    """Each time as a multiple of the time on noise."""
    noise = np.random.default_rng(0).standard_normal((8, 4000, 39), np.float32)
    impulse = noise * (np.arange(4000) == 0)[:, None]
    fading = (noise[0].ravel() * np.geomspace(1, 1e-44, 156_000)).astype(np.float32)
    rows = {
        "MFCC of a fade": (partial(dsp.mfcc, rate=16_000), fading, noise[0].ravel()),
        "Detector on a fade": (partial(model.scores, rate=16_000), fading, noise[0].ravel()),
    }
    for layer in (nnlite.LSTM(39, 64), nnlite.GRU(39, 64)):
        layer.load_state_dict({k: w * (w.ndim > 1) for k, w in layer.state_dict().items()})
        y, backward = layer.forward(noise)
        rows[f"{layer.name} after an impulse"] = (layer, impulse, noise)
        rows[f"{layer.name} backward, zero gradients"] = (
            backward,
            y * (np.arange(4000) == 3999)[:, None],
            y,
        )
    for name, (function, quiet, loud) in rows.items():
        times = race({"quiet": partial(function, quiet), "noise": partial(function, loud)}, 0.3)
        print(f"{name}: {times['quiet'] / times['noise']:.2f} of the time on noise")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", metavar="FOLDER")
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    set_threads(args.threads)
    if args.train:
        work = partial(detector.training, args.train, args.epochs)
        report([(f"vad train, {args.epochs} epochs", work, 3)], seconds=0, rounds=1)
        return
    model = tasks.load(MODELS / "vad.npz")
    cases = [
        (f"Samples to segments, {s} s", partial(detector.segments, model, s), 2) for s in (7, 600)
    ]
    cases += [(f"Detection, {s} s", partial(detector.silero, model, s), 5) for s in (7, 60)]
    report(cases, worst_first=True)
    with tempfile.TemporaryDirectory() as name:
        lengths = {"vad": (7, 1800), "machine": (7, 1800), "spectrum": (1, 20)}
        rows = [interfaces(task, s, Path(name)) for task, both in lengths.items() for s in both]
        print(f"\n{table(rows)}\n")
        start_up(Path(name))
    subnormals(model)


if __name__ == "__main__":
    main()
