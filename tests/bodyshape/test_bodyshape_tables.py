"""Units, totals and people's names in a table of synthetic measurements."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nnlite import NnliteError, tasks
from nnlite.tasks import bodyshape
from nnlite.tasks.bodyshape.data import People
from nnlite.tasks.bodyshape.study import Choices, Study

BUST, WAIST, WEIGHT = np.random.default_rng(0).normal([88, 72, 60], [6, 7, 8], (90, 3)).T
INCH, POUND = 2.54, 0.45359237


def study(data, **choices):
    return Study(People(data), Choices(**choices))


def in_inches_at_times(values, usual=" cm"):
    return [f"{v}{usual}" if i % 3 else f"{v / INCH} in" for i, v in enumerate(values)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("units") / "m.npz"
    bodyshape.train({"bust (cm)": BUST, "weight": [f"{v} kg" for v in WEIGHT]}).save(path)
    return tasks.load(path)


@pytest.mark.parametrize(
    "bust",
    [
        {"bust": in_inches_at_times(BUST)},
        {"bust (cm)": in_inches_at_times(BUST, "")},
        {"bust": [BUST[0], *in_inches_at_times(BUST)[1:]]},
        {"bust": [f"{BUST[0]} cm", *BUST[1:]]},
        {"bust_cm": [f"{BUST[0] * 10}mm", f"{BUST[1] / 100} m", *BUST[2:]]},
    ],
)
def test_written_units_are_converted(bust):
    found, plain = study(bust | {"waist": WAIST}), study({"bust": BUST, "waist": WAIST})
    assert_allclose(found.x, plain.x)
    assert found.types.tolist() == plain.types.tolist()
    assert found.measured.units[next(iter(bust))] == "cm"


@pytest.mark.parametrize("ratio", [INCH, 10])
@pytest.mark.parametrize("others", [15, 30, 45])
def test_rows_in_an_unwritten_unit_are_listed_and_make_no_type(ratio, others):
    scale = np.where(np.arange(90) < others, 1 / ratio, 1)
    found = study({"bust": BUST * scale, "waist": WAIST * scale})
    assert sorted(found.rows) == list(range(others, 90))
    assert [row["line"] for row in found.screened] == list(range(1, others + 1))


def test_children_beside_adults_are_not_taken_for_another_unit():
    scale = np.where(np.arange(90) < 30, 0.55, 1)
    assert len(study({"bust": BUST * scale, "weight": WEIGHT * scale**2}).rows) == 90


@pytest.mark.parametrize("name", ["columns", "ratios", "relative_to"])
def test_an_argument_of_the_wrong_type_is_named(name):
    with pytest.raises(NnliteError, match=f"`{name}=` must be"):
        bodyshape.train({"bust": BUST}, **{name: 3})


def test_a_difference_is_taken_in_one_unit():
    data = {"bust (cm)": BUST, "waist (in)": WAIST / INCH, "weight (kg)": WEIGHT}
    found = study(data, differences=[("drop", "bust", "waist")], indicators=["drop"])
    assert_allclose(found.x[:, 0], np.sort(BUST - WAIST))
    with pytest.raises(NnliteError, match="takes kg from cm"):
        study(data, differences=[("drop", "bust", "weight")])


@pytest.mark.parametrize(
    ("bust", "message"),
    [
        (in_inches_at_times(BUST, ""), "line 1: bust is in in, but its numbers without a unit"),
        (["26 cun", *(f"{v} cm" for v in BUST[1:])], "line 1: .* cannot be converted to 'cm'"),
        (["88 kg", *(f"{v} cm" for v in BUST[1:])], "line 1: .* cannot be converted to 'cm'"),
    ],
)
def test_units_that_differ_and_cannot_be_converted_are_refused(bust, message):
    with pytest.raises(NnliteError, match=message):
        study({"bust": bust, "waist": WAIST})


@pytest.mark.parametrize(
    "data",
    [
        {"bust": BUST, "weight": [f"{v / POUND} lb" for v in WEIGHT]},
        {"Bust [in]": BUST / INCH, "weight_lbs": WEIGHT / POUND},
        {"bust": in_inches_at_times(BUST, ""), "weight (kg)": WEIGHT},
    ],
)
def test_new_values_are_converted_to_the_saved_units(model, data):
    assert model.describe()["units"] == {"bust (cm)": "cm", "weight": "kg"}
    expected = model.predict({"bust": BUST, "weight": WEIGHT})
    assert {record["label"] for record in expected} == set(model.classes)
    assert model.predict(data) == expected


def test_a_new_value_in_an_unknown_unit_gets_a_reason(model):
    first, second = model.predict({"bust": [88, 88], "weight": ["60 jin", "60 kg"]})
    assert first["label"] is None and "cannot be converted to 'kg'" in first["reason"]
    assert second["label"]


@pytest.mark.parametrize("last", ["Max,99,75", "Average,87,62", "Total,174,124"])
def test_predict_drops_no_row(model, tmp_path, last):
    (tmp_path / "a.csv").write_text(f"name,bust,weight\nAnn,90,70\nMin,84,54\n{last}\n")
    records = list(bodyshape.predict(model, tmp_path / "a.csv"))
    assert [record["id"] for record in records] == ["Ann", "Min", last.split(",")[0]]


def test_a_row_of_units_reaches_the_written_table(model, tmp_path):
    (tmp_path / "a.csv").write_text("bust,weight\nin,lb\n35,130\n")
    bodyshape.predict(model, tmp_path / "a.csv").save(tmp_path / "typed.csv")
    assert (tmp_path / "typed.csv").read_text().startswith("bust (in),weight (lb),type,")


def test_reports_list_rows_by_line_and_name_nobody(cli, tmp_path):
    rows = [f"Person{i},{BUST[i]:.3f},{WAIST[i]:.3f}" for i in range(90)]
    rows += ["Person90,876.543,70", "Person91,ask Person5,70", "Mean,88,72"]
    table, path = tmp_path / "people.csv", tmp_path / "m.npz"
    table.write_text("\n".join(["name,bust,waist", *rows]))
    trained = cli("bodyshape", "train", table, "-o", path)
    scored = cli("bodyshape", "evaluate", path, table, "--json")
    assert [row["line"] for row in scored.json()["screened"]] == [92, 93, 94]
    assert "Left out, as it sums up other rows: line 94" in trained.out
    saved = [(tmp_path / "m-report" / name).read_bytes() for name in ("report.md", "results.json")]
    for text in (trained.out + trained.err, scored.out, *map(str, [*saved, path.read_bytes()])):
        assert "Person" not in text and "876.5" not in text
