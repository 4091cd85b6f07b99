"""Format 1 spectrum models as pipelines. They have no limiter, and count no 0 Hz carrier."""

import numpy as np

from nnlite.modelfile import Contents

from ..model import paper_of
from ..pipeline.radio import ChannelLags, LagFeatures, Lags, Scaler
from .calibration import assemble, step_count
from .model import with_threshold


def upgrade(contents: Contents) -> Contents:
    """The same model, with the same answers, in the present format."""
    settings, arrays = dict(contents.settings), dict(contents.arrays)
    samples, level, scores = settings["samples"], settings["noise_level"], arrays["noise_scores"]
    if settings["paper"]:
        pipeline = paper_of("spectrum").assemble(samples, settings["snr"], level)
        scores = np.maximum(scores, 0)
    else:
        steps = step_count(samples)
        front: Lags | ChannelLags = Lags(samples // steps, limit=None)
        if settings["channel"]:
            low, high = settings["channel"]
            front = ChannelLags(front.block, low, high, relative=not settings["calibrated"])
        scaler = Scaler(tuple(arrays.pop("centre").tolist()), tuple(arrays.pop("scale").tolist()))
        pipeline = assemble(front, LagFeatures(), scaler, steps, level)
    model = with_threshold(contents.net, pipeline, settings, arrays, scores)
    return contents._replace(settings=model.settings, arrays=model.arrays)
