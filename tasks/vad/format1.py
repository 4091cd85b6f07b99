"""Opening a detector that was saved in model format 1."""

from nnlite import dsp
from nnlite.modelfile import Contents

from ..pipeline.audio import Cepstrum, Mel
from ..pipeline.events import Events
from ..pipeline.frame_scorers import FrameScorer, TwoWayScorer
from ..pipeline.inputs import Average, NoiseFloor
from ..pipeline.parts import Pipeline

TWO_WAY_GAINS = (1.0, 0.01)


def upgrade(contents: Contents) -> Contents:
    """The same detector, with its settings as a pipeline."""
    old = contents.settings
    preset, decoder = dsp.Preset(**old["preset"]), Events(**old["segmenter"])
    scorer = FrameScorer(old["delay"])
    if any(getattr(layer, "bidirectional", False) for _, layer in contents.net.walk()):
        scorer = TwoWayScorer(old["delay"], TWO_WAY_GAINS)
    if old["floor"]:
        inputs = Average(old["step"]), NoiseFloor(dsp.FloorRates(**old["floor"]))
        pipeline = Pipeline(Mel(old["rate"], preset), inputs, scorer, decoder)
    else:
        pipeline = Pipeline(Cepstrum(old["rate"], preset), (), scorer, decoder)
    settings = {
        "classes": [old["label"]],
        "pipeline": pipeline.settings(),
        "training": old.get("training", {}),
    }
    return contents._replace(settings=settings)
