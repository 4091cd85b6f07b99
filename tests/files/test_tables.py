import csv
import io
import math
from pathlib import Path

import openpyxl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from nnlite import NnliteError
from nnlite.tasks.files import cells, table_stream
from nnlite.tasks.files.tables import parse_table, read_table
from nnlite.tasks.files.text import class_key
from nnlite.tasks.files.units import factor


def parse(text):
    return parse_table(Path("t.csv"), text)


@pytest.mark.parametrize(
    "text",
    [
        "id,bust,waist\n1,85.5,60\n2,90,61.5\n",
        "id;bust;waist\n1;85,5;60\n2;90;61,5",
        "sep=;\nID;Bust;WAIST;\n1;85,5;60;\n;;;\n\n2;90;61,5;\n",
        "Survey, spring 2024\n\nid, bust, waist\n1, 85.5, 60\n2, 90, 61.5\n",
        "Survey\t\t\nDate:\t2024-05-01\nid\tbust\twaist\n1\t85,5\t60\n2\t90\t61,5\n",
        'id,bust,waist\n,(cm),cm\n1,"85,5",60\n2,90 cm,"61,5"\nMean,87,60\nMax,90,61\n',
        "id,bust,waist\n,-,-\n1,85.5,60\n2,90,61.5\n",
        "id,bust,waist\n1,８５．５,6e1\nid,bust,waist\n2,90,61.5\n",
    ],
)
def test_forms_of_one_table(text):
    table = parse(text).without_summaries()
    assert table.column("id") == ["1", "2"]
    assert (table.numbers("bust"), table.numbers("waist")) == ([85.5, 90], [60, 61.5])


@pytest.mark.parametrize(
    ("text", "first_cells"),
    [
        ("name,chest\nAnn,90\nMax,100", ["Ann", "Max"]),
        ("name,chest\nAnn,90\nBo,95\nSum,100", ["Ann", "Bo", "Sum"]),
        ("name,chest\nAnn,90\nBo,95\nSum,185", ["Ann", "Bo"]),
        ("name,chest\nAnn,90\nBo,95\nSD,100", ["Ann", "Bo", "SD"]),
        ("name,chest\nAnn,90\nBo,95\nSD,3.5", ["Ann", "Bo"]),
        ("bust,waist,,\n85,67,a,note\n86,68,,", ["85", "86"]),
        ("name,a,b\nAnn,90,70\nMin,84,66\nMax,99,85", ["Ann", "Min", "Max"]),
        ("name,a\nAnn,90\nBo,95\nMin,90\nMax,95", ["Ann", "Bo"]),
        ("type,a\naverage,90\nslim,80\naverage,91", ["average", "slim", "average"]),
        ("text,turn\n-,\nHello,2", ["-", "Hello"]),
        ("text,turn\n(laughs),\nHello,2", ["(laughs)", "Hello"]),
        ("text\n(laughs)\ntext\nMean", ["(laughs)", "text", "Mean"]),
    ],
)
def test_data_are_not_taken_for_a_header_units_or_totals(text, first_cells):
    assert [row[0] for row in parse(text).without_summaries().rows] == first_cells


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("a;b\n1,012;1\n0,985;1", [1.012, 0.985]),
        ("a;b\n1.012;1\n985,5;1", [1012, 985.5]),
        ('a,b\n"1,012",1\n985,1', [1012, 985]),
        ("a;b\n1,650;1\n2;1", [1.65, 2]),
        ("a;b\n1.650;1,5\n1.702;2", [1650, 1702]),
        ("a;b\n1,650;1,5\n1,702;2", [1.65, 1.702]),
        ("a,b\n1.650,1\n1.702,2", [1.65, 1.702]),
        ("a;b\n1 650,5;1\n1'702;2", [1650.5, 1702]),
        ("a;b\n1.650;985\n1.702;1.012", [1650, 1702]),
        ("a;b\n85.5;1\n−86,5;2", [85.5, -86.5]),
    ],
)
def test_decimal_marks_and_thousands(text, values):
    assert parse(text).numbers("a") == values


def test_an_ambiguous_number_is_refused_unless_the_mark_is_given():
    table = parse("a;b\n1,650;1\n1,702;2")
    with pytest.raises(NnliteError, match=r"line 2: '1,650' under 'a' may be 1.65 or 1650"):
        table.numbers("a")
    assert (table.numbers("a", ","), table.numbers("a", ".")) == ([1.65, 1.702], [1650, 1702])


def test_what_is_no_number_is_nan():
    texts = ["", "34B", "NA", "inf", "1_0", "1,2,3", "12-3", "ca. 5", "1e999"]
    assert all(map(math.isnan, parse("a;b\n" + "".join(f"{c};1\n" for c in texts)).numbers("a")))


LATIN = [("Größe", "Anna"), ("height", "Müller"), ("épaule", "Hélène"), ("año", "Muñoz")]
CHINESE = [("胸围", "a"), ("bust", "王芳"), ("肩宽(cm)", "丰满")]


@pytest.mark.parametrize("people", [1, 3, 230])
@pytest.mark.parametrize(
    ("legacy", "column", "name"),
    [("latin-1", *words) for words in LATIN] + [("gbk", *words) for words in CHINESE],
)
def test_encodings_with_few_letters_beyond_ascii(tmp_path, legacy, column, name, people):
    names = [name if i == people // 2 else f"p{i}" for i in range(people)]
    text = f"id,{column},waist\r\n" + "".join(f"{n},8{i}.5,61\r\n" for i, n in enumerate(names))
    for encoding in (legacy, "utf-8", "utf-8-sig", "utf-16", "utf-16-le"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        table = read_table(tmp_path / "t.csv")
        assert (table.columns[:2], table.column("id")) == (["id", column], names), encoding


def test_dialogue_keeps_its_commas_quotes_and_line_breaks():
    table = parse('text,who\n"Oh, ""no""; why?",Ann\n"One\ntwo",Bo\nHe is 6" tall,Cy\n')
    assert table.column("text") == ['Oh, "no"; why?', "One\ntwo", 'He is 6" tall']
    assert table.lines == [2, 3, 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ('text,who\nHi,Ann\n"Oh no,Bo\nYes,Cy\n', "line 3.*unclosed quote"),
        ('text,who\nHi,Ann\n"Oh no,Bo\n"Yes",Cy\n', "line 3.*unclosed quote"),
        ('text\twho\n"Oh no\tBo\nYes\tCy\nhe said"\tAnn\n', "line 2.*to line 4.*quote"),
        ("text,who\nHi,Ann\nOh, no,Bo\nYes,Cy\n", "line 3: it has 3 cells"),
        ("id,bust,waist\n1,85,5,60\n2,90,5,61\n", "line 2: it has 4 cells"),
        ("text,Text,TEXT \n1,2,3\n", "3 columns are named"),
        ("a,b\n1,2\n", "no column 'tExt'; it has a, b"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(NnliteError, match=message):
        parse(text).column("tExt")


def test_xlsx_skips_a_cover_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in (["Survey"], [], [None, "id", "ratio"], [None, "a", 1.234], [None, "b", 1.5]):
        sheet.append(row)
    book.save(path := tmp_path / "t.XLSX")
    table = read_table(path)
    assert (table.columns, table.lines) == (["id", "ratio"], [4, 5])
    assert table.numbers("ratio") == [1.234, 1.5]
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(NnliteError, match="not a readable"):
        read_table(path)


def test_every_row_is_kept_and_summaries_are_named_when_left_out(capsys):
    table = parse("name,chest\nAnn,90\nBo,96\naverage,93\n")
    assert (len(table.rows), table.summary_rows) == (3, [2])
    assert table.without_summaries().lines == [2, 3]
    assert "line 4: left out as a summary (average)" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "units"),
    [
        ("id,bust\n1,85 cm\n2,33.5in\n3,80", ["cm", "in", ""]),
        ('id,Bust (Inches)\n1,33\n2,85 CM\n3,34"', ["in", "cm", "in"]),
        ("id,bust_mm\n1,850\n2,860\n3,870", ["mm"] * 3),
        ("id,bust in cm\n1,85\n2,86\n3,87", ["cm"] * 3),
        ("id,bust（厘米）\n1,85\n2,86\n3,87", ["cm"] * 3),
        ("id,bust\n,[in]\n1,33\n2,34\n3,35", ["in"] * 3),
        ("id,bust\n1,25 cun\n2,5 lbs\n3,2 ft 9 in", ["cun", "lb", "in"]),
    ],
)
def test_units_in_cells_and_headers(text, units):
    table = parse(text)
    assert table.units("bust") == units
    assert not any(map(math.isnan, table.numbers("bust")))


def test_units_convert_only_within_a_quantity():
    assert parse("id,height\n1,5'7\"\n").numbers("height") == [67]
    assert (factor("in", "cm"), factor("lb", "kg")) == pytest.approx((2.54, 0.45359237))
    assert (factor("kg", "cm"), factor("cun", "cm"), factor("cun", "cun")) == (None, None, 1)
    assert parse("arm (left),b\n1,2").find("arm (right)") is None


def workbook(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells_merged in merged:
        book.active.merge_cells(cells_merged)
    book.save(path / "t.xlsx")
    return read_table(path / "t.xlsx")


@pytest.mark.parametrize(
    ("head", "merged"),
    [
        ([["id", "Girth (cm)", None, "age"], [None, "bust", "hip"]], ["A1:A2", "B1:C1", "D1:D2"]),
        ([["id", "Girth (cm)", None, "age"], [None, "bust", "hip"]], []),
        ([["Survey"], ["id", "bust", "hip", "age"], [None, "cm", "cm"]], ["A1:D1", "A2:A3"]),
        ([["id", "bust (cm)", "hip", "age"], []], ["A1:A2", "B1:B2", "C1:C2", "D1:D2"]),
    ],
)
def test_merged_header_cells(tmp_path, head, merged):
    table = workbook(tmp_path, [*head, ["a", 85, 95, 30], ["b", 86, 96, 31]], merged)
    assert (table.column("id"), table.numbers("age")) == (["a", "b"], [30, 31])
    assert (table.numbers("bust"), table.units("bust")) == ([85, 86], ["cm", "cm"])


def test_a_stored_number_is_sure_and_a_typed_one_needs_its_neighbours(tmp_path):
    rows = [["mixed", "typed", "stored"], ["1.574", "1.650", 1.574], [1602.5, "1.702", 985]]
    table = workbook(tmp_path, rows)
    assert table.numbers("mixed") == [1574, 1602.5]
    assert table.numbers("typed") == [1650, 1702]
    assert table.numbers("stored") == table.numbers("stored", ",") == [1.574, 985]
    with pytest.raises(NnliteError, match=r"may be 1\.65 or 1650"):
        workbook(tmp_path, [row[1:] for row in rows]).numbers("typed")


def test_groups_tell_equal_names_apart_and_merged_data_fill_their_rows(tmp_path):
    head = [["team", "Left", None, "Right"], [None, "arm", "leg", "arm", "leg"]]
    table = workbook(tmp_path, [*head, ["x", 1, 2, 3, 4], [None, 5, 6, 7, 8]], ["A3:A4"])
    assert table.columns == ["team", "Left arm", "Left leg", "Right arm", "Right leg"]
    assert table.column("team") == ["x", "x"]


def test_a_formula_without_a_value_is_named_where_it_matters(tmp_path):
    rows = [["id", "a", "b"], ["x", 1, 2], ["y", 3, "=B3*2"], ["Total", "=SUM(B2:B3)"]]
    table = workbook(tmp_path, rows)
    assert table.numbers("a")[:2] == [1, 3]
    with pytest.raises(NnliteError, match="line 3: the formula under 'b' has no stored value"):
        table.numbers("b")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_blocks_give_the_rows_of_the_whole_table(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(table_stream, "BLOCK_LINES", 7)
    monkeypatch.setattr("nnlite.tasks.files.text.SAMPLE_BYTES", 101)
    text = "Log\r\nt;größe\r\n" + "".join(f"{i};{i},5\r\n" for i in range(300))
    (path := tmp_path / "t.csv").write_bytes(text.encode(encoding))
    blocks = list(table_stream.TableStream(path).blocks(["größe"]))
    assert [x for columns, _ in blocks for x in columns["größe"]] == [i + 0.5 for i in range(300)]
    assert [n for _, lines in blocks for n in lines] == read_table(path).lines


def test_an_encoding_that_is_not_unicode_is_named(tmp_path, capsys):
    (path := tmp_path / "t.csv").write_bytes("start,label\n1,grün\n".encode("cp1252"))
    read_table(path)
    assert "t.csv: it is not Unicode, and was read as" in capsys.readouterr().err
    assert read_table(path, "cp1252").column("label") == ["grün"]
    assert not capsys.readouterr().err


def test_spellings_of_one_class():
    spellings = ["neutral", "Neutral.", "ｎｅｕｔｒａｌ", " neutral。", "'neutral'"]
    assert set(map(class_key, spellings)) == {"neutral"}
    assert len(set(map(class_key, ["A", "A+", "A-", "1", "-1", ".", "?", ".1"]))) == 8


def test_too_many_cells_are_refused(monkeypatch):
    monkeypatch.setattr(cells, "MAX_CELLS", 5)
    with pytest.raises(NnliteError, match="may hold 5 cells"):
        parse("a,b\n1,2\n3,4\n")


CELL = st.text('xyzé胸 ,;\t|"\n1.', max_size=8).map(lambda text: f"x{text}".strip())


@given(st.integers(2, 5).flatmap(lambda n: st.lists(st.tuples(*[CELL] * n), min_size=1)), st.data())
def test_any_written_table_reads_back(rows, data):
    columns, text = [f"c{i}" for i in range(len(rows[0]))], io.StringIO()
    delimiter = data.draw(st.sampled_from(cells.DELIMITERS))
    assume(delimiter != "\t" or not any({"\t", "\n"} <= set(c) for row in rows for c in row))
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([columns, *rows])
    table = parse(text.getvalue())
    assert (table.columns, table.rows) == (columns, list(map(list, rows)))


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_any_formatted_numbers_read_back(cents, marks):
    texts = [f"{c / 100:,.2f}".translate(str.maketrans(",.", marks)) for c in cents]
    table = parse("a;b\n" + "".join(f"{cell};x\n" for cell in texts))
    assert table.numbers("a") == [c / 100 for c in cents]


@given(st.binary() | st.text('a1,;.\t"\n\r\0 ').map(str.encode), st.sampled_from(["csv", "xlsx"]))
def test_any_bytes_give_a_table_or_a_message(tmp_path, content, suffix):
    (path := tmp_path / f"t.{suffix}").write_bytes(content)
    try:
        table = read_table(path)
        assert all(len(row) == len(table.columns) for row in table.rows)
        assert all(len(table.numbers(name)) == len(table.lines) for name in table.columns)
    except NnliteError as error:
        assert str(path) in str(error)
