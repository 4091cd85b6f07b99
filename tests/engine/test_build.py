"""What the compiled modules must not do to a machine or a process."""

import os
import platform
import re
import shutil
import subprocess
import sys
import tomllib
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from packaging.requirements import Requirement

import nnlite as nn
from nnlite import dsp


def python(code, **environment):
    command = [sys.executable, "-P", "-c", code]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | environment, timeout=60
    )


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("objdump"), reason="x86 only"
)
@pytest.mark.parametrize("package", ["nnlite.kernels", "nnlite.dsp.kernels"])
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_the_baseline_holds_no_avx(package, precision):
    path = import_module(f"{package}._baseline_{precision}").__file__
    code = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", path], text=True)
    assert re.search(r"\smulp[sd]\s", code)
    assert not re.search(r"%[yz]mm|:\s+v[a-z0-9]+\s", code)


def test_the_instruction_set_can_be_forced():
    code = "import nnlite; print(nnlite.kernels.current())"
    assert python(code, NNLITE_ISA="baseline").stdout == "baseline\n"
    assert "must be one of 'baseline'" in python(code, NNLITE_ISA="mmx").stderr


def test_subnormals_are_flushed_inside_a_kernel_and_only_there(isa):
    tiny, layer = np.float32([[1e-39]]), nn.Linear(1, 1, bias=False)
    layer.load_state_dict({"weight": [[1]]})
    assert layer(tiny) == 0
    nn.fit(nn.Sequential(nn.LSTM(1, 2), nn.LastStep()), np.ones((2, 3, 1)), [0, 1], epochs=1)
    dsp.mfcc(np.zeros(999), 16000)
    with pytest.raises(nn.NnliteError):
        nn.LSTM(1, 2).stream().push([[np.nan]])
    assert (tiny / 2).view(np.int32) > 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_fork_after_use():
    code = """
import os, numpy as np, nnlite
nnlite.set_num_threads(2)
layer, x = nnlite.LSTM(30, 64), np.ones((8, 300, 30))
y = layer(x)
if not os.fork():
    os._exit(int(not np.array_equal(layer(x), y)))
print(os.wait()[1])
"""
    assert python(code).stdout == "0\n"


def test_numpy_is_the_only_import():
    code = "import sys, nnlite.dsp, nnlite.tasks.vad.model; print(*sys.modules)"
    loaded = set(python(code).stdout.split())
    assert "numpy" in loaded
    assert not loaded & {"scipy", "soundfile", "soxr", "tqdm", "matplotlib", "charset_normalizer"}


def strange_arrays(dtypes=("float32", "float64", "intp", "uint8", "complex64")):
    return st.builds(
        lambda shape, dtype, value: np.full(shape, value).astype(dtype),
        array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4),
        st.sampled_from(dtypes),
        st.integers(0, 3),
    )


ARGUMENTS = st.one_of(
    strange_arrays(),
    strange_arrays(["float32"]),
    st.sampled_from([None, -1, 0, 1, 2, 4, 2**40, 0.5, np.nan, "relu", "energy", (2, 3)]),
)
LAYERS = [
    nn.LSTM(2, 3),
    nn.GRU(1, 2, 2, True),
    nn.Linear(2, 3),
    nn.RGCN(2, 3, 2),
    nn.FrequencyConv(2, 3, 2),
    nn.FrequencyPool(),
    nn.Softmax(),
    nn.ReLU(),
    nn.Standardize(2),
    nn.LastStep(),
    nn.Flatten(),
    nn.Dropout(),
    nn.Conv1d(2, 3, 2, 2, 1),
    nn.TimePool(),
    nn.MaxPool1d(2, zero_padding=(1, 1)),
]
PUBLIC = [
    *(getattr(dsp, name) for name in dsp.__all__ if name.islower()),
    *nn.losses.LOSSES.values(),
    *LAYERS,
    *(layer.forward for layer in LAYERS),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "function", PUBLIC, ids=lambda f: getattr(f, "__qualname__", type(f).__name__)
)
@given(data=st.data())
def test_public_calls_refuse_nonsense_clearly(function, data):
    for count in (1, 2, 3):
        arguments = data.draw(st.lists(ARGUMENTS, min_size=count, max_size=count))
        try:
            function(*arguments)
        except nn.NnliteError as error:
            assert ":" in str(error)
        except TypeError as error:
            assert "positional argument" in str(error)


@settings(max_examples=5 * settings().max_examples)
@given(st.lists(ARGUMENTS, min_size=10, max_size=10))
def test_the_kernels_check_their_own_arguments(arguments):
    """The private entry points may raise anything, but must not crash the process."""
    dtype, refused = np.dtype("float32"), 0
    for module in (nn.kernels.engine(dtype), dsp.kernels.compiled(dtype)):
        for name, entry in vars(module).items():
            for count in (
                range(11) if callable(entry) and name[0] != "_" and name != "empty" else ()
            ):
                refused += 1
                with suppress(TypeError, ValueError, LookupError, OverflowError, MemoryError):
                    entry(*arguments[:count])
                    refused -= 1
    assert refused


def test_the_plot_extra_excludes_a_matplotlib_that_cannot_load_with_numpy_2():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    (matplotlib,) = map(Requirement, project["project"]["optional-dependencies"]["plot"])
    assert list(matplotlib.specifier.filter(["3.8.3", "3.8.4"])) == ["3.8.4"]
