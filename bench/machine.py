"""Quality of `nnlite machine` on public data: python bench/machine.py DATA_FOLDER."""

import sys
from pathlib import Path

import numpy as np

from nnlite.tasks import machine
from nnlite.tasks.files.audio import Recording
from nnlite.tasks.files.sources import Signal
from nnlite.tasks.machine.data import read_data
from nnlite.tasks.report import table

RATE = 16_000
STATES = {"idle": ["sleeping", "waiting"]}
GAINS = (0, 6, -6)  # dB
BASIC = ["standing", "sitting", "laying", "walking", "walking_upstairs", "walking_downstairs"]
FOLDS = 3


def labelled(samples, label, decibels=0):
    samples = (10 ** (decibels / 20) * samples).clip(-1, 1)
    return machine.Labelled(Signal(samples, RATE), [(0, len(samples) / RATE, label)])


def last_quarters(sounds):
    """Train on the first three quarters of each recording, and test on the rest."""
    parts = [(np.split(x, [len(x) * 3 // 4]), path.parent.name) for path, x in sounds.items()]
    for paper in (False, True):
        train = [labelled(first, label) for (first, _), label in parts]
        model = machine.train(train, states=STATES, paper=paper)
        for gain in GAINS:
            test = [labelled(last, label, gain) for (_, last), label in parts]
            scores = machine.evaluate(model, test)
            yield {
                "paper": paper,
                "gain": gain,
                "states": scores["by_state"]["accuracy"],
                "classes": scores["accuracy"],
                "loudness, states": scores["by_state"]["baselines"]["loudness only"]["accuracy"],
            }


def other_jobs_and_sounds(sounds, data):
    """Hold out each recording of work in turn; then play other sounds to that model."""
    t = np.arange(30 * RATE) / RATE
    noise = np.random.default_rng(0).normal(0, 0.02, len(t))
    hum = 0.05 * np.sin(2 * np.pi * 50 * t) + 0.01 * np.sin(2 * np.pi * 150 * t) + noise / 20
    others = {"fans": data / "fans", "pigs": data / "pigs"}
    others |= {"hum": Signal(hum, RATE), "white noise": Signal(noise, RATE)}
    for held in [path for path in sounds if path.stem != path.parent.name]:
        train = [labelled(x, path.parent.name) for path, x in sounds.items() if path != held]
        model = machine.train(train, states=STATES)
        row = {"held out": held.stem}
        for gain in GAINS:
            hours = machine.predict(model, labelled(sounds[held], "", gain).source)
            row[f"working at {gain} dB"] = hours["working"] / hours["seconds"]
        for name, inputs in others.items():
            hours = machine.predict(model, inputs)
            row[f"{name} unknown"] = hours["unknown"] / hours["seconds"]
        yield row


def activities(folder):
    """The share of the six basic activities' time that is right, for people held out."""
    logs, _ = read_data(folder, rate=50)
    people = sorted({log.source.path.name[:6] for log in logs})
    for fold in range(FOLDS):
        held = [log for log in logs if log.source.path.name[:6] in people[fold::FOLDS]]
        model = machine.train([log for log in logs if log not in held])
        scores = machine.evaluate(model, held)
        basic = [scores["classes"].index(name) for name in BASIC]
        seconds = np.array(scores["confusion"])
        right = seconds[basic, basic].sum() / seconds[basic].sum()
        yield {"fold": fold, "six activities": right, "all twelve": scores["accuracy"]}


if __name__ == "__main__":
    data = Path(sys.argv[1])
    sounds = {
        path: Recording(path).read(RATE) for path in sorted(data.glob("laser-cutter/*/*.wav"))
    }
    print(table(list(last_quarters(sounds))), end="\n\n")
    print(table(list(other_jobs_and_sounds(sounds, data))), end="\n\n")
    print(table(list(activities(data / "activities"))))
