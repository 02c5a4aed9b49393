"""`fit`: measurements in, a tire out."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from mfjax.errors import InputError, remark
from mfjax.fitting import driver, lagged_fit, summary
from mfjax.fitting import progress as progress_bar
from mfjax.fitting.arguments import checked_options
from mfjax.fitting.planning.task import Task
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
    """Fit every channel that the data inform, over all loads, cambers and pressures at once.

    No starting values are needed, outliers are ignored, and what the data leave open comes out
    like an ordinary tire. The result's `trust` says where each channel rests on data.
    The radii and relaxation lengths are fitted too where the data show them, and `carcass` lists
    what was only estimated. Raises `InputError` if neither force can be fitted.

    Args:
        data: Rows in SI units and ISO axes, from `mfjax.read` or `mfjax.Measurements`.
        model: "mf52", "mf61", "mf62", "pac89", "pac94", "simple" or "per-load". By default that
            of `initial`, or "mf61".
        starts: The starting points of each stage. The first is an estimate from the data or
            `initial`, and the others are quasi-random.
        seed: The same data and seed give the same tire.
        radius: The unloaded radius [m], which the moments of MF 5.2 and 6.x need. By default the
            measured radii give it, or else the `size`.
        bounds: (low, high) by coefficient, such as `{"PCY1": (1, 3)}`. They also free one that
            is usually held, such as PKY4.
        combining: The rule of a model without combined terms; see `Tire.with_combining`.
        trail: For "simple" and "per-load": fit Mz as trail times Fy, not as its own curve.
        initial: The first start. Whatever is not fitted keeps this tire's value.
        free: With `initial`, the only coefficients to fit. Patterns such as "LMU*" are welcome.
        fixed: Coefficients not to fit: a dict with their values, or names and patterns. Those keep
            the value of `initial`, or else their starting guess.
        stages: The stages to run, of "fy", "fx", "mz" and, for MF 5.2 and 6.x, "fx_combined",
            "fy_combined", "mz_combined", "mx" and "my".
        nominal_load, nominal_pressure: FNOMIN [N] and NOMPRES [Pa]. By default they are the
            middle levels of the data.
        weights: "own" takes the data's `weight` if there is one, "none" ignores it, and "load"
            measures each error against its load, so that light loads count.
        loss: "tukey", "huber", "cauchy", "squared", or a JAX function of (predicted, measured)
            in SI. It gives a loss for each row, whose weighted mean counts. One number for all
            rows serves too, but not with weights or a bootstrap.
        optimizer, optimizer_steps: An optax optimiser for a loss function, and its number of
            steps. The default is Adam.
        plausible: False follows the data alone. What they leave open is then no longer that of an
            ordinary tire, E may pass 1, and friction and stiffness may change sign.
        sliding_ratio: The force in full sliding over its peak: of Fx with a locked wheel, and of Fy
            at 90°. It holds where the data do not go that far.
        size: The size on the sidewall, such as "205/55R16" or "16x7.5-10".
        width, aspect_ratio, rim_radius, rim_width: Dimensions [m, -, m, m] that win over `size`.
        side: The side of the car that the test stands for: "left", "right" or "symmetric".
        temperature: Fit how the tire follows its tread's temperature, and how the tread heats. It
            takes MF 6.x, and is implied by an `initial` that has such terms.
        progress: Show a progress bar on stderr. By default, a long run on a terminal does.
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
