"""Sizes that nothing was tuned to: python bench/sizes.py [--count 50] [--seed 0]

Draws layers, batches and signals at random, and prints the worst ratio to the fastest peer first.
"""

import argparse
from functools import partial

import features
import numpy as np
import recurrent
from timing import report, set_threads

MAX_BYTES = 1e9 / 4  # of nnlite's tape; PyTorch takes several times as much
MAX_WORK = 1e10  # multiply-adds forward, which keeps a run to minutes


def draw(rng):
    """A case's name and its rivals, or None if it is too large."""

    def size(low, high):
        return round(np.exp(rng.uniform(np.log(low), np.log(high))))

    awkward = rng.random() < 0.3  # read-only and strided input
    if rng.random() < 0.2:
        seconds = size(100, 100_000) / 1000
        rate = int(rng.choice([2048, 8000, 11_025, 16_000, 22_050, 44_100, 48_000]))
        name = described(f"MFCC, {seconds:g} s at {rate} Hz", strided=awkward)
        return name, partial(features.mfcc, seconds, rate, awkward)
    kind, work = rng.choice(["LSTM", "GRU"]), rng.choice(["infer", "train_step"])
    inputs, hidden, steps, batch = size(1, 256), size(8, 512), size(1, 10_000), size(1, 256)
    two_way, ragged = rng.random() < 0.3, batch > 1 and rng.random() < 0.3
    lengths = np.r_[steps, rng.integers(1, steps + 1, batch - 1)] if ragged else None
    cells = steps * batch * (2 if two_way else 1)
    if (
        cells * 4 * (8 * hidden + inputs) > MAX_BYTES
        or cells * 4 * hidden * (inputs + hidden) > MAX_WORK
    ):
        return None
    name = f"{work}, {kind} {inputs}→{hidden}, {steps} x {batch}"
    sizes = str(kind), inputs, hidden, steps, batch, two_way, lengths, awkward
    name = described(name, bidirectional=two_way, ragged=ragged, strided=awkward)
    return name, partial(getattr(recurrent, work), *sizes)


def described(name, **traits):
    return ", ".join([name, *(trait for trait, present in traits.items() if present)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    set_threads(args.threads)
    rng, cases = np.random.default_rng(args.seed), []
    while len(cases) < args.count:
        case = draw(rng)
        if case is not None:
            cases.append((*case, None))
    report(cases, seconds=0.15, worst_first=True)


if __name__ == "__main__":
    main()
