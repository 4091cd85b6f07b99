"""nnlite.quantize against the float network."""

import pickle

import networks
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from networks import noise, scaler

import nnlite as nn
from nnlite import NnliteError


def error(net, x, lengths=None):
    """The largest difference from floats, as a share of the largest output."""
    expected, y = net(x, lengths), nn.quantize(net)(x, lengths)
    assert (y.shape, y.dtype) == (expected.shape, np.float32)
    return np.abs(y - expected).max() / np.abs(expected).max()


@pytest.mark.parametrize("build", [*networks.CAUSAL, networks.two_way])
def test_every_layer_is_near_its_float_version(build):
    net, shape = build()
    assert error(net, noise(3, 40, *shape)) < 0.02


@pytest.mark.parametrize("build", [networks.temporal, networks.flattened, networks.two_way])
def test_sequences_of_different_lengths(build):
    net, shape = build()
    assert error(net, noise(4, 30, *shape), [30, 0, 1, 17]) < 0.02


@given(st.sampled_from([nn.LSTM, nn.GRU]), st.integers(1, 70), st.integers(1, 70))
def test_recurrent_layers_of_any_size(kind, inputs, hidden):
    assert error(kind(inputs, hidden), noise(2, 20, inputs)) < 0.03


@pytest.mark.parametrize("build", networks.CAUSAL)
def test_every_instruction_set_gives_the_same_bits(build, isa):
    net, shape = build()
    x = networks.hard_floats(shape)
    y = nn.quantize(net).stream().finish(x)
    nn.kernels.use("baseline")
    np.testing.assert_array_equal(y, nn.quantize(net).stream().finish(x))


@pytest.mark.parametrize("build", [networks.spectral, networks.temporal, networks.flattened])
def test_a_sequence_has_the_same_bits_in_any_batch(build):
    net, shape = build()
    q, x, lengths = nn.quantize(net), noise(7, 20, *shape), [20, 13, 17, 0, 20, 20, 9]
    y = q(x, lengths)
    for i, length in enumerate(lengths):
        alone = q(x[i : i + 1, :length])[0]
        np.testing.assert_array_equal(y[i, : len(alone)], alone)


@given(st.sampled_from([networks.spectral, networks.padded]), st.lists(st.integers(0, 25)))
def test_chunks_give_the_bits_of_the_whole(build, cuts):
    net, shape = build()
    q, x = nn.quantize(net), noise(25, *shape)
    stream = q.stream()
    *chunks, last = np.split(x, sorted(cuts))
    y = [*map(stream.push, chunks), stream.finish(last)]
    np.testing.assert_array_equal(np.concatenate(y), q(x[None])[0])


def test_the_integer_stream_gives_the_float_streams_values():
    net, shape = networks.spectral()
    q, x = nn.quantize(net), np.int32(noise(20, *shape) * 2**12)
    values, exponents = q.integer_stream().push(x, -12)
    expected = q.stream().push(x / 2**12)
    np.testing.assert_array_equal(np.float32(np.ldexp(values, exponents[:, None])), expected)


@pytest.mark.parametrize("size", [1e-25, 1e-6, 1, 32768, 1e25])
def test_the_error_does_not_depend_on_the_inputs_size(size):
    net = nn.Sequential(
        nn.Standardize(6),  # as it was made, with a mean of 0 and a std of 1
        nn.Conv1d(6, 16, 3, bias=False),
        nn.ReLU(),
        nn.TimePool(),
        nn.Linear(32, 4, bias=False),
    )
    assert error(net, size * noise(2, 20, 6)) < 0.01


def test_a_quiet_step_keeps_its_accuracy_after_a_loud_one():
    net = nn.Linear(20, 8, bias=False)
    x = noise(2, 20) * np.float32([[1e6], [1e-6]])
    y, expected = nn.quantize(net)(x)[1], net(x)[1]
    assert np.abs(y - expected).max() < 0.01 * np.abs(expected).max()


SIZES = np.float32([1e-7, 1e-3, 1, 1, 50, 1e6])


def test_features_in_different_units_after_standardizing():
    x = (noise(2, 50, 6) + 1000) * SIZES
    assert error(nn.Sequential(nn.Standardize(6).fit(x), nn.GRU(6, 16)), x) < 0.02


@pytest.mark.parametrize("kind", [nn.Linear, nn.LSTM])
def test_features_in_different_units_that_the_weights_make_up_for(kind):
    net = kind(6, 16)
    weights = net.state_dict()
    name = next(iter(weights))
    net.load_state_dict(weights | {name: weights[name] / SIZES})
    assert error(net, noise(2, 50, 6) * SIZES) < 0.02


def test_hidden_channels_of_different_sizes():
    """As when batch normalization has been folded into the weights."""
    net = nn.Sequential(nn.Conv1d(4, 6, 3), nn.ReLU(), nn.TimePool(), nn.Linear(12, 3))
    weights = net.state_dict()
    weights["0.weight"] = weights["0.weight"] * SIZES[:, None, None]
    weights["0.bias"] = weights["0.bias"] * SIZES
    weights["3.weight"] = weights["3.weight"] / np.tile(SIZES, 2)
    net.load_state_dict(weights)
    assert error(net, noise(2, 30, 4)) < 0.01


def test_an_outlier_is_not_clipped():
    net = nn.Sequential(scaler([5, 5], [1e-3, 1e-3]), nn.Linear(2, 8))
    assert error(net, np.float32([[5, 1e9]])) < 0.01


def test_the_longest_rows_cannot_overflow():
    net = nn.Linear(100_000, 1, bias=False)
    net.load_state_dict({"weight": np.ones((1, 100_000), np.float32)})
    assert error(net, np.full((1, 100_000), -1, np.float32)) < 0.01


@pytest.mark.parametrize(
    ("layer", "bound"), [(nn.Sigmoid(), 1e-4), (nn.Tanh(), 3.2e-4), (nn.Softmax(), 2e-4)]
)
def test_activations_are_within_their_stated_errors(layer, bound, isa):
    x = np.linspace(-20, 20, 40_000, dtype=np.float32)
    x = np.random.default_rng(0).permutation(x).reshape(-1, 4)
    assert np.abs(nn.quantize(layer)(x) - layer(x)).max() < bound


def test_small_probabilities_keep_their_order():
    p = nn.quantize(nn.Sigmoid())(np.linspace(-16, 0, 100)[:, None])
    assert (np.diff(p[:, 0]) > 0).all()


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_nothing_drifts_in_a_day_of_steps(kind):
    """The same minute over and over, at 100 steps a second."""
    net = nn.Sequential(kind(2, 4), nn.TimePool())
    minute = noise(6000, 2) + 1
    stream = nn.quantize(net).stream()
    early = stream.push(np.tile(minute, (10, 1)))[-1]
    for _ in range(24 * 60):
        late = stream.push(minute)[-1]
    np.testing.assert_allclose(late, early, atol=2e-4)
    np.testing.assert_allclose(late, net(np.tile(minute, (2, 1))[None])[0], atol=5e-3)


def test_a_cell_that_never_forgets_does_not_wrap_around():
    net = nn.LSTM(1, 1)
    net.load_state_dict({name: np.full_like(a, 20) for name, a in net.state_dict().items()})
    y = nn.quantize(net)(np.ones((1, 20_000, 1)))
    assert (y[0, 10:] == 1).all()


def test_it_keeps_the_weights_it_was_given_and_can_be_pickled():
    net, shape = networks.spectral()
    q, x = nn.quantize(net), noise(1, 9, *shape)
    expected = nn.quantize(net)(x)
    net.load_state_dict({name: 2 * array for name, array in net.state_dict().items()})
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(q))(x), expected)


def test_refusals():
    q = nn.quantize(nn.GRU(3, 4))
    with pytest.raises(NnliteError, match="x"):
        q(np.full((1, 2, 3), np.nan))
    with pytest.raises(NnliteError, match="3"):
        q(noise(1, 2, 5))
    with pytest.raises(NnliteError, match="net must be a layer"):
        nn.quantize("model.npz")
    with pytest.raises(NnliteError, match="has no C version"):
        nn.quantize(nn.RGCN(3, 4, 2))
    with pytest.raises(NnliteError, match="cannot stream"):
        nn.quantize(nn.GRU(3, 4, bidirectional=True)).stream()


def test_a_gru_that_would_saturate_is_refused():
    net = nn.GRU(3, 4)
    net.load_state_dict({name: 1000 * array for name, array in net.state_dict().items()})
    with pytest.raises(NnliteError, match="keep it in floats"):
        nn.quantize(net)(noise(1, 2, 3))
