from pathlib import Path

import pytest

from nnlite import tasks
from nnlite.tasks import vad
from nnlite.tasks.files.audio import write_wav

SAVED = Path(__file__).parents[1] / "data" / "format1" / "vad.npz"


@pytest.fixture(scope="session")
def model_file():
    """The default detector, trained on the synthetic barn."""
    return SAVED


@pytest.fixture(scope="session")
def model():
    return tasks.load(SAVED)


@pytest.fixture(scope="session")
def clip():
    return vad.synthesize(1, seconds=12, snr=10, seed=77)[0]


@pytest.fixture
def barn(tmp_path):
    """A folder of ten labelled clips."""
    for i, (samples, rate, events) in enumerate(vad.synthesize(10, seconds=5, snr=10, seed=5)):
        write_wav(tmp_path / "barn" / f"{i}.wav", samples, rate)
        rows = "".join(f"{start}\t{end}\t{label}\n" for start, end, label in events)
        (tmp_path / "barn" / f"{i}.txt").write_text(rows)
    return tmp_path / "barn"


@pytest.fixture
def brief(monkeypatch):
    """Epochs of a few batches."""
    monkeypatch.setattr("nnlite.tasks.vad.recipe.BATCHES", 40)
