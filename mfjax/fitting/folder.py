"""A campaign on disk: one tire file for each input, and a summary table.

Each tire file holds a record of what it was fitted from and how well. That is all that resuming
needs.
"""

import csv
import hashlib
import io
import math
import os
import warnings
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from mfjax import files, replacing, tirefiles
from mfjax.analysis import figures
from mfjax.errors import InputError, Remark, keyword, legible, message_of
from mfjax.fitting.fit import stream
from mfjax.fitting.planning.options import Options, Task
from mfjax.fitting.quality import friction_bands
from mfjax.fitting.result import FitResult
from mfjax.measurements.container import Measurements
from mfjax.models.tire import Tire
from mfjax.tirefiles import records

SUMMARY = "summary.csv"
_UNITS = {"fx": "N", "fy": "N", "mz": "Nm", "mx": "Nm", "my": "Nm", "fy_combined": "N"}
_EDITED = "the tire was edited after its fit, so it has no verdict; fit it anew with "
_FIGURES = {
    "fy": dict(grip="", within="rad", stiffness="N/rad", B="1/rad", C="", D="N", E=""),
    "fx": dict(grip="", within="", stiffness="N", B="", C="", D="N", E=""),
}
"""By force: the key figures of the summary, with their units."""
_MOST_SUMMARIES = 100
"""A run renews the summary about this often at most, since each time it writes every row."""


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
    grades: dict[str, str] = field(default_factory=dict)
    """By fitted channel: "good", "rough" or "unsound"."""
    trust: dict[str, str] = field(default_factory=dict)
    """By fitted channel: the verdict in words, as in "good to ±12°"."""
    figures: dict[str, float] = field(default_factory=dict)
    """The key figures, by their heading in the summary."""

    @property
    def has_tire(self) -> bool:
        return self.status not in ("waiting", "failed")

    def verdict(self, channel: str) -> str:
        return f"{channel.capitalize()}: {self.trust[channel]}"


@dataclass(frozen=True)
class Campaign:
    folder: Path
    entries: list[Entry]
    """One for each input of this run."""
    earlier: list[Entry]
    """One for each tire that earlier runs have left in the folder."""


def plan(
    sources: Sequence[Path], folder: Path, settings: str, suffix: str, force: bool
) -> Campaign:
    """Decide which inputs to fit, and name their tires.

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
    return Campaign(folder, entries, earlier)


def fit(
    campaign: Campaign,
    read: Callable[[Path], Measurements],
    options: Options,
    advance: Callable[[float], None],
    worded: Callable[[str], str] = str,
) -> Iterator[Entry]:
    """Fit and write the waiting entries, and yield each entry when it is settled.

    The summary is renewed as the tires are written, since the process may be ended at any time.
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

    waiting = [entry for entry in campaign.entries if entry.status == "waiting"]
    for entry in (entry for entry in campaign.entries if entry.status != "waiting"):
        entry.message = worded(entry.message)
        yield entry
    _write_summary(campaign)
    interval = math.ceil(len(waiting) / _MOST_SUMMARIES)
    results = stream(map(task, waiting), advance)
    for done, (entry, result) in enumerate(zip(waiting, results, strict=True), 1):
        entry.message = worded(result.message)
        entry.remarks += map(worded, result.remarks)
        try:
            entry.status = _write(entry, result) if result.ok else "failed"
        except InputError as error:
            entry.status, entry.message = "failed", worded(message_of(error))
        if done == len(waiting):
            _write_summary(campaign)
        elif done % interval == 0:
            # A spreadsheet may hold the file for a while, which is no reason to stop fitting.
            with suppress(InputError):
                _write_summary(campaign)
        yield entry


def _write_summary(campaign: Campaign) -> None:
    """An earlier tire keeps its row unless an input of this run stands for it."""
    told = {entry.output for entry in campaign.entries if entry.has_tire}
    entries = [entry for entry in campaign.earlier if entry.output not in told] + campaign.entries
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
        cells += [" | ".join(map(e.verdict, e.trust)), *map(e.figures.get, headings)]
        table.writerow(map(files.inert, cells))
    files.write_atomically(campaign.folder / SUMMARY, legible(text.getvalue()).encode("utf-8-sig"))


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
        record = tire.info["campaign"]
        if record["output"] != legible(path.name):
            return None  # a copy under another name is the user's own
        entry = Entry(Path(record["input"]), path, str(record["place"]), record["fingerprint"])
        if record["checksum"] != records.checksum(tire):
            return replace(entry, status="edited", message=_EDITED + keyword("force", True))
        entry.status = "unsound" if record["grade"] == "unsound" else "kept"
        entry.message, entry.remarks = str(record["message"]), list(map(str, record["remarks"]))
        entry.rmse = {key: float(x) for key, x in dict(record["rmse"]).items()}
        entry.trust = dict(record["trust"])
        entry.grades = {channel: record["grades"][channel] for channel in entry.trust}
    except (KeyError, TypeError, ValueError):  # it is no tire, or its record is absent or damaged
        return None
    entry.figures = _key_figures(tire, entry.rmse)
    return entry


def _key_figures(tire: Tire, channels: Container[str]) -> dict[str, float]:
    table = figures.at_nominal(tire, [name for name in _FIGURES if name in channels])
    return {"fz [N]": table["at"]["fz"]} | {
        f"{name}_{channel}" + f" [{unit}]" * bool(unit): float(table[channel][name])
        for channel, units in _FIGURES.items()
        for name, unit in units.items()
        if channel in table
    }


def _write(entry: Entry, result: FitResult) -> str:
    """Save the tire with its record, and return the entry's status."""
    tire, is_unsound = result.tire, result.grade == "unsound"
    rmse = {key: x for key, x in result.rmse.items() if math.isfinite(x)}
    friction_bands.keep(result)
    tire.info["campaign"] = {
        "input": legible(entry.source.name or os.curdir),
        "output": legible(entry.output.name),
        "place": entry.place,
        "fingerprint": entry.fingerprint,
        "checksum": records.checksum(tire),
        "message": entry.message,
        "rmse": rmse,
        "grade": result.grade,
        "grades": result.grades,
        "trust": result.trust,
        "remarks": entry.remarks,
    }
    with replacing.unsound(is_unsound):
        tirefiles.save(tire, entry.output)
    entry.rmse, entry.grades, entry.trust = rmse, dict(result.grades), dict(result.trust)
    entry.figures = _key_figures(tire, rmse)
    return "unsound" if is_unsound else "fitted"
