import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import nnlite
from nnlite.tasks.cli import main

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=int(os.environ.get("NNLITE_EXAMPLES", "15")),
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(params=nnlite.kernels.AVAILABLE)
def isa(request):
    """Runs a test on every instruction set that this machine has."""
    before = nnlite.kernels.current()
    nnlite.kernels.use(request.param)
    yield request.param
    nnlite.kernels.use(before)


@pytest.fixture(autouse=True)
def restore_threads():
    before = nnlite.get_num_threads()
    yield
    nnlite.set_num_threads(before)


@pytest.fixture(scope="session")
def real_data():
    """The folder of public recordings and tables, which is not part of the project."""
    folder = Path(os.environ.get("NNLITE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set NNLITE_DATA to run the tests on real data")
    return folder


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def refusal(self):
        """The one line that a user's mistake gives."""
        assert self.status == 2, self
        return self.err.splitlines()[-1]


@pytest.fixture
def cli(capsys):
    """cli("vad", "train", ...) runs the command in this process."""

    def run(*words):
        capsys.readouterr()
        return Outcome(main([str(word) for word in words]), *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def peers():
    """peers("LSTM/w") gives the stored values under that prefix; see the scripts in data/."""
    values = {}
    for name in ("peers.npz", "torch_layers.npz"):
        with np.load(Path(__file__).parent / "data" / name) as file:
            values.update(file)
    return lambda prefix: {
        name.removeprefix(f"{prefix}/"): array
        for name, array in values.items()
        if name.startswith(f"{prefix}/")
    }
