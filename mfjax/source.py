"""Tells which source code this process runs, so that a stored program can be tied to it."""

import functools
import hashlib
import os
from pathlib import Path

_ROOT = Path(__file__).parent


def _stamps() -> list[tuple[str, int, int]]:
    paths = (os.path.join(top, name) for top, _, names in os.walk(_ROOT) for name in names)
    stats = ((path, os.stat(path)) for path in sorted(paths) if path.endswith(".py"))
    return [(path, stat.st_mtime_ns, stat.st_size) for path, stat in stats]


_AT_IMPORT = _stamps()


@functools.cache
def _checksum() -> str:
    return hashlib.sha256(
        b"\0".join(Path(path).read_bytes() for path, *_ in _AT_IMPORT)
    ).hexdigest()


def checksum() -> str | None:
    """That of all the package's source. It is None if there is none, or if it has been edited.

    Modules are imported at their first use, so after an edit a process may mix both versions.
    """
    own = _checksum()
    return own if _AT_IMPORT and _stamps() == _AT_IMPORT else None
