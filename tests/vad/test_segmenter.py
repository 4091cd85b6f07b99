"""The decoders of events."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from nnlite.tasks.pipeline.events import Events, ExclusiveEvents
from nnlite.tasks.pipeline.parts import Timing


def test_the_segmenters_rules():
    p = np.float32([0, 0.5, 0.9, 0.5, 0.1, 0.9, 0.9, 0, 0, 0, 0, 0.9, 0, 0, 0, 0, 0.9, 0.9])

    def events(**changes):
        decoder = Events(**{"on": 0.8, "off": 0.4, "min_event": 0} | changes)
        return decoder.find(p[:, None], 1)[:, :2].tolist()

    assert events() == [[2, 4], [5, 7], [11, 12], [16, 18]]
    assert events(off=0.8) == [[2, 3], [5, 7], [11, 12], [16, 18]]
    assert events(min_gap=2, min_event=2) == [[2, 7], [16, 18]]
    assert events(pad=2, min_event=2) == [[0, 5], [5, 9], [14, 18]]


def test_exclusive_events_take_the_commonest_class_and_end_at_a_lasting_change():
    rows = {".": [0, 0], "a": [0.45, 0.4], "b": [0.4, 0.45]}  # neither alone reaches `on`

    def events(text):
        decoder = ExclusiveEvents(0.8, 0.5, min_event=0, min_change=3)
        return decoder.find(np.float32([rows[letter] for letter in text]), 1).tolist()

    assert events(".bbaaaba.") == [[1, 8, 0]]
    assert events(".aaabbaa.b") == [[1, 8, 0], [9, 10, 1]]
    assert events(".aaabbbbaaa") == [[1, 4, 0], [4, 8, 1], [8, 11, 0]]


@settings(max_examples=100)
@given(
    rows=st.lists(st.tuples(*[st.sampled_from([0, 0.25, 0.5])] * 2), min_size=1, max_size=60),
    sizes=st.tuples(*[st.integers(0, 4)] * 4),
    exclusive=st.booleans(),
)
def test_a_frame_at_a_time_gives_the_same_events_in_the_same_order(rows, sizes, exclusive):
    scores = np.float32(rows)
    decoder = ExclusiveEvents(0.7, 0.4, *sizes) if exclusive else Events(0.4, 0.2, *sizes[:3])
    push, push_whole = (decoder.open(Timing(1), "ab") for _ in range(2))
    events = [event for row in scores for event in push(row[None], False)]
    assert events + push(scores[:0], True) == push_whole(scores, True)
    for label in "ab":
        assert (np.diff(np.ravel([e[:2] for e in events if e.label == label])) >= 0).all()
