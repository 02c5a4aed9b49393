"""Reads the variables of a MATLAB file, for tires and for measurements.

SciPy reads plain files. Objects, such as tables, and version 7.3 need mat-io, which is an extra
because it needs a newer NumPy than mfjax does.
"""

import io
import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from mfjax.errors import InputError

_OBJECTS = slice(116, 124)
"""The bytes of the header that say where the objects are stored. They are blank if none is."""
_VERSION, _HDF5 = slice(124, 128), (b"\0\2IM", b"\2\0MI")


def variables(path: Path, content: bytes, most_numbers: int) -> dict[str, Any]:
    """By name. A struct is a dict, a struct array a list of dicts, and a table a DataFrame."""
    try:
        loaded = None if content[_VERSION] in _HDF5 else _plain(content, most_numbers)
        if loaded is None:
            loaded = _with_objects(path, most_numbers)
        return {name: simplified(x) for name, x in loaded.items() if not name.startswith("__")}
    except InputError:
        raise
    except Exception as error:  # neither library documents a narrower class for a damaged file
        raise InputError(f"cannot read it as a MATLAB file: {error}") from None


def _plain(content: bytes, most_numbers: int) -> dict[str, Any] | None:
    """What SciPy reads, or None if a variable is an object, or a table lies within one."""
    from scipy.io import loadmat, whosmat

    try:
        listed = whosmat(io.BytesIO(content))
    except TypeError:  # an object has no shape
        if content[_OBJECTS].strip(b"\0 "):
            return None
        raise
    _require_size([shape for _, shape, _ in listed], most_numbers)
    loaded = loadmat(io.BytesIO(content))
    # This variable stores the objects, with the names of their classes.
    return None if b"table" in bytes(loaded.get("__function_workspace__", b"")) else loaded


def _with_objects(path: Path, most_numbers: int) -> dict[str, Any]:
    import pandas as pd

    with warnings.catch_warnings(action="ignore"):  # it warns of each class that it does not know
        # Its import sets this option for the whole process, and pandas 2.2 then needs pyarrow.
        with pd.option_context("future.infer_string", pd.get_option("future.infer_string")):
            try:
                import matio
            except ImportError:
                raise InputError(
                    "a MATLAB file of version 7.3, or with a table or another object, needs "
                    'mat-io: run pip install "mfjax[matlab]"'
                ) from None
        _require_size([shape for shape, _ in matio.whosmat(path).values()], most_numbers)
        return matio.load_from_mat(path, add_table_attrs=True)


def _require_size(shapes: list[tuple[int, ...]], most_numbers: int) -> None:
    if sum(map(math.prod, shapes)) > most_numbers:
        raise InputError(f"it is beyond the limit of {most_numbers:,} numbers")


def simplified(value: Any) -> Any:
    """A value without its axes of length 1. SciPy's `simplify_cells` skips a matrix of structs."""
    if not isinstance(value, np.ndarray):
        return value
    if names := value.dtype.names:
        structs = [{name: simplified(x[name]) for name in names} for x in value.flat]
        return structs[0] if len(structs) == 1 else structs
    if value.dtype.kind == "O":
        value = np.frompyfunc(simplified, 1, 1)(np.asarray(value))
        if value.size > 1 and all(isinstance(x, dict) for x in value.flat):
            return list(value.flat)
    return value.item() if value.size == 1 else np.squeeze(value)
