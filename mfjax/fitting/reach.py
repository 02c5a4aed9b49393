"""What a fitted tire's shape tells of its data: unreached peaks, mirrored camber, odd habits."""

from collections.abc import Callable, Collection

import numpy as np

from mfjax.fitting import ordinary
from mfjax.fitting.draft import Draft
from mfjax.fitting.estimates import swept_range
from mfjax.measurements.container import Measurements
from mfjax.measurements.levels import levels
from mfjax.measurements.row_sets import RowSets
from mfjax.measurements.slopes import thinned
from mfjax.models import evaluation
from mfjax.models.interface import SLIP_OF, Inputs
from mfjax.models.tire import Tire


def rising_loads(
    tire: Tire,
    data: Measurements,
    sets: RowSets,
    fitted: Collection[str],
    note: Callable[[str], None],
) -> dict[str, tuple[float, ...]]:
    """By force: the loads at which it still rises at the last slip, on every side tested."""
    found = {}
    for channel, chosen in (("fx", sets.driven), ("fy", sets.lateral)):
        if channel not in fitted:
            continue
        rows = thinned(np.flatnonzero(chosen))
        slip, loads = getattr(data, SLIP_OF[channel])[rows], levels("fz", data.fz[rows])
        slip = np.clip(slip, *swept_range(slip))
        own = [slip[loads.index == index] for index in range(len(loads.values))]
        edges = np.array([(x.min(initial=0), x.max(initial=0)) for x in own])
        slips = {SLIP_OF[channel]: np.stack([edges, 1.01 * edges])}
        forces = evaluation.on_host(tire, Inputs(loads.values[:, None], **slips), "plain")
        at_edge, beyond = np.abs(getattr(forces, channel))
        untested = np.abs(edges) <= 0.1 * np.diff(edges)
        rising = loads.values[np.all((beyond > at_edge) | untested, axis=1)]
        if len(rising):
            found[channel] = tuple(rising.tolist())
        if len(rising) and not ordinary.shows_sliding(channel, (slip.min(), slip.max())):
            listed = ", ".join(f"{load:.0f}" for load in rising)
            where = "any load" if len(rising) == len(loads.values) else f"{listed} N"
            note(
                f"the data do not reach the peak of {channel.capitalize()} at {where}: its peak "
                "friction is not determined by them, and is an extrapolation"
            )
    return found


def remark_on_camber(tire: Tire, span: tuple[float, float], note: Callable[[str], None]) -> None:
    """Of a test at one lean; and of thrust the wrong way, the only trace of half-converted SAE."""
    lean = np.degrees(np.mean(span))
    if "fy" in tire.channels and abs(lean) > 1 > np.degrees(np.ptp(span)):
        note(
            f"the only inclination tested is {lean:.3g}°, so the tire has that camber's thrust as "
            "a shift, and keeps it when upright"
        )
    if span[0] < span[1]:
        fy = evaluation.on_host(tire, Inputs(tire.FNOMIN, gamma=np.array(span)), "plain").fy
        if np.ptp(fy) > 0.005 * tire.FNOMIN and fy[1] > fy[0]:
            note(
                "Fy rises with inclination, though in ISO axes it falls. If the data are in SAE "
                "axes with the load made positive, this tire is mirrored: see --column fz=-NAME"
            )


def remark_on_expectations(tire: Tire, draft: Draft, note: Callable[[str], None]) -> None:
    """Where the data overruled an ordinary tire, or the stated sliding ratio."""
    for stage, solution in draft.last_solutions().items():
        if topics := [topic for topic in solution.departures if topic in ordinary.DEPARTURES]:
            habits = ", and ".join(ordinary.DEPARTURES[topic] for topic in topics)
            note(f"{stage[:2].capitalize()} follows its data and not an ordinary tire: {habits}")
    stated = draft.options.sliding_ratio
    for channel, end in ordinary.SLIDING_SLIP.items() if stated else ():
        if channel in tire.channels:
            slip = {SLIP_OF[channel]: -np.geomspace(1e-3, end, 200)}
            force = getattr(
                evaluation.on_host(tire, Inputs(tire.FNOMIN, **slip), "capped"), channel
            )
            if abs((ratio := force[-1] / force[np.abs(force).argmax()]) - stated) > 0.03:
                note(
                    f"{channel.capitalize()} slides at {ratio:.2f} of its peak and not at the "
                    f"stated {stated:g}, as the data or the fixed coefficients decide that"
                )
