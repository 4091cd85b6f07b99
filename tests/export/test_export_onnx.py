import numpy as np
import pytest
from detectors import ROOT, run

import nnlite as nn

onnx = pytest.importorskip("onnx")


def test_a_network_goes_to_onnx_and_from_there_to_c(cli, tmp_path):
    net = nn.Sequential(nn.Conv1d(3, 8, 3, padding=1), nn.ReLU(), nn.GRU(8, 6, 2), nn.Linear(6, 2))
    net.save(tmp_path / "net.npz")
    for _ in range(2):  # the second replaces the first
        assert not cli("export", tmp_path / "net.npz", "-o", tmp_path / "walk.onnx").status
    assert cli("export", tmp_path / "walk.onnx", "-o", tmp_path, "--json").json()["name"] == "walk"
    assert "passed" in run("make", "-C", tmp_path, "CFLAGS=-O0", "check", "predict")
    x = np.random.default_rng(0).standard_normal((30, 3)).round(4)
    rows = "\n".join(" ".join(map(str, step)) for step in x)
    printed = run(tmp_path / "predict", stdin=rows.encode())
    np.testing.assert_allclose(np.array(printed.split(), float), net(x[None]).ravel(), atol=1e-5)


def test_a_network_for_one_length_slides_along_the_stream(cli, tmp_path):
    front = [nn.Conv1d(3, 4, 3), nn.ReLU(), nn.MaxPool1d(2)]
    net = nn.Sequential(*front, nn.Flatten(), nn.Linear(20, 2), nn.Softmax())
    nn.to_onnx(net, tmp_path / "walk.onnx", input_shape=(1, 12, 3))
    assert not cli("export", tmp_path / "walk.onnx", "-o", tmp_path).status
    assert "passed" in run("make", "-C", tmp_path, "CFLAGS=-O0", "check", "predict")
    x = np.random.default_rng(0).standard_normal((14, 3)).round(4)
    rows = "\n".join(" ".join(map(str, step)) for step in x)
    printed = np.array(run(tmp_path / "predict", stdin=rows.encode()).split(), float)
    np.testing.assert_allclose(printed, net(np.stack([x[:12], x[2:]])).ravel(), atol=1e-5)


@pytest.mark.parametrize("task", ["vad", "spectrum", "bodyshape"])
def test_a_tasks_network_goes_to_onnx(task, cli, tmp_path):
    done = cli("export", ROOT / f"tests/data/format1/{task}.npz", "-o", tmp_path / "net.onnx")
    assert "network alone" in done.out, done.err
    onnx.checker.check_model(tmp_path / "net.onnx")


def test_an_onnx_file_replaces_none_of_another_maker_and_holds_no_integers(cli, tmp_path):
    nn.GRU(1, 1).save(tmp_path / "net.npz")
    (tmp_path / "theirs.onnx").write_bytes(b"\x08\x07\x12\x07pytorch")
    command = ["export", tmp_path / "net.npz", "-o"]
    assert "would replace" in cli(*command, tmp_path / "theirs.onnx").refusal()
    assert "--int8" in cli(*command, tmp_path / "new.onnx", "--int8").refusal()
