"""What a rig adds to the moments is told from the tire, and from runs that really disagree."""

import re

import numpy as np
import pandas as pd
import pytest

import mfjax
from tests.fitting.cases import changed, rms

TIRE, STEP = mfjax.example_tire(), 0.01
RADIUS = float(TIRE.UNLOADED_RADIUS)


def run(seed=0, *, driven=False, loads=(2000.0, 4000.0, 6000.0)):
    """Triangular sweeps with rounded corners, at 100 Hz and with a pause between them."""
    phase = np.linspace(0, 2 * np.pi, 600)
    slip = 0.2 * np.arcsin(0.998 * np.sin(phase)) / 1.5
    held = [(fz, x) for fz in loads for x in (0.0, 0.03, -0.06)]
    fz, other = (np.repeat(x, len(slip)) for x in zip(*held, strict=True))
    sweep, slip = np.arange(len(held)).repeat(len(slip)), np.tile(slip, len(held))
    at = {"kappa": slip, "alpha": other} if driven else {"alpha": slip, "gamma": other}
    exact, random = TIRE.forces(fz, **at), np.random.default_rng(seed)
    noises = {"fx": 20, "fy": 20, "mz": 1, "mx": 1}
    measured = {n: getattr(exact, n) + random.normal(0, x, len(fz)) for n, x in noises.items()}
    time = STEP * np.arange(len(fz)) + 2 * sweep
    return mfjax.Measurements(fz=fz, **at, **measured, time=time, sweep=sweep)


def fitted(data, **keywords):
    return mfjax.fit(data, radius=RADIUS, starts=16, **keywords)


def from_files(folder, **runs):
    for name, data in runs.items():
        pd.DataFrame(data.columns()).to_csv(folder / f"{name}.csv", index=False)
    units = {"alpha": "rad", "gamma": "rad", "kappa": "1", "fz": "N", "mz": "Nm", "mx": "Nm"}
    return mfjax.read([folder / f"{name}.csv" for name in runs], axes="iso", units=units)


def off_the_truth(tire, channel):
    data = run()
    one, other = (
        getattr(x.forces(data.fz, 0.0, data.alpha, data.gamma), channel) for x in (tire, TIRE)
    )
    return rms(one - other)


@pytest.mark.parametrize("seed", range(3))
def test_white_noise_is_no_nuisance(seed):
    result = fitted(run(seed))
    assert not any(score.net for score in result.scores.values())
    assert not any(topic.startswith("net") for topic in result.carcass)


@pytest.mark.parametrize(("channel", "offset"), [("mz", 15), ("mz", -60), ("mx", -10), ("mx", 200)])
def test_the_offset_of_the_only_run_is_not_the_tire(channel, offset):
    data = run(loads=np.linspace(1500, 6500, 5))
    result = fitted(changed(data, **{channel: getattr(data, channel) + offset}))
    assert off_the_truth(result.tire, channel) < 0.6
    assert result.grades[channel] == "good"
    assert result.rmse[channel] == pytest.approx(abs(offset), rel=0.06)
    assert result.scores[channel].net == pytest.approx(1, rel=0.06)
    told = re.search(r"an offset of (\S+)", result.carcass[f"net RMSE of {channel.capitalize()}"])
    assert float(told[1]) == pytest.approx(offset, rel=0.05)


def test_each_file_has_its_own_offset(tmp_path):
    second, third = run(1), run(2, driven=True)
    second, third = changed(second, mz=second.mz + 8), changed(third, mx=third.mx - 50)
    data = from_files(tmp_path, first=run(), second=second, third=third)
    result = fitted(data)
    assert result.carcass["net RMSE of Mz"] == "without an offset of 8 N·m in second.csv"
    assert result.carcass["net RMSE of Mx"] == "without an offset of -50 N·m in third.csv"
    assert max(off_the_truth(result.tire, name) for name in ("mz", "mx")) < 0.3
    assert result.grade == "good" and len(mfjax.validate(result, data).outliers["mz"]) < 10


@pytest.mark.parametrize("channel", ["mz", "mx"])
@pytest.mark.parametrize("fault", ["in proportion to the load", "of each sweep", "at one load"])
def test_a_run_that_disagrees_in_another_way_is_not_good(tmp_path, channel, fault):
    other = run(1, driven=True, **{"loads": [4000.0]} if fault == "at one load" else {})
    added = {"of each sweep": 60 * (-1) ** other.sweep}.get(fault, other.fz / 70)
    other = changed(other, **{channel: getattr(other, channel) + added})
    result = fitted(from_files(tmp_path, first=run(), other=other))
    assert result.grades[channel] == "rough" and "disagree" in result.trust[channel]


@pytest.mark.parametrize(("channel", "gain"), [("fy", 1.12), ("mz", 1.4), ("fy", 1.03)])
def test_two_runs_of_one_kind_that_disagree_are_not_good(tmp_path, channel, gain):
    other = changed(run(1), **{channel: gain * getattr(run(1), channel)})
    result = fitted(from_files(tmp_path, first=run(), other=other))
    assert result.grades[channel] == ("rough" if gain > 1.1 else "good")
    assert ("other.csv reads" in result.trust[channel]) == (gain > 1.1)


def test_vibration_hides_no_offset():
    data = run(loads=np.linspace(1500, 6500, 5))
    result = fitted(changed(data, mz=data.mz + 12 + 10 * np.sin(2 * np.pi * 8.7 * data.time)))
    assert off_the_truth(result.tire, "mz") < 1 and "offset" in result.carcass["net RMSE of Mz"]


def test_spikes_at_the_reversals_and_vibration_are_left_out_of_the_net_error():
    data = run()
    acceleration = np.gradient(np.gradient(data.alpha, STEP), STEP)
    spikes = np.where(np.abs(data.alpha) > 0.05, 40 * acceleration / 2.2, 0)
    shaking = 25 * np.sin(2 * np.pi * 8.7 * data.time)
    result = fitted(changed(data, mz=data.mz + spikes, mx=data.mx + shaking))
    assert result.rmse["mz"] > 4 and result.scores["mz"].net < 1.3
    assert result.rmse["mx"] > 17 and result.scores["mx"].net < 2.5
    assert "steering" in result.carcass["net RMSE of Mz"]
    assert result.carcass["net RMSE of Mx"] == "without vibration"
    assert off_the_truth(result.tire, "mz") < 0.3 and result.grade == "good"
    assert " net)" in repr(result)
