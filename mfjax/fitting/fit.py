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
    combining: str | None = None,
    trail: bool = False,
    progress: bool | None = None,
) -> FitResult:
    """Fit every channel that the data inform, over all loads, cambers and pressures at once.

    No starting values are needed, wild points are ignored, and only a plausible tire can win.
    Raises `InputError` if neither force can be fitted.

    Args:
        data: From `mfjax.read` or `mfjax.Measurements`.
        model: "mf52", "mf61", "mf62", "pac89", "pac94", "simple" or "per-load".
        starts: Per stage: one estimate from the data, and quasi-random ones.
        seed: The same data and seed give the same tire.
        radius: The unloaded radius [m]. The moments of MF 5.2 and 6.x need it.
        bounds: (low, high) by coefficient, such as `{"PCY1": (1, 3)}`. Equal ends fix it.
        combining: The rule of a model without combined terms; see `Tire.with_combining`.
        trail: For "simple" and "per-load": fit Mz as trail times Fy, not as its own curve.
        progress: Show a progress bar on stderr. By default, a long run on a terminal does.
    """
    options = Options(model, starts, seed, radius, dict(bounds or {}), combining, trail)
    return run(data, options, progress)


def run(data: Measurements, options: Options, progress: bool | None) -> FitResult:
    member = campaign.Member(data, options, remark)
    with progress_bar.bar(progress if member.stage else False) as report:
        campaign.run([member], options, lambda stage, share: report(f"Fitting {stage}", share))
    if not member.result.ok:
        raise InputError(member.result.message)
    return member.result
