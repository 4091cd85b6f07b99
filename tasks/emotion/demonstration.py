"""`nnlite demo emotion`: the whole model against its parts, on synthetic dialogues."""

from functools import partial
from typing import Any

from .. import progress
from ..metrics import beside_baselines, headline
from ..report import Report
from . import figures
from .evaluation import evaluate
from .model import Model
from .synthetic import synthesize
from .training import Trainer

EPOCHS = 40


def demo(seed: int = 0) -> Report:
    """Train on 300 synthetic dialogues and score 100 others, as `evaluate` does, with the local and
    the global graphs alone among the baselines. The plot shows one of the dialogues."""
    everything = synthesize(400, seed=seed)
    trainer = Trainer(everything.select(range(300)), None, seed)
    test = everything.select(range(300, 400))

    def trained(**design: Any) -> Model:
        model = trainer.untrained(seed, {}, **design)
        trainer.fit(model, EPOCHS, seed, progress.bars())
        return model

    parts = {
        "local_only": headline(evaluate(trained(base="none", global_width=0), test)),
        "global_only": headline(evaluate(trained(base="none", local_width=0), test)),
    }
    model = trained()
    scores = evaluate(model, test)
    baselines = parts | scores["baselines"]
    results = scores | {"baselines": baselines, "synthetic": True}
    text = (
        "Synthetic dialogues, in which a turn's emotion depends on its own words, the speaker's\n"
        "turn before, and the other speaker's latest turn. One label in twenty is random.\n"
        "Trained on 300 dialogues and scored on 100 others:\n\n"
        f"{beside_baselines(scores, baselines)}"
    )
    picture = partial(figures.dialogue, model, test, model.predict(test), test.turns[0])
    return Report(results, text, {"dialogue": picture} | scores.figures)
