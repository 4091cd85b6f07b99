from types import SimpleNamespace

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnlite import NnliteError
from nnlite.tasks.files.label_formats import is_label_file
from nnlite.tasks.files.labels import LabelOptions, audacity_line, labels_of, read_labels
from nnlite.tasks.files.outputs import write_lines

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
        ("0,1.0,1.4\n0,3.0,3.4\n", "line 1: .*third column"),
        ("1\t1.0\t1.4\tcall\n", "line 1: .*third column"),
        ("1.0\t1.4x\n", "line 1: start and end"),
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


CALLS = [(1.0, 1.4), (3.0, 3.4), (5.0, 5.4)]
SELECTIONS = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\t"
VIEW = "{i}\tSpectrogram 1\t1\t"


def rows(header, row):
    """A label file of the three CALLS. In `row`, a and b are their times, and i their number."""
    values = [
        dict(i=i, a=a, b=b, ams=round(a * 1e3), bms=round(b * 1e3), a8=a + 8, b8=b + 8)
        for i, (a, b) in enumerate(CALLS, 1)
    ]
    return "\n".join([*filter(None, [header]), *(row.format(**each) for each in values)]) + "\n"


def found(folder, files, recordings=("a.wav",), refusal=None, **options):
    """The spans of recordings of 8 s at 1 kHz, in a folder with these `files` and their texts."""
    for name, text in (dict.fromkeys(recordings, "") | files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    sources = [SimpleNamespace(path=folder / name, seconds=8, rate=1000) for name in recordings]
    return labels_of(sources, LabelOptions(**options), folder, refusal)


def calls(label="call"):
    return [(pytest.approx(start), pytest.approx(end), label) for start, end in CALLS]


AUDACITY = rows("", "{a}\t{b}\tcall")
#: By tool: the file's name, its header, a row, and the class.
TOOLS = {
    "DAS": (
        "a_annotations.csv",
        "name,start_seconds,stop_seconds,channel\npulse,,,-1\nhum,,0.0,-1",
        "call,{a},{b},-1",
        "call",
    ),
    "DAS, with an index": (
        "a_annotations.csv",
        ",name,start_seconds,stop_seconds",
        "{i},0,{a},{b}",
        "0",
    ),
    "crowsetta, Audacity": ("a.audacity.txt", "", "{a}\t{b}\tcall", "call"),
    "crowsetta, simple": ("a.wav.csv", "label,onset_s,offset_s", "0,{a},{b}", "0"),
    "crowsetta, generic": (
        "all.csv",
        "label,onset_s,offset_s,onset_sample,offset_sample,notated_path,annot_path,sequence,annotation",
        "call,,,{ams},{bms},/data/a.wav,/data/a.xml,0,0",
        "call",
    ),
    "Raven, a measurement": (
        "a.Table.1.selections.txt",
        SELECTIONS + "Avg Entropy (bits)",
        VIEW + "{a}\t{b}\t2.{i}",
        "",
    ),
    "Raven, an empty Annotation": (
        "a.selections.txt",
        SELECTIONS + "Delta Time (s)\tAnnotation\tSpecies\tNotes",
        VIEW + "{a}\t{b}\t0.4\t\tcall\tfaint",
        "call",
    ),
    "Raven, many files": (
        "night.Table.1.selections.txt",
        SELECTIONS + "Begin File\tFile Offset (s)\tAnnotation",
        VIEW + "{a8}\t{b8}\ta.wav\t{a}\tcall",
        "call",
    ),
    "BirdNET, table": (
        "a.BirdNET.selection.table.txt",
        SELECTIONS + "Common Name\tSpecies Code\tConfidence\tBegin Path\tFile Offset (s)",
        VIEW + "{a}\t{b}\tcall\tc1\t0.9\tC:\\birds\\a.wav\t{a}",
        "call",
    ),
    "BirdNET, Audacity": ("a.BirdNET.results.txt", "", "{a}\t{b}\tVox vox, call\t0.812{i}", "call"),
    "Raven, other times": (
        "a.Table.1.selections.txt",
        SELECTIONS + "Begin Hour\tBegin Clock Time\tBegin Sample (samples)\tSpecies (common)",
        VIEW + "{a}\t{b}\t8\t08:00:0{a}\t{ams}\tcall",
        "call",
    ),
    "thousands of milliseconds": ("a.csv", "start_ms;end_ms;label", "{a:.3f};{b:.3f};call", "call"),
    "a number for the class": ("a.csv", "start,end,class_id", "{a},{b},7", "7"),
    "any name for the recording": ("all.csv", "Aufnahme,start,end", "a.wav,{a},{b}", ""),
    "an ending that Windows hid": ("a.txt.txt", "", "{a}\t{b}\tcall", "call"),
    "BirdNET, CSV": (
        "a.BirdNET.results.csv",
        "Start (s),End (s),Scientific name,Common name,Confidence,File",
        "{a},{b},Vox,call,0.9,x/a.wav",
        "call",
    ),
    "BirdNET, Kaleidoscope": (
        "BirdNET_Kaleidoscope.csv",
        "INDIR,FOLDER,IN FILE,OFFSET,DURATION,scientific_name,common_name,lat",
        "/d,x,a.wav,{a},0.4,Vox,call,-1",
        "call",
    ),
    "DCASE": (
        "meta/labels.tsv",
        "filename\tonset\toffset\tevent_label",
        "a.wav\t{a}\t{b}\tcall",
        "call",
    ),
    "DCASE, no header": ("meta.txt", "", "audio/a.wav\tstreet\t{a}\t{b}\tcall\tmixture", "call"),
    "DCASE, few-shot": (
        "a.csv",
        "Audiofilename,Starttime,Endtime,call,hum",
        "a.wav,{a},{b},POS,NEG",
        "call",
    ),
    "nnlite, as printed": ("checked.txt", "", "{a}\t{b}\tcall\tbarn/a.wav", "call"),
    "a duration": ("a.csv", "start,duration,label", "{a},0.4,call", "call"),
    "milliseconds": ("a.csv", "start_ms,end_ms,label", "{ams},{bms},call", "call"),
    "two units": ("a.csv", "Onset [s];Length (ms);Class", "{a};400;call", "call"),
    "units in cells": ("a.csv", "from,to,what", "{ams} ms,{b}s,call", "call"),
    "a row of units": ("a.csv", "start,end,label\nms,ms,", "{ams},{bms},call", "call"),
    "minutes and seconds": (
        "a.csv",
        "startTime (mm:ss),endTime,label",
        "0:0{a},00:00:0{b},call",
        "call",
    ),
    "an id": ("a.csv", "id,start,end,state", "{i},{a},{b},call", "call"),
    "a header as a comment": ("a.txt", "# label start end", "call {a} {b}", "call"),
    "a title": ("a - labels.txt", "Pigs from the start of May", "{a}\t{b}\tcall", "call"),
    "a folder of labels": ("labels/A.TXT", "", "{a}\t{b}\tcall", "call"),
}


@pytest.mark.parametrize("tool", TOOLS)
def test_files_as_tools_save_and_name_them(tmp_path, tool):
    name, header, row, label = TOOLS[tool]
    files = {name: rows(header, row), "README.txt": "1. Notes\nFrom 2024 on.\n", "info.json": "{}"}
    assert found(tmp_path, files) == [calls(label)]


def test_a_spreadsheet_and_json_are_read_by_their_headers_too(tmp_path):
    book = openpyxl.Workbook()
    for row in [("class", "start", "end"), *(("call", *call) for call in CALLS)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    items = rows("", '{{"id": {i}, "startMs": {ams}, "durationMs": 400, "labels": ["call"]}}')
    files = {"b.json": f"[{','.join(items.splitlines())}]"}
    assert found(tmp_path, files, ["a.wav", "b.wav"]) == [calls(), calls()]


@pytest.mark.parametrize(
    ("header", "row", "message", "options"),
    [
        (
            "kind,t0,t1",
            "0,{a},{b}",
            "start_column",
            dict(start_column="t0", end_column="T1", label_column="kind"),
        ),
        ("x,y,label", "{a},0.4,0", "start_column", dict(start_column="x", duration_column="y")),
        ("label,start,y", "0,{a},{b}", "end_column", dict(end_column="y")),
        (
            "start,end,species,behaviour",
            "{a},{b},pig,0",
            "'species' or 'behaviour'",
            dict(label_column="behaviour"),
        ),
        ("start,end,pen", "{a},{b},0", "'pen' could hold the label", dict(label_column="pen")),
        ("start,onset,end,label", "0,{a},{b},0", "'start' or 'onset'", dict(start_column="onset")),
        ("", "{ams}\t{bms}\t0", "time_unit", dict(time_unit="samples")),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(
    tmp_path, header, row, message, options
):
    files = {"a.csv": rows(header, row)}
    with pytest.raises(NnliteError, match=message):
        found(tmp_path, files)
    assert found(tmp_path, files, **options) == [calls("0")]


@pytest.mark.parametrize("name", ["labels.csv", "a.csv"])
def test_one_table_gives_each_recording_its_rows(tmp_path, name):
    table = "file,start,end\na.wav,1,2\nb,3,4\nc.wav,,\nx/d.flac,5,6\n"
    recordings = ["a.wav", "b.wav", "c.wav", "x/d.wav", "y/d.wav"]
    spans = found(tmp_path, {name: table}, recordings)
    assert spans == [[(1, 2, "")], [(3, 4, "")], [], [(5, 6, "")], None]
    with pytest.raises(NnliteError, match=r"line 5: 'd\.flac' could be .*write its folder"):
        found(tmp_path, {name: table.replace("x/", "")}, recordings)


def test_ravens_times_across_files_need_their_offsets(tmp_path):
    table = rows(SELECTIONS + "Begin File", VIEW + "{a}\t{b}\t{i}.wav")
    with pytest.raises(NnliteError, match="File Offset"):
        found(tmp_path, {"night.selections.txt": table}, ["1.wav", "2.wav", "3.wav"])


def test_a_name_pairs_only_with_its_own_recording(tmp_path):
    files = {"a_1.txt": "1\t2\n", "a.1.labels.txt": "3\t4\n", "a_2.txt": "5\t6\n"}
    spans = found(tmp_path, files, ["a.wav", "a_1.wav", "a.1.wav"])
    assert spans == [None, [(1, 2, "")], [(3, 4, "")]]


def test_two_label_files_must_agree(tmp_path):
    files = {"a.txt": AUDACITY, "a.csv": rows("start,end,label", "{a},{b},call")}
    assert found(tmp_path, files) == [calls()]
    with pytest.raises(NnliteError, match="different labels"):
        found(tmp_path, files | {"a.csv": "1,2\n"})
    assert found(tmp_path, {}, labels=tmp_path / "a.txt") == [calls()]


@pytest.mark.parametrize("name", ["a_annotations.csv", "all.csv"])
def test_an_empty_file_hides_no_labels(tmp_path, name):
    files = {"a.txt": "", name: rows("file,start,end,label", "a.wav,{a},{b},call")}
    with pytest.raises(NnliteError, match="different labels") as error:
        found(tmp_path, files)
    advised = str(error.value).split("labels='")[1].removesuffix("'`")
    assert found(tmp_path, files, labels=advised) == [calls()]


def test_what_is_passed_over_or_guessed_is_named(tmp_path, capsys):
    files = {
        "a.csv": rows("start,end,what", "{a},{b},call"),
        "a.json": '{"gain": 3}',
        "all.csv": "file,start,end\na.wav,6,7\n",
    }
    assert found(tmp_path, files) == [calls()]
    said = capsys.readouterr().err
    for remark in ("a.json: not read", "all.csv: its rows are not used", "'what' is taken"):
        assert remark in said


@pytest.mark.parametrize(
    "listing", ["a.wav\nb.wav\n", "filename\tduration\na.wav\t8.0\nb.wav\t8.0\n", "b.wav\tstreet\n"]
)
def test_a_list_of_recordings_does_not_call_them_quiet(tmp_path, listing):
    files = {"list.txt": listing, "meta.txt": rows("", "a.wav\t{a}\t{b}\tcall") + "c.wav\tpark\n"}
    assert found(tmp_path, files, ["a.wav", "b.wav", "c.wav"]) == [calls(), None, []]
    with pytest.raises(NnliteError):
        found(tmp_path, files, ["a.wav", "b.wav"], labels=tmp_path / "list.txt")


def test_rows_for_another_folder_stay_there(tmp_path):
    table = rows("file,start,end,label", "A/a.wav,{a},{b},call") + "B/a.wav,6,7,hum\n"
    assert found(tmp_path, {"all.csv": table}, ["A/a.wav"]) == [calls()]


def test_a_total_is_no_label(tmp_path):
    table = "label,start,end\ncall,1,1.5\ncall,2,3\n"
    assert len(found(tmp_path, {"a.csv": table + "Total,3,4.5\n"})[0]) == 2
    assert len(found(tmp_path, {"a.csv": table + "average,4,4.5\n"})[0]) == 3


def test_what_a_model_found_is_not_taken_for_labels(tmp_path):
    write_lines(tmp_path / "found.csv", ["file,start,end", "a.wav,1,2", "b.wav,1,2"])
    write_lines(tmp_path / "a.csv", ["file,start,end", "a.wav,1,2"])
    assert found(tmp_path, {"a_annotations.txt": AUDACITY}, ["a.wav", "b.wav"]) == [calls(), None]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"jane.txt": AUDACITY}, r"The labels in .*jane\.txt name no recording"),
        ({"all.csv": "clip,t0,t1\na.wav,1,2\n"}, r"If .*all\.csv holds the labels"),
        ({"a.eaf": "<xml/>"}, r"If .*a\.eaf holds the labels, export them"),
        ({"b.wav": "", "b.txt": AUDACITY}, r"Add a\.txt, or skip it"),
    ],
)
def test_no_advice_leads_to_discarding_labels(tmp_path, files, message):
    with pytest.raises(NnliteError, match=message) as error:
        found(tmp_path, files, refusal="or skip it")
    assert ("skip it" in str(error.value)) == ("b.wav" in files)


def test_a_point_with_one_time(tmp_path):
    files = {"a.txt": "1.5\tcall\n2\n3\t4\tlong call\n", "b.csv": "time,label\n1.5,call\n"}
    a, b = found(tmp_path, files, ["a.wav", "b.wav"])
    assert (a, b) == ([(1.5, 1.5, "call"), (2, 2, ""), (3, 4, "long call")], [(1.5, 1.5, "call")])


LONG_TEXTGRID = """File type = "ooTextFile"
Object class = "TextGrid"

xmin = 0
xmax = 8
tiers? <exists>
size = 2
item []:
    item [1]:
        class = "IntervalTier"
        name = "calls"
        xmin = 0
        xmax = 8
        intervals: size = 2
        intervals [1]:
            xmin = 0
            xmax = 1.5
            text = ""
        intervals [2]:
            xmin = 1.5
            xmax = 8
            text = "say ""2""!"
    item [2]:
        class = "TextTier"
        name = "bell"
        xmin = 0
        xmax = 8
        points: size = 0
"""
SHORT_TEXTGRID = """File type = "ooTextFile"
Object class = "TextGrid"
0 8 <exists> 2 ! 2 tiers
"IntervalTier" "calls" 0 8 1
1 2 "call"
"TextTier" "bell" 0 8 1
2.5 "ding"
"""


def test_praat(tmp_path):
    assert found(tmp_path, {"a.TextGrid": LONG_TEXTGRID}) == [[(1.5, 8, 'say "2"!')]]
    with pytest.raises(NnliteError, match=r"'calls', 'bell'.*label_column"):
        found(tmp_path, {"a.TextGrid": SHORT_TEXTGRID})
    assert found(tmp_path, {}, label_column="bell") == [[(2.5, 2.5, "ding")]]
    with pytest.raises(NnliteError, match="not a whole TextGrid"):
        found(tmp_path, {"a.TextGrid": LONG_TEXTGRID[:300]})


def test_a_sensors_log_is_no_label_file(tmp_path):
    logs = ["time,x,y\n0,1,2\n", "0.0,0.1,0.3,9.8\n", "t,x,label\n0,1,a\n"]
    for text in [*logs, AUDACITY, "start,end\n1,2\n"]:
        (tmp_path / "a.csv").write_text(text)
        assert is_label_file(tmp_path / "a.csv") == (text not in logs), text
    assert found(tmp_path, {"a.csv": logs[0]}, ["a.csv"]) == [None]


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
