"""A campaign on disk: one tire file for each input, and a summary table.

A tire file's comments record what it was fitted from and how well. That is all that resuming needs.
"""

import csv
import hashlib
import io
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mfjax import files, tirefiles
from mfjax.analysis import figures
from mfjax.errors import InputError, legible
from mfjax.fitting import many
from mfjax.fitting.planning.options import Options
from mfjax.fitting.planning.task import Task
from mfjax.fitting.result import FitResult
from mfjax.fitting.summary import checked
from mfjax.measurements.container import Measurements
from mfjax.models.tire import Tire

SUMMARY = "summary.csv"
_UNITS = {"fx": "N", "fy": "N", "mz": "Nm", "mx": "Nm", "my": "Nm", "fy_combined": "N"}
_FINGERPRINT, _RMSE, _RESULT, _NOTE = "Fingerprint: ", "RMSE ", "Result: ", "Note: "
_VERDICT = "Verdict on "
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
    fingerprint: str = ""
    status: str = "waiting"
    """It becomes "fitted", "kept" (from an earlier run) or "failed"."""
    rmse: dict[str, float] = field(default_factory=dict)
    message: str = ""
    remarks: list[str] = field(default_factory=list)
    verdicts: list[str] = field(default_factory=list)
    """For each fitted channel, as in "Fy: good to ±12°"."""
    figures: dict[str, float] = field(default_factory=dict)
    """The key figures, by their heading in the summary."""


def plan(sources: Sequence[Path], folder: Path, settings: str, suffix: str) -> list[Entry]:
    """An entry for each input. It is kept if its tire came from the same bytes and settings."""
    sources = list({source.resolve(): source for source in sources}.values())
    entries = [
        Entry(s, folder / (name + suffix)) for s, name in zip(sources, _names(sources), strict=True)
    ]
    outputs = {path.resolve() for path in (folder / SUMMARY, *(e.output for e in entries))}
    if clash := [source for source in sources if source.resolve() in outputs]:
        raise InputError(f"{clash[0]}: an input would be overwritten; choose another folder")
    files.make_folder(folder)
    files.require_writable(folder / SUMMARY)
    for entry in entries:
        entry.fingerprint = _fingerprint(entry.source, settings)
        _recall(entry)
    return entries


def fit(
    entries: Sequence[Entry],
    read: Callable[[Path], Measurements],
    options: Options,
    advance: Callable[[float], None],
    worded: Callable[[str], str] = str,
) -> Iterator[Entry]:
    """Fit and write the waiting entries, and yield each when it is settled.

    `worded` turns a message into the text to keep, with its remedies in the caller's terms.
    """

    def task(entry: Entry) -> Task | InputError:
        try:
            data = read(entry.source)
        except InputError as error:
            return error
        entry.remarks = list(map(worded, data.info.get("remarks", [])))
        return Task(data, options)

    waiting = [entry for entry in entries if entry.status == "waiting"]
    results = map(checked, many.stream(map(task, waiting), advance))
    for entry, result in zip(waiting, results, strict=True):
        entry.message = worded(result.message)
        entry.remarks += map(worded, result.remarks)
        entry.status = _write(entry, result) if result.ok else "failed"
        yield entry


def write_summary(entries: Sequence[Entry], folder: Path) -> None:
    text = io.StringIO()
    table = csv.writer(text)
    errors = [f"rmse_{key} [{unit}]" for key, unit in _UNITS.items()]
    headings = list(dict.fromkeys(heading for entry in entries for heading in entry.figures))
    table.writerow(
        ["input", "tire", "status", *errors, "message", "remarks", "verdicts", *headings]
    )
    for e in entries:
        tire = e.output.name if e.status in ("fitted", "kept") else ""
        rmse = (e.rmse.get(key) for key in _UNITS)
        cells = [str(e.source), tire, e.status, *rmse, e.message, "; ".join(e.remarks)]
        cells += [" | ".join(e.verdicts), *map(e.figures.get, headings)]
        table.writerow(map(files.inert, cells))
    files.write_atomically(folder / SUMMARY, legible(text.getvalue()).encode("utf-8-sig"))


def _names(sources: Sequence[Path]) -> list[str]:
    """Each input's stem. Inputs that share one are told apart by folder, or else by their path."""
    names = [source.stem for source in sources]
    for longer in (
        lambda path: f"{path.resolve().parent.name}-{path.stem}",
        lambda path: f"{path.name}-{hashlib.sha256(bytes(path.resolve())).hexdigest()[:8]}",
    ):
        uses = Counter(name.casefold() for name in names)
        pairs = zip(sources, names, strict=True)
        names = [name if uses[name.casefold()] == 1 else longer(source) for source, name in pairs]
    return names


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


def _recall(entry: Entry) -> None:
    try:
        tire = tirefiles.load(entry.output)
        comments = tire.info["comments"]
        if _FINGERPRINT + entry.fingerprint not in comments:
            return
        pairs = (text.split(": ") for text in _after(_RMSE, comments))
        entry.rmse = {key: float(value) for key, value in pairs}
    except ValueError:  # no such tire yet, or a damaged one
        return
    entry.status, entry.message = "kept", " ".join(_after(_RESULT, comments))
    entry.remarks, entry.verdicts = _after(_NOTE, comments), _after(_VERDICT, comments)
    entry.figures = _key_figures(tire, entry.rmse)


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
    entry.rmse, entry.figures = result.rmse, _key_figures(result.tire, result.rmse)
    entry.verdicts = [f"{channel.capitalize()}: {line}" for channel, line in result.trust.items()]
    result.tire.info["comments"] = [
        _FINGERPRINT + entry.fingerprint,
        _RESULT + entry.message,
        *(f"{_RMSE}{key}: {value}" for key, value in entry.rmse.items()),
        *(_VERDICT + line for line in entry.verdicts),
        *(_NOTE + note for note in entry.remarks),
    ]
    try:
        tirefiles.save(result.tire, entry.output)
    except InputError as error:
        entry.message = str(error)
        return "failed"
    return "fitted"
