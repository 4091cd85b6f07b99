from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
import pytest
from scipy import stats

import nnlite
from nnlite import NnliteError, tasks
from nnlite.tasks import bodyshape
from nnlite.tasks.bodyshape import clusters, training, variables
from nnlite.tasks.bodyshape.data import People
from nnlite.tasks.bodyshape.study import Choices, Study
from nnlite.tasks.bodyshape.synthetic import CHOICES
from nnlite.tasks.files.tables import read_table
from nnlite.tasks.model import Interrupted
from nnlite.tasks.papers.bodyshape import pnn


def study(data, **choices):
    return Study(People(data), Choices(**choices))


def legs(people=120, seed=0):
    thigh, calf, inseam = np.random.default_rng(seed).normal([56, 36, 78], [4, 2, 4], (people, 3)).T
    return {"thigh": thigh, "calf": calf, "inseam": inseam}


def test_correlations_use_the_people_who_have_both():
    x = np.random.default_rng(0).normal(900, 50, (40, 3))
    x[:5, 0] = x[30:, 1] = np.nan
    assert variables.correlations(x)[0, 1] == pytest.approx(np.corrcoef(x[5:30, :2].T)[0, 1])


def test_the_typical_indicator_has_the_largest_mean_r2_and_ties_go_first():
    a, b, *noise = np.random.default_rng(0).standard_normal((5, 300))
    x = np.c_[a + noise[0] / 2, b + noise[1] / 2, a, a + noise[2] / 2, b]
    groups = variables.group_variables(x, list("pqrst"), 2)
    assert groups.members == [["p", "r", "s"], ["q", "t"]]
    assert list(map(groups.typical, groups.members)) == ["r", "q"]
    assert groups.score["r"] == pytest.approx((np.corrcoef(x.T)[2, [0, 3]] ** 2).mean())


def test_anova_agrees_with_scipy():
    z, types = np.random.default_rng(0).standard_normal((30, 2)), np.arange(30) % 3
    np.testing.assert_allclose(clusters.anova(z, types), stats.f_oneway(z[::3], z[1::3], z[2::3]))


def test_small_far_types_are_found_in_order_stable_and_not_screened():
    rng, kind = np.random.default_rng(0), np.repeat([0, 1, 2], [24, 174, 23])
    found = study({name: 80 + 12 * kind + rng.standard_normal(221) for name in "abc"})
    assert found.types.tolist() == kind[found.rows].tolist() and len(found.rows) == 221
    assert clusters.stability(found.z, found.centres, rng).min() > 0.95
    ball = rng.standard_normal((100, 5))
    assert clusters.stability(ball, clusters.k_means(ball, 3), rng).mean() < 0.75


def test_more_types_are_taken_until_every_indicator_differs():
    kind, noise = np.arange(120) % 4, np.random.default_rng(0).normal(0, 0.01, 120)
    level, other = 50 + np.array([[0, 5, 10, 10], [0, 0, -1, 1]])[:, kind] + noise
    data = {name: level for name in "abcdefghijklmnop"} | {"other": other}
    assert len(study(data, indicators=list(data)).names) == 4
    assert len(study(data, indicators=["a", "b"]).names) == 3


def test_types_ignore_the_order_of_rows_and_columns():
    data = legs()
    first, second = study(data), study({name: data[name][::-1] for name in reversed(data)})
    assert (
        first.types[np.argsort(first.rows)].tolist()
        == second.types[np.argsort(-second.rows)].tolist()
    )


def test_ids_codes_text_and_constants_are_left_out():
    n = np.arange(120)
    extra = {"SubjectId": n * 7, "k": n + 1, "site": n % 4, "Age": 20 + n % 30, "note": ["x"] * 120}
    extra |= {"tape": [1.5] * 120, "rare": [""] * 100 + [50] * 20}
    found = study(extra | legs() | {"wrist": 14 + n % 5})
    assert list(found.left_out) == list(extra)
    assert found.indicators == ["thigh", "calf", "inseam", "wrist"]


def test_missing_values_and_outliers_are_listed_with_reasons():
    data = legs()
    data["thigh"] = ["", "NA", "-999", "560", "0", "tall", *data["thigh"][6:]]
    data["calf"][10:30] *= 10  # a whole batch in another unit
    data["inseam"][40] = np.nan
    found = study(data, columns=list(data), indicators=["thigh", "calf"])
    reasons = {row["line"]: row["reason"] for row in found.screened}
    assert [row["line"] for row in found.screened if row["left_out"]] == [
        *range(1, 7),
        *range(11, 31),
    ]
    assert reasons[3] == "thigh is missing" and "thigh is above" in reasons[4]
    assert reasons[6] == "thigh is no number"
    assert reasons[41] == "inseam is missing" and 40 in found.rows


def test_relative_types_are_shapes_not_sizes():
    rng, wide = np.random.default_rng(0), np.arange(200) % 2
    height = rng.normal(165, 12, 200)
    hip, waist = height * (0.55 + 0.02 * wide + rng.normal(0, 0.002, (2, 200)))
    found = study({"hip": hip, "waist": waist, "height": height}, relative_to="HEIGHT", types=2)
    assert found.indicators == ["hip / height", "waist / height"]
    assert found.types.tolist() == wide[found.rows].tolist()


def test_the_papers_steps_on_synthetic_people():
    found = study(bodyshape.synthesize(), **CHOICES)
    assert (len(found.groups.names), len(found.groups.members), len(found.rows)) == (19, 6, 221)
    assert len(found.indicators) == 5 and not any("height" in name for name in found.indicators)
    learn, test = training.split(found.types, 0)
    assert (len(learn), len(test), len({*learn, *test})) == (165, 56, 221)


def test_test_people_do_not_reach_the_network():
    found = study(legs() | {"fit": np.arange(120) % 2}, label_column="fit")
    learn, test = training.split(found.types, 0)
    before = training.fit(found, learn, 0)[0].net.state_dict()
    found.types[test] = 0
    np.testing.assert_equal(training.fit(found, learn, 0)[0].net.state_dict(), before)


def test_own_types_are_learnt_in_any_letter_case():
    def labelled(seed):
        data = legs(300, seed)
        kinds = np.where(data["thigh"] - data["calf"] > 20, "Tapered", "Straight")
        return data | {"leg": [kinds[0].upper(), "", f"{kinds[2]}.", *kinds[3:]]}

    model = bodyshape.train(labelled(0), label_column="Leg")
    scores = bodyshape.evaluate(model, labelled(1))
    assert model.classes == ["Straight", "Tapered"] and scores["people"] == 299
    assert scores["accuracy"] > 0.95 > 0.6 > scores["baselines"]["commonest type"]["accuracy"]
    with pytest.raises(NnliteError, match="no type 'round'"):
        bodyshape.evaluate(model, legs(3) | {"leg": ["round"] * 3})


def test_the_papers_recipe_and_a_saved_model(tmp_path):
    model = bodyshape.train(legs(), paper=True)
    layers = " ".join(layer.name for layer in model.net.layers)
    assert layers == "LSTM Flatten Linear ReLU Dropout Linear"
    scaled = model.scaled(np.column_stack(list(legs().values())))
    assert (scaled == 0).any(axis=0).all() and (scaled == 1).any(axis=0).all()  # min-max
    assert (
        model.settings["training"].items() >= {"epochs": 100, "batch_size": 10, "lr": 1e-3}.items()
    )
    model.save(tmp_path / "m.npz")
    assert tasks.load(tmp_path / "m.npz").predict(legs(9, 1)) == model.predict(legs(9, 1))
    model.settings["names"] = ["only"]
    model.save(tmp_path / "m.npz")
    with pytest.raises(NnliteError, match="centres"):
        tasks.load(tmp_path / "m.npz")


def test_ctrl_c_keeps_a_usable_model(monkeypatch):
    def stop(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(nnlite.Adam, "step", stop)
    with pytest.raises(Interrupted) as stopped:
        bodyshape.train(legs())
    assert stopped.value.model.predict(legs(1))[0]["label"] in stopped.value.model.classes


def test_pnn_follows_its_neighbours():
    x = np.random.default_rng(0).random((200, 2))
    types = (np.abs(x[:, 0] - 0.5) > 0.25).astype(int)
    assert pnn(x, types, np.array([[0.05, 0.5], [0.5, 0.5], [9, 0.5]])).tolist() == [1, 0, 1]


def test_reproduce_is_the_same_in_another_process():
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        there = bodyshape.reproduce(legs(40), quick=True, executor=executor)
    assert there == bodyshape.reproduce(legs(40), quick=True)


@pytest.mark.parametrize(("people", "seeds", "goal"), [(221, 5, 0.97), (2208, 1, 0.99)])
def test_accuracy_on_ansur(real_data, people, seeds, goal):
    table, under = read_table(real_data / "ansur/ansur1_female.csv"), "CHEST_CIRC-BELOW_BUST_"
    scores = []
    for seed in range(seeds):
        rows = [table.rows[i] for i in np.random.default_rng(seed).permutation(2208)[:people]]
        model = bodyshape.train(
            replace(table, rows=rows),
            differences=[("cup", "CHEST_CIRC", under)],
            ratios=[("flatness", "CHEST_BRTH", "CHEST_DEPTH")],
            indicators=["CHEST_CIRC", under, "cup", "CHEST_DEPTH", "flatness"],
            seed=seed,
        )
        scores.append(model.report["accuracy"])
    assert np.mean(scores) >= goal


def test_both_ansur_files_as_they_are(real_data):
    one = study(real_data / "ansur/ansur1_female.csv")
    two = study(real_data / "ansur/ANSUR II FEMALE Public.csv")
    assert list(one.left_out) == ["SUBJECT_NUMBER"] and len(one.screened) == 3
    assert {"SubjectId", "Gender", "DODRace", "SubjectNumericRace", "Age"} <= set(two.left_out)
    assert (len(one.rows), len(two.rows), len(two.groups.names)) == (2208, 1986, 95)
