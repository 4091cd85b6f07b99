import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import nnlite as nn
import nnlite.dsp


class Scale(nn.Layer):
    """A user's layer in plain NumPy; `slip` plants a mistake in its gradient."""

    per_step = True

    def __init__(self, size, slip=False):
        super().__init__({"gain": np.linspace(1, 2, size)})
        self.size, self.slip = size, slip

    def config(self):
        return {"size": self.size}

    def forward(self, x, lengths=None, rng=None):
        gain = self.params["gain"]

        def backward(dy):
            self.grads["gain"] += (dy * x).reshape(-1, self.size).sum(axis=0)
            self.grads["gain"][2] *= -1 if self.slip else 1
            return dy * gain

        return x * gain, backward


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


@given(seed=st.integers(0, 999), two_way=st.booleans(), steps=st.integers(1, 5))
def test_gradients_of_whole_networks(seed, two_way, steps):
    x, width = noise(3, steps, 6, 2, seed=seed), 5 * (1 + two_way)
    front = [nn.FrequencyConv(2, 3, 2, 2, seed=seed), nn.ReLU(), nn.Flatten(2), nn.Standardize(9)]
    cell = nn.GRU(9, 5, 2, two_way, seed=seed, dropout=0.3)
    last = nn.Sequential(*front, cell, nn.LastStep(), nn.Dropout(0.2), nn.Linear(width, 2))
    assert nn.gradcheck(last, x, [steps, 1, 0], samples=5, seed=seed) < 1e-6
    every = nn.Sequential(*front, cell, nn.Flatten(), nn.Linear(width * steps, 2, bias=False))
    assert nn.gradcheck(every, x, samples=5, seed=seed) < 1e-6


def test_gradcheck_names_the_wrong_parameter_and_leaves_the_model_alone():
    net = nn.Sequential(nn.Linear(2, 4), Scale(4, slip=True))
    before = net.state_dict()
    with pytest.raises(nn.GradientError, match=r"1\.gain at index \(2,\)"):
        nn.gradcheck(net, noise(5, 2))
    for name, weight in net.state_dict().items():
        assert weight.dtype == np.float32
        assert_array_equal(weight, before[name])
        assert not net.grads[name].any()


def test_gradcheck_refuses_nan_gradients():
    class Broken(Scale):
        def forward(self, x, lengths=None, rng=None):
            return x, lambda dy: dy * np.nan

    with pytest.raises(nn.GradientError, match="x at index"):
        nn.gradcheck(Broken(3), noise(2, 3))


def test_a_users_layer_checks_trains_saves_and_streams(tmp_path):
    net, x = nn.Sequential(Scale(3), nn.Linear(3, 1)), noise(64, 3)
    assert nn.gradcheck(net, x) < 1e-6
    history = nn.fit(net, x, x @ [1, -2, 3], epochs=100, loss="mse", lr=0.05)
    assert history.loss[-1] < 1e-3
    assert not np.allclose(net.params["0.gain"], np.linspace(1, 2, 3))
    net.save(tmp_path / "net.npz")
    with pytest.raises(nn.NnliteError, match=r"layers=\[Scale\]"):
        nn.load(tmp_path / "net.npz")
    assert_array_equal(nn.load(tmp_path / "net.npz", layers=[Scale]).stream().push(x), net(x))


def test_dropout_acts_only_with_a_generator():
    layer, x = nn.Dropout(0.25), np.ones((200, 500), np.float32)
    assert_array_equal(layer(x), x)
    rng = np.random.default_rng(0)
    first, second = layer.forward(x, rng=rng)[0], layer.forward(x, rng=rng)[0]
    assert (first == 0).mean() == pytest.approx(0.25, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.02


def test_standardize_leaves_a_constant_feature_finite():
    x = np.column_stack([noise(50) * 7 + 3, np.full(50, 0.1)])
    y = nn.Standardize(2).fit(x)(x)
    assert_allclose([y.mean(axis=0), y.std(axis=0)], [[0, 0], [1, 0]], atol=1e-5)


def test_huge_logits_give_a_finite_loss(isa):
    z = np.float32([[10000, -10000], [-10000, 10000]])
    assert nn.cross_entropy(z, [1, 1]).value == pytest.approx(10000)
    assert nn.binary_cross_entropy(z, [[0, 0], [0, 1]]).value == pytest.approx(2500)
    assert_allclose(nn.Softmax()(z), np.eye(2), atol=1e-30)
    assert_allclose(nn.Softmax(2)(np.ravel(z)), [1, 0, 0, 1], atol=1e-30)


def test_ignored_targets_have_no_loss_and_no_gradient(isa):
    z = noise(3, 2)
    for loss, targets, ignored in [
        (nn.cross_entropy, np.array([1, 0, 1]), -1),
        (nn.binary_cross_entropy, np.ones((3, 2)), np.nan),
        (nn.squared_error, np.ones((3, 2)), np.nan),
    ]:
        kept = loss(z[:2], targets[:2])
        targets[2] = ignored
        result = loss(z, targets)
        assert result.value == pytest.approx(kept.value)
        assert_allclose(result.gradient, np.vstack([kept.gradient, [0, 0]]))
        assert loss(z[2:], targets[2:]).value == 0


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_activations_hold_their_stated_error(isa, dtype):
    x = np.concatenate([np.linspace(-80, 80, 20001), np.geomspace(1e-30, 1, 500)]).astype(dtype)
    wide, bound = x.astype(np.longdouble), 1e-6 if dtype == "float32" else 1e-15
    assert_allclose(nn.Tanh()(x), np.tanh(wide), rtol=bound)
    assert_allclose(nn.Sigmoid()(x), 1 / (1 + np.exp(-wide)), rtol=bound)
    assert_allclose(
        nn.dsp.log(np.exp(x), 1e-37), np.log(np.exp(x).astype(np.longdouble)), rtol=bound
    )
    assert np.isnan(
        [kind()(np.array([np.nan], dtype)) for kind in (nn.Tanh, nn.Sigmoid, nn.ReLU)]
    ).all()


def test_activations_saturate_at_one_and_never_pass_it(isa):
    first, last = np.float32([4, 20]).view(np.int32)
    x = np.arange(first, last + 1, 3, dtype=np.int32).view(np.float32)  # every third float
    assert nn.Tanh()(x).max() == nn.Sigmoid()(x).max() == 1
    huge = np.float32([-np.inf, -1e30, 1e30, np.inf])
    assert nn.Tanh()(huge).tolist() == [-1, -1, 1, 1]
    assert_allclose(nn.Sigmoid()(huge), [0, 0, 1, 1], rtol=0, atol=1e-37)


def test_awkward_arrays_give_the_same_result_and_stay_untouched():
    net, x = nn.Sequential(nn.Linear(3, 4), nn.LSTM(4, 5)), noise(2, 6, 3).astype(np.float32)
    expected, frozen = net(x, [6, 3]), x.copy()
    frozen.flags.writeable = False
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape)
    strided = np.repeat(x, 2, axis=2)[..., ::2]
    for form in (frozen, unaligned, strided, np.asfortranarray(x), x.astype(">f4"), x.tolist()):
        for width in (np.uint8, ">i4", np.int64):
            assert_array_equal(net(form, np.array([6, 3], width)), expected)
        assert_array_equal(form, x)


def test_weights_cannot_go_stale():
    layer, x = nn.Linear(2, 2), noise(3, 2)
    first, second = nn.Sequential(layer), nn.Sequential(layer, nn.Tanh())
    before = first(x)
    with pytest.raises(ValueError, match="read-only"):
        layer.params["weight"][0, 0] = 1
    layer.state_dict()["weight"][:] = 0
    assert_array_equal(first(x), before)
    nn.fit(second, x, x, epochs=1, loss="mse")
    assert_allclose(first(x), x @ layer.params["weight"].T + layer.params["bias"], atol=1e-6)
    assert not np.array_equal(first(x), before)
    assert_array_equal(pickle.loads(pickle.dumps(first))(x), first(x))


class Sum(nn.Layer):
    """A user's container: the sum of its branches."""

    def __init__(self, *branches):
        super().__init__()
        self.branches = branches

    def children(self):
        return {str(i): branch for i, branch in enumerate(self.branches)}

    def forward(self, x, lengths=None, rng=None):
        runs = [branch.forward(x, lengths) for branch in self.branches]
        return sum(y for y, _ in runs), lambda dy: sum(backward(dy) for _, backward in runs)


def first_weights(net):
    return [next(iter(layer.params.values())).tobytes() for layer in net.trainable()]


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Linear(8, 8),
        lambda: nn.Linear(8, 8, seed=5),
        lambda: nn.LSTM(8, 8),
        lambda: nn.Conv1d(8, 8, 3),
        lambda: nn.RGCN(8, 8, 2),
        lambda: nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 8)),
        lambda: Sum(nn.GRU(8, 8), nn.GRU(8, 8)),
    ],
)
def test_like_layers_start_apart_and_repeatably(make):
    weights = first_weights(nn.Sequential(make(), make(), make()))
    assert len(set(weights)) == len(weights)
    assert weights == first_weights(nn.Sequential(make(), make(), make()))


def test_loaded_weights_are_never_drawn_again():
    first, second = nn.Linear(8, 8), nn.Linear(8, 8)
    second.load_state_dict(first.state_dict())
    assert len(set(first_weights(nn.Sequential(first, second)))) == 1


def test_training_parts_the_branches_of_a_users_container():
    net = Sum(nn.Linear(2, 2), nn.Linear(2, 2))
    nn.fit(net, noise(4, 2), noise(4, 2), epochs=1, loss="mse")
    assert len(set(first_weights(net))) == 2


def test_rgcn_starts_as_pyg_does():
    params = nn.RGCN(100, 50, 4).params
    for name in ("root", "weight"):
        assert np.abs(params[name]).max() == pytest.approx(np.sqrt(6 / 150), rel=0.01)
    assert not params["bias"].any()


@pytest.mark.parametrize("between", [Scale(4), nn.Sequential(Scale(4), nn.Tanh()), Sum(Scale(4))])
def test_last_step_takes_both_ends_after_a_users_layer(between, tmp_path):
    lstm, x, lengths = nn.LSTM(3, 2, bidirectional=True), noise(2, 5, 3), [5, 3]
    _, (h_n, _) = lstm.run(x, lengths)
    net = nn.Sequential(lstm, nn.Sequential(between, nn.LastStep()))
    assert_allclose(net(x, lengths), between(np.hstack(h_n)), rtol=1e-6)
    net[1][1].save(tmp_path / "last.npz")
    assert nn.load(tmp_path / "last.npz").config() == {"bidirectional": True, "width": 4}


@pytest.mark.parametrize("mixing", [nn.Linear(4, 4), Sum(nn.Linear(4, 6))])
def test_last_step_takes_one_end_once_the_directions_are_mixed(mixing):
    lstm, x = nn.LSTM(3, 2, bidirectional=True), noise(2, 5, 3)
    assert_array_equal(nn.Sequential(lstm, mixing, nn.LastStep())(x), mixing(lstm(x))[:, -1])


def test_a_last_step_cannot_follow_two_unlike_layers():
    last = nn.LastStep()
    nn.Sequential(nn.GRU(3, 4), last)
    with pytest.raises(nn.NnliteError, match="of its own"):
        nn.Sequential(nn.GRU(3, 2, bidirectional=True), last)
