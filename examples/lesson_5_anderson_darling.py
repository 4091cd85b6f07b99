# %% [markdown]
# # 5. The Anderson-Darling test
#
# Is anyone transmitting, or is this only noise? If we know the law that noise follows, we can ask
# how far a handful of measurements lie from it. The Anderson-Darling statistic $A^2$ is such a
# distance. The [spectrum-sensing paper](../docs/papers.md#spectrum-sensing) feeds it to an LSTM.
#
# ## The measurements
#
# We measure the energy, the mean of $|y|^2$, of blocks of 256 complex samples. For Gaussian noise
# of power 1, that is nearly normal, with the mean 1 and the spread $1 / \sqrt{256}$. A weak signal
# raises it a little. One *trial* is 28 such blocks, all synthetic.

# %%
# %matplotlib inline
import numpy as np
from matplotlib.figure import Figure
from scipy.stats import norm

from nnlite import dsp

BLOCK, n = 256, 28
MEAN, SPREAD = 1, 1 / np.sqrt(BLOCK)
rng = np.random.default_rng(1)


def energies(trials, signal_power, noise_power=1):
    """Block energies (trials, n) of a steady tone in complex Gaussian noise."""
    count = trials * n * BLOCK
    noise = rng.standard_normal(2 * count).view(complex) * np.sqrt(noise_power / 2)
    tone = np.sqrt(signal_power) * np.exp(0.3j * np.arange(count))
    return dsp.block_energy(noise + tone, BLOCK).reshape(trials, n)


trials = {"noise": energies(500, 0), "signal at -14 dB": energies(500, 0.04)}

# %% [markdown]
# ## The distance
#
# Sort a trial's values, and put each through the law's distribution function. If the law is right,
# the results $z_1 \le \dots \le z_n$ spread evenly between 0 and 1, and their staircase $F_n$
# follows the diagonal.

# %%
figure = Figure(figsize=(8, 3.8), layout="constrained")
for ax, (name, values) in zip(figure.subplots(1, 2), trials.items(), strict=True):
    z = norm.cdf(np.sort(values[0]), MEAN, SPREAD)
    ax.stairs(np.arange(n + 1) / n, [0, *z, 1], baseline=None, linewidth=2)
    ax.plot([0, 1], [0, 1], "k--")
    distance = dsp.anderson_darling(values[0], MEAN, SPREAD)
    ax.set(title=f"{name}: A² = {distance:.2f}", xlabel="z", ylabel="share of the values below z")
figure.savefig("lesson_5_staircases.png")
figure

# %% [markdown]
# $A^2$ adds up the squared gap between the two. By chance alone, that square is about
# $z(1 - z) / n$, so we divide by this. A small gap in a tail then counts as much as a large one in
# the middle. For a staircase, the integral is a sum:
#
# $$
# \begin{aligned}
# A^2 &= n \int_0^1 \frac{(F_n(z) - z)^2}{z (1 - z)} \, dz \\
# &= -n - \frac{1}{n} \sum_{i=1}^n (2i - 1) (\ln z_i + \ln(1 - z_{n+1-i}))
# \end{aligned}
# $$

# %%
row = trials["signal at -14 dB"][0]
z = norm.cdf(np.sort(row), MEAN, SPREAD)
i = np.arange(1, n + 1)
by_hand = -n - np.sum((2 * i - 1) * (np.log(z) + np.log(1 - z[::-1]))) / n

by_kernel = dsp.anderson_darling(row, MEAN, SPREAD)
print(f"By hand {by_hand:.6f}, by the kernel {by_kernel:.6f}")
assert np.isclose(by_hand, by_kernel)

# %% [markdown]
# ## From a distance to a decision
#
# Under the right law, $A^2$ has the same distribution whatever that law is. So one *critical value*
# gives a false-alarm probability of 5%, and we call every trial above it a signal.

# %%
limit = dsp.critical_value(0.05, n, "ad")
figure = Figure(figsize=(8, 3.5), layout="constrained")
ax, alarms = figure.subplots(), {}
for name, values in trials.items():
    distances = dsp.anderson_darling(values, MEAN, SPREAD)
    alarms[name] = np.mean(distances > limit)
    print(f"{name}: {alarms[name]:.1%} of the trials are above {limit:.2f}")
    ax.hist(distances, np.linspace(0, 20, 61), alpha=0.6, label=name)
assert alarms["noise"] < 0.1 and alarms["signal at -14 dB"] > 0.8

ax.axvline(limit, color="k", linestyle="--", label="critical value")
ax.set(xlabel="A²", ylabel="trials")
ax.legend()
figure.savefig("lesson_5_anderson_darling.png")
figure

# %% [markdown]
# ## Exercise
#
# A real receiver's noise drifts. Run the test on `energies(500, 0, noise_power=1.04)`, which is
# noise only 0.17 dB stronger. How many false alarms are there? Does it help to estimate the law
# from each trial, with `mean=None, std=None`, and `estimated=True` for the critical value?
#
# *To check your answer:* the stronger noise raises about as many alarms as the signal did. With an
# estimated law the false alarms go, and so do the detections. Energy alone cannot tell the two
# apart, which is why [nnlite's own detector](../docs/spectrum.md) looks at the autocorrelation.
