"""What every command promises about its output."""

import subprocess
import sys

import pytest
from make_format1 import FOLDER

from nnlite import NnliteError
from nnlite.tasks import plots
from nnlite.tasks.files.outputs import csv_line, write_lines
from nnlite.tasks.report import Report

PREDICT = ("emotion", "predict", FOLDER / "emotion.npz")


def report(*pictures):
    return Report({"n": 1}, "text", dict.fromkeys(pictures, lambda: plots.figure()[0]))


def test_a_report_replaces_an_earlier_one_whole(tmp_path):
    report("a", "b").save(tmp_path)
    (tmp_path / "mine.png").write_text("mine")
    report("a").save(tmp_path)
    assert {p.name for p in tmp_path.iterdir()} == {
        "report.md",
        "results.json",
        "a.png",
        "mine.png",
    }
    with pytest.raises(NnliteError, match=r"mine\.png: the report would replace it"):
        report("mine").save(tmp_path)


def test_reproduce_refuses_a_users_report_before_any_work(cli, tmp_path):
    (tmp_path / "report.md").write_text("mine")
    assert "would replace" in cli("vad", "reproduce", "-o", tmp_path).refusal()


def test_a_batch_of_failures_keeps_the_earlier_output(cli, tmp_path):
    write_lines(tmp_path / "out.csv", ["earlier"])
    done = cli(*PREDICT, tmp_path / "a.csv", tmp_path / "b.csv", "-o", tmp_path / "out.csv")
    assert (done.status, done.err.count("No such file")) == (1, 2)
    assert (tmp_path / "out.csv").read_text() == "earlier\n"


def test_the_outputs_name_sets_its_format(cli, tmp_path):
    assert cli(*PREDICT, FOLDER / "dialogue.csv", "-o", tmp_path / "out.tsv").status == 0
    assert "label\tprobability" in (tmp_path / "out.tsv").read_text()
    assert ".csv" in cli(*PREDICT, FOLDER / "dialogue.csv", "-o", tmp_path / "out.xlsx").refusal()


def test_a_table_on_standard_input(cli):
    command = [sys.executable, "-P", "-m", "nnlite", *PREDICT, "-"]
    piped = subprocess.check_output(command, input=(FOLDER / "dialogue.csv").read_bytes())
    assert piped.decode().splitlines() == cli(*PREDICT, FOLDER / "dialogue.csv").out.splitlines()


def test_without_matplotlib_the_text_is_still_given(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(plots, "available", lambda: False)
    done = cli(*PREDICT, FOLDER / "dialogue.csv", "--plot", tmp_path / "p.png")
    assert (done.status, bool(done.out), "`plot` extra" in done.err) == (0, True, True)


def test_users_text_stays_text():
    assert csv_line(["=1+1", "-3.5", "a,b", "@x"]) == "'=1+1,-3.5,\"a,b\",'@x"
    figure, (ax,) = plots.figure()
    ax.set_title(plots.literal(r"$\broken{$ 猪"))
    assert plots.render(figure, "png")


def test_a_mistake_in_the_words_is_one_line(cli):
    for words in (["vad"], ["vad", "train"], ["dog"], ["demo", "--threads", "0"]):
        done = cli(*words)
        assert (done.status, len(done.err.splitlines())) == (2, 1)
