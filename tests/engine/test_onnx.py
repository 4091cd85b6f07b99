"""ONNX in and out. The stored graphs, and their outputs, come from PyTorch and Keras."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import nnlite as nn
from nnlite.onnx import per_step

DATA = Path(__file__).parents[1] / "data"


def noise(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def run(path, x):
    return ReferenceEvaluator(str(path)).run(None, {"x": x})[0]


def two_way():
    return nn.LSTM(3, 4, 2, bidirectional=True)


CHAINS = {
    "dense": lambda: [nn.Standardize(3).fit(noise(9, 3)), nn.Linear(3, 4, False), nn.Softmax()],
    "convolutions": lambda: [nn.Conv1d(3, 4, 3, 2, (3, 1), 2), nn.Tanh(), nn.MaxPool1d(3, 2)],
    "padded pool": lambda: [nn.Linear(3, 3), nn.MaxPool1d(3, 2, zero_padding=(2, 1))],
    "causal": lambda: [nn.Conv1d(3, 4, 3, padding="causal", bias=False), nn.ReLU(), nn.TimePool()],
    "gru": lambda: [nn.Dropout(), nn.Sequential(nn.GRU(3, 4, 2), nn.LastStep()), nn.Sigmoid()],
    "both ends": lambda: [two_way(), nn.LastStep(), nn.Linear(8, 2)],
    "one end": lambda: [two_way(), nn.LastStep(False)],
}
OVER_BANDS = {
    "flattened": lambda: [nn.FrequencyConv(3, 4, 3, 2, frames=3), nn.Flatten(2), nn.GRU(12, 2)],
    "in parts": lambda: [nn.FrequencyConv(3, 4, 2), nn.Flatten(2), nn.TimePool(4)],
    "pooled": lambda: [nn.FrequencyConv(3, 4, 2), nn.FrequencyPool(), nn.Flatten()],
}


@pytest.mark.parametrize("name", CHAINS | OVER_BANDS)
def test_an_export_passes_the_checker_and_agrees_at_any_size(name, tmp_path):
    net, path = nn.Sequential(*(CHAINS | OVER_BANDS)[name]()), tmp_path / "net.onnx"
    nn.to_onnx(net, path)
    onnx.checker.check_model(path, full_check=True)
    frame = (3,) if name in CHAINS else (7, 3)
    for x in (noise(1, 12, *frame), noise(3, 17, *frame)):
        assert_allclose(run(path, x), net(x), atol=1e-5)


@pytest.mark.parametrize("name", CHAINS)
def test_an_export_comes_back(name, tmp_path):
    net, x = nn.Sequential(*CHAINS[name]()), noise(2, 19, 3)
    nn.to_onnx(net, tmp_path / "net.onnx")
    nn.from_onnx(tmp_path / "net.onnx").save(tmp_path / "net.npz")
    assert_allclose(nn.load(tmp_path / "net.npz")(x), net(x), atol=1e-5)


def test_an_export_takes_another_input_shape(tmp_path):
    net, path, x = nn.Linear(3, 2, dtype="float64"), tmp_path / "net.onnx", noise(5, 3)
    nn.to_onnx(net, path, input_shape=("batch", 3))
    assert_allclose(nn.from_onnx(path)(x), net(x), atol=1e-6)
    with pytest.raises(nn.NnliteError, match="needs 3 features, and gets 4"):
        nn.to_onnx(net, path, input_shape=("batch", 4))


@pytest.mark.parametrize("shape", [3, (3,), ("batch", -1), ("batch", 2.5), ("batch", 3)])
def test_an_export_names_a_wrong_input_shape(shape, tmp_path):
    with pytest.raises(nn.NnliteError, match="input_shape"):
        nn.to_onnx(nn.GRU(3, 2), tmp_path / "net.onnx", shape)


def test_an_export_names_the_layers_that_it_cannot_write(tmp_path):
    class Leaky(nn.ReLU):
        pass

    with pytest.raises(nn.NnliteError, match="Leaky, RGCN cannot be written"):
        nn.to_onnx(nn.Sequential(nn.RGCN(2, 2, 1), Leaky()), tmp_path / "net.onnx")
    assert not list(tmp_path.iterdir())


def stored_graphs():
    for archive in sorted(DATA.glob("onnx_*.zip")):
        with zipfile.ZipFile(archive) as files:
            names = [name for name in sorted(files.namelist()) if name.endswith(".onnx")]
        yield from (pytest.param(archive, name, id=name) for name in names)


@pytest.mark.parametrize(("archive", "name"), list(stored_graphs()))
def test_real_exporters_graphs_give_their_frameworks_answers(archive, name, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    path = tmp_path / name
    if not path.with_suffix(".npz").exists():
        with pytest.raises(nn.NnliteError, match=r"(?s)(Gelu|Erf) .*two branches|reset_after"):
            nn.from_onnx(path)
        return
    net = nn.from_onnx(path)
    with np.load(path.with_suffix(".npz")) as stored:
        assert_allclose(net(stored["x"]).squeeze(), stored["y"].squeeze(), atol=1e-5)
    if name.startswith("every_step"):
        assert [layer.name for layer in net] == ["Conv1d", "ReLU", "GRU", "GRU", "Linear"]


def chain(path, *steps, shape=("batch", "time", 3)):
    """Save a graph of steps (operator, constant inputs, attributes), each fed by the last."""
    nodes, constants, x = [], [], "x"
    for i, (operator, inputs, attributes) in enumerate(steps):
        names = [value if isinstance(value, str) else f"c{i}_{k}" for k, value in enumerate(inputs)]
        for name, value in zip(names, inputs, strict=True):
            if not isinstance(value, str):
                constants.append(numpy_helper.from_array(np.asarray(value), name))
        nodes.append(helper.make_node(operator, [x, *names], [f"n{i}"], **attributes))
        x = f"n{i}"
    given = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)
    output = helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, [None] * 3)
    graph = helper.make_graph(nodes, "chain", [given], [output], constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("mine", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets), path)
    return path


DENSE = ("MatMul", [noise(3, 3)], {})
SWAP = ("Transpose", [], {"perm": [0, 2, 1]})
TIME_FIRST = ("Transpose", [], {"perm": [1, 0, 2]})
RELU = ("Relu", [], {})


def conv(size, **attributes):
    return "Conv", [noise(3, 3, size), noise(3)], attributes


def gru(*further, **attributes):
    attributes = {"hidden_size": 2, "linear_before_reset": 1} | attributes
    return "GRU", [noise(1, 6, 3), noise(1, 6, 2), *further], attributes


READABLE = {
    "same": [SWAP, conv(4, auto_pad="SAME_UPPER", strides=[2]), SWAP],
    "same, lower": [SWAP, conv(2, auto_pad="SAME_LOWER"), SWAP],
    "shift before padding": [("Sub", [noise(3)], {}), SWAP, conv(3, pads=[2, 1]), SWAP],
    "a mirrored scale": [("Mul", [-np.abs(noise(3))], {}), ("Tanh", [], {})],
    "overhang": [
        SWAP,
        RELU,
        ("MaxPool", [], dict(kernel_shape=[3], strides=[3], ceil_mode=1)),
        SWAP,
    ],
    "some features": [DENSE, RELU, ("Gather", [[2, 0]], {"axis": 2})],
    "clipped": [DENSE, ("Clip", [np.float32(-1), np.float32(0.5)], {})],
    "at least": [DENSE, ("Clip", [np.float32(0.5)], {})],
    "hard sigmoid": [DENSE, ("HardSigmoid", [], {"alpha": 0.4})],
    "backward": [TIME_FIRST, gru(direction="reverse"), ("Squeeze", [[1]], {}), TIME_FIRST],
    "batch first": [gru(layout=1), ("Squeeze", [[2]], {})],
}


@pytest.mark.parametrize("name", READABLE)
def test_rarer_nodes_are_read(name, tmp_path):
    path = chain(tmp_path / "net.onnx", *READABLE[name])
    net = nn.from_onnx(path)
    for x in (noise(2, 9, 3), noise(1, 10, 3), noise(1, 11, 3)):
        assert_allclose(net(x), run(path, x), atol=1e-5)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([DENSE, ("Add", ["x"], {})], "Add 'n1': it joins two branches"),
        ([DENSE, ("Pad", [[0, 1, 0, 0, 0, 0], np.float32(1)], {})], "other than zeros"),
        ([DENSE, ("Softmax", [], {"axis": 1})], "Softmax 'n1'"),
        ([SWAP, conv(2), ("ReduceMean", [], {"axes": [0]})], "ReduceMean 'n2': .* mixes"),
        ([("Slice", [[0], [5000], [1]], {}), DENSE], "Slice 'n0': it cuts sequences"),
        ([DENSE, ("Slice", [[-1], [-(2**62)], [1], [-1]], {})], "reorders steps"),
        ([DENSE, ("Cast", [], {"to": onnx.TensorProto.FLOAT16})], "Cast 'n1'"),
        ([("MatMul", [np.full((3, 3), np.nan, "f")], {})], "MatMul 'n0': .* nan"),
        ([SWAP, conv(3, auto_pad="SAME_UPPER", strides=[2])], "export with a fixed length"),
        ([SWAP, conv(1), ("MaxPool", [], dict(kernel_shape=[3], pads=[1, 1]))], "after a ReLU"),
        # The reference evaluator ignores these three, so it would not catch a wrong reading.
        ([TIME_FIRST, gru(activations=["HardSigmoid", "Tanh"])], "its activations"),
        ([TIME_FIRST, gru(clip=1.0)], "it clips"),
        ([TIME_FIRST, gru("", np.int32([2, 2, 2]))], "fixed lengths"),
    ],
)
def test_what_would_be_misread_is_refused(steps, message, tmp_path):
    with pytest.raises(nn.NnliteError, match=message):
        nn.from_onnx(chain(tmp_path / "net.onnx", *steps))


def test_every_unsupported_node_is_named(tmp_path):
    steps = [("Erf", [], {}), DENSE, ("Relu", [], {"domain": "mine"}), gru(linear_before_reset=0)]
    with pytest.raises(nn.NnliteError) as refusal:
        nn.from_onnx(chain(tmp_path / "net.onnx", *steps))
    _, *lines = str(refusal.value).splitlines()
    assert [line.split(":")[0].strip() for line in lines] == ["Erf 'n0'", "Relu 'n2'", "GRU 'n3'"]
    assert "reset_after=True" in lines[-1]


def test_nodes_are_named_when_the_input_is_wrong_too(tmp_path):
    path = chain(tmp_path / "net.onnx", ("Erf", [], {}), shape=(2, 3, 4, 5))
    with pytest.raises(nn.NnliteError, match=r"input 'x': its shape .*\n  Erf 'n0'"):
        nn.from_onnx(path)


def test_a_graph_that_changes_with_the_length_is_refused(tmp_path):
    path = chain(tmp_path / "net.onnx", DENSE, ("Div", ["size"], {}))
    model = onnx.load(path)
    model.graph.node.insert(0, helper.make_node("Size", ["x"], ["count"]))
    model.graph.node.insert(1, helper.make_node("CastLike", ["count", "c0_0"], ["size"]))
    onnx.save(model, path)
    with pytest.raises(nn.NnliteError, match="change with the sequence's length"):
        nn.from_onnx(path)


def test_a_wrong_reading_is_caught(tmp_path, monkeypatch):
    monkeypatch.setitem(per_step.ACTIVATIONS, "Relu", nn.Tanh)
    with pytest.raises(nn.NnliteError, match="differ from onnx's reference evaluator"):
        nn.from_onnx(chain(tmp_path / "net.onnx", DENSE, RELU))


@pytest.mark.parametrize("content", [b"", b"not a model", None])
def test_other_files_are_refused_by_name(content, tmp_path):
    if content is not None:
        (tmp_path / "net.onnx").write_bytes(content)
    with pytest.raises(nn.NnliteError, match=r"net\.onnx: .*ONNX"):
        nn.from_onnx(tmp_path / "net.onnx")


@pytest.mark.parametrize("place", ["beside", "missing", "above", "absolute", "linked"])
def test_external_weights_come_only_from_the_models_folder(place, tmp_path):
    (tmp_path / "model").mkdir()
    path, outside = chain(tmp_path / "model" / "net.onnx", DENSE), tmp_path / "weights"
    outside.write_bytes(noise(3, 3).tobytes())
    model = onnx.load(path)
    location = {"above": "../weights", "absolute": str(outside)}.get(place, "weights")
    weight = model.graph.initializer[0]
    weight.ClearField("raw_data")
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value=location)
    path.write_bytes(model.SerializeToString())
    if place == "linked":
        path.with_name("weights").symlink_to(outside)
    if place == "beside":
        shutil.copy(outside, path.parent)
        assert_allclose(nn.from_onnx(path)(np.eye(3)), noise(3, 3))
    else:
        with pytest.raises(nn.NnliteError, match="in the same folder"):
            nn.from_onnx(path)
