import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnlite import NnliteError
from nnlite.tasks.files.labels import audacity_line, find_labels, read_labels

EXPECTED = [(0.5, 1.25, "grunt"), (2, 3, "long squeal")]
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tSpecies\n"
FORMS = {
    "audacity.txt": "0.5\t1.25\tgrunt\n2\t3\tlong squeal\n",
    "unsorted, with frequencies.txt": "2\t3\tlong squeal\r\n\\\t80\t900\r\n\r\n0.5\t1.25\tgrunt",
    "decimal commas.txt": "0,5\t1,25\tgrunt\n2,0\t3,0\tlong squeal\n",
    "typed with spaces.txt": "  0.5  1.25 grunt\n2 3 long squeal\n",
    "title.txt": "Barn 3, 17 May\n\n0.5\t1.25\tgrunt\n\t\t\n2\t3\tlong squeal\n",
    "semicolons.csv": '0,5;1,25;grunt\n2;3;"long squeal"\n',
    "commas.csv": "0.5, 1.25, grunt\n2,3,long squeal\n",
    "header.csv": "Barn 3,,\nLABEL,End,Start\ngrunt,1.25,0.5\nlong squeal,3,2\n",
    "raven.txt": RAVEN
    + "1\tWaveform 1\t1\t0.5\t1.25\t0\tgrunt\n1\tSpectrogram 1\t1\t0.5\t1.25\t0\tgrunt\n"
    "2\tSpectrogram 1\t1\t2\t3\t0\tlong squeal\n",
    "objects.json": '[{"Start": 0.5, "End": "1,25", "Label": "grunt"},'
    '{"start": 2, "end": 3, "label": "long squeal"}]',
    "pairs.json": '{"file": "a.wav", "events": [[0.5, 1.25, "grunt"], [2, 3, "long squeal"]]}',
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_reads_the_same(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(FORMS[name].encode(encoding))
    assert read_labels(tmp_path / name) == EXPECTED


def test_labels_named_like_columns_or_with_accents(tmp_path):
    (path := tmp_path / "a.txt").write_bytes("1\t2\tstart\n3\t4\tend\n5\t6\tLië Füdö\n".encode())
    assert [span.label for span in read_labels(path)] == ["start", "end", "Lië Füdö"]


def test_empty_text_points_and_empty_files(tmp_path):
    (path := tmp_path / "a.txt").write_text("1\t2\n3\t3\t\n")
    assert read_labels(path) == [(1, 2, ""), (3, 3, "")]
    for text in ("", "\n \n", RAVEN):
        path.write_text(text)
        assert read_labels(path) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\t2\ta\n\n3\tx\tb\n", "line 3: start and end must be seconds"),
        ("l.5\t2\ta\n3\t4\tb\n", "line 1: start and end"),
        ("0:01.5\t0:02\ta\n", "line 1: start and end"),
        ("The pigs were quiet today.\n", "line 1: start and end"),
        ("1\t2\ta\nnan\t4\n", "line 2"),
        ("5\t0.4\ta\n", "line 1: .*not a duration"),
        ("1500\t2000\ta\n", "line 1: .*recording ends at 60"),
        ("#DIV/0!\t1.5\ta\n2\t3\tb\n", "line 1"),
        ("\t1.5\t2\n", "line 1"),
        ("0,5,1,25,grunt\n", "line 1: .*commas may be decimal"),
        ("start,end\n1,2\n3,\n", "line 3"),
    ],
)
def test_a_malformed_label_is_placed(tmp_path, text, message):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(NnliteError, match=rf"a\.txt, {message}"):
        read_labels(tmp_path / "a.txt", seconds=60)


@settings(max_examples=10 * settings().max_examples)
@given(
    pieces=st.lists(st.sampled_from([*'1.,;\t\n "\\[]{}:-e\0é', "start", "end", "null", "1e999"])),
    suffix=st.sampled_from([".txt", ".json"]),
)
def test_any_text_reads_or_is_refused(tmp_path, pieces, suffix):
    (path := tmp_path / f"a{suffix}").write_bytes("".join(pieces).encode())
    try:
        assert all(0 <= start <= end < 1e9 for start, end, _ in read_labels(path))
    except NnliteError as error:
        assert path.name in str(error)


def test_written_labels_have_tabs_and_dots():
    assert audacity_line(0.5, 12, "a\tb\nc") == "0.500000\t12.000000\ta b c"


def test_finding_the_label_file(tmp_path):
    for name in ("a.TXT", "b.Table.1.selections.txt", "c.wav.json", "e.txt", "e.json"):
        (tmp_path / name).touch()
    found = find_labels([tmp_path / f"{stem}.wav" for stem in "abcd"])
    assert [p and p.name for p in found.values()] == [
        "a.TXT",
        "b.Table.1.selections.txt",
        "c.wav.json",
        None,
    ]
    with pytest.raises(NnliteError, match="keep one"):
        find_labels([tmp_path / "e.wav"])


def test_other_projects_label_files(real_data):
    found = {path.name: read_labels(path) for path in real_data.glob("label-formats/*/*.txt")}
    assert found["audacity_labels_de.txt"] == found["audacity_labels_en.txt"]
    assert found["audacity_labels_empty_value.txt"][1] == (4, 7, "")
    assert found["spinetail.txt"][1] == (0.506924, 3.041545, "CRER")
    assert found["Recording_1_Segment_01.Table.1.selections.txt"] == []
    assert found["Recording_1_Segment_02.Table.1.selections.txt"][0] == (
        154.387792767,
        154.911598217,
        "EATO",
    )
