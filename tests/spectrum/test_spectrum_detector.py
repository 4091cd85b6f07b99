import json
import pickle

import numpy as np
import pytest
from make_format1 import FOLDER, answers
from scipy import stats

import nnlite
from nnlite import NnliteError, tasks
from nnlite.tasks import spectrum
from nnlite.tasks.metrics import wilson
from nnlite.tasks.model import Interrupted
from nnlite.tasks.pipeline.radio import CORRELATION, Lags
from nnlite.tasks.spectrum import Receiver, simulate, threshold
from nnlite.tasks.spectrum.data import coverage, without_bursts
from nnlite.tasks.spectrum.evaluation import clipped_lag_one, lag_one
from nnlite.tasks.spectrum.examples import limiter_gain
from nnlite.tasks.spectrum.simulator import carrier


def occupied(model, z, pf=None):
    return model.scores(z.ravel())[1] > model.threshold(pf)


def holds(flags, pf):
    return wilson(flags.sum(), len(flags))[0] <= pf


def with_qpsk(noise, snr):
    """Rows of noise with QPSK added, `snr` dB from their power."""
    signal = simulate(*noise.shape, 100, seed=9) / 1e5
    return noise + signal * np.sqrt(noise.var(axis=1).mean() * 10 ** (snr / 10))


def test_in_impulsive_noise_the_limiter_beats_plain_lags_and_the_network_beats_both():
    known, unseen = np.split(simulate(2000, 1024, receiver=Receiver(impulses=0.01)), 2)
    model = spectrum.train(noise=known.ravel(), samples=1024, pf=0.01, epochs=4)
    alarms, mixed = occupied(model, unseen), with_qpsk(unseen, -12)
    plain, clipped = (
        np.mean(score(mixed) > np.sort(score(unseen))[-alarms.sum() - 1])
        for score in (lag_one, clipped_lag_one)
    )
    assert holds(alarms, 0.01) and plain + 0.2 < clipped < occupied(model, mixed).mean()


def test_glitches_in_the_noise_do_not_let_the_robust_statistic_win():
    blocks, rng = simulate(8000, 256), np.random.default_rng(1)
    hit = rng.random(len(blocks)) < 0.03
    blocks[hit] += 0.45 * carrier(np.full(hit.sum(), 0.01), rng.random(hit.sum()), 256)
    known, unseen = np.split(blocks.reshape(-1, 1024), 2)
    model = spectrum.train(noise=known.ravel(), samples=1024, pf=0.01, epochs=4)
    network, statistic = (
        np.mean(score(with_qpsk(unseen, -10)) > np.quantile(score(unseen), 0.99))
        for score in (lambda z: model.scores(z.ravel())[1], clipped_lag_one)
    )
    assert network > max(statistic, 0.7)


def test_a_pulse_that_the_limiter_hides_is_found_by_its_level():
    known, unseen = np.split(simulate(1000, 1024, receiver=Receiver(impulses=0.01)), 2)
    model = spectrum.train(noise=known.ravel(), samples=1024, pf=0.01, epochs=3)
    unseen[:, 500:504] += 45  # 7 dB over the whole decision
    assert occupied(model, unseen).all()


@pytest.mark.parametrize("impulses", [0, 0.01])
@pytest.mark.parametrize("snr", [-15, -6])
def test_drawn_examples_follow_what_the_limiter_does_to_samples(impulses, snr):
    front, noise = Lags(256), simulate(1000, 1024, receiver=Receiver(impulses=impulses))
    shown = limiter_gain(front, noise.ravel()) * 10 ** (snr / 10)
    alone = Lags(256, None).apply(simulate(100, 1024, 100).ravel())[:, CORRELATION].mean(axis=0)
    mixed = front.apply(with_qpsk(noise, snr).ravel())[:, CORRELATION].mean(axis=0)
    np.testing.assert_allclose(mixed, alone * shown / (1 + shown), rtol=0.12, atol=0.01)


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
    above = count - 1 - threshold.threshold_for(np.arange(count), pf)
    assert stats.binom.cdf(above, count, pf) <= 0.1 < stats.binom.cdf(above + 1, count, pf)
    assert threshold.decisions_needed(threshold.lowest_pf(count)) <= count


def test_a_pf_beyond_the_noise_is_refused_and_the_advice_works():
    with pytest.raises(NnliteError, match=r"too short.*pf=0.031.*train on 19,776 samples"):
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
    with pytest.raises(NnliteError, match="noise="):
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
    level = np.log(z.var(axis=1))
    first, second = np.array_split(z[without_bursts(level)], 2)
    model = spectrum.train(noise=first.ravel(), samples=1024, pf=0.1, epochs=4)
    assert occupied(model, second, 0.01).mean() <= 0.02
    assert occupied(model, with_qpsk(second, -10), 0.01).mean() >= 0.9
    assert occupied(model, z[level > np.median(level) + 1.5], 0.01).all()
    with pytest.raises(NnliteError, match="noise="):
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
    assert 1.1 < whole.settings["excess"] == pytest.approx(channel.settings["excess"], rel=0.05)


def test_overlapping_and_point_labels_count_once():
    spans = [(5, 25), (0, 8), (12, 14), (35, 35), (48, 99)]
    np.testing.assert_allclose(coverage(spans, 5, 10), [1, 1, 0.5, 0.1, 0.2])


@pytest.mark.parametrize("name", ["spectrum_channel", "spectrum_paper"])
def test_other_format_1_models_give_their_answers(name, tmp_path):
    path = FOLDER.with_name("format1_variants") / f"{name}.npz"
    expected = json.loads(path.with_suffix(".json").read_text())
    tasks.load(path).save(tmp_path / "again.npz")
    model = tasks.load(tmp_path / "again.npz")
    np.testing.assert_allclose(answers(name, model), expected, atol=1e-3)
