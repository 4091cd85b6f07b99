"""How format2/ was made: a small model with each kind of part, trained on synthetic data.

Once released, the files stand for users' saved models, and are never made again. `answers` also
serves test_saved_models.py.
"""

import json
import sys
from pathlib import Path

import make_format1
import numpy as np

import nnlite as nn
from nnlite import tasks

FOLDER = Path(__file__).with_name("format2")
ROWS = 40  # of scores that are kept


def answers(name, model):
    """A model's outputs on a fixed input that no random generator makes."""
    if name == "network" or model.task not in ("vad", "machine", "clips"):
        return make_format1.answers(name, model)
    t = np.arange(60_000)
    noise = (t * t % 7919 * 7907 % 1009) / 1009 - 0.5
    x = 0.02 * noise + 0.2 * np.sin(0.05 * t + 1e-6 * t * t) * (t % 20_000 > 12_000)
    if model.pipeline.front.reads_sensors:
        x = x[: 1000 * 3].reshape(-1, 3)
    if model.task == "machine" and model.scorer.novelty:  # to it, this input is unknown
        anomaly = model.anomaly_scores(x, model.rate)[1]
        scores = np.column_stack(
            [anomaly, model.with_scorer(novelty=None).scores(x, model.rate)[1]]
        )
    else:
        scores = model.class_scores(x, model.rate)[1]
    return scores[:: len(scores) // ROWS + 1]


def models():
    sys.path.append(str(Path(__file__).parents[1] / "export"))
    from detectors import DETECTORS

    for name in DETECTORS:
        if name not in ("vad", "vad_paper", "machine_paper", "spectrum_format1"):
            yield name, DETECTORS[name][0]()
    barn = tasks.vad.synthesize(8, snr=10)
    yield "vad", tasks.vad.train(barn, epochs=1)
    yield "vad_two_way", tasks.vad.train(barn, epochs=1, bidirectional=True)
    yield "emotion", tasks.emotion.train(tasks.emotion.synthesize(40))
    people = tasks.bodyshape.synthesize()
    yield "bodyshape", tasks.bodyshape.train(people, indicators=["bust", "waist"])
    layers = nn.Conv1d(3, 4, 2, padding="causal"), nn.MaxPool1d(2), nn.GRU(4, 3), nn.TimePool()
    yield "network", nn.Sequential(*layers, nn.Linear(6, 2))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, model in models():
        model.save(FOLDER / f"{name}.npz")
        values = np.round(np.asarray(answers(name, model), float), 5).tolist()
        (FOLDER / f"{name}.json").write_text(json.dumps(values) + "\n")
