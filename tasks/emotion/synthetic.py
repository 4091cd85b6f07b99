"""Synthetic dialogues whose labels depend on both speakers' earlier turns."""

from __future__ import annotations

import numpy as np

from nnlite.errors import check_int

from .dialogues import Dialogues

TOPICS = ("the trip", "the meeting", "dinner", "the new flat", "your plan", "the film", "my exam")
FRAMES = ("{} was {}.", "I think {} is {}.", "Well, {} seems {}.", "They say {} will be {}.")
TONES = {
    -1: ("awful", "dreadful", "a disaster", "hopeless"),
    0: ("on Monday", "as usual", "at six", "in town"),
    1: ("great", "lovely", "a delight", "wonderful"),
}
#: By the speaker's mood, and then by whether the other speaker's latest turn was negative.
EMOTIONS = {-1: ("sadness", "anger"), 0: ("neutral", "worry"), 1: ("joy", "surprise")}
LABEL_NOISE = 0.05
KEEPS_TALKING = 0.4


def synthesize(dialogues: int = 300, *, seed: int = 0) -> Dialogues:
    """Synthetic two-person dialogues of 8 to 20 turns, with six emotions. `.save` writes a CSV.

    Each turn is negative, plain or positive at random. A speaker's mood is the sign of the sum of
    this turn's tone and that of their own turn before. The emotion follows from the mood and the
    other speaker's latest turn. One label in twenty is drawn at random.
    """
    rng = np.random.default_rng([check_int("synthesize", "seed", seed, 0), 4])
    everything = [name for pair in EMOTIONS.values() for name in pair]
    rows = []
    for dialogue in range(check_int("synthesize", "dialogues", dialogues, 1, 15_000)):
        latest, who = [0, 0], 0
        for _ in range(rng.integers(8, 21)):
            tone = int(rng.integers(-1, 2))
            label = EMOTIONS[int(np.sign(tone + latest[who]))][latest[1 - who] < 0]
            if rng.random() < LABEL_NOISE:
                label = everything[rng.integers(len(everything))]
            frame, topic, words = (p[rng.integers(len(p))] for p in (FRAMES, TOPICS, TONES[tone]))
            text = frame.format(topic, words)
            rows.append((dialogue + 1, "AB"[who], text[0].upper() + text[1:], label))
            latest[who] = tone
            who = who if rng.random() < KEEPS_TALKING else 1 - who
    return Dialogues(*zip(*rows, strict=True), source="synthetic dialogues")
