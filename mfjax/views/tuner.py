"""A window with sliders for a tire's main coefficients.

It evaluates in NumPy, so a redraw never waits for a compiler.
"""

import re
import warnings
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.widgets import Button, RadioButtons, Slider

from mfjax import tirefiles
from mfjax.errors import InputError, Remark, joined, message_of
from mfjax.fitting import screening
from mfjax.fitting.fit import fit
from mfjax.fitting.planning import estimates
from mfjax.fitting.planning.options import Options
from mfjax.fitting.quality import scores
from mfjax.fitting.recipes import recipe_for
from mfjax.measurements import units
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.row_sets import row_sets
from mfjax.measurements.sampling import stratified
from mfjax.models import evaluation
from mfjax.models.quantities import OUTPUTS, SLIP_OF, Inputs
from mfjax.models.tire import Tire
from mfjax.views import curves, labels, style, subjects

_SCORED_ROWS = 8000
_MAIN = {
    "fy": r"P[CHV]Y1|P[DEK]Y[12]|a[0-467]|[BCE]y|By1|Dy[12]|Shy|Svy1",
    "fx": r"P[CHV]X1|P[DEK]X[12]|b[0-478]|[BCE]x|Bx1|Dx[12]|Shx|Svx1",
    "mz": r"Q[BCDEH]Z1|QDZ[26]|QBZ9|c[0-489]|[BCE]z|Bz1|Dz[12]|Shz|Svz1",
}
"""The coefficients that shape each curve the most, in the models other than "per-load"."""
_CURVATURE = r"[PQ]E...?|a7|b8|c9|E."


def slider_spans(tire: Tire, channel: str) -> dict[str, tuple[float, float]]:
    """The least and the greatest value of each slider, by coefficient."""
    recipe, force = recipe_for(tire.model), estimates.of_tire(tire, channel.replace("mz", "fy"))
    terms = chain(*recipe.terms_near(tire._structure, tire, channel, force))
    # A term that may be zero gets a small share of what a fit would allow it.
    usual = {term.name: 4 * term.range.starts[1] for term in terms if term.range.guess == 0}
    main = rf"[BD]{channel[1]}\d+" if tire.model == "per-load" else _MAIN[channel]
    if channel == "mz" and recipe.uses_trail(tire):
        main = "[BCDE]t1?"
    spans = {}
    for name, x in tire.coefficients().items():
        if re.fullmatch(main, name) or (x and name == f"D{channel[1]}"):
            reach = max(0.6 * abs(x), usual.get(name, 0.0)) or 1.0
            reach = 2.0 if re.fullmatch(_CURVATURE, name) else reach
            spans[name] = float(x - reach), float(x + reach)
    return spans


class Tuner:
    def __init__(
        self,
        figure: Figure,
        tire: Tire,
        data: Measurements | None,
        output: Path,
        worded: Callable[[str], str] = str,
    ) -> None:
        """`worded` puts the remedies of a message in the caller's terms."""
        self.worded = worded
        self.figure, self.original, self.tire, self.output = figure, tire, tire, output
        self.data = None if data is None else screening.usable(data, Options()).rows
        self.held = subjects.held(tire, "fz", {}, self.data)
        self.loads = subjects.family(tire, "fz", self.data)
        channels = [name.capitalize() for name in ("fy", "fx", "mz") if name in tire.channels]
        self.axes = figure.add_axes((0.08, 0.16, 0.52, 0.76))
        self.status = figure.text(0.02, 0.02, f"Save writes {output}", parse_math=False, wrap=True)
        self.choice = RadioButtons(
            figure.add_axes((0.66, 0.8, 0.12, 0.15), frameon=False), channels
        )
        self.choice.on_clicked(self.show)
        self.buttons = {}
        actions = {"Fit from here": self.fit, "Reset": self.reset, "Save": self.save}
        for place, (label, action) in enumerate(actions.items()):
            box = figure.add_axes((0.64 + 0.115 * place, 0.1, 0.105, 0.06))
            self.buttons[label] = Button(box, label)
            self.buttons[label].on_clicked(action)
        self.sliders: dict[str, Slider] = {}
        self.show(channels[0])

    def show(self, label: str | None) -> None:
        self.channel, self.slip = str(label).lower(), SLIP_OF[str(label).lower()]
        self.axes.clear()
        colours, reach = style.colours(len(self.loads)), curves.REACH[self.slip]
        for load, colour in zip(self.loads, colours, strict=True) if self.data is not None else ():
            at = self.held | {"fz": load}
            reach = max(reach, curves.points(self.axes, self.data, self.channel, at, colour))
        self.grid = np.linspace(-reach, reach, 301)
        x = labels.customary(self.slip, self.grid)
        self.lines = [
            self.axes.plot(x, y, color=colour, label=units.shown("fz", load))[0]
            for y, load, colour in zip(self._curves(), self.loads, colours, strict=True)
        ]
        self.axes.legend(title=labels.ISO.caption(self.held), frameon=False, fontsize="small")
        style.dress(self.axes, labels.label(self.slip), labels.label(self.channel))
        self.scored = self._scored_rows()
        self._make_sliders()
        self._redraw()

    def fit(self, _: Any = None) -> None:
        """Fit the channel on show, with the present values as the only start."""
        if self.data is None or self.scored is None:
            self._say(f"There are no measurements of {self.channel.capitalize()} to fit")
            return
        self._say("Fitting. The first time, this waits for a compilation")
        self.figure.canvas.draw()
        self.figure.canvas.flush_events()
        try:
            with warnings.catch_warnings(action="ignore", category=Remark):
                result = fit(self.data, initial=self.tire, starts=1, stages=[self.channel])
        except InputError as error:
            self._say("Not fitted: " + message_of(error))
            return
        self.tire = result.tire
        self._say(joined("; ", [f"Fitted {self.channel.capitalize()}", *result.remarks[:1]]))
        self.show(self.channel)

    def reset(self, _: Any = None) -> None:
        self.tire = self.original
        self._say("Back at the tire as it was loaded")
        self.show(self.channel)

    def save(self, _: Any = None) -> None:
        tuned = self.tire.replace()
        tuned.info["source"] = f"tuned in mfjax from: {self.original.info.get('source', 'a tire')}"
        try:
            tirefiles.save(tuned, self.output)
            self._say(f"Wrote {self.output}")
        except InputError as error:
            self._say(f"Not saved: {error}")

    def _scored_rows(self) -> Measurements | None:
        if self.data is None or self.channel not in self.data.channels:
            return None
        chosen = next(scores.scored_rows(self.channel, row_sets(self.data.columns())))[2]
        rows = np.flatnonzero(chosen & np.isfinite(getattr(self.data, self.channel)))
        return self.data[stratified(rows, _SCORED_ROWS)] if len(rows) else None

    def _make_sliders(self) -> None:
        for slider in self.sliders.values():
            slider.disconnect_events()
            slider.ax.remove()
        spans, self.sliders = slider_spans(self.tire, self.channel), {}
        pitch = min(0.06, 0.58 / len(spans))
        for place, (name, (low, high)) in enumerate(spans.items()):
            box = self.figure.add_axes((0.7, 0.75 - pitch * place, 0.21, 0.6 * pitch))
            value = float(getattr(self.tire, name))
            self.sliders[name] = Slider(box, name, low, high, valinit=value, valfmt="%.4g")
            self.sliders[name].on_changed(lambda x, name=name: self._move(name, x))  # type: ignore[misc]

    def _move(self, name: str, value: float) -> None:
        self.tire = self.tire.replace(**{name: value})
        self._redraw()

    def _curves(self) -> np.ndarray:
        inputs = Inputs(self.loads[:, None], **self.held, **{self.slip: self.grid})
        return getattr(evaluation.on_host(self.tire, inputs, "capped"), self.channel)

    def _redraw(self) -> None:
        for line, y in zip(self.lines, self._curves(), strict=True):
            line.set_ydata(y)
        title = "No measurements"
        if self.scored is not None:
            predicted = scores.prediction(self.tire, self.scored, "capped")[self.channel]
            rmse = np.sqrt(np.mean((predicted - getattr(self.scored, self.channel)) ** 2))
            title = f"RMSE over all conditions: {rmse:.4g} {OUTPUTS[self.channel].unit}"
        self.axes.set_title(title)
        self.figure.canvas.draw_idle()

    def _say(self, text: str) -> None:
        self.status.set_text(self.worded(text))
        self.figure.canvas.draw_idle()
