"""`fit_many`: many data sets in, one result for each out."""

from collections.abc import Iterable, Iterator, Sized
from itertools import zip_longest
from typing import Any

from mfjax.errors import InputError, remark
from mfjax.fitting import progress as progress_bar
from mfjax.fitting.arguments import changed, checked_options
from mfjax.fitting.fit import stream
from mfjax.fitting.planning.options import Options, Task
from mfjax.fitting.result import FitResult
from mfjax.measurements.container import Measurements


def fit_many(
    datasets: Iterable[Measurements],
    *,
    radius: float | Iterable[float | None] | None = None,
    **options: Any,
) -> list[FitResult]:
    """Fit one tire to each data set, as `fit` would, in batched computations on all devices.

    Args:
        datasets: Any number of `Measurements`, which may differ in length and channels. A generator
            is drawn from only as needed.
        radius: One unloaded radius [m] for all data sets, or one for each. None has the meaning
            that it has in `fit`.
        **options: Any other keywords of `fit`, for all data sets alike.

    Returns:
        A list with one `FitResult` for each data set, in their order. A data set that cannot be
        fitted has `ok` false and a `message`, and does not stop the others.
    """
    if isinstance(datasets, Measurements | str) or not isinstance(datasets, Iterable):
        raise InputError("fit_many takes a list of Measurements; for one data set use fit")
    common = checked_options(**options)
    total = len(datasets) if isinstance(datasets, Sized) else None
    with progress_bar.bar(common.progress) as report:
        results = list(stream(_tasks(datasets, common, radius), progress_bar.of(total, report)))
    if failed := [index for index, result in enumerate(results) if not result.ok]:
        first = f"data set {failed[0]}: " + results[failed[0]].message
        remark(f"{len(failed)} of {len(results)} fits failed; the first is " + first)
    if noted := [result for result in results if result.ok and result.remarks]:
        remark(f"{len(noted)} fits have .remarks, such as: " + noted[0].remarks[0])
    return results


def _tasks(
    datasets: Iterable[Measurements], common: Options, radius: float | Iterable[float | None] | None
) -> Iterator[Task]:
    if not isinstance(radius, Iterable) or getattr(radius, "ndim", 1) == 0:
        options = changed(common, radius=radius)
        yield from (Task(data, options) for data in datasets)
        return
    each = [changed(common, radius=x) for x in radius]
    uneven = InputError(f"there are {len(each)} radii; give one for each data set, or one for all")
    if isinstance(datasets, Sized) and len(datasets) != len(each):
        raise uneven
    for data, own in zip_longest(datasets, each, fillvalue=uneven):
        if isinstance(data, InputError) or isinstance(own, InputError):
            raise uneven
        yield Task(data, own)
