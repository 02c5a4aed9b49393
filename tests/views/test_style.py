"""Names in any script, which a plot draws with the system's fonts."""

import io
import warnings

import pytest
from matplotlib import font_manager
from matplotlib.lines import Line2D

import mfjax
from mfjax.views import style


def figure_with(name):
    style._fonts_for.cache_clear()
    figure = style.new(4, 3, name)
    figure.add_subplot()
    style.legend(figure, {name: Line2D([], [])})
    return figure


def assert_drawn_without_warnings(figure):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        figure.savefig(io.BytesIO())


def test_a_font_of_the_system_draws_what_the_usual_one_lacks(monkeypatch):
    # This font comes with matplotlib, and has a letter that DejaVu Sans lacks.
    font = font_manager.findfont("STIXGeneral")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [font])
    figure = figure_with("μ ⓐ")
    assert figure.get_suptitle() == figure.legends[0].get_texts()[0].get_text() == "μ ⓐ"
    assert_drawn_without_warnings(figure)


def test_one_remark_stands_for_all_the_letters_that_no_font_has(monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with pytest.warns(mfjax.Remark, match="Noto Sans CJK") as remarks:
        figure = figure_with("轮胎 μ")
    assert len(remarks) == 1 and figure.get_suptitle() == "□□ μ"
    assert_drawn_without_warnings(figure)
