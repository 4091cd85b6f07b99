"""Every kernel against its equations and against finite differences: the audit's own checks."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nnlite
from nnlite.tasks import audit


@pytest.mark.parametrize("check", audit.CHECKS, ids=lambda c: f"{c.function}-{c.against}")
@settings(max_examples=max(5, settings().max_examples // 3))
@given(seed=st.integers(0, 2**32))
def test_check(check, isa, seed):
    for dtype, tolerance in check.tolerances.items():
        assert check.measure(np.random.default_rng(seed), dtype) <= tolerance


def test_every_layer_and_loss_has_a_gradient_check():
    checked = {c.function for c in audit.CHECKS if c.against == "finite differences"}
    kinds = [
        v for v in vars(nnlite).values() if isinstance(v, type) and issubclass(v, nnlite.Layer)
    ]
    names = {kind.__name__ for kind in kinds} | {f.__name__ for f in nnlite.losses.LOSSES.values()}
    without_kernels = {"Layer", "Sequential", "LastStep", "Flatten"}  # see test_layers.py
    assert {f"nnlite.{name}" for name in names - without_kernels} <= checked


def test_command_lists_each_check(cli, monkeypatch):
    monkeypatch.setattr(audit, "DRAWS", 1)
    records = cli("audit", "--json", "--seed", 5).json()
    assert {r["isa"] for r in records} == set(nnlite.kernels.AVAILABLE)
    listed = {(r["function"], r["equation"], r["against"]) for r in records}
    assert listed == {(c.function, c.equation, c.against) for c in audit.CHECKS}
    assert all(r["error"] <= r["tolerance"] for r in records)


def test_command_fails_on_a_wrong_formula(cli, monkeypatch):
    monkeypatch.setattr(audit, "CHECKS", [c for c in audit.CHECKS if c.function == "dsp.hamming"])
    monkeypatch.setattr(nnlite.dsp, "hamming", nnlite.dsp.hann)
    status, out, _ = cli("audit")
    assert status == 1
    assert "FAILED: dsp.hamming" in out
