"""The axle curves of an identification, over the log's own slips and forces."""

import numpy as np
from matplotlib.figure import Figure

from mfjax.measurements.sampling import evenly
from mfjax.models import ranges
from mfjax.vehicle.identification.result import Identification, wheels
from mfjax.vehicle.identification.rollouts import downforces
from mfjax.vehicle.identification.unknowns import AXLES
from mfjax.vehicle.logs.motion import DrivingLog, is_moving
from mfjax.views import labels, style

_MOST_POINTS = 8000
_PEAK = "#d9730d"


def curves(found: Identification, log: DrivingLog, title: str) -> Figure:
    figure = style.new(11, 5, title)
    moving = np.flatnonzero(is_moving(log, found.car))
    rows = moving[evenly(len(moving), _MOST_POINTS)]
    panels = figure.subplots(1, 2, sharey=True)
    both = found.front_axle, found.rear_axle
    top = 1.2 * max(own.mu_high if own.tested else 1.5 * own.mu_low for own in both) + 0.02
    for axes, name, own, wheel in zip(panels, AXLES, both, wheels(found, log, 3.0), strict=True):
        tire = getattr(found, name)
        load, (low, high) = float(tire.FNOMIN), ranges.tested(tire, "alpha") or (0.0, 0.0)
        air = downforces(found.car)[AXLES.index(name)] * found.car.mass * log.vx[rows] ** 2
        points = np.degrees(wheel.alpha[rows]), wheel.fy[rows] / (load + air / 2)
        axes.plot(*points, ".", color="0.55", ms=2, alpha=0.4, label="log", rasterized=True)
        reach = 1.6 * max(-low, high, 0.005)
        alpha = np.linspace(-reach, reach, 401)
        grip = np.asarray(tire.forces(load, alpha=alpha).fy) / load
        inside = np.where((low <= alpha) & (alpha <= high), grip, np.nan)
        axes.plot(np.degrees(alpha), inside, color=style.INK, lw=2, label="tire, in pure slip")
        axes.plot(np.degrees(alpha), grip, ":", color=style.INK, label="beyond the driven slips")
        for side, label in ((1, "90 % interval of the peak"), (-1, None)):
            ends = side * own.mu_low, side * min(own.mu_high, top)
            axes.axhspan(*ends, color=_PEAK, alpha=0.13, lw=0, label=label)
        peak = (
            f"{own.mu_low:.2f} to {own.mu_high:.2f}" if own.tested else f"at least {own.mu_low:.2f}"
        )
        axes.set(title=f"{name.capitalize()} axle: peak friction {peak}", ylim=(-top, top))
        axes.set_xlim(np.degrees([-reach, reach]))
        style.dress(axes, labels.label("alpha"), "Fy over the load" * (name == "front"))
    handles = panels[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=4, frameon=False, markerscale=4)
    return figure
