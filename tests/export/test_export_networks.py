import re
import subprocess

import numpy as np
import pytest
from detectors import SANITIZED, run

import nnlite as nn
from nnlite.tasks.export import export

NETWORKS = {
    "recurrent": (
        nn.Sequential(
            nn.Standardize(3).fit(np.arange(12).reshape(4, 3)),
            nn.Sequential(nn.LSTM(3, 9, 2), nn.Dropout()),
            nn.GRU(9, 5),
            nn.LastStep(),
            nn.Linear(5, 3, bias=False),
            nn.Softmax(),
        ),
        (3,),
    ),
    "along frequency": (
        nn.Sequential(
            nn.FrequencyConv(2, 3, 3, 2, frames=2),
            nn.Tanh(),
            nn.Linear(3, 4),
            nn.Softmax(),
            nn.Flatten(2),
            nn.Linear(12, 2, dtype="float64"),
            nn.Sigmoid(),
        ),
        (7, 2),
    ),
    "along time": (
        nn.Sequential(
            nn.Conv1d(2, 5, 3, padding=1),
            nn.ReLU(),
            nn.Conv1d(5, 4, 3, stride=2, padding=2, dilation=2),
            nn.GRU(4, 3),
        ),
        (2,),
    ),
}


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("name", NETWORKS)
def test_any_causal_network_at_any_length(name, int8, tmp_path):
    net, shape = NETWORKS[name]
    export(net, tmp_path, int8=int8, shape=shape)
    run("make", "-C", tmp_path, SANITIZED, "predict")
    x = np.random.default_rng(0).standard_normal((700, *shape)).round(4)
    rows = ["\n".join(", ".join(map(str, step.ravel())) for step in part) for part in (x, x[:2])]
    printed = run(tmp_path / "predict", stdin="\n\n".join(rows).encode())  # an empty line resets
    python = nn.quantize(net) if int8 else net
    expected = np.concatenate([python.stream().finish(part) for part in (x, x[:2])])
    found = np.array(printed.split(), np.float32)
    np.testing.assert_allclose(found, expected.ravel(), rtol=0, atol=0 if int8 else 1e-5)
    bad = subprocess.run([tmp_path / "predict"], input=b"\nnan x\n", capture_output=True)
    assert (bad.returncode, b"line 2" in bad.stderr) == (2, True)


def test_the_integer_step(tmp_path):
    net = nn.Sequential(nn.GRU(2, 3), nn.Linear(3, 1))
    export(net, tmp_path, int8=True)
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "model.h"\n'
        "int main(void) {\n"
        "    static model_state state;\n"
        "    int32_t x[2] = {16384, -8192}, y[1];\n"
        "    model_reset(&state);\n"
        '    if (model_step_int(&state, x, 15, y, 20)) printf("%ld", (long)y[0]);\n'
        "    return model_finish_int(&state, y, 20);\n"
        "}\n"
    )
    run("cc", "main.c", "model.c", cwd=tmp_path)  # without libm
    expected = nn.quantize(net).stream().push([[0.5, -0.25]]).item()
    assert int(run(tmp_path / "a.out")) / 2**20 == pytest.approx(expected, abs=2**-20)


def test_the_self_test_notices_a_changed_weight(tmp_path):
    export(nn.Linear(2, 2), tmp_path)
    data = tmp_path / "model_data.h"
    data.write_text(re.sub(r"(bias\[2\] = \{\s+)", r"\g<1>0.01f + ", data.read_text()))
    done = subprocess.run(["make", "-C", tmp_path, "check"], capture_output=True, text=True)
    assert done.returncode and "FAILED" in done.stdout


def test_a_convolution_along_frequency_leaves_the_shape_open(cli, tmp_path):
    nn.Sequential(nn.Standardize(2), nn.FrequencyConv(2, 3, 3)).save(tmp_path / "net.npz")
    assert "--shape" in cli("export", tmp_path / "net.npz", "-o", tmp_path / "c").refusal()
    assert not cli("export", tmp_path / "net.npz", "-o", tmp_path / "c", "--shape", "5,2").status
