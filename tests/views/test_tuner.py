import jax
import numpy as np
import pytest
from matplotlib.backend_bases import MouseEvent
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import mfjax
from mfjax.views.tuner import Tuner, slider_spans
from tests.fitting.cases import TRUTH, cornering
from tests.models.classics import MODELS, classic


def click(axes, share=0.5):
    canvas, (x, y) = axes.figure.canvas, axes.transAxes.transform((share, 0.5))
    for name in ("button_press_event", "button_release_event"):
        canvas.callbacks.process(name, MouseEvent(name, canvas, x, y, 1))


def test_slide_fit_save_and_reset(tmp_path, caplog):
    figure = FigureCanvasAgg(Figure(figsize=(12, 6.5), dpi=40)).figure
    tuner = Tuner(figure, TRUTH, cornering(), tmp_path / "out.tir")

    def rmse():
        return float(tuner.axes.get_title().split()[-2])

    before, line = rmse(), tuner.lines[0].get_ydata()
    with jax.log_compiles():
        click(tuner.sliders["PDY1"].ax, 0.2)
    assert not caplog.records and rmse() > 5 * before
    assert np.abs(tuner.lines[0].get_ydata()).max() < 0.8 * np.abs(line).max()
    click(tuner.buttons["Fit from here"].ax)
    assert rmse() <= before and tuner.sliders["PDY1"].val == tuner.tire.PDY1 != 1
    click(tuner.buttons["Save"].ax)
    saved = mfjax.load(tmp_path / "out.tir")
    assert saved.PDY1 == tuner.tire.PDY1 and saved.PDX1 == TRUTH.PDX1
    click(tuner.buttons["Reset"].ax)
    assert rmse() == before


@pytest.mark.parametrize("model", MODELS)
def test_every_model_has_sliders_around_its_values(model):
    tire = classic(model)
    for channel in tire.channels:
        spans = slider_spans(tire, channel)
        assert spans and all(a < getattr(tire, name) < b for name, (a, b) in spans.items())


@pytest.mark.parametrize(
    ("model", "names"),
    [
        ("pac89", "a0 a1 a2 a3 a4 a6 a7"),
        ("simple", "By By1 Cy Dy1 Dy2 Ey Shy Svy1"),
        ("per-load", "By1 Dy1 By2 Dy2 By3 Dy3"),
    ],
)
def test_only_the_main_coefficients_have_sliders(model, names):
    assert list(slider_spans(classic(model), "fy")) == names.split()
