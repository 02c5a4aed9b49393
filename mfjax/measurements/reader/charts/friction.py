"""Turns friction, or a force over its load, into the force, and gives magnitudes their signs."""

import re
from dataclasses import replace

import numpy as np

from mfjax.errors import InputError, joined, keyword
from mfjax.measurements.container import Origin
from mfjax.measurements.design import slopes
from mfjax.measurements.reader.run import ASSUMED, FRICTION, Run
from mfjax.measurements.units import FRICTIONS
from mfjax.models.axes import AXES
from mfjax.models.quantities import FORCE_OF, SLIP_OF

ASSUMED_LOAD = 4000.0

_FORCES = {"mu_x": "fx", "mu_y": "fy"}
_NOISE = 0.03
"""A digitised magnitude may lie below zero by this share of its peak."""


def assume_load(run: Run) -> None:
    """Give a table of friction without a load that of a car's tire, and say so."""
    if "fz" in run.columns or not run.columns.keys() & set(FRICTIONS):
        return
    run.columns["fz"] = np.full(len(next(iter(run.columns.values()))), ASSUMED_LOAD)
    run.origins["fz"] = Origin(f"{ASSUMED_LOAD:g} N", "", ASSUMED)
    run.notes.append(
        f"no load is stated, so assumed {ASSUMED_LOAD:g} N; the data say nothing of how the tire "
        "changes with load. State the true load with " + keyword("conditions", {"fz": "VALUE"})
    )


def to_forces(run: Run) -> None:
    """Replace each column of friction by its force."""
    for name in [name for name in FRICTIONS if name in run.columns]:
        force = _FORCES.get(name) or _force_of_the_slip(run)
        grip, origin, fz = run.columns.pop(name), run.origins.pop(name), run.columns["fz"]
        run.columns[force] = grip * np.abs(fz)
        run.origins[force] = replace(origin, unit="", source=FRICTION)
        run.frictions[force] = name
        run.notes.append(f"took {origin.header} for friction, and multiplied it by the load")
        if SLIP_OF[force] in run.columns and not origin.sign:
            _orient(run, force)


def unfold(run: Run) -> None:
    """Give the sign of its slip to each force that a chart shows as a magnitude on both sides."""
    for name, force in FORCE_OF.items():
        if not {name, force} <= run.columns.keys() or run.origins[force].sign:
            continue
        if _is_folded(run.columns[name], run.columns[force], both_sides=force == "fy"):
            _give_sign(run, force)


def tell_braking(run: Run) -> None:
    """Charts draw braking like driving, with a positive slip and force. Only a header tells."""
    both = ("kappa", "fx")
    if not all(name in run.columns and _is_positive(run.columns[name]) for name in both):
        return
    origins = [run.origins[name] for name in both]
    if any(origin.sign for origin in origins):
        return
    if braking := [
        x.header
        for x in origins
        if re.search("(?i)brak|brems|制[动動]|刹车|煞車|ブレーキ", x.header)
    ]:
        run.columns |= {name: 0 - run.columns[name] for name in both}
        run.notes.append(
            f"{braking[0]} tells of braking, so the slip and the force are made negative; to keep "
            "them, give " + run.remedy("kappa", "+")
        )
    else:
        run.notes.append(
            "the slip and the force are positive, so they are taken as driving; for braking, give "
            + run.remedy("kappa", "-")
        )


def _force_of_the_slip(run: Run) -> str:
    header = run.origins["mu"].header
    swept = [
        force
        for name, force in FORCE_OF.items()
        if name in run.columns and name not in run.labelled and _varies(run.columns[name])
    ]
    if len(swept) != 1:
        raise InputError(
            f"no single slip tells the direction of {header}; name it with "
            + joined(" or ", (keyword("columns", {name: header}) for name in _FORCES))
        )
    return swept[0]


def _varies(values: np.ndarray) -> bool:
    finite = values[np.isfinite(values)]
    return bool(len(finite) and np.ptp(finite) > 0)


def _orient(run: Run, force: str) -> None:
    """Settle the sign of a force that came from friction, which seldom follows any axes."""
    slip, values, fz = (run.columns[name] for name in (SLIP_OF[force], force, "fz"))
    slope = slopes.response(slip, values, fz).sign
    if np.count_nonzero(fz < 0) > len(fz) / 2:
        # In SAE axes some divide by the negative load, and others by its size.
        wanted = 1 if force == "fx" else AXES["sae"].cornering_slope
        run.columns[force] = values * (wanted * slope or -1)
    elif (
        force == "fy"
        and run.axes
        and _is_positive(values)
        and slope == -AXES[run.axes].cornering_slope
    ):
        _give_sign(run, force)


def _is_positive(values: np.ndarray) -> bool:
    finite = values[np.isfinite(values)]
    return bool(len(finite) and finite.min() >= -_NOISE * finite.max() and finite.max() > 0)


def _is_folded(slip: np.ndarray, force: np.ndarray, *, both_sides: bool) -> bool:
    """Whether the force is large and positive at negative slip, and not because of an offset."""
    rows = np.isfinite(slip) & np.isfinite(force)
    slip, force = slip[rows], force[rows]
    if not _is_positive(force) or slip.min() >= -_NOISE * slip.max():
        return False
    if _is_positive(-slip):
        return not both_sides
    middle = force[np.abs(slip).argmin()]
    ends = (force[side].max() for side in (slip < 0, slip > 0))
    # Camber thrust can lift a whole curve above zero, but that curve has no dip at zero slip.
    return all(end > max(1.2 * middle, 0.2 * force.max()) for end in ends)


def _give_sign(run: Run, force: str) -> None:
    slope = AXES[run.axes].cornering_slope if run.axes and force == "fy" else 1
    run.columns[force] = run.columns[force] * np.where(
        run.columns[SLIP_OF[force]] < 0, -slope, slope
    )
    run.notes.append(
        f"{run.origins[force].header} is never negative, so it is taken as a magnitude, and its "
        "sign follows the slip"
    )
