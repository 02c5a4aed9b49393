"""The tire in a vehicle."""

from mfjax.vehicle.signals import WheelSignals, axle_signals

__all__ = ["WheelSignals", "axle_signals"]
