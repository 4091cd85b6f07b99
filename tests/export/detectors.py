"""The detectors that the export's tests run, each with a signal. Every part is in one of them."""

import subprocess
from functools import cache
from pathlib import Path

import numpy as np

from nnlite import tasks
from nnlite.tasks import machine, vad
from nnlite.tasks.export import self_test
from nnlite.tasks.export.code import code_for

ROOT = Path(__file__).parents[2]
STRICT = "-O1 -Wall -Wextra -Werror -pedantic -Wshadow -Wdouble-promotion"
SANITIZED = f"CFLAGS={STRICT} -fsanitize=address,undefined -fno-sanitize-recover=all"


def saved(name):
    return tasks.load(ROOT / "tests" / "data" / "format1" / f"{name}.npz")


def as_pcm(x):
    """Floats within ±1 as 16-bit samples (count, channels), with a stretch of digital silence."""
    pcm = (np.reshape(x, (len(x), -1)) * 32767).clip(-32768, 32767).astype("<i2")
    pcm[len(x) // 2 : len(x) * 3 // 5] = 0
    return pcm


def calls(model):
    return as_pcm(vad.synthesize(1, seconds=20.013, snr=5, seed=9)[0].samples)


def engine(model):
    (recording,) = machine.synthesize(recordings=1, seconds=61.3, seed=9)
    return as_pcm(np.concatenate(list(recording.source.blocks(model.rate))))


def engine_and_other_sounds(model):
    pcm = engine(model)
    pcm[40_000:70_000] = np.random.default_rng(0).integers(-999, 999, (30_000, 1))
    return pcm


def trained_machine(**options):
    return machine.train(machine.synthesize(recordings=8, seconds=15), epochs=2, **options)


#: For each name: what makes the model, and what makes a synthetic signal with something to find.
DETECTORS = {
    "machine": (trained_machine, engine_and_other_sounds),
    "machine_paper": (lambda: saved("machine_paper"), engine),
    "vad": (lambda: saved("vad"), calls),
    "vad_paper": (lambda: saved("vad_paper"), calls),
}


@cache
def detector(name):
    """A model, and 16-bit samples (count, channels) for it."""
    make_model, make_signal = DETECTORS[name]
    model = make_model()
    return model, make_signal(model)


def run(*command, stdin=b"", cwd=None):
    done = subprocess.run(
        list(map(str, command)), input=stdin, capture_output=True, cwd=cwd, timeout=300
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


def assert_predict_agrees(model, folder, signals, int8):
    """The built `predict` in the folder gives Python's scores and events. Returns the first's."""
    code, found = code_for(model, "model", int8), []
    for pcm in signals:
        scores, events = self_test.answers(model, code, pcm, int8)
        printed = run(folder / "predict", "--scores", "s16", stdin=pcm.tobytes()).split()
        tolerance = 1e-7 if int8 else 1e-4  # it prints 7 digits, and an integer's step is 1.5e-5
        np.testing.assert_allclose(np.array(printed, float), scores.ravel(), tolerance, tolerance)
        lines = run(folder / "predict", "s16", stdin=pcm.tobytes()).splitlines()
        rate, labels = code.config["RATE"], code.plan.labels
        assert lines == [f"{a / rate:.6f}\t{b / rate:.6f}\t{labels[c]}" for a, b, c in events]
        found.append(events)
    return found[0]
