"""`nnlite demo clips`: train on synthetic sounds, and score on new ones."""

from .. import progress
from ..report import Report
from .evaluation import evaluate
from .synthetic import synthesize
from .training import train


def demo(seed: int = 0) -> Report:
    """Scores and the confusion matrix on synthetic clips that training did not see."""
    progress.say("training on 200 synthetic clips of five sounds")
    model = train(synthesize(200, seed=seed), seed=seed, epochs=6)
    scores = evaluate(model, synthesize(200, seed=seed + 1))
    text = f"Synthetic data: 200 unheard clips of five sounds.\n{scores.text}"
    return Report(scores | {"data": "synthetic"}, text, scores.figures)
