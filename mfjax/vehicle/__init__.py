"""The tire in a vehicle: pure functions of pytrees, in SI units and ISO axes."""

from mfjax.vehicle import manoeuvres
from mfjax.vehicle.car import Car, example_car, load_car
from mfjax.vehicle.dynamics import SingleTrack, TwoTrack
from mfjax.vehicle.identification.fleet import identify_many
from mfjax.vehicle.identification.identify import identify
from mfjax.vehicle.identification.result import Axle, Identification
from mfjax.vehicle.kinematics import relaxation_rate, slip_angle, slip_ratio, to_body, to_wheel
from mfjax.vehicle.logs.motion import DrivingLog
from mfjax.vehicle.logs.reading import read_log
from mfjax.vehicle.observation.observer import Observation, Observer
from mfjax.vehicle.signals import WheelSignals, axle_signals
from mfjax.vehicle.simulation import simulate
from mfjax.vehicle.state import Controls, Signals, State
from mfjax.vehicle.steady.laps import Lap, lap
from mfjax.vehicle.steady.states import Envelope, Trim, YawMoments, envelope, trim, yaw_moments

__all__ = [
    "Axle",
    "Car",
    "Controls",
    "DrivingLog",
    "Envelope",
    "Identification",
    "Lap",
    "Observation",
    "Observer",
    "Signals",
    "SingleTrack",
    "State",
    "Trim",
    "TwoTrack",
    "WheelSignals",
    "YawMoments",
    "axle_signals",
    "envelope",
    "example_car",
    "identify",
    "identify_many",
    "lap",
    "load_car",
    "manoeuvres",
    "read_log",
    "relaxation_rate",
    "simulate",
    "slip_angle",
    "slip_ratio",
    "to_body",
    "to_wheel",
    "trim",
    "yaw_moments",
]
