"""Captures whose noise is not the calibration's: what is found, what is named, what is refused."""

import io
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from nnlite import NnliteError, tasks
from nnlite.tasks import spectrum
from nnlite.tasks.pipeline import noise_check
from nnlite.tasks.spectrum import Receiver, simulate
from nnlite.tasks.spectrum.diagnosis import Diagnosis

RATE = 1e6
TIME = np.arange(400 * 1024)


@pytest.fixture
def model(radio):
    return tasks.load(radio[0])


@pytest.fixture
def noise(radio, samples_of):
    return samples_of(radio[1])[: len(TIME)]


def scan_of(model, z, **options):
    return spectrum.predict(model, z, rate=RATE, **options)[0]


def test_the_calibrations_own_noise_and_bursts_draw_no_remark(model, radio, uncalibrated, capsys):
    spectrum.predict(model, radio[1:])
    assert scan_of(uncalibrated, simulate(999, 1024).ravel()).duty_cycle < 0.01
    assert not capsys.readouterr().err


def test_another_receiver_is_refused_or_named(model, radio, uncalibrated, noise, capsys):
    with pytest.raises(NnliteError, match=r"white noise.*noise="):
        spectrum.predict(uncalibrated, radio[1])
    other = simulate(400, 1024, receiver=Receiver(colour=0.35)).ravel() * noise[:9999].std()
    scan_of(model, other)
    assert "unlike the calibration noise" in capsys.readouterr().err
    with pytest.raises(NnliteError, match="another rate"):
        spectrum.predict(model, other, rate=2 * RATE)


def test_a_transmitter_that_is_always_on_is_not_taken_for_noise(uncalibrated):
    (scan,) = spectrum.predict(uncalibrated, simulate(1, 50_000, 20)[0], rate=1000)
    assert scan.intervals == [(0, 50)] and scan.duty_cycle == 1


@pytest.mark.parametrize("first", [0, 200, 360])
@pytest.mark.parametrize("offset", [0, 0.5])
def test_a_step_up_in_gain_is_refused_with_its_time(model, noise, first, offset):
    with pytest.raises(NnliteError, match=rf"from {first * 1024 / RATE:g} s .* \+[67] dB.*gain"):
        scan_of(model, (noise + offset) * np.where(first * 1024 <= TIME, 2, 1))


def test_other_changes_of_level_are_named(model, uncalibrated, noise, capsys):
    middle = (TIME > 102_400) & (TIME < 204_800)
    assert scan_of(model, noise * np.where(middle, 2, 1)).duty_cycle == pytest.approx(
        0.25, abs=0.01
    )
    assert "from 0.1024 s" in capsys.readouterr().err
    assert scan_of(model, noise / 2).duty_cycle < 0.01 and "gain" in capsys.readouterr().err
    with pytest.raises(NnliteError, match=r"\+6 dB.*fills the band"):
        scan_of(uncalibrated, simulate(1, len(TIME))[0] * np.where(middle, 2, 1))


def test_a_live_stream_goes_on_after_a_change_of_gain(
    model, radio, monkeypatch, samples_of, capsys
):
    z = samples_of(radio[1])[: 800 * 1024]
    z[600 * 1024 :] *= 2
    data = io.BytesIO(z.tobytes())
    pipe = SimpleNamespace(read1=lambda size: data.read(min(size, 50_000)))
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=pipe))
    *_, last = spectrum.predict(model, "-", format="cf32", rate=RATE).records()
    assert last["end"] == 0.8192 and capsys.readouterr().err.count("gain") == 1


@pytest.mark.parametrize("value", [0, 0.004 + 0.004j])
def test_a_dead_receiver_has_no_signal(model, noise, value, capsys):
    with pytest.raises(NnliteError, match="no signal"):
        scan_of(model, np.full(len(TIME), value, complex))
    scan = scan_of(model, np.where(TIME < 102_400, noise, value))
    assert "no signal for 75.00%" in repr(scan) and "at 0.1024 s" in capsys.readouterr().err


@pytest.mark.parametrize("phase", [0, 1])
@pytest.mark.parametrize("amplitude", [0.1, 0.5])
@pytest.mark.parametrize("band", [None, (-1e5, 1e5)])
def test_a_keyed_carrier_at_0_hz_is_found(model, noise, phase, amplitude, band):
    on = phase == TIME // 40_960 % 2
    scan = scan_of(model, noise + amplitude * on, band=band)
    assert scan.duty_cycle == pytest.approx(0.5, abs=0.02)
    assert (40_960 * phase, 40_960 * (phase + 1)) in scan.found


def test_a_keyed_carrier_needs_no_calibration_and_does_not_spoil_one(uncalibrated):
    z = simulate(1, len(TIME))[0] + 10 * (TIME // 40_960 % 2 == 0)
    for model in (uncalibrated, spectrum.train(noise=z, samples=1024, pf=0.02, epochs=2)):
        scan = scan_of(model, z)
        assert scan.found[0][0] == 0 and scan.duty_cycle == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("offset", [0.02, 0.045, 0.3j])
def test_a_constant_dc_offset_of_any_size_is_vacant(model, noise, offset):
    assert scan_of(model, noise + offset).duty_cycle < 0.01
    assert np.mean(model.scores(noise + offset)[1] > model.threshold()) < 0.01


@pytest.mark.parametrize(("period", "signal"), [(3, "tone"), (3, "flat"), (20, "tone")])
def test_bursts_between_zeros_do_not_pass_for_noise(period, signal):
    z = simulate(1, len(TIME), 20 if signal == "tone" else None, modulation="am", offset=0.3)[0]
    z[TIME // 20_000 % period == 0] = 0
    with pytest.raises(NnliteError, match=r"digital silence.*squelch"):
        spectrum.train(noise=z, samples=1024, pf=0.1)


def test_a_short_dropout_does_not_stop_calibration(noise):
    model = spectrum.train(noise=noise * (TIME > 5000), samples=1024, pf=0.1, epochs=1)
    assert model.report["left_out_as_bursts"] == 5


@pytest.mark.parametrize("piece", [333, 5000])
def test_a_stream_gives_the_same_in_any_chunking(model, radio, samples_of, piece):
    z, stream = samples_of(radio[2])[: 300 * 1024], model.stream(RATE)
    spans = [span for i in range(0, len(z), piece) for span in stream.push(z[i : i + piece])]
    assert spans + stream.flush() == model.spans_in(z, RATE)
    np.testing.assert_allclose([span[:2] for span in spans], scan_of(model, z).intervals)


def test_the_noise_check_gives_the_same_in_any_chunking(model, radio, samples_of, monkeypatch):
    monkeypatch.setattr(noise_check, "MEMORY", 100)
    z = samples_of(radio[2])[: 300 * 1024]
    z[200_000:] *= 2
    windows = model.pipeline.front.apply(z).reshape(300, 4, -1)
    occupied = model.scores(z)[1] > model.threshold()

    def run(size):
        noise = Diagnosis(model, spectrum.Capture(z)).noise
        for i in range(0, 300, size):
            noise.push(windows[i : i + size], occupied[i : i + size])
        assert noise.other_gain
        return [*noise.shape_sum, noise.run, *noise.change, noise.vacant]

    np.testing.assert_allclose(run(7), run(300), atol=1e-3)
