"""MFCC step by step: seven small functions give what the fused kernel gives.

Writes lesson_1_mfcc.png.
"""

import numpy as np

from nnlite import dsp
from nnlite.tasks import vad

samples, rate, _ = vad.synthesize(1, seconds=3, snr=20, seed=2)[0]  # synthetic calls over a fan

# 1. Most sounds fall off towards high frequencies. A first difference levels them.
emphasized = dsp.preemphasis(samples, 0.97)

# 2. Within 25 ms a sound hardly changes, so one spectrum describes it. Take one every 10 ms.
#    The window fades each frame's ends, whose sharp edges would smear the spectrum.
frames = dsp.frame(emphasized, length=400, hop=160) * dsp.hamming(400)

# 3. The power at each of 257 frequencies. The phase is thrown away.
power = dsp.power_spectrum(frames, n_fft=512)

# 4. Hearing resolves low frequencies more finely than high ones. So do the 26 mel filters.
bands = dsp.apply_filterbank(power, dsp.mel_filterbank(rate, n_fft=512, n_filters=26))

# 5. The log turns a gain, or a microphone's colouring, from a factor into an offset.
logs = dsp.log(bands)

# 6. Neighbouring bands rise and fall together. The DCT gathers their shape into a few numbers.
#    c0 is the overall level, which the log energy replaces.
static = np.hstack([dsp.dct(logs, 13)[:, 1:], dsp.log(power.sum(axis=1, keepdims=True))])

# 7. The deltas say how fast each number is changing.
by_hand = np.hstack([static, dsp.deltas(static), dsp.deltas(dsp.deltas(static))])

difference = np.abs(by_hand - dsp.mfcc(samples, rate)).max()
print(
    f"{len(samples)} samples became {by_hand.shape}; the fused kernel differs by {difference:.1g}"
)
assert difference < 1e-2

quieter = dsp.mfcc(samples / 10, rate) - dsp.mfcc(samples, rate)
print("Ten times quieter, only the log energy moves:", np.abs(quieter).mean(axis=0)[:13].round(1))

dsp.plot_stages(samples, rate).savefig("lesson_1_mfcc.png")
