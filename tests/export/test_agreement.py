import functools

import numpy as np
import pytest

import mfjax
from tests.export.back_ends import in_c, in_casadi, in_fmu, in_jax, in_torch
from tests.models.classics import classic
from tests.models.references import SYNTHETIC
from tests.models.test_corrections import TIRE as CORRECTED

LOW = np.array([200, -0.6, -0.4, -0.1, 170e3, -30, 0.2, 0.5])
HIGH = np.array([9000, 0.6, 0.4, 0.1, 280e3, 30, 1.3, 1.5])
CASES = {
    "mf52": (lambda: mfjax.load(SYNTHETIC / "allterms_52.tir"), "capped"),
    "mf61": (lambda: mfjax.load(SYNTHETIC / "ecap_61.tir"), "capped"),
    "mf62": (lambda: mfjax.load(SYNTHETIC / "allterms_62.tir"), "limited"),
    "corrected": (lambda: CORRECTED, "capped"),
    "pac89": (lambda: classic("pac89").with_combining("weighting"), "plain"),
    "pac94": (lambda: classic("pac94").with_combining("ellipse"), "capped"),
    "simple": (lambda: classic("simple"), "capped"),
    "per-load": (lambda: classic("per-load"), "capped"),
}


def points():
    """Random ones; then zero slips, camber, load, speed and friction; then other kinks."""
    rows = np.random.default_rng(0).uniform(LOW, HIGH, (80, 8))
    for row, zeros in enumerate(([1], [2], [3], [1, 2], [1, 2, 3], [0], [0, 1, 2, 3], [5], [6])):
        rows[row, zeros] = 0
    rows[10:16, 0] = [-10, 1e-3, 2000, 3500, 4000, 6000]
    rows[16:20, 5] = [-1, -0.3, 1e-3, 1]
    return rows


@functools.cache
def reference(model):
    build, mode = CASES[model]
    return build(), mode, *in_jax(build(), points(), mode)


@pytest.mark.slow
@pytest.mark.parametrize("back_end", [in_casadi, in_torch, in_c, in_fmu])
@pytest.mark.parametrize("model", CASES)
def test_values_and_slopes_are_those_of_jax(model, back_end, tmp_path):
    tire, mode, values, slopes = reference(model)
    found, found_slopes = back_end(tire, points(), tmp_path, mode=mode)
    assert model in (tire.model, "corrected") and np.abs(values[:, :3]).max(axis=0).min() > 10
    peaks = np.abs(values).max(axis=0)
    assert (np.abs(found - values) <= 1e-9 * peaks).all()
    if found_slopes is not None:
        # A slope counts against that which would cross the peak within the input's range.
        scale = np.maximum(peaks[:, None] / (HIGH - LOW), np.abs(slopes))
        assert (np.abs(found_slopes - slopes) <= 1e-9 * scale).all()
