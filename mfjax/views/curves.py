"""Plots of tires: families of curves, the friction ellipse, and stiffness and trail by load."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mfjax.analysis.checks.check import remark_where_unsound
from mfjax.errors import InputError
from mfjax.measurements import units
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.row_sets import row_sets
from mfjax.measurements.sampling import stratified
from mfjax.models import evaluation, ranges
from mfjax.models.interface import Mode, require_mode
from mfjax.models.quantities import HELD_CONDITIONS, SLIP_OF, Inputs
from mfjax.models.tire import Tire
from mfjax.units import SIZES
from mfjax.views import labels, style, subjects
from mfjax.views.subjects import Tires

_STYLES = ("-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1)), (0, (1, 3)))
REACH = {"kappa": 0.3, "alpha": np.radians(15)}
_MOST_POINTS = 1500


def curves(
    tires: Tires,
    *,
    data: Measurements | None = None,
    over: str = "fz",
    values: Sequence[float] | None = None,
    fz: float | None = None,
    gamma: float | None = None,
    pressure: float | None = None,
    temperature: float | None = None,
    channels: Sequence[str] = ("fx", "fy", "mz"),
    mode: Mode = "capped",
) -> Figure:
    """Plot families of pure-slip curves, with one colour for each value of a condition.

    Args:
        tires: One tire, a list, or a dict by name. Each gets its own style of line.
        data: Measurements to draw under the curves. Their levels become the default conditions.
        over: The condition that varies: "fz", "gamma", "pressure" or "temperature".
        values: Up to 12 values of that condition, in SI units.
        fz, gamma, pressure, temperature: One value for each other condition [N, rad, Pa, K]. By
            default they are the first tire's nominal ones.
    """
    require_mode(mode)
    named = subjects.named(tires)
    first = next(iter(named.values()))
    if over not in HELD_CONDITIONS:
        raise InputError(f"a family is over {', '.join(HELD_CONDITIONS)}, not {over!r}")
    shown = [name for name in channels if any(name in tire.channels for tire in named.values())]
    if not shown:
        raise InputError(f"no tire has any of the channels {', '.join(channels)}")
    held = subjects.held(
        first,
        over,
        {"fz": fz, "gamma": gamma, "pressure": pressure, "temperature": temperature},
        data,
    )
    family = (
        subjects.family(first, over, data) if values is None else subjects.positive(over, values)
    )
    for title, tire in named.items():
        remark_where_unsound(tire, title, **held, **{over: family})
    figure = _figure(named, subjects.caption(held), len(shown))
    colours = style.colours(len(family))
    for axes, channel in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        name = SLIP_OF[channel]
        reach = REACH[name]
        for value, colour in zip(family, colours, strict=True) if data is not None else ():
            reach = max(reach, points(axes, data, channel, held | {over: value}, colour))
        slip = np.linspace(-reach, reach, 401)
        for tire, line in zip(named.values(), _STYLES, strict=False):
            for value, colour in (
                zip(family, colours, strict=True) if channel in tire.channels else ()
            ):
                forces = evaluation.on_host(tire, Inputs(**held, **{over: value, name: slip}), mode)
                axes.plot(
                    labels.customary(name, slip), getattr(forces, channel), ls=line, color=colour
                )
        style.dress(axes, labels.label(name), labels.label(channel))
    _legend(figure, named, {units.shown(over, x): c for x, c in zip(family, colours, strict=True)})
    return figure


def ellipse(
    tires: Tires,
    *,
    data: Measurements | None = None,
    fz: float | None = None,
    gamma: float | None = None,
    pressure: float | None = None,
    temperature: float | None = None,
    mode: Mode = "capped",
) -> Figure:
    """Plot Fy against Fx, as the slip ratio is swept at several slip angles.

    Each condition is a single value. All arguments are as in `curves`.
    """
    require_mode(mode)
    named = subjects.named(tires)
    for name, tire in named.items():
        if not {"fx", "fy"} <= set(tire.channels):
            raise InputError(f"{name} has only one force, so it has no friction ellipse")
    first = next(iter(named.values()))
    held = subjects.held(
        first,
        "",
        {"fz": fz, "gamma": gamma, "pressure": pressure, "temperature": temperature},
        data,
    )
    measured = np.empty(0) if data is None else np.abs(data.levels("alpha"))
    angles = np.unique(measured.round(3)) if len(measured) else np.radians([1, 2, 4, 8, 15])
    colours = style.colours(len(angles))
    figure = _figure(named, subjects.caption(held), 1.3, 5.6)
    axes = figure.subplots()
    if data is not None and data.fx is not None and data.fy is not None:
        rows = _few(subjects.rows_at(data, held) & row_sets(data.columns()).driven, 4)
        axes.plot(data.fx[rows], data.fy[rows], ".", ms=2, color="0.7", rasterized=True)
    kappa = np.sinh(np.linspace(-4, 4, 401)) / np.sinh(4)
    for (title, tire), line in zip(named.items(), _STYLES, strict=False):
        remark_where_unsound(tire, title, **held, kappa=kappa[:, None], alpha=angles)
        for angle, colour in zip(angles, colours, strict=True):
            inputs = Inputs(**held, kappa=kappa[:, None], alpha=np.array([angle, -angle]))
            forces = evaluation.on_host(tire, inputs, mode)
            axes.plot(*np.broadcast_arrays(forces.fx, forces.fy), ls=line, color=colour)
    style.dress(axes, labels.label("fx"), labels.label("fy"))
    axes.set_aspect("equal", "datalim")
    _legend(
        figure,
        named,
        {f"|α| = {units.shown('alpha', a)}": c for a, c in zip(angles, colours, strict=True)},
    )
    return figure


def stiffness(
    tires: Tires,
    *,
    gamma: float | None = None,
    pressure: float | None = None,
    temperature: float | None = None,
) -> Figure:
    """Plot the slip stiffness, the cornering stiffness and the trail against the load.

    Each condition is a single value. All arguments are as in `curves`.
    """
    named = subjects.named(tires)
    held = subjects.held(
        next(iter(named.values())),
        "fz",
        {"gamma": gamma, "pressure": pressure, "temperature": temperature},
        None,
    )
    colours, loads = style.colours(len(named)), {}
    for title, tire in named.items():
        nominal = ranges.nominal_load(tire)
        loads[title] = np.linspace(*ranges.within(tire, "fz", 0.1 * nominal, 2.5 * nominal), 100)
        remark_where_unsound(tire, title, fz=loads[title], **held)
    panels = {
        "fx": ("slip_stiffness", SIZES["%"], "Slip stiffness [N/%]"),
        "fy": ("cornering_stiffness", -SIZES["deg"], "Cornering stiffness, −∂Fy/∂α [N/deg]"),
        "mz": ("trail", 1 / SIZES["mm"], "Pneumatic trail [mm]"),
    }
    shown = [name for name in panels if any(name in tire.channels for tire in named.values())]
    figure = _figure(named, subjects.caption(held), len(shown))
    for axes, channel in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        field, factor, label = panels[channel]
        for (title, tire), line, colour in zip(named.items(), _STYLES, colours, strict=False):
            fz = loads[title]
            values = getattr(
                evaluation.properties_on_host(tire, Inputs(fz, **held), "capped"), field
            )
            if channel in tire.channels:
                axes.plot(fz, factor * values + 0 * fz, ls=line, color=colour)
        axes.update_datalim([(0, 0)])
        axes.autoscale_view()
        style.dress(axes, labels.label("fz"), label)
    _legend(figure, named, {}, colours)
    return figure


def _figure(named: dict[str, Tire], caption: str, panels: float, height: float = 4.2) -> Figure:
    title = (
        f"{next(iter(named))}: {caption}" if len(named) == 1 else caption[:1].upper() + caption[1:]
    )
    return style.new(4.2 * panels + 1.6, height, title)


def _few(rows: np.ndarray, share: int = 1) -> np.ndarray:
    return stratified(np.flatnonzero(rows), share * _MOST_POINTS)


def points(axes: Any, data: Any, channel: str, conditions: dict[str, float], colour: Any) -> float:
    """Draw the pure-slip rows at these conditions, and return their largest slip."""
    if channel not in data.channels:
        return 0.0
    sets, name = row_sets(data.columns()), SLIP_OF[channel]
    pure = (
        sets.straight
        if name == "kappa"
        else sets.cornering | (np.abs(data.kappa) < 0.005) & ~sets.cornering.any()
    )
    rows = _few(subjects.rows_at(data, conditions) & pure)
    slip = getattr(data, name)[rows]
    axes.plot(
        labels.customary(name, slip),
        getattr(data, channel)[rows],
        ".",
        ms=2.5 if len(rows) > 300 else 5.0,
        mew=0,
        alpha=0.4,
        color=colour,
        rasterized=True,
    )
    return float(np.abs(slip).max(initial=0))


def _legend(
    figure: Figure,
    named: dict[str, Tire],
    colours: dict[str, Any],
    of_tires: Sequence[Any] = (style.INK,) * len(_STYLES),
) -> None:
    lines = {label: Line2D([], [], color=colour) for label, colour in colours.items()}
    if len(named) > 1:
        styled = zip(named, _STYLES, of_tires, strict=False)
        lines |= {name: Line2D([], [], color=colour, ls=line) for name, line, colour in styled}
    if lines:
        legend = figure.legend(
            lines.values(),
            [label[:40] for label in lines],
            loc="outside right center",
            frameon=False,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
