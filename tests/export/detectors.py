"""The detectors that the export's tests run, each with a signal. Every part is in one of them."""

import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np

import nnlite as nn
from nnlite import dsp, tasks
from nnlite.tasks import clips, machine, spectrum, vad
from nnlite.tasks.export import self_test
from nnlite.tasks.export.code import code_for
from nnlite.tasks.pipeline.audio import Mel
from nnlite.tasks.pipeline.events import Events
from nnlite.tasks.pipeline.frame_scorers import FrameScorer
from nnlite.tasks.pipeline.inputs import Average, NoiseFloor
from nnlite.tasks.pipeline.parts import Pipeline

ROOT = Path(__file__).parents[2]
STRICT = "-O1 -Wall -Wextra -Werror -pedantic -Wshadow -Wdouble-promotion"
#: It is the portable code, so that its bits are compared with those of the wheel's variant.
SANITIZED = f"CFLAGS={STRICT} -DNNL_PORTABLE -fsanitize=address,undefined -fno-sanitize-recover=all"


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


def two_sounds(model):
    """With digital silence before, between and after them."""
    first, second = (np.pad(clip.source.samples, 1500) for clip in clips.synthesize(2, seed=9))
    return as_pcm(np.concatenate([first, second]))


def gestures(model):
    """One after another, with a gap in one channel."""
    samples = np.concatenate([clip.source.samples for clip in clips.synthesize(20, sensors=True)])
    samples[700:720, 1] = np.nan
    return code_for(model, int8=True).plan.samples.to_pcm(samples)


def trained_clips(sensors):
    return clips.train(clips.synthesize(30, sensors=sensors), epochs=1)


def sensor_machine():
    made = clips.synthesize(30, sensors=True)
    data = [machine.Labelled(source, [(0, source.seconds, label)]) for source, label in made]
    return machine.train(data, epochs=2)


def trained_vad(overlapping):
    """Calls are named by their length. A class that spans the first two overlaps the others."""
    examples = []
    for x, rate, calls in vad.synthesize(8, snr=10):
        events = [(a, b, "long" if b - a > 0.5 else "short") for a, b, _ in calls]
        if overlapping:
            events.append((calls[0].start, calls[1].end, "bout"))
        examples.append((x, rate, events))
    with mock.patch("nnlite.tasks.vad.recipe.BATCHES", 60):
        model = vad.train(examples, epochs=1)
    changes = {} if overlapping else {"min_change": 0.04}
    return model.with_segmenter(on=0.4, min_gap=0.05, pad=0.02, min_event=0.03, **changes)


def sensor_vad():
    """Gestures one after another, with stillness between them."""
    made, at, events = clips.synthesize(30, sensors=True), 0.0, []
    for source, label in made:
        events.append((at, at + source.seconds, label))
        at += source.seconds + 50 / source.rate
    rows = np.concatenate([np.pad(clip.source.samples, [(0, 50), (0, 0)], "edge") for clip in made])
    with TemporaryDirectory() as folder, mock.patch("nnlite.tasks.vad.recipe.BATCHES", 60):
        header = ",".join(made[0].source.channels)
        np.savetxt(Path(folder, "log.csv"), rows, "%.5f", ",", header=header, comments="")
        Path(folder, "log.txt").write_text("".join(f"{a}\t{b}\t{c}\n" for a, b, c in events))
        return vad.train(folder, rate=made[0].source.rate, epochs=1)


RECEIVER = spectrum.Receiver(colour=0.2, spurs=((0.0, 3.0),), impulses=0.005)


def received(decisions, samples, snr=None, seed=9, **signal):
    """A synthetic receiver's complex samples, well within ±1."""
    return spectrum.simulate(decisions, samples, snr, receiver=RECEIVER, seed=seed, **signal) / 50


def radio(samples):
    noise = received(400, samples, seed=0).ravel()
    return spectrum.train(noise=noise, samples=samples, pf=0.02, epochs=2)


def bursts(model):
    """Weak and strong signals, and a keyed carrier at 0 Hz."""
    z = received(100, model.samples)
    z[10:20], z[70:75] = received(10, model.samples, -8), received(5, model.samples, 20, offset=0.4)
    z[30:35] += 0.03
    return as_pcm(z.ravel().view(np.float32).reshape(-1, 2))


def tiny_detector(rate=4000, hop=21):
    """One that fits an AVR, whose constants lie in its 16 kB of RAM."""
    preset = dsp.Preset(frame=50, hop=hop, unit="samples", n_fft=64, n_filters=6, edges="drop")
    inputs = Average(2), NoiseFloor(dsp.FloorRates(span=8))
    pipeline = Pipeline(Mel(rate, preset), inputs, FrameScorer(2), Events(min_event=0))
    net = nn.Sequential(nn.Flatten(2), nn.GRU(12, 5), nn.Linear(5, 2))
    return vad.Model(net, {"classes": ["beep"], "pipeline": pipeline.settings()})


#: For each name: what makes the model, and what makes a synthetic signal with something to find.
DETECTORS = {
    "clips": (lambda: trained_clips(sensors=False), two_sounds),
    "clips_sensors": (lambda: trained_clips(sensors=True), gestures),
    "machine_sensors": (sensor_machine, gestures),
    "machine": (trained_machine, engine_and_other_sounds),
    "machine_paper": (lambda: saved("machine_paper"), engine),
    "vad": (lambda: saved("vad"), calls),
    "vad_classes": (lambda: trained_vad(overlapping=False), calls),
    "vad_overlapping": (lambda: trained_vad(overlapping=True), calls),
    "vad_sensors": (sensor_vad, gestures),
    "vad_paper": (lambda: saved("vad_paper"), calls),
    "spectrum": (lambda: radio(1200), bursts),
    "spectrum_format1": (lambda: saved("spectrum"), bursts),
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


def raw_input(code, pcm):
    """The name of a format that the built `predict` takes, and the samples in it."""
    kind, raw = "s16", pcm.tobytes()
    if code.plan.samples.gains:  # `predict` takes a sensor's values in their own units
        kind, raw = "f32", code.plan.samples.from_pcm(pcm).astype("<f4").tobytes()
    return kind, raw


def assert_predict_agrees(model, folder, signals, int8):
    """The built `predict` in the folder gives Python's scores and events. Returns the first's."""
    code, found = code_for(model, int8), []
    for pcm in signals:
        scores, events = self_test.answers(model, code, pcm, int8)
        kind, raw = raw_input(code, pcm)
        printed = run(folder / "predict", "--scores", kind, stdin=raw).split()
        tolerance = 1e-7 if int8 else 1e-4  # it prints 7 digits, and an integer's step is 1.5e-5
        np.testing.assert_allclose(np.array(printed, float), scores.ravel(), tolerance, tolerance)
        lines = run(folder / "predict", kind, stdin=raw).splitlines()
        rate, labels = code.rate or 1, code.plan.labels
        assert lines == [f"{a / rate:.6f}\t{b / rate:.6f}\t{labels[c]}" for a, b, c in events]
        found.append(events)
    return found[0]
