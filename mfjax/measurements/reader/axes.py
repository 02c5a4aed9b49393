"""Sign conventions: which one a run is in, and conversion from each to ISO."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mfjax.errors import InputError, Message, call, joined, keyword
from mfjax.files import blaming
from mfjax.measurements import units, writing
from mfjax.measurements.container import Origin
from mfjax.measurements.design import slopes
from mfjax.measurements.reader.run import AS_STATED, STATED_VALUE, Columns, Run
from mfjax.measurements.sampling import loaded_sample, thinned
from mfjax.models.axes import AXES

_TREND = {1: "rises", -1: "falls"}


@dataclass
class _Signs:
    """What a run shows of the load's sign and of Fy's two slopes. Zero means no evidence."""

    rows: Columns
    load: int
    lateral: int
    camber: int
    weak: bool
    """Whether the evidence for `lateral` is weak."""


def convert(runs: Sequence[Run]) -> None:
    """Choose the axes of each run that has none, note why, and turn its columns to ISO."""
    shown = [_signs(run) for run in runs]
    _pool_camber(runs, shown)
    for run, signs in zip(runs, shown, strict=True):
        with blaming(run.path):
            _require_forward(run, signs.rows)
            _doubt_trail(run, signs.rows)
            if run.axes:
                _require_consistent(run, signs)
            else:
                _take_camber_as_on_a_car(run, signs)
                run.axes, run.axes_reason = _evident(run, signs)
            _require_camber_thrust(run, signs)
    others = {
        run.axes for run, signs in zip(runs, shown, strict=True) if run.axes and signs.load >= 0
    }
    for run, signs in zip(runs, shown, strict=True):
        if run.axes is None:
            _follow(run, signs, others)
        to_iso(run)


def convert_points(run: Run, *, measured: bool) -> None:
    """In a list of operating points a negative load is a lifted wheel, so signs prove little."""
    negative = not run.axes and _load_sign(run.columns["fz"]) < 0
    if negative and measured:
        run.axes, run.axes_reason = "sae", "as the load is negative"
    elif negative:
        run.notes.append(
            "a negative load gives no force; for SAE axes, give " + keyword("axes", "sae")
        )
    to_iso(run)


def to_iso(run: Run) -> None:
    negated = {name for name in run.columns if AXES[run.axes or "iso"].sign(name) < 0}
    # People often make the load positive and leave the rest in SAE axes.
    if _load_sign(run.columns["fz"]) > 0:
        negated.discard("fz")
    for name in negated:
        np.subtract(0, run.columns[name], out=run.columns[name])  # unlike -x, gives no -0


def describe(axes: str, reason: str) -> str:
    return f"{AXES[axes].title} axes, " + reason + "; converted to ISO" * (axes != "iso")


def _load_sign(fz: np.ndarray) -> int:
    """The sign of the load on its heavier side, since a lifted wheel scatters about zero."""
    return 1 if sum(np.nanquantile(thinned(fz), [0.05, 0.95])) >= 0 else -1


def _signs(run: Run) -> _Signs:
    rows = loaded_sample(run.columns)
    load = _load_sign(run.columns["fz"])
    # People state a load by its size, whatever their axes.
    is_stated = not run.has_column("fz") or "fz" in run.labelled
    unsigned = load > 0 and is_stated
    camber = 0 if _is_vouched(run) else slopes.camber_sign(rows)
    lateral = slopes.lateral(rows)
    weak = bool(lateral.sign) and not lateral.clear
    if _is_cleaned(run):
        # Its doubtful signs were settled before it was written.
        return _Signs(rows, load, lateral.sign * (not weak), 0, False)
    return _Signs(rows, 0 if unsigned else load, lateral.sign, camber, weak)


def _is_cleaned(run: Run) -> bool:
    """Whether the table has exactly the headings with which mfjax writes measurements."""
    is_ours = all(origin.header == writing.heading(name) for name, origin in run.origins.items())
    return is_ours and "sweep" in run.origins


def _is_vouched(run: Run) -> bool:
    return "gamma" in run.origins and run.origins["gamma"].sign == "+"


def _pool_camber(runs: Sequence[Run], shown: list[_Signs]) -> None:
    """Judge the effect of camber from all runs together, as each may hold one inclination."""
    groups: dict[object, list[_Signs]] = {}
    for run, signs in zip(runs, shown, strict=True):
        if "fy" in signs.rows and signs.lateral and not _is_vouched(run):
            groups.setdefault((run.axes, signs.load, signs.lateral), []).append(signs)
    for group in groups.values():
        if len(group) < 2 or all(signs.camber for signs in group):
            continue
        common = set.intersection(*(set(signs.rows) for signs in group))
        pooled = {name: np.concatenate([signs.rows[name] for signs in group]) for name in common}
        # Separate runs differ in their offsets too, so a file that shows the sign itself decides.
        own = {signs.camber for signs in group} - {0}
        camber = (
            own.pop() if len(own) == 1 else 0 if own else slopes.camber_sign(loaded_sample(pooled))
        )
        for signs in group:
            signs.camber = signs.camber or camber


def _take_camber_as_on_a_car(run: Run, signs: _Signs) -> None:
    """A chart with Fy upwards often calls a lean into the turn negative, as for an outer wheel."""
    if "gamma" not in run.labelled or run.origins["gamma"].sign or signs.lateral <= 0:
        return
    has_negative = run.columns["gamma"].min() < 0
    if (signs.camber or has_negative * slopes.camber_gain(signs.rows)) < 0:
        run.columns["gamma"], signs.camber = 0 - run.columns["gamma"], -signs.camber
        run.notes.append(
            "negative camber raises Fy here, so it leans into the turn as on a car's outer wheel, "
            "and its sign is reversed; to keep it, give " + run.remedy("gamma", "+")
        )


def _evident(run: Run, signs: _Signs) -> tuple[str | None, str]:
    if signs.load < 0:
        if signs.lateral > 0 and not signs.weak:
            raise InputError(
                "the load is negative and Fy rises with slip angle, as in none of the four axes; "
                "reverse the column that is wrong, as in "
                + _reversed(run, "fz")
                + " or "
                + _reversed(run, "fy" if "fy" in run.origins else "mz")
            )
        return "sae", "as the load is negative"
    if signs.weak and signs.lateral > 0:
        return None, ""
    if signs.lateral > 0 or (signs.camber > 0 and not signs.lateral):
        trend = f"as Fy rises with {'slip angle' if signs.lateral else 'inclination'}"
        rolling = signs.rows.get("my", np.zeros(len(signs.rows["fz"])))
        if (
            np.mean(rolling[np.argsort(np.abs(signs.rows["kappa"]))[: len(rolling) // 4 + 1]] < 0)
            > 0.9
        ):
            return "adapted-iso", f"{trend} and My is negative"
        return "adapted-sae", f"{trend} (its mirror image is " + keyword(
            "axes", "adapted-iso"
        ) + ")"
    if signs.camber > 0:
        return "sae", (
            "with the load made positive, as Fy falls with slip angle and rises with inclination "
            "(for ISO with the inclination reversed, give " + _reversed(run, "gamma") + ")"
        )
    if signs.camber < 0:
        return "iso", "as Fy falls with inclination" + " and with slip angle" * (signs.lateral < 0)
    if signs.lateral < 0:
        mirror = keyword("axes", "sae") if not signs.load else _reversed(run, "fz")
        return "iso", "as Fy falls with slip angle (if they are SAE, give " + mirror + ")"
    return None, ""


def _follow(run: Run, signs: _Signs, others: set[str]) -> None:
    """Give a run whose signs do not show its axes those of the other runs."""
    matters = run.columns.keys() & {"fy", "mz", "my"}
    if len(others) > 1 and matters:
        raise InputError(
            f"{run.path}: its signs do not show its axes, and those of the other files differ; "
            "convert it by itself with " + call("mfjax.read") + " and " + keyword("axes")
        )
    if signs.weak and not others:
        raise InputError(
            f"{run.path}: {_weakly(signs)}, so its axes cannot be told; state them, as in "
            + joined(" or ", (keyword("axes", name) for name in ("iso", "adapted-sae")))
        )
    if len(others) == 1:
        run.axes, run.axes_reason = next(iter(others)), "like the other files"
    else:
        run.axes, run.axes_reason = (
            "iso",
            "as no sign tells otherwise (see " + keyword("axes") + ")",
        )


def _require_consistent(run: Run, signs: _Signs) -> None:
    axes = AXES[run.axes or "iso"]
    against = f"which contradicts {axes.title} axes, {run.axes_reason}"
    if signs.load == -axes.fz:
        raise InputError(
            f"the load is {'positive' if signs.load > 0 else 'negative'}, {against}; "
            + _other_axes(signs)
            + "if only the load is reversed, give "
            + _reversed(run, "fz")
        )
    if signs.lateral == -axes.cornering_slope and signs.weak:
        run.notes.append(f"{_weakly(signs)}, so {axes.title} axes are kept, {run.axes_reason}")
    elif signs.lateral == -axes.cornering_slope:
        raise InputError(
            f"Fy {_TREND[signs.lateral]} with slip angle, {against}; "
            + _other_axes(signs)
            + "if only that sign is reversed, give "
            + _reversed(run, "fy" if "fy" in run.origins else "mz")
        )


def _other_axes(signs: _Signs) -> Message:
    """The remedies that state axes with these signs, as the first part of a sentence."""
    shown = signs.load, signs.lateral, signs.camber
    fitting = [
        keyword("axes", name)
        for name, axes in AXES.items()
        if -1 not in np.multiply(shown, (axes.fz, axes.cornering_slope, axes.camber_slope))
    ]
    return "give " + joined(" or ", fitting) + ", or " if fitting else Message()


def _weakly(signs: _Signs) -> str:
    return f"the evidence that Fy {_TREND[signs.lateral]} with slip angle is weak"


def _require_camber_thrust(run: Run, signs: _Signs) -> None:
    axes = AXES[run.axes or "iso"]
    if run.axes and signs.camber == -axes.camber_slope and "gamma" in run.origins:
        raise InputError(
            f"Fy {_TREND[signs.camber]} with inclination, which contradicts {axes.title} axes; "
            + _other_axes(signs)
            + "give "
            + _reversed(run, "gamma")
            + " to reverse the inclination or "
            + run.remedy("gamma", "+")
            + " to keep it"
        )


def _doubt_trail(run: Run, rows: Columns) -> None:
    """Check the sign of Mz, which opposes Fy at small slip angles in all four axes."""
    if not {"fy", "mz"} <= rows.keys() or run.origins["mz"].sign:
        return
    trail = slopes.trail(rows)
    if trail.sign < 0:
        doubt = (
            "Mz turns the wheel into the slide, which contradicts Fy in all four axes; give "
            + _reversed(run, "mz")
            + " to reverse it or "
            + run.remedy("mz", "+")
            + " to keep it"
        )
        if run.axes_reason == AS_STATED and trail.clear:
            raise InputError(doubt)
        run.notes.append(doubt)


def _require_forward(run: Run, rows: Columns) -> None:
    if "fx" not in rows or "kappa" not in run.origins or np.ptp(rows["kappa"]) < 0.02:
        return
    answer = slopes.response(rows["kappa"], rows["fx"], rows["fz"])
    if answer.sign < 0 and answer.clear and answer.size < -slopes.DRIVEN:
        names = slopes.likely_reversed(rows["kappa"])
        remedies = joined(" or ", (_reversed(run, name) for name in names))
        raise InputError(
            "Fx falls with slip ratio, as in none of the four axes, where both are negative in "
            f"braking; reverse {'one' if names[1:] else 'the positive one'} with " + remedies
        )


def _reversed(run: Run, name: str) -> Message:
    """The remedy that turns the present sign of a quantity over."""
    origin = run.origins.get(name, Origin("NAME", "", "none"))
    if origin.source == STATED_VALUE:
        return keyword("conditions", {name: units.shown(name, -run.columns[name][0])})
    return keyword("columns", {name: "-" * (origin.sign != "-") + origin.header})
