"""Ctrl-C in a live stream and in a batch."""

import io
import signal
import threading
from itertools import count

import numpy as np
import pytest
from make_format1 import FOLDER

import nnlite
from nnlite import NnliteError, tasks
from nnlite.tasks import spectrum, vad
from nnlite.tasks.files.audio import Recording, write_wav
from nnlite.tasks.files.live import until_interrupt
from nnlite.tasks.parallel import in_order


@pytest.fixture(autouse=True)
def usual_handler():
    """A test run in the background starts with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.mark.parametrize("task", ["vad", "spectrum"])
def test_ctrl_c_during_the_work_on_a_stream_keeps_its_output(task, cli, tmp_path, monkeypatch):
    path, options = FOLDER / f"{task}.npz", ()
    if task == "vad":
        data = (vad.synthesize(1, snr=10)[0].samples * 32767).astype("<i2").tobytes()
    else:
        model = tasks.load(path)
        z = np.concatenate([spectrum.simulate(10, model.samples, snr) for snr in (None, 0, None)])
        data = (z * np.exp(model.noise_level / 2)).astype("<c8").tobytes()
        options = ("--format", "cf32", "--rate", model.rate or 1e6, "--pf", 0.1)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    push, calls = nnlite.ReLU.__call__, count()

    def interrupted(*args):
        if signal.getsignal(signal.SIGINT) is not signal.default_int_handler and not next(calls):
            signal.raise_signal(signal.SIGINT)
        return push(*args)

    monkeypatch.setattr(nnlite.ReLU, "__call__", interrupted)
    assert cli(task, "predict", path, "-", "-o", tmp_path / "found.txt", *options).status == 0
    assert next(calls) and (tmp_path / "found.txt").read_text()


def test_a_second_ctrl_c_does_not_wait():
    chunks = until_interrupt(lambda: b"x")
    assert next(chunks) == b"x"
    signal.raise_signal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    assert list(chunks) == []


def test_a_thread_stops_reading_once_its_batch_is_abandoned(tmp_path):
    write_wav(tmp_path / "a.wav", np.zeros(100), 16_000)
    started, dropped, stopped = (threading.Event() for _ in range(3))

    def work(index):
        if not index:
            return started.wait(10)
        started.set()
        dropped.wait(10)
        with pytest.raises(NnliteError):
            Recording(tmp_path / "a.wav").read(16_000)
        stopped.set()

    nnlite.set_num_threads(2)
    results = in_order(work, [0, 1])
    assert next(results)
    results.close()
    dropped.set()
    assert stopped.wait(10)
