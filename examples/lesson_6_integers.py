# %% [markdown]
# # 6. From a float network to an integer one
#
# A small chip has little flash, and often no hardware for floats. So `nnlite export --int8` turns a
# network into [integer arithmetic](../docs/integers.md). That takes three ideas: round the
# weights, round the inputs, and look the curves up in a table. We try each by hand.
#
# First we train a small GRU to tell whether a sequence's first feature sums to more than zero.

# %%
# %matplotlib inline
import numpy as np
from matplotlib.figure import Figure

import nnlite

rng = np.random.default_rng(0)
x = rng.standard_normal((1500, 20, 3))
labels = (x[:, :, 0].sum(axis=1) > 0).astype(int)
net = nnlite.Sequential(nnlite.GRU(3, 16), nnlite.LastStep(), nnlite.Linear(16, 2))
nnlite.fit(net, x[:1000], labels[:1000], epochs=10, lr=0.01, progress=False)
x_test, labels_test = x[1000:], labels[1000:]

# %% [markdown]
# ## Weights in 8 bits
#
# Eight bits hold the whole numbers from -127 to 127. We give each row of a matrix a scale $s_i$
# that maps its largest weight to 127, and round:
#
# $$
# s_i = \frac{\max_j |W_{ij}|}{127}, \qquad Q_{ij} = \text{round} \left( \frac{W_{ij}}{s_i} \right)
# $$
#
# No weight moves by more than half its row's scale. With one scale for the whole matrix, a row of
# small weights would be left with only a few different values.


# %%
def round_rows(W, bits=8):
    """Whole numbers Q (rows, columns) and scales s (rows, 1): W is nearly s * Q."""
    s = np.abs(W).max(axis=1, keepdims=True) / (2 ** (bits - 1) - 1)
    return np.round(W / s).astype(np.int32), s


W = net.state_dict()["0.weight_hh_l0"]
Q, s = round_rows(W)
print("Floats:  ", W[0, :6].round(3))
print("Integers:", Q[0, :6], f"times {s[0, 0]:.5f}")

# %% [markdown]
# ## A product in integers
#
# The input changes at every step, so its scale cannot be fixed in advance without example data.
# nnlite finds it afresh each time: the power of two, $2^e$, at which the largest value just fits 16
# bits. A power of two costs only a shift. The inner loop is then all integers, and each row's scale
# is applied once, to its sum:
#
# $$
# y_i = \sum_j W_{ij} h_j \approx s_i \, 2^e \sum_j Q_{ij} \, \text{round}(h_j / 2^e)
# $$

# %%
h = net[0](x_test[:1])[0, -1]  # a real state of the GRU
e = int(np.frexp(np.abs(h).max())[1]) - 15
whole_h = np.round(h / 2.0**e).astype(np.int32)
sums = Q @ whole_h
y = s[:, 0] * 2.0**e * sums

print(f"e is {e}, and the largest sum is {np.abs(sums).max():,}, well inside 32 bits")
error = np.abs(y - W @ h).max() / np.abs(W @ h).max()
print(f"The product is off by {error:.2%} of its largest value")
assert error < 0.02

# %% [markdown]
# On the chip the scales are whole numbers with a shared exponent too, so no float is left.
#
# ## A sigmoid from a table
#
# An exponential is slow without floats. But over a short stretch the sigmoid is nearly straight, so
# a table of lines will do: the input's high bits pick a line, and one multiplication finds the
# point on it. nnlite has 256 lines from -16 to 16. Since $\tanh(a) = 2 \sigma(2a) - 1$, they serve
# for tanh too.


# %%
def sigmoid(a):
    return 1 / (1 + np.exp(-a))


def from_table(a, lines):
    ends = np.linspace(-16, 16, lines + 1)
    return np.interp(a, ends, sigmoid(ends))


a = np.linspace(-8, 8, 4001)
figure = Figure(figsize=(8, 3.2), layout="constrained")
curves, errors = figure.subplots(1, 2)
curves.plot(a, sigmoid(a), "k", label="sigmoid")
curves.plot(a, from_table(a, 16), label="16 lines")
errors.plot(a, from_table(a, 256) - sigmoid(a))
curves.legend()
curves.set(xlabel="a", title="A coarse table")
errors.set(xlabel="a", title="The error of 256 lines")
figure.savefig("lesson_6_sigmoid.png")
figure

# %% [markdown]
# ## The whole network
#
# How many bits do the weights need? We round every matrix and see how far the logits move.
# `nnlite.quantize` is the real thing, with all three ideas: it gives the chip's answers, bit for
# bit.


# %%
def with_rounded_weights(bits):
    weights = net.state_dict()
    for name, matrix in weights.items():
        if matrix.ndim == 2:
            whole, scales = round_rows(matrix, bits)
            weights[name] = scales * whole
    copy = nnlite.Sequential(nnlite.GRU(3, 16), nnlite.LastStep(), nnlite.Linear(16, 2))
    copy.load_state_dict(weights)
    return copy


def logit_error(other):
    return np.abs(other(x_test) - net(x_test)).mean()


integer_net = nnlite.quantize(net)
for name, each in (("float", net), ("integer", integer_net)):
    print(f"{name}: accuracy {np.mean(each(x_test).argmax(axis=1) == labels_test):.3f}")
assert logit_error(integer_net) < 0.05

widths = range(2, 13)
figure = Figure(figsize=(8, 3.5), layout="constrained")
ax = figure.subplots()
ax.semilogy(widths, [logit_error(with_rounded_weights(bits)) for bits in widths], "o-")
ax.semilogy(8, logit_error(integer_net), "*", markersize=14)
ax.legend(["only the weights rounded", "nnlite.quantize"])
ax.set(xlabel="bits for each weight", ylabel="mean change of a logit")
figure.savefig("lesson_6_integers.png")
figure

# %% [markdown]
# Each further bit roughly halves the error. The star lies near the curve, so nearly all the error
# comes from the weights, and little from the inputs and the table.
#
# ## Exercise
#
# Inputs often share a large mean, as the outputs of a ReLU do. Compare the error of `s * Q` on `h`
# and on `h + 10`. Which property of a row's rounding errors decides the second? Change `round_rows`
# so that it no longer matters.
#
# *To check your answer:* the mean is multiplied by the sum of the row's errors. Round the few
# weights nearest to halfway the other way, until that sum is under half a step, as
# [nnlite's rounding](../nnlite/runtime/rounding.py) does.
