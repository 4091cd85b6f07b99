import inspect

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from nnlite import NnliteError, dsp
from nnlite.reference import goodness as reference

TESTS = {"ad": "anderson_darling", "cvm": "cramer_von_mises", "ks": "kolmogorov_smirnov"}
LAWS = [(0.0, 1.0), (0.5, 3.0), (None, None), (None, 2.0), (1.0, None)]


@pytest.mark.parametrize("name", TESTS.values())
@given(n=st.integers(2, 70), spread=st.floats(0.1, 100), law=st.sampled_from(LAWS))
def test_kernels_match_the_equations(isa, name, n, spread, law):
    rows = np.random.default_rng(n).normal(0, spread, (2, 3, n))
    ours, theirs = getattr(dsp, name), getattr(reference, name)
    np.testing.assert_allclose(ours(rows, *law), theirs(rows, *law), rtol=1e-10)
    defaults = [
        [p.default for p in inspect.signature(f).parameters.values()] for f in (ours, theirs)
    ]
    assert defaults[0] == defaults[1]


@pytest.mark.parametrize("n", [5, 28, 5000])
def test_statistics_agree_with_scipy(isa, n):
    x = np.random.default_rng(0).normal(1, 2, n)
    known, options = {"loc": 1, "scale": 2}, {"statistic": "ad", "n_mc_samples": 1}
    for ours, theirs in [
        (
            dsp.anderson_darling(x, 1, 2),
            stats.goodness_of_fit(stats.norm, x, known_params=known, **options),
        ),
        (dsp.anderson_darling(x, None, None), stats.goodness_of_fit(stats.norm, x, **options)),
        (dsp.cramer_von_mises(x, 1, 2), stats.cramervonmises(x, stats.norm(1, 2).cdf)),
        (dsp.kolmogorov_smirnov(x, 1, 2), stats.kstest(x, stats.norm(1, 2).cdf)),
    ]:
        assert ours == pytest.approx(theirs.statistic, abs=1e-9)


def test_the_tails_stay_finite(isa):
    assert dsp.anderson_darling([-1, 0, 40]) == pytest.approx(267.4907, abs=5e-5)
    x = np.r_[0, np.geomspace(1e-3, 1e100, 3000)]
    expected = -1 - special.log_ndtr(x) - special.log_ndtr(-x)
    np.testing.assert_allclose(dsp.anderson_darling(x[:, None]), expected, rtol=1e-12)
    assert np.isfinite(dsp.anderson_darling([-1e308, 1e308], std=1e-300))


def test_any_layout_and_a_law_for_each_row():
    rows = np.random.default_rng(0).normal(size=(3000, 56))[:, ::2]
    odd, mean = rows.astype(">f8"), np.linspace(0, 1, 3000)
    odd.flags.writeable = False
    expected = reference.anderson_darling(rows - mean[:, None])
    np.testing.assert_allclose(dsp.anderson_darling(odd, mean), expected, rtol=1e-10)
    assert dsp.anderson_darling(np.zeros((0, 28))).shape == (0,)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dsp.anderson_darling([[1, 2, 3], [0.1] * 3], None, None), "row 1 is constant"),
        (lambda: dsp.anderson_darling([[1, np.nan]]), "index 0, 1"),
        (lambda: dsp.anderson_darling([1, 2], std=0), "above 0"),
        (lambda: dsp.anderson_darling([1, 2], mean=np.nan), "mean has nan"),
        (lambda: dsp.anderson_darling([[1, 2]], mean=[1, 2]), "shaped"),
        (lambda: dsp.cramer_von_mises([]), "shape"),
        (lambda: dsp.p_value(1, 28, "chi"), "one of"),
        (lambda: dsp.critical_value(0, 28), "alpha"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(NnliteError, match=message):
        call()


@pytest.mark.parametrize(
    ("test", "known", "estimated"), [("ad", 2.492, 0.752), ("cvm", 0.461, 0.126)]
)
def test_critical_values_match_the_tables(test, known, estimated):
    assert dsp.critical_value(0.05, 10**6, test) == pytest.approx(known, abs=1e-3)
    assert dsp.critical_value(0.05, 10**6, test, estimated=True) == pytest.approx(
        estimated, abs=1e-3
    )


@pytest.mark.parametrize("estimated", [False, True])
@pytest.mark.parametrize("test", TESTS)
def test_p_values_are_uniform_on_normal_rows(test, estimated):
    rows = np.random.default_rng(1).standard_normal((200_000, 20))
    law = (None, None) if estimated else (0, 1)
    statistic = getattr(dsp, TESTS[test])(rows, *law)
    p = dsp.p_value(statistic, 20, test, estimated=estimated)
    assert np.abs(np.sort(p) - np.linspace(0, 1, len(p))).max() < 0.02
    critical = dsp.critical_value(0.05, 20, test, estimated=estimated)
    assert np.mean(statistic > critical) == pytest.approx(0.05, abs=0.002)
    far = dsp.p_value(np.geomspace(1e-6, 1e6, 500), 20, test, estimated=estimated)
    assert far[0] > 0.9999 and far[-1] < 1e-100 and (np.diff(far) <= 0).all()
