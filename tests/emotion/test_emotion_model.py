import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from make_format1 import FOLDER
from numpy.testing import assert_allclose, assert_array_equal

import nnlite
from nnlite import tasks
from nnlite.tasks import emotion
from nnlite.tasks.emotion import HRGCN, Dialogues, features, ngrams, regression
from nnlite.tasks.emotion.network import Design
from nnlite.tasks.model import Interrupted

SMALL = {"hidden": 4, "local_width": 3, "global_width": 5, "head_width": 4}


def terms(text):
    return ngrams.terms(ngrams.tokenise(text))


def edges_into(graph, node):
    into = graph.target == node
    return dict(zip(graph.source[into].tolist(), graph.relation[into].tolist(), strict=True))


def test_relations_follow_time_distance_and_speaker():
    design = Design(
        local_window=(2, 1, 1, 0), second_window=(0, 0, 0, 0), global_window=(3, 2, 1, 1)
    )
    graphs = design.graphs([np.array([0, 1, 0, 2, 0, 0, 1]), np.array([0])])
    assert edges_into(graphs.global_graph, 4) == {1: 5, 2: 1, 3: 4, 5: 2, 6: 7}
    assert edges_into(graphs.global_graph, 7) == {}
    assert graphs.sides[0].tolist() == [0, 2, 3, 4, 5, 7]
    assert edges_into(graphs.local_graphs[0], 3) == {0: 1, 1: 0, 4: 3}
    assert edges_into(graphs.local_graphs[0], 2) == {}  # the third speaker has one turn
    assert graphs.local_graphs[1].num_edges == 0


@given(
    speakers=st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=7), min_size=1, max_size=3),
    base=st.sampled_from(["lstm", "gru", "none"]),
    corrects=st.booleans(),
)
def test_the_whole_model_has_the_right_gradients(speakers, base, corrects):
    rng, net = np.random.default_rng(0), HRGCN(8, 3, corrects, base=base, **SMALL)
    net.load_state_dict({name: rng.normal(0, 0.5, a.shape) for name, a in net.params.items()})
    speakers = [np.array(each) for each in speakers]
    x = rng.standard_normal((sum(map(len, speakers)), 8))
    graphs = net.design.graphs(speakers)
    assert nnlite.gradcheck(net, x, graphs, samples=6) < 1e-6
    alone = net(x[: len(speakers[0])], net.design.graphs(speakers[:1]))
    assert_allclose(net(x, graphs)[: len(alone)], alone, atol=1e-5)


def test_the_full_model_beats_its_parts():
    report = emotion.demo()
    assert set(report["baselines"]) == {"local_only", "global_only", "no_context", "majority"}
    for part in report["baselines"].values():
        assert report["weighted_f1"] > part["weighted_f1"] + 0.1
    assert report.plot().axes


def test_held_out_scores_know_nothing_of_their_own_labels(monkeypatch):
    monkeypatch.setattr(regression, "VARIANCES", [1.2])
    data = emotion.synthesize(10)
    x = features.Featuriser(*features.learn(data))(data)
    fold, targets = np.arange(len(data)) % 3, np.arange(len(data)) % 2
    _, before, _ = regression.cross_fit(x, targets, 2, fold)
    _, after, _ = regression.cross_fit(x, np.where(fold == 1, 1 - targets, targets), 2, fold)
    assert_array_equal(before[fold == 1], after[fold == 1])
    assert not np.allclose(before[fold == 2], after[fold == 2])


def test_context_is_kept_where_it_helps():
    model = emotion.train(emotion.synthesize(60), epochs=20)
    scores = emotion.evaluate(model, emotion.synthesize(40, seed=1))
    assert model.report["context"] == 1
    assert scores["weighted_f1"] > scores["baselines"]["no_context"]["weighted_f1"] + 0.2


@pytest.mark.parametrize("seed", range(3))
def test_context_is_dropped_where_it_does_not(seed, tmp_path):
    data = emotion.synthesize(60)
    order = np.random.default_rng(seed).permutation(len(data))  # so neighbours say nothing
    data = data.replace(text=np.array(data.text)[order], label=np.array(data.label)[order])
    model = emotion.train(data, epochs=20, seed=seed)
    assert model.report["context"] == 0 and "did not help" in str(model.report)
    model.save(tmp_path / "m.npz")
    alone = Dialogues(range(len(data)), data.speaker, data.text)
    assert_array_equal(
        tasks.load(tmp_path / "m.npz").probabilities(data), model.probabilities(alone)
    )


def test_repeated_neighbours_do_not_flatter_the_validation():
    rng = np.random.default_rng(0)
    text = ["".join(word) for word in rng.choice(list("abcdefghijklmnop"), (100, 6))]
    labels = rng.integers(2, size=100)  # only a copy of an utterance can tell its label
    data = Dialogues(range(300), "A" * 300, np.repeat(text, 3), np.repeat(labels, 3))
    scores = emotion.train(data, epochs=1).report["validation"]
    assert scores["baselines"]["no_context"]["accuracy"] < 0.8


def test_context_that_misleads_in_the_validation_data_is_dropped():
    valid = emotion.synthesize(30, seed=1)
    order = np.random.default_rng(0).permutation(len(valid))
    valid = valid.replace(text=np.array(valid.text)[order], label=np.array(valid.label)[order])
    scores = emotion.train(emotion.synthesize(60), valid=valid, epochs=20).report["validation"]
    assert scores["weighted_f1"] >= scores["baselines"]["no_context"]["weighted_f1"]


@pytest.mark.parametrize("paper", [False, True])
def test_a_model_file_holds_no_training_text(paper, tmp_path):
    def model_file(phone):
        data = emotion.synthesize(10)
        text = [f"Ask Wilhelmina on {phone}"] * 2 + data.text[2:]
        emotion.train(data.replace(text=text), epochs=1, paper=paper).save(tmp_path / "m.npz")
        return (tmp_path / "m.npz").read_bytes()

    saved = model_file("555-0142")
    for secret in ("wilhe", "lmina", "dreadful", "0142"):
        assert secret.encode() not in saved.lower()
    assert saved == model_file("867-5309")  # so not even a guess can be checked


def test_a_format_1_model_loses_its_text_when_saved_again(tmp_path):
    assert b"dreadful" in (FOLDER / "emotion.npz").read_bytes()
    tasks.load(FOLDER / "emotion.npz").save(tmp_path / "m.npz")
    assert b"dreadful" not in (tmp_path / "m.npz").read_bytes()


def test_a_format_1_model_of_the_paper_gives_its_answers():
    folder = FOLDER.with_name("format1_variants")
    stored = json.loads((folder / "emotion_paper.json").read_text())
    model = tasks.load(folder / "emotion_paper.npz")
    found = model.probabilities(stored["columns"], features=stored["vectors"])
    assert_allclose(found, stored["probabilities"], atol=1e-5)


def test_text_that_the_model_cannot_know_gets_a_reason():
    model = emotion.train(emotion.synthesize(10), epochs=1)
    foreign = ["Ужин был ужасным.", "我很难过。", "😢", "Мне 5 лет!", "Wir essen heute in Berlin."]
    foreign.append("Dinner был ужасным.")
    known = ["Dinner was awful.", "awfully", "Dinner with Wilhelmina was great 😀", "."]
    known.append("great 😀 🎉")
    records = model.predict({"text": foreign + known})
    for record in records[: len(foreign)]:
        assert record["label"] is None and record["probability"] is None and record["reason"]
    assert all(record["label"] for record in records[len(foreign) :])
    data = {"text": foreign + known, "label": ["joy"] * len(records)}
    assert emotion.evaluate(model, data)["unreadable"] == len(foreign)


def test_with_vectors_any_text_gets_a_label():
    data = emotion.synthesize(10)
    model = emotion.train(data, features=np.eye(len(data))[:, :3], epochs=1)
    assert model.predict({"text": ["Ужасно."]}, features=np.ones((1, 3)))[0]["label"]


@pytest.mark.parametrize("spelling", ["neutral.", "ｎｅｕｔｒａｌ", "“Neutral”"])
def test_spellings_of_a_label_are_one_class(spelling, capsys):
    data = emotion.synthesize(10)
    messy = data.replace(label=[spelling, *data.label[1:]])
    model = emotion.train(messy, epochs=1)
    assert model.classes == sorted(set(data.label))
    assert capsys.readouterr().err.count(f"{spelling!r} is taken to be 'neutral'") == 1
    assert emotion.evaluate(model, messy)["classes"] == model.classes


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
    assert terms("It’s  ｆｉｎｅ!") == terms("it's fine\0 !") != terms("it's fine ?")
    assert terms("Call 555-0142") == terms("Call ８-99") != terms("Call 5550142")


def test_the_seed_decides_the_model():
    data = emotion.synthesize(10)
    a, b, c = (emotion.train(data, epochs=2, seed=s).probabilities(data) for s in (0, 0, 1))
    assert_array_equal(a, b)
    assert not np.array_equal(a, c)


def test_ctrl_c_keeps_a_model(monkeypatch):
    def interrupt(*args, **options):
        raise KeyboardInterrupt

    data = emotion.synthesize(6)
    monkeypatch.setattr(nnlite.Adam, "step", interrupt)
    with pytest.raises(Interrupted) as stop:
        emotion.train(data)
    assert len(stop.value.model.predict(data)) == len(data)


def test_meld_from_raw_text(real_data):
    model = emotion.train(real_data / "meld" / "train_sent_emo.csv")
    scores = emotion.evaluate(model, real_data / "meld" / "dev_sent_emo.csv")
    assert scores["weighted_f1"] > 0.55 and scores["unreadable"] < 5
    foreign = ["Это ужасно!", "太糟糕了！", "Das ist wirklich schrecklich.", "Je suis très triste."]
    assert [record["label"] for record in model.predict({"text": foreign})] == [None] * 4
