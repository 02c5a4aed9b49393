"""Tells which source code this process runs, so that a stored program can be tied to it."""

import hashlib
import os
import sys


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_size


def _read() -> tuple[dict[str, tuple[int, int] | None], str]:
    """The stamp of each file, and the checksum of them all."""
    found = os.walk(os.path.dirname(__file__))
    paths = (os.path.join(top, x) for top, _, names in found for x in names if x.endswith(".py"))
    stamps, checksum = {path: _stamp(path) for path in sorted(paths)}, hashlib.sha256()
    for path in filter(stamps.get, stamps):
        with open(path, "rb") as file:
            checksum.update(file.read() + b"\0")
    return stamps, checksum.hexdigest()


_STAMPS, _CHECKSUM = _read()


def checksum() -> str | None:
    """That of all the package's source. It is None if there is none, or if some in use was edited.

    Modules are imported at their first use, so after an edit a process may mix both versions.
    """
    ours = (x for name, x in sys.modules.copy().items() if name.partition(".")[0] == "mfjax")
    paths = [path for module in ours if (path := getattr(module, "__file__", None))]
    return _CHECKSUM if all(_STAMPS.get(x, ()) == _stamp(x) for x in paths) else None
