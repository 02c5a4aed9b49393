"""Plain tables of text: a header, perhaps a row of units, then numbers."""

import io

from mfjax.errors import InputError
from mfjax.measurements.table import Column, Table


def from_text(text: str) -> Table:
    import pandas as pd

    first_line = text.lstrip().partition("\n")[0]
    separator = max(",;\t", key=first_line.count)
    layout = {"sep": separator, "header": None, "skipinitialspace": True}
    try:
        head = pd.read_csv(io.StringIO(text), nrows=2, dtype=str, na_filter=False, **layout)
        if len(head) < 2:
            raise InputError("the table has a header but no rows")
        second = head.iloc[1].str.replace(",", ".")
        has_units = pd.to_numeric(second, errors="coerce").isna().all() and second.any()
        has_units = has_units and second.str.lower().ne("nan").all()
        body = pd.read_csv(
            io.StringIO(text.lstrip()),
            skiprows=2 if has_units else 1,
            names=head.columns,
            index_col=False,
            low_memory=False,
            **layout,
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise InputError(f"not a table: {str(error).strip()}") from None
    columns = []
    for position, cells in body.items():
        if cells.dtype.kind not in "iuf":
            cells = pd.to_numeric(cells.astype(str).str.replace(",", "."), errors="coerce")
        unit = head.iloc[1, position] if has_units else ""
        columns.append(Column(head.iloc[0, position].strip(), cells.to_numpy(float), unit))
    return Table(columns)
