# %% [markdown]
# # 1. MFCCs, step by step
#
# A second of sound is 16,000 numbers, and two grunts that sound alike share hardly any of them.
# Mel-frequency cepstral coefficients (MFCCs) keep what they do share: the rough shape of the
# spectrum, and how it changes. We compute them with seven small functions, and check the result
# against nnlite's fused kernel. The [formulas](../docs/formulas.md#the-dsp-chain) list each step.

# %%
# %matplotlib inline
import numpy as np
from matplotlib.figure import Figure

from nnlite import dsp
from nnlite.tasks import vad

samples, rate, _ = vad.synthesize(1, seconds=3, snr=20, seed=2)[0]  # synthetic calls over a fan

# %% [markdown]
# ## From samples to spectra
#
# **Pre-emphasis.** Most sounds fall off towards high frequencies. The difference
# $y_n = x_n - 0.97 x_{n-1}$ levels them.
#
# **Frames.** Within 25 ms a sound hardly changes, so one spectrum describes it. We take one every
# 10 ms. A window fades each frame's ends, whose sharp edges would smear the spectrum.
#
# **Power.** The Fourier transform gives a size and a phase at each of 257 frequencies. We throw
# the phase away, since it changes with every small shift in time.

# %%
emphasized = dsp.preemphasis(samples, 0.97)
frames = dsp.frame(emphasized, length=400, hop=160) * dsp.hamming(400)
power = dsp.power_spectrum(frames, n_fft=512)
print(f"samples {samples.shape}, frames {frames.shape}, power {power.shape}")

# %% [markdown]
# ## From spectra to mel bands
#
# **Filters.** Hearing resolves low frequencies more finely than high ones, and so do the 26
# triangles below. Each sums the power under it into one band.
#
# **Logarithm.** Since $\ln(gS) = \ln g + \ln S$, the log turns a gain, or a microphone's colouring,
# from a factor into an offset.

# %%
filters = dsp.mel_filterbank(rate, n_fft=512, n_filters=26)
logs = dsp.log(dsp.apply_filterbank(power, filters))

figure = Figure(figsize=(8, 2.5), layout="constrained")
ax = figure.subplots()
ax.plot(np.linspace(0, rate / 2, 257), filters.T)
ax.set(xlabel="frequency, Hz", ylabel="weight", title="The 26 mel filters")
figure.savefig("lesson_1_filters.png")
figure

# %% [markdown]
# ## From bands to coefficients
#
# **Cosine transform.** Neighbouring bands rise and fall together, so a few slow cosines describe
# their shape. The first, $C_0$, is the overall level, which the log of the energy replaces.
#
# $$
# C_i = \sum_{m=1}^{26} \ln(S_m) \cos \frac{\pi i (m - 0.5)}{26}
# $$
#
# **Deltas.** The slope of each number over five frames says how fast it changes. With the slopes
# of the slopes, a frame has 39 values.

# %%
energy = dsp.log(power.sum(axis=1, keepdims=True))
static = np.hstack([dsp.dct(logs, 13)[:, 1:], energy])
by_hand = np.hstack([static, dsp.deltas(static), dsp.deltas(dsp.deltas(static))])

difference = np.abs(by_hand - dsp.mfcc(samples, rate)).max()
print(f"The result is {by_hand.shape}; the fused kernel differs by {difference:.1g}")
assert difference < 1e-2

# %% [markdown]
# The picture shows every stage, and follows the loudest frame through them.

# %%
figure = dsp.plot_stages(samples, rate)
figure.savefig("lesson_1_mfcc.png")
figure

# %% [markdown]
# ## What a change of gain does
#
# A gain adds the same offset to every log band, and every cosine but $C_0$ sums to zero over the
# bands. So a signal ten times quieter changes only the log energy, by $\ln 100 = 4.6$.

# %%
quieter = dsp.mfcc(samples / 10, rate) - dsp.mfcc(samples, rate)
print(np.abs(quieter).mean(axis=0)[:13].round(1))

# %% [markdown]
# ## Exercise
#
# Imitate a muffled microphone with `np.convolve(samples, [0.7, 0.3], "same")`. Before you run it,
# predict which of the 39 columns will change. Then subtract each column's mean over time from both
# versions, and compare again.
#
# *To check your answer:* the static columns move by nearly a constant, $C_1$ the most, and the
# deltas hardly move. Subtracting the means removes most of the difference.
