"""Reads and writes tire files."""

from pathlib import Path

from mfjax import files
from mfjax.errors import InputError, call, legible, remark
from mfjax.models import marks
from mfjax.models.ranges import nominal_temperature
from mfjax.models.registry import model_type
from mfjax.models.tire import Tire, has_corrections, require_single, shown_marks, with_info
from mfjax.tirefiles import mat_files, records, tir_reader, tir_writer
from mfjax.units import ZEROS

SIZE_LIMIT = 16 * 2**20
_WRITERS = {".tir": tir_writer.write, ".json": records.write_json, ".mat": mat_files.write}


def load(path: files.PathLike) -> Tire:
    """Read a tire of any model from a .tir, .json or .mat file.

    Values are converted to SI units. Keys and tables that the model does not use are kept in
    `tire.info`, and `save` writes them back.

    Args:
        path: The file. A text file with another suffix is read as JSON or as a .tir file.

    Returns:
        The tire.

    Raises:
        InputError: The file is damaged, is of an unknown model, or gives no force.
    """
    path = Path(path)
    content, suffix = files.read_bytes(path, SIZE_LIMIT), path.suffix.lower()
    text = "" if suffix == ".mat" else files.decode(content, path)
    with files.blaming(path):
        if suffix == ".mat":
            return mat_files.read(content, legible(path.name))
        is_json = suffix == ".json" or (suffix != ".tir" and text.lstrip().startswith("{"))
        return (records.read_json if is_json else tir_reader.read)(text, legible(path.name))


def save(tire: Tire, path: files.PathLike, *, like: Tire | None = None) -> None:
    """Write one tire as it is. `mfjax.save` describes the arguments."""
    path = Path(path)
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
