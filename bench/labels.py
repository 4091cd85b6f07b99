"""How the event detector's quality grows with the number of labelled events.

python bench/labels.py FOLDER [--events 30,100,500] [--draws 3]

FOLDER holds FLAC or WAV recordings with Audacity labels. Every fifth is kept for the test. Of the
others, recordings are drawn at random until they hold that many events.
"""

import argparse
from pathlib import Path

import numpy as np

import nnlite
from nnlite.tasks import vad
from nnlite.tasks.files.labels import read_labels
from nnlite.tasks.report import table


def draw(paths, events, seed):
    """Recordings in random order, up to the one that completes that many events."""
    chosen, count = [], 0
    for i in np.random.default_rng(seed).permutation(len(paths)):
        if count >= events:
            break
        chosen.append(paths[i])
        count += len(read_labels(paths[i].with_suffix(".txt")))
    return chosen


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--events", default="30,100,500")
    parser.add_argument("--draws", type=int, default=3)
    args = parser.parse_args()
    nnlite.set_num_threads(1)
    paths = sorted(path for path in args.folder.iterdir() if path.suffix in (".flac", ".wav"))
    test = paths[::5]
    others = [path for path in paths if path not in test]
    rows = []
    for events in map(int, args.events.split(",")):
        for seed in range(args.draws):
            recordings = draw(others, events, seed)
            scores = vad.evaluate(vad.train(recordings), test)
            row = {"events": events, "recordings": len(recordings), "AUC": scores["auc"]}
            rows.append(row | {"event F1": scores["events"]["f1"]})
    print(table(rows))


if __name__ == "__main__":
    main()
