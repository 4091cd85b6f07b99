import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nnlite import NnliteError, dsp
from nnlite.reference import iq as reference


@pytest.mark.parametrize(("dtype", "tolerance"), [("complex64", 1e-4), (">c16", 1e-12)])
@given(length=st.integers(4, 400), count=st.integers(0, 1000))
def test_kernels_match_the_equations(isa, dtype, tolerance, length, count):
    z = (np.random.default_rng(count).normal(size=2 * count).view(complex) + 30 - 9j).astype(dtype)
    for x in (z, z.real):
        assert_allclose(dsp.block_energy(x, length), reference.block_energy(x, length), tolerance)
    for name, more in [("block_moments", ()), ("clip_impulses", ()), ("block_autocovariance", [3])]:
        expected = getattr(reference, name)(z.astype(complex), length, *more)
        assert_allclose(getattr(dsp, name)(z, length, *more), expected, atol=tolerance)


def test_a_constant_has_no_variance_at_all(isa):
    z = np.full(999, 0.1 - 0.7j, np.complex64)
    assert dsp.block_moments(z, 333)[1].tolist() == [0, 0, 0]
    assert not dsp.clip_impulses(z, 333).any()


def test_clipping_uncovers_a_tone_under_impulses():
    rng = np.random.default_rng(0)
    z = np.exp(0.5j * np.arange(4096))
    z[rng.choice(4096, 20)] = 100

    def correlation(samples):
        power, lag_one = dsp.block_autocovariance(samples, 4096, 1)[0]
        return abs(lag_one / power)

    assert correlation(z) < 0.1 and correlation(dsp.clip_impulses(z, 4096)) > 0.9


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dsp.block_energy([1j, np.nan], 1), "index 1"),
        (lambda: dsp.block_autocovariance(np.ones(8), 4, 1), "complex"),
        (lambda: dsp.block_autocovariance(np.ones(8, complex), 4, 4), "lags"),
        (lambda: dsp.block_moments(np.ones(8, complex), 0), "length"),
        (lambda: dsp.clip_impulses(np.ones(8, complex), 4, limit=0), "limit"),
        (lambda: dsp.clip_impulses(np.ones(8, complex), 4, head=0), "head"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(NnliteError, match=message):
        call()
