"""The peak of Fy at positive slip angles, as a SciPy or NumPy user would find it."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from benchmarks.peers import numpy_model

_EDGE = math.radians(60)
_GOLDEN = (5**0.5 - 1) / 2


def one(p: Any, fz: float, gamma: float, pressure: float, kappa: float | None = None) -> float:
    """The size of the force."""
    df, dp = fz / p.FNOMIN - 1, pressure / p.NOMPRES - 1

    def fy(alpha: float) -> float:
        force, mu = numpy_model.pure_fy(p, fz, df, dp, alpha, gamma)[:2]
        return (
            force
            if kappa is None
            else numpy_model.weighted_fy(p, fz, df, kappa, alpha, gamma, force, mu)[0]
        )

    return -minimize_scalar(fy, bounds=(0, _EDGE), method="bounded").fun


def many(p: Any, fz: float, gamma: float, rounds: int = 20) -> tuple[np.ndarray, np.ndarray]:
    """Peak friction and its slip for arrays of coefficients, by golden-section search."""

    def fy(alpha: Any) -> np.ndarray:
        return numpy_model.pure_fy(p, fz, fz / p.FNOMIN - 1, 0.0, alpha, gamma)[0]

    # `near` is the end of the bracket on the side of the best point so far.
    near, far, best = 0.0, _EDGE, (1 - _GOLDEN) * _EDGE
    lowest = fy(best)
    for _ in range(rounds):
        trial = near + _GOLDEN * (far - near)
        found = fy(trial)
        better = found < lowest
        near, far = np.where(better, best, trial), np.where(better, far, near)
        best, lowest = np.where(better, trial, best), np.minimum(found, lowest)
    return -lowest / fz, best


def with_salib(
    coefficients: dict[str, float],
    ranges: Any,
    samples: int,
    fz: float,
    gamma: float,
    output: int = 0,
) -> Any:
    """SALib's indices of peak friction, or with `output` 1, of its slip."""
    from SALib.analyze import sobol as analysis
    from SALib.sample import sobol as sampling

    problem = {"num_vars": len(ranges), "names": list(ranges), "bounds": list(ranges.values())}
    points = sampling.sample(problem, samples, calc_second_order=False, seed=1)
    p = SimpleNamespace(**coefficients | dict(zip(ranges, points.T.copy(), strict=True)))
    return analysis.analyze(problem, many(p, fz, gamma)[output], calc_second_order=False, seed=1)
