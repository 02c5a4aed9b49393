import numpy as np
import pandas as pd
import pytest

from mfjax import vehicle
from tests.messages import refused, remarked
from tests.vehicle.drives import CAR, drive

MOTION = ["vx", "vy", "yaw_rate", "steer"]
TRUE = drive().assign(ay=lambda t: np.gradient(t.vy, 0.01) + t.vx * t.yaw_rate)
PLAIN = TRUE[["time", *MOTION]]


def assert_true(log, share=0.01):
    inside = (log.time > 0.3) & (log.time < 39.6)
    for name in [*MOTION, "ay"]:
        true = np.interp(log.time[inside], TRUE.time, TRUE[name])
        tolerance = share * np.abs(true).max()
        np.testing.assert_allclose(getattr(log, name)[inside], true, atol=tolerance, err_msg=name)


FORMS = {
    "plain": PLAIN,
    "a logger's units": pd.DataFrame(
        {
            "Time [ms]": 1e3 * TRUE.time,
            "Longitudinal Speed (km/h)": 3.6 * TRUE.vx,
            "v_y [km/h]": 3.6 * TRUE.vy,
            "Yaw Rate [°/s]": np.degrees(TRUE.yaw_rate),
            "Steering Wheel Angle [deg]": 15 * np.degrees(TRUE.steer),
            "LatAcc [g]": TRUE.ay / 9.80665,
            "Gear": 3,
        }
    ),
    "speed and sideslip": pd.DataFrame(
        {
            "t": TRUE.time,
            "speed": np.hypot(TRUE.vx, TRUE.vy),
            "beta_deg": np.degrees(np.arctan(TRUE.vy / TRUE.vx)),
            "r": TRUE.yaw_rate,
            "delta_rad": TRUE.steer,
        }
    ),
    "poses": TRUE[["time", "x", "y", "steer"]].assign(yaw=np.angle(np.exp(1j * (TRUE.yaw + 2.9))))
    .assign(x=(turned := (TRUE.x + 1j * TRUE.y).to_numpy() * np.exp(2.9j)).real, y=turned.imag),
    "rostopic": PLAIN.set_axis(
        ["%time", *(f"field.twist.twist.{x}" for x in ("linear.x", "linear.y", "angular.z")),
         "field.drive.steering_angle"], axis=1
    ).assign(**{"field.pose.pose.orientation.x": 0.0}),
    "PlotJuggler": PLAIN.set_axis(
        ["__time", *(f"/odom/twist/twist/{x}" for x in ("linear/x", "linear/y", "angular/z")),
         "/drive/drive/steering_angle"], axis=1
    ),
    "ROS": PLAIN.set_axis(
        ["stamp", "twist.linear.x", "twist.linear.y", "twist.angular.z", "steering_angle"], axis=1
    ),
}  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
def test_any_usual_form_gives_the_same_motion(form, tmp_path):
    FORMS[form].to_csv(tmp_path / "log.csv", index=False)
    FORMS[form].to_csv(tmp_path / "german.csv", index=False, sep=";", decimal=",")
    for source in (FORMS[form], FORMS[form].to_dict("series"), *tmp_path.iterdir()):
        log = vehicle.read_log(source, CAR)
        assert log.dt == 0.01 and len(log.time) == len(TRUE)
        assert_true(log)


def test_a_folder_with_a_file_for_each_signal(tmp_path):
    for name in PLAIN:
        np.savetxt(tmp_path / f"{name}.txt", PLAIN[name])
    (tmp_path / "README.txt").write_text("A car.")
    assert_true(vehicle.read_log(tmp_path, CAR))


@pytest.mark.parametrize("seed", range(4))
def test_uneven_time_and_signals_of_their_own_rates(seed):
    random = np.random.default_rng(seed)
    time = np.cumsum(random.uniform(0.002, 0.018, 3950))
    table = pd.DataFrame({k: np.interp(time, TRUE.time, PLAIN[k]) for k in PLAIN})
    table.loc[table.index % 4 != seed, "vx"] = np.nan
    table.loc[random.random(len(table)) < 0.05, "steer"] = np.nan
    log = vehicle.read_log(pd.concat([table[:900], table[899:]]), CAR)
    assert log.dt == pytest.approx(0.01, rel=0.03) and np.isfinite(log.vx).all()
    assert_true(log, 0.02)


def test_a_clock_that_is_coarser_than_the_rows():
    log = vehicle.read_log(PLAIN.assign(time=np.arange(4000) // 10 / 10), CAR)
    assert log.dt == pytest.approx(0.01, rel=0.005)
    assert_true(log, 0.02)


@pytest.mark.parametrize("name", MOTION)
def test_spikes_are_removed_and_steps_are_kept(name):
    table = PLAIN.copy()
    table.loc[[500, 1700, 1701], name] += np.array([-999, 2, 2]) * table[name].std()
    with remarked(f"removed 3 spike.* from {name}"):
        assert_true(vehicle.read_log(table, CAR), 0.05)
    steps = PLAIN.assign(steer=PLAIN.steer.round(2))
    np.testing.assert_allclose(vehicle.read_log(steps, CAR).steer, steps.steer, atol=1e-9)


@pytest.mark.parametrize(
    "table",
    [
        PLAIN.drop(range(2000, 2300)),
        PLAIN.assign(vy=PLAIN.vy.mask(PLAIN.index.isin(range(2000, 2030)))),
        PLAIN.assign(time=PLAIN.time % 20),
        PLAIN.assign(run_id=np.where(PLAIN.index < 2000, "a", "b")),
        [PLAIN[:2000], PLAIN[2500:]],
    ],
)
def test_a_log_is_split(table):
    known = np.isfinite(vehicle.read_log(table, CAR).ay)
    assert np.count_nonzero(np.diff(known)) == 2 and known[:2000].all() and not known[2001]


def test_wheel_speeds_are_scaled_by_free_rolling():
    wheels = {f"wheel_speed_{at} [rpm]": 31.0 * PLAIN.vx for at in ("fl", "fr", "rl", "rr")}
    log = vehicle.read_log(PLAIN.assign(**wheels), CAR)
    np.testing.assert_allclose([log.front_speed, log.rear_speed], [PLAIN.vx] * 2, rtol=0.002)


@pytest.mark.parametrize(
    ("change", "message", "remedy"),
    [
        ({"time": 1e3 * PLAIN.time}, "10 s apart.*--unit time=ms", {"units": {"time": "ms"}}),
        ({"time": 1e6 * PLAIN.time}, "--unit time=us", {"units": {"time": "us"}}),
        ({"time": 1e9 * PLAIN.time}, "--unit time=ns", {"units": {"time": "ns"}}),
        ({"yaw_rate": np.degrees(PLAIN.yaw_rate)}, "deg/s", {"units": {"yaw_rate": "deg/s"}}),
        ({"steer": np.degrees(PLAIN.steer)}, "steer=deg", {"units": {"steer": "deg"}}),
        (
            {"steer": 15 * PLAIN.steer},
            "steering_wheel=steer",
            {"columns": {"steering_wheel": "steer"}},
        ),
        ({"steer": -PLAIN.steer}, "steer=-steer", {"columns": {"steer": "-steer"}}),
        (
            {"yaw_rate": -PLAIN.yaw_rate},
            "yaw_rate=-yaw_rate",
            {"columns": {"yaw_rate": "-yaw_rate"}},
        ),
        ({"ay": TRUE.ay / 9.80665}, "ay=g", {"units": {"ay": "g"}}),
        ({"ay": -TRUE.ay}, "ay=-ay", {"columns": {"ay": "-ay"}}),
        ({"ay": TRUE.ay, "vx": 3.6 * PLAIN.vx}, "vx=km/h", {"units": {"vx": "km/h", "vy": "m/s"}}),
    ],
)
def test_a_wrong_sign_or_unit_is_named_and_the_advice_works(change, message, remedy):
    with refused(message):
        vehicle.read_log(PLAIN.assign(**change), CAR)
    assert_true(vehicle.read_log(PLAIN.assign(**change), CAR, **remedy))


def test_a_compass_heading_is_named_and_the_advice_works():
    table = TRUE[["time", "x", "y", "steer"]].assign(heading=np.pi / 2 - TRUE.yaw)
    with refused("x=y.*y=-x.*yaw=-heading"):
        vehicle.read_log(table, CAR)
    assert_true(vehicle.read_log(table, CAR, columns={"x": "y", "y": "-x", "yaw": "-heading"}))


def test_speeds_in_the_worlds_axes_are_refused():
    east, north = np.gradient(TRUE[["x", "y"]], 0.01, axis=0).T
    with refused("own axes"):
        vehicle.read_log(PLAIN.assign(vx=-north, vy=east), CAR)


def test_a_sensor_at_the_rear_axle():
    table = PLAIN.assign(vy=PLAIN.vy - CAR.lr * PLAIN.yaw_rate)
    assert_true(vehicle.read_log(table, CAR.replace(sensor_x=-CAR.lr)))


@pytest.mark.parametrize(("name", "factor"), [("steer", -1), ("ay", -1), ("ay", 1 / 9.8)])
def test_a_skidpad_is_checked_too(name, factor):
    speed = np.linspace(8, 18, 3000)
    log = {"vx": speed, "vy": 0.5 - 0.05 * speed, "yaw_rate": speed / 40, "ay": speed**2 / 40}
    log["steer"] = 2.6 / 40 + 0.002 * log["ay"]
    vehicle.read_log(log, CAR, dt=0.01)
    with refused(f"{name}=(-{name}|g)"):
        vehicle.read_log(log | {name: factor * log[name]}, CAR, dt=0.01)


@pytest.mark.parametrize("swing", [0.02, 0.1, 0.3, 1.0])
def test_a_noisy_speed_does_not_blame_a_right_ax(swing):
    random, time = np.random.default_rng(0), PLAIN.time
    vx = 16 + swing * np.sin(time) + random.normal(0, 0.1, len(time))
    ax = swing * np.cos(time) - PLAIN.vy * PLAIN.yaw_rate
    np.testing.assert_allclose(vehicle.read_log(PLAIN.assign(vx=vx, ax=ax), CAR).ax, ax)


def test_a_reversed_vy_is_refused_or_else_left_out():
    fast = drive(0.05, speed=30)[PLAIN.columns]
    with refused("vy=-vy"):
        vehicle.read_log(fast.assign(vy=-fast.vy), CAR)
    with remarked("vy is left out"):
        vehicle.identify(PLAIN.assign(vy=-PLAIN.vy), CAR)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (PLAIN, {"dt": 0.02}, "0.01 s apart, but dt is 0.02 s"),
        (PLAIN.rename(columns={"time": "Time (s)"}).to_dict("list"), {"dt": 0.005}, "but dt is"),
        (PLAIN.drop(columns="time"), {}, "no time column.*--dt"),
        (
            PLAIN.drop(columns="yaw_rate"),
            {},
            "lacks yaw_rate .*yaw would do.*--column yaw_rate=NAME",
        ),
        (PLAIN.drop(columns=["steer", "yaw_rate"]), {}, "lacks yaw_rate .* and steer"),
        (PLAIN, {"columns": {"vy": "Side"}}, "lacks 'Side' for vy"),
        (PLAIN.assign(vx=1e-3, vy=0.0), {}, "never moves"),
        (PLAIN[:8], {}, "no stretch"),
        (PLAIN[::-1], {}, "does not rise"),
        ([], {}, "no log"),
    ],
)
def test_a_bad_log_is_refused(table, options, message):
    with refused(message):
        vehicle.read_log(table, CAR, **options)


def test_wheel_speeds_stand_in_for_the_speed():
    driven = 1 + 0.03 * np.gradient(PLAIN.vx, 0.01).clip(0)
    wheels = {"front_speed [km/h]": 3.6 * PLAIN.vx / np.cos(PLAIN.steer)}
    wheels["rear_speed [km/h]"] = 3.6 * PLAIN.vx * driven
    log = vehicle.read_log(PLAIN.drop(columns="vx").assign(**wheels), CAR)
    assert_true(log)
    assert log.rear_speed is None and log.columns["vx"].startswith("front_speed")
    with refused("lacks vx .*wheel speeds in m/s"):
        vehicle.read_log(PLAIN.rename(columns={"vx": "wheel_speed [rpm]"}), CAR)


def test_a_steering_wheel_needs_the_ratio():
    with refused("steering_ratio"):
        vehicle.read_log(FORMS["a logger's units"], CAR.replace(steering_ratio=0.0))
