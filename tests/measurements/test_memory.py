import numpy as np

import mfjax
from mfjax.measurements.design.memory import remembered
from mfjax.measurements.sampling import quantile


def test_a_result_is_reused_only_for_the_very_same_contents():
    calls = []
    total = remembered(lambda columns: calls.append(1) or columns["fz"].sum())
    fz = np.arange(20_000.0)
    assert total({"fz": fz}) == total({"fz": fz.copy()}) and len(calls) == 1
    for row in (1, 777, 19_999):
        fz[row] += 1
        assert total({"fz": fz}) == fz.sum()
    assert total({"fz": np.ones(10**5)}) == 10**5


def test_the_quick_quantile_is_numpys():
    random = np.random.default_rng(0)
    for count in (1, 2, 3, 10, 1001):
        values = random.normal(size=count).round(1)
        for share in (0, 0.3, 0.5, 0.998, 1):
            np.testing.assert_allclose(
                quantile(values, share), np.quantile(values, share), atol=1e-15
            )


def test_changing_the_levels_that_a_user_was_given_changes_no_later_ones():
    data = mfjax.Measurements(fz=np.repeat([2000.0, 4000.0], 100))
    loads = data.levels("fz")
    loads /= 1000
    assert data.levels("fz").tolist() == [2000, 4000]
