import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import nnlite
from nnlite import GRU, LSTM, LastStep, Linear, NnliteError, Sequential

cells = pytest.mark.parametrize("kind", [LSTM, GRU])


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def close(got, expected, tolerance=1e-4):
    assert_allclose(got, expected, rtol=0, atol=tolerance * np.abs(expected).max())


@cells
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_agrees_with_pytorch(kind, dtype, isa, peers):
    stored, layer = peers(kind.__name__), kind(5, 7, 2, True, dtype)
    layer.load_state_dict(peers(f"{kind.__name__}/w"))
    state = tuple(stored["state"]) if kind is LSTM else stored["state"][0]
    y, last = layer.run(stored["x"], stored["lengths"], state)
    close(y, stored["y"])
    close(np.array(last), stored["last"])
    _, backward = layer.forward(stored["x"], stored["lengths"], state=state)
    close(backward(stored["dy"]), stored["dx"])
    expected = peers(f"{kind.__name__}/dw")
    assert list(layer.grads) == list(expected)
    for name, gradient in expected.items():
        close(layer.grads[name], gradient)


def test_gru_resets_after_the_recurrent_product():
    layer = GRU(1, 1, seed=None)
    layer.load_state_dict(layer.state_dict() | {"bias_hh_l0": [0, 0, 1]})
    assert layer(np.zeros((1, 1, 1))).item() == pytest.approx(0.231059, abs=1e-6)


@cells
def test_a_padded_batch_equals_each_sequence_alone(kind, isa):
    layer, x, dy = kind(3, 21, 2, True), noise(4, 130, 3), noise(4, 130, 42, seed=1)
    lengths = np.array([7, 130, 0, 101], np.int32)
    x[np.arange(130) >= lengths[:, None]] = np.nan  # padding is never read
    y, backward = layer.forward(x, lengths)
    dx, together = backward(dy), {name: g.copy() for name, g in layer.grads.items()}
    layer.zero_grad()
    for b, n in enumerate(lengths):
        alone, backward = layer.forward(x[b : b + 1, :n])
        assert_array_equal(y[b, :n], alone[0])
        assert_array_equal(dx[b, :n], backward(dy[b : b + 1, :n])[0])
        assert not y[b, n:].any() and not dx[b, n:].any()
    for name, gradient in together.items():
        close(layer.grads[name], gradient)


def test_an_empty_sequence_keeps_its_initial_state():
    state = noise(2, 1, 2, 4)
    _, last = LSTM(3, 4).run(noise(2, 5, 3), [0, 5], tuple(state))
    assert_array_equal(np.array(last)[:, :, 0], state[:, :, 0])
    assert LSTM(3, 4)(np.zeros((0, 5, 3))).shape == (0, 5, 4)
    assert LSTM(3, 4)(np.zeros((2, 0, 3))).shape == (2, 0, 4)


@cells
@given(cuts=st.lists(st.integers(0, 250), max_size=6))
def test_any_chunking_gives_the_same_bits(kind, isa, cuts):
    net, x = Sequential(Linear(5, 9), nnlite.Tanh(), kind(9, 70, 2), Linear(70, 3)), noise(250, 5)
    stream = net.stream()
    streamed = np.concatenate([stream.push(chunk) for chunk in np.split(x, sorted(cuts))])
    assert_array_equal(streamed, net(x[None])[0])


@cells
@pytest.mark.parametrize("hidden", [5, 31, 150])
def test_the_batchs_size_changes_no_bit(kind, hidden, isa):
    layer, x = kind(7, hidden), noise(17, 30, 7)
    y = layer(x)
    for batch in range(1, 17):
        assert_array_equal(layer(x[:batch]), y[:batch])


def test_a_stream_takes_frames_of_any_type_and_layout():
    layer, x = GRU(3, 5), np.arange(24, dtype=np.float32).reshape(8, 3)
    stream = layer.stream()
    chunks = [x[:1], x[1:2].tolist(), x[2:4].astype(">f4"), np.asfortranarray(x[4:6]), x[6:6]]
    y = [stream.push(frames=chunk) for chunk in chunks] + [stream.finish(x[6:].astype(int))]
    assert_array_equal(np.concatenate(y), layer(x[None])[0])
    with pytest.raises(NnliteError, match=r"\(time, 3\); got \(3,\)"):
        stream.push(x[0])


@cells
def test_the_state_carries_a_sequence_on(kind):
    layer, x = kind(3, 5, 2), noise(2, 10, 3)
    first, state = layer.run(x[:, :4])
    assert_array_equal(np.concatenate([first, layer.run(x[:, 4:], state=state)[0]], 1), layer(x))


def test_streams_share_nothing_and_keep_their_weights():
    net, x = Sequential(GRU(3, 5), LastStep(), Linear(5, 2)), noise(6, 3)
    one, other, expected = net.stream(), net.stream(), net(x[None])[0]
    other.push(noise(9, 3, seed=1))
    net.load_state_dict({name: 2 * w for name, w in net.state_dict().items()})
    assert_array_equal(one.push(x)[-1], expected)
    assert not np.allclose(net(x[None])[0], expected)


def test_a_stream_refuses_nan_and_goes_on():
    layer, x = LSTM(2, 3), noise(4, 2)
    stream = layer.stream()
    with pytest.raises(NnliteError, match="nan at index 1, 0"):
        stream.push([[0, 0], [np.nan, 0]])
    assert_array_equal(stream.push(x), layer(x[None])[0])
    with pytest.raises(NnliteError, match="bidirectional"):
        LSTM(2, 3, bidirectional=True).stream()


@cells
def test_last_step_is_the_final_state(kind):
    layer, x, lengths = kind(3, 5, 2, True), noise(3, 8, 3), [8, 2, 0]
    state = layer.run(x, lengths)[1]
    h = state[0] if kind is LSTM else state
    net = Sequential(layer, nnlite.Dropout(), LastStep())
    assert_array_equal(net(x, lengths), np.hstack([h[-2], h[-1]]))


@cells
def test_threads_change_no_output(kind):
    x, results = noise(9, 300, 20), []
    for threads in (1, 3):
        nnlite.set_num_threads(threads)
        net = Sequential(kind(20, 64, bidirectional=True), Linear(128, 100))
        y, backward = net.forward(x, np.arange(9) * 37)
        results.append((y, backward(np.cos(y)), net.grads))
    assert_array_equal(results[0][0], results[1][0])
    assert_array_equal(results[0][1], results[1][1])
    for name, gradient in results[0][2].items():
        close(results[1][2][name], gradient)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LSTM(3, 0), "hidden_size must be a whole number, at least 1; got 0"),
        (lambda: LSTM(3, 10**6), "at most"),
        (lambda: GRU(3, 4, dtype="int8"), "dtype"),
        (lambda: GRU(3, 4)(np.zeros((5, 3))), r"\(batch, time, 3\); got \(5, 3\)"),
        (lambda: GRU(3, 4)(np.zeros((1, 5, 3), complex)), "real numbers"),
        (lambda: GRU(3, 4)(np.zeros((2, 5, 3)), [5, 6]), "from 0 to 5; got 6 at index 1"),
        (lambda: GRU(3, 4)(np.zeros((2, 5, 3)), [5, 1.5]), "got 1.5"),
        (lambda: GRU(3, 4)(np.zeros((2, 5, 3)), [5]), r"shape \(2,\)"),
        (lambda: LSTM(3, 4).run(np.zeros((2, 5, 3)), state=np.zeros((1, 2, 4))), "pair"),
        (
            lambda: GRU(3, 4).forward(np.zeros((2, 5, 3)))[1](np.zeros((2, 4))),
            r"\(2, 5, 4\).*\(2, 4\)",
        ),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(NnliteError, match=message):
        call()
