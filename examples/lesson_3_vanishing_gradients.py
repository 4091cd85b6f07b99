# %% [markdown]
# # 3. Why gradients vanish
#
# A network can learn to use an early input only if the gradient reaches back to it. We measure how
# far it reaches in a plain recurrent network (RNN) and in an LSTM.
#
# ## A plain RNN
#
# The plain RNN is $h_t = \tanh(U x_t + W h_{t-1})$. One step back, its gradient is
#
# $$
# dh_{t-1} = W^\top ((1 - h_t^2) \odot dh_t)
# $$
#
# A hundred steps multiply by $W$ a hundred times. If that shrinks a vector a little, nothing is
# left; if it stretches it a little, the result is huge. nnlite has no such layer, so we write one.

# %%
# %matplotlib inline
import numpy as np
from matplotlib.figure import Figure

import nnlite


class PlainRNN(nnlite.Layer):
    """From (batch, time, inputs) to (batch, time, hidden). `gain` scales the initial W."""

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
                dh = da[:, t] @ W
            grads["U"] += np.einsum("bth,bti->hi", da, x)
            grads["W"] += np.einsum("bth,btk->hk", da, h[:, :-1])
            return da @ U

        return h[:, 1:], backward


T, H = 100, 32  # steps, and hidden units
x = np.random.default_rng(0).standard_normal((50, T, 1))
error = nnlite.gradcheck(PlainRNN(1, 4, gain=1), x[:2, :6])
print(f"Our backward pass is right to {error:.1g}")

# %% [markdown]
# ## An LSTM
#
# Along an LSTM's cell, one step back is only $dc_{t-1} = f \odot dc_t$. There is no matrix in it,
# and the forget gate $f$ can stay near 1. We set the gate through its bias: $\sigma(0) = 0.5$ and
# $\sigma(4) = 0.98$.


# %%
def lstm_with_forget_bias(bias):
    lstm = nnlite.LSTM(1, H)
    weights = lstm.state_dict()
    weights["bias_ih_l0"][:H] -= bias  # the input gate lets in as little as is forgotten
    weights["bias_ih_l0"][H : 2 * H] += bias
    lstm.load_state_dict(weights)
    return lstm


cells = {
    "plain RNN": PlainRNN(1, H, gain=1),
    "plain RNN, W five times as large": PlainRNN(1, H, gain=5),
    "LSTM, forget gate near 0.5": lstm_with_forget_bias(0),
    "LSTM, forget gate near 0.98": lstm_with_forget_bias(4),
}

# %% [markdown]
# ## How far the gradient reaches
#
# The backward pass tells how much the last output depends on each input. On a log scale, a constant
# factor for each step is a straight line.

# %%
figure = Figure(figsize=(8, 4.5), layout="constrained")
ax, reach = figure.subplots(), []
for name, cell in cells.items():
    y, backward = nnlite.Sequential(cell, nnlite.LastStep()).forward(x)
    norms = np.linalg.norm(backward(np.ones_like(y)).astype(float), axis=(0, 2))
    reach.append(norms[0] / norms[-1])
    print(f"{name}: the first step gets {reach[-1]:.1g} of the last step's gradient")
    ax.semilogy(norms / norms[-1], label=name)
assert reach[0] < 1e-9 and reach[1] > 1e3 and 0.01 < reach[3] < 10

ax.set(xlabel="time step", ylabel="gradient, relative to the last step's")
ax.legend()
figure.savefig("lesson_3_vanishing_gradients.png")
figure

# %% [markdown]
# The RNN's gradient vanishes or explodes. The LSTM's also vanishes while its gate is near 0.5. Its
# advantage is that the gate is an output of the network, so training can set it for each unit and
# each step.
#
# ## Exercise
#
# If the cell were the only road, the first step would get $f^{99}$ of the gradient. Work out the
# forget bias that leaves a thousandth, and try it. Then look for a `gain` at which the plain RNN's
# line is level. Does it stay level when you multiply `x` by ten?
#
# *To check your answer:* $f = 0.933$, which is a bias of 2.6. A gain of 2 levels the RNN, but only
# for these inputs: larger ones push tanh into its flat parts, and the gradient vanishes again.
