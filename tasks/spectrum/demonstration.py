"""The demo: calibrate on a synthetic receiver's noise, then find bursts in its capture."""

from __future__ import annotations

from tempfile import TemporaryDirectory

import numpy as np

from ..files.iq import Capture
from ..metrics import paired_events
from ..report import Report
from .evaluation import evaluate
from .prediction import predict
from .synthetic import SNRS, synthesize
from .training import train


def demo(seed: int = 0) -> Report:
    """Train and test on synthetic captures. The plot shows the intervals over a spectrogram."""
    with TemporaryDirectory() as folder:
        noise, bursts = synthesize(folder, seed)
        model = train(noise=noise, samples=1024, seed=seed)
        scores = evaluate(model, bursts)
        (scan,) = predict(model, bursts, plot=True)
        found = len(paired_events(np.array(Capture(bursts).labels()), np.array(scan.found)))
    text = (
        "Synthetic data: an 8-bit receiver with coloured, drifting noise, a DC offset and a spur.\n"
        f"Calibrated for Pf {model.pf:g} at {model.samples} samples a decision, the detector found "
        f"{found} of {len(SNRS)} bursts at {min(SNRS)} to {max(SNRS)} dB.\n\n{scores.text}"
    )
    figures = {"spectrogram": scan.plot, **scores.figures}
    return Report(scores | {"synthetic": True, "bursts_found": found}, text, figures)
