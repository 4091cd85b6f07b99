import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import nnlite
from nnlite.tasks import emotion
from nnlite.tasks.emotion import HRGCN, Design, Dialogues, ngrams, scorer, training
from nnlite.tasks.model import Interrupted

SMALL = {"hidden": 4, "local_width": 3, "global_width": 5, "head_width": 4}


def heard_by(graph, node):
    into = graph.target == node
    return dict(zip(graph.source[into].tolist(), graph.relation[into].tolist(), strict=True))


def test_relations_follow_time_distance_and_speaker():
    design = Design(
        local_window=(2, 1, 1, 0), second_window=(0, 0, 0, 0), global_window=(3, 2, 1, 1)
    )
    talk = design.conversation([np.array([0, 1, 0, 2, 0, 0, 1]), np.array([0])])
    assert heard_by(talk.global_graph, 4) == {1: 5, 2: 1, 3: 4, 5: 2, 6: 7}
    assert heard_by(talk.global_graph, 7) == {}
    assert talk.sides[0].tolist() == [0, 2, 3, 4, 5, 7]
    assert heard_by(talk.local_graphs[0], 3) == {0: 1, 1: 0, 4: 3}
    assert heard_by(talk.local_graphs[0], 2) == {}  # the third speaker has one turn
    assert talk.local_graphs[1].num_edges == 0


@given(
    voices=st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=7), min_size=1, max_size=3),
    base=st.sampled_from(["lstm", "gru", "none"]),
    corrects=st.booleans(),
)
def test_the_whole_model_has_the_right_gradients(voices, base, corrects):
    rng, net = np.random.default_rng(0), HRGCN(8, 3, corrects, base=base, **SMALL)
    net.load_state_dict({name: rng.normal(0, 0.5, a.shape) for name, a in net.params.items()})
    voices = [np.array(each) for each in voices]
    x = rng.standard_normal((sum(map(len, voices)), 8))
    talk = net.design.conversation(voices)
    assert nnlite.gradcheck(net, x, talk, samples=6) < 1e-6
    alone = net(x[: len(voices[0])], net.design.conversation(voices[:1]))
    assert_allclose(net(x, talk)[: len(alone)], alone, atol=1e-5)


def test_the_full_model_beats_its_parts():
    report = emotion.demo()
    assert set(report["baselines"]) == {"local_only", "global_only", "no_context", "majority"}
    for part in report["baselines"].values():
        assert report["weighted_f1"] > part["weighted_f1"] + 0.1
    assert report.plot().axes


def test_held_out_scores_know_nothing_of_their_own_labels():
    data = emotion.synthesize(10)
    arrays = training.featuring.learn(data)
    x, fold = training.featuring.Featuriser(arrays)(data), np.arange(len(data)) % 3
    targets = np.arange(len(data)) % 2
    before = scorer.cross_fit(x, targets, 2, fold)
    after = scorer.regress(x.take(fold != 1), targets[fold != 1], 2, before.variance)
    assert_array_equal(before.held_out[fold == 1], scorer.logits(x.take(fold == 1), after))


@pytest.mark.parametrize(
    ("glad", "sad"),
    [("我很高兴", "我很难过"), ("मैं खुश हूँ", "मैं उदास हूँ"), ("ดีใจ", "เสียใจ"), ("😀", "😢")],
)
def test_any_script_and_a_single_speaker(glad, sad):
    labels = np.random.default_rng(0).integers(2, size=40)
    data = Dialogues(np.arange(40) // 4, "A" * 40, [(glad, sad)[i] for i in labels], labels)
    model = emotion.train(data, epochs=2)
    new = Dialogues([1, 2], "BB", [f"{glad}{glad[-1]}", f"{sad} ok"])
    assert [record["label"] for record in model.predict(new)] == ["0", "1"]


def test_spellings_of_one_text_give_the_same_terms():
    assert ngrams.terms("It’s  ｆｉｎｅ!") == ngrams.terms("it's fine !")


def test_the_seed_decides_the_model():
    data = emotion.synthesize(10)
    a, b, c = (emotion.train(data, epochs=2, seed=s).probabilities(data) for s in (0, 0, 1))
    assert_array_equal(a, b)
    assert not np.array_equal(a, c)


def test_ctrl_c_keeps_a_model(monkeypatch):
    def interrupt(*args, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(nnlite.Adam, "step", interrupt)
    with pytest.raises(Interrupted) as stop:
        emotion.train(data := emotion.synthesize(6))
    assert len(stop.value.model.predict(data)) == len(data)


def test_meld_from_raw_text(real_data):
    model = emotion.train(real_data / "meld" / "train_sent_emo.csv")
    assert emotion.evaluate(model, real_data / "meld" / "dev_sent_emo.csv")["weighted_f1"] > 0.54
