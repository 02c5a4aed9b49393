"""`refit` on many small tests at once, and on one sliding window."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace

import jax
import numpy as np
from scipy.optimize import least_squares

import mfjax
from benchmarks import report
from benchmarks.peers import numpy_model
from mfjax.fitting.lsq.losses import Loss
from mfjax.fitting.refit.arguments import box_of
from mfjax.fitting.refit.problem import Member, Spec

TIRES, TIMED_IN_SCIPY, WINDOW = 10_000, 200, 200
FREE = "PCY1 PDY1 PDY2 PDY3 PEY1 PEY2 PKY1 PKY2 PKY3 PHY1 PVY1 PVY3".split()
ONLINE = ["PDY1", "PDY2", "PKY1", "PKY2"]
START = mfjax.example_tire()
_HOW = ("", ", in your own `jit`")


def noisy_tests(count: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """One design of 512 rows, and Fy with 1 % noise for tires up to 20 % off the start."""
    random = np.random.default_rng(0)
    axes = np.linspace(1600, 6400, 4), [0.0, 0.06], np.linspace(-0.25, 0.25, 64)
    grid = (x.ravel() for x in np.meshgrid(*axes, indexing="ij"))
    design = dict(zip(("fz", "gamma", "alpha"), grid, strict=True))
    changes = {name: getattr(START, name) * random.uniform(0.8, 1.2, (count, 1)) for name in FREE}
    fy = np.asarray(START.replace(**changes).forces(**design).fy)
    return design, fy + random.normal(0, 0.01, fy.shape) * fy.max(axis=1, keepdims=True)


def in_scipy(
    design: dict[str, np.ndarray], bounds: tuple[np.ndarray, ...], tuned: bool, fy: np.ndarray
) -> float:
    """The RMSE, from the same start and within the same bounds.

    `tuned` scales the coefficients, and stops at mfjax's relative change in cost.
    """
    p = SimpleNamespace(**START.coefficients())
    point = design["fz"], design["fz"] / p.FNOMIN - 1, p.INFLPRES / p.NOMPRES - 1

    def errors(free: np.ndarray) -> np.ndarray:
        vars(p).update(zip(FREE, free, strict=True))
        return numpy_model.pure_fy(p, *point, design["alpha"], design["gamma"])[0] - fy

    start = [getattr(START, name) for name in FREE]
    options = {"x_scale": "jac", "ftol": 1e-4} if tuned else {}
    end = least_squares(errors, start, bounds=bounds, **options)
    return float(np.sqrt(2 * end.cost / len(fy)))


def run() -> list[report.Row]:
    return _batch() + _window()


def _batch() -> list[report.Row]:
    design, fy = noisy_tests(TIRES)
    ours = partial(mfjax.refit, START, FREE, **design)
    calls = [partial(ours, fy=fy), partial(jax.jit(ours), fy=fy)]
    firsts, results = zip(*map(report.timed, calls), strict=True)
    spec = Spec(START._structure, tuple(FREE), Loss("squared"), 1, 512, 1)
    box = box_of(spec, Member(jax.numpy.asarray(START._values), {}, {}, 1.0, {}))
    bounds, rmse = (np.asarray(box.low, float), np.asarray(box.high, float)), {}

    def theirs(tuned: bool) -> None:
        rmse[tuned] = [in_scipy(design, bounds, tuned, row) for row in fy[:TIMED_IN_SCIPY]]

    seconds = report.in_turns([*calls, partial(theirs, False), partial(theirs, True)], 3)
    return [
        report.Row(
            f"`refit`, {TIRES:,} tires, {len(FREE)} coefficients, 512 rows{_HOW[own]}",
            seconds[own],
            f"SciPy {'tuned' if tuned else 'with its defaults'}, scaled from {TIMED_IN_SCIPY}",
            seconds[2 + tuned] * TIRES / TIMED_IN_SCIPY,
            firsts[own] - seconds[own],
            _quality(results[own], rmse[tuned]),
        )
        for own, tuned in ((0, False), (0, True), (1, False))
    ]


def _quality(found: mfjax.Refit, theirs: list[float]) -> str:
    level = np.mean((np.asarray(found.rmse["fy"])[: len(theirs)] / theirs) ** 2 <= 1.01)
    return f"{np.mean(found.ok):.2%} ok; {level:.1%} within 1 % of SciPy's cost"


def windows(count: int) -> list[dict[str, np.ndarray]]:
    """A window that moves along a weave by ten samples at a time, on a road that loses grip."""
    time = np.arange(WINDOW + 10 * count) / 100
    fz, alpha = 4000 + 1800 * np.sin(5 * time), 0.2 * np.sin(7 * time)
    fy = np.asarray(START.forces(fz, alpha=alpha, mu_scale=1 - 0.01 * time).fy)
    log = {"fz": fz, "alpha": alpha, "fy": fy + np.random.default_rng(0).normal(0, 50, len(fy))}
    return [{name: x[10 * i : 10 * i + WINDOW] for name, x in log.items()} for i in range(count)]


def _window() -> list[report.Row]:
    moving = windows(100)

    def follow(step: Callable[..., mfjax.Tire]) -> None:
        tire = START
        for rows in moving:
            tire = jax.block_until_ready(step(tire, rows))

    def with_refit(tire: mfjax.Tire, rows: dict[str, np.ndarray]) -> mfjax.Tire:
        return mfjax.refit(tire, ONLINE, **rows).tire

    def with_fit(tire: mfjax.Tire, rows: dict[str, np.ndarray]) -> mfjax.Tire:
        return mfjax.fit(mfjax.Measurements(**rows), initial=tire, free=ONLINE, starts=1).tire

    works = [partial(follow, step) for step in (with_refit, jax.jit(with_refit), with_fit)]
    firsts = [report.timed(work)[0] for work in works]
    *ours, theirs = report.in_turns(works, 3)
    return [
        report.Row(
            f"One warm `refit` of {len(ONLINE)} coefficients on {WINDOW} rows{how}",
            seconds / len(moving),
            "`fit(initial=, free=, starts=1)`",
            theirs / len(moving),
            first - seconds,
        )
        for how, seconds, first in zip(_HOW, ours, firsts, strict=False)
    ]
