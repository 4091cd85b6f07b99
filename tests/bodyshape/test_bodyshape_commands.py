import json
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import openpyxl
import pytest

from nnlite import NnliteError, tasks
from nnlite.tasks import bodyshape, plots
from nnlite.tasks.bodyshape.data import People
from nnlite.tasks.bodyshape.study import Choices, Study
from nnlite.tasks.files.table_output import write_table
from nnlite.tasks.files.tables import read_table

CUSTOMERS = """Name;WAIST;Type;Underbust;Bust
=1+1;62,0;old;68,5;76,0
Zoë;67;old;73;
Cy;6,7;old;7,3;8,5
Di;72;old;78;95,5
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("bodyshape") / "bust.npz"
    bodyshape.train(
        bodyshape.synthesize(),
        differences=[("cup", "bust", "underbust")],
        indicators=["bust", "cup", "waist"],
        names=["flat", "ordinary", "full"],
    ).save(path)
    return path


@pytest.fixture
def customers(tmp_path):
    (tmp_path / "customers.csv").write_text(CUSTOMERS, encoding="utf-8")
    return tmp_path / "customers.csv"


@pytest.fixture
def survey(tmp_path):
    bodyshape.synthesize(tmp_path / "survey.csv", seed=1)
    return tmp_path / "survey.csv"


def test_train_writes_a_report(cli, survey, tmp_path):
    options = r"--types 4 --columns bust,waist,bust_height --ratio $\r$ bust waist --json"
    train = ("bodyshape", "train", survey, "-o", tmp_path / "m.npz", *options.split())
    report = cli(*train, "--drop-group", "bust_height").json()
    assert report["indicators"] == ["bust", "waist", "$\\r$"] and report["accuracy"] > 0.94
    assert [row["name"] for row in report["types"]] == ["1", "2", "3", "4"]
    shares = [row["people"] / 221 for row in report["types"]]  # of the usable rows, not of all 230
    assert [row["share"] for row in report["types"]] == pytest.approx(shares)
    assert sum(row["people"] for row in report["types"]) == 221
    table = read_table(survey)
    for row in report["types"]:
        cells = table.rows[table.lines.index(row["typical"]["line"])]
        assert row["centre"]["bust"] == pytest.approx(float(cells[3]), abs=2)
    text = (tmp_path / "m-report/report.md").read_text(encoding="utf-8")
    for part in ("ANOVA", "stability", "Centres", "recall", "bust is missing", "dendrogram.png"):
        assert part in text
    assert (tmp_path / "m-report/types.png").stat().st_size > 5000


def test_predict_keeps_every_row_in_place(cli, model, customers):
    outcome = cli("bodyshape", "predict", model, customers, "--json")
    rows = outcome.json()
    assert [row["label"] for row in rows] == ["flat", None, None, "full"]
    assert rows[0]["probability"] > 0.9 and rows[1]["reason"] == "bust is missing"
    assert "bust is below the accepted" in rows[2]["reason"]
    assert "2 of 4 rows got no type" in outcome.err


@pytest.mark.parametrize("factor", [10, 0.1, 1 / 2.54])
def test_another_unit_is_never_classified(model, factor):
    table = bodyshape.synthesize(seed=2)
    data = {c: [v * factor for v in table.numbers(c)] for c in ("bust", "underbust", "waist")}
    assert {row["label"] for row in tasks.load(model).predict(data)} == {None}


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.xlsx"])
def test_predict_writes_the_users_rows_back(cli, model, customers, tmp_path, name):
    assert cli("bodyshape", "predict", model, customers, "-o", tmp_path / name).status == 0
    table = read_table(tmp_path / name)
    assert table.columns == [
        *read_table(customers).columns,
        "predicted type",
        "probability",
        "reason",
    ]
    assert table.column("predicted type") == ["flat", "", "", "full"]
    assert table.numbers("waist") == [62, 67, 6.7, 72] and table.rows[1][0] == "Zoë"
    if name == "out.xlsx":
        first = openpyxl.load_workbook(tmp_path / name).active[2]
        assert [cell.data_type for cell in first[:2]] == ["s", "n"]
    else:
        assert table.rows[0][:2] == ["'=1+1", "62,0"]


def test_predict_spares_its_input_and_goes_on_after_a_bad_file(cli, model, customers, tmp_path):
    assert "input" in cli("bodyshape", "predict", model, customers, "-o", customers).refusal()
    bad = tmp_path / "bad.csv"
    bad.write_text("bust,waist\n85,60\n")
    outcome = cli("bodyshape", "predict", model, bad, customers, "--json")
    assert (outcome.status, len(json.loads(outcome.out))) == (1, 4)
    assert "no column 'underbust'" in outcome.err


def test_evaluate_on_new_people(cli, model, survey):
    scores = cli("bodyshape", "evaluate", model, survey, "--json").json()
    assert scores["accuracy"] > 0.97 and scores["people"] == 221
    assert [row["left_out"] for row in scores["screened"]] == [True] * 9


def test_every_way_of_saving_gives_the_same_types(survey, tmp_path):
    def types(path):
        found = Study(People(path), Choices())
        return found.rows.tolist(), found.types.tolist(), found.centres.tolist()

    text, expected = survey.read_text(), types(survey)
    forms = [
        text.replace(",", ";").replace(".", ",").encode(),
        text.replace(",", "\t").encode("utf-16"),
        text.encode("utf-8-sig"),
        ("Survey, 2024\n\n" + text.replace("\n", "\r\n,,\r\n")).encode(),
        text.replace("id,", "编号,").replace("waist", "腰围").encode("gbk"),
        text.replace("S001", "Müller").replace("waist", "Taillengröße").encode("latin-1"),
    ]
    for form in forms:
        survey.write_bytes(form)
        assert types(survey) == expected, form[:60]
    write_table(tmp_path / "survey.xlsx", read_table(survey))
    assert types(tmp_path / "survey.xlsx") == expected


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--columns bust,hip", "no column 'hip'"),
        ("--columns bust,id", "id is without numbers"),
        ("--difference waist bust underbust", "already a measure 'waist'"),
        ("--ratio one bust bust --indicators one", "one is constant"),
        ("--relative-to bust --indicators bust,waist", "relative to itself"),
        ("--types 1", "--types must be"),
        ("--types 3 --names a,b", "3 different names"),
        ("--drop-group 9", "names no group"),
        ("--columns bust --drop-group 1", "leaves 0 indicators"),
        ("--label-column id", "221 types"),
        ("--label-column id --types 3", "leave out --types"),
    ],
)
def test_mistakes_get_one_line(cli, survey, tmp_path, words, message):
    outcome = cli("bodyshape", "train", survey, "-o", tmp_path / "m.npz", *words.split())
    assert message in outcome.refusal() and list(tmp_path.iterdir()) == [survey]


def test_too_few_people_and_no_header(cli, survey, tmp_path):
    table = read_table(survey)
    for changed, message in (
        (replace(table, rows=table.rows[:5]), "5 usable rows"),
        (replace(table, columns=table.rows[0], rows=table.rows[1:]), "row of column names"),
    ):
        write_table(survey, changed)
        assert message in cli("bodyshape", "train", survey, "-o", tmp_path / "m.npz").refusal()


def test_reproduce_gives_the_papers_figures_beside_ours(cli, tmp_path):
    report = cli("bodyshape", "reproduce", "--quick", "-o", tmp_path, "--json").json()
    printed = {row["method"]: row["paper"] for row in report["methods"] if row["paper"]}
    assert printed == {"LSTM + dense": 0.946, "LSTM": 0.929, "BP": 0.857, "PNN": 0.911}
    *methods, commonest = (row["accuracy"] for row in report["methods"])
    assert min(methods) > commonest
    assert "synthetic" in (tmp_path / "report.md").read_text(encoding="utf-8")


def test_demo(cli, tmp_path):
    report = cli("demo", "bodyshape", "--json", "--plot", tmp_path / "demo.png").json()
    assert report["synthetic"] and report["accuracy"] > 0.95 and (tmp_path / "demo.png").exists()


@pytest.mark.parametrize("name", ["report.md", "results.json", "types.png"])
def test_the_report_replaces_no_file_of_the_users(cli, survey, tmp_path, name):
    own = tmp_path / name
    own.write_text("mine")
    train = ("bodyshape", "train", survey, "--report", tmp_path, "-o")
    assert "would replace" in cli(*train, tmp_path / "m.npz").refusal()
    assert own.read_text() == "mine"
    own.unlink()
    assert "would replace" in cli(*train, own).refusal()


def test_a_report_is_replaced_whole_or_not_at_all(cli, survey, tmp_path, monkeypatch):
    def files():
        return {path.name: path.read_bytes() for path in (tmp_path / "m-report").iterdir()}

    drawn = []

    def render(figure, kind):
        drawn.append(figure)
        if len(drawn) == 3:  # the last
            raise KeyboardInterrupt
        return b"new"

    train = ("bodyshape", "train", survey, "-o", tmp_path / "m.npz", "--columns")
    assert cli(*train, "bust,waist").status == 0
    before = files()
    with monkeypatch.context() as patch:
        patch.setattr(plots, "render", render)
        assert cli(*train, "waist").status == 130 and files() == before
    assert tasks.load(tmp_path / "m.interrupted.npz").indicators == ["waist"]
    assert cli(*train, "waist").status == 0
    assert set(before) - set(files()) == {"dendrogram.png"}


def test_folders_of_tables_on_other_processes(cli, model, tmp_path):
    folder = tmp_path / "客户 2024/new"
    folder.mkdir(parents=True)
    for name in ("A.CSV", "b.csv", "~$c.xlsx", "._A.CSV", "notes.txt"):
        (folder / name).write_text(CUSTOMERS, encoding="utf-8")
    rows = cli("bodyshape", "predict", model, folder.parent, "--json").json()
    assert len(rows) == 8
    (folder / "empty.csv").touch()
    opened, failures = tasks.load(model), []
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert list(bodyshape.predict(opened, folder, failures=failures, executor=pool)) == rows
    assert len(failures) == 1
    with pytest.raises(NnliteError, match="is a folder"):
        bodyshape.train(folder)


def test_a_batch_of_bad_files_names_each_and_writes_nothing(cli, model, customers, tmp_path):
    out = tmp_path / "out.csv"
    cli("bodyshape", "predict", model, customers, "-o", out)
    earlier = out.read_bytes()
    outcome = cli("bodyshape", "predict", model, tmp_path / "a", tmp_path / "b", "-o", out)
    assert (outcome.status, outcome.err.count("No such file")) == (1, 2)
    assert out.read_bytes() == earlier


@pytest.mark.parametrize("limit", [500, 20_000])
def test_a_full_disk_leaves_the_earlier_workbook(model, survey, tmp_path, limit):
    resource = pytest.importorskip("resource")
    out = tmp_path / "out.xlsx"
    bodyshape.predict(tasks.load(model), survey).save(out)
    earlier = out.read_bytes()
    script = "import sys; from nnlite.tasks.cli import main; sys.exit(main())"
    run = subprocess.run(
        [sys.executable, "-B", "-c", script, "bodyshape", "predict", model, survey, "-o", out],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
        cwd=tmp_path,
        check=False,
    )
    assert (run.returncode, out.read_bytes()) == (2, earlier)
    assert "cannot write" in run.stderr and "Traceback" not in run.stderr
