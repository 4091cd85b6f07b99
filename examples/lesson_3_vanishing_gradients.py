"""Why gradients vanish in a plain RNN and not in an LSTM. It also shows how to write a layer.

Writes lesson_3_vanishing_gradients.png.
"""

import numpy as np
from matplotlib.figure import Figure

import nnlite


class PlainRNN(nnlite.Layer):
    """h = tanh(x U' + h_prev W'), from (batch, time, inputs) to (batch, time, hidden)."""

    def __init__(self, inputs, hidden, gain):
        weights = np.random.default_rng(0).uniform(-1, 1, (hidden, inputs + hidden)) / hidden**0.5
        super().__init__({"U": weights[:, :inputs], "W": gain * weights[:, inputs:]})

    def forward(self, x, lengths=None, rng=None):
        U, W, grads = self.params["U"], self.params["W"], self.grads
        h = np.zeros((len(x), x.shape[1] + 1, len(W)), self.dtype)
        for t in range(x.shape[1]):
            h[:, t + 1] = np.tanh(x[:, t] @ U.T + h[:, t] @ W.T)

        def backward(dy):
            da, dh = np.zeros_like(h[:, 1:]), 0
            for t in reversed(range(x.shape[1])):
                da[:, t] = (dh + dy[:, t]) * (1 - h[:, t + 1] ** 2)
                dh = da[:, t] @ W  # each step back multiplies by W and by a slope under 1
            grads["U"] += np.einsum("bth,bti->hi", da, x)
            grads["W"] += np.einsum("bth,btk->hk", da, h[:, :-1])
            return da @ U

        return h[:, 1:], backward


def lstm_with_forget_bias(bias):
    """In an LSTM each step back multiplies dc by the forget gate alone, which can stay near 1."""
    lstm = nnlite.LSTM(1, H)
    weights = lstm.state_dict()
    weights["bias_ih_l0"][:H] -= bias  # the input gate lets in as little as is forgotten
    weights["bias_ih_l0"][H : 2 * H] += bias
    lstm.load_state_dict(weights)
    return lstm


T, H = 100, 32
x = np.random.default_rng(0).standard_normal((50, T, 1))
print(
    f"The plain RNN's gradients are right to {nnlite.gradcheck(PlainRNN(1, 4, 1), x[:2, :6]):.1g}"
)

cells = {
    "plain RNN": PlainRNN(1, H, gain=1),
    "plain RNN, W five times as large": PlainRNN(1, H, gain=5),
    "LSTM, forget gate near 0.5": lstm_with_forget_bias(0),
    "LSTM, forget gate near 0.98": lstm_with_forget_bias(4),
}
figure = Figure(figsize=(8, 4.5), layout="constrained")
ax, reach = figure.subplots(), []
for name, cell in cells.items():
    # How much does the last output depend on each input? What has no gradient cannot be learnt.
    y, backward = nnlite.Sequential(cell, nnlite.LastStep()).forward(x)
    norms = np.linalg.norm(backward(np.ones_like(y)).astype(float), axis=(0, 2))
    reach.append(norms[0] / norms[-1])
    print(f"{name}: the first step gets {reach[-1]:.1g} of the last step's gradient")
    ax.semilogy(norms / norms[-1], label=name)

# The RNN's gradient vanishes or explodes. The LSTM's gate is an output that training can set.
assert reach[0] < 1e-9 and reach[1] > 1e3 and 0.01 < reach[3] < 10

ax.set(xlabel="time step", ylabel="gradient, relative to the last step's")
ax.legend()
figure.savefig("lesson_3_vanishing_gradients.png")
