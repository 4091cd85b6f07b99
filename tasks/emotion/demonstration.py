"""`nnlite demo emotion`: the whole model against its parts, on synthetic dialogues."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from .. import progress
from ..metrics import headline
from ..report import Report, table
from . import figures
from .evaluation import evaluate, methods
from .experiments import MODELS
from .synthetic import synthesize
from .training import DEFAULT, Groundwork

PARTS = {"local_only": MODELS["Local R-GCN"], "global_only": MODELS["Global R-GCN"]}
EPOCHS = 40


def demo(seed: int = 0) -> Report:
    """Train on 300 synthetic dialogues and score 100 others, as `evaluate` does, with the local and
    the global graphs alone among the baselines. The plot shows one of the dialogues."""
    everything = synthesize(400, seed=seed)
    test = everything.select(range(300, 400))
    ground, results = Groundwork(everything.select(range(300)), None, False, seed), {}
    for name, changes in (*PARTS.items(), ("model", {})):
        model = ground.untrained(replace(DEFAULT.design, **changes), seed, {})
        ground.fit(model, EPOCHS, seed, progress.bars())
        results[name] = scores = evaluate(model, test)
    baselines = {name: headline(results[name]) for name in PARTS} | scores["baselines"]
    summary = {**scores, "baselines": baselines, "synthetic": True}
    text = (
        "Synthetic dialogues, in which a turn's emotion depends on its own words, the speaker's\n"
        "turn before, and the other speaker's latest turn. One label in twenty is random.\n"
        f"Trained on 300 dialogues and scored on 100 others:\n\n{table(methods(summary))}"
    )
    first = test.select([0])
    pictures = {"dialogue": partial(figures.dialogue, model, model.predict(first), first.label)}
    return Report(summary, text, pictures | scores.figures)
