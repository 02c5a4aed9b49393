"""ASAM MDF files of versions 3 and 4, whose channels may each have a time base of their own."""

import io
from collections import Counter
from typing import Any

import numpy as np

from mfjax.errors import InputError
from mfjax.measurements.reader.names import listing
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.reader.run import Column, NoTable, Table, require_size

SIGNATURES = (b"MDF     ", b"UnFinMF ")
_TIME_BASE = 1
"""The kind of a master channel that holds a time, and not an angle, a distance or an index."""


def read(content: bytes, options: ReadOptions) -> Table:
    """A row for each time at which a known channel has a sample. Nothing is interpolated."""
    names, signals = _channels(content, options)
    if not signals:
        raise NoTable(
            f"no known channel among {listing(sorted(set(names.values())))}; name them, "
            "as in " + options.naming + ". Raw CAN frames must be decoded first"
        )
    time = np.unique(np.concatenate([signal.timestamps for signal in signals.values()]))
    require_size(len(time), len(signals))
    columns = [Column("time", time, "s")]
    for header, signal in signals.items():
        cells = np.full(len(time), np.nan)
        if signal.samples.ndim == 1 and signal.samples.dtype.kind in "iuf":
            cells[np.searchsorted(time, signal.timestamps)] = signal.samples
        name = "" if names[header] == header else names[header]
        columns.append(Column(header, cells, signal.unit, name))
    blank = np.broadcast_to(np.nan, len(time))
    return Table("MDF", columns + [Column(x, blank) for x in names if not options.quantities(x)])


def _channels(content: bytes, options: ReadOptions) -> tuple[dict[str, str], dict[str, Any]]:
    """By header: the name of every channel, and the samples of those that may be needed."""
    try:
        from asammdf import MDF
    except ImportError as error:
        raise InputError('an MDF file needs asammdf: run pip install "mfjax[mdf]"') from error

    try:
        with MDF(io.BytesIO(content), process_bus_logging=False) as file:
            places = [
                (channel.name, group, index)
                for group, own in enumerate(file.groups)
                for index, channel in enumerate(own.channels)
                if file.masters_db.get(group, index) != index
                and options.quantities(channel.name) != ["time"]
            ]
            counts = Counter(name for name, *_ in places)
            by_header = {x[0] if counts[x[0]] == 1 else f"{x[0]} #{x[1] + 1}": x for x in places}
            wanted = {
                header: place
                for header, place in by_header.items()
                if options.quantities(header) or options.quantities(place[0])
            }
            signals = dict(zip(wanted, file.select([*wanted.values()], validate=True), strict=True))
    except Exception as error:  # asammdf documents no narrower class for a damaged file
        raise InputError(f"cannot read it as an MDF file: {error}") from None
    timed = {h: x for h, x in signals.items() if x.master_metadata[1] == _TIME_BASE}
    if signals and not timed:
        raise InputError("its channels are not recorded against time; export them against time")
    return {header: place[0] for header, place in by_header.items()}, timed
