"""How format1/ was made: small models of every task, trained on synthetic data, with their answers.

The files stand for users' saved models, so they are never made again: a new format gets a new
folder. `answers` also serves test_saved_models.py.
"""

import json
import tempfile
from pathlib import Path

import numpy as np

import nnlite
from nnlite import tasks

FOLDER = Path(__file__).with_name("format1")


def answers(name, model):
    """A model's outputs on a fixed input that no random generator makes."""
    t = np.arange(60_000)
    noise = (t * t % 7919 * 7907 % 1009) / 1009 - 0.5
    sound = 0.02 * noise + 0.2 * np.sin(0.05 * t + 1e-6 * t * t) * (t % 20_000 > 12_000)
    if name == "network":
        return model(noise[:24].reshape(2, 4, 3), [4, 2])
    if model.task == "vad":
        return model.scores(sound, 16_000)[1][::10]
    if model.task == "machine":
        return model.scores(sound, 8000)[1]
    if model.task == "spectrum":
        return model.scores(sound.view(complex))[1]
    if model.task == "emotion":
        return model.probabilities(FOLDER / "dialogue.csv")
    return model.probabilities([[75, 60], [80, 64], [83, 66], [88, 70], [95, 76]])


def models(scratch):
    barn, engines = tasks.vad.synthesize(60), tasks.machine.synthesize(recordings=8)
    noise, _ = tasks.spectrum.synthesize(scratch)
    yield "vad", tasks.vad.train(barn, epochs=4)
    yield "vad_paper", tasks.vad.train(barn, paper=True)
    yield "machine", tasks.machine.train(engines)
    yield "machine_paper", tasks.machine.train(engines, paper=True)
    yield "spectrum", tasks.spectrum.train(noise=noise, samples=1024, epochs=3)
    tasks.emotion.synthesize(1, seed=1).save(FOLDER / "dialogue.csv")
    yield "emotion", tasks.emotion.train(tasks.emotion.synthesize(40))
    yield (
        "bodyshape",
        tasks.bodyshape.train(tasks.bodyshape.synthesize(), indicators=["bust", "waist"]),
    )
    cells = nnlite.LSTM(3, 4, 2, True), nnlite.GRU(8, 3), nnlite.LastStep()
    yield "network", nnlite.Sequential(*cells, nnlite.Tanh(), nnlite.Linear(3, 2), nnlite.Softmax())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, model in models(scratch):
            model.save(FOLDER / f"{name}.npz")
            values = np.round(np.asarray(answers(name, model), float), 5).tolist()
            (FOLDER / f"{name}.json").write_text(json.dumps(values) + "\n")
