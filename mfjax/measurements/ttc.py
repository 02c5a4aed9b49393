"""The .mat files of the Formula SAE Tire Test Consortium and Calspan."""

import io

import numpy as np

from mfjax.errors import InputError
from mfjax.measurements.table import Column, Table


def from_mat(content: bytes) -> Table:
    from scipy.io import loadmat

    try:
        variables = loadmat(io.BytesIO(content), simplify_cells=True)
    except Exception as error:  # SciPy documents no narrower class for a damaged file
        raise InputError(
            f"cannot read it as a MATLAB file of version 7 or older: {error}"
        ) from None
    try:
        listed = variables["channel"]
        channels = list(zip(listed["name"], listed["units"], strict=True))
        columns = [
            Column(name, np.asarray(variables[name], float).ravel(), unit if len(unit) else "")
            for name, unit in channels
        ]
    except (KeyError, TypeError, ValueError, IndexError):
        raise InputError("not a TTC file, whose `channel` lists each name and unit") from None
    if len({len(column.values) for column in columns}) != 1:
        raise InputError("its channels differ in length")
    return Table(columns, axes="sae")
