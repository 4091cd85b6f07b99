import numpy as np
import pytest
from scipy import stats

from nnlite import NnliteError, dsp
from nnlite.tasks import spectrum
from nnlite.tasks.papers.spectrum import comparisons, experiments, recipe
from nnlite.tasks.papers.spectrum.comparisons import classical_points, network_point
from nnlite.tasks.spectrum import simulate
from nnlite.tasks.spectrum.simulator import MODULATIONS, true_snr


@pytest.mark.parametrize("modulation", MODULATIONS)
def test_the_snr_is_the_true_one(modulation):
    z = simulate(20, 10_000, 3, modulation=modulation)
    assert np.mean(np.abs(z) ** 2) == pytest.approx(1 + 10**0.3, rel=0.01)


def test_table_one_follows_from_equation_three():
    for row in experiments.table_one(1000, 0):
        assert row["eq. 3 mean"] == pytest.approx(row["printed mean"], rel=0.005)
        assert row["eq. 3 spread"] == pytest.approx(row["printed spread"], rel=0.005)
        assert row["simulated mean"] == pytest.approx(row["printed mean"], rel=0.01)


def test_drawn_energies_have_the_law_of_simulated_samples():
    drawn = recipe.Setting(0).energies(np.random.default_rng(0), 1, True).ravel()
    simulated = dsp.block_energy(simulate(1, 256 * 2800, 0, modulation="am")[0], 256)
    assert stats.ks_2samp(drawn, simulated).pvalue > 0.01


def test_energy_detection_matches_its_closed_form():
    point = classical_points(-15, 0.1, 10_000, 0)["energy"]
    assert point["pd_interval"][0] < point["closed_form"] < point["pd_interval"][1]
    assert point["closed_form"] == pytest.approx(0.22, abs=0.005)


def test_the_headline_figure():
    point = network_point(recipe.Setting(true_snr(-13, "printed")), 1000, 1000, 0)
    assert point["pd"] >= 0.9621 and point["pf"] <= 0.1


def test_a_paper_model_senses_samples_and_needs_its_noise_power():
    model = spectrum.train(paper=True, samples=14336, snr=-12)
    z = np.r_[simulate(6, 14336), simulate(3, 14336, -12, modulation="am")].ravel()
    assert spectrum.predict(model, z, rate=14336)[0].intervals == [(6, 9)]
    with pytest.raises(NnliteError, match="noise power"):
        spectrum.predict(model, 2 * z, rate=14336)


def test_reproduce_writes_every_table_and_figure(cli, tmp_path, monkeypatch):
    tiny = experiments.Effort((-15, -13), 8, 20, 1000, (-15,), 40)
    monkeypatch.setattr(experiments, "QUICK", tiny)
    monkeypatch.setattr(recipe, "SEQUENCES", 8)
    model = spectrum.train(noise=simulate(40, 14336).ravel(), pf=0.1, epochs=1)
    monkeypatch.setattr(comparisons, "train", lambda **options: model)
    result = cli("spectrum", "reproduce", "--quick", "-o", tmp_path, "--json").json()
    assert len(result["printed"]) == 7 and len(result["equal_samples"]) == 2
    assert len(list(tmp_path.glob("*.png"))) == 4
    assert "0.9621" in (tmp_path / "report.md").read_text()


def test_the_papers_recipe_takes_epochs_and_a_receivers_noise():
    noise = 3 * simulate(40, 7168).ravel()
    model = spectrum.train(noise=noise, paper=True, samples=7168, epochs=1)
    assert model.report.figures["training"].args[0]["detector"].best_epoch == 1
    assert model.calibrated and model.noise_level == pytest.approx(np.log(9), abs=0.02)
    assert model.threshold(0.5) >= 0
    with pytest.raises(NnliteError, match="default detector"):
        spectrum.predict(model, noise, rate=1000, band=(0, 100))
