import numpy as np
import pytest
from numpy.testing import assert_allclose

import nnlite as nn

X = np.random.default_rng(0).standard_normal((9, 3))


def test_the_lstms_gates_make_its_states(isa):
    lstm = nn.LSTM(3, 21, dtype="float64")
    seen = nn.trace(lstm, X)
    i, f, g, o = seen.gates.values()
    assert_allclose(seen.hidden, lstm(X[None])[0])
    assert_allclose(seen.cell, f * np.vstack([np.zeros(21), seen.cell[:-1]]) + i * g)
    assert_allclose(seen.hidden, o * np.tanh(seen.cell))
    assert not any(gradient.any() for gradient in lstm.grads.values())


def test_the_gradients_norm_is_that_of_finite_differences():
    gru, head = nn.GRU(3, 5, dtype="float64"), nn.Linear(5, 2, dtype="float64")
    seen = nn.trace(nn.Sequential(gru, nn.LastStep(), head), X[None])
    nudged = (seen.hidden[3] + 1e-6 * np.vstack([np.zeros(5), np.eye(5)]))[None]
    outputs = head(gru.run(np.tile(X[4:], (6, 1, 1)), state=nudged)[1][0])[:, 0]
    assert seen.gradient_norm[3] == pytest.approx(
        np.linalg.norm(outputs[1:] - outputs[0]) / 1e-6, 1e-4
    )
    assert seen.cell is None and set(seen.gates) == set("rzg")


def test_a_backward_cell_of_a_stack_in_time_order():
    gru = nn.GRU(3, 4, 2, True)
    assert_allclose(nn.trace(gru, X, cell=3).hidden, gru(X[None])[0, :, 4:])
    with pytest.raises(nn.NnliteError, match="from 0 to 3"):
        nn.trace(gru, X, cell=4)
    with pytest.raises(nn.NnliteError, match="no LSTM or GRU"):
        nn.trace(nn.Linear(3, 2), X)


def test_plots_are_figures_that_a_notebook_shows():
    history = nn.fit(nn.Linear(3, 3), X, X, loss="mse", valid=(X, X))
    for figure in (nn.trace(nn.GRU(3, 4), X).plot(), history.plot()):
        assert figure._repr_png_()[1:4] == b"PNG"
