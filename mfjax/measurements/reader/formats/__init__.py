"""Turns a file, a folder or a DataFrame into tables. A file's content tells its format."""

import contextlib
import io
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mfjax import files
from mfjax.errors import InputError, first_few, remark
from mfjax.measurements.reader.formats import (
    arrow,
    binary,
    delimited,
    grid,
    matlab,
    mdf,
    tydex,
    vbox,
    workbook,
)
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.reader.run import NoTable, Table

SIZE_LIMIT = 2**30
FOLDER_LIMIT = 4 * 2**30
_SUFFIXES = re.compile(
    r"(?i)\.((csv|tsv|txt|dat|asc|td.|tydex|tyx)(\.(gz|bz2|xz|zip))?|mat|xls[xm]?|parquet|feather)$"
)
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_LARGE = 2**23
_OPENING, _PIECE, _PIECES = 2**17, 2**13, 64


def tables(sources: Any, options: ReadOptions) -> Iterator[tuple[Path, Table]]:
    """Each table, with the path that names it in messages."""
    single = isinstance(sources, str | bytes | Mapping | io.IOBase) or grid.is_frame(sources)
    several = isinstance(sources, Iterable) and not single
    listed = list(sources) if several else [sources]
    if not listed:
        raise InputError("no measurement file was named")
    for number, source in enumerate(listed, 1):
        if grid.is_frame(source):
            label = Path(f"DataFrame {number}" if several else "DataFrame")
            with files.blaming(label):
                table = grid.read_frame(source, options)
            yield label, table
        elif not isinstance(source, str | os.PathLike):
            raise InputError(
                f"expected a file, a folder or a pandas DataFrame, not {type(source).__name__}"
            )
        elif os.path.isdir(source):
            yield from _folder(Path(source), options)
        else:
            yield from _file(Path(source), options)


def _file(path: Path, options: ReadOptions) -> list[tuple[Path, Table]]:
    binary.require_no_log(path)
    if sample := _excerpt(path):
        text, decoded = _decoded(sample, path, options)
        if not tydex.is_tydex(text) and not vbox.is_vbo(text):
            with files.blaming(path):
                return [(path, delimited.read(text, decoded, path))]
    content = files.read_bytes(path, SIZE_LIMIT)
    with files.blaming(path):
        content = binary.unpacked(content, SIZE_LIMIT)
        if content.startswith(_OLD_EXCEL):
            raise InputError("an old or encrypted Excel file; save it as plain .xlsx or CSV")
        if content.startswith(binary.ZIP):
            sheets = workbook.read(content, options)
            return [(path.with_name(f"{path.name}{sheet.part}"), sheet) for sheet in sheets]
        if path.suffix.lower() == ".mat" or re.match(rb"MATLAB \d\.\d MAT-file", content):
            return [(path, matlab.read(path, content, options))]
        if content.startswith(mdf.SIGNATURES):
            return [(path, mdf.read(content, options))]
        if format := arrow.SIGNATURES.get(content[:5]):
            return [(path, arrow.read(path, format, options))]
    if not re.match(r"(?i)utf.?(16|32)", options.encoding or ""):
        binary.require_text(content, path)
    text, options = _decoded(content, path, options)
    del content
    with files.blaming(path):
        if vbox.is_vbo(text):
            table = vbox.read(text, options)
        else:
            table = tydex.read(text) if tydex.is_tydex(text) else delimited.read(text, options)
        options.require_legible(x.unit for x in table.columns if options.quantities(x.header))
    if any(map(files.is_garbled, table.about.values())) and not options.encoding:
        table.notes.append("its title is garbled; " + files.ENCODING_ADVICE)
    return [(path, table)]


def _decoded(content: bytes, path: Path, options: ReadOptions) -> tuple[str, ReadOptions]:
    """The text, and options that state its encoding unless that is in doubt."""
    text = files.decode(content, path, options.encoding)
    if not options.encoding and files.is_unicode(text, content):
        return text, replace(options, encoding="utf-8")
    return text, options


def _folder(folder: Path, options: ReadOptions) -> Iterator[tuple[Path, Table]]:
    """The tables of a folder's files.

    Subfolders are left out, since they often hold other tires.
    """
    try:
        # Excel's lock files begin with a tilde.
        entries = sorted(p for p in folder.iterdir() if not p.name.startswith((".", "~$")))
        sizes = {p: p.stat().st_size for p in entries if _SUFFIXES.search(p.name) and p.is_file()}
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    if sum(sizes.values()) > FOLDER_LIMIT:
        raise InputError(f"{folder}: its files are beyond the limit of {FOLDER_LIMIT // 2**30} GiB")
    by_file = {}
    for path in filter(sizes.get, sizes):
        with contextlib.suppress(NoTable):
            by_file[path] = _file(path, options)
    # A test plan names conditions too, but no force.
    by_file = {
        path: own for path, own in by_file.items() if _measures(own[0][1], options)
    } or by_file
    skipped = [path.name + "/" * path.is_dir() for path in entries if path not in by_file]
    yield from itertools.chain(*by_file.values())
    listing = first_few(skipped, 10)
    if len(skipped) == len(entries):
        raise InputError(
            f"{folder}: no measurement file in this folder, which holds {listing or 'nothing'}; "
            "name a file or a subfolder itself"
        )
    if skipped:
        remark(f"{folder}: passed over what is no measurement file: {listing}")


def _measures(table: Table, options: ReadOptions) -> bool:
    return bool(table.curves) or grid.measures((x.header for x in table.columns), options)


def _excerpt(path: Path) -> bytes | None:
    """Whole lines from a file's start, middle and end, or None unless they are plain ones.

    They show a large table's layout, so that pandas can read the file itself. Given a path, it
    reads on several cores, in less time than decoding the file here would take.
    """
    try:
        size = path.stat().st_size
        if not _LARGE <= size <= SIZE_LIMIT:
            return None
        with path.open("rb") as file:
            opening = file.read(_OPENING).rpartition(b"\n")[0] + b"\n"
            pieces = []
            for number in range(1, _PIECES + 1):
                file.seek(number * (size - _PIECE) // _PIECES)
                pieces.append(file.read(_PIECE).partition(b"\n")[2])
    except (OSError, ValueError):
        return None  # reading it whole names the cause
    rest = b"".join([*(piece[: piece.rfind(b"\n") + 1] for piece in pieces[:-1]), pieces[-1]])
    lines = opening.split(b"\n")
    # With these, pandas might count the lines above the data differently.
    uneven = any(line.count(b'"') % 2 or b"\r" in line[:-1] for line in lines)
    plain = rest.isascii() and b"\0" not in opening and len(lines) > 200 and not uneven
    return opening + rest if plain else None
