"""Reads and writes tire files."""

import json
from pathlib import Path

from mfjax import files
from mfjax.errors import InputError, call, legible, remark
from mfjax.models import marks
from mfjax.models.ranges import nominal_temperature
from mfjax.models.registry import model_type
from mfjax.models.tire import Tire, has_corrections, require_single, shown_marks, with_info
from mfjax.tirefiles import batches, mat_files, other_keys, records, tir_reader, tir_writer
from mfjax.units import ZEROS

SIZE_LIMIT = 16 * 2**20
BATCH_LIMIT = 256 * 2**20
"""The limit of the formats that can hold a batch."""
_WRITERS = {".tir": tir_writer.write, ".json": records.write_json, ".mat": mat_files.write}
_BATCH_WRITERS = {".json": batches.write_json, ".mat": mat_files.write}


def load(path: files.PathLike, *, encoding: str | None = None) -> Tire:
    """Read a tire of any model, or a batch of tires, from a .tir, .json or .mat file.

    Values are converted to SI units. Keys and tables that the model does not use are kept in
    `tire.info`, and `save` writes them back.

    Args:
        path: The file. A text file with another suffix is read as JSON or as a .tir file.
        encoding: The code page of its names and comments, such as "gbk", if it is neither Unicode
            nor Western.

    Returns:
        The tire, or the batch in the shape in which it was saved.

    Raises:
        InputError: The file is damaged, is of an unknown model, or gives no force.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    content = files.read_bytes(path, BATCH_LIMIT if suffix in _BATCH_WRITERS else SIZE_LIMIT)
    name = legible(path.name)
    text = "" if suffix == ".mat" else files.decode(content, path, encoding)
    with files.blaming(path):
        if suffix == ".mat":
            tire = mat_files.read(path, content, name)
        elif suffix != ".json" and (suffix == ".tir" or not text.lstrip().startswith("{")):
            tire = tir_reader.read(text, name)
        elif (
            isinstance(record := records.loads(text), dict)
            and record.get("format") == batches.FORMAT
        ):
            tire = batches.batch_from(record, record.get("info") or {}, name)
        else:
            tire = records.from_json(record, name)
    in_doubt = not encoding and suffix != ".mat" and not files.is_unicode(text, content)
    if in_doubt and files.is_garbled(json.dumps(tire.info, ensure_ascii=False, default=str)):
        remark(f"{name}: its names or comments are garbled; " + files.ENCODING_ADVICE)
    if other_keys.is_for_chrono(tire):
        remark(
            f"{name} was exported for Chrono, so it may have lost its terms for camber and "
            "pressure; for any other use, start from the original tire"
        )
    return tire


def load_single(path: files.PathLike, encoding: str | None = None) -> Tire:
    """Like `load`, for a command that has no use for a batch."""
    tire = load(path, encoding=encoding)
    if tire.shape:
        raise InputError(
            f"{path}: it holds a batch of shape {tire.shape}, and one tire is needed here; save "
            f"one in Python, as in mfjax.save(batch{[0] * len(tire.shape)}, 'one.json')"
        )
    return tire


def save(tire: Tire, path: files.PathLike, *, like: Tire | None = None) -> None:
    """Write a tire or a batch as it is. `mfjax.save` describes the arguments."""
    path = Path(path)
    if isinstance(tire, Tire) and tire.shape:
        _save_batch(
            Tire(tire._structure, tire._values, (tire if like is None else like).info), path
        )
        return
    with files.blaming(path):
        tire = to_be_saved(tire, like)
    require_saveable(path, tire.model)
    with files.blaming(path):
        content = _WRITERS[path.suffix.lower()](tire)
    files.write_atomically(path, content)
    if path.suffix.lower() != ".json":
        remark_on_temperature(tire, "other programs ignore the temperature terms, and see")
        if has_corrections(tire):
            remark("other programs ignore the corrections, and see the standard tire")


def _save_batch(batch: Tire, path: Path) -> None:
    if path.suffix.lower() not in _BATCH_WRITERS:
        raise InputError(
            f"{path}: a .tir file holds one tire, not a batch; save the batch as .json or .mat, "
            "or each tire in a file of its own"
        )
    files.require_writable(path)
    with files.blaming(path):
        records.require_info(batch.info)
        content = _BATCH_WRITERS[path.suffix.lower()](batch)
        if len(content) > BATCH_LIMIT:
            raise InputError(
                f"the file would be larger than the limit of {BATCH_LIMIT // 2**20} MiB; "
                "save the batch in parts"
            )
    files.write_atomically(path, content)


def to_be_saved(tire: Tire, like: Tire | None) -> Tire:
    """One tire, with the `info` of `like` if that is given. The marks that it has stay its own."""
    require_single(tire, "save")
    if tire.info.get("side") != marks.side(tire):
        raise InputError('info["side"] only shows the side; set it with ' + call("mfjax.edit"))
    if like is not None:
        own = shown_marks(Tire(tire._structure, tire._values, like.info))
        tire = with_info(tire, like.info | own)
    if records.BANDS in tire.info.get("keys", {}) and not records.bands_of(tire):
        tire = without_bands(tire)
    return tire


def without_bands(tire: Tire) -> Tire:
    keys = {name: x for name, x in tire.info.get("keys", {}).items() if name != records.BANDS}
    return with_info(tire, tire.info | {"keys": keys})


def remark_on_temperature(tire: Tire, lead: str) -> None:
    """Say that a tire with temperature terms is taken at its reference, after the words `lead`."""
    if reference := nominal_temperature(tire):
        remark(
            f"{lead} the tire at {reference - ZEROS['°C']:.3g} °C; for a plain tire at another "
            "temperature, see " + call("tire.at_temperature")
        )


def suffix_for(model: str) -> str:
    return ".tir" if model in tir_writer.FORMATS else ".json"


def require_saveable(path: Path, model: str) -> None:
    model_type(model)
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: a tire file's name must end in {', '.join(_WRITERS)}")
    if path.suffix.lower() == ".tir" and suffix_for(model) != ".tir":
        raise InputError(f"{path}: .tir has no {model} model; save it as .json, or convert it")
    files.require_writable(path)
