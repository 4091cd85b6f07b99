"""`nnlite demo machine`: train on a synthetic site, and report the hours of a new recording."""

from functools import partial

from .. import progress
from ..files.sources import Signal
from ..report import Report
from . import figures
from .evaluation import evaluate, timelines
from .prediction import predict
from .states import STATES
from .synthetic import synthesize
from .training import train


def demo(seed: int = 0) -> Report:
    """Scores on unheard synthetic recordings, and the hours report of one, under `hours`."""
    progress.say("training on a synthetic site with four kinds of engine")
    model = train(synthesize(recordings=16, seconds=30, seed=seed), seed=seed, epochs=15)
    unheard = synthesize(recordings=4, seconds=180, seed=seed + 1)
    scores = evaluate(model, unheard)
    source, truth, kind = unheard[0]
    assert isinstance(source, Signal)
    hours = predict(model, source, long_idle=15)
    found, _ = timelines(model, source)
    lanes = {"truth": truth, "model": found["model"], "loudness only": found["loudness only"]}
    return Report(
        scores | {"data": "synthetic", "hours": hours},
        f"Synthetic data: four unheard recordings of engines.\n{scores.text}\n\n"
        f"The hours of the synthetic {kind}:\n{hours.summary()}",
        {"timeline": partial(figures.compared, lanes, {state: state for state in STATES})},
    )
