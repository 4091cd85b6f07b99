"""The engine alone: train a GRU on a sensor series, save it, load it and stream through it.

The series is synthetic: a three-axis accelerometer on someone who rests, walks or runs.
Writes activity.npz, which `nnlite export activity.npz -o activity` turns into C.
"""

import numpy as np

import nnlite


def recording(rng, steps=600):
    """Readings (steps, 3) at 50 Hz, and the activity (steps,) at each: 0 rest, 1 walk, 2 run."""
    activity = np.repeat(rng.integers(3, size=steps // 150), 150)
    pace = np.array([0, 1.8, 3.0])[activity] * rng.uniform(0.9, 1.1)
    swing = np.sin(2 * np.pi * np.cumsum(pace)[:, None] / 50 + [0, 1, 2]) * (activity > 0)[:, None]
    return swing * rng.uniform(2, 4) + [0, 0, 9.8] + rng.normal(0, 0.5, (steps, 3)), activity


rng = np.random.default_rng(0)
x, labels = map(np.array, zip(*(recording(rng) for _ in range(120)), strict=True))

net = nnlite.Sequential(nnlite.Standardize(3).fit(x[:100]), nnlite.GRU(3, 24), nnlite.Linear(24, 3))
history = nnlite.fit(
    net,
    x[:100],
    labels[:100],
    epochs=30,
    batch_size=8,
    valid=(x[100:], labels[100:]),
    lr=0.01,
    clip=1,
)
print(history)
net.save("activity.npz")

stream = nnlite.load("activity.npz").stream()
readings, truth = recording(rng, 3000)
guesses = np.concatenate([stream.push(chunk).argmax(axis=1) for chunk in np.split(readings, 300)])
print(f"Streamed a new minute in chunks of 10 readings: {np.mean(guesses == truth):.1%} right")
assert np.mean(guesses == truth) > 0.85
