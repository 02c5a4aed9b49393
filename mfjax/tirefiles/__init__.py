"""Tires to and from files."""

from pathlib import Path

from mfjax import files
from mfjax.errors import InputError
from mfjax.models.tire import Tire
from mfjax.tirefiles import tir_reader, tir_writer

SIZE_LIMIT = 16 * 2**20
_WRITERS = {".tir": tir_writer.write}


def load(path: files.PathLike) -> Tire:
    """Read an MF 5.2, PAC2002, 6.1 or 6.2 tire from a .tir file, converted to SI.

    Keys and tables that the model does not use are kept in `tire.info`, and `save` writes them
    back. Raises `InputError` if the file is damaged, of another model, or gives no force.
    """
    path = Path(path)
    text = files.decode(files.read_bytes(path, SIZE_LIMIT), path)
    with files.blaming(path):
        return tir_reader.read(text, path.name)


def save(tire: Tire, path: files.PathLike, *, like: Tire | None = None) -> None:
    """Write a tire as .tir, in SI and with every digit. The file appears whole or not at all.

    `like` lends its `info` to a tire that lost its own in a JAX transformation.
    """
    path = Path(path)
    require_saveable(path)
    if tire.shape:
        raise InputError(f"{path}: a file holds one tire, not a batch of shape {tire.shape}")
    with files.blaming(path):
        content = _WRITERS[path.suffix.lower()](tire, (tire if like is None else like).info)
    files.write_atomically(path, content)


def require_saveable(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: a tire file's name must end in {' or '.join(_WRITERS)}")
    files.require_writable(path)
