"""`nnlite demo machine`: train on a synthetic site, and report the hours of a new recording."""

from functools import partial

from .. import progress
from ..files.clock import Clock
from ..report import Report
from . import figures
from .evaluation import evaluate, timelines
from .hours import Hours
from .states import STATES
from .synthetic import synthesize
from .training import train


def demo(seed: int = 0) -> Report:
    """Scores on unheard synthetic recordings, and the hours report of one, under `hours`."""
    progress.say("training on a synthetic site with four kinds of engine")
    model = train(synthesize(recordings=16, seconds=30, seed=seed), seed=seed, epochs=15)
    unheard = synthesize(recordings=4, seconds=180, seed=seed + 1)
    scores = evaluate(model, unheard)
    shown = unheard[0]
    hours = Hours(model, Clock([shown.source.path]), long_idle=15)
    report = hours.report(hours.add_source(shown.source))
    found, _ = timelines(model, shown, None)
    lanes = {name: found[name] for name in ("model", "loudness only")}
    return Report(
        scores | {"data": "synthetic", "hours": report},
        f"Synthetic data: four unheard recordings of engines.\n{scores.text}\n\n"
        f"The hours of the synthetic {shown.machine}:\n\n{report.text}",
        {"timeline": partial(figures.against_truth, shown.spans, lanes, {s: s for s in STATES})},
    )
