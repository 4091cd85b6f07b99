import pickle

import numpy as np
import pytest
from scipy import stats

import nnlite
from nnlite import NnliteError, tasks
from nnlite.tasks import spectrum
from nnlite.tasks.metrics import wilson
from nnlite.tasks.model import Interrupted
from nnlite.tasks.spectrum import Receiver, calibration, simulate
from nnlite.tasks.spectrum.features import decision_level
from nnlite.tasks.spectrum.model import measure
from nnlite.tasks.spectrum.simulator import carrier


def occupied(model, z, pf=None):
    return model.scores(z.ravel())[1] > model.threshold(pf)


def holds(flags, pf):
    return wilson(flags.sum(), len(flags))[0] <= pf


def test_it_passes_the_snr_wall():
    noise = simulate(600, 14336, receiver=Receiver(uncertainty=1), seed=1).ravel()
    model = spectrum.train(noise=noise, pf=0.1, epochs=6)
    result = spectrum.evaluate(model, snr=-17, uncertainty=1, decisions=500)
    assert result["pd"] >= 0.9 and result["pf_interval"][0] <= 0.1
    assert result["baselines"]["energy"]["pd"] < 0.2
    assert result["baselines"]["lag-1 autocorrelation"]["pd"] < result["pd"]


@pytest.mark.parametrize("pf", [0.1, 0.01, 0.001])
def test_pf_holds_on_8_bit_noise_with_dc_and_colour(radio, samples_of, tmp_path, pf):
    fresh, _ = spectrum.synthesize(tmp_path, seed=1)
    flags = occupied(tasks.load(radio[0]), samples_of(fresh), pf)
    assert holds(flags, pf) and (pf < 0.1 or flags.mean() > 0.07)


@pytest.mark.parametrize(("count", "pf"), [(22, 0.1), (500, 0.1), (2302, 0.001), (10**5, 0.01)])
def test_the_threshold_is_the_lowest_tolerance_bound(count, pf):
    above = count - 1 - calibration.threshold(np.arange(count), pf)
    assert stats.binom.cdf(above, count, pf) <= 0.1 < stats.binom.cdf(above + 1, count, pf)
    assert calibration.decisions_needed(calibration.lowest_pf(count)) <= count


def test_a_pf_beyond_the_noise_is_refused_and_the_advice_works():
    with pytest.raises(NnliteError, match=r"too short.*--pf 0.031.*train on 19,776 samples"):
        spectrum.train(noise=simulate(100, 64).ravel(), samples=64, pf=0.01)
    model = spectrum.train(noise=simulate(309, 64).ravel(), samples=64, pf=0.01, epochs=1)
    with pytest.raises(NnliteError, match="too short"):
        model.threshold(0.001)


@pytest.mark.parametrize("modulation", ["am", "bpsk", "64qam"])
@pytest.mark.parametrize("snr", [-3, 20, 60])
def test_any_clear_signal_is_found_at_any_gain(uncalibrated, modulation, snr):
    z = simulate(100, 1024, snr, modulation=modulation, offset=0.5)
    assert occupied(uncalibrated, z).mean() > 0.97
    scores = [uncalibrated.scores(y.ravel())[1] for y in (z, 1e-4 * (z + 3))]
    np.testing.assert_allclose(*scores, atol=0.02)


def test_other_noise_asks_for_calibration(radio, uncalibrated, samples_of):
    with pytest.raises(NnliteError, match=r"white noise.*--noise"):
        spectrum.predict(uncalibrated, radio[1])
    with pytest.raises(NnliteError, match=r"\+1\d dB.*gain"):
        spectrum.predict(tasks.load(radio[0]), 4 * samples_of(radio[1]), rate=1e6)
    with pytest.raises(NnliteError, match="level changes"):
        z = simulate(40, 1024) * np.repeat([1, 5], 20)[:, None]
        spectrum.predict(uncalibrated, z.ravel(), rate=1)
    assert spectrum.predict(uncalibrated, simulate(999, 1024).ravel(), rate=1)[0].duty_cycle < 0.01


def test_a_transmitter_that_is_always_on_is_not_taken_for_noise(uncalibrated):
    (scan,) = spectrum.predict(uncalibrated, simulate(1, 50_000, 20)[0], rate=1000)
    assert scan.intervals == [(0, 50)] and scan.duty_cycle == 1


def test_silence_is_vacant_and_a_burst_in_the_last_samples_is_found(uncalibrated):
    z = np.r_[np.zeros(4096), simulate(1, 20_480)[0], simulate(1, 500, 10)[0]]
    assert spectrum.predict(uncalibrated, z, rate=1)[0].found == [(24_576, 25_076)]


def test_a_channel_ignores_its_strong_neighbour(uncalibrated):
    z = simulate(1, 102_400)[0]
    for first, frequency, snr in ((20_480, 0.2, 0), (61_440, -0.1, 40)):
        signal = simulate(1, 10_240, 80, sps=10, offset=0)[0] * 10 ** ((snr - 80) / 20)
        z[first : first + 10_240] += signal * carrier(np.array([frequency]), np.zeros(1), 10_240)[0]
    (scan,) = spectrum.predict(uncalibrated, z, rate=1000, band=(150, 250))
    assert scan.found == [(20_480, 30_720)]


def test_an_empty_channel_of_a_filtered_capture_is_not_occupied(uncalibrated):
    filtered = np.fft.ifft(np.fft.fft(simulate(1, 102_400)[0]) * (np.arange(102_400) < 40_000))
    with pytest.raises(NnliteError, match="--noise"):
        spectrum.predict(uncalibrated, filtered, rate=1000, band=(150, 250))


def test_the_same_seed_gives_the_same_model_and_it_pickles():
    noise = simulate(100, 101).ravel()  # an odd size: one step a decision
    first, second = (spectrum.train(noise=noise, samples=101, pf=0.1, epochs=1) for _ in range(2))
    copy = pickle.loads(pickle.dumps(second))
    np.testing.assert_array_equal(first.scores(noise)[1], copy.scores(noise)[1])
    assert first.scores(noise[:100])[1].shape == (0,)


def test_ctrl_c_keeps_a_calibrated_model(monkeypatch):
    def interrupt(*args, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(nnlite, "train", interrupt)
    with pytest.raises(Interrupted) as stop:
        spectrum.train(noise=simulate(100, 64).ravel(), samples=64, pf=0.1)
    assert np.isfinite(stop.value.model.threshold())


def test_real_noise_and_bursts(real_data, samples_of, uncalibrated):
    path = real_data / "radio" / "rtlsdr_868.950M_1M6_samples2.cu8"
    z = samples_of(path).reshape(-1, 1024)
    level = decision_level(measure(z.ravel(), 1024))
    first, second = np.array_split(z[calibration.without_bursts(level)], 2)
    model = spectrum.train(noise=first.ravel(), samples=1024, pf=0.1, epochs=4)
    assert all(holds(occupied(model, second, pf), pf) for pf in (0.1, 0.01))
    assert occupied(model, z[level > np.median(level) + 1.5], 0.01).all()
    with pytest.raises(NnliteError, match="--noise"):
        spectrum.predict(uncalibrated, path)


def restless(count, seed):
    """Noise whose power swings from one 64 samples to the next, as a real receiver's may."""
    rng = np.random.default_rng(seed)
    return (simulate(count, 64, seed=rng) * np.exp(0.35 * rng.standard_normal((count, 1)))).ravel()


def test_short_decisions_do_not_take_the_noises_peaks_for_bursts():
    model = spectrum.train(noise=restless(4000, 0), samples=64, pf=0.01, epochs=1)
    assert holds(occupied(model, restless(4000, 1), 0.01), 0.01)


def test_a_channels_model_knows_how_restless_the_whole_band_is():
    options = {"noise": restless(4000, 0), "samples": 1024, "pf": 0.1, "epochs": 1, "rate": 1e6}
    whole, channel = (spectrum.train(band=band, **options) for band in (None, (-1e5, 1e5)))
    assert channel.excess == pytest.approx(whole.excess, rel=0.05) and whole.excess > 1.1


def test_the_papers_recipe_takes_epochs():
    model = spectrum.train(paper=True, samples=7168, epochs=1)
    assert model.report.figures["training"].args[0]["detector"].best_epoch == 1
