import inspect

import numpy as np
import pytest

import mfjax
from mfjax.fitting import workers
from mfjax.fitting.lsq import batches, devices
from mfjax.fitting.planning.options import ABOUT
from mfjax.measurements.synthetic import simulate
from mfjax.models import registry
from mfjax.models.backend import pointwise, store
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


@pytest.mark.slow
@pytest.mark.parametrize(("count", "kappa"), [(70, 0.0), (13, 0.2)])
def test_a_fleet_that_is_planned_and_judged_in_shared_programs_gives_the_same_results(
    count, kappa, monkeypatch
):
    tests = [
        simulate(random_tire(seed), kappa=kappa, points=20 + seed % 30, noise=0.01, seed=seed)
        for seed in range(count)
    ]
    options = {"starts": 8} | ({"radius": 0.3} if kappa else {"stages": ["fy"]})
    results = mfjax.fit_many(tests, **options)
    monkeypatch.setattr(pointwise, "_FEWEST_TIRES", 10**6)
    monkeypatch.setattr(devices, "_SHORT_TILE", devices.TILE)
    for one, other in zip(results, mfjax.fit_many(tests, **options), strict=True):
        assert (one.trust, one.frozen, one.remarks) == (other.trust, other.frozen, other.remarks)
        assert one.tire.coefficients() == pytest.approx(other.tire.coefficients(), 1e-5, 1e-6)
        assert one.stderr == pytest.approx(other.stderr, rel=1e-4)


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


def test_starts_that_agree_end_the_search_unless_all_are_asked_for():
    few, every = (mfjax.fit(cornering(), all_starts=x) for x in (False, True))
    assert every.start_costs["fy"].shape == (64,)
    np.testing.assert_array_equal(few.start_costs["fy"], every.start_costs["fy"][:8])
    assert few.rmse["fy"] == pytest.approx(every.rmse["fy"], rel=1e-5)
    assert mfjax.fit(cornering(), starts=200).start_costs["fy"].shape == (25,)
    assert mfjax.fit(cornering(), starts=3).start_costs["fy"].shape == (3,)


def test_starts_that_disagree_bring_in_all_the_others():
    # Such a bound lets the sine turn several times, so the cost has many minima.
    keywords = {"bounds": {"PCY1": (1, 30)}, "plausible": False}
    default, every = (mfjax.fit(cornering(), all_starts=x, **keywords) for x in (False, True))
    assert default.start_costs["fy"].shape == (64,)
    assert default.tire.coefficients() == every.tire.coefficients()


@pytest.fixture
def crews(monkeypatch):
    """Two workers take even a small fleet. The list tells which waves they did."""
    monkeypatch.setenv("MFJAX_PROCESSES", "2")
    monkeypatch.setattr(store, "_is_closed", False)
    monkeypatch.setattr(workers, "FEWEST_FITS", 20)
    monkeypatch.setattr(devices, "most_fits_at_once", lambda _: 8)
    done, call = [], workers.Crew.call

    def noting(crew, *arguments):
        results = call(crew, *arguments)
        done.append((crew, results is not None))
        return results

    monkeypatch.setattr(workers.Crew, "call", noting)
    return done


def fleet():
    tests = [cornering(random_tire(seed), points=12) for seed in range(31)]
    return [*tests[:27], changed(tests[0], fy=-tests[0].fy), *tests[27:]]


def assert_alike(results, others):
    for one, other in zip(results, others, strict=True):
        assert (one.message, one.trust, one.carcass) == (other.message, other.trust, other.carcass)
        if one.ok:
            assert one.tire.coefficients() == other.tire.coefficients()
            assert one.tire.info == other.tire.info and one.stderr == other.stderr


@pytest.mark.slow
def test_workers_give_the_same_results_in_order_and_then_end(crews, monkeypatch):
    tests = fleet()
    listed, drawn = mfjax.fit_many(tests), mfjax.fit_many(iter(tests))
    assert [is_done for _, is_done in crews] == [True] * 5
    assert all(worker.poll() is not None for crew, _ in crews for worker in crew._hired)
    assert listed[27].message.parts != (listed[27].message,)
    assert mfjax.validate(listed[0], tests[0]).verdict
    monkeypatch.setenv("MFJAX_PROCESSES", "1")
    alone = mfjax.fit_many(tests)
    assert len(crews) == 5
    assert_alike(listed, alone)
    assert_alike(drawn, alone)


@pytest.mark.parametrize("fault", ["ends", "cannot start"])
def test_the_work_of_a_failed_worker_is_done_here(crews, monkeypatch, fault):
    if fault == "ends":
        monkeypatch.setattr(workers, "_START", "pass")
    else:
        monkeypatch.setattr("sys.executable", "no such program")
    results = mfjax.fit_many(fleet())
    assert [is_done for _, is_done in crews] == [False] * 4
    assert [index for index, result in enumerate(results) if not result.ok] == [27]


def test_a_code_in_place_of_a_force_is_left_out():
    data = cornering()
    (result,) = mfjax.fit_many([changed(data, fy=np.append(1e200, data.fy[1:]))], starts=8)
    assert "1 with a force or moment beyond 1e12" in result.remarks[0]
    assert result.rmse["fy"] == pytest.approx(mfjax.fit(data[1:], starts=8).rmse["fy"])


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


def test_a_remark_points_at_the_users_own_line():
    with pytest.warns(mfjax.Remark) as heard:
        mfjax.fit_many([cornering()[:4]])
    assert {remark.filename for remark in heard} == {__file__}
