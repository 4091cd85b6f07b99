"""Writes peers.npz: what PyTorch, librosa and python_speech_features give on fixed input.

Needs the `bench` extra; the tests need only the file.
"""

from pathlib import Path

import librosa
import numpy as np
import python_speech_features
import torch

torch.manual_seed(0)
values = {}


def keep(prefix, **tensors):
    values.update({f"{prefix}/{name}": t.detach().numpy().copy() for name, t in tensors.items()})


for kind in ("LSTM", "GRU"):
    layer = getattr(torch.nn, kind)(5, 7, 2, batch_first=True, bidirectional=True)
    x, lengths = torch.randn(3, 9, 5, requires_grad=True), torch.tensor([6, 9, 1])
    state = torch.randn(2, 4, 3, 7)
    packed = torch.nn.utils.rnn.pack_padded_sequence(x, lengths, True, False)
    y, last = layer(packed, tuple(state) if kind == "LSTM" else state[0])
    y = torch.nn.utils.rnn.pad_packed_sequence(y, True)[0]
    y.backward(dy := torch.randn_like(y))
    last = torch.stack(last) if kind == "LSTM" else last
    keep(kind, x=x, lengths=lengths, state=state, y=y, last=last, dy=dy, dx=x.grad)
    keep(f"{kind}/w", **layer.state_dict())
    keep(f"{kind}/dw", **{name: p.grad for name, p in layer.named_parameters()})

# Ten steps of training, which pin the layers, the loss and the optimiser together.
conv, lstm = torch.nn.Conv1d(2, 3, 3, 2), torch.nn.LSTM(6, 19, batch_first=True)
parts = torch.nn.ModuleDict({"0": conv, "3": lstm, "5": torch.nn.Linear(19, 3)})
keep("train/w", **parts.state_dict())
x, labels, weights = torch.randn(7, 11, 9, 2), torch.arange(7) % 3, torch.tensor([1.0, 2.0, 0.5])
adam, losses = torch.optim.AdamW(parts.parameters(), 0.02, weight_decay=0.1), []
for _ in range(10):
    adam.zero_grad()
    bands = conv(x.reshape(77, 9, 2).transpose(1, 2)).relu()
    pooled = torch.cat([bands.mean(2), bands.max(2).values], 1).reshape(7, 11, 6)
    losses.append(
        torch.nn.functional.cross_entropy(parts["5"](lstm(pooled)[1][0][0]), labels, weights)
    )
    losses[-1].backward()
    torch.nn.utils.clip_grad_norm_(parts.parameters(), 0.2)
    adam.step()
keep("train", x=x, labels=labels, weights=weights, losses=torch.stack(losses))

# A chirp in noise, then digital silence, which tries both tools' floors.
t = np.arange(5001) / 16000
sound = 0.5 * np.sin(2 * np.pi * 9000 * t * t) + 0.01 * np.random.default_rng(0).normal(size=len(t))
values["mfcc/pcm"] = pcm = np.append(sound * 32767, np.zeros(3000)).astype(np.int16)
for rate in (8000, 16000):
    values[f"mfcc/librosa/{rate}"] = librosa.feature.mfcc(y=pcm / 32768, sr=rate).T
    cepstra = python_speech_features.mfcc(pcm / 32768, rate)
    cepstra = np.hstack([cepstra, python_speech_features.delta(cepstra, 2)])
    values[f"mfcc/python_speech_features/{rate}"] = cepstra.astype(np.float32)

np.savez_compressed(Path(__file__).with_name("peers.npz"), **values)
