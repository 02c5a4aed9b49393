"""The fit finds tires that we know, from many designs of test."""

import numpy as np
import pytest

import mfjax
from mfjax.measurements.synthetic import simulate
from mfjax.models.example import random_tire
from tests.fitting.cases import TRUTH, changed, cornering, distance, predicted, rms
from tests.models.references import tire_named

CHANNELS = ("fx", "fy", "mz", "mx", "my")
A_THIRD_OF_THE_NOISE = 0.0033


@pytest.mark.slow
@pytest.mark.parametrize(
    "truth",
    [TRUTH, *map(random_tire, range(6)), TRUTH.replace(LMUX=0.1, LMUY=0.1)],
    ids=["example", *(f"random {seed}" for seed in range(6)), "on ice"],
)
def test_all_five_channels_of_tires_of_any_size(truth):
    data = simulate(truth, points=60)
    result = mfjax.fit(data, radius=truth.UNLOADED_RADIUS)
    assert result.tire.channels == CHANNELS
    for channel in CHANNELS:
        assert distance(result.tire, truth, data, channel) < A_THIRD_OF_THE_NOISE, channel


def test_mf52_has_no_terms_of_later_versions():
    truth = tire_named("allterms_52")
    data = cornering(truth, pressures=[1.0])
    tire = mfjax.fit(data, model="mf52").tire
    assert (tire.model, tire.PKY6, tire.NOMPRES) == ("mf52", 0, 0)
    assert distance(tire, truth, data, "fy") < A_THIRD_OF_THE_NOISE


def test_data_without_noise_are_met_closely():
    data = cornering(noise=0)
    assert distance(mfjax.fit(data).tire, TRUTH, data, "fy") < 1e-4


def test_scattered_points_without_sweeps():
    random = np.random.default_rng(0)
    fz, kappa, alpha = random.uniform([1500, -0.25, -0.25], [6500, 0.25, 0.25], (4000, 3)).T
    data = mfjax.Measurements(fz=fz, kappa=kappa, alpha=alpha)
    noisy = {c: predicted(TRUTH, data, c) + random.normal(0, 60, 4000) for c in ("fx", "fy")}
    tire = mfjax.fit(changed(data, **noisy)).tire
    assert max(distance(tire, TRUTH, data, c) for c in noisy) < A_THIRD_OF_THE_NOISE


def test_no_seed_is_unlucky():
    data = cornering(pressures=[1.0])
    true_error = rms(predicted(TRUTH, data, "fy") - data.fy)
    for seed in range(20):
        assert mfjax.fit(data, seed=seed).rmse["fy"] ** 2 < 1.01 * true_error**2


def test_the_same_seed_gives_the_same_tire():
    data = cornering()
    first, again, other = (mfjax.fit(data, seed=seed) for seed in (3, 3, 4))
    assert first.tire.coefficients() == again.tire.coefficients()
    assert first.start_costs["fy"].shape == (8,)
    assert not np.array_equal(first.start_costs["fy"], other.start_costs["fy"])


def test_the_order_of_rows_does_not_matter():
    data = cornering()
    shuffled = data[np.random.default_rng(0).permutation(len(data))]
    assert distance(mfjax.fit(shuffled).tire, mfjax.fit(data).tire, data, "fy") < 1e-6


@pytest.mark.parametrize("fault", ["dropouts", "spikes"])
def test_wild_points_are_ignored(fault):
    data, random = cornering(), np.random.default_rng(1)
    wild = 0.0 if fault == "dropouts" else random.uniform(-1e6, 1e6, len(data))
    spoilt = changed(data, fy=np.where(random.random(len(data)) < 0.03, wild, data.fy))
    clean = distance(mfjax.fit(data).tire, TRUTH, data, "fy")
    assert distance(mfjax.fit(spoilt).tire, TRUTH, data, "fy") < 1.25 * clean


def test_weights_decide_between_runs_that_disagree():
    other = TRUTH.replace(LMUY=1.03)
    a, b = cornering().columns(), cornering(other, seed=1).columns()
    both = mfjax.Measurements(**{name: np.append(a[name], b[name]) for name in a})
    weight = np.repeat([1e-3, 1.0], len(both) // 2)
    assert distance(mfjax.fit(changed(both, weight=weight)).tire, other, both, "fy") < 0.002


def test_standard_errors_match_the_scatter_of_repeated_tests():
    results = [mfjax.fit(cornering(seed=seed), starts=8) for seed in range(30)]
    for name in ("PDY2", "PKY3", "PHY1"):
        scatter = np.std([getattr(result.tire, name) for result in results], ddof=1)
        assert 0.6 < np.median([result.stderr[name] for result in results]) / scatter < 1.7


def test_standard_errors_grow_when_whole_sweeps_are_off():
    data = cornering()
    offsets = np.random.default_rng(0).normal(0, 60, 45)[data.sweep.astype(int)]
    white, correlated = mfjax.fit(data), mfjax.fit(changed(data, fy=data.fy + offsets))
    assert correlated.stderr["PVY1"] > 2.5 * white.stderr["PVY1"]
