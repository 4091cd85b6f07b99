"""Back-propagation through time by hand, against the kernel.

Writes lesson_2_bptt.png.
"""

import numpy as np

import nnlite

T, H = 12, 4
lstm = nnlite.LSTM(3, H, dtype="float64")
W_ih, W_hh, b_ih, b_hh = lstm.state_dict().values()
x = 2 * np.random.default_rng(0).standard_normal((T, 3))


def sigmoid(a):
    return 1 / (1 + np.exp(-a))


# Forward. Keep each step's values: the backward pass needs them.
h, c, tape = np.zeros(H), np.zeros(H), []
for t in range(T):
    a_i, a_f, a_g, a_o = np.split(W_ih @ x[t] + b_ih + W_hh @ h + b_hh, 4)
    i, f, g, o = sigmoid(a_i), sigmoid(a_f), np.tanh(a_g), sigmoid(a_o)
    h_prev, c_prev = h, c
    c = f * c_prev + i * g
    h = o * np.tanh(c)
    tape.append((h_prev, c_prev, i, f, g, o, c))

# Let the loss be the first unit's last output. Its gradient walks back along two roads: dh goes
# through the weights and the gates, and dc goes straight down the cell, scaled only by f.
dh, dc, dW_hh, norms = np.eye(H)[0], np.zeros(H), np.zeros_like(W_hh), []
for h_prev, c_prev, i, f, g, o, c in reversed(tape):
    norms.insert(0, np.linalg.norm(dh))
    dc = dc + dh * o * (1 - np.tanh(c) ** 2)
    da_i, da_f = dc * g * i * (1 - i), dc * c_prev * f * (1 - f)
    da_g, da_o = dc * i * (1 - g**2), dh * np.tanh(c) * o * (1 - o)
    da = np.concatenate([da_i, da_f, da_g, da_o])
    dW_hh += np.outer(da, h_prev)  # every step uses the same weights, so their gradients add up
    dh, dc = da @ W_hh, dc * f

# The kernel does the same, on whole batches and a vector of units at a time.
y, backward = lstm.forward(x[None])
dy = np.zeros_like(y)
dy[0, -1, 0] = 1
backward(dy)
difference = np.abs(lstm.grads["weight_hh_l0"] - dW_hh).max()
print(f"By hand and by the kernel, dW_hh differs by {difference:.1g}")
print(f"Against finite differences the kernel is off by {nnlite.gradcheck(lstm, x[None]):.1g}")
assert difference < 1e-12

figure = nnlite.trace(lstm, x).plot()
gradient = next(ax for ax in figure.axes if ax.get_ylabel() == "|dh|")
gradient.plot(norms, "o", label="by hand")
gradient.legend()
figure.savefig("lesson_2_bptt.png")
