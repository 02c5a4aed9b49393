"""Parquet and Feather files, which hold a DataFrame."""

from pathlib import Path

from mfjax.errors import InputError
from mfjax.measurements.reader.formats import grid
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.reader.run import Table, require_size

SIGNATURES = {b"PAR1\x15": "Parquet", b"ARROW": "Feather"}
"""By a file's first five bytes: its format."""


def read(path: Path, format: str, options: ReadOptions) -> Table:
    try:
        from pyarrow import ArrowException, dataset
    except ImportError:
        raise InputError(
            f'a {format} file needs pyarrow: run pip install "mfjax[parquet]"'
        ) from None
    try:
        stored = dataset.dataset(path.resolve(), format=format.lower())
        require_size(stored.count_rows(), len(stored.schema))
        frame = stored.to_table().to_pandas()
    except (ArrowException, OSError) as error:
        raise InputError(f"cannot read it as a {format} file: {error}") from None
    return grid.read_frame(frame, options, format)
