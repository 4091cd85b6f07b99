"""`nnlite demo`: the whole way from labelled clips to detected calls, on a synthetic barn."""

from functools import partial

from .. import progress
from ..files.labels import Span
from ..files.sources import Signal
from ..report import Report
from . import figures
from .evaluation import evaluate
from .synthetic import synthesize
from .training import train


def demo(seed: int = 0) -> Report:
    """Train on synthetic clips, and score on others with other fans. `plot()` shows one."""
    progress.say("synthesising a barn: calls at 0 dB over fans, and clanks that are no calls")
    clips = synthesize(60, seed=seed)
    model = train(clips[:40], epochs=2, seed=seed)
    scores = evaluate(model, clips[40:])
    samples, rate, truth = clips[40]
    source, found = Signal(samples, rate, "synthetic barn"), model.detect(samples, rate)
    calls = ", ".join(f"{start:.2f}-{end:.2f}" for start, end, _ in found)
    text = f"Synthetic data, unheard in training: {scores}\n\nCalls in the first clip (s): {calls}"
    plot = partial(figures.detection, model, source, found, [Span(*span) for span in truth])
    return Report(scores, text, {"detection": plot})
