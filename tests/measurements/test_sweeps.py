import numpy as np
import pandas as pd
import pytest

import mfjax
from mfjax.fitting.planning.rows import numbered
from mfjax.measurements.design import sweeps
from mfjax.measurements.quantiles import quantile
from mfjax.models import evaluation
from mfjax.models.quantities import Inputs
from tests.measurements.writers import iso_test
from tests.messages import refused, remarked
from tests.shared_data import shared


def test_the_cornering_run_has_the_48_published_sweeps():
    data = mfjax.read(shared("rig/fsae-obscured/cornering.mat"))
    listed = pd.read_csv(shared("rig/fsae-obscured/cornering_sweeps.csv"))
    first = next(name for name in listed if "first" in name or "start" in name)
    assert len(data) == 59965 and len(listed) == 48
    np.testing.assert_array_equal(sweeps.stretches(data.sweep)[:-1], listed[first])
    np.testing.assert_allclose(data.levels("fz"), [530, 1090, 1650, 2190, 2750], 0.03)
    np.testing.assert_allclose(data.levels("pressure"), [70e3, 83e3, 97e3], 0.01)
    assert len(data.select(pressure="83kPa")) == 19984


def test_the_drive_and_brake_run_has_108_conditions_with_or_without_time():
    data = mfjax.read(shared("rig/fsae-obscured/drivebrake.mat"))
    assert len(data) == 76484 and len(np.unique(sweeps.matrix(data.columns()).condition)) == 108
    np.testing.assert_allclose(np.degrees(data.levels("alpha")), [0, 2.4, 4.8], atol=0.1)
    assert len(data.select(alpha=0)) == 26259
    untimed = pd.DataFrame(data.columns()).drop(columns=["time", "sweep"])
    assert len(np.unique(sweeps.matrix(mfjax.read(untimed).columns()).condition)) == 108


def test_shuffled_rows_go_by_condition_and_scattered_ones_have_no_levels():
    table = pd.DataFrame(iso_test())[:270].sample(frac=1, random_state=0)
    assert np.bincount(mfjax.read(table).sweep.astype(int)).tolist() == [15] * 18
    random = np.random.default_rng(0)
    fz, kappa, alpha = random.uniform((1e3, -0.2, -0.2), (8e3, 0.2, 0.2), (3000, 3)).T
    f = evaluation.on_host(mfjax.example_tire(), Inputs(fz, kappa, alpha, 0.0), "plain")
    columns = {"t": np.arange(3000) / 100, "fz": fz, "kappa": kappa, "alpha": alpha, "fy": f.fy}
    data = mfjax.read(pd.DataFrame(columns))
    assert (len(data), len(data.levels("fz")), data.sweep.max()) == (3000, 0, 0)
    with refused("select a range"):
        data.select(fz=4000)


def raw_run(warm_load, seed, *, ramps=True):
    """A whole run at 50 Hz with no gap in time. Column `part` names what each row belongs to."""
    random, parts = np.random.default_rng(seed), []

    def add(part, seconds, fz, alpha=0.0, gamma=0.0, vx=11.0):
        t = np.arange(int(50 * seconds)) / (50 * seconds)
        given = {"fz": fz, "alpha": alpha, "gamma": gamma, "vx": vx}
        rows = {name: x(t) if callable(x) else x + 0 * t for name, x in given.items()}
        parts.append(pd.DataFrame(rows | {"part": part}))

    def cycles(count, degrees):
        return lambda t: np.radians(degrees) * np.arcsin(np.sin(2 * np.pi * count * t)) * 2 / np.pi

    add("spring", 20, lambda t: 1000 + 5000 * t, vx=0.0)
    add("spring", 20, lambda t: 1000 + 5000 * t)
    add("warm", 70, warm_load, cycles(12, 10))
    before = warm_load, 0.0
    for gamma in np.radians([0, 2, 4]):
        for fz in (4000, 2000, 3000, 5000):
            if ramps:
                load, lean = (
                    np.linspace(a, b, 75) for a, b in zip(before, (fz, gamma), strict=True)
                )
                add("ramp", 1.5, load, gamma=lean)
            add("test", 10, fz, cycles(1, 12), gamma)
            before = fz, gamma
        if gamma == 0:
            add("warm", 40, 3500, cycles(8, 3))
    add("stop", 8, 5000, gamma=gamma, vx=0.0)
    run = pd.concat(parts, ignore_index=True)
    run["fz"] += random.normal(0, 35, len(run))
    run["alpha"] += random.normal(0, np.radians(0.04), len(run))
    run["vx"] += random.normal(0, 0.02, len(run))
    inputs = Inputs(run.fz.to_numpy(), 0.0, run.alpha.to_numpy(), run.gamma.to_numpy())
    fy = evaluation.on_host(mfjax.example_tire(), inputs, "plain").fy
    hysteresis = 60 * np.sign(np.gradient(run.alpha))
    return run.assign(fy=fy + hysteresis, time=np.arange(len(run)) / 50)


@pytest.mark.parametrize("ramps", [True, False])
@pytest.mark.parametrize(("warm_load", "seed"), [(4500, 0), (5000, 1), (4000, 2)])
def test_a_raw_run_loses_its_preparation_and_keeps_its_test(warm_load, seed, ramps):
    run = raw_run(warm_load, seed, ramps=ramps)
    with remarked("standstill.*waiting.*warm-up.*--keep-all"):
        data = mfjax.read(run)
    kept = run.time.isin(data.time)
    share = kept.groupby(run.part).mean()
    assert share["test"] > 0.995 and share[["spring", "warm", "stop"]].max() < 0.02
    np.testing.assert_array_equal(data.fy, run.fy[kept])
    np.testing.assert_allclose(data.levels("fz"), [2000, 3000, 4000, 5000], 0.01)
    assert data.sweep.max() + 1 == 12
    assert len(mfjax.read(run, keep_all=True)) == len(run)


def timed(blocks):
    """From (load, inclination in degrees, cycles, amplitude in degrees), at 50 Hz."""
    rows = [
        np.broadcast_arrays(
            fz, np.radians(gamma), np.radians(size) * np.sin(np.linspace(0, 2 * np.pi * n, 600 * n))
        )
        for fz, gamma, n, size in blocks
    ]
    fz, gamma, alpha = np.concatenate(rows, axis=1)
    columns = {"fz": fz, "gamma": gamma, "alpha": alpha, "fy": -fz * np.tanh(12 * alpha + gamma)}
    return pd.DataFrame(columns | {"time": np.arange(len(fz)) / 50})


MATRIX = [(fz, gamma, 1, 10) for gamma in (0, 2, 4) for fz in (2000, 4000, 6000)]


@pytest.mark.parametrize("size", [6, 0.5])
def test_a_warm_up_longer_than_the_test(size):
    data = mfjax.read(timed([(4500, 0, 20, size), *MATRIX]))
    assert (len(data), data.sweep.max() + 1) == (5400, 9)


def test_conditioning_costs_no_condition_of_the_test():
    data = mfjax.read(timed([MATRIX[0], (4000, 0, 4, 10), *MATRIX[2:]]))
    assert (len(data), data.sweep.max() + 1) == (5400, 9)


def test_clocks_as_spreadsheets_show_them():
    run = timed([(4500, 0, 6, 6), *MATRIX])
    stamps = pd.Timestamp("2020-01-01 10:00") + pd.to_timedelta(run.time, unit="s")
    for clock in (stamps.dt.strftime("%M:%S.%f"), stamps.dt.strftime("%H:%M:%S")):
        data = mfjax.read(run.assign(time=clock))
        assert (len(data), data.sweep.max() + 1, int(data.time[-1])) == (5400, 9, 179)
    with remarked("look like a warm-up.*time=ms"):
        assert len(mfjax.read(run.assign(time=run.time * 1000))) == len(run)


def test_dwelling_and_repeating_tests_lose_nothing():
    steps = np.repeat(np.radians([0, 2, 4, 8, 0, -2, -4, -8]), 300)
    for alpha in (steps, 0.2 * np.sin(np.linspace(0, 20 * np.pi, 2400))):
        fz, alpha = np.repeat([2000.0, 4000, 6000], 2400), np.tile(alpha, 3)
        columns = {"time": np.arange(7200) / 50, "fz": fz, "alpha": alpha}
        assert len(mfjax.read(pd.DataFrame(columns | {"fy": -fz * np.tanh(12 * alpha)}))) == 7200


def test_selection_by_levels_and_ranges():
    data = mfjax.Measurements(**iso_test(), time=np.arange(1080.0))
    assert len(data.select(fz="4.1kN", gamma=[0, "2deg"])) == 1080 // 3 * 2 // 3
    assert len(data.select(kappa=0)) == len(data.select(alpha=-0.1)) == 270
    np.testing.assert_array_equal(data.select(time=(None, "0.5min")).time, np.arange(31))
    with refused("levels are 2000, 4000, 6000 N"):
        data.select(fz=3000)
    with refused("no row meets"):
        data.select(time=(2000, None))


@pytest.mark.parametrize("rows", [1, 2, 7, 100])
def test_quantiles_are_those_of_numpy(rows):
    column = np.random.default_rng(rows).normal(size=rows)
    for share in (0, 0.03, 0.5, 0.998, 1):
        assert quantile(column, share) == pytest.approx(np.quantile(column, share), rel=1e-14)
    assert np.isnan(quantile(np.append(column, np.nan), 0)) and np.isnan(quantile(column[:0], 0.5))


@pytest.mark.parametrize("run", [1, 9])
def test_sweeps_are_numbered_in_the_order_of_their_keys(run):
    keys = np.random.default_rng(run).integers(-3, 3, (2, 40)).repeat(run, axis=1) / 2
    assert (numbered(*keys) == np.unique(keys, axis=1, return_inverse=True)[1].ravel()).all()
