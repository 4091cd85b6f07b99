"""The integer export on emulated cores. Its self-test passes only with the wheel's very bits."""

import re
import shutil
from unittest import mock

import chips
import exports
import numpy as np
import pytest
from detectors import DETECTORS, ROOT, detector, run, tiny_detector

import nnlite as nn
from nnlite.tasks import vad
from nnlite.tasks.export import export, self_test
from nnlite.tasks.export.code import code_for

#: The default detector runs on every core. The others take turns, to keep the tests quick.
TURNS = [("vad", core) for core in chips.CORES] + [
    (name, chips.CORES[i % len(chips.CORES)]) for i, name in enumerate(DETECTORS) if name != "vad"
]
#: For 10 ms: what the default detector may take, on the cores where it comes nearest to that.
MOST_INSTRUCTIONS = {"m4f": 58_000, "m55": 25_000, "m0plus": 184_000}
FLOAT_ROUTINE = re.compile(
    r"__aeabi_(c?[fd]|u?[il]2[fd]).*|__\w+[sd]f\w{0,3}|(exp|log|sqrt|tanh)f?"
)


def need(core):
    if not chips.available(core):
        pytest.skip(f"needs the compiler and the emulator for {core}")


@pytest.mark.parametrize(("name", "core"), TURNS)
def test_a_core_gives_the_wheels_bits(name, core, tmp_path):
    need(core)
    export(detector(name)[0], tmp_path, int8=True)
    printed = chips.run(core, [tmp_path / "extras" / "check.c", tmp_path / "model.c"])
    assert re.match(r"passed: \d+ scores, within 0 ", printed)


@pytest.mark.parametrize("name", DETECTORS)
def test_the_integer_calls_link_no_float_routine(name, tmp_path):
    need("m0plus")
    stated = export(detector(name)[0], tmp_path, int8=True)
    linked = chips.size("m0plus", [tmp_path / "model.c"], exports.INTEGER_CALLS)
    assert "model_push_pcm16" in linked.symbols
    assert not list(filter(FLOAT_ROUTINE.fullmatch, linked.symbols))
    assert 0.75 < linked.flash / stated["cores"]["m0plus"]["flash_bytes"] <= 1


def test_float_routines_would_be_noticed(tmp_path):
    need("m0plus")
    export(nn.GRU(1, 1), tmp_path)
    linked = chips.size("m0plus", [tmp_path / "model.c"], ["model_step"])
    assert {"__aeabi_fmul", "expf"} <= set(filter(FLOAT_ROUTINE.fullmatch, linked.symbols))


def test_where_int_has_16_bits(tmp_path, monkeypatch):
    need("avr")
    monkeypatch.setattr(self_test, "FRAMES", 60)
    export(tiny_detector(), tmp_path, int8=True)
    assert "passed" in chips.run("avr", [tmp_path / "extras" / "check.c", tmp_path / "model.c"])


@pytest.fixture(scope="module")
def default_detector():
    with mock.patch("nnlite.tasks.vad.recipe.BATCHES", 12):  # its weights do not change its cost
        return vad.train(vad.synthesize(4), epochs=1)


@pytest.mark.parametrize("core", MOST_INSTRUCTIONS)
def test_the_default_detector_keeps_to_its_budget(core, default_detector, tmp_path):
    """Instructions are counted, not timed."""
    need(core)
    export(default_detector, tmp_path, int8=True)
    measured = exports.measure(tmp_path, core, exports.noise_for(default_detector))
    assert default_detector.rate == 100 * exports.CHUNK
    assert measured.mean <= MOST_INSTRUCTIONS[core]
    assert measured.flash <= 56_000 and measured.ram <= 8_000


def test_the_example_takes_a_detector_to_a_cortex_m4(tmp_path):
    need("m4f")
    model, pcm = detector("vad")
    stated = export(model, tmp_path, "pig", int8=True)
    pcm.tofile(tmp_path / "samples.raw")
    printed = run("make", "-f", ROOT / "examples/cortex_m4/Makefile", f"FOLDER={tmp_path}")
    measured = {key: int(value) for key, value in re.findall(r"^(\w+_\w+) (\d+)$", printed, re.M)}
    events = np.array(re.findall(r"^event (\d+) (\d+) (\d+)", printed, re.M), int)
    expected = self_test.answers(model, code_for(model, True), pcm, int8=True).events
    assert "passed" in printed and list(map(tuple, events)) == expected
    assert int(re.search(r"(\d+)\s+\w+\s+flash.elf", printed)[1]) <= stated["flash_bytes"]
    assert measured["state_bytes"] + measured["stack_bytes"] <= stated["ram_bytes"]
    a_second = stated["cores"]["m4f"]["instructions_per_second"]
    assert 100 * measured["instructions_mean"] == pytest.approx(a_second, rel=0.15)


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_the_cmake_target(tmp_path):
    export(nn.GRU(1, 1), tmp_path / "walk", "walk")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_subdirectory(walk)\n"
        "add_executable(app walk/extras/check.c)\ntarget_link_libraries(app walk)\n"
    )
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build")
    run("cmake", "--build", tmp_path / "build")
    assert "passed" in run(tmp_path / "build" / "app")
