"""Any pytree with a `forces` method is a tire."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mfjax
from mfjax import vehicle

TIRE, CAR = mfjax.example_tire(), vehicle.example_car().replace(front_camber=-0.02)


class Wrapped(NamedTuple):
    inner: Any

    def forces(self, fz, **inputs):
        return self.inner.forces(fz, **inputs)


class Smooth(NamedTuple):
    """No Magic Formula, with a function among its leaves."""

    mu: Any = 0.9
    slope: Any = 15.0
    curve: Any = jnp.tanh

    def forces(self, fz, kappa, alpha):
        size = jnp.sqrt(kappa**2 + alpha**2 + 1e-12)
        secant = self.mu * fz * self.curve(self.slope * size / self.mu) / size
        return SimpleNamespace(fx=secant * kappa, fy=-secant * alpha)


@pytest.mark.parametrize("kind", [vehicle.SingleTrack, vehicle.TwoTrack])
def test_a_wrapped_tire_drives_as_the_tire_does(kind):
    controls = vehicle.Controls(steer=0.05, drive=500.0)
    ours, theirs = (
        vehicle.simulate(m, m.init(15.0), controls, duration=2.0, mu_scale=0.6)
        for m in (kind(TIRE, CAR), kind(Wrapped(TIRE), CAR))
    )
    for name in ("vx", "vy", "yaw_rate"):
        x = getattr(ours, name)
        np.testing.assert_allclose(getattr(theirs, name), x, atol=0.005 * np.abs(x).max())


def test_gradients_reach_its_leaves():
    def yaw_rate(tire):
        model = vehicle.SingleTrack(tire, CAR, rear_tire=TIRE)
        return vehicle.simulate(
            model, model.init(20.0), vehicle.Controls(steer=0.05), duration=0.5
        ).yaw_rate[-1]

    tire = vehicle.SingleTrack(Smooth(), CAR).tire
    up, down = (yaw_rate(tire._replace(slope=x)) for x in (15.2, 14.8))
    assert jax.grad(yaw_rate)(tire).slope == pytest.approx(float(up - down) / 0.4, rel=0.01)


def test_it_has_its_limits_on_a_batch_of_cars():
    models = vehicle.SingleTrack(Smooth(), CAR.replace(drag=0.0, mass=np.array([1200.0, 1800.0])))
    np.testing.assert_allclose(vehicle.envelope(models, 20.0).ax_min, -0.9 * 9.81, rtol=0.01)
    run = vehicle.simulate(models, models.init(20.0), vehicle.Controls(steer=0.02), duration=1.0)
    assert run.vx.shape == (2, 101) and models[1].tire.mu == 0.9


@pytest.mark.slow
def test_it_serves_the_brakes_the_observer_and_a_controller():
    run = vehicle.manoeuvres.brake(
        vehicle.TwoTrack(Smooth(), CAR.replace(drag=0.0)), anti_lock=True
    )
    assert run.x[-1] == pytest.approx(30**2 / (2 * 0.9 * 9.81), rel=0.03)
    model = vehicle.SingleTrack(Smooth(), CAR, rear_tire=Smooth(1.1, 20.0))
    run = vehicle.manoeuvres.sine_sweep(model, steer=0.05, frequency=0.3, mu_scale=0.6)
    track = vehicle.Observer(model, 0.01).run(
        steer=run.steer, yaw_rate=run.yaw_rate, ay=run.ay, vx=run.vx
    )
    assert track.excited[-1] and track.mu[-1] == pytest.approx(0.54, rel=0.1)

    def cost(state, controls, time):
        return (state.y - 2) / 0.3, state.vy, (state.vx - 20) / 3

    controller = mfjax.control.GaussNewton(model, cost, dt=0.05)
    memory, state = controller.init(), model.init(20.0)
    for _ in range(80):
        memory, controls = controller.step(memory, state)
        state = model.step(state, controls, 0.05)
    assert state.y == pytest.approx(2, abs=0.05)


class Plain:
    def forces(self, fz, kappa, alpha):
        return SimpleNamespace(fx=fz * kappa, fy=-fz * alpha)


class Bare(NamedTuple):
    def forces(self, fz, alpha):
        return -fz * alpha


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda: vehicle.SingleTrack("car.tir"), "forces method"),
        (lambda: vehicle.SingleTrack(Plain()), "must be a pytree"),
        (lambda: vehicle.SingleTrack(Bare()), "one fx and one fy"),
        (lambda: vehicle.SingleTrack(Smooth(slope=-15.0)), "ISO axes"),
        (lambda: vehicle.SingleTrack(Smooth(), relaxation=True), "coefficients of a Tire"),
    ],
)
def test_what_cannot_serve_is_refused(call, text):
    with pytest.raises(mfjax.InputError, match=text):
        call()


def test_it_may_hold_a_random_key():
    class Keyed(NamedTuple):
        tire: Any
        key: Any

        def forces(self, fz, kappa, alpha):
            return self.tire.forces(fz, kappa, alpha)

    model = vehicle.SingleTrack(Keyed(mfjax.example_tire(), jax.random.key(0)))
    observer = vehicle.Observer(model, 0.01)
    _, seen = observer.update(observer.init(), steer=0.0, yaw_rate=0.0, vx=9.0)
    assert seen.vx == pytest.approx(9.0)
