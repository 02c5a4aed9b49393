"""`fit`: measurements in, a tire out."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from mfjax.errors import InputError, remark
from mfjax.fitting import driver, lagged_fit, summary
from mfjax.fitting import progress as progress_bar
from mfjax.fitting.arguments import checked_options
from mfjax.fitting.planning.options import Task
from mfjax.fitting.result import FitResult
from mfjax.measurements.container import Measurements
from mfjax.models.tire import Tire


def fit(
    data: Measurements,
    *,
    model: str | None = None,
    starts: int = 64,
    seed: int = 0,
    radius: float | None = None,
    bounds: Mapping[str, tuple[float, float]] | None = None,
    combining: str | None = None,
    trail: bool = False,
    initial: Tire | None = None,
    free: Iterable[str] | None = None,
    fixed: Iterable[str] | Mapping[str, float] | None = None,
    stages: Iterable[str] | None = None,
    nominal_load: float | None = None,
    nominal_pressure: float | None = None,
    weights: str = "own",
    loss: str | Callable[[Any, Any], Any] = "tukey",
    optimizer: Any = None,
    optimizer_steps: int = 500,
    plausible: bool = True,
    sliding_ratio: float | None = None,
    size: str | None = None,
    width: float | None = None,
    aspect_ratio: float | None = None,
    rim_radius: float | None = None,
    rim_width: float | None = None,
    side: str | None = None,
    temperature: bool = False,
    progress: bool | None = None,
) -> FitResult:
    """Fit a tire to measurements, over all their loads, cambers and pressures at once.

    Every channel that the data inform is fitted. No starting values are needed, outliers are
    ignored, and what the data leave open comes out like an ordinary tire. The radii and relaxation
    lengths are fitted too where the data show them. The fit runs in stages, each of which fits one
    force or moment.

    Args:
        data: The rows in SI units and ISO axes, from `mfjax.read` or `mfjax.Measurements`.
        model: "mf52", "mf61", "mf62", "pac89", "pac94", "simple" or "per-load". By default it is
            that of `initial`, or else "mf61".
        starts: The number of starting points in each stage, from 1 to 65,536. The first is
            `initial` or an estimate from the data, and the others are quasi-random.
        seed: The seed that draws the starting points. The same data and seed give the same tire.
        radius: The unloaded radius [m], which the moments of MF 5.2 and 6.x need. By default the
            measured radii give it, or else the `size`.
        bounds: (low, high) by coefficient, such as `{"PCY1": (1, 3)}`. Equal ends fix a
            coefficient. Bounds also free one that is usually held, such as PKY4. By default the
            bounds follow from the data.
        combining: The rule for combined slip in a model without terms for it; see
            `Tire.with_combining`. By default it is that of `initial`, or else "equivalent-slip".
        trail: Whether "simple" and "per-load" fit Mz as a trail times Fy, and not as its own curve.
        initial: A tire to start from. Whatever is not fitted keeps this tire's value.
        free: The only coefficients of `initial` to fit, as names or as patterns such as `"LMU*"`.
            By default all that the data inform are fitted.
        fixed: The coefficients not to fit, as a dict with their values or as names and patterns.
            Those without a value keep that of `initial`, or else their starting guess.
        stages: The stages to run, of "fy", "fx", "mz" and, for MF 5.2 and 6.x, "fx_combined",
            "fy_combined", "mz_combined", "mx" and "my". By default all run that have data.
        nominal_load: FNOMIN [N]. By default it is the middle load of the data.
        nominal_pressure: NOMPRES [Pa]. By default it is the middle pressure of the data.
        weights: "own" takes the data's `weight` if there is one, and "none" ignores it. "load"
            measures each error against its load, so that light loads count.
        loss: "tukey", "huber", "cauchy", "squared", or a JAX function of (predicted, measured) in
            SI units. Such a function gives a loss for each row, whose weighted mean is minimised.
            One number for all rows serves too, but not with weights or a bootstrap.
        optimizer: An optax optimiser, for a `loss` that is a function. The default is Adam.
        optimizer_steps: The number of steps that this optimiser takes.
        plausible: Whether the tire is kept plausible. False follows the data alone. What they leave
            open is then no longer that of an ordinary tire, E may pass 1, and friction and
            stiffness may change sign.
        sliding_ratio: The force in full sliding over its peak [-], from 0.3 to 1. Full sliding is a
            locked wheel for Fx, and a slip angle of 90° for Fy. The ratio holds where the data do
            not go that far. By default it is like that of an ordinary tire.
        size: The size on the sidewall, such as "205/55R16" or "16x7.5-10". By default it is the
            size in the data's header. Dimensions that nothing states are estimated in MF 5.2 and
            6.x.
        width: The tire's width [m]. It wins over `size`, as do the next three.
        aspect_ratio: The height of the sidewall over the width [-], such as 0.55.
        rim_radius: The rim's radius [m].
        rim_width: The rim's width [m].
        side: The side of the car that the test stands for, which is "left", "right" or "symmetric".
            By default it is unknown.
        temperature: Whether to fit how the tire follows its tread's temperature, and how the tread
            heats. It takes MF 6.x, and is implied by an `initial` that has such terms.
        progress: Whether to show a progress bar on stderr. By default a long run shows one on a
            terminal or in a notebook.

    Returns:
        A `FitResult` with the `tire` and its errors. Its `trust` says where each channel rests on
        data, and its `carcass` lists what was only estimated.

    Raises:
        InputError: An argument cannot be used, or neither force can be fitted.

    Examples:
        >>> data = mfjax.example_measurements()
        >>> result = mfjax.fit(data, stages=["fy"])
        >>> tire, error = result.tire, result.rmse["fy"]
    """
    options = checked_options(
        model=model,
        starts=starts,
        seed=seed,
        radius=radius,
        bounds=bounds,
        combining=combining,
        trail=trail,
        initial=initial,
        free=free,
        fixed=fixed,
        stages=stages,
        nominal_load=nominal_load,
        nominal_pressure=nominal_pressure,
        weights=weights,
        loss=loss,
        optimizer=optimizer,
        optimizer_steps=optimizer_steps,
        plausible=plausible,
        sliding_ratio=sliding_ratio,
        size=size,
        width=width,
        aspect_ratio=aspect_ratio,
        rim_radius=rim_radius,
        rim_width=rim_width,
        side=side,
        temperature=temperature,
    )
    return run(Task(data, options), progress)


def run(task: Task, progress: bool | None) -> FitResult:
    """Do one fit, and give its remarks as warnings."""
    job = driver.prepare(task)
    for message in job.remarks:
        remark(message)
    with progress_bar.bar(progress) as report:
        ((job, state),) = lagged_fit.run(
            [job], lambda part, share: report(f"Fitting {part}", share)
        )
    if isinstance(state, InputError):
        raise state
    result = summary.checked(summary.result_of(job, state))
    for message in result.remarks[len(job.remarks) :]:
        remark(message)
    return result
