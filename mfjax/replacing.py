"""Which files a command may replace: only its own earlier output of the same kind.

No format can tell that by itself, as a cleaned table looks like a measured one, and an edited tire
like a fitted one. So each file that a command writes gets a receipt in the user's state folder. A
receipt holds only checksums, of the file's place, its content and the kind of output.

The rule acts in `files.require_writable`, which every write passes. It is idle in a Python program.
"""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mfjax.errors import InputError, keyword

_READ_FROM_FOLDERS = (".csv", ".mat")
"""Outputs that the reader of a folder of measurements would take in."""


@dataclass(frozen=True)
class _Claim:
    command: str
    kind: str
    inputs: tuple[Path, ...]
    force: bool
    edits: Path | None
    is_unsound: bool = False


_claim: ContextVar[_Claim | None] = ContextVar("claim", default=None)


def begin(
    command: str,
    inputs: Iterable[Path | None],
    force: bool,
    *,
    kind: object = "",
    edits: Path | None = None,
) -> None:
    """Put all later writes of this context under the rule.

    Args:
        command: The name of the command, as messages show it.
        inputs: The files and folders that it reads. They are spared even if it wrote them.
        force: Whether it may replace any file.
        kind: Anything that tells this output from the command's others.
        edits: A file that it changes in place. That does not make the file its own.
    """
    _claim.set(_Claim(command, f"{command} {kind!r}", tuple(filter(None, inputs)), force, edits))


def unsound(is_unsound: bool) -> AbstractContextManager[None]:
    """Mark the outputs of an unsound fit. Any fit replaces them, but they replace no sound one."""
    return changed(is_unsound=is_unsound)


@contextmanager
def changed(**fields: Any) -> Iterator[None]:
    """Change the claim for a block, as when a `kind` tells some outputs from the others."""
    claim = _claim.get()
    token = _claim.set(claim and replace(claim, **fields))
    try:
        yield
    finally:
        _claim.reset(token)


def require_allowed(path: Path, remedy: str = "") -> None:
    claim = _claim.get()
    if claim and not claim.force and (objection := _objection(claim, path)):
        usual = "choose another name, or replace it with " + keyword("force", True)
        raise InputError(f"{path}: {objection}; " + (remedy or usual))


def record(path: Path, content: bytes) -> None:
    """Keep the receipt of a write. If that fails, the next run merely spares the file."""
    if (claim := _claim.get()) and not _is_same(path, claim.edits):
        with suppress(OSError, RuntimeError):
            receipt = _receipt(path)
            receipt.parent.mkdir(parents=True, exist_ok=True)
            grade = "unsound" if claim.is_unsound else "sound"
            receipt.write_text(f"{_checksum(claim.kind.encode())} {_checksum(content)} {grade}")


def _objection(claim: _Claim, path: Path) -> str | None:
    if not os.path.exists(path) or not path.stat().st_size:
        return None
    if not path.stat().st_mode & stat.S_IWUSR:
        return "it is write-protected"
    if _is_same(path, claim.edits):
        return None
    places = [path, *[path.resolve().parent] * (path.suffix.lower() in _READ_FROM_FOLDERS)]
    if any(_is_same(place, source) for place in places for source in claim.inputs):
        return "it is an input of this command, and would be overwritten"
    try:
        kind, content, grade = _receipt(path).read_text().split()
        is_own = kind == _checksum(claim.kind.encode())
        is_unchanged = is_own and content == _checksum(path.read_bytes())
    except (OSError, RuntimeError, ValueError):  # RuntimeError: the user has no home folder
        is_own = False
    if not is_own:
        return f"it exists, and is not known as such an output of mfjax {claim.command}"
    if not is_unchanged:
        return f"it was changed after mfjax {claim.command} wrote it"
    if claim.is_unsound and grade == "sound":
        return "it is kept, as it comes from a better fit than this unsound one"
    return None


def _is_same(path: Path, other: Path | None) -> bool:
    """Whether two names mean one existing file, also through a link or in another letter case."""
    return other is not None and all(map(os.path.exists, (path, other))) and path.samefile(other)


def _receipt(path: Path) -> Path:
    root = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    return root / "mfjax" / _checksum(os.fsencode(path.resolve()))


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
