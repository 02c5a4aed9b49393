"""`fit`: measurements in, a tire out."""

from collections.abc import Mapping

from mfjax.errors import InputError, remark
from mfjax.fitting import campaign
from mfjax.fitting import progress as progress_bar
from mfjax.fitting.options import Options
from mfjax.fitting.result import FitResult
from mfjax.measurements.container import Measurements


def fit(
    data: Measurements,
    *,
    model: str = "mf61",
    starts: int = 64,
    seed: int = 0,
    radius: float | None = None,
    bounds: Mapping[str, tuple[float, float]] | None = None,
    progress: bool | None = None,
) -> FitResult:
    """Fit every channel that the data inform, over all loads, cambers and pressures at once.

    No starting values are needed, wild points are ignored, and only a plausible tire can win.
    Raises `InputError` if neither force can be fitted.

    Args:
        data: From `mfjax.read` or `mfjax.Measurements`.
        model: "mf52", "mf61" or "mf62".
        starts: Per stage: one estimate from the data, and quasi-random ones.
        seed: The same data and seed give the same tire.
        radius: The unloaded radius [m]. Moments are fitted only if it is given.
        bounds: (low, high) by coefficient, such as `{"PCY1": (1, 3)}`. Equal ends fix it.
        progress: Show a progress bar on stderr. By default, a long run on a terminal does.
    """
    options = Options(model, starts, seed, radius, dict(bounds or {}))
    member = campaign.Member(data, options, remark)
    with progress_bar.bar(progress if member.stage else False) as report:
        campaign.run([member], options, lambda stage, share: report(f"Fitting {stage}", share))
    if not member.result.ok:
        raise InputError(member.result.message)
    return member.result
