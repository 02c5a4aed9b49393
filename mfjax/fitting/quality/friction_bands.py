"""The bands of friction against load that a fit leaves in its tire, for `mfjax sensitivity`.

A tire's file has no room for the covariances. So it keeps half the width of four bands at some
loads, for the curve that the command studies by default.
"""

from contextlib import suppress
from statistics import NormalDist

import numpy as np

from mfjax.analysis import figures
from mfjax.analysis.bands import LEVEL
from mfjax.analysis.peaks import EDGES, tested_slip
from mfjax.fitting.result import FitResult, record_of
from mfjax.fitting.search import covariance
from mfjax.measurements.sampling import evenly
from mfjax.models import evaluation
from mfjax.models.backend.maths import NUMPY
from mfjax.models.backend.pointwise import NUDGE
from mfjax.models.quantities import SLIP_OF, Inputs
from mfjax.models.tire import Tire
from mfjax.tirefiles import records

FIELDS = ("fz", "grip", "mu", "d_grip", "d_mu")
"""The loads, and the fields of a `Trend` that have a band."""
_MOST_LOADS, _STEP = 7, 0.02


def keep(result: FitResult) -> None:
    """Put the bands into the `info` of the result's tire."""
    record, keys = record_of(result), {}
    for channel, trust in record.trust.items():
        low, high = trust.tested["fz"]
        loads = np.array(
            [x for x in trust.sweeps.loads if low <= x <= high] if trust.sweeps else []
        )
        if len(loads) < 2 or record.options.free:
            continue  # a part that was refitted says nothing of the doubt in the rest
        loads = loads[evenly(len(loads), _MOST_LOADS)]
        fz = np.interp(np.arange(2 * len(loads) - 1) / 2, np.arange(len(loads)), loads)
        for name, x in zip(FIELDS, (fz, *_half_widths(result, channel, fz)), strict=True):
            keys[f"{channel}_{name}".upper()] = " ".join(f"{y:.4g}" for y in x)
    if keys:
        keys["CHECKSUM"] = records.checksum(result.tire)
        result.tire.info["keys"] = result.tire.info.get("keys", {}) | {records.BANDS: keys}


def kept(tire: Tire, channel: str) -> dict[str, np.ndarray]:
    """The `FIELDS`, or nothing if the tire has changed since. Every second load was tested."""
    keys = records.bands_of(tire)
    with suppress(KeyError, ValueError):
        table = np.array([str(keys[f"{channel}_{x}".upper()]).split() for x in FIELDS], float)
        if table.size and (table >= 0).all() and (np.diff(table[0], prepend=0) > 0).all():
            return dict(zip(FIELDS, table, strict=True))
    return {}


def _half_widths(result: FitResult, channel: str, fz: np.ndarray) -> np.ndarray:
    """To first order, a peak's height does not change with its place, so the slips are held."""
    record = record_of(result)
    tire, side = record.with_spans(result.tire), figures.tested_sides(result.tire, channel)[0]
    loads = fz * np.array([[1 - _STEP], [1 + _STEP]])
    reaches = float(tested_slip(tire, channel, np.array(side), NUMPY)), EDGES[channel]
    slips = np.array([figures.grip(tire, channel, {"fz": loads}, x, [side]).slip for x in reaches])
    fitted, left_open = record.covariances, record.beside_the_covariances()
    widths = covariance.widths((*fitted, *left_open))
    at = Inputs(loads, **{SLIP_OF[channel]: side * slips})
    forces, _ = evaluation.curve_on_host(tire, at, channel, "capped", widths)
    below, above = np.moveaxis(forces / loads[..., None], 1, 0)
    values = np.concatenate([(below + above) / 2, (above - below) / (2 * _STEP * fz[:, None])])
    changes = np.broadcast_to(values, (4, len(fz), len(widths) + 1))
    slopes = (changes[..., 1:] - changes[..., :1]) / (NUDGE * np.array([*widths.values()]))

    def variance(names: tuple[str, ...], matrix: np.ndarray) -> np.ndarray:
        own = slopes[..., [*map([*widths].index, names)]]
        return np.sum(own @ matrix * own, axis=-1)

    total = np.maximum(covariance.total(fitted, left_open, variance), 0)
    return NormalDist().inv_cdf((1 + LEVEL) / 2) * np.sqrt(total)
