"""The runtime's C on emulated chips, against the wheel's copy of it."""

import re
from importlib.resources import files

import chips
import networks
import numpy as np
import pytest
import steps

import nnlite as nn

SANITIZERS = ["-O1", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover"]


def need(core):
    if not chips.available(core):
        pytest.skip(f"needs a compiler and an emulator for {core}")


def assert_same_bits(core, net, shape, integers, flags=()):
    q = nn.quantize(net)
    if integers:
        x, exponents = networks.hard_integers(shape)
        y, y_exponents = q.integer_stream().push(x, exponents)
        chip = steps.run(core, net, x, exponents, flags=flags)
        np.testing.assert_array_equal(chip.exponents, y_exponents)
    else:
        x = networks.hard_floats(shape)
        y, chip = q.stream().push(x), steps.run(core, net, x, flags=flags)
    assert len(np.unique(y)) > len(y)
    np.testing.assert_array_equal(chip.y.view(np.uint32), y.view(np.uint32))


@pytest.mark.parametrize("build", networks.ON_CHIPS)
@pytest.mark.parametrize("core", [*chips.CORES, "avr", "neon"])
def test_each_chip_gives_the_same_bits(core, build):
    need(core)
    assert_same_bits(core, *build(), integers=build is networks.spectral)


@pytest.mark.parametrize("integers", [False, True])
@pytest.mark.parametrize("build", networks.ON_CHIPS)
def test_sanitizers_find_nothing_on_silence_noise_or_full_scale(build, integers):
    core = "avx2" if integers and chips.available("avx2") else "host"
    need(core)
    assert_same_bits(core, *build(), integers, SANITIZERS)


@pytest.mark.parametrize("build", networks.ON_CHIPS)
def test_the_float_runtime_gives_the_networks_answers(build):
    need("host")
    net, shape = build()
    x = networks.noise(20, *shape)
    y = steps.run("host", net, x, int8=False, flags=SANITIZERS).y
    np.testing.assert_allclose(y, net.stream().push(x), atol=1e-6)


def test_the_sigmoids_lines_are_within_their_stated_error():
    text = (files("nnlite.runtime") / "nnl_sigmoid.h").read_text()
    table = re.search(r"nnl_sigmoid_lines\[256\] = \{(.*?)\}", text, re.DOTALL)[1]
    lines = np.array([int(entry) for entry in table.split(",")])
    x = np.arange(-(2**24), 2**24, 257)
    line = lines[np.clip(x >> 16, -128, 127) + 128]
    y = (((line + (line & 0xFFFF) * x) >> 16) + 2**14) / 2**15
    assert np.abs(y - 1 / (1 + np.exp(-x / 2**19))).max() < 1.6e-4
    assert (y[0], y[-1]) == (0, 1)
    assert (np.diff(y) >= 0).all()
    # nnl_avx512.h relies on these.
    assert (lines[128 + 95 :] == lines[-1]).all()
    np.testing.assert_array_equal(lines[::-1], 2 * (lines & 0xFFFF) - lines)
