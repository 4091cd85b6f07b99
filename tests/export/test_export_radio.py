"""What only a radio's C does, and that integers keep the detector's Pd and Pf."""

import subprocess

import numpy as np
import pytest
from detectors import SANITIZED, detector, radio, received, run

from nnlite import NnliteError
from nnlite.tasks import spectrum
from nnlite.tasks.export import export


@pytest.fixture(scope="module", params=[False, True], ids=["float", "int8"])
def predict(request, tmp_path_factory):
    """Complex samples to the built program's intervals, in decisions, and its warning."""
    (model, _), folder = detector("spectrum"), tmp_path_factory.mktemp("radio")
    export(model, folder, int8=request.param)
    assert "passed" in run("make", "-C", folder, "CFLAGS=-O1", "check", "predict")

    def intervals_and_warning(z):
        data = z.astype("<c8").tobytes()
        done = subprocess.run([folder / "predict"], input=data, capture_output=True, check=True)
        rows = [line.split()[:2] for line in done.stdout.splitlines()]
        return (np.array(rows, float).reshape(-1, 2) / model.samples).tolist(), done.stderr.decode()

    return intervals_and_warning


@pytest.mark.parametrize("offset", [0, 0.01, 0.2j])
@pytest.mark.parametrize("first", [0, 50])
def test_bursts_are_found_without_a_warning_at_any_dc_offset(predict, offset, first):
    z = received(200, 1200)
    z[first : first + 10] = received(10, 1200, 15, offset=0.3)
    intervals, warning = predict(z + offset)
    assert [first, first + 10] in intervals and np.diff(intervals).sum() < 20 and not warning


@pytest.mark.parametrize(("first", "found"), [(20, 5), (0, 4)])
def test_a_keyed_carrier_at_0_hz_is_found_once_it_has_been_off(predict, first, found):
    z = received(200, 1200)
    for start in range(first, 200, 40):
        z[start : start + 20] += 0.1
    intervals, _ = predict(z)
    assert np.count_nonzero(np.diff(intervals) >= 20) == found


@pytest.mark.parametrize(("gain", "words"), [(2, "gain"), (0.4, "gain"), (0, "no signal")])
def test_a_change_of_gain_is_named(predict, gain, words):
    z = received(200, 1200)
    z[100:] *= gain
    assert words in predict(z)[1]


def test_another_receivers_noise_is_named(predict):
    z = spectrum.simulate(200, 1200, receiver=spectrum.Receiver(colour=0.5)) / 45
    assert "unlike the calibration" in predict(z)[1]


@pytest.mark.parametrize("scale", [1, 50, 1e-4])
def test_integers_keep_pd_and_pf_at_any_scale_of_the_samples(scale):
    noise = scale * received(2000, 256, seed=1)
    model = spectrum.train(noise=noise[:800].ravel(), samples=256, pf=0.05, epochs=2)
    for z, least, most in ((noise[800:], 0.01, 0.07), (scale * received(1200, 256, -8), 0.5, 0.99)):
        exact, rounded = (
            each.scores(z.ravel())[1] > model.threshold() for each in (model, model.quantized())
        )
        assert least < exact.mean() < most and abs(rounded.mean() - exact.mean()) < 0.01


@pytest.mark.parametrize("samples", [64, 101, 14_336])
def test_decisions_of_any_size_pass_their_self_test(samples, tmp_path):
    export(radio(samples), tmp_path)
    assert "passed" in run("make", "-C", tmp_path, SANITIZED, "check")


def test_the_commands_give_the_chips_answers(cli, tmp_path):
    model, pcm = detector("spectrum")
    path, capture = tmp_path / "m.npz", tmp_path / "a_1k.cs16"
    model.save(path)
    capture.write_bytes(pcm.tobytes())
    export(model, tmp_path / "c", int8=True)
    run("make", "-C", tmp_path / "c", "CFLAGS=-O1", "predict")
    lines = run(tmp_path / "c" / "predict", "cs16", stdin=pcm.tobytes()).splitlines()
    records = cli("spectrum", "predict", path, capture, "--int8", "--json").json()
    found = [[1000 * record["start"], 1000 * record["end"]] for record in records]
    np.testing.assert_allclose(found, np.array([line.split()[:2] for line in lines], float))
    with pytest.raises(NnliteError, match="ChannelLags has no C"):
        spectrum.predict(model, capture, band=(0, 200), int8=True)
