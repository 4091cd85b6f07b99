"""Whether the integer C drifts: one signal over and over, early and after many hours.

python bench/day.py MODEL.npz [--hours 24]

It takes any signal model but one of clips, which gives no score until its signal ends.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nnlite import tasks
from nnlite.tasks.export import self_test
from nnlite.tasks.export.budget import RADIO_RATE
from nnlite.tasks.export.code import code_for

#: Of scores in a repeat. A noise floor's span and a network's step both divide it.
ROWS = 1200
EARLY = 2  # the repeat by which all has settled


class Repeat(NamedTuple):
    scores: np.ndarray  # (rows, classes)
    events: list[tuple[int, int, str]]  # in samples from the repeat's start


def early_and_late(model, hours: float) -> tuple[Repeat, Repeat]:
    """What the chip gives in an early repeat of the self-test's signal, and in the last."""
    code, chip = code_for(model, int8=True), model.quantized()
    front, timing = chip.pipeline.front, chip.pipeline.timing
    length = ROWS * round(timing.period * front.rate)
    probe = self_test.probe(model, code)
    pcm = np.resize(probe[: len(probe) * 9 // 10], (length, probe.shape[1]))
    samples = code.plan.samples.from_pcm(pcm)
    push, score = front.open(), chip.open_scorer()
    decode = chip.pipeline.decoder.open(timing, chip.classes)
    last, kept = max(EARLY + 1, round(hours * 3600 * (code.rate or RADIO_RATE) / length)), []
    for number in range(last + 1):
        scores = score(push(samples, False), False)
        spans = decode(scores, False)
        if number in (EARLY, last):
            times = np.round(np.array([span[:2] for span in spans]) * front.rate) - number * length
            events = [(*pair, span.label) for pair, span in zip(times.tolist(), spans, strict=True)]
            kept.append(Repeat(scores, events))
    return kept[0], kept[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--hours", type=float, default=24)
    args = parser.parse_args()
    early, late = early_and_late(tasks.load(args.model), args.hours)
    print(f"a score has moved by {np.abs(late.scores - early.scores).max():.2g} at most")
    same = "the same" if early.events == late.events else "OTHER"
    print(f"{len(early.events)} events early, and {same} ones late")


if __name__ == "__main__":
    main()
