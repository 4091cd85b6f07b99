import json
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import nnlite as nn
from nnlite.files import atomic

X = np.random.default_rng(0).standard_normal((2, 5, 3))


def network(dtype="float32"):
    return nn.Sequential(
        nn.Standardize(3, dtype).fit(X),
        nn.Sequential(nn.GRU(3, 4, 2, True, dtype, dropout=0.1), nn.LastStep()),
        nn.Linear(8, 2, bias=False, dtype=dtype),
    )


@pytest.fixture
def path(tmp_path):
    network().save(tmp_path / "net.npz")
    return tmp_path / "net.npz"


def rewrite(path, header=None, **changes):
    with np.load(path) as file:
        entries = dict(file) | changes
    text = json.dumps(json.loads(entries["nnlite.json"].tobytes()) | (header or {}))
    entries["nnlite.json"] = np.frombuffer(text.encode(), np.uint8)
    np.savez(path, **{name: array for name, array in entries.items() if array is not None})


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_round_trip(dtype, tmp_path):
    net = network(dtype)
    net.save(tmp_path / "new" / "model")  # the name is kept, and the folder is made
    again = nn.load(tmp_path / "new" / "model")
    assert repr(again) == repr(net)
    assert_array_equal(again(X, [5, 2]), net(X, [5, 2]))


def test_the_file_names_the_grus_convention(path):
    with np.load(path) as file:
        assert b'"reset_gate": "after the recurrent product"' in file["nnlite.json"].tobytes()


def test_transposed_weights_round_trip(path):
    layer, weight = nn.Linear(3, 3, bias=False), np.arange(9.0).reshape(3, 3).T
    layer.load_state_dict({"weight": weight})
    layer.save(path)
    assert_array_equal(nn.load(path).params["weight"], weight)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"net/2.weight": None}, r"2\.weight is missing"),
        ({"net/9.bias": np.zeros(2)}, r"9\.bias is not one of its weights"),
        ({"net/2.weight": np.zeros((8, 2))}, r"2\.weight must have shape \(2, 8\); got \(8, 2\)"),
        ({"net/2.weight": np.full((2, 8), np.nan)}, r"2\.weight has nan"),
        ({"net/2.weight": np.array([os.getcwd], object)}, "damaged"),
        ({"header": {"format": 99}}, "newer nnlite"),
        ({"header": {"net": {"layer": "eval", "config": {}}}}, "uses the layer eval"),
        ({"header": {"net": 7}}, "damaged"),
    ],
)
def test_a_wrong_file_is_refused_by_name(path, changes, message):
    rewrite(path, **changes)
    with pytest.raises(nn.NnliteError, match=f"net.npz: .*{message}"):
        nn.load(path)


def test_a_failed_load_changes_nothing():
    net = network()
    weights = {name: w + 1 for name, w in net.state_dict().items()} | {"2.weight": np.zeros(3)}
    with pytest.raises(nn.NnliteError):
        net.load_state_dict(weights)
    assert_array_equal(net(X), network()(X))


@settings(max_examples=10 * settings().max_examples)
@given(place=st.floats(0, 1, exclude_max=True), flip=st.integers(0, 255))
def test_damage_is_refused_or_harmless(path, place, flip):
    data = bytearray(path.read_bytes())
    at = int(place * len(data))
    data[at] ^= flip
    (damaged := path.with_name("damaged.npz")).write_bytes(data if flip else data[:at])
    try:
        net = nn.load(damaged)
    except nn.NnliteError as error:
        assert "damaged.npz" in str(error)
    else:
        assert_array_equal(net(X), network()(X))


def test_a_full_disk_leaves_the_earlier_file_whole(path):
    before = path.read_bytes()
    with pytest.raises(nn.NnliteError, match="No space left"), atomic(path) as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
