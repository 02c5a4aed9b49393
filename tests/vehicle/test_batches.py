import jax
import numpy as np
import pytest

import mfjax
from mfjax import vehicle
from mfjax.vehicle import Controls, SingleTrack
from tests.messages import refused
from tests.models.classics import classic

TIRE, CAR, MASSES = classic("simple"), vehicle.example_car(), np.array([1000.0, 1500, 2000])
TIRES, CARS = TIRE.replace(Dy1=np.array([0.5, 0.8, 1.1])), CAR.replace(mass=MASSES)


@pytest.mark.parametrize(
    ("one", "batch"),
    [(TIRE, TIRES), (CAR, CARS), (SingleTrack(TIRE), SingleTrack(TIRES, CARS))],
)
@pytest.mark.parametrize("where", [lambda x: x, jax.device_put])
def test_tires_cars_and_vehicles_batch_alike(one, batch, where):
    batch = where(batch)
    assert one and batch and len(batch) == 3 and one.shape == batch[-1].shape == ()
    assert batch[1:].shape == batch[np.array([True, False, True])].shape == (2,)
    assert batch[:, None].shape == batch[..., None].shape == (3, 1)
    for same in (mfjax.stack(list(batch)), jax.vmap(lambda i: batch[i])(np.arange(3))):
        jax.tree.map(lambda *x: np.testing.assert_allclose(*x, 1e-6), same, batch)
    with pytest.raises(IndexError):
        batch[3]
    with pytest.raises(TypeError, match="no batch"):
        len(one)


def test_a_batch_is_simulated_as_its_members_are():
    def run(model):
        return vehicle.simulate(model, model.init(20.0), Controls(steer=0.1), duration=0.5).vy

    models = SingleTrack(TIRES[:, None], CARS[:2])
    found = run(models)
    assert found.shape == (3, 2, 51)
    np.testing.assert_allclose(found[2, 1], run(SingleTrack(TIRES[2], CARS[1])), atol=1e-4)
    with refused("use simulate or jax.vmap"):
        models.step(models.init(20.0), Controls(), 0.01)


def test_in_axes_may_name_all_fields_or_only_those_that_vary():
    def weight(car):
        return car.mass * car.lf

    only_mass = jax.tree.map(lambda _: None, CAR).replace(mass=0)
    for mapped in (jax.vmap(weight), jax.vmap(weight, (only_mass,))):
        for function in (mapped, jax.jit(mapped)):
            np.testing.assert_allclose(function(CARS), 1.2 * MASSES, 1e-6)


def test_shapes_that_do_not_broadcast_get_advice_that_works():
    with refused(r"tires \(3,\), alpha \(5,\).*tires\[:, None\]"):
        TIRES.forces(4000.0, alpha=np.zeros(5))
    assert TIRES[:, None].forces(4000.0, alpha=np.zeros(5)).fy.shape == (3, 5)
    for call in (
        lambda: TIRES.replace(By=np.ones(2)),
        lambda: TIRES.properties(np.ones(2)),
        lambda: mfjax.peak(TIRES, np.ones(2)),
        lambda: SingleTrack(TIRES, CARS[:2]),
        lambda: SingleTrack(TIRE, CARS.replace(lf=np.ones(2))),
        lambda: SingleTrack(TIRES).init(np.ones(2)),
    ):
        with refused("do not broadcast"):
            call()
