import json
import os
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

from nnlite import NnliteError, tasks
from nnlite.tasks import emotion

DATA = emotion.synthesize(20)
ROWS = list(zip(DATA.dialogue, DATA.speaker, DATA.text, DATA.label, range(len(DATA)), strict=True))


def write(path, rows=ROWS, header="dialogue;speaker;text;label;turn"):
    path.write_text("\n".join([header, *(";".join(map(str, row)) for row in rows)]), "utf-8")
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("emotion") / "model.npz"
    emotion.train(DATA, epochs=5).save(path)
    return path


@pytest.mark.parametrize("recipe", [[], ["--paper", "--base", "gru", "--local-window", "3,0,1,0"]])
def test_train_evaluate_predict(cli, tmp_path, recipe):
    table = tmp_path / "talks.csv"
    DATA.save(table)
    path = tmp_path / "m.npz"
    made = cli(
        "emotion", "train", table, "--valid", table, "-o", path, "--epochs", 3, "--json", *recipe
    )
    scores = cli("emotion", "evaluate", path, table, "--json").json()
    records = cli("emotion", "predict", path, table, "--json").json()
    assert scores["weighted_f1"] == made.json()["validation"]["weighted_f1"]
    right = [record["label"] == label for record, label in zip(records, DATA.label, strict=True)]
    assert scores["accuracy"] == pytest.approx(np.mean(right))
    assert set(scores["baselines"]) == {"majority", "no_context"}
    assert "HRGCN" in cli("info", path).out


def test_shuffled_rows_and_letter_case_change_nothing(cli, tmp_path, model):
    order = np.random.default_rng(0).permutation(len(ROWS))
    rows = [(d, s.lower() if n % 2 else s, t, "", n) for d, s, t, _, n in (ROWS[i] for i in order)]
    header = "Dialogue_ID;Speaker;Utterance;Emotion;Utterance_ID"
    plain, mixed = (
        [
            record["probability"]
            for record in cli("emotion", "predict", model, path, "--json").json()
        ]
        for path in (write(tmp_path / "a.csv"), write(tmp_path / "b.csv", rows, header))
    )
    assert mixed == [plain[i] for i in order]


def test_joined_files_keep_their_dialogues_apart(tmp_path):
    assert len(emotion.read(write(tmp_path / "a.csv", ROWS * 2)).turns) == 40


def test_named_columns_are_remembered_and_vectors_used(cli, tmp_path):
    mood = np.random.default_rng(0).integers(2, size=len(ROWS))
    rows = [(*row[:4], ("calm", "Tense")[i]) for row, i in zip(ROWS, mood, strict=True)]
    table, path = (
        write(tmp_path / "a.csv", rows, "talk;speaker;text;label;mood"),
        tmp_path / "m.npz",
    )
    vectors = tmp_path / "v.npy"
    np.save(vectors, np.c_[mood * 1e4, np.zeros(len(mood))])
    train = ("emotion", "train", table, "-o", path, "--features", vectors, "--epochs", 2)
    assert "--dialogue-column" in cli(*train).refusal()
    assert cli(*train, "--dialogue-column", "talk", "--label-column", "mood").status == 0
    evaluate = ("emotion", "evaluate", path, table, "--json")
    assert cli(*evaluate, "--features", vectors).json()["accuracy"] == 1
    assert "--features" in cli(*evaluate).refusal()
    for bad, message in (
        (np.ones((3, 2)), "one row for each"),
        (np.c_[mood, mood * np.nan], "nan"),
    ):
        np.save(vectors, bad)
        assert message in cli(*evaluate, "--features", vectors).refusal()
    assert "numpy.save" in cli(*evaluate, "--features", table).refusal()


def test_empty_text_and_users_text(cli, tmp_path, model):
    table = write(
        tmp_path / "a.csv", [("$x^", "=1+1 great"), ("B", ""), ("C", "$\\awful$")], "speaker;text"
    )
    records = cli("emotion", "predict", model, table, "--json", "--plot", tmp_path / "p.png").json()
    assert [record["label"] is None for record in records] == [False, True, False]
    assert records[1]["reason"]
    assert (tmp_path / "p.png").stat().st_size
    assert "'=1+1" in cli("emotion", "predict", model, table, "--csv").out


@pytest.mark.parametrize("row", [("A", "-"), ("average", "1"), ("Max", "3"), ("B", "(laughs)")])
def test_no_row_is_taken_for_filler_or_a_total(cli, tmp_path, model, row):
    for rows in ([row, ("A", "Hi"), ("B", "2")], [("A", "Hi"), ("B", "2"), row]):
        table = write(tmp_path / "a.csv", rows, "speaker;text")
        records = cli("emotion", "predict", model, table, "--json").json()
        assert [(record["speaker"], record["text"]) for record in records] == rows


def test_a_stage_direction_is_no_row_of_units(tmp_path):
    table = write(tmp_path / "a.csv", [["(laughs)"], ["5"], ["Yes"]], "text")
    assert emotion.read(table).text == ["(laughs)", "5", "Yes"]


def test_messages_name_parameters_in_python():
    with pytest.raises(NnliteError, match="`dialogue_column=NAME`"):
        emotion.train({"talk": [1, 2], "text": ["Hi", "Yes"]})
    with pytest.raises(NnliteError, match=r"'text_column'.*got 'txt_column'"):
        emotion.train(DATA, txt_column="line")
    with pytest.raises(NnliteError, match="`text_column=` must be"):
        emotion.train(DATA, text_column=3)


def test_one_bad_file_does_not_stop_the_others(cli, tmp_path, model):
    result = cli(
        "emotion", "predict", model, tmp_path / "no.csv", write(tmp_path / "a.csv"), "--json"
    )
    assert (result.status, len(json.loads(result.out))) == (1, len(ROWS))


def test_unknown_labels_count_as_errors(cli, tmp_path, model):
    table = write(
        tmp_path / "a.csv", [ROWS[0], (1, "A", "Hm.", "bored", 1), (1, "B", "Oh.", "", 2)]
    )
    result = cli("emotion", "evaluate", model, table, "--json")
    assert (result.json()["utterances"], result.json()["per_class"]["bored"]["recall"]) == (2, 0)
    assert "bored" in result.err


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([], [], "no rows"),
        ([(*row[:2], "", *row[3:]) for row in ROWS], [], "no text"),
        (ROWS[:8], [], "two or more labelled dialogues"),
        ([ROWS[0], ("", *ROWS[1][1:])], [], "line 3: the dialogue is empty"),
        (ROWS, ["--label-column", "turn"], "2 to 100 different labels"),
        (ROWS, ["--turn-column", "label"], "not a number"),
        ([*ROWS[:0:-1], (*ROWS[0][:4], "")], [], "turn is not a number"),
        (ROWS, ["--global-window", "1,2"], "four numbers"),
        (ROWS, ["--valid-features", "v.npy"], "--valid"),
    ],
)
def test_mistakes_are_named(cli, tmp_path, rows, options, message):
    table = write(tmp_path / "a.csv", rows)
    assert message in cli("emotion", "train", table, "-o", tmp_path / "m.npz", *options).refusal()


def feature_pickle(path, meld=False, protocol=2):
    """Ten synthetic dialogues in the published layout; the vectors give the label away."""
    labels = {f"d{i}": list(np.arange(i, i + 6) % 3) for i in range(10)}
    text = {name: list(np.eye(3)[each]) for name, each in labels.items()}
    audio = {name: np.asfortranarray(np.arange(12).reshape(6, 2), ">f4") for name in labels}
    speakers = dict.fromkeys(labels, np.eye(9)[[0, 1, 2, 0, 1, 1]] if meld else list("MFMMFF"))
    said, parts = dict.fromkeys(labels, ["Yes."] * 6), [list(labels)[:7], set(list(labels)[7:])]
    rest = [said, *parts, labels] if meld else [audio, said, *parts]
    path.write_bytes(pickle.dumps([said, speakers, labels, text, audio, *rest], protocol))
    return path


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
@pytest.mark.parametrize("meld", [False, True])
def test_feature_pickles(tmp_path, meld, protocol):
    data = emotion.read(feature_pickle(tmp_path / "f.pkl", meld, protocol), split="test")
    assert data.vectors[1].tolist() == ([0, 0, 1, 2, 3] if meld else [0, 0, 1, 2, 3, 2, 3])
    assert data.label[:2] == (["surprise", "fear"] if meld else ["sad", "neutral"])
    assert data.speaker[:3] == list("012" if meld else "MFM")
    assert len(data.turns) == 3


def test_a_pickle_runs_no_code(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for content in (Call(), np.array([None]), [1, 2]):
        (tmp_path / "f.pkl").write_bytes(pickle.dumps(content))
        with pytest.raises(NnliteError, match="cannot read it as an IEMOCAP or MELD"):
            emotion.read(tmp_path / "f.pkl")
    assert not (tmp_path / "made").exists()


def test_reproduce_runs_both_splits_of_a_pickle(tmp_path):
    with ThreadPoolExecutor(2) as executor:
        report = emotion.reproduce(
            feature_pickle(tmp_path / "f.pkl"), quick=True, executor=executor
        )
    assert list(report["table4"]) == ["random split", "standard split"]
    rows = {row["model"]: row for row in report["table4"]["standard split"]}
    assert (len(rows), len(report["sweeps"])) == (9, 6)
    assert rows["HRGCN (LSTM)"]["paper_accuracy"] == 0.8448
    assert rows["nnlite's default"]["accuracy"] == 1
    report.save(tmp_path / "out")
    assert (tmp_path / "out" / "sweeps.png").exists()


def test_labels_as_data_frames_write_them():
    labels = [1, "1.0", 2.0, "NA", None, float("nan"), "none", "-"]
    data = emotion.read({"text": ["Hi", float("nan")] * 4, "label": labels})
    assert data.label == ["1", "1", "2", "", "", "", "none", "-"]
    assert data.text[:2] == ["Hi", ""]


def test_unnumbered_turns_among_rows_in_order_keep_their_place():
    data = emotion.read({"text": list("abc"), "turn": [1, "1a", 2]})
    assert data.turns[0].tolist() == [0, 1, 2]


def test_folders_of_tables_on_other_processes(cli, tmp_path, model):
    folder = tmp_path / "对话 2024"
    folder.mkdir()
    for name in ("A.CSV", "b.tsv", ".DS_Store", "notes.txt"):
        write(folder / name)
    rows = cli("emotion", "predict", model, folder, "--json").json()
    assert len(rows) == 2 * len(ROWS)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert list(emotion.predict(tasks.load(model), folder, executor=pool)) == rows


def test_an_unknown_dialogue_is_refused_before_any_output(cli, tmp_path, model):
    table = write(tmp_path / "a.csv")
    result = cli("emotion", "predict", model, table, "--show", "x", "--plot", tmp_path / "p.png")
    assert "no dialogue 'x'" in result.refusal() and not result.out


def test_full_width_digits_name_the_same_dialogue():
    assert len(emotion.read({"dialogue": ["１", "1"], "text": ["Hi", "Yes"]}).turns) == 1
