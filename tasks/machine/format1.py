"""Opening a machine's model that was saved in model format 1."""

from nnlite import dsp
from nnlite.modelfile import Contents

from ..pipeline.parts import Pipeline
from ..pipeline.timeline import Timeline
from ..pipeline.window_scorer import Gate, WindowScorer
from .features import checked_names, front_end, input_stages
from .model import MUFFLED_RATE, WHOLE_BAND


def upgrade(contents: Contents) -> Contents:
    """The same model, with its settings as a pipeline."""
    settings = dict(contents.settings)
    features, gate = settings["features"], settings.pop("gate")
    preset, names = dsp.Preset(**features["preset"]), checked_names(features["names"])
    pipeline = Pipeline(
        front_end(features["rate"], preset, names, features["threshold"]),
        input_stages(preset, names),
        WindowScorer(features["window"], Gate(**gate) if gate else None),
        Timeline(settings.pop("smooth")),
    )
    heard_muffled_sound = "mel" in names and not settings["training"]["paper"]
    settings |= {
        "pipeline": pipeline.settings(),
        "features": names,
        "least_rate": MUFFLED_RATE if heard_muffled_sound else WHOLE_BAND,
    }
    return contents._replace(settings=settings)
