"""The one rule for replacing a file."""

import os
import shutil

import numpy as np
import pytest
import soundfile
from make_format1 import FOLDER

from nnlite import NnliteError
from nnlite.tasks import load
from nnlite.tasks.files.outputs import check_output, write_lines, write_log, write_together

TABLE = ("emotion", "predict", FOLDER / "emotion.npz", FOLDER / "dialogue.csv")


@pytest.mark.parametrize("name", ["out.txt", "out.csv", "out.json"])
def test_an_output_replaces_its_own_earlier_one_and_keeps_its_mode(cli, tmp_path, name):
    out = tmp_path / name
    assert cli(*TABLE, "-o", out).status == 0
    out.chmod(0o600)
    assert cli(*TABLE, "-o", out).status == 0
    assert out.stat().st_mode & 0o777 == 0o600 or os.name == "nt"
    assert list(tmp_path.iterdir()) == [out]


def test_an_output_that_a_person_corrected_is_theirs(tmp_path):
    write_lines(out := tmp_path / "a.txt", ["1\t2\tcall"])
    before = out.stat()
    out.write_text("1\t3\tcall\n")
    os.utime(out, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(NnliteError, match="would replace"):
        write_lines(out, [])


@pytest.fixture
def users_files(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(100), 8000)
    np.savez(tmp_path / "data.npz", x=np.ones(3))
    (tmp_path / "labels.csv").write_text("file,start,end,label\na.wav,1,2,call\n")
    (tmp_path / "notes.txt").write_text("What nnlite found, and what I think of it\n")
    (tmp_path / "paper.pdf").write_bytes(b"%PDF-1.4")
    return sorted(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["records", "model", "plot"])
def test_no_output_replaces_a_users_file(users_files, kind):
    for path in users_files:
        with pytest.raises(NnliteError, match="would replace"):
            check_output(path, kind)


def test_only_a_model_replaces_a_model(cli, tmp_path, users_files):
    shutil.copy(FOLDER / "vad.npz", other := tmp_path / "other.npz")
    assert "would replace" in cli(*TABLE, "-o", other).refusal()
    model = load(FOLDER / "emotion.npz")
    model.save(other)
    assert load(other).task == "emotion"
    table = tmp_path / "labels.csv"
    with pytest.raises(NnliteError, match="would replace"):
        model.save(table)
    assert "would replace" in cli("bodyshape", "train", "absent.csv", "-o", table).refusal()


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf"])
def test_a_plot_replaces_a_plot(tmp_path, suffix):
    from nnlite.tasks import plots

    plots.save(plots.figure()[0], path := tmp_path / f"p{suffix}")
    check_output(path, "plot")
    with pytest.raises(NnliteError, match="would replace"):
        check_output(path, "records")


def test_an_empty_file_is_replaced_unless_it_says_that_a_recording_is_quiet(tmp_path):
    for name in ("barn.wav", "barn.txt", "out.txt"):
        (tmp_path / name).touch()
    for inputs in ([tmp_path / "barn.wav"], [tmp_path]):
        check_output(tmp_path / "out.txt", "records", inputs)
        with pytest.raises(NnliteError, match="would replace"):
            check_output(tmp_path / "barn.txt", "records", inputs)


def test_a_log_has_each_row_as_it_is_found_and_keeps_the_earlier_until_then(tmp_path):
    log = tmp_path / "log.csv"

    def rows(count):
        for i in range(count):
            yield str(i)
            assert log.read_text().split() == ["n", *map(str, range(i + 1))]
        raise NnliteError("a bad sample")

    for count in (3, 0):
        with pytest.raises(NnliteError, match="a bad sample"):
            write_log(log, rows(count), header="n")
        assert log.read_text() == "n\n0\n1\n2\n"


def test_files_written_together_are_all_new_or_all_old(tmp_path):
    write_together(tmp_path, {"a": b"old", "b": b"old"})
    with pytest.raises(NnliteError, match="cannot write"):
        write_together(tmp_path, {"a": b"new", "b/c": b"new"})
    assert {path.read_bytes() for path in tmp_path.iterdir()} == {b"old"}
