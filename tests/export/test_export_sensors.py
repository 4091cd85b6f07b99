import numpy as np
import pytest

from nnlite import Linear, Sequential, TimePool
from nnlite.tasks import clips
from nnlite.tasks.pipeline.clip import ClipScorer, Likeliest
from nnlite.tasks.pipeline.parts import Pipeline
from nnlite.tasks.pipeline.sensors import SensorBands


@pytest.mark.parametrize(("length", "channels"), [(8, 1), (16, 3), (64, 6), (256, 2)])
def test_the_integer_sensor_bands_are_pythons(length, channels):
    names, rng = tuple("abcdef"[:channels]), np.random.default_rng(length)
    front = SensorBands(50, names, (1000.0,) * channels, (4.0,) * channels, length, length // 4)
    settings = Pipeline(front, (), ClipScorer(), Likeliest()).settings()
    net = Sequential(TimePool(), Linear(2 * front.columns, 2))
    model = clips.Model(net, {"classes": ["a", "b"], "pipeline": settings})
    sizes = np.repeat([0, 1, 20, 4], 2 * length)[:, None]  # still, gentle, violent and usual
    samples = (1003 + sizes * rng.normal(size=(len(sizes), channels))).astype(np.float32)
    samples[-length, -1] = np.nan
    for signal in (samples, samples[3 * length :][: length // 2]):
        found = model.quantized().pipeline.front.apply(signal)
        np.testing.assert_allclose(found, front.apply(signal), atol=0.25)
        assert np.nanmean(np.abs(found - front.apply(signal))) < 0.01
