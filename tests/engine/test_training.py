import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nnlite as nn


def classifier(seed=0):
    return nn.Sequential(nn.GRU(2, 12, seed=seed), nn.LastStep(), nn.Dropout(0.1), nn.Linear(12, 2))


def ragged(count, seed=0):
    """Sequences labelled by the sign of their first feature's sum."""
    rng = np.random.default_rng(seed)
    x = [rng.standard_normal((rng.integers(1, 9), 2)) for _ in range(count)]
    return x, [int(sequence[:, 0].sum() > 0) for sequence in x]


def test_ten_steps_follow_pytorch(isa, peers):
    stored = peers("train")
    net = nn.Sequential(
        nn.FrequencyConv(2, 3, 3, 2),
        nn.ReLU(),
        nn.FrequencyPool(),
        nn.LSTM(6, 19),
        nn.LastStep(),
        nn.Linear(19, 3),
    )
    net.load_state_dict(peers("train/w"))
    options = {"lr": 0.02, "weight_decay": 0.1, "clip": 0.2, "class_weights": stored["weights"]}
    history = nn.fit(net, stored["x"], stored["labels"], epochs=10, **options)
    assert_allclose(history.loss, stored["losses"], rtol=1e-4)


def test_learns_from_ragged_sequences():
    net, (x, labels) = classifier(), ragged(100, seed=1)
    history = nn.fit(net, *ragged(400), epochs=15, lr=0.02, schedule="cosine")
    assert (net(*nn.pad(x)).argmax(axis=1) == labels).mean() > 0.93
    assert history.lr[-1] < 1e-4 < history.lr[0]


@pytest.mark.parametrize("loss", ["cross_entropy", "bce", "mse"])
def test_padding_adds_nothing_to_a_loss_per_step(loss):
    x, _ = ragged(9)
    targets = [(sequence[:, 0] > 0).astype(int) for sequence in x]
    net = nn.Sequential(nn.LSTM(2, 3), nn.Linear(3, 2 if loss == "cross_entropy" else 1))
    outputs = np.concatenate([net(sequence[None])[0] for sequence in x])
    expected = nn.losses.LOSSES[loss](outputs, np.concatenate(targets)).value
    assert nn.fit(net, x, targets, 1, 4, loss=loss, lr=0).loss[0] == pytest.approx(expected, 1e-5)


def test_an_empty_sequence_has_no_loss():
    x, labels = ragged(5)
    net = nn.Sequential(nn.GRU(2, 3), nn.LastStep(), nn.Linear(3, 2))
    with_empty = nn.fit(net, [*x, np.zeros((0, 2))], [*labels, 1], epochs=1, lr=0)
    assert with_empty.loss == pytest.approx(nn.fit(net, x, labels, epochs=1, lr=0).loss)


def test_the_same_seed_gives_the_same_weights():
    def weights(seed):
        net = classifier()
        nn.fit(net, *ragged(50), epochs=2, batch_size=8, seed=seed)
        return net.params["0.weight_hh_l0"]

    assert_array_equal(weights(3), weights(3))
    assert not np.array_equal(weights(3), weights(4))


def test_early_stopping_restores_the_best_weights():
    (x, labels), net = ragged(60), classifier()
    opposite = (x, 1 - np.array(labels))
    history = nn.fit(net, x, labels, epochs=50, valid=opposite, patience=3, lr=0.02)
    assert len(history.loss) == history.best_epoch + 3
    now = nn.cross_entropy(net(*nn.pad(x)), opposite[1]).value
    assert now == pytest.approx(min(history.valid_loss), 1e-5)
    assert f"kept epoch {history.best_epoch}" in repr(history)


def test_ctrl_c_leaves_the_best_weights():
    (x, labels), net, seen = ragged(60), classifier(), []

    def stop(history):
        seen.append(net.state_dict())
        if len(seen) == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        nn.fit(net, x, labels, valid=(x, 1 - np.array(labels)), lr=0.02, on_epoch=stop)
    assert_array_equal(net.params["3.weight"], seen[0]["3.weight"])


def test_divergence_stops_with_advice_and_finite_weights():
    net = nn.Linear(1, 1)
    with pytest.raises(nn.NnliteError, match=r"diverged.*Lower the learning rate"):
        nn.fit(net, np.full((4, 1), 1e30), np.zeros(4), loss="mse")
    assert np.isfinite(net.params["weight"]).all()


def test_a_progress_bar_on_request(capsys):
    nn.fit(classifier(), *ragged(9), epochs=1)
    assert capsys.readouterr().err == ""
    nn.fit(classifier(), *ragged(9), epochs=1, progress=True)
    assert "training" in capsys.readouterr().err


X = np.zeros((4, 3, 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": X[:0], "labels": []}, "0 examples"),
        ({"labels": [0, 1]}, "4 examples and 2 targets"),
        ({"labels": [0, 1, 2, 0]}, "from -1 to 1; got 2"),
        ({"labels": [-1, 1, 1, -1]}, "only one class, 1"),
        ({"labels": [-1.0, 0.0, 0.0, -1.0]}, "only one class, 0"),
        ({"valid": (X, [-1, 1, 1, -1])}, "labels of valid .* only one class"),
        ({"model": nn.GRU(2, 2), "labels": [[-1, 1, 1]] * 4}, "only one class"),
        (
            {"model": nn.Linear(2, 3), "x": X[:, 0], "labels": [-1, 0, 1, 0]},
            "no example of class 2",
        ),
        ({"labels": list("abab")}, "real numbers"),
        ({"x": np.where(np.arange(2), np.nan, X)}, "nan at index 0, 0, 1"),
        ({"x": [X[0], X[0], X[0], X[0, :, :1]]}, "example 3"),
        ({"loss": "mse"}, r"shape \(4, 2\); got \(4,\)"),
        ({"loss": "hinge"}, "one of"),
        ({"patience": 2}, "needs validation"),
        ({"valid": X}, "pair"),
        ({"model": nn.Sequential(nn.GRU(2, 2))}, "add LastStep"),
        ({"model": nn.Sequential(classifier(), nn.Softmax())}, "takes logits"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(nn.NnliteError, match=message):
        nn.fit(**{"model": classifier(), "x": X, "labels": [0, 1, 0, 1]} | arguments)


def test_a_loss_given_as_a_function_ignores_padding_too():
    x, labels = [np.ones((3, 2)), np.ones((1, 2))], [[0, 1, 0], [1]]
    by_name, by_function = (
        nn.fit(nn.GRU(2, 2), x, labels, 1, loss=loss).loss
        for loss in ("cross_entropy", nn.cross_entropy)
    )
    assert by_name == by_function


def test_a_label_of_minus_one_among_all_the_classes_is_ignored():
    x, _ = ragged(5)
    net = nn.Sequential(nn.GRU(2, 2), nn.LastStep())
    ignoring = nn.fit(net, x, [0, 1, 1, 0, -1], epochs=1, lr=0)
    assert ignoring.loss == pytest.approx(nn.fit(net, x[:4], [0, 1, 1, 0], epochs=1, lr=0).loss)


@pytest.mark.parametrize(
    ("sequences", "fill", "expected"),
    [
        ([np.array([1, 2]), np.array([0.5])], 0, [[1, 2], [0.5, 0]]),
        ([np.float32([1, 2]), np.array([0.1])], 0, [[1, 2], [0.1, 0]]),
        ([np.int8([1, 2]), np.array([1000])], 0, [[1, 2], [1000, 0]]),
        ([np.array([True, False]), np.array([3])], 0, [[1, 0], [3, 0]]),
        ([np.array([1, 2]), np.array([3])], 0.5, [[1, 2], [3, 0.5]]),
        ([np.uint8([1, 2]), np.uint8([3])], -1000, [[1, 2], [3, -1000]]),
        ([[1, 2], [3]], np.nan, [[1, 2], [3, np.nan]]),
        ([[], [[1, 2]]], -1, [[[-1, -1]], [[1, 2]]]),
    ],
)
def test_pad_keeps_every_value(sequences, fill, expected):
    padded, lengths = nn.pad(sequences, fill)
    assert_array_equal(padded, np.array(expected, np.float64))
    assert lengths.tolist() == [len(sequence) for sequence in sequences]


def test_pad_does_not_broadcast():
    with pytest.raises(nn.NnliteError, match=r"sequences\[1\] has shape \(2, 1\)"):
        nn.pad([np.ones((3, 4)), np.ones((2, 1))])
