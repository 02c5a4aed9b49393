"""Times mfjax on the device at hand, and checks each result against the CPU's.

It needs no reference data and no package beyond mfjax's own dependencies. It ends within eight
minutes, and prints a table for the manual. The exit status is 1 if a result disagrees with the
CPU's, or if a case fails or runs out of time.

Two child processes take turns, one on JAX's default device and one on the CPU. The parent only
waits and compares, so it can end a child that is stuck inside the compiler.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import mfjax
from benchmarks import curves, fleet, machine, refit, report
from benchmarks.peers import numpy_model, scipy_curve

DEADLINE = 450.0
"""Seconds for all cases. The rest of the eight minutes is for starting and ending processes."""
LONGEST_REQUEST = 180.0
"""Seconds for one case on one side, so that a stuck case leaves time for the others."""
LEAST_OK = 0.99
"""The share of a batch of fits that must succeed. Two sides that fail alike would agree."""

Columns = dict[str, np.ndarray]


class Inputs(NamedTuple):
    """`batch` has an entry for each member, and the CPU takes an even sample of its entries."""

    batch: Any
    shared: Any = None


class Series(NamedTuple):
    """Values that both sides must agree on, and the size that their difference is divided by."""

    values: np.ndarray
    scale: float


class Work(NamedTuple):
    """The call to time, and a function that turns its result into series for chosen members."""

    call: Callable[[], Any]
    series: Callable[[Any, slice], list[Series]]


class Outcome(NamedTuple):
    seconds: float
    compile_seconds: float
    series: list[Series]


class Size(NamedTuple):
    """The count of members. The CPU computes every `stride`-th, and those are compared."""

    count: int
    stride: int = 1


class Sizes(NamedTuple):
    accelerator: Size
    cpu: Size
    tiny: Size


@dataclass(frozen=True)
class Agreement:
    """How far the two sides may differ."""

    tolerance: float
    unit: str
    norm: Callable[[np.ndarray], float]
    quantile: float = 1.0

    def gap(self, found: Sequence[Series], expected: Sequence[Series]) -> float:
        """The disagreement. It is infinite if a value is not finite, or if the shapes differ."""
        if [x.values.shape for x in found] != [x.values.shape for x in expected]:
            return np.inf
        pairs = zip(found, expected, strict=True)
        gaps = [self.norm(a.values - b.values) / b.scale for a, b in pairs]
        return float(np.quantile(gaps, self.quantile)) if np.isfinite(gaps).all() else np.inf


def _largest(x: np.ndarray) -> float:
    return float(np.abs(x).max())


def _rms(x: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(x))))


ROUNDING = Agreement(1e-4, "of the peak", _largest)
"""This is about a thousand roundings of float32. One rounding to TF32 can already give 5e-4."""
ACCUMULATED = Agreement(1e-3, "of the peak", _largest)
"""Rounding adds up in a sum over all points, or over the 400 steps of a run."""
SAME_OPTIMUM = Agreement(0.1, "of the RMSE", _rms)
"""Fitted forces that lie a tenth of the RMSE from the optimum's have a cost that is 1 % higher."""
SAME_CURVES = Agreement(0.1, "of the RMSE, for 99.9 % of the curves", _rms, 0.999)
"""Rounding can send a rare curve to another local optimum."""
SAME_TIRE = Agreement(0.3, "of the RMSE", _rms)
"""A whole fit also chooses its terms, and rounding can tip a close choice. A term of three
standard errors moves the forces by 0.3 of the RMSE on 100 rows, and by less on more.
"""


def _require_ok(ok: Any) -> None:
    if np.mean(ok) < LEAST_OK:
        raise RuntimeError(f"only {np.count_nonzero(ok):,} of {np.size(ok):,} fits are ok")


def _by_peak(arrays: Any) -> list[Series]:
    return [Series(x, _largest(x)) for x in map(np.asarray, arrays)]


def _noisy_tests(count: int) -> Inputs:
    design, fy = refit.noisy_tests(count)
    return Inputs(fy.astype(np.float32), design)


def _refit(fy: np.ndarray, design: Columns) -> Work:
    def series(found: mfjax.Refit, chosen: slice) -> list[Series]:
        _require_ok(found.ok)
        fitted = {name: np.asarray(getattr(found.tire, name))[chosen, None] for name in refit.FREE}
        p, fz = SimpleNamespace(**refit.START.coefficients() | fitted), design["fz"]
        point = fz, fz / p.FNOMIN - 1, 0.0, design["alpha"], design["gamma"]
        return list(map(Series, numpy_model.pure_fy(p, *point)[0], found.rmse["fy"][chosen]))

    def call() -> mfjax.Refit:
        return jax.device_get(mfjax.refit(refit.START, refit.FREE, fy=fy, **design))

    return Work(call, series)


def _points(count: int) -> Inputs:
    """Each row is a load, a slip ratio, a slip angle and an inclination."""
    low, high = (1000, -0.3, -0.3, -0.1), (8000, 0.3, 0.3, 0.1)
    return Inputs(np.random.default_rng(0).uniform(low, high, (count, 4)).astype(np.float32))


def _forces(points: np.ndarray, _: None) -> Work:
    def series(found: mfjax.Forces, chosen: slice) -> list[Series]:
        return _by_peak(getattr(found, name)[chosen] for name in tire.channels)

    tire = mfjax.example_tire()
    return Work(partial(tire.forces, *jax.device_put(list(points.T.copy()))), series)


def _gradient(points: np.ndarray, _: None) -> Work:
    def loss(tire: mfjax.Tire, inputs: list[jax.Array]) -> jax.Array:
        f = tire.forces(*inputs)
        return jnp.mean((f.fx / 4000) ** 2 + (f.fy / 4000) ** 2 + (f.mz / 100) ** 2)

    def series(found: mfjax.Tire, _: slice) -> list[Series]:
        """Each derivative is multiplied by its coefficient, which gives them all one unit."""
        found = jax.device_get(found)
        return _by_peak([[getattr(found, name) * x for name, x in tire.coefficients().items()]])

    tire = mfjax.example_tire()
    arguments = jax.device_put((tire, list(points.T.copy())))
    return Work(partial(jax.jit(jax.grad(loss)), *arguments), series)


def _noisy_curves(count: int) -> Inputs:
    x, y = curves.noisy_curves(count)
    return Inputs(y, x)


def _curves(y: np.ndarray, x: np.ndarray) -> Work:
    def series(found: mfjax.CurveFits, chosen: slice) -> list[Series]:
        _require_ok(found.ok)
        fitted = scipy_curve.formula(x, *(getattr(found, name)[chosen, None] for name in "BCDE"))
        return list(map(Series, fitted, found.rmse[chosen]))

    return Work(partial(mfjax.fit_curves, x, y, shifts=False, progress=False), series)


def _fitted_channels(result: mfjax.FitResult, columns: Columns) -> list[Series]:
    """The forces of each measured channel, on an even sample of the rows."""
    _require_ok(result.ok)
    rows = {name: x[:: 1 + len(x) // 500] for name, x in columns.items()}
    inputs = ("fz", "kappa", "alpha", "gamma", "pressure")
    forces = result.tire.forces(**{name: rows[name] for name in inputs if name in rows})
    channels = [name for name in result.tire.channels if name in rows]
    return [Series(np.asarray(getattr(forces, name)), result.rmse[name]) for name in channels]


def _whole_test(count: int) -> Inputs:
    """The first rows of the example test. It has 18,000, and the first 4,500 are cornering."""
    return Inputs([mfjax.example_measurements()[:count].columns()])


def _fit(tests: list[Columns], _: None) -> Work:
    call = partial(mfjax.fit, mfjax.Measurements(**tests[0]), radius=0.315, progress=False)
    return Work(call, lambda found, _: _fitted_channels(found, tests[0]))


def _cornering_tests(count: int) -> Inputs:
    return Inputs([fleet.cornering_test(seed).columns() for seed in range(count)])


def _fit_many(tests: list[Columns], _: None) -> Work:
    def series(found: list[mfjax.FitResult], chosen: slice) -> list[Series]:
        _require_ok([result.ok for result in found])
        return [x for own in map(_fitted_channels, found[chosen], tests[chosen]) for x in own]

    data = [mfjax.Measurements(**columns) for columns in tests]
    return Work(partial(mfjax.fit_many, data, progress=False), series)


def _step_steers(count: int) -> Inputs:
    """Each row is a speed and a steering angle. The car stays stable, so rounding does not grow."""
    steers = np.random.default_rng(0).uniform((10, 0.005), (20, 0.04), (count, 2))
    return Inputs(steers.astype(np.float32))


def _vehicles(steers: np.ndarray, _: None) -> Work:
    def yaw_rate(model: Any, speed: jax.Array, steer: jax.Array) -> jax.Array:
        start, controls = model.init(speed), mfjax.vehicle.Controls(steer=steer)
        return mfjax.vehicle.simulate(model, start, controls, duration=4.0, substeps=1).yaw_rate

    arguments = jax.device_put((mfjax.vehicle.TwoTrack(mfjax.example_tire()), *steers.T.copy()))
    call = partial(jax.jit(jax.vmap(yaw_rate, (None, 0, 0))), *arguments)
    return Work(call, lambda found, chosen: _by_peak(np.asarray(found)[chosen]))


@dataclass(frozen=True)
class Case:
    title: str
    inputs: Callable[[int], Inputs]
    work: Callable[[Any, Any], Work]
    agreement: Agreement
    sizes: Sizes


_POINTS = Sizes(Size(4_000_000), Size(1_000_000), Size(20_000))
# The headline comes first, so that the deadline cannot cut it off.
CASES = {
    "refit": Case(
        "`refit`, {:,} tires, 12 coefficients, 512 rows",
        _noisy_tests,
        _refit,
        SAME_OPTIMUM,
        Sizes(Size(50_000, 5), Size(10_000), Size(8, 2)),
    ),
    "forces": Case("`tire.forces`, {:,} points", _points, _forces, ROUNDING, _POINTS),
    "gradient": Case(
        "The gradient by all coefficients, {:,} points", _points, _gradient, ACCUMULATED, _POINTS
    ),
    "fit_curves": Case(
        "`fit_curves`, {:,} curves of 64 points",
        _noisy_curves,
        _curves,
        SAME_CURVES,
        Sizes(Size(500_000, 10), Size(30_000), Size(16, 2)),
    ),
    "vehicles": Case(
        "{:,} two-track runs of 4 s",
        _step_steers,
        _vehicles,
        ACCUMULATED,
        Sizes(Size(20_000, 20), Size(500), Size(2)),
    ),
    "fit_many": Case(
        "`fit_many`, {:,} cornering tests",
        _cornering_tests,
        _fit_many,
        SAME_TIRE,
        Sizes(Size(200, 4), Size(40), Size(2)),
    ),
    "fit": Case(
        "`fit`, one tire, {:,} rows",
        _whole_test,
        _fit,
        SAME_TIRE,
        Sizes(Size(18_000), Size(18_000), Size(500)),
    ),
}


def describe() -> tuple[str, str, str]:
    """The platform, the name of the device, and a line about the whole machine."""
    return jax.default_backend(), jax.devices()[0].device_kind, machine.description()


def generate(name: str, count: int, path: Path) -> None:
    """Store a case's inputs, so that both sides get the very same numbers."""
    path.write_bytes(pickle.dumps(CASES[name].inputs(count)))


def measure(name: str, path: Path, computed: slice, compared: slice, budget: float) -> Outcome:
    """Time a case once cold. Then take the least of up to ten calls within `budget` seconds."""
    batch, shared = pickle.loads(path.read_bytes())
    work = CASES[name].work(batch[computed], shared)
    first, _ = report.timed(work.call)
    seconds, found = report.timed(work.call)
    if repeats := min(int(budget / seconds), 9):
        seconds = min(seconds, report.best(work.call, repeats))
    return Outcome(seconds, max(first - seconds, 0.0), work.series(found, compared))


class CaseError(Exception):
    """A child raised an error, died, or ran out of time."""


def serve() -> None:
    """In a child: answer each request file that is named on stdin with a reply file beside it."""
    warnings.simplefilter("ignore", mfjax.Remark)
    for line in sys.stdin.buffer:
        request = Path(os.fsdecode(line.rstrip(b"\n")))
        try:
            reply = pickle.loads(request.read_bytes())()
        except Exception as error:
            traceback.print_exc()
            reply = CaseError(f"{type(error).__name__}: {error}".splitlines()[0])
        request.write_bytes(pickle.dumps(reply))
        request.rename(request.with_suffix(".reply"))


class Child:
    """A process that computes on one side. After a crash or a timeout, a new one takes over."""

    def __init__(self, side: str, folder: Path, settings: dict[str, str], end: float) -> None:
        self.side, self.end = side, end
        self.request, self.environment = folder / f"{side}.request", os.environ | settings
        self.process: subprocess.Popen[bytes] | None = None

    def ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """The function's result in the child."""
        end = min(self.end, time.monotonic() + LONGEST_REQUEST)
        if time.monotonic() >= end:
            raise CaseError("no time was left")
        self.process = self.process or subprocess.Popen(
            [sys.executable, "-c", "from benchmarks import quick; quick.serve()"],
            stdin=subprocess.PIPE,
            bufsize=0,
            cwd=Path(__file__).parents[1],
            env=self.environment,
        )
        reply = self.request.with_suffix(".reply")
        reply.unlink(missing_ok=True)
        self.request.write_bytes(pickle.dumps(partial(function, *arguments)))
        with suppress(BrokenPipeError):  # The loop reports a child that has died.
            self.process.stdin.write(os.fsencode(self.request) + b"\n")
        while not reply.exists():
            status = self.process.poll()
            if status is not None or time.monotonic() >= end:
                self.close()
                cause = "ran out of time" if status is None else f"ended with status {status}"
                raise CaseError(f"the {self.side}'s process {cause}")
            time.sleep(0.05)
        if isinstance(result := pickle.loads(reply.read_bytes()), CaseError):
            raise CaseError(f"on the {self.side}, {result}")
        return result

    def close(self) -> None:
        if process := self.process:
            self.process = None
            process.kill()
            process.stdin.close()
            with suppress(subprocess.TimeoutExpired):  # A stuck driver can outlast the signal.
                process.wait(3)


def _row(name: str, size: Size, device: Outcome, cpu: Outcome) -> tuple[str, bool]:
    """A line of the table, and whether the two sides agree."""
    case = CASES[name]
    gap = case.agreement.gap(device.series, cpu.series)
    agrees = gap <= case.agreement.tolerance
    sampled = len(range(0, size.count, size.stride))
    cpu_seconds = cpu.seconds * size.count / sampled
    cells = (
        case.title.format(size.count),
        report.duration(device.seconds),
        report.duration(cpu_seconds) + (f", scaled from {sampled:,}" if size.stride > 1 else ""),
        report.ratio(cpu_seconds / device.seconds),
        report.duration(device.compile_seconds),
        f"{gap:.2g} {case.agreement.unit}" + ("" if agrees else " (**too large**)"),
        f"{case.agreement.tolerance:g}",
    )
    return f"| {' | '.join(cells)} |", agrees


def run_cases(names: Sequence[str], device: Child, cpu: Child, path: Path, tiny: bool) -> int:
    """Print the table row by row, and return the exit status. `path` is for the inputs."""
    try:
        platform, card, description = device.ask(describe)
    except CaseError as error:
        print(f"JAX did not start: {error}. These rows are missing: {', '.join(names)}.")
        return 1
    if platform == "cpu":
        card = "CPU"
        print("JAX found no GPU. Both columns are this CPU's, at smaller sizes than a GPU gets.")
    if tiny:
        print("The sizes are tiny and programs may come from a cache, so the times mean nothing.")
    print(f"{description}\n")
    print(f"| Work | Device: {card} | CPU | Ratio | Compilation | Disagreement | Tolerance |")
    print("|---|---|---|---|---|---|---|", flush=True)
    problems, everything, budget = [], slice(None), 0.0 if tiny else 3.0
    for name in names:
        sizes = CASES[name].sizes
        size = sizes.tiny if tiny else sizes.cpu if platform == "cpu" else sizes.accelerator
        sample = slice(None, None, size.stride)
        try:
            cpu.ask(generate, name, size.count, path)
            found = device.ask(measure, name, path, everything, sample, budget)
            expected = cpu.ask(measure, name, path, sample, everything, budget)
        except CaseError as error:
            problems.append(f"The row of {name} is missing: {error}.")
            continue
        line, agrees = _row(name, size, found, expected)
        print(line, flush=True)
        if not agrees:
            problems.append(f"The result of {name} disagrees with the CPU's.")
    print("", *(problems or ["Every result agrees with the CPU's."]), sep="\n")
    return 1 if problems else 0


def main(arguments: Sequence[str]) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks quick", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}")
    parser.add_argument("--tiny", action="store_true", help="only check that the cases work")
    parser.add_argument("--deadline", type=float, default=DEADLINE, help="seconds for all cases")
    options = parser.parse_args(arguments)
    if unknown := set(options.names) - set(CASES):
        parser.error(f"unknown case {unknown.pop()}")
    end, settings = time.monotonic() + options.deadline, {"JAX_ENABLE_X64": "0"}
    if not options.tiny:
        settings["JAX_ENABLE_COMPILATION_CACHE"] = "0"
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        closing(Child("device", Path(scratch), settings, end)) as device,
        closing(Child("CPU", Path(scratch), settings | {"JAX_PLATFORMS": "cpu"}, end)) as cpu,
    ):
        names = options.names or list(CASES)
        return run_cases(names, device, cpu, Path(scratch) / "inputs", options.tiny)
