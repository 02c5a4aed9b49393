"""A plot of estimated friction along a log."""

import numpy as np
from matplotlib.figure import Figure

from mfjax.friction.estimator import FrictionEstimate
from mfjax.views import figures, labels

_MOST_POINTS = 20_000


def friction(time: np.ndarray, track: FrictionEstimate, title: str) -> Figure:
    rows = slice(None, None, len(time) // _MOST_POINTS + 1)
    time, found = time[rows], {name: np.asarray(x)[rows] for name, x in vars(track).items()}
    figure = figures.new(11, 5.5, title)
    upper, lower = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    upper.fill_between(
        time, found["low"], found["high"], color=figures.INK, alpha=0.2, lw=0, label="90 % interval"
    )
    upper.plot(
        time, found["mu"], ":", color=figures.INK, lw=1, label="too little excitation to say"
    )
    upper.plot(
        time, np.where(found["excited"], found["mu"], np.nan), color=figures.INK, label="estimate"
    )
    upper.set_ylim(0)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    lower.plot(time, 100 * found["utilisation"], color="0.4", lw=0.6)
    lower.set_ylim(0, 130)
    figures.dress(upper, "", "Peak friction μ")
    figures.dress(lower, labels.label("time"), "Utilisation [%]")
    return figure
