import numpy as np
import pytest

from nnlite.tasks import spectrum


@pytest.fixture(scope="session")
def radio(tmp_path_factory):
    """A synthetic receiver's noise and bursts, and the path of a model calibrated on the noise."""
    folder = tmp_path_factory.mktemp("radio")
    noise, bursts = spectrum.synthesize(folder)
    spectrum.train(noise=noise, samples=1024, epochs=3).save(folder / "model.npz")
    return folder / "model.npz", noise, bursts


@pytest.fixture(scope="session")
def uncalibrated():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nnlite.tasks.spectrum.training.USUAL_DECISIONS", 3000)
        return spectrum.train(samples=1024, epochs=3)


@pytest.fixture
def samples_of():
    return lambda *args: np.concatenate(list(spectrum.Capture(*args).blocks(1)))
