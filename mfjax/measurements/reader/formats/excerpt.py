"""Enough of a large table to learn its layout, so that pandas can read the file itself.

Given a path, pandas reads on several cores, in less time than decoding the file here would take.
"""

from pathlib import Path

_LARGE = 2**23
_OPENING, _PIECE, _PIECES = 2**17, 2**13, 64


def of(path: Path, limit: int) -> bytes | None:
    """Whole lines from a file's start, middle and end, or None unless they are plain ones."""
    try:
        size = path.stat().st_size
        if not _LARGE <= size <= limit:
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
