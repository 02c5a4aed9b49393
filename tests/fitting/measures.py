"""How a tire behaves beyond its test, measured from its forces and properties alone."""

import numpy as np

from mfjax.models.evaluation import on_host, properties_on_host
from mfjax.models.quantities import INPUTS, Inputs

ASKED = {
    "locked wheel": (0.6, 0.92),
    "ellipse": (0, 1.1),
    "lopsidedness": (0, 0.1),
    "steering when locked": (0, 0.15),
    "least margin": (0.5, 1.5),
    "greatest margin": (0.5, 1.5),
}


def forces(tire, fz=None, **slips):
    return on_host(tire, Inputs(tire.FNOMIN if fz is None else fz, **slips), "capped")


def locked_share(tire, fz=None):
    fx = forces(tire, fz, kappa=np.linspace(-1, 0, 1001)).fx
    return fx[0] / fx.min()


def margins(tire, data):
    tested = [data.levels(name)[[0, -1]] for name in ("fz", "gamma", "pressure")]
    spans = tested[0] * (0.5, 1.5), np.abs(tested[1]).max() * np.array([-1.5, 1.5])
    used = np.meshgrid(*(np.linspace(*x, 13) for x in (*spans, tested[2] * (0.85, 1.15))))
    edge = [np.clip(x, *ends) for x, ends in zip(used, tested, strict=True)]
    here, nearest, same_load = (
        properties_on_host(tire, Inputs(fz, gamma=gamma, pressure=pressure), "capped")
        for fz, gamma, pressure in (used, edge, (used[0], *edge[1:]))
    )
    return np.array(
        [getattr(here, name) / getattr(nearest, name) for name in ("mu_x", "mu_y")]
        + [
            getattr(here, n) / getattr(same_load, n)
            for n in ("slip_stiffness", "cornering_stiffness")
        ]
    )


def unmet(tire, data):
    """The measures that lie outside what is asked, with their values."""
    kappa, alpha, sides = np.linspace(-1, 1, 401), np.linspace(-0.5, 0.5, 301), np.array([1, -1])
    peak_x = np.abs(forces(tire, kappa=kappa).fx).max()
    peak_y = np.abs(forces(tire, alpha=alpha).fy).max()
    both = forces(tire, kappa=kappa[:, None], alpha=alpha)
    left = forces(tire, kappa=-0.15, alpha=0.085 * sides).fy / forces(tire, alpha=0.085 * sides).fy
    margin = margins(tire, data)
    values = (
        locked_share(tire),
        np.hypot(both.fx / peak_x, both.fy / peak_y).max(),
        np.ptp(left),
        np.abs(forces(tire, kappa=-1.0, alpha=0.035 * sides).fy).max() / peak_y,
        margin.min(),
        margin.max(),
    )
    pairs = zip(ASKED.items(), values, strict=True)
    return {name: x for (name, (low, high)), x in pairs if not low <= x <= high}


def errors_by_sweep(tire, data, channel):
    """The shares by which the tire misses each sweep's grip and stiffness, as (2, sweeps).

    The grip is the mean size of the force at large slips, and the stiffness is the slope of a line
    through the small ones. Both sides of the comparison take the same rows.
    """
    slip, large, small = (data.alpha, 0.14, 0.018) if channel == "fy" else (data.kappa, 0.11, 0.015)
    at = Inputs(**{name: x for name, x in data.columns().items() if name in INPUTS})
    both = np.array([getattr(on_host(tire, at, "capped"), channel), getattr(data, channel)])
    places = [
        np.abs(getattr(data, name)[:, None] - data.levels(name)).argmin(axis=1)
        for name in ("fz", "gamma", "pressure")
        if getattr(data, name) is not None
    ]
    sweep, table = np.unique(places, axis=1, return_inverse=True)[1].ravel(), []
    for own in (sweep == index for index in range(sweep.max() + 1)):
        far, near = own & (np.abs(slip) > large), own & (np.abs(slip) < small)
        if min(far.sum(), near.sum()) >= 5:
            grips = np.abs(both[:, far]).mean(axis=1)
            slopes = np.polyfit(slip[near], both[:, near].T, 1)[0]
            table.append([grips[0] / grips[1] - 1, slopes[0] / slopes[1] - 1])
    return np.transpose(table)
