"""The spectrum detector's sensitivity in real and in Gaussian noise, and its speed.

python bench/spectrum.py real|bursts FOLDER    # of the public captures named below
python bench/spectrum.py gaussian|speed
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import nnlite
from nnlite.tasks import spectrum
from nnlite.tasks.report import table
from nnlite.tasks.spectrum.data import without_bursts
from nnlite.tasks.spectrum.evaluation import BASELINES

SAMPLES = 1024
#: Each receiver's capture, and a Pf that half of its noise can vouch for.
RECEIVERS = {
    "rtlsdr_868.950M_1M6_samples2.cu8": 0.01,
    "adsb_offair_2m.sigmf-meta": 0.05,
    "g001_868.3M_250k.cu8": 0.1,
}
#: The modulation, its SNR in dB, and how far from the centre it may lie, as a share of the rate.
SIGNALS = [
    ("qpsk", -10, 0.01),
    ("qpsk", -12, 0.01),
    ("qpsk", -10, 0.5),
    ("am", -10, 0.01),
    ("fsk", -10, 0.01),
]


def decisions(path):
    """A capture's samples (decisions, SAMPLES)."""
    z = np.concatenate(list(spectrum.Capture(path).blocks(1)))
    return z[: len(z) // SAMPLES * SAMPLES].reshape(-1, SAMPLES)


def between_replies(z):
    """ADS-B is full of brief, weak replies. Join the pieces of 128 samples that lie between."""
    pieces = z.reshape(-1, 128)
    power = pieces.var(axis=1)
    loud = np.pad(power > 10**0.2 * np.median(power), 1)
    z = pieces[~(loud[:-2] | loud[1:-1] | loud[2:])].ravel()
    return z[: len(z) // SAMPLES * SAMPLES].reshape(-1, SAMPLES)


def real(folder, seed=0):
    """Calibrate on one half of a receiver's noise, and add simulated signals to the other.

    Pd is at the model's own threshold. For the columns after it, each method gets the threshold
    that gives it the target Pf on that other half.
    """
    rows = []
    for name, pf in RECEIVERS.items():
        z = decisions(Path(folder, name))
        if name.startswith("adsb"):
            z = between_replies(z)
        halves = np.array_split(z[without_bursts(np.log(z.var(axis=1)))], 2)
        for order, (known, unseen) in (("first", halves), ("second", halves[::-1])):
            model = spectrum.train(noise=known.ravel(), samples=SAMPLES, pf=pf, seed=int(seed))
            rows += [
                {"capture": name[:6], "calibrated on": order, "target": pf} | row
                for row in sensitivity(model, unseen)
            ]
    print(table(rows))


def sensitivity(model, noise):
    own, in_integers = partial(scores, model), partial(scores, model.quantized())
    alarms = [np.sum(method(noise) > model.threshold()) for method in (own, in_integers)]
    for modulation, snr, offset in SIGNALS:
        # At 100 dB the simulator's own noise is nothing.
        shape = 4 * len(noise), SAMPLES
        signal = spectrum.simulate(*shape, 100, modulation=modulation, offset=offset) / 1e5
        power = noise.var(axis=1).mean() * 10 ** (snr / 10)
        mixed = np.tile(noise, (4, 1)) + signal * np.sqrt(power)
        row = {"alarms (int8)": f"{alarms[0]} ({alarms[1]}) of {len(noise)}"}
        row |= {"signal": f"{modulation} ±{offset}", "dB": snr}
        row["Pd"] = np.mean(own(mixed) > model.threshold())
        row["int8"] = np.mean(in_integers(mixed) > model.threshold())
        for name, method in {"model": own, **BASELINES}.items():
            row[name] = np.mean(method(mixed) > np.quantile(method(noise), 1 - model.pf))
        yield row


def scores(model, z):
    return model.scores(z.ravel())[1]


def bursts(folder):
    """How many of the decisions 6 dB above a capture's floor are found, calibrated on itself."""
    rows = []
    for path in sorted(Path(folder).iterdir()):
        if path.suffix == ".sigmf-data" or path.name.startswith("dmr"):  # which is always on
            continue
        z = decisions(path)
        model = spectrum.train(noise=z.ravel(), samples=SAMPLES, pf=0.11)
        power = z.var(axis=1)
        loud = power > 10**0.6 * np.quantile(power, 0.1)
        found = scores(model, z) > model.threshold()
        rows.append({"capture": path.name, "loud": loud.sum(), "found": found[loud].sum()})
    print(table(rows))


def gaussian(seed=0):
    """Synthetic QPSK at 14,336 samples and Pf 0.1, in noise whose power is uncertain by ±1 dB."""
    receiver = spectrum.Receiver(uncertainty=1)
    noise = (spectrum.simulate(100, 14_336, receiver=receiver, seed=i).ravel() for i in range(30))
    model = spectrum.train(noise=noise, pf=0.1, seed=int(seed))
    for snr in (-17, -15):
        print(spectrum.evaluate(model, snr=snr, uncertainty=1, decisions=5000), end="\n\n")


def speed():
    """Millions of cu8 samples that `predict` takes in a second of one core."""
    with tempfile.TemporaryDirectory() as folder:
        noise, _ = spectrum.synthesize(folder)
        long = Path(folder, "long_1000k.cu8")
        long.write_bytes(noise.read_bytes() * 10)
        for samples, band in ((14_336, None), (1024, None), (14_336, (-1e5, 1e5))):
            model = spectrum.train(noise=noise, samples=samples, pf=0.02, epochs=1, band=band)
            seconds = []
            for _ in range(5):
                start = time.process_time()
                (scan,) = spectrum.predict(model, long)
                seconds.append(time.process_time() - start)
            print(
                f"{samples} samples a decision, band {band}: {scan.count / min(seconds) / 1e6:.0f}"
            )


if __name__ == "__main__":
    nnlite.set_num_threads(1)
    {each.__name__: each for each in (real, bursts, gaussian, speed)}[sys.argv[1]](*sys.argv[2:])
