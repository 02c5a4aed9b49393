import numpy as np
import pytest

import mfjax
from mfjax.models.evaluation import on_host
from mfjax.models.quantities import Inputs
from tests.models.classics import MODELS, classic

TIRE = mfjax.example_tire()


def test_curves_are_the_forces_in_degrees_and_percent():
    fx, fy, _ = mfjax.plot.curves(TIRE, over="gamma", values=[0, 0.05], fz=3000).axes
    assert (fx.get_xlabel(), fy.get_xlabel(), fy.get_ylabel()) == (
        "Slip ratio [%]",
        "Slip angle [deg]",
        "Fy [N]",
    )
    x, y = fy.lines[1].get_data()
    np.testing.assert_allclose(y, on_host(TIRE, Inputs(3000, 0, np.radians(x), 0.05), "capped").fy)
    x, y = fx.lines[0].get_data()
    np.testing.assert_allclose(y, on_host(TIRE, Inputs(3000, x / 100), "capped").fx)


def test_measured_points_lie_on_their_own_curves():
    lines = mfjax.plot.curves(TIRE, data=mfjax.example_measurements()).axes[1].lines
    assert len(lines) == 10
    for points, curve in zip(lines[:5], lines[5:], strict=True):
        x, y = points.get_data()
        assert len(x) == 100 and np.std(y - np.interp(x, *curve.get_data())) < 80


@pytest.mark.parametrize("draw", ["curves", "ellipse", "stiffness"])
def test_all_models_overlay(draw, tmp_path):
    figure = getattr(mfjax.plot, draw)({f"${name}^": classic(name) for name in MODELS})
    figure.savefig(tmp_path / "plot.svg")
    assert len({line.get_linestyle() for line in figure.axes[0].lines}) == 4
    assert all(np.isfinite(line.get_ydata()).all() for axes in figure.axes for line in axes.lines)


@pytest.mark.parametrize(
    "arguments", [{"over": "vx"}, {"fz": 3000}, {"values": [-1]}, {"channels": ["a"]}]
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(mfjax.InputError):
        mfjax.plot.curves(TIRE, **arguments)
