"""The spectrum detector's sensitivity in real and in Gaussian noise, and its speed.

python bench/spectrum.py real|bursts FOLDER    # of the public captures named below
python bench/spectrum.py gaussian|speed
"""

import sys
import tempfile
import time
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

    The baselines are given the model's measured Pf on that other half.
    """
    rows = []
    for name, pf in RECEIVERS.items():
        z = decisions(Path(folder, name))
        if name.startswith("adsb"):
            z = between_replies(z)
        halves = np.array_split(z[without_bursts(np.log(z.var(axis=1)))], 2)
        for order, (known, unseen) in (("first", halves), ("second", halves[::-1])):
            model = spectrum.train(noise=known.ravel(), samples=SAMPLES, pf=pf, seed=int(seed))
            noise = np.tile(unseen, (4, 1))

            def occupied(z, model=model):
                return model.scores(z.ravel())[1] > model.threshold()

            alarms = int(occupied(unseen).sum())
            for modulation in ("qpsk", "am", "fsk"):
                for snr in (-6, -10, -12):
                    # At 100 dB the simulator's own noise is nothing.
                    signal = spectrum.simulate(*noise.shape, 100, modulation=modulation) / 1e5
                    mixed = noise + signal * np.sqrt(unseen.var(axis=1).mean() * 10 ** (snr / 10))
                    row = {"capture": name[:6], "calibrated on": order, "target": pf}
                    row |= {"alarms": f"{alarms}/{len(unseen)}", "signal": modulation, "dB": snr}
                    row["Pd"] = occupied(mixed).mean()
                    for method, score in BASELINES.items():
                        row[method] = np.mean(score(mixed) > np.sort(score(unseen))[-alarms - 1])
                    rows.append(row)
    print(table(rows))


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
        found = model.scores(z.ravel())[1] > model.threshold()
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
    nnlite.set_num_threads(1)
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
    {each.__name__: each for each in (real, bursts, gaussian, speed)}[sys.argv[1]](*sys.argv[2:])
