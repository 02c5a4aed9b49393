"""`scipy.optimize.least_squares` on mfjax's stages: the same rows, bounds and starts."""

from collections.abc import Callable
from types import SimpleNamespace

import numpy as np
from scipy.optimize import least_squares

import mfjax
from benchmarks.peers import numpy_model
from mfjax.fitting import driver
from mfjax.fitting.arguments import checked_options
from mfjax.fitting.planning.options import Task
from mfjax.fitting.search.stage import Solution, Stage, starting_points
from mfjax.models.backend import lockstep


def _errors(stage: Stage) -> Callable[[np.ndarray], np.ndarray]:
    """The errors as a function of the free coefficients."""
    row = dict(zip(stage.equation.columns, stage.table, strict=False))

    def errors(free: np.ndarray) -> np.ndarray:
        values = {**stage.values, **dict(zip(stage.free, free, strict=True))}
        if stage.name == "fy":
            point = (row[name] for name in ("Fz", "df", "dp", "a", "g"))
            return numpy_model.pure_fy(SimpleNamespace(**values), *point)[0] - stage.target
        return stage.errors(np.array([values[n] for n in stage.equation.unknowns]), stage.table)

    return errors


def solve(stage: Stage, starts: int, max_evaluations: int) -> tuple[dict[str, float], np.ndarray]:
    """The best coefficients, and every start's RMSE."""
    free = [stage.equation.unknowns.index(name) for name in stage.free]
    bounds = stage.vectors.low[free], stage.vectors.high[free]
    errors = _errors(stage)
    ends = [
        least_squares(
            errors, start, bounds=bounds, x_scale="jac", ftol=1e-5, max_nfev=max_evaluations
        )
        for start in starting_points(stage, starts, 0)[:, free]
    ]
    rmse = np.sqrt([2 * end.cost / len(stage.target) for end in ends])
    return dict(zip(stage.free, ends[rmse.argmin()].x, strict=True)), rmse


def fit(
    data: mfjax.Measurements, starts: int, max_evaluations: int, radius: float | None = None
) -> dict[str, np.ndarray]:
    """Every start's RMSE in each stage of the standard tire, with equal weights."""
    options = checked_options(starts=starts, radius=radius, corrections=False, weights="none")
    job, rmse = driver.prepare(Task(data, options, is_measured=False)), {}

    def answer(stages: list[Stage]) -> list[Solution]:
        values, rmse[stages[0].name] = solve(stages[0], starts, max_evaluations)
        return [Solution(values)]

    lockstep.run([lambda: driver.plan(job)], id, answer)
    return rmse
