"""Tires that are not Magic Formula ones, as truths for other experiments and for the tests."""

from dataclasses import dataclass

import numpy as np

FAMILIES = ("brush", "TMeasy-like", "Burckhardt")
PRESSURE = 2e5


@dataclass(frozen=True)
class Tire:
    """One force against its own slip. It is positive at positive slip."""

    family: str
    load: float
    """The nominal one [N], at which `grip` and `stiffness` hold."""
    grip: float
    stiffness: float
    """Over the load, per unit slip."""
    sliding: float
    """The share of the friction that is left at a slip of 1."""
    grip_power: float
    stiffness_power: float
    """The powers of the load that the two follow."""
    camber_loss: float
    """The share of the grip that 4° of camber takes."""
    thrust: float
    """Over the load, per radian of camber."""
    pressure_effects: tuple[float, float]
    """The powers of the pressure that grip and stiffness follow."""

    @property
    def knee(self) -> float:
        """The slip at which the tangent would reach the peak."""
        return self.grip / self.stiffness

    def force(
        self,
        fz: np.ndarray | float,
        slip: np.ndarray,
        gamma: np.ndarray | float = 0.0,
        pressure: np.ndarray | float = PRESSURE,
    ) -> np.ndarray:
        load, inflation = fz / self.load, pressure / PRESSURE
        grip = self.grip * load**self.grip_power * inflation ** self.pressure_effects[0]
        grip = grip * (1 - self.camber_loss * np.abs(gamma / 0.07) ** 1.5)
        stiffness = self.stiffness * ((1 + load) / 2) ** (2 * self.stiffness_power)
        stiffness = stiffness * inflation ** self.pressure_effects[1]
        slip = slip + self.thrust * gamma / stiffness
        return fz * grip * np.sign(slip) * self._share(np.abs(slip), grip / stiffness)

    def _share(self, slip: np.ndarray, knee: np.ndarray) -> np.ndarray:
        x, loss = slip / knee, 1 - self.sliding
        if self.family == "brush":
            # A parabolic pressure, on rubber whose friction falls with the sliding speed.
            return (1 - np.maximum(1 - x / 3, 0) ** 3) * (1 - loss * 1.5 * slip / (0.5 + slip))
        if self.family == "Burckhardt":
            return 1 - np.exp(-x) - loss * np.minimum(slip, 1)
        # A rational rise to the peak at three knees, and a cubic fall to full sliding at twelve.
        rise, fall = np.minimum(x / 3, 1), np.clip((x - 3) / 9, 0, 1)
        return 3 * rise / (1 + rise * (rise + 1)) - loss * fall**2 * (3 - 2 * fall)


def draw(random: np.random.Generator, lateral: bool, load: float, grip: float) -> Tire:
    return Tire(
        family=str(random.choice(FAMILIES)),
        load=load,
        grip=grip,
        stiffness=random.uniform(10, 35) * max(grip, 1),
        sliding=random.uniform(0.75, 0.98) if lateral else random.uniform(0.6, 0.9),
        grip_power=random.uniform(-0.25, 0),
        stiffness_power=random.uniform(-0.7, -0.2) if lateral else random.uniform(-0.25, 0.15),
        camber_loss=random.uniform(0, 0.08),
        thrust=random.uniform(0.4, 1.6) * lateral,
        pressure_effects=(random.uniform(-0.3, 0.1), random.uniform(-0.6, 0.2)),
    )


def wandering(random: np.random.Generator, shape: tuple[int, ...], rho: float) -> np.ndarray:
    """AR(1) noise of unit variance along the last axis."""
    noise = random.normal(size=shape)
    for row in range(1, shape[-1]):
        noise[..., row] = rho * noise[..., row - 1] + np.sqrt(1 - rho**2) * noise[..., row]
    return noise
