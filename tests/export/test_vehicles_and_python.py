import ctypes
import pickle

import jax
import numpy as np
import pytest
from grip_fade import TIRE as WARMING
from scipy.integrate import solve_ivp
from scipy.optimize import approx_fprime

import mfjax
from mfjax import export
from mfjax.models.evaluation import on_host
from mfjax.models.quantities import Inputs
from mfjax.vehicle import Controls, SingleTrack, TwoTrack, example_car, simulate
from tests.export.back_ends import INPUTS, OUTPUTS, compile_c
from tests.export.test_agreement import CASES, points
from tests.messages import refused
from tests.models.classics import classic
from tests.vehicle.test_papers import TINY

TIRE, CAR = mfjax.example_tire(), example_car().replace(downforce=1.0, front_drive=0.3)
VEHICLES = {
    "single": lambda: SingleTrack(TIRE, CAR, rear_tire=classic("pac89")),
    "paper": lambda: SingleTrack.from_axles(**TINY),
    "two-track": lambda: TwoTrack(WARMING, CAR, relaxation=True, heating=True),
}


def cases(model):
    """States and controls, from rest and reverse to a slide."""
    random, torque = np.random.default_rng(0), model.car.max_drive
    for speed in (0.0, -3.0, 0.2, 8.0, 40.0):
        state = np.asarray(model.init(speed).to_vector())
        state = state + 0.05 * speed * random.normal(size=state.shape)
        yield state, random.uniform((-0.2, -torque, 0), (0.2, torque, torque))


@pytest.mark.parametrize("name", VEHICLES)
def test_a_vehicles_rates_are_those_of_jax(name, x64):
    pytest.importorskip("casadi")
    model = VEHICLES[name]()
    symbolic, plain = export.to_casadi(model), export.to_python(model)
    for state, u in cases(model):
        controls = Controls(steer=u[0], drive=u[1], brake=u[2])
        rates = model.rates(model.from_vector(state), controls, mu_scale=0.7, stiffness_scale=1.1)
        for found in (symbolic(state, u, 0.7, 1.1).full()[:, 0], plain(state, *u, 0.7, 1.1)):
            np.testing.assert_allclose(found, rates.to_vector(), 1e-9, 1e-10)


@pytest.mark.parametrize("name", VEHICLES)
def test_a_vehicles_signals_are_those_of_jax_and_a_negative_brake_does_nothing(name, x64):
    pytest.importorskip("casadi")
    model, names = VEHICLES[name](), ["fz", "kappa", "alpha", "fx", "fy", "mz", "ax", "ay"]
    symbolic = export.to_casadi(model, signals=names)
    for sign, (state, u) in zip((1, -1, 1, -1, 1), cases(model), strict=True):
        controls = Controls(steer=u[0], drive=u[1], brake=sign * u[2])
        given = model.from_vector(state), controls
        road = {"mu_scale": 0.7, "stiffness_scale": 1.1}
        found = symbolic(state=state, controls=u * [1, 1, sign], **road)
        wanted = vars(model.signals(*given, **road))
        wanted |= {"rates": model.rates(*given, **road).to_vector()}
        for key in ("rates", *names):
            np.testing.assert_allclose(found[key].full().squeeze(), wanted[key], 1e-9, 1e-9)
    with refused("try fz, kappa"):
        export.to_casadi(model, signals=["load"])
    with refused("only a vehicle"):
        export.to_casadi(TIRE, signals=["fz"])


@pytest.mark.parametrize("smoothing", [0.0, 0.01])
@pytest.mark.filterwarnings("ignore:.*smoothing changes")
def test_a_solver_that_oversteps_a_brake_of_zero_meets_no_kink(smoothing):
    casadi = pytest.importorskip("casadi")
    model, brake = SingleTrack(TIRE, CAR), casadi.SX.sym("brake")
    exported = export.to_casadi(model, smoothing=smoothing, signals=["ax"])
    state = np.asarray(model.init(20.0).to_vector())
    ax = exported(state=state, controls=casadi.vertcat(0, 0, brake))["ax"]
    slope = casadi.Function("slope", [brake], [casadi.jacobian(ax, brake)])
    for torque in (-1e-3, 0.0, 1e-3):
        assert float(slope(torque)) == pytest.approx(-1 / (CAR.mass * CAR.wheel_radius), rel=1e-5)
    assert float(slope(-1.0)) == 0


def test_parameters_of_a_vehicle_act_at_run_time():
    pytest.importorskip("casadi")
    model = SingleTrack(TIRE, CAR)
    rates = export.to_casadi(model, parameters=["PDY1", "rear_PKY1", "mass"])
    front = TIRE.replace(PDY1=0.6)
    other = SingleTrack(front, CAR.replace(mass=1700.0), rear_tire=front.replace(PKY1=-25))
    state, u = list(cases(model))[3]
    for given, same in (({}, model), ({"PDY1": 0.6, "rear_PKY1": -25, "mass": 1700}, other)):
        found = rates(state=state, controls=u, **given)["rates"].full()[:, 0]
        np.testing.assert_allclose(found, export.to_python(same)(state, *u), 1e-10)
    with refused("front_PDY1 or rear_PDY1"):
        export.to_casadi(other, parameters="PDY1")
    with refused("did you mean PDY1"):
        export.to_casadi(model, parameters=["PDY11"])


def test_parameters_of_a_tire_act_at_run_time(tmp_path):
    pytest.importorskip("casadi")
    names, row = ["PDY1", "PEY5"], np.array([4500, 0.02, 0.1, 0.05, 2e5, 10, 1, 1, 0.7, 3.0])

    def fy(row):
        return export.to_python(TIRE.replace(PDY1=row[8], PEY5=row[9]))(
            **dict(zip(INPUTS, row, strict=False))
        ).fy

    assert float(export.to_casadi(TIRE, parameters=names)(*row)[1]) == pytest.approx(fy(row), 1e-12)
    export.to_c(TIRE, tmp_path / "t.c", parameters=names)
    compile_c("-shared", "-fPIC", tmp_path / "t.c", "-o", tmp_path / "t.so")
    values, slopes = np.zeros(5), np.zeros((5, 10))
    ctypes.CDLL(str(tmp_path / "t.so")).t_jacobian(row.ctypes, values.ctypes, slopes.ctypes)
    assert values[1] == pytest.approx(fy(row), 1e-12)
    np.testing.assert_allclose(slopes[1, 8:], approx_fprime(row, fy, 1e-6)[8:], 1e-4)


@pytest.mark.parametrize("model", CASES)
def test_plain_python_gives_the_same_on_floats_and_on_arrays(model):
    build, mode = CASES[model]
    tire, rows = build(), points()[:24]
    plain = pickle.loads(pickle.dumps(export.to_python(tire, mode=mode)))
    columns = dict(zip(INPUTS, rows.T, strict=True))
    with np.errstate(all="ignore"):
        expected = on_host(tire, Inputs(**columns), mode)
    one_by_one = [plain(**dict(zip(INPUTS, row.tolist(), strict=True))) for row in rows]
    for name in OUTPUTS:
        wanted = getattr(expected, name) + np.zeros(len(rows))
        for found in (getattr(plain(**columns), name), [getattr(f, name) for f in one_by_one]):
            np.testing.assert_allclose(found, wanted, atol=1e-10 * np.abs(wanted).max())
        assert type(getattr(one_by_one[-1], name)) is float


def test_scipys_differences_give_the_true_slope():
    plain = export.to_python(TIRE)
    with jax.enable_x64(True):
        slope = float(jax.grad(lambda alpha: TIRE.forces(4000.0, alpha=alpha).fy)(0.05))
    assert approx_fprime([0.05], lambda x: plain(4000, alpha=x[0]).fy) == pytest.approx(slope, 1e-6)
    assert np.isnan([plain(np.nan).fy, plain(4000, alpha=np.inf).mz]).all()
    assert plain(np.float32(4000), 0, [[0.1], [0.2]]).mx.shape == (2, 1)
    assert repr(plain(0)) == repr(pickle.loads(pickle.dumps(plain(0))))
    hot = export.to_python(WARMING)(4000, alpha=0.1, temperature=370).fy
    assert hot == pytest.approx(
        float(WARMING.forces(4000.0, alpha=0.1, temperature=370.0).fy), 1e-5
    )


def test_solve_ivp_drives_the_plain_vehicle():
    model = SingleTrack.from_axles(**TINY)
    plain, start = export.to_python(model), model.init(1.0)
    found = solve_ivp(lambda _, x: plain(x, steer=0.2), (0, 1.5), start.to_vector(), rtol=1e-8)
    run = simulate(model, start, Controls(steer=0.2), duration=1.5)
    assert model.from_vector(found.y.T).yaw[-1] == pytest.approx(float(run.yaw[-1]), 1e-3)
