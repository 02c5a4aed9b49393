"""`fit_many`: many data sets or one table of many tires in, and one result for each out."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import fields
from itertools import zip_longest
from typing import Any

from mfjax.errors import InputError, first_few, keyword, remark
from mfjax.fitting import progress as progress_bar
from mfjax.fitting.arguments import changed, checked_options
from mfjax.fitting.fit import stream
from mfjax.fitting.planning.options import Options, Task
from mfjax.fitting.result import FitResult, HashableDict
from mfjax.measurements.container import Measurements
from mfjax.measurements.reader import ids, reading
from mfjax.measurements.reader.formats.grid import is_frame
from mfjax.measurements.reader.options import ReadOptions

Radii = float | Iterable[float | None] | Mapping[Any, float | None] | None

_OF_READ = {x.name for x in fields(ReadOptions)} - {"vocabulary", "by"}
_MOST_REMARKS = 8


def fit_many(
    datasets: Any, *, by: str | Sequence[str] | None = None, radius: Radii = None, **options: Any
) -> list[FitResult]:
    """Fit one tire to each data set, as `fit` would, in batched computations on all devices.

    Args:
        datasets: Any number of `Measurements`, which may differ in length and channels. A generator
            is drawn from only as needed. With `by`, it is one long table of many tires: a pandas
            DataFrame, a file, a folder, or a list of those.
        by: The column, or a list of the columns, whose cells say which tire a row is of. Each
            tire's rows are read as `read` would read them alone. The ids of a text file are text,
            and other tables keep their type. Spaces around an id do not count, nor do the case and
            punctuation of a header. Blank rows, repeated headers and a row "Total" are of no tire.
        radius: One unloaded radius [m] for all data sets, or a list with one for each. With `by`,
            it may be a dict or a pandas Series by id, with tuples for several columns. None has the
            meaning that it has in `fit`.
        **options: Any other keywords of `fit`, for all data sets alike. With `by`, the keywords of
            `read` may be among them.

    Returns:
        A list with one `FitResult` for each data set, in their order. A data set that cannot be
        read or fitted has `ok` false and a `message`, and does not stop the others. With `by`, the
        results are in the order in which the tires first appear. Each has its `id`, which is also
        its tire's `info["name"]`. `summary` makes a table of them.

    Raises:
        InputError: An argument cannot be used, the table cannot be parsed, or a row has no id.
    """
    stated = {name: options.pop(name) for name in _OF_READ & options.keys()}
    common = checked_options(**options)
    if by is None:
        _require_data_sets(datasets, stated, radius)
        total = len(datasets) if isinstance(datasets, Sized) else None
        results = _fitted(_tasks(datasets, common, radius, total), common, total)
    else:
        stated = {name: x for name, x in stated.items() if x is not None}
        results = _of_table(datasets, ReadOptions(**stated, by=ids.headers(by)), common, radius)
    if failed := [index for index, result in enumerate(results) if not result.ok]:
        first = results[failed[0]]
        name = f"tire {ids.name_of(first.id)}" if first.id else f"data set {failed[0]}"
        remark(
            f"{len(failed)} of {len(results)} fits failed; the first is {name}: " + first.message
        )
    if noted := [result for result in results if result.ok and result.remarks]:
        remark(f"{len(noted)} fits have .remarks, such as: " + noted[0].remarks[0])
    return results


def tell(remarks: Iterable[tuple[str, Iterable[str]]]) -> None:
    """Give the reader's remarks on each named tire in a few lines, with the most common first."""
    told: dict[str, list[str]] = {}
    for name, lines in remarks:
        for line in lines:
            told.setdefault(line, []).append(name)
    ranked = sorted(told, key=lambda line: -len(told[line]))
    for line in ranked[:_MOST_REMARKS]:
        remark(f"{first_few(told[line], 2)}: " + line)
    if others := ranked[_MOST_REMARKS:]:
        remark(f"the summary has {len(others):,} more remarks on the reading of single tires")


def _require_data_sets(datasets: Any, stated: Mapping[str, Any], radius: Radii) -> None:
    by = keyword("by", "tire_id")
    if isinstance(datasets, str | os.PathLike) or is_frame(datasets):
        raise InputError("fit_many takes a list of Measurements, or a table with " + by)
    if isinstance(datasets, Measurements) or not isinstance(datasets, Iterable):
        raise InputError("fit_many takes a list of Measurements; for one data set use fit")
    if stated:
        raise InputError(keyword(min(stated)) + " is for a table that is split with " + by)
    if isinstance(radius, Mapping):
        raise InputError("radii by id are for a table that is split with " + by)


def _of_table(
    sources: Any, options: ReadOptions, common: Options, radius: Radii
) -> list[FitResult]:
    members = ids.members(sources, options)
    remarks: list[tuple[str, ...]] = []

    def read(member: ids.Member) -> Measurements | InputError:
        try:
            data = reading.of_member(member, options)
        except InputError as error:
            remarks.append(())
            return error
        remarks.append(tuple(data.info["remarks"]))
        return data

    if hasattr(radius, "items"):
        radius = _in_order(radius, members)
    results = _fitted(
        _tasks(map(read, members), common, radius, len(members)), common, len(members)
    )
    for result, member, own in zip(results, members, remarks, strict=True):
        vars(result).update(id=HashableDict(member.id), _reading=own)
        if result.ok:
            result.tire.info["name"] = ids.name_of(member.id)
    tell((ids.name_of(result.id), result._reading) for result in results)
    return results


def _in_order(radii: Any, members: list[ids.Member]) -> list[float | None]:
    """The radius of each tire, from a mapping by id. The key 7 also stands for the id "7"."""
    given = {ids.as_texts(key if isinstance(key, tuple) else [key]): x for key, x in radii.items()}
    keys = [ids.as_texts(member.id.values()) for member in members]
    if lacking := [", ".join(key) for key in keys if key not in given]:
        raise InputError(
            f"no radius is given for {first_few(lacking, 3)}; give one for each id, or None"
        )
    return [given[key] for key in keys]


def _fitted(
    tasks: Iterable[Task | InputError], common: Options, total: int | None
) -> list[FitResult]:
    with progress_bar.bar(common.progress) as report:
        return list(stream(tasks, progress_bar.of(total, report), total=total))


def _tasks(
    datasets: Iterable[Measurements | InputError], common: Options, radius: Radii, total: int | None
) -> Iterator[Task | InputError]:
    """An error stands for a data set that could not be read."""
    if not isinstance(radius, Iterable) or getattr(radius, "ndim", 1) == 0:
        options = changed(common, radius=radius)
        yield from (x if isinstance(x, InputError) else Task(x, options) for x in datasets)
        return
    each = [changed(common, radius=x) for x in radius]
    uneven = InputError(f"there are {len(each)} radii; give one for each data set, or one for all")
    if total not in (None, len(each)):
        raise uneven
    for data, own in zip_longest(datasets, each, fillvalue=uneven):
        if data is uneven or isinstance(own, InputError):
            raise uneven
        yield data if isinstance(data, InputError) else Task(data, own)
