# %% [markdown]
# # 2. Back-propagation through time
#
# A recurrent layer uses the same weights at every step. To train it, we need to know how the loss
# depends on each weight through all the steps. That is the chain rule, applied from the last step
# back to the first. We do it by hand for a small LSTM, and check against the kernel.

# %%
# %matplotlib inline
import numpy as np

import nnlite

T, H = 12, 4  # steps, and hidden units
lstm = nnlite.LSTM(3, H, dtype="float64")
W_ih, W_hh, b_ih, b_hh = lstm.state_dict().values()
x = 2 * np.random.default_rng(0).standard_normal((T, 3))


def sigmoid(a):
    return 1 / (1 + np.exp(-a))


# %% [markdown]
# ## Forward
#
# The LSTM keeps a memory, the cell $c$. Three gates between 0 and 1 control it: $f$ is how much of
# the cell stays, $i$ how much of the candidate $g$ comes in, and $o$ how much shows in the output.
#
# $$
# c_t = f \odot c_{t-1} + i \odot g, \qquad h_t = o \odot \tanh(c_t)
# $$
#
# We keep each step's values on a *tape*, because the backward pass needs them. That is why training
# takes more memory for longer sequences, and prediction does not.

# %%
h, c, tape = np.zeros(H), np.zeros(H), []
for t in range(T):
    a_i, a_f, a_g, a_o = np.split(W_ih @ x[t] + b_ih + W_hh @ h + b_hh, 4)
    i, f, g, o = sigmoid(a_i), sigmoid(a_f), np.tanh(a_g), sigmoid(a_o)
    h_prev, c_prev = h, c
    c = f * c_prev + i * g
    h = o * np.tanh(c)
    tape.append((h_prev, c_prev, i, f, g, o, c))

# %% [markdown]
# ## Backward
#
# Let the loss be the first unit's last output, and write `dh` for the loss's gradient by `h`. Each
# line below undoes one line above. It needs only two slopes: a sigmoid with the value $s$ has the
# slope $s(1 - s)$, and a tanh with the value $g$ has $1 - g^2$.
#
# The gradient walks back along two roads. `dh` goes through the gates and the weights, and `dc`
# goes straight down the cell, scaled only by $f$.

# %%
dh, dc = np.eye(H)[0], np.zeros(H)
dW_hh, norms = np.zeros_like(W_hh), []
for h_prev, c_prev, i, f, g, o, c in reversed(tape):
    norms.insert(0, np.linalg.norm(dh))
    dc = dc + dh * o * (1 - np.tanh(c) ** 2)
    da_i = dc * g * i * (1 - i)
    da_f = dc * c_prev * f * (1 - f)
    da_g = dc * i * (1 - g**2)
    da_o = dh * np.tanh(c) * o * (1 - o)
    da = np.concatenate([da_i, da_f, da_g, da_o])
    dW_hh += np.outer(da, h_prev)  # every step uses the same weights, so their gradients add up
    dh = da @ W_hh
    dc = dc * f

# %% [markdown]
# ## Two checks
#
# The kernel does [the same](../docs/formulas.md#lstm), on whole batches. But two programs can share
# a mistake, so `gradcheck` also nudges the weights and measures how the output moves.

# %%
y, backward = lstm.forward(x[None])
dy = np.zeros_like(y)
dy[0, -1, 0] = 1
backward(dy)
difference = np.abs(lstm.grads["weight_hh_l0"] - dW_hh).max()
print(f"By hand and by the kernel, dW_hh differs by {difference:.1g}")
print(f"Against finite differences the kernel is off by {nnlite.gradcheck(lstm, x[None]):.1g}")
assert difference < 1e-12

# %% [markdown]
# `trace` draws the kernel's own tape, and our gradient lies on its curve. Read from right to left,
# the gradient shrinks at every step. [Lesson 3](lesson_3_vanishing_gradients.py) asks why.

# %%
figure = nnlite.trace(lstm, x).plot()
gradient = next(ax for ax in figure.axes if ax.get_ylabel() == "|dh|")
gradient.plot(norms, "o", label="by hand")
gradient.legend()
figure.savefig("lesson_2_bptt.png")
figure

# %% [markdown]
# ## Exercise
#
# Extend the backward loop to compute `dW_ih` and `db_ih`. You will have to add something to the
# tape. Then make a classic mistake on purpose: use the step's own `h` in place of `h_prev` for
# `dW_hh`. Would the shapes have told you?
#
# *To check your answer:* compare with `lstm.grads["weight_ih_l0"]` and `lstm.grads["bias_ih_l0"]`.
# They should agree to 1e-12.
