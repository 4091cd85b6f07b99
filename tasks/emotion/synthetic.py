"""Synthetic dialogues whose labels depend on both speakers' earlier turns."""

from collections.abc import Sequence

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

    def one_of(choices: Sequence[str]) -> str:
        return choices[int(rng.integers(len(choices)))]

    rows = []
    for dialogue in range(check_int("synthesize", "dialogues", dialogues, 1, 15_000)):
        latest_tone = {"A": 0, "B": 0}
        speaker, listener = "A", "B"
        for _ in range(rng.integers(8, 21)):
            tone = int(rng.integers(-1, 2))
            usual, provoked = EMOTIONS[int(np.sign(tone + latest_tone[speaker]))]
            label = provoked if latest_tone[listener] < 0 else usual
            if rng.random() < LABEL_NOISE:
                label = one_of([name for pair in EMOTIONS.values() for name in pair])
            text = one_of(FRAMES).format(one_of(TOPICS), one_of(TONES[tone]))
            rows.append((dialogue + 1, speaker, text[0].upper() + text[1:], label))
            latest_tone[speaker] = tone
            if rng.random() >= KEEPS_TALKING:
                speaker, listener = listener, speaker
    return Dialogues(*zip(*rows, strict=True), source="synthetic dialogues")
