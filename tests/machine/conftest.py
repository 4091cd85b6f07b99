import numpy as np
import pytest

from nnlite.tasks import machine


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A folder of synthetic recordings with timed labels."""
    folder = tmp_path_factory.mktemp("site")
    machine.synthesize(folder, recordings=16, seconds=18)
    return folder


@pytest.fixture(scope="session")
def site_model(site):
    return machine.train(site, epochs=15)


@pytest.fixture(scope="session")
def paper_model(site):
    return machine.train(site, paper=True, epochs=3)


@pytest.fixture(scope="session")
def model_file(site_model, tmp_path_factory):
    site_model.save(path := tmp_path_factory.mktemp("model") / "site.npz")
    return path


@pytest.fixture(scope="session")
def sound():
    """sound(idle=5, dead=2, ...): an unheard engine in those states, in seconds, at 8000 Hz."""
    (item,) = machine.synthesize(recordings=1, seconds=60, seed=7)
    parts = {
        s.label: item.source.samples[int(s.start * 8000) + 1 : int(s.end * 8000)]
        for s in item.spans
    }
    parts["dead"] = np.zeros(1, np.float32)

    def make(**seconds):
        return np.concatenate(
            [np.resize(parts[name], round(s * 8000)) for name, s in seconds.items()]
        )

    return make
