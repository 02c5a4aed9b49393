"""Plots of tires: families of curves, the friction ellipse, and stiffness and trail by load."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mfjax.analysis import measured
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
from mfjax.views.labels import Signs
from mfjax.views.subjects import Tires
from mfjax.views.trend_lines import sweeps_at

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
    axes: str = "iso",
) -> Figure:
    """Plot families of pure-slip curves, with one colour for each value of a condition.

    Args:
        tires: One tire, a list, or a dict by name. Each gets its own style of line.
        data: Measurements to draw as points. Their levels become the default conditions.
        over: The condition that varies: "fz", "gamma", "pressure" or "temperature".
        values: Up to 12 values of that condition, in SI units. By default they are the measured
            levels, or some that suit the first tire.
        fz: The load [N], if another condition varies. By default it is the nominal load.
        gamma: The inclination [rad] in ISO axes, likewise. By default it is zero.
        pressure: The pressure [Pa], likewise. By default it is the first tire's own.
        temperature: The tread's temperature [K], likewise. By default it is the reference one.
        channels: The forces and moments to draw, each in a panel of its own.
        mode: "capped", "plain" or "limited", as in `Tire.forces`.
        axes: The signs of the plot: "iso", "sae", "adapted-sae", "adapted-iso", or "data" for
            those in which the files of `data` were stored. The load is always shown as positive.

    Returns:
        A matplotlib figure.
    """
    require_mode(mode)
    named = subjects.named(tires)
    first = next(iter(named.values()))
    if over not in HELD_CONDITIONS:
        raise InputError(f"a family is over {', '.join(HELD_CONDITIONS)}, not {over!r}")
    shown = [name for name in channels if any(name in tire.channels for tire in named.values())]
    if not shown:
        raise InputError(f"no tire has any of the channels {', '.join(channels)}")
    given = {"fz": fz, "gamma": gamma, "pressure": pressure, "temperature": temperature}
    held = subjects.held(first, over, given, data)
    family = (
        subjects.family(first, over, data) if values is None else subjects.positive(over, values)
    )
    signs = Signs.of(axes, data)
    for title, tire in named.items():
        remark_where_unsound(tire, title, **held, **{over: family})
    figure = _figure(named, f"{signs.caption(held)}, {signs.title}", len(shown))
    colours = style.colours(len(family))
    for panel, channel in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        name = SLIP_OF[channel]
        reach = REACH[name]
        for value, colour in zip(family, colours, strict=True) if data is not None else ():
            reach = max(reach, points(panel, data, channel, held | {over: value}, colour, signs))
        slip = np.linspace(-reach, reach, 401)
        for tire, line in zip(named.values(), _STYLES, strict=False):
            for value, colour in (
                zip(family, colours, strict=True) if channel in tire.channels else ()
            ):
                forces = evaluation.on_host(tire, Inputs(**held, **{over: value, name: slip}), mode)
                force = signs.customary(channel, getattr(forces, channel))
                panel.plot(signs.customary(name, slip), force, ls=line, color=colour)
        style.dress(panel, labels.label(name), labels.label(channel))
    _legend(figure, named, {signs.shown(over, x): c for x, c in zip(family, colours, strict=True)})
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
    axes: str = "iso",
) -> Figure:
    """Plot Fy against Fx, as the slip ratio is swept at several slip angles.

    Args:
        tires: One tire, a list, or a dict by name. Each gets its own style of line.
        data: Measurements to draw as points. Their levels become the default conditions.
        fz: The load [N]. By default it is the first tire's nominal load.
        gamma: The inclination [rad] in ISO axes. By default it is zero.
        pressure: The pressure [Pa]. By default it is the first tire's own.
        temperature: The tread's temperature [K]. By default it is the first tire's reference.
        mode: "capped", "plain" or "limited", as in `Tire.forces`.
        axes: The signs of the plot, as in `curves`.

    Returns:
        A matplotlib figure.
    """
    require_mode(mode)
    named = subjects.named(tires)
    for name, tire in named.items():
        if not {"fx", "fy"} <= set(tire.channels):
            raise InputError(f"{name} has only one force, so it has no friction ellipse")
    first = next(iter(named.values()))
    given = {"fz": fz, "gamma": gamma, "pressure": pressure, "temperature": temperature}
    held = subjects.held(first, "", given, data)
    angles, signs = subjects.slip_angles(data), Signs.of(axes, data)
    colours = style.colours(len(angles))
    figure = _figure(named, f"{signs.caption(held)}, {signs.title}", 1.3, 5.6)
    panel, side = figure.subplots(), signs.sign("fy")
    if data is not None and data.fx is not None and data.fy is not None:
        rows = _few(subjects.rows_at(data, held) & row_sets(data.columns()).driven, 4)
        panel.plot(data.fx[rows], side * data.fy[rows], ".", ms=2, color="0.7", rasterized=True)
    kappa = subjects.ELLIPSE_SLIPS
    for (title, tire), line in zip(named.items(), _STYLES, strict=False):
        remark_where_unsound(tire, title, **held, kappa=kappa[:, None], alpha=angles)
        for angle, colour in zip(angles, colours, strict=True):
            inputs = Inputs(**held, kappa=kappa[:, None], alpha=np.array([angle, -angle]))
            forces = evaluation.on_host(tire, inputs, mode)
            panel.plot(*np.broadcast_arrays(forces.fx, side * forces.fy), ls=line, color=colour)
    style.dress(panel, labels.label("fx"), labels.label("fy"))
    panel.set_aspect("equal", "datalim")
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
    data: Measurements | None = None,
) -> Figure:
    """Plot the slip stiffness, the cornering stiffness and the trail against the load.

    Args:
        tires: One tire, a list, or a dict by name. Each gets its own style of line.
        gamma: The inclination [rad]. By default it is zero.
        pressure: The pressure [Pa]. By default it is the first tire's own.
        temperature: The tread's temperature [K]. By default it is the first tire's reference.
        data: Measurements. The stiffnesses of their sweeps are drawn as points.

    Returns:
        A matplotlib figure.
    """
    named = subjects.named(tires)
    given = {"gamma": gamma, "pressure": pressure, "temperature": temperature}
    held = subjects.held(next(iter(named.values())), "fz", given, data)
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
    figure = _figure(named, labels.ISO.caption(held), len(shown))
    for axes, channel in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        field, factor, label = panels[channel]
        for (title, tire), line, colour in zip(named.items(), _STYLES, colours, strict=False):
            fz = loads[title]
            values = getattr(
                evaluation.properties_on_host(tire, Inputs(fz, **held), "capped"), field
            )
            if channel in tire.channels:
                axes.plot(fz, factor * values + 0 * fz, ls=line, color=colour)
        if data is not None and channel != "mz":
            sweeps = measured.of_sweeps(data, channel, REACH[SLIP_OF[channel]], (1,))
            fz, values = sweeps_at(sweeps, "stiffness", "fz", held)
            style.markers(axes, fz, abs(factor) * values, "0.25")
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


def points(
    axes: Any,
    data: Any,
    channel: str,
    conditions: dict[str, float],
    colour: Any,
    signs: Signs = labels.ISO,
) -> float:
    """Draw the pure-slip rows at these conditions, and return their largest slip."""
    if channel not in data.channels:
        return 0.0
    name, known = SLIP_OF[channel], np.isfinite(getattr(data, channel))
    rows = _few(subjects.rows_at(data, conditions) & measured.pure_rows(data, channel) & known)
    slip = getattr(data, name)[rows]
    x, y = signs.customary(name, slip), signs.customary(channel, getattr(data, channel)[rows])
    if len(rows) <= subjects.FEW_POINTS:
        style.markers(axes, x, y, colour)
    else:
        size = 2.5 if len(rows) > 300 else 5.0
        axes.plot(x, y, ".", ms=size, mew=0, alpha=0.4, color=colour, rasterized=True)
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
    style.legend(figure, lines)
