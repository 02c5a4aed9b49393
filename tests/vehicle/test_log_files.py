"""Driving logs in the forms that loggers export."""

import csv
import gc
import io
import sys

import numpy as np
import pandas as pd
import pytest

from mfjax import vehicle
from mfjax.measurements.reader import names
from tests.messages import refused, remarked
from tests.shared_data import shared
from tests.vehicle.drives import CAR, drive

TRUE = drive(dt=0.02).assign(
    ax=lambda t: np.gradient(t.vx, 0.02) - t.vy * t.yaw_rate,
    ay=lambda t: np.gradient(t.vy, 0.02) + t.vx * t.yaw_rate,
)
KMH = 3.6 * np.hypot(TRUE.vx, TRUE.vy)
SLIP = np.degrees(np.arctan(TRUE.vy / TRUE.vx))
YAW_RATE, STEER = np.degrees(TRUE.yaw_rate), np.degrees(TRUE.steer)
COURSE = (90 - np.degrees(TRUE.yaw) - SLIP) % 360
AX, AY, ZERO = TRUE.ax / 9.80665, TRUE.ay / 9.80665, 0 * TRUE.time
WHEELS = ("FL", "FR", "RL", "RR")


def assert_true(log, *more, start=0.0):
    assert np.isfinite(log.vx).all() and np.ptp(log.time) > 39.8
    for name in ("vx", "yaw_rate", "steer", *more):
        true = np.interp(log.time - start, TRUE.time, TRUE[name])
        np.testing.assert_allclose(getattr(log, name), true, atol=0.01 * np.abs(true).max())


@pytest.fixture
def read(tmp_path):
    def read(text, name="log.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return vehicle.read_log(tmp_path / name, CAR, **options)

    return read


def quoted(above, channels, *, race_studio_2=False):
    """`channels` holds a unit and the values by name."""
    stated = [unit for unit, _ in channels.values()]
    head = [[*channels], stated]
    if race_studio_2:
        numbers = ["", *map(str, range(1, len(stated)))]
        head = [[*row, ""] for row in ([*channels], *head, numbers)]
    rows = np.column_stack([values for _, values in channels.values()])
    text = io.StringIO()
    cells = ([f"{x:.3f}" for x in row] for row in rows)
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([*above, [], *head, [], *cells])
    return text.getvalue()


def motec(**more):
    above = [
        ["Format", "MoTeC CSV File", "", "", "Workbook", ""],
        ["Venue", "Test track", "", "", "Worksheet", ""],
        ["Log Time", "12:34:56", "", "", "Start Time", "0.000", "s"],
        ["Sample Rate", "50.000", "Hz", "", "End Time", "40.000", "s"],
        ["Duration", "40.000", "s", "", "Start Distance", "0", "m"],
        ["Beacon Markers", "12.500 31.000"],
        [],
    ]
    channels = {
        "Time": ("s", TRUE.time),
        "Distance": ("m", 0.02 * TRUE.vx.cumsum()),
        "Corr Speed": ("km/h", 1.05 * KMH),
        "Ground Speed": ("km/h", KMH),
        "Engine Speed": ("rpm", 60 * KMH),
        "G Force Lat": ("G", AY),
        "G Force Long": ("G", AX),
        "Steered Angle": ("deg", STEER),
        "Gyro Yaw Velocity": ("deg/s", YAW_RATE),
        "Lap Time": ("s", ZERO),
    }
    wheels = {f"Wheel Rot Speed {at}": ("rad/s", TRUE.vx / 0.3) for at in WHEELS}
    return quoted(above, channels | wheels | more)


def aim(gap=" ", **more):
    above = [["Format", "AiM CSV File"], ["Time", "10:00 AM"], ["Sample Rate", "50"]]
    channels = {
        "Time": ("s", TRUE.time),
        f"GPS{gap}Speed": ("km/h", KMH),
        f"GPS{gap}Nsat": (" ", ZERO + 12),
        f"GPS{gap}LatAcc": ("g", AY),
        f"GPS{gap}LonAcc": ("g", AX),
        f"GPS{gap}Heading": ("deg", COURSE),
        f"GPS{gap}Gyro": ("deg/s", YAW_RATE),
        f"GPS{gap}Latitude": ("deg", ZERO + 45),
        "SteerAngle": ("deg", STEER),
    }
    return quoted(above, channels | more, race_studio_2=gap == "_")


def hhmmss(start):
    seconds = np.round(start + TRUE.time, 2) % 86400
    return seconds // 3600 * 1e4 + seconds // 60 % 60 * 100 + seconds % 60


def vbo(start=39580, speed=("kmh", 1.0), listed="deg/s\ndeg\ndeg\n", **more):
    standard = {"sats": ZERO + 12, "time": hhmmss(start), "lat": ZERO + 3000, "long": ZERO + 60}
    standard |= {"velocity": KMH / speed[1], "heading": COURSE, "Latacc": AY}
    own = {"YawRate": YAW_RATE, "Slip_Angle": SLIP, "Steering_Angle": STEER} | more
    header = ["satellites", "time", "latitude", "longitude", f"velocity {speed[0]}", "heading"]
    rows = pd.DataFrame(standard | own).to_csv(
        sep=" ", header=False, index=False, float_format="%+010.3f", lineterminator="\n"
    )
    rows = rows.replace("\n", " \n")
    return "\n".join(
        [
            "File created on 01/02/2026 @ 10:59:40\n\n[header]",
            *[*header, "Lat accel g", *own],
            f"\n[channel units]\n{listed}\n[comments]\nLog Rate (Hz) : 50.00\n",
            f"[column names]\n{' '.join(standard | own)}\n\n[data]\n{rows}",
        ]
    ).replace("\n", "\r\n")


def mdf(path, groups, version="4.10"):
    """Each group has a time step, a first time, and a unit and the values by name."""
    asammdf = pytest.importorskip("asammdf")
    with asammdf.MDF(version=version) as file:
        for step, first, channels in groups:
            time = np.arange(first, 39.98, step)
            file.append(
                [
                    asammdf.Signal(np.interp(time, TRUE.time, values), time, unit, name)
                    for name, (unit, values) in channels.items()
                ]
            )
        return file.save(path)


def test_a_motec_export(read):
    log = read(motec())
    assert_true(log, "ax", "ay")
    np.testing.assert_allclose([log.front_speed, log.rear_speed], [TRUE.vx] * 2, rtol=0.01)


def test_two_speeds_are_named_and_the_advice_works(read):
    text = motec(**{"GPS Speed": ("km/h", KMH + 1)})
    with refused("Ground Speed and GPS Speed; pick one with --column .*Ground Speed"):
        read(text)
    assert_true(read(text, columns={"speed": "Ground Speed"}))
    assert_true(read(motec(**{"GPS Speed": ("km/h", ZERO)})))


@pytest.mark.parametrize("gap", " _")
def test_an_aim_export(read, gap):
    assert_true(read(aim(gap)), "ax", "ay")


def test_a_sensor_comes_before_the_satellites_unless_it_is_dead(read):
    sensors = {"LateralAcc": ("g", AY), "InlineAcc": ("g", AX), "YawRate": ("deg/s", YAW_RATE)}
    derived = {"GPS LatAcc": ("g", 0.9 * AY), "GPS Gyro": ("deg/s", 0.9 * YAW_RATE)}
    assert_true(read(aim(**sensors, **derived)), "ax", "ay")
    assert_true(read(aim(YawRate=("deg/s", ZERO))))


@pytest.mark.parametrize("start", [39580, 86380, 5])
@pytest.mark.parametrize("speed", [("kmh", 1.0), ("knots", 1.852), ("mph", 1.609344)])
def test_a_vbo_file(read, start, speed):
    assert_true(read(vbo(start, speed), "log.vbo"), "vy", "ay", start=start)


@pytest.mark.parametrize(
    "listed", ["deg/s\ndeg\ndeg\n\n", "s\n°/s\n°\n°\n(null)\n", "deg/s\ndeg\ndeg\n\n\n\n"]
)
def test_a_vbo_file_whose_last_channel_has_no_unit(read, listed):
    assert_true(read(vbo(listed=listed, Gear=ZERO + 3), "log.vbo"), "vy", start=39580)


def test_a_vbo_file_that_is_cut_off(read):
    assert_true(read(vbo()[:-20], "log.vbo"), start=39580)
    with refused(r"one \[data\] section"):
        read(vbo().partition("[data]")[0], "log.vbo")


def test_a_compass_course_is_no_yaw(read):
    with refused("lacks yaw_rate.*heading is a compass course"):
        read(vbo().replace("YawRate", "Other"), "log.vbo")


@pytest.mark.parametrize("as_text", [False, True])
def test_a_vbox_table(read, as_text):
    time = hhmmss(39580)
    if as_text:
        time = time.map("{:09.2f}".format).str.replace(r"^(..)(..)", r"\1:\2:", regex=True)
    table = {"UTC time": time, "Latitude": 50.0, "Speed (km/h)": KMH, "Heading (Degrees)": COURSE}
    table |= {"YawRate (°/s)": YAW_RATE, "Steering_Angle (°)": STEER}
    assert_true(read(pd.DataFrame(table).to_csv(index=False)), start=0 if as_text else 39580)


def test_the_shared_vbo_file():
    car = vehicle.load_car(shared("cases/logs/saloon.toml"))
    log = vehicle.read_log(shared("cases/logs/slalom.vbo"), car)
    assert log.dt == 0.05 and len(log.time) == 1000 and np.isfinite(log.vy).all()
    assert log.vx[0] == pytest.approx(20) and log.steer[-1] == pytest.approx(np.radians(-4.431))


ROS_START = 1_700_000_000
NANOSECONDS = ROS_START * 10**9 + 20_000_000 * TRUE.index
ROS = {
    "twist.twist.linear.x": TRUE.vx,
    "twist.twist.linear.y": TRUE.vy,
    "angular_velocity.z": TRUE.yaw_rate,
    "linear_acceleration.y": TRUE.ay,
    "drive.steering_angle": TRUE.steer,
}


@pytest.mark.parametrize(
    "table",
    [
        {"%time": NANOSECONDS, "field.header.stamp": NANOSECONDS - 999}
        | {f"field.{name}": values for name, values in ROS.items()},
        {"header.stamp.sec": NANOSECONDS // 10**9, "header.stamp.nanosec": NANOSECONDS % 10**9}
        | ROS,
    ],
)
def test_ros_stamps(read, table):
    assert_true(read(pd.DataFrame(table).to_csv(index=False)), "vy", "ay", start=ROS_START)


def test_a_damaged_cell_leaves_the_clock_as_it_is(read):
    assert_true(read(vbo().replace("+105941.000", "?????"), "log.vbo"), start=39580)


def test_odometry_does_not_pass_for_the_gyro():
    table = pd.DataFrame({"time": TRUE.time, "twist.twist.angular.z": TRUE.steer * 6} | ROS)
    with refused("several columns hold yaw_rate"):
        vehicle.read_log(table, CAR)


def plotjuggler():
    """Each row holds one message."""
    topics = [
        {"/odom/twist/twist/linear/x": TRUE.vx, "/odom/twist/twist/linear/y": TRUE.vy},
        {"/imu/angular_velocity/z": TRUE.yaw_rate, "/imu/linear_acceleration/y": TRUE.ay},
        {"/cmd_vel/linear/x": 20.0, "/cmd_vel/angular/z": 1.2 * TRUE.yaw_rate},
        {"/drive/drive/steering_angle": TRUE.steer, "/drive/drive/speed": 20.0},
    ]
    parts = (
        pd.DataFrame({"__time": ROS_START + TRUE.time + 3e-4 * at} | own)
        for at, own in enumerate(topics)
    )
    return pd.concat(parts).sort_values("__time").to_csv(index=False, float_format="%.6f")


def test_a_plotjuggler_export_whose_commands_are_no_motion(read):
    log = read(plotjuggler())
    assert_true(log, "vy", "ay", start=ROS_START)
    assert len(log.time) < 5 * len(TRUE)


def test_messages_in_bursts_keep_their_rate():
    signals = ("vx", "vy", "yaw_rate", "steer", "ax", "ay")
    parts = [TRUE[[name]].assign(time=TRUE.time + 1e-4 * at) for at, name in enumerate(signals)]
    log = vehicle.read_log(pd.concat(parts).sort_values("time"), CAR)
    assert log.dt == pytest.approx(0.02, rel=1e-3)
    assert_true(log, "vy", "ay")


@pytest.mark.parametrize("version", ["3.30", "4.10"])
def test_an_mdf_file_with_several_time_bases(tmp_path, version):
    groups = [
        (0.04, 0.013, {"VehicleSpeed": ("km/h", KMH), "Gear": ("", ZERO)}),
        (0.01, 0.0, {"YawRate": ("deg/s", YAW_RATE), "LatAcc": ("g", AY)}),
        (0.02, 0.004, {"SAS_1": ("deg", 15 * STEER)}),
    ]
    path = mdf(tmp_path / "log", groups, version)
    with refused("lacks steer.*Gear, SAS_1"):
        vehicle.read_log(path, CAR)
    assert_true(vehicle.read_log(path, CAR, columns={"steering_wheel": "SAS_1"}), "ay")


def test_an_mdf_file_with_one_name_in_two_groups(tmp_path):
    first = {name: ("", TRUE[name]) for name in ("vx", "yaw_rate", "steer")}
    path = mdf(tmp_path / "log", [(0.02, 0, first), (0.02, 0, {"vx": ("", TRUE.vx + 1)})])
    with refused("vx #1 and vx #2"):
        vehicle.read_log(path, CAR)
    assert_true(vehicle.read_log(path, CAR, columns={"vx": "vx #1"}))


def test_the_shared_mdf_file():
    pytest.importorskip("asammdf")
    car = vehicle.load_car(shared("cases/logs/saloon.toml"))
    log = vehicle.read_log(shared("cases/logs/drive.mf4"), car)
    true = pd.read_csv(shared("cases/logs/control.csv"))[:200]
    np.testing.assert_allclose([log.vx, log.steer], [true.vx, true.steer], atol=1e-9)


# asammdf fails once more when it discards a file that it could not open.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_damaged_mdf_file(read, tmp_path):
    path = mdf(tmp_path / "log", [(0.02, 0, {"vx": ("", TRUE.vx)})])
    with refused("cannot read it as an MDF file"):
        read(path.read_bytes()[:300], "cut.mf4")
    gc.collect()


def test_an_mdf_file_without_the_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "asammdf", None)
    with refused(r'pip install "mfjax\[mdf\]"'):
        read(b"MDF     4.10    " + bytes(99), "log.mf4")


@pytest.mark.parametrize(
    ("name", "kind"),
    [("a.ld", "MoTeC log"), ("a.XRK", "AiM log"), ("a.mcap", "ROS bag"), ("a.bin", "file")],
)
def test_a_binary_log_is_named(read, name, kind):
    with refused(f"a binary {kind}.*export it as CSV"):
        read(np.random.default_rng(0).bytes(5000), name)


@pytest.mark.parametrize(
    "other", ["deltadelta(rad/s)", "deltadelta", "delta_steer", "steer(%)", "wheel angle (V)"]
)
def test_a_column_that_resembles_the_steering(other):
    table = TRUE[["time", "vx", "yaw_rate"]].assign(**{other: TRUE.ay, "delta(rad)": TRUE.steer})
    assert_true(vehicle.read_log(table, CAR))


def test_a_unit_of_another_dimension_gives_way_to_another_signal():
    table = TRUE[["time", "vx", "yaw_rate"]].assign(**{"Steer [%]": STEER, "SWA [°]": 15 * STEER})
    with remarked("left out, as % is not a unit of steer"):
        assert_true(vehicle.read_log(table, CAR))


@pytest.mark.parametrize(
    "header",
    [
        "Wheel Angular Speed FL [rad/s]",
        "WheelSpdFL",
        "LF Speed",
        "LFspeed",
        "whl_spd_fl",
        "WHEEL_SPEED_LF",
        "Wheel FL Speed (km/h)",
        "Front Left Wheel Speed",
        "wheel_fl(kmph)",
        "vWheelFL",
        "nWheelFL",
        "/vehicle/wheel_speeds/fl_speed",
    ],
)
def test_the_spellings_of_a_wheel_speed(header):
    assert [x.quantity for x in names.meanings(header, names.DRIVING_LOG)] == ["fl_speed"]
