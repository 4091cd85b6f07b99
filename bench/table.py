"""The headline comparisons, in one table: python bench/table.py [--threads N] [WORD...]

Needs the `bench` extra. WORDs pick the rows whose names contain them. Sizes are inputs→hidden,
steps x batch. With NNLITE_ISA=avx2, hold PyTorch to the same with ATEN_CPU_CAPABILITY=avx2
ONEDNN_MAX_CPU_ISA=AVX2 MKL_ENABLE_INSTRUCTIONS=AVX2. ONNX Runtime has no such switch.
"""

import argparse
from functools import partial

import bodyshape
import convolution
import features
import goodness
import graph
from recurrent import fit, infer, infer_int8, streamed_step, train_step
from timing import report, set_threads

from nnlite.tasks import plots


def recurrent_row(work, rivals, kind, inputs, hidden, steps, batch, goal):
    name = f"{work}, {kind} {inputs}→{hidden}, {steps} x {batch}"
    return name, partial(rivals, kind, inputs, hidden, steps, batch), goal


# Name, rivals, and the goal as a multiple of the fastest peer's speed.
ROWS = [
    recurrent_row("fit", fit, "LSTM", 39, 64, 699, 16, goal=2.6),
    recurrent_row("fit", fit, "LSTM", 4, 64, 75, 128, goal=2.7),
    recurrent_row("fit", fit, "GRU", 38, 64, 99, 32, goal=4.8),
    recurrent_row("fit, 8 batches", partial(fit, batches=8), "LSTM", 1, 64, 5, 10, goal=5),
    recurrent_row("Train step", train_step, "LSTM", 128, 256, 100, 32, goal=1.25),
    ("Train step, Conv1d and GRU 40→64, 100 x 32", partial(convolution.train_step, 100, 32), 3),
    recurrent_row("Infer", infer, "LSTM", 39, 64, 699, 1, goal=1.7),
    recurrent_row("Infer", infer, "LSTM", 39, 64, 699, 16, goal=1.2),
    recurrent_row("Infer", infer, "GRU", 38, 64, 99, 1, goal=2),
    recurrent_row("Infer", infer, "LSTM", 20, 150, 300, 3, goal=1.2),
    recurrent_row("Infer in 8 bits", infer_int8, "LSTM", 39, 64, 699, 1, goal=1.2),
    recurrent_row("Infer in 8 bits", infer_int8, "LSTM", 39, 64, 699, 16, goal=1.2),
    recurrent_row("Infer in 8 bits", infer_int8, "LSTM", 20, 150, 300, 3, goal=1.2),
    ("One streamed LSTM step, from Python", partial(streamed_step, 39, 64), 6),
    ("R-GCN 200→100, 8 relations, 400 nodes, forward and backward", graph.layer, 1.7),
    ("Train epoch, HRGCN by the paper, 1,000 dialogues", partial(graph.epoch, True), 3),
    ("Train epoch, HRGCN by default, 1,000 dialogues", partial(graph.epoch, False), 3),
    ("Train bodyshape by the paper, 165 people", partial(bodyshape.paper_recipe, 165), 4),
    ("MFCC of 7 s, with deltas", partial(features.mfcc, 7, 16_000), 3),
    ("MFCC of 7 s, with deltas, n_fft=400", partial(features.mfcc, 7, 16_000, n_fft=400), 3),
    ("Anderson-Darling, 100,000 x 28", partial(goodness.anderson_darling, 100_000, 28), 3),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=1, help="for each rival in each row")
    parser.add_argument("--chart", help="draw the ratios into this file")
    args = parser.parse_args()
    set_threads(args.threads)
    rows = [row for row in ROWS if all(word in row[0] for word in args.words)]
    ratios = report(rows, args.seconds)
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
