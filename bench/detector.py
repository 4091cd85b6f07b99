"""The endpoint detector against its like on PyTorch, SciPy and ONNX Runtime, and against Silero."""

import io
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnxruntime
import scipy.fft
import soundfile
import torch
from features import torch_mel
from timing import Rivals, agree

import nnlite
from nnlite.tasks import vad
from nnlite.tasks.pipeline.crops import Augmentation, SoundCrops
from nnlite.tasks.pipeline.labelled import Piece
from nnlite.tasks.vad import data, recipe


class Twin(torch.nn.Module):
    """The default network, from (batch, steps, bands, 2) to logits (batch, steps, 2)."""

    def __init__(self, net):
        super().__init__()
        conv = [
            torch.nn.Conv2d(c.in_channels, c.out_channels, (c.frames, c.width), (1, 2))
            for c in (net[0], net[2])
        ]
        linear = [torch.nn.Linear(net[i].in_features, net[i].out_features) for i in (5, 9)]
        gru = torch.nn.GRU(net[8].input_size, net[8].hidden_size, batch_first=True)
        self.parts = torch.nn.ModuleDict(zip("02598", [*conv, *linear, gru], strict=True))
        shapes, weights = self.parts.state_dict(), net.state_dict()
        self.parts.load_state_dict({k: torch.tensor(weights[k]).view_as(shapes[k]) for k in shapes})
        self.earlier = net[0].frames - 1

    def forward(self, x):
        y = torch.nn.functional.pad(x.permute(0, 3, 1, 2), (0, 0, self.earlier, 0))
        y = self.parts["2"](self.parts["0"](y).relu()).relu()
        y = self.parts["5"](torch.cat([y.mean(3), y.amax(3)], 1).transpose(1, 2)).relu()
        y = torch.nn.functional.dropout(y, 0.1, self.training)
        return self.parts["9"](self.parts["8"](y)[0])


def session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = nnlite.get_num_threads()
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options)


def segments(model, seconds) -> Rivals:
    """Samples to segments. The peer borrows nnlite's compiled noise floor and its segmenter."""
    x = vad.synthesize(1, seconds=seconds)[0].samples
    mel, file = torch_mel(model.rate, model.pipeline.front.preset, False)[0], io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Twin(model.net).eval(), torch.zeros(1, 9, 32, 2), file, dynamo=False,
            input_names=["x"], dynamic_axes={"x": {1: "steps"}},
        )  # fmt: skip
    network = session(file.getvalue())

    @torch.inference_mode()
    def probabilities():
        power = mel(torch.from_numpy(x)).numpy()
        logits = network.run(None, {"x": model.pipeline.network_input(power)[None]})[0]
        return torch.from_numpy(logits).sigmoid().numpy().ravel()[model.pipeline.scorer.delay :]

    theirs = probabilities()
    agree("probabilities", model.scores(x, model.rate)[1][: len(theirs)], theirs, 1e-3)
    return {
        "nnlite": lambda: model.detect(x, model.rate),
        "torch.stft, ONNX Runtime": lambda: model.segmenter.find(
            probabilities()[:, None], model.hop
        ),
    }


def silero(model, seconds) -> Rivals:
    """Another model for another sound, so only the time for each second of audio compares."""
    x = vad.synthesize(1, seconds=seconds)[0].samples
    network = session(str(Path(find_spec("silero_vad").origin).parent / "data" / "silero_vad.onnx"))
    chunks = np.lib.stride_tricks.sliding_window_view(x, 576)[::512, None]

    def theirs():
        feed = {"state": np.zeros((2, 1, 128), np.float32), "sr": np.array(16_000)}
        for chunk in chunks:
            feed["state"] = network.run(None, feed | {"input": chunk})[1]

    return {"nnlite": lambda: model.detect(x, model.rate), "Silero VAD": theirs}


def training(folder, epochs) -> Rivals:
    """Reading, features, augmentation, training and validation. The peer borrows nnlite's label
    reader and augmentation, and is spared choosing a segmenter."""

    def theirs():
        items, default, pieces = data.read_data(folder), recipe.Default(recipe.Options()), []
        front = default.front(items, 1, {})
        hop, window, filters, _ = front.preset.tables(front.rate, False)
        window, filters = window.astype(np.float32), filters.T.astype(np.float32)
        for number, item in enumerate(items):
            x = np.diff(soundfile.read(item.source.path, dtype="float32")[0], prepend=np.float32(0))
            frames = np.lib.stride_tricks.sliding_window_view(x, len(window))[::hop] * window
            power = np.abs(scipy.fft.rfft(frames, 512)) ** 2 @ filters
            spans = data.frame_spans(item, front.timing, list(data.label_counts([item])))
            pieces.append(Piece(power, spans, number))
        fitted, held, _ = data.split(pieces, 0)
        net, pipeline = default.build(front, 1, fitted)
        crops, twin, rng = (
            SoundCrops(pipeline, 1, fitted, [], Augmentation()),
            Twin(net),
            np.random.default_rng(0),
        )
        adam = torch.optim.AdamW(twin.parameters(), 0.005, weight_decay=0.15, fused=True)
        falling = torch.optim.lr_scheduler.LinearLR(adam, 1, 0, epochs * recipe.BATCHES * 4 // 3)
        for epoch in range(epochs + epochs // 3):
            for _ in range(recipe.BATCHES):
                x, targets = map(torch.from_numpy, crops.batch(rng, recipe.CROPS, recipe.STEPS)[:2])
                known = targets >= 0
                adam.zero_grad()
                torch.nn.BCEWithLogitsLoss()(twin.train()(x)[known], targets[known]).backward()
                torch.nn.utils.clip_grad_norm_(twin.parameters(), 1)
                adam.step()
                falling.step()
            with torch.inference_mode():
                for piece in held if epoch < epochs else ():
                    twin.eval()(torch.from_numpy(pipeline.network_input(piece.frames)[None]))

    return {"nnlite": lambda: vad.train(folder, epochs=epochs), "PyTorch, SciPy": theirs}
