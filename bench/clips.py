"""The clip classifier: its training time against PyTorch's, and its accuracy on unseen groups.

python bench/clips.py speed DATA
python bench/clips.py accuracy DATA --group PATTERN
"""

import argparse
import time

import numpy as np
import torch
from timing import agree, set_threads
from torch.nn.functional import cross_entropy, dropout, pad

from nnlite.tasks import clips
from nnlite.tasks.classes import classes_in
from nnlite.tasks.clips import recipe
from nnlite.tasks.clips.data import clip_pieces, read_clips
from nnlite.tasks.files.signals import Reader
from nnlite.tasks.pipeline.splits import groups_of
from nnlite.tasks.report import table


class Twin(torch.nn.Module):
    """The network on crops of sound, from (batch, steps, bands, 2) and the lengths to logits."""

    def __init__(self, net):
        super().__init__()
        parts = {}
        for i in (0, 2):
            own = net[i]
            size = (own.frames, own.width)
            parts[str(i)] = torch.nn.Conv2d(own.in_channels, own.out_channels, size, (1, 2))
        for i in (7, 9):
            own = net[i]
            sizes = own.in_channels, own.out_channels, own.kernel_size
            parts[str(i)] = torch.nn.Conv1d(*sizes, own.stride, dilation=own.dilation)
        for i in (5, 13):
            parts[str(i)] = torch.nn.Linear(net[i].in_features, net[i].out_features)
        self.parts = torch.nn.ModuleDict(parts)
        self.parts.load_state_dict({k: torch.tensor(w) for k, w in net.state_dict().items()})
        self.dropout = net[12].rate

    def forward(self, x, lengths):
        y = x.permute(0, 3, 1, 2)  # it stays channels-last in memory, which is the fastest
        for conv in (self.parts["0"], self.parts["2"]):
            y = conv(pad(y, (0, 0, conv.kernel_size[0] - 1, 0))).relu_()
        y = self.parts["5"](y.permute(0, 2, 3, 1).flatten(2)).relu_().transpose(1, 2)
        for conv in (self.parts["7"], self.parts["9"]):
            y = conv(pad(y, ((conv.kernel_size[0] - 1) * conv.dilation[0], 0))).relu_()
        steps = (lengths[:, None] + 1) // 2
        y = y * (torch.arange(y.shape[2]) < steps)[:, None]
        pooled = torch.cat([y.sum(2) / steps, y.amax(2)], 1)
        return self.parts["13"](dropout(pooled, self.dropout, self.training))


def torch_fit(twin, sound, pieces, classes, epochs):
    """`Recipe.fit` in PyTorch. It borrows nnlite's batches, which are made in NumPy."""
    adam = torch.optim.AdamW(twin.parameters(), recipe.LR, weight_decay=recipe.DECAY, fused=True)
    steps = epochs * recipe.EPOCH_STEPS
    rates = torch.optim.lr_scheduler.LambdaLR(adam, lambda step: recipe.schedule(step / steps))
    crops, rng = sound.crops(pieces, classes), np.random.default_rng(0)
    for _ in range(epochs):
        for batch in sound.batches(crops, rng):
            x, targets, lengths = map(torch.from_numpy, batch)
            adam.zero_grad()
            cross_entropy(twin(x, lengths), targets).backward()
            torch.nn.utils.clip_grad_norm_(twin.parameters(), 1.0)
            adam.step()
            rates.step()


def speed(data, epochs=2, rounds=3):
    """The best time of some epochs, with augmentation. The two take turns."""
    classes = classes_in([clip.label for clip in data], "clips")
    sound = recipe.SoundRecipe([clip.source for clip in data])
    pieces = clip_pieces(data, classes, sound.front, [])
    net = sound.network(pieces, len(classes), 0)
    twin = Twin(net)
    crops = sound.crops(pieces, len(classes))
    x, _, lengths = next(sound.batches(crops, np.random.default_rng(0)))
    theirs = twin.eval()(torch.from_numpy(x), torch.from_numpy(lengths))
    agree("the logits", net(x, lengths), theirs.detach())
    rivals = {
        "nnlite": lambda: sound.fit(net, pieces, len(classes), epochs, 0),
        "PyTorch": lambda: torch_fit(twin.train(), sound, pieces, len(classes), epochs),
    }
    best = dict.fromkeys(rivals, np.inf)
    for _ in range(rounds):
        for name, fit in rivals.items():
            began = time.perf_counter()
            fit()
            best[name] = min(best[name], (time.perf_counter() - began) / epochs)
    row = {f"{name}, s an epoch": seconds for name, seconds in best.items()}
    print(table([row | {"ratio": best["PyTorch"] / best["nnlite"]}]))


def accuracy(data, pattern, seed):
    """Train without each group in turn, and score on it."""
    groups = groups_of([clip.source.path for clip in data], pattern)
    rows = []
    for group in sorted(set(groups)):
        own = [clip for clip, its in zip(data, groups, strict=True) if its == group]
        others = [clip for clip, its in zip(data, groups, strict=True) if its != group]
        began = time.perf_counter()
        model = clips.train(others, seed=seed)
        row = {"group": group, "seconds": time.perf_counter() - began}
        rows.append(row | {"accuracy": clips.evaluate(model, own)["accuracy"]})
    print(table(rows), f"\n\nMean accuracy: {np.mean([row['accuracy'] for row in rows]):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("speed", "accuracy"))
    parser.add_argument("data", help="a folder with a folder of clips for each class")
    parser.add_argument("--group", help="as for `nnlite clips train`")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    set_threads(args.threads)
    found = read_clips(args.data, Reader.for_data, [])
    if args.what == "speed":
        speed(found)
    else:
        accuracy(found, args.group, args.seed)
