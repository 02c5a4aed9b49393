"""The cars of papers, against those papers' own equations, and cars of other sizes."""

import jax
import numpy as np
import pytest
from scipy.integrate import solve_ivp

import mfjax
from mfjax import vehicle
from mfjax.vehicle import Controls, SingleTrack, TwoTrack, manoeuvres
from tests.messages import refused, remarked
from tests.shared_data import shared

BODY = ("mass", "inertia", "lf", "lr")
TINY = dict(zip(BODY, (0.041, 27.8e-6, 0.029, 0.033), strict=True))
TINY |= {"front": (2.579, 1.2, 0.192), "rear": (3.3852, 1.2691, 0.1737), "peak": "force"}
TENTH = dict(zip(BODY, (3.5, 0.047, 0.16, 0.17), strict=True))
TENTH |= {"front": (4.7, 1.5, 0.8, -0.3), "rear": (5.5, 1.5, 0.85, 0.2), "peak": "mu"}
FULL = dict(zip(BODY, (1500, 2500, 1.2, 1.5), strict=True))
FULL |= {"front": (10, 1.3, 7800), "rear": (12, 1.4, 6900, -0.5), "peak": "force"}


@pytest.mark.parametrize(
    ("paper", "speed", "steer"),
    [(TINY, 0.4, 0.35), (TINY, 1.0, 0.3), (TINY, 2.0, 0.1), (TENTH, 4.0, 0.15), (FULL, 20.0, 0.06)],
)
def test_the_yaw_rate_is_that_of_the_papers_equations(paper, speed, steer):
    m, inertia, lf, lr = (paper[name] for name in BODY)
    push, loads = 0.5 * m, m * 9.81 * np.array([lr, lf]) / (lf + lr)

    def side(axle, load, slip):
        B, C, D, E = (*paper[axle], 0)[:4]
        D *= load if paper["peak"] == "mu" else 1
        return D * np.sin(C * np.arctan(B * slip - E * (B * slip - np.arctan(B * slip))))

    def rates(_, state):
        vx, vy, r = state
        front = side("front", loads[0], steer - np.arctan((r * lf + vy) / vx))
        rear = side("rear", loads[1], np.arctan((r * lr - vy) / vx))
        return (
            (push - front * np.sin(steer)) / m + vy * r,
            (rear + front * np.cos(steer)) / m - vx * r,
            (front * lf * np.cos(steer) - rear * lr) / inertia,
        )

    model = SingleTrack.from_axles(**paper)
    controls = Controls(steer=steer, drive=push * model.car.wheel_radius)
    run = vehicle.simulate(model, model.init(speed), controls, duration=1.5)
    time = 0.01 * np.arange(151)
    expected = solve_ivp(rates, (0, 1.5), [speed, 0, 0], t_eval=time, rtol=1e-9).y[2]
    assert np.abs(run.yaw_rate - expected).max() < 0.01 * expected.max()


def test_signs_do_not_matter_and_the_tires_are_sound():
    model = SingleTrack.from_axles(**TENTH)
    other = SingleTrack.from_axles(**TENTH | {"front": (4.7, -1.5, 0.8, -0.3)})
    assert other.tire.coefficients() == model.tire.coefficients()
    assert float(model.tire.FNOMIN) == pytest.approx(3.5 * 9.81 / 4, rel=0.05)
    assert not [x for x in mfjax.check(model.tire) if x.severity == "error"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"front": (10, 1.3, 1.0)}, 'friction of 0.000122; .* peak="mu"'),
        ({"peak": "mu"}, 'peak="force"'),
        ({"peak": "N"}, "peak is"),
        ({"rear": (10, 1.3)}, "rear is .B, C, D."),
        ({"rear": (10, "1.3", 5000)}, "takes numbers"),
        ({"front": (0, 1.3, 5000)}, "other than zero"),
        ({"height": 0.5}, "no 'height'"),
        ({"mass": -1}, "mass must be"),
        ({"front": (0.2, 1.3, 7800)}, "per degree"),
        ({"front": (10, 1.3, 7800, 1.5)}, "E is above 1"),
        ({"inertia": 2.5}, "the inertia is 2.5"),
    ],
)
def test_a_misread_paper_is_refused(change, message):
    with refused(message):
        SingleTrack.from_axles(**FULL | change)


def test_the_obvious_wrong_lines_get_a_remark():
    tiny = vehicle.Car(**{name: TINY[name] for name in BODY})
    with remarked("each wheel gets the peak force Dy = 0.192 N.*from_axles"):
        SingleTrack(
            mfjax.Tire.from_coefficients("simple", dict(By=3, Cy=1.2, Dy=0.192, FNOMIN=0.1)), tiny
        )
    with refused("Fy peaks at 1 N.*Dy1"):
        mfjax.Tire.from_coefficients("simple", {"By": 10, "Cy": 1.3, "Dy": 1.0})
    with remarked("nominal load is 4000 N"):
        SingleTrack(mfjax.example_tire(), tiny)
    with remarked('with peak="mu" it would be 0.8'):
        SingleTrack.from_axles(**TENTH | {"peak": "force"})
    with remarked("far beyond the tires' grip"):
        small = SingleTrack.from_axles(**TINY)
        vehicle.simulate(small, small.init(1.0), Controls(drive=0.02), duration=1.5)


@pytest.mark.filterwarnings("error::mfjax.Remark")
def test_a_tire_that_cannot_carry_the_car_is_refused():
    simple = mfjax.Tire.from_coefficients("simple", {"By": 10, "Cy": 1.3, "Dy1": 1, "FNOMIN": 5})
    SingleTrack(simple, vehicle.example_car())
    with refused("nominal load is 5 N"):
        SingleTrack(mfjax.example_tire().replace(FNOMIN=5.0), vehicle.example_car())
    with refused("Dy = 1 N.*from_axles"):
        SingleTrack(simple.replace(Dy1=0.0, Dy=1.0), vehicle.example_car())


def test_the_default_manoeuvres_suit_a_papers_car():
    run = manoeuvres.step_steer(SingleTrack.from_axles(**TINY), duration=1.5)
    assert run.vx[-1] == pytest.approx(20 * np.sqrt(0.062 / 2.7), rel=0.01)
    run = manoeuvres.brake(SingleTrack.from_axles(**FULL), duration=1.5)
    assert -run.ax[10] == pytest.approx((7800 + 6900) / 1500, rel=0.02)


def test_defaults_follow_the_size_and_stay_for_ordinary_cars():
    tiny, tenth, full = (vehicle.Car(**{k: x[k] for k in BODY}) for x in (TINY, TENTH, FULL))
    assert 0.005 < tiny.wheel_radius < 0.012 and 0.04 < tenth.wheel_radius < 0.06
    assert (full.wheel_radius, full.track, full.max_brake, full.load_lag) == (0.3, 1.55, 12e3, 0.08)
    for car in (tiny, tenth):
        assert 1 < car.max_brake / (car.wheel_radius * car.mass * 9.81) < 8
        assert 4 * car.wheel_inertia / car.wheel_radius**2 < 0.2 * car.mass
    assert vehicle.Car(**{name: TINY[name] for name in BODY}, wheel_radius=0.3).wheel_radius == 0.3


def test_downforce_loads_each_axle_by_its_share():
    car = vehicle.example_car().replace(downforce=2.0, front_downforce=0.4)
    model, plain = TwoTrack(mfjax.example_tire(), car), TwoTrack(mfjax.example_tire())
    more, usual = (x.signals(x.init(50.0), Controls(steer=0.2)) for x in (model, plain))
    np.testing.assert_allclose(more.fz - usual.fz, [1000, 1000, 1500, 1500], 1e-5)
    assert more.ay > 1.15 * usual.ay


@pytest.mark.slow
def test_identify_counts_the_downforce():
    paper = FULL | {"front": (10, 1.4, 1.2), "rear": (12, 1.4, 1.3), "peak": "mu"}
    model, time = SingleTrack.from_axles(**paper, downforce=8.0), np.arange(3000) / 100
    controls = Controls(steer=0.13 * np.sin(time) * np.sin(0.3 * time), drive=500.0)
    run = vehicle.simulate(model, model.init(35.0), controls)
    assert np.abs(run.ay).max() > 1.5 * 9.81
    assert vehicle.identify(run, model.car).front_axle.mu == pytest.approx(1.2, rel=0.03)


@pytest.mark.slow
def test_a_small_circle_is_steered_smoothly_and_agrees_with_a_large_one():
    shape = {"Bx": 20, "Cx": 1.5, "Dx1": 1.4, "By": 20, "Cy": 1.5, "Dy1": 1.4, "FNOMIN": 700}
    rear = mfjax.Tire.from_coefficients("simple", shape)
    model = TwoTrack(
        rear.replace(By=15), vehicle.load_car(shared("cases/race_car.toml")), rear_tire=rear
    )
    small, large = (manoeuvres.steady_circle(model, radius=x) for x in (9.125, 50.0))
    assert np.abs(np.diff(small.run.steer)).max() < np.radians(0.1)
    assert float(small.understeer_gradient) == pytest.approx(
        float(large.understeer_gradient), rel=0.05
    )


@pytest.mark.slow
def test_the_gradient_of_a_papers_car_is_that_of_theory_on_a_small_circle():
    found = manoeuvres.steady_circle(SingleTrack.from_axles(**TENTH), radius=1.7)
    theory = (1 / np.prod(TENTH["front"][:3]) - 1 / np.prod(TENTH["rear"][:3])) / 9.81
    assert float(found.understeer_gradient) == pytest.approx(theory, rel=0.05)


@pytest.mark.parametrize("kind", [SingleTrack, TwoTrack])
def test_a_state_goes_to_a_vector_and_back(kind):
    model = kind(mfjax.example_tire(), relaxation=True)
    vectors = np.random.default_rng(0).normal(size=(3, len(model.state_names)))
    state = model.from_vector(vectors)
    np.testing.assert_array_equal(state.to_vector(), vectors)
    assert state.lagged_alpha[1, 2] == vectors[1, model.state_names.index("lagged_alpha_rl")]
    assert jax.jit(lambda x: x.to_vector())(model.init(5.0))[model.state_names.index("vx")] == 5
    with refused("y.T"):
        model.from_vector(vectors.T)


def test_ackermann_steering_lets_all_wheels_roll_about_one_point():
    def slips(ackermann):
        model = TwoTrack(mfjax.example_tire(), vehicle.example_car().replace(ackermann=ackermann))
        rate = 5 * np.tan(0.5) / 2.7
        state = model.init(5.0).replace(yaw_rate=rate, vy=1.5 * rate)
        return model.signals(state, Controls(steer=0.5)).alpha

    np.testing.assert_allclose(slips(1.0), 0, atol=1e-6)
    assert slips(0.0)[0] > 0.05 and slips(0.0)[1] < -0.05


def test_figures_that_belong_to_no_one_car_are_refused():
    tire, car = mfjax.example_tire(), vehicle.example_car()
    for message, given in {
        "give watts": {"car": car.replace(max_power=250.0)},
        "outweigh": {"car": car.replace(wheel_inertia=1200.0)},
        "give a car": {"rear_tire": tire.replace(FNOMIN=1100.0)},
    }.items():
        with refused(message):
            vehicle.TwoTrack(tire, **given)
