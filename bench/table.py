"""The headline comparisons: python bench/table.py [--threads N] [WORD...]

Needs the `bench` extra. WORDs pick the rows whose names contain them.
"""

import argparse
from functools import partial

import bodyshape
import features
import goodness
import graph
import recurrent
from timing import report, set_threads

from nnlite.tasks import plots

# Name, rivals, and the goal as a multiple of the fastest peer's speed.
ROWS = [
    ("Train step, LSTM 39→64, 699 x 16", partial(recurrent.train_step, "LSTM", 39, 64, 699, 16), 2),
    ("Train step, LSTM 4→64, 75 x 128", partial(recurrent.train_step, "LSTM", 4, 64, 75, 128), 2.3),
    ("Train step, GRU 38→64, 99 x 32", partial(recurrent.train_step, "GRU", 38, 64, 99, 32), 3),
    ("Train step, LSTM 1→64, 5 x 10", partial(recurrent.train_step, "LSTM", 1, 64, 5, 10), 5),
    (
        "Train step, LSTM 128→256, 100 x 32",
        partial(recurrent.train_step, "LSTM", 128, 256, 100, 32),
        1.25,
    ),
    ("Infer, LSTM 39→64, 699 x 1", partial(recurrent.infer, "LSTM", 39, 64, 699, 1), 1.7),
    ("Infer, GRU 38→64, 99 x 1", partial(recurrent.infer, "GRU", 38, 64, 99, 1), 2),
    ("Infer, LSTM 39→64, 699 x 16", partial(recurrent.infer, "LSTM", 39, 64, 699, 16), 1.2),
    ("One streamed LSTM step, from Python", partial(recurrent.streamed_step, 39, 64), 6),
    ("R-GCN 200→100, 8 relations, 400 nodes, forward and backward", graph.layer, 1.7),
    ("Train epoch, HRGCN by the paper, 1,000 dialogues", partial(graph.epoch, True), 3),
    ("Train epoch, HRGCN by default, 1,000 dialogues", partial(graph.epoch, False), 3),
    ("Train bodyshape by the paper, 165 people", partial(bodyshape.paper_recipe, 165), 4),
    ("MFCC of 7 s, with deltas", partial(features.mfcc, 7, 16000), 3),
    ("Anderson-Darling, 100,000 x 28", partial(goodness.anderson_darling, 100_000, 28), 3),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--chart", help="draw the ratios into this file")
    args = parser.parse_args()
    set_threads(args.threads)
    ratios = report([row for row in ROWS if all(word in row[0] for word in args.words)])
    if args.chart:
        chart(ratios, args.chart)


def chart(ratios, path) -> None:
    fig, (ax,) = plots.figure(size=(8.5, 0.9 + 0.27 * len(ratios)))
    ax.bar_label(ax.barh(list(ratios), list(ratios.values())), fmt="%.1fx", padding=3)
    ax.axvline(1, color="k", lw=0.8)
    ax.set(xlabel="speed, as a multiple of the fastest peer's", ylim=(len(ratios) - 0.4, -0.6))
    ax.spines[["top", "right"]].set_visible(False)
    plots.save(fig, path)


if __name__ == "__main__":
    main()
