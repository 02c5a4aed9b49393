"""A campaign on disk: one tire file for each input, and a summary table.

A tire file's comments record what it was fitted from and how well. That is all that resuming needs.
"""

import csv
import hashlib
import io
import os
import warnings
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mfjax import files, replacing, tirefiles
from mfjax.analysis import figures
from mfjax.errors import InputError, Remark, keyword, legible, message_of
from mfjax.fitting import many
from mfjax.fitting.planning.options import Options, Task
from mfjax.fitting.result import FitResult
from mfjax.fitting.summary import checked
from mfjax.measurements.container import Measurements
from mfjax.models.tire import Tire
from mfjax.tirefiles import records

SUMMARY = "summary.csv"
_UNITS = {"fx": "N", "fy": "N", "mz": "Nm", "mx": "Nm", "my": "Nm", "fy_combined": "N"}
_FINGERPRINT, _RMSE, _RESULT, _NOTE = "Fingerprint: ", "RMSE ", "Result: ", "Note: "
_VERDICT, _INPUT, _PLACE, _CHECKSUM = "Verdict on ", "Input: ", "Place: ", "Checksum: "
_OUTPUT = "Written as: "
_EDITED = "the tire was edited after its fit, so it has no verdict; fit it anew with "
_FIGURES = {
    "fy": dict(grip="", within="rad", stiffness="N/rad", B="1/rad", C="", D="N", E=""),
    "fx": dict(grip="", within="", stiffness="N", B="", C="", D="N", E=""),
}
"""By force: the key figures of the summary, with their units."""


@dataclass
class Entry:
    """One input of a campaign, and how its fit has gone so far."""

    source: Path
    output: Path
    place: str
    """A checksum of the way from the folder to the input, which tells inputs of one name apart."""
    fingerprint: str
    """A checksum of the input's content and of the settings."""
    status: str = "waiting"
    """It becomes "fitted", "kept" (from an earlier run), "edited", "unsound" or "failed"."""
    rmse: dict[str, float] = field(default_factory=dict)
    message: str = ""
    remarks: list[str] = field(default_factory=list)
    verdicts: list[str] = field(default_factory=list)
    """For each fitted channel, as in "Fy: good to ±12°"."""
    figures: dict[str, float] = field(default_factory=dict)
    """The key figures, by their heading in the summary."""

    @property
    def has_tire(self) -> bool:
        return self.status not in ("waiting", "failed")


def plan(
    sources: Sequence[Path], folder: Path, settings: str, suffix: str, force: bool
) -> tuple[list[Entry], list[Entry]]:
    """An entry for each input, and one for each tire that earlier runs have left in the folder.

    A tire is kept if it came from the same bytes and settings. With `force`, an edited one is not.
    """
    sources = list({source.resolve(): source for source in sources}.values())
    files.make_folder(folder)
    # To force this would also fit every edited tire anew.
    replacing.require_allowed(folder / SUMMARY, "move or delete it, as the tires give it anew")
    files.require_writable(folder / SUMMARY)
    earlier = [entry for path in sorted(folder.iterdir()) if (entry := _recalled(path))]
    own = {entry.place: entry for entry in earlier if entry.output.suffix == suffix}
    taken = [entry.output.stem for entry in earlier if entry.output.suffix == suffix]
    new = [source for source in sources if _place(source, folder) not in own]
    names = dict(zip(new, _names(new, taken), strict=True))
    entries = []
    for source in sources:
        place, fingerprint = _place(source, folder), _fingerprint(source, settings)
        last = own.get(place)
        if last and last.fingerprint == fingerprint and not (force and last.status == "edited"):
            entries.append(replace(last, source=source))
        else:
            output = last.output if last else folder / (names[source] + suffix)
            entries.append(Entry(source, output, place, fingerprint))
    return entries, earlier


def fit(
    entries: Sequence[Entry],
    read: Callable[[Path], Measurements],
    options: Options,
    advance: Callable[[float], None],
    worded: Callable[[str], str] = str,
) -> Iterator[Entry]:
    """Fit and write the waiting entries, and yield each entry when it is settled.

    `worded` turns a message into the text to keep, with its remedies in the caller's terms.
    """

    def task(entry: Entry) -> Task | InputError:
        try:
            files.require_writable(entry.output)
            data = read(entry.source)
        except InputError as error:
            return error
        entry.remarks = list(map(worded, data.info.get("remarks", [])))
        return Task(data, options)

    waiting = [entry for entry in entries if entry.status == "waiting"]
    for entry in (entry for entry in entries if entry.status != "waiting"):
        entry.message = worded(entry.message)
        yield entry
    results = map(checked, many.stream(map(task, waiting), advance))
    for entry, result in zip(waiting, results, strict=True):
        entry.message = worded(result.message)
        entry.remarks += map(worded, result.remarks)
        try:
            entry.status = _write(entry, result) if result.ok else "failed"
        except InputError as error:
            entry.status, entry.message = "failed", worded(message_of(error))
        yield entry


def write_summary(entries: Sequence[Entry], earlier: Sequence[Entry], folder: Path) -> None:
    """An earlier tire keeps its row unless one of the `entries` stands for it."""
    told = {entry.output for entry in entries if entry.has_tire}
    entries = [*(entry for entry in earlier if entry.output not in told), *entries]
    text = io.StringIO()
    table = csv.writer(text)
    errors = [f"rmse_{key} [{unit}]" for key, unit in _UNITS.items()]
    headings = list(dict.fromkeys(heading for entry in entries for heading in entry.figures))
    table.writerow(
        ["input", "tire", "status", *errors, "message", "remarks", "verdicts", *headings]
    )
    for e in entries:
        tire = e.output.name if e.has_tire else ""
        rmse = (e.rmse.get(key) for key in _UNITS)
        cells = [e.source.name, tire, e.status, *rmse, _without_folders(e), "; ".join(e.remarks)]
        cells += [" | ".join(e.verdicts), *map(e.figures.get, headings)]
        table.writerow(map(files.inert, cells))
    files.write_atomically(folder / SUMMARY, legible(text.getvalue()).encode("utf-8-sig"))


def _without_folders(entry: Entry) -> str:
    """The entry's message for others to read."""
    text = entry.message
    for path in (entry.source, entry.output):
        text = text.replace(str(path), path.name or os.curdir) if len(path.parts) > 1 else text
    return text


def _names(sources: Sequence[Path], taken: list[str]) -> list[str]:
    """Each input's stem. One that is shared or taken gets its folder too, or else a checksum."""
    names = [source.stem for source in sources]
    for longer in (
        lambda path: f"{path.resolve().parent.name}-{path.stem}",
        lambda path: f"{path.name}-{hashlib.sha256(bytes(path.resolve())).hexdigest()[:8]}",
    ):
        uses = Counter(name.casefold() for name in names + taken)
        pairs = zip(sources, names, strict=True)
        names = [name if uses[name.casefold()] == 1 else longer(source) for source, name in pairs]
    return names


def _place(source: Path, folder: Path) -> str:
    """It stays the same when the inputs and the folder move together."""
    way = source.resolve()
    if way.anchor == folder.resolve().anchor:
        way = Path(os.path.relpath(way, folder.resolve()))
    return hashlib.sha256(os.fsencode(way.as_posix())).hexdigest()[:16]


def _fingerprint(source: Path, settings: str) -> str:
    digest = hashlib.sha256(settings.encode(errors="replace"))
    try:
        for path in sorted(source.iterdir()) if source.is_dir() else [source]:
            if path.is_file():
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
    except OSError:
        return ""  # the reader names the cause
    return digest.hexdigest()[:32]


def _recalled(path: Path) -> Entry | None:
    """The entry of a tire that a campaign wrote, or None for any other file."""
    if path.suffix not in (".tir", ".json"):
        return None
    try:
        with warnings.catch_warnings(action="ignore", category=Remark):
            tire = tirefiles.load(path)
        comments = tire.info.get("comments", [])
        (name,), (place,), (fingerprint,) = (
            _after(label, comments) for label in (_INPUT, _PLACE, _FINGERPRINT)
        )
        pairs = (text.split(": ") for text in _after(_RMSE, comments))
        rmse = {key: float(value) for key, value in pairs}
    except ValueError:
        return None
    if _after(_OUTPUT, comments) != [legible(path.name)]:
        return None  # a copy under another name is the user's own
    entry = Entry(Path(name), path, place, fingerprint)
    if _after(_CHECKSUM, comments) != [records.checksum(tire)]:
        return replace(entry, status="edited", message=_EDITED + keyword("force", True))
    entry.status = "unsound" if "unsound" in tire.info else "kept"
    entry.rmse, entry.message = rmse, " ".join(_after(_RESULT, comments))
    entry.remarks, entry.verdicts = _after(_NOTE, comments), _after(_VERDICT, comments)
    entry.figures = _key_figures(tire, rmse)
    return entry


def _key_figures(tire: Tire, channels: Container[str]) -> dict[str, float]:
    table = figures.at_nominal(tire, [name for name in _FIGURES if name in channels])
    return {"fz [N]": table["at"]["fz"]} | {
        f"{name}_{channel}" + f" [{unit}]" * bool(unit): float(table[channel][name])
        for channel, units in _FIGURES.items()
        for name, unit in units.items()
        if channel in table
    }


def _after(label: str, comments: list[str]) -> list[str]:
    return [line.removeprefix(label) for line in comments if line.startswith(label)]


def _write(entry: Entry, result: FitResult) -> str:
    tire, is_unsound = result.tire, "unsound" in result.tire.info
    verdicts = [f"{channel.capitalize()}: {line}" for channel, line in result.trust.items()]
    tire.info["comments"] = [
        _INPUT + legible(entry.source.name or os.curdir),
        _OUTPUT + legible(entry.output.name),
        _PLACE + entry.place,
        _FINGERPRINT + entry.fingerprint,
        _CHECKSUM + records.checksum(tire),
        _RESULT + entry.message,
        *(f"{_RMSE}{key}: {value}" for key, value in result.rmse.items()),
        *(_VERDICT + line for line in verdicts),
        *(_NOTE + note for note in entry.remarks),
    ]
    with replacing.unsound(is_unsound):
        tirefiles.save(tire, entry.output)
    entry.rmse, entry.verdicts = result.rmse, verdicts
    entry.figures = _key_figures(tire, result.rmse)
    return "unsound" if is_unsound else "fitted"
