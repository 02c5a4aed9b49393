"""The models against linear theory, against another library, and against their own limits."""

import copy

import jax
import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.signal import step

import mfjax
from mfjax import vehicle
from mfjax.vehicle import Controls, SingleTrack, TwoTrack, manoeuvres

pytestmark = pytest.mark.usefixtures("x64")
SHAPE = {"Bx": 12, "Cx": 1.6, "Dx1": 1.1, "By": 11, "Cy": 1.4, "Dy1": 1.0, "Ey": -0.5}
FRONT = mfjax.Tire.from_coefficients("simple", SHAPE | {"LATERAL_STIFFNESS": 1e5})
REAR, CAR = FRONT.replace(By=15), vehicle.example_car().replace(drag=0.0)
WEIGHT = CAR.mass * 9.80665 / (CAR.lf + CAR.lr)
CF, CR = 11 * 1.4 * WEIGHT * CAR.lr, 15 * 1.4 * WEIGHT * CAR.lf


@pytest.mark.parametrize("kind", [SingleTrack, TwoTrack])
def test_a_small_step_follows_linear_theory(kind):
    m, inertia, a, b, u = CAR.mass, CAR.inertia, CAR.lf, CAR.lr, 25.0
    A = [
        [-(CF + CR) / (m * u), (b * CR - a * CF) / (m * u) - u],
        [(b * CR - a * CF) / (inertia * u), -(a * a * CF + b * b * CR) / (inertia * u)],
    ]
    model = kind(FRONT, CAR, rear_tire=REAR)
    run = vehicle.simulate(model, model.init(u), Controls(steer=0.001), duration=2.0)
    for found, row in ((run.vy, [1, 0]), (run.yaw_rate, [0, 1])):
        expected = 0.001 * step((A, [[CF / m], [a * CF / inertia]], [row], 0), T=run.time)[1]
        assert np.abs(found - expected).max() < 0.01 * np.abs(expected).max()
    assert run.y[-1] > 0 and run.fy[-1].min() > 0 > run.alpha[-1].max()


@pytest.mark.slow
def test_the_circle_gives_the_understeer_gradient_and_the_stiffnesses():
    found = manoeuvres.steady_circle(TwoTrack(FRONT, CAR, rear_tire=REAR))
    gradient = CAR.mass * (CAR.lr / CF - CAR.lf / CR) / (CAR.lf + CAR.lr)
    assert (found.front_stiffness, found.rear_stiffness) == pytest.approx((CF, CR), rel=0.02)
    assert found.understeer_gradient == pytest.approx(gradient, rel=0.05)
    np.testing.assert_allclose(found.run.fz.sum(1), CAR.mass * 9.80665)
    assert (found.run.fz[-1, 1::2] > 2 * found.run.fz[-1, ::2]).all()


@pytest.mark.parametrize("kind", [SingleTrack, TwoTrack])
@pytest.mark.parametrize("steer", [0.01, 0.04])
def test_the_yaw_rate_is_that_of_commonroad(kind, steer):
    pytest.importorskip("vehiclemodels")
    from vehiclemodels.init_std import init_std
    from vehiclemodels.parameters_vehicle2 import parameters_vehicle2
    from vehiclemodels.vehicle_dynamics_std import vehicle_dynamics_std

    p = copy.deepcopy(parameters_vehicle2())
    # It puts the first inside the sine, and reverses the sign of slip for the other two.
    p.tire.p_vx1 = p.tire.r_hy1 = p.tire.r_vy1 = 0
    times = np.linspace(0, 3, 301)
    theirs = solve_ivp(
        lambda _, x: vehicle_dynamics_std(list(x), [0, 0], p),  # it writes to its state
        (0, 3),
        init_std([0, 0, steer, 20, 0, 0, 0], p),
        "LSODA",
        times,
        rtol=1e-7,
    ).y[5]

    # Its lateral shifts vanish at zero camber, and its stiffness is in proportion to the load.
    given = {name.replace("_", "").upper(): x for name, x in vars(p.tire).items()}
    given |= {"FNOMIN": 3000, "PHY1": 0, "PVY1": 0, "PKY2": 1e3, "PKY1": 500 * p.tire.p_ky1}
    car = vehicle.Car(
        mass=p.m,
        inertia=p.I_z,
        lf=p.a,
        lr=p.b,
        track=p.T_f,
        cg_height=p.h_s,
        wheel_radius=p.R_w,
        wheel_inertia=p.I_y_w / 2,
    )
    model = kind(mfjax.Tire.from_coefficients("mf52", given), car)
    ours = vehicle.simulate(model, model.init(20.0), Controls(steer=steer), duration=3.0).yaw_rate
    assert np.abs(ours - theirs).max() < 0.03 * theirs.max()


@pytest.mark.slow
@pytest.mark.parametrize(("method", "order"), [("implicit", 2), ("rk4", 4), ("euler", 1)])
def test_the_order_of_convergence_towards_diffrax(method, order):
    diffrax = pytest.importorskip("diffrax")
    model, controls = TwoTrack(FRONT, CAR, relaxation=True), Controls(steer=0.04, drive=300.0)
    exact = diffrax.diffeqsolve(
        diffrax.ODETerm(_rates),
        diffrax.Tsit5(),
        0.0,
        0.2,
        1e-4,
        model.init(20.0),
        (model, controls),
        stepsize_controller=diffrax.PIDController(1e-14, 1e-14),
    ).ys
    errors = []
    for count in (400, 800) if method != "rk4" else (100, 200):
        state = model.init(20.0)
        for _ in range(count):
            state = model.step(state, controls, 0.2 / count, method=method)
        errors.append(abs(state.yaw_rate - exact.yaw_rate[0]))
    assert np.log2(errors[0] / errors[1]) == pytest.approx(order, abs=0.2)


def _rates(time, state, given):
    return given[0].rates(state, given[1])


@pytest.mark.slow
def test_gradients_by_tire_car_and_inputs_equal_finite_differences():
    @jax.jit
    def end(x):
        model = TwoTrack(FRONT.replace(Dy1=x[0]), CAR.replace(mass=1500 * x[1]))
        controls = Controls(steer=0.06 * x[2] * np.linspace(0, 1, 50), brake=1500 * x[3])
        return vehicle.simulate(model, model.init(20 * x[4]), controls, mu_scale=0.7 * x[5]).y[-1]

    nudges = 1e-5 * np.eye(6)
    ahead, behind = jax.vmap(end)(1 + np.vstack([nudges, -nudges])).reshape(2, 6)
    np.testing.assert_allclose(jax.grad(end)(np.ones(6)), (ahead - behind) / 2e-5, 1e-6)
    assert np.abs(ahead - behind).min() > 1e-9


@pytest.mark.slow
def test_the_gradient_by_a_whole_tire_equals_differences_and_that_by_a_few_coefficients():
    tire, names = mfjax.example_tire(), ("PDY1", "PHY1", "RBY1", "CORR_MUY")

    def end(tire):
        model = TwoTrack(tire, CAR)
        run = vehicle.simulate(
            model, model.init(20.0), Controls(steer=0.06, brake=1500.0), duration=0.3
        )
        return run.y[-1]

    def changed(steps, tire=tire):
        return tire.replace(**{n: getattr(tire, n) + x for n, x in zip(names, steps, strict=True)})

    true = [(end(changed(x)) - end(changed(-x))) / 2e-6 for x in 1e-6 * np.eye(4)]
    whole = jax.grad(end)(tire)
    np.testing.assert_allclose([getattr(whole, name) for name in names], true, 1e-5)
    np.testing.assert_allclose(jax.grad(lambda x: end(changed(x)))(np.zeros(4)), true, 1e-5)
    # The right-hand tire is mirrored back, whether its side was set before the change or after it.
    traced = jax.jit(lambda x: [end(changed(x, tire.mirrored())), end(changed(x).mirrored())])
    np.testing.assert_allclose(traced(np.zeros(4)), end(tire), 1e-9)


@pytest.mark.parametrize("delay", [0.0, 0.02, 0.15])
def test_the_steering_has_its_delay_gain_and_offset(delay):
    def yaw_rate(car, steer):
        model = SingleTrack(FRONT, car)
        return vehicle.simulate(
            model, model.init(20.0), Controls(steer=steer), duration=3.0
        ).yaw_rate

    plain = yaw_rate(CAR, 0.005)
    late = yaw_rate(CAR.replace(steer_delay=delay, steer_gain=0.5), 0.01)
    assert 0.01 * np.sum(plain - late) / plain[-1] == pytest.approx(delay, abs=1e-3)
    np.testing.assert_allclose(yaw_rate(CAR.replace(front_offset=-0.005), 0.0), plain, atol=1e-9)
