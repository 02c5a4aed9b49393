"""Steps of predictive control against their period, and a fleet of cars against SciPy."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np

import mfjax
from benchmarks import report
from benchmarks.peers import scipy_car
from experiments import mpc
from mfjax import vehicle

RUNS, PEER_RUNS, SECONDS, DT = 1000, 10, 4.0, 0.01
TIRE, CAR = mfjax.example_tire().replace(LMY=0), vehicle.example_car()
SPEEDS, STEERS = np.random.default_rng(0).uniform((10, 0.005), (25, 0.04), (RUNS, 2)).T
SIMPLE = {"Bx": 12, "Cx": 1.6, "Dx1": 1.1, "Ex": 0.2, "By": 11.5, "Cy": 1.4, "Dy1": 1, "Ey": -0.8}


def run() -> Iterator[report.Row | report.Count]:
    tires = {
        "simple": mfjax.Tire.from_coefficients("simple", SIMPLE),
        "MF 6.1": mfjax.example_tire(),
    }
    for name, tire in tires.items():
        model = vehicle.SingleTrack(tire)
        for kind, build in mpc.CONTROLLERS.items():
            planner = jax.device_put(build(model, mpc.cost, dt=mpc.DT, method="euler"))
            step = partial(planner.step, planner.init(), model.init(mpc.SPEED), 1.0)
            seconds, compiling, _ = report.compiled(step, 30)
            work = f"A step of {kind}, 30 Euler steps ahead, {name}"
            yield report.Row(work, seconds, "its period", mpc.DT, compiling)
    yield _fleet()
    yield _gradient()


def fleet() -> Callable[[], jax.Array]:
    """A compiled call that gives the yaw rates of all runs."""

    def yaw_rate(model: vehicle.TwoTrack, speed: jax.Array, steer: jax.Array) -> jax.Array:
        controls = vehicle.Controls(steer=steer)
        options = {"duration": SECONDS, "dt": DT, "substeps": 1}
        return vehicle.simulate(model, model.init(speed), controls, **options).yaw_rate

    runs = jax.jit(jax.vmap(yaw_rate, (None, 0, 0)))
    return partial(runs, vehicle.TwoTrack(TIRE, CAR), SPEEDS, STEERS)


def _fleet() -> report.Row:
    seconds, compiling, found = report.compiled(fleet(), 3)
    times = np.linspace(0, SECONDS, round(SECONDS / DT) + 1)
    p = SimpleNamespace(**{name: float(x) for name, x in TIRE.coefficients().items()})

    def loop(**solver: object) -> np.ndarray:
        few = zip(SPEEDS[:PEER_RUNS], STEERS, strict=False)
        return np.array([scipy_car.yaw_rate(p, CAR, *x, times, **solver) for x in few])

    exact = loop(method="LSODA", rtol=1e-9, atol=1e-10)
    peers = {
        method: report.timed(partial(loop, method=method)) for method in ("RK45", "LSODA", "BDF")
    }
    method = min(peers, key=lambda name: peers[name][0])
    ours, theirs = (
        100 * np.max(np.abs(x - exact).max(1) / exact.max(1))
        for x in (found[:PEER_RUNS], peers[method][1])
    )
    notes = f"yaw rates within {ours:.2f} % and {theirs:.2f} %; SciPy's default, RK45, takes "
    notes += f"{peers['RK45'][0] * RUNS / PEER_RUNS / seconds:.0f} times as long"
    work, baseline = f"{RUNS:,} two-track runs of {SECONDS:g} s, MF 6.1", f"`solve_ivp`, {method}"
    return report.Row(
        work, seconds, baseline, peers[method][0] * RUNS / PEER_RUNS, compiling, notes
    )


def _gradient() -> report.Count:
    def loss(tire: mfjax.Tire, speeds: jax.Array) -> jax.Array:
        model, controls = vehicle.SingleTrack(tire), vehicle.Controls(steer=np.full(100, 0.02))
        run = vehicle.simulate(model, model.init(speeds), controls)
        return jnp.mean(run.y**2 + run.yaw_rate**2)

    start = time.process_time()
    jax.jit(jax.grad(loss)).lower(TIRE, np.linspace(10, 25, 4096)).compile()
    work = "The gradient of 4,096 single-track runs of 100 samples, by an MF 6.1 tire"
    return report.Count(work, f"traced and compiled in {time.process_time() - start:.0f} s of CPU")
