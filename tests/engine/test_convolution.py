"""Convolutions and pooling over time. Their equations and gradients are in test_audit.py."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from make_torch_layers import LAYERS
from numpy.testing import assert_allclose, assert_array_equal

import nnlite as nn

CHUNKS = st.lists(st.integers(0, 9), max_size=8)
PADDINGS = st.sampled_from([0, 1, 5, "causal", (0, 2)])


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def streamed(net, x, chunks):
    """x, pushed in chunks of these sizes and then the rest."""
    stream = net.stream()
    *first, rest = np.split(x, np.cumsum(chunks, dtype=int))
    return np.concatenate([*map(stream.push, first), stream.finish(rest)])


@pytest.mark.parametrize("name", LAYERS)
def test_outputs_and_gradients_are_pytorchs(name, isa, peers):
    layer, stored = LAYERS[name].ours(), peers(name)
    layer.load_state_dict(peers(f"{name}/w"))
    y, backward = layer.forward(stored["x"])
    assert_allclose(y, stored["y"], atol=1e-5)
    assert_allclose(backward(stored["dy"]), stored["dx"], atol=1e-5)
    for weight, gradient in layer.grads.items():
        assert_allclose(gradient, stored[f"dw/{weight}"], atol=2e-5)


@settings(max_examples=4 * settings().max_examples)
@given(st.tuples(st.integers(1, 4), st.integers(1, 5), PADDINGS, st.integers(1, 3)), CHUNKS)
def test_conv1d_streams_with_the_same_bits(isa, options, chunks):
    pool = nn.MaxPool1d(3, 2, zero_padding=(1, 2))
    net = nn.Sequential(nn.Conv1d(3, 19, *options), nn.Conv1d(19, 4, 2, 1, 1), pool, nn.GRU(4, 5))
    x = noise(60, 3)
    assert_array_equal(streamed(net, x, chunks), net(x[None])[0])


@given(st.integers(1, 4), st.integers(1, 4), CHUNKS)
def test_bands_and_pools_stream_with_the_same_bits(isa, frames, stride, chunks):
    steps = nn.Sequential(
        nn.FrequencyConv(2, 5, 3, 2, frames=frames), nn.Flatten(2), nn.MaxPool1d(2, stride)
    )
    pooled, x = nn.Sequential(steps, nn.TimePool()), noise(60, 9, 2)
    assert_array_equal(streamed(steps, x, chunks), steps(x[None])[0])
    so_far = streamed(pooled, x, chunks)
    assert_array_equal(so_far[-1], pooled(x[None])[0])
    assert_array_equal(so_far[3], pooled(x[None, : 3 * stride + 2])[0])


@given(st.integers(1, 70), CHUNKS)
def test_a_pool_in_parts_streams(span, chunks):
    pool, x = nn.TimePool(span), noise(60, 3)
    so_far = pool(np.tile(x, (60, 1, 1)), np.arange(1, 61))
    assert_allclose(streamed(pool, x, chunks), so_far, atol=1e-6)


def test_a_causal_stream_answers_at_once_with_the_weights_it_opened_with():
    layer, x = nn.Conv1d(3, 4, 5, padding="causal", dilation=2), noise(6, 3)
    stream, expected = layer.stream(), layer(x[None])[0]
    layer.load_state_dict(nn.Conv1d(3, 4, 5, seed=1).state_dict())
    for t in range(len(x)):
        assert_array_equal(stream.push(x[t : t + 1]), expected[t : t + 1])


@pytest.mark.parametrize("last", [nn.LastStep, nn.TimePool, lambda: nn.TimePool(span=2)])
@given(padding=PADDINGS, stride=st.integers(1, 3))
def test_each_sequence_of_a_ragged_batch_is_as_if_alone(last, padding, stride):
    front = nn.Sequential(nn.Conv1d(3, 4, 3, stride, padding), nn.Tanh(), nn.MaxPool1d(2))
    net = nn.Sequential(front, nn.GRU(4, 3, bidirectional=True), last())
    sequences = [noise(length, 3) for length in (17, 0, 1, 8, 12)]
    x, lengths = nn.pad(sequences, fill=1e6)
    assert_array_equal(net(x, lengths), np.vstack([net(each[None]) for each in sequences]))
    assert front.output_lengths(lengths).tolist() == [front(s[None]).shape[1] for s in sequences]
    assert nn.gradcheck(net, x, lengths, samples=4) < 1e-6


@pytest.mark.parametrize("loss", ["cross_entropy", "mse"])
def test_fit_takes_a_target_for_each_step_of_the_output(loss):
    net = nn.Sequential(nn.Conv1d(3, 4, 3, 2), nn.Linear(4, 2 if loss == "cross_entropy" else 1))
    x = [noise(length, 3) for length in (9, 4, 12, 7)]
    outputs = [net(sequence[None])[0] for sequence in x]
    targets = [np.arange(len(output)) % 2 for output in outputs]
    expected = nn.losses.LOSSES[loss](np.concatenate(outputs), np.concatenate(targets)).value
    history = nn.fit(net, x, targets, 1, 3, valid=(x, targets), loss=loss, lr=0)
    assert history.loss + history.valid_loss == pytest.approx([expected] * 2, 1e-5)
    with pytest.raises(nn.NnliteError, match="9 steps, for which the model gives 4, and 9 targets"):
        nn.fit(net, x, [np.zeros(len(sequence)) for sequence in x], loss=loss)
    with pytest.raises(nn.NnliteError, match=r"x\[1\] has 2 steps, too few"):
        nn.fit(nn.Sequential(net, nn.TimePool()), [x[0], x[1][:2]], [0, 1], loss=loss)


def test_trace_follows_the_shorter_sequence():
    net, x = nn.Sequential(nn.Conv1d(3, 4, 3, 2), nn.GRU(4, 5)), noise(21, 3)
    assert_allclose(nn.trace(nn.Sequential(net, nn.TimePool()), x).hidden, net(x[None])[0])


def test_threads_change_no_output(monkeypatch):
    monkeypatch.setattr(nn.threads, "WORTH_A_THREAD", 1)
    x, results = noise(4, 130, 7, 2), []
    for threads in (1, 3):
        nn.set_num_threads(threads)
        layer = nn.FrequencyConv(2, 5, 3, frames=2)
        y, backward = layer.forward(x, [130, 0, 51, 99])
        results.append((y, backward(y), layer.grads["weight"]))
    (y, dx, dw), (threaded_y, threaded_dx, threaded_dw) = results
    assert_array_equal(threaded_y, y)
    assert_array_equal(threaded_dx, dx)
    assert_allclose(threaded_dw, dw, rtol=1e-4, atol=1e-3)


def test_the_layers_save_and_load(tmp_path):
    net = nn.Sequential(
        nn.FrequencyConv(2, 3, 2, frames=3),
        nn.Flatten(2),
        nn.Conv1d(9, 4, 3, 2, (2, 1), bias=False),
        nn.Conv1d(4, 4, np.int64(2), padding=np.int64(1)),
        nn.MaxPool1d(3, 2, zero_padding=(0, 1)),
        nn.TimePool(),
    )
    net.save(tmp_path / "net.npz")
    loaded, x = nn.load(tmp_path / "net.npz"), noise(2, 15, 4, 2)
    assert_array_equal(loaded(x), net(x))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nn.FrequencyConv(3, 4, 5).stream().push(noise(40, 3)), "use Conv1d"),
        (lambda: nn.FrequencyConv(3, 4, 5)(noise(2, 40, 3), [40, 20]), "use Conv1d"),
        (lambda: nn.FrequencyConv(3, 4, 5, frames=2)(noise(40, 9, 3)), "batch, time, bands"),
        (lambda: nn.FrequencyPool().stream().push(noise(40, 3)), "use TimePool"),
        (lambda: nn.FrequencyPool()(noise(2, 40, 3), [40, 20]), "use TimePool"),
        (lambda: nn.Conv1d(3, 4, 5)(noise(2, 3, 40)), "channels last"),
        (lambda: nn.Conv1d(3, 4, 5, 2, "same"), "with a stride of 1"),
        (lambda: nn.Conv1d(3, 4, 5, padding=-1), "padding must be"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(nn.NnliteError, match=message):
        mistake()
