"""The event detector's quality on data that it has not heard.

python bench/events.py finch|shuffled|cough|bats|rumbles [--data FOLDER] [OPTIONS]

`finch` and `cough` are public recordings, in subfolders of FOLDER. The others are synthetic.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import soundfile

import nnlite
from nnlite.tasks import vad
from nnlite.tasks.files.labels import read_labels
from nnlite.tasks.report import table


def read(path):
    return *soundfile.read(path, dtype="float32"), read_labels(path.with_suffix(".txt"))


def finch(folder, fold):
    """One of the three days is held out."""
    paths = sorted(folder.glob("finch/*.flac"))
    day = sorted({path.name.split("_")[2] for path in paths})[fold]
    return [read(p) for p in paths if day not in p.name], [read(p) for p in paths if day in p.name]


def shuffled(folder, fold):
    """A harder bird, made of the finch's syllables: in random order and at random levels, a third
    faster and higher, with gaps from 2 ms, and with unlabelled pieces of song played backwards."""
    rng = np.random.default_rng(fold)

    def sing(x, rate, events):
        noise = x[: round(events[0].start * rate)][: rate // 10]
        parts, spans = [np.resize(noise, rate // 2)], []
        for start, end, label in (events[i] for i in rng.permutation(len(events))):
            sound = x[round(start * rate) : round(end * rate)] * 10 ** rng.uniform(-0.2, 0.2)
            at = sum(map(len, parts))
            if rng.random() < 0.05:
                sound = 0.3 * sound[::-1]
            else:
                spans.append((at / (1.33 * rate), (at + len(sound)) / (1.33 * rate), label))
            parts += [sound, np.resize(noise, round(0.003 * rate * 30 ** rng.random()))]
        return np.concatenate(parts), 1.33 * rate, spans

    return [[sing(*song) for song in songs] for songs in finch(folder, fold)]


def cough(folder, fold):
    """Every third recording is held out."""
    clips = [read(path) for path in sorted(folder.glob("cough/*.flac"))]
    return [clip for i, clip in enumerate(clips) if i % 3 != fold], clips[fold::3]


def sweeps(seed, rate, hertz, seconds, spacing):
    """40 recordings of falling calls, 0 to 20 dB above white noise, among clicks and a rumble."""
    rng, clips = np.random.default_rng(seed), []
    for _ in range(40):
        x, events = rng.standard_normal(round(10 * spacing * rate)), []
        x += 5 * np.sin(2 * np.pi * hertz / 30 * np.arange(len(x)) / rate)
        x[rng.integers(len(x), size=5)] += 60
        for start in spacing * (np.arange(1, 9) + rng.uniform(-0.2, 0.2, 8)):
            t = np.linspace(0, 1, round(seconds * rng.uniform(0.7, 1.3) * rate))
            pitch = hertz * rng.uniform(0.85, 1.15) * (1.2 - 0.4 * t)
            call = np.sin(2 * np.pi * np.cumsum(pitch) / rate) * np.sin(np.pi * t).clip(0) ** 0.3
            x[round(start * rate) :][: len(t)] += 1.4 * 10 ** rng.uniform(0, 1) * call
            events.append((start, start + len(t) / rate, "call"))
        clips.append((x * 10 ** rng.uniform(-3, -2), rate, events))
    return clips[:25], clips[25:]


SETS = {
    "finch": finch,
    "shuffled": shuffled,
    "cough": cough,
    "bats": lambda folder, fold: sweeps(fold, 250_000, 60_000, 0.003, 0.08),
    "rumbles": lambda folder, fold: sweeps(fold, 8000, 100, 3, 9),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--folds", default="0,1,2")
    parser.add_argument("--bidirectional", action="store_true")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    nnlite.set_num_threads(args.threads)
    rows = []
    for fold in map(int, args.folds.split(",")):
        train, test = SETS[args.set](args.data, fold)
        started = time.perf_counter()
        model = vad.train(train, bidirectional=args.bidirectional)
        row = {"fold": fold, "s": round(time.perf_counter() - started), "Hz": model.rate}
        scores = vad.evaluate(model, test, tolerance=0.005)
        row |= {"hop": model.hop, "AUC": scores["auc"], "label errors": scores["label_error_rate"]}
        row["F1, 5 ms"] = scores["within_tolerance"]["f1"]
        for gain in (-30, 0, 10):
            louder = [(x * 10 ** (gain / 20), rate, events) for x, rate, events in test]
            row[f"F1, {gain} dB"] = vad.evaluate(model, louder)["events"]["f1"]
        rows.append(row)
    print(table(rows, digits=4))


if __name__ == "__main__":
    main()
