import inspect

import numpy as np
import pytest

import mfjax
from mfjax.fitting.lsq import batches, devices
from mfjax.fitting.planning.options import ABOUT
from mfjax.measurements.synthetic import simulate
from mfjax.models import registry
from mfjax.models.example import random_tire
from tests.fitting.cases import TRUTH, changed, cornering, distance


def test_unequal_data_sets_get_the_tires_that_fit_gives():
    tests = [cornering(random_tire(seed), points=20 + 30 * seed) for seed in range(3)]
    tests.append(changed(simulate(TRUTH, points=15), mz=None, mx=None, my=None))
    for data, result in zip(tests, mfjax.fit_many(tests, starts=8), strict=True):
        alone = mfjax.fit(data, starts=8)
        assert result.ok and result.message == alone.message
        assert result.tire.coefficients() == pytest.approx(alone.tire.coefficients(), abs=1e-9)
        assert result.stderr == pytest.approx(alone.stderr)


def test_a_batch_that_searches_in_float32_gives_the_tires_and_verdicts_of_fit():
    tests = [cornering(random_tire(seed), points=12 + 5 * seed) for seed in range(7)]
    tests += [
        cornering(alpha=0.05, cambers=[0]),
        changed(tests[0], fy=tests[0].fy - tests[0].fz / 2),
    ]
    assert devices.search_dtype(len(tests)) is np.float32
    results = mfjax.fit_many(tests, starts=8)
    for data, result in zip(tests, results, strict=True):
        alone = mfjax.fit(data, starts=8)
        assert (result.grade, result.grades) == (alone.grade, alone.grades)
        assert (result.trust, result.frozen) == (alone.trust, alone.frozen)
        assert len(result.remarks) == len(alone.remarks)
        assert distance(result.tire, alone.tire, data, "fy") < 1e-4
    assert results[0].grade == "good" and results[-1].grade == "unsound"
    assert any("fails its check" in text for text in results[-1].remarks)


def test_a_tire_does_not_depend_on_the_others_in_its_batch():
    tests = [cornering(random_tire(seed), points=12 + 5 * seed) for seed in range(10)]
    one, other = mfjax.fit_many(tests[:8], starts=8), mfjax.fit_many(tests[:0:-1], starts=8)
    assert one[1].tire.coefficients() == pytest.approx(other[-1].tire.coefficients(), abs=1e-9)


@pytest.mark.parametrize("name", ["start", "choices"])
def test_a_mistyped_keyword_is_named(name):
    for function, data in ((mfjax.fit, cornering()), (mfjax.fit_many, [])):
        with pytest.raises(mfjax.InputError, match=f"no keyword '{name}'; try .*starts"):
            function(data, **{name: 4})


def test_the_signature_and_the_help_of_fit_show_every_keyword():
    parameters = inspect.signature(mfjax.fit).parameters
    assert list(parameters) == ["data", *ABOUT] and parameters["starts"].default == 64
    assert all(f"\n    {name}: " in mfjax.fit.__doc__ for name in parameters)
    assert all(f'"{model}"' in ABOUT["model"].text for model in registry.MODELS)


def test_resamples_from_a_generator_share_their_device_calls(monkeypatch):
    data, random, sizes = cornering(), np.random.default_rng(0), []
    solve = batches.solve
    monkeypatch.setattr(batches, "solve", lambda *a, **k: sizes.append(len(a[1])) or solve(*a, **k))
    resamples = (data[random.integers(len(data), size=len(data))] for _ in range(12))
    results = mfjax.fit_many(resamples, starts=4)
    calls = [size for size in sizes if size]
    assert calls[:3] == [12] * 3 and len(calls) < 12
    spread = np.std(mfjax.stack([result.tire for result in results]).PDY1)
    assert 0.3 < spread / results[0].stderr["PDY1"] < 2


def test_a_bad_data_set_fails_alone():
    data = cornering()
    with pytest.warns(mfjax.Remark, match="3 of 5 fits failed"):
        results = mfjax.fit_many([data, data[:4], changed(data, fy=-data.fy), "a.csv", data])
    assert [result.ok for result in results] == [True, False, False, False, True]
    for result, words in zip(results[1:], ("too few", "opposite", "Measurements"), strict=False):
        assert words in result.message and result.tire is None
    assert mfjax.fit_many([]) == []


def test_each_data_set_may_have_its_own_radius():
    data = cornering()
    results = mfjax.fit_many([data, data], starts=2, radius=[0.2, 0.3])
    assert [result.tire.UNLOADED_RADIUS for result in results] == [0.2, 0.3]
    with pytest.raises(mfjax.InputError, match="one for each"):
        mfjax.fit_many([data], radius=[0.2, 0.3])
    with pytest.raises(mfjax.InputError, match="list of Measurements"):
        mfjax.fit_many(data)


def test_rows_beyond_the_budget_are_sampled_and_the_user_is_told(monkeypatch):
    monkeypatch.setenv("MFJAX_MEMORY_MB", "16")
    data = cornering(points=500)
    for result in mfjax.fit_many([data, data], starts=4):
        assert "sample of 16,384 rows" in result.remarks[0]
        assert result.scores["fy"].count == len(data)
        assert distance(result.tire, TRUTH, data, "fy") < 1e-3
    monkeypatch.setenv("MFJAX_MEMORY_MB", "1 GB")
    with pytest.raises(mfjax.InputError, match="MFJAX_MEMORY_MB"):
        mfjax.fit_many([data])
