import numpy as np
import pytest
from scipy.signal import butter, sosfiltfilt

import mfjax
from mfjax.vehicle import axle_signals
from mfjax.vehicle.logs.signals import smoothed

CAR = {"dt": 0.01, "mass": 1500.0, "inertia": 2500.0, "lf": 1.2, "lr": 1.5, "cg_height": 0.5}


@pytest.mark.parametrize(("ax", "share"), [(2.0, 1.0), (2.0, 0.0), (-5.0, 0.65)])
def test_the_forces_balance_the_car(ax, share):
    r, steer, ay = 0.2 + 0.5 * np.arange(50) * 0.01, 0.3, 4.0
    motion = {"vx": 20, "vy": -0.3, "yaw_rate": r, "steer": steer, "ax": ax, "ay": ay}
    front, rear = axle_signals(
        **CAR, **motion, front_speed=21, rear_speed=22, front_drive=share, cutoff=None
    )
    along = 2 * (front.fx * np.cos(steer) - front.fy * np.sin(steer))
    across = 2 * (front.fx * np.sin(steer) + front.fy * np.cos(steer))
    np.testing.assert_allclose(along + 2 * rear.fx, 1500 * ax)
    np.testing.assert_allclose(across + 2 * rear.fy, 1500 * ay)
    np.testing.assert_allclose(1.2 * across - 1.5 * 2 * rear.fy, 2500 * 0.5)
    np.testing.assert_allclose(1.5 * 2 * rear.fz - 1.2 * 2 * front.fz, 1500 * ax * 0.5)
    np.testing.assert_allclose(front.fx, share * (front.fx + rear.fx), atol=1e-9)
    np.testing.assert_allclose(rear.kappa, 0.1)
    np.testing.assert_allclose(front.alpha, np.arctan((-0.3 + 1.2 * r) / 20) - steer)


def test_gaps_stay_gaps_and_standstill_is_finite():
    vx = np.where(np.arange(100) == 40, np.nan, 0.0)
    front, _ = axle_signals(**CAR, vx=vx, vy=0, yaw_rate=0, steer=0, ay=0)
    assert np.flatnonzero(~np.isfinite(front.alpha)).tolist() == [40] and front.fx is None
    with pytest.raises(mfjax.InputError, match="one length"):
        axle_signals(**CAR, vx=vx, vy=np.ones(3), yaw_rate=0, steer=0, ay=0)


@pytest.mark.parametrize(("cutoff", "dt"), [(3.0, 0.01), (0.05, 0.001), (49.0, 0.01), (2.0, 0.19)])
def test_the_filter_is_scipys_butterworth_both_ways(cutoff, dt):
    walk = 20 + np.cumsum(np.random.default_rng(0).normal(size=777))
    theirs = sosfiltfilt(butter(2, cutoff, fs=1 / dt, output="sos"), walk)
    np.testing.assert_allclose(smoothed(walk, cutoff, dt), theirs, atol=1e-6)
