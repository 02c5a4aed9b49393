"""Trends with their measured sweeps, plots in other axes, and the meanings of coefficients."""

import numpy as np
import pandas as pd
import pytest

import mfjax
from mfjax.views.report import meanings
from tests.fitting.cases import TRUTH, changed, cornering
from tests.models.classics import MODELS, classic

RANGES_AND_CARCASS = ("PRES", "PFZ", "PCF", "CAM", "BREFF", "DREFF")


def misses(axes):
    """How far each measured sweep lies from the line that was drawn before it, as a share."""
    for line, points in zip(axes.lines, axes.lines[1:], strict=False):
        if points.get_marker() == "o":
            x, y = points.get_data()
            yield from y / np.interp(x, *line.get_data()) - 1


def test_sweeps_lie_on_the_trends_of_their_tire_and_a_misfit_shows():
    data = cornering(points=200)
    panels = mfjax.plot.trends(TRUTH, data=data).axes
    assert [axes.get_xlabel().split()[0] for axes in panels] == ["Load", "Camber", "Pressure"] * 2
    for axes, limit in zip(panels, [0.03] * 3 + [0.12] * 3, strict=True):
        errors = np.abs(list(misses(axes)))
        assert len(errors) >= 5 and errors.max() < limit and errors.mean() < limit / 3
    wrong = changed(data, fy=np.where(data.fz < 2000, 1.15, 1) * data.fy)
    errors = sorted(misses(mfjax.plot.trends(TRUTH, data=wrong).axes[0]))
    assert errors[-1] == pytest.approx(0.15, abs=0.02) and errors[-2] < 0.02


def test_all_models_share_a_plot_of_trends(tmp_path):
    figure = mfjax.plot.trends({f"${name}^": classic(name) for name in MODELS}, channel="fx")
    figure.savefig(tmp_path / "plot.svg")
    assert len({line.get_color() for line in figure.axes[0].lines}) == 4


@pytest.mark.parametrize("axes", ["sae", "adapted-sae", "adapted-iso"])
def test_a_plot_in_the_axes_of_the_data_shows_the_numbers_of_the_file(axes):
    alpha = np.linspace(0.5, 12, 12)
    sign = {"sae": (-1, -1, -1), "adapted-sae": (1, -1, 1), "adapted-iso": (-1, 1, 1)}[axes]
    fy = sign[1] * np.asarray(TRUTH.forces(4000.0, alpha=sign[0] * np.radians(alpha)).fy)
    table = pd.DataFrame({"SA [deg]": alpha, "FY [N]": fy, "FZ [N]": sign[2] * 4000})
    data = mfjax.read(table, axes=axes)
    lines = mfjax.plot.curves(TRUTH, data=data, channels=["fy"], axes="data").axes[0].lines
    points, curve = sorted(lines, key=lambda line: len(line.get_xdata()))
    np.testing.assert_allclose(points.get_data(), [alpha, fy], rtol=1e-6)
    x, y = curve.get_data()
    np.testing.assert_allclose(np.interp(alpha, np.sort(x), y[np.argsort(x)]), fy, rtol=0.005)
    assert points.get_zorder() > curve.get_zorder() and points.get_markersize() >= 6


@pytest.mark.parametrize("model", ["mf61", *MODELS])
def test_every_coefficient_that_moves_a_curve_has_a_meaning(model):
    tire = TRUTH if model == "mf61" else classic(model)
    stems = {"mf61": ("P", "RB", "RC", "RV", "QB", "QC", "QD", "QE", "QS"), "simple": "BCDES"}
    stems |= {"per-load": "BCDES", "pac89": "abc", "pac94": "abc"}
    names = {n for n, x in tire.coefficients().items() if x and n.startswith(tuple(stems[model]))}
    assert len(names) > 10
    assert all(n.startswith(RANGES_AND_CARCASS) for n in names - meanings.of(tire).keys())
