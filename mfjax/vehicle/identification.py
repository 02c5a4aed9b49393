"""Fits axle tires to a driving log, by minimising the error of rollouts from many starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError, remark
from mfjax.fitting.lsq import descent
from mfjax.models.backend.maths import Value
from mfjax.models.tire import Tire
from mfjax.vehicle import layout, rollouts
from mfjax.vehicle.car import Car, require_sound
from mfjax.vehicle.rollouts import STATES, Lateral, Log

_AXLE = {
    "stiffness": (2.0, 60.0),
    "mu": (0.1, 2.5),
    "C": (1.0, 2.0),
    "E": (-2.0, 1.0),
    "offset": (-0.05, 0.05),
    "x_stiffness": (0.05, 4.0),
}
"""The bounds of each axle's unknowns. `stiffness` is over the load, and `x_stiffness` over it."""
_EXTRAS = {
    "inertia": (0.4, 2.5),
    "lr": (0.7, 1.4),
    "steer_gain": (0.5, 2.0),
    "steer_delay": (0.0, rollouts.LONGEST_DELAY),
}
"""The bounds of the further unknowns. The first two are multiples of the car's values."""
_BATCH, _MOST_WINDOWS, _MOST_STARTS = 32, 1024, 1024
_SCREENING_STEPS, _POLISH_STEPS = 150, 60


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Identification(Lateral):
    """The result of `identify`. `TwoTrack(front, car, rear_tire=rear)` drives on its tires."""

    start_costs: Value
    """The cost [-] at which each start ended before the best was polished, of shape (starts,)."""

    def errors(
        self, log: Log | Sequence[Log], *, dt: float, horizon: float = 1.0
    ) -> dict[str, float]:
        """The RMS errors of "vy" [m/s] and "yaw_rate" [rad/s] after `horizon` [s].

        A rollout starts every 0.1 s. `log` and `dt` are as in `identify`.
        """
        windows = rollouts.windows(log, dt, horizon, max(round(0.1 / dt), 1) if dt > 0 else 1)
        ends = np.asarray(jax.jit(rollouts.predict)(self, windows, dt)[-1])
        return {
            name: float(np.sqrt(np.mean((end - windows[name][-1]) ** 2)))
            for name, end in zip(STATES, ends, strict=True)
        }


def identify(
    log: Log | Sequence[Log],
    car: Car,
    *,
    dt: float,
    horizon: float = 1.0,
    free: Sequence[str] = (),
    starts: int = 8,
    seed: int = 0,
) -> Identification:
    """Fit a "simple" tire to each axle, so that rollouts of the single-track model follow a log.

    Args:
        log: A dict or DataFrame with `vx` and `vy` [m/s], `yaw_rate` [rad/s] and `steer` [rad],
            each of shape (samples,). It may also be a run from `simulate`, or a list of logs.
            `front_speed` and `rear_speed`, each spin times radius [m/s], bring in combined slip.
            Rollouts that touch a NaN are left out.
        car: The car. Only its mass, inertia, lf and lr matter.
        dt: The time between samples [s].
        horizon: The length of each rollout [s].
        free: What to fit besides the tires: "inertia", "lr", "steer_gain", "steer_delay".
        starts, seed: The number of starting points, and the seed that draws them.
    """
    require_sound(car)
    free = (free,) if isinstance(free, str) else tuple(free)
    if unknown := set(free) - _EXTRAS.keys():
        raise InputError(f"free takes {', '.join(_EXTRAS)}, not {min(unknown)!r}")
    if not isinstance(starts, Integral) or not 1 <= starts <= _MOST_STARTS:
        raise InputError(f"starts must be from 1 to {_MOST_STARTS}, not {starts!r}")
    windows = rollouts.windows(log, dt, horizon, max(round(0.5 * horizon / dt), 1) if dt > 0 else 1)
    _require_turning(windows)
    random = np.random.default_rng(seed)
    kept = random.permutation(windows["vx"].shape[1])[:_MOST_WINDOWS]
    windows = {name: x[:, kept] for name, x in windows.items()}

    names = [f"{axle} {name}" for axle in ("front", "rear") for name in _AXLE] + sorted(set(free))
    first = {name: random.normal(0, 0.5, starts) * (np.arange(starts) > 0) for name in names}
    for name in (name for name in _AXLE if name != "offset"):
        # Axles that differ much make a car that spins, and gradients that say nothing.
        first[f"rear {name}"] = first[f"front {name}"]
    first |= {name: 0 * first[name] for name in names if name.endswith("offset")}
    batches = random.integers(len(kept), size=(_SCREENING_STEPS, _BATCH))
    ends, costs = _screen_starts(first, batches, car, windows, dt)
    if not np.isfinite(costs).any():
        raise InputError("no start gives a finite rollout; check the units of the log and the car")
    best = _polish({name: x[np.nanargmin(costs)] for name, x in ends.items()}, car, windows, dt)
    if extreme := [name for name in names if abs(best[name]) > 4]:
        remark(f"at a bound, so not measured by this log: {', '.join(extreme)}")
    with jax.enable_x64(True):
        model = jax.tree.map(lambda x: np.array(x, float)[()], _model(best, car))
    return Identification(**vars(model), start_costs=np.asarray(costs))


def _require_turning(windows: dict[str, np.ndarray]) -> None:
    if not all(np.ptp(windows[name]) > 0 for name in (*STATES, "steer")):
        raise InputError("vy, yaw_rate and steer must all vary in the log")
    if (
        np.mean(
            windows["steer"][-len(windows["vx"]) :] * windows["yaw_rate"] * np.sign(windows["vx"])
        )
        < 0
    ):
        remark(
            "the car turns against its steering; steer, yaw_rate and vy are positive to the left"
        )


def _within(z: jax.Array, low: float, high: float) -> jax.Array:
    share = jax.nn.sigmoid(z)
    return low * (high / low) ** share if low > 0 else low + (high - low) * share


def _model(unknowns: dict[str, jax.Array], car: Car) -> Lateral:
    extras: dict[str, Value] = {"inertia": 1.0, "lr": 1.0, "steer_gain": 1.0, "steer_delay": 0.0}
    extras |= {name: _within(unknowns[name], *_EXTRAS[name]) for name in unknowns.keys() & _EXTRAS}
    lr = jnp.minimum(extras["lr"] * car.lr, car.lr + 0.9 * car.lf)
    car = car.replace(inertia=extras["inertia"] * car.inertia, lf=car.lf + (car.lr - lr), lr=lr)
    blank = {f"{stem}{axis}": 1.0 for stem in "BCD" for axis in "xy"}
    blank_tire = Tire.from_coefficients("simple", blank, axes="adapted-sae").replace(Dx=0, Dy=0)
    tires, offsets = [], []
    for axle, fz in zip(("front", "rear"), layout.loads(car, 0.0, 0.0)[::2], strict=True):
        k, mu, C, E, offset, along = (_within(unknowns[f"{axle} {n}"], *_AXLE[n]) for n in _AXLE)
        B = k / (C * mu)
        shape = dict(Bx=along * B, By=B, Cx=C, Cy=C, Dx1=mu, Dy1=mu, Ex=E, Ey=E)
        tires.append(blank_tire.replace(FNOMIN=fz, **shape))
        offsets.append(offset)
    return Lateral(tires[0], tires[1], car, extras["steer_gain"], extras["steer_delay"], *offsets)


def _cost(unknowns: Any, car: Car, windows: Any, dt: Value, chosen: Any = slice(None)) -> jax.Array:
    """The mean square error of both states, each over its variance."""
    spread = jnp.stack([windows[name].std() for name in STATES])[:, None]
    windows = {name: x[:, chosen] for name, x in windows.items()}
    measured = jnp.stack([windows[name][1:] for name in STATES], axis=1)
    return jnp.mean(
        ((rollouts.predict(_model(unknowns, car), windows, dt) - measured) / spread) ** 2
    )


@jax.jit
def _screen_starts(
    first: Any, batches: jax.Array, car: Car, windows: Any, dt: Value
) -> tuple[Any, jax.Array]:
    """Run Adam from every start, on a few rollouts at a time."""
    import optax

    adam = optax.adam(optax.cosine_decay_schedule(0.1, _SCREENING_STEPS, 0.1), b2=0.95)
    optimizer = optax.chain(optax.zero_nans(), optax.clip_by_global_norm(1.0), adam)

    def step(carry: tuple[Any, Any], chosen: jax.Array) -> tuple[Any, None]:
        change, state = optimizer.update(
            jax.grad(_cost)(carry[0], car, windows, dt, chosen), carry[1]
        )
        return (optax.apply_updates(carry[0], change), state), None

    def descend(z: Any) -> tuple[Any, jax.Array]:
        z = jax.lax.scan(step, (z, optimizer.init(z)), batches)[0][0]
        return z, _cost(z, car, windows, dt)

    return jax.vmap(descend)(first)


@jax.jit
def _polish(z: Any, car: Car, windows: Any, dt: Value) -> Any:
    """Run L-BFGS from one start, on all rollouts."""
    import optax

    cost = partial(_cost, car=car, windows=windows, dt=dt)
    optimizer = optax.lbfgs(
        linesearch=optax.scale_by_backtracking_linesearch(12, increase_factor=2)
    )
    return descent.minimise(cost, z, optimizer, _POLISH_STEPS)[0]
