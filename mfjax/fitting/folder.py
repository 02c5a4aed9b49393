"""A campaign on disk: one tire file for each input or each id of a table, and a summary table.

Each tire file holds a record of what it was fitted from and how well. That is all that resuming
needs. The record has these fields:

- `input` and `output` name the measurements and the tire's file. `id` has a table's id by column.
- `place`, `fingerprint` and `checksum` are checksums of the input's path, of its contents with the
  options, and of the coefficients.
- `message`, `rmse`, `grade`, `grades` and `trust` are those of the `FitResult`.
- `remarks` are those of the reader and of the fit.

A tire's file is named after its input, or after the first 50 characters of its id, with `_` for any
that is unsafe in a name. If two would share a file, a folder's name or a checksum is added. With
more than 100 inputs the summary is renewed after each hundredth of them, so an interrupted run may
list its latest tires as waiting.
"""

import csv
import hashlib
import io
import math
import os
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from mfjax import files, replacing, tirefiles
from mfjax.errors import InputError, Remark, keyword, legible, message_of
from mfjax.fitting import overview
from mfjax.fitting.fit import stream
from mfjax.fitting.overview import Outcome
from mfjax.fitting.planning.options import Options, Task
from mfjax.fitting.quality import friction_bands
from mfjax.fitting.result import FitResult
from mfjax.measurements.container import Measurements
from mfjax.measurements.reader import ids
from mfjax.measurements.reader.ids import Member
from mfjax.tirefiles import records

SUMMARY = "summary.csv"
_EDITED = "the tire was edited after its fit, so it has no verdict; fit it anew with "
_UNSAFE = re.compile(r"[^\w.+-]+")
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)
"""Windows keeps these names for devices, whatever their suffix."""
_LONGEST_NAME = 50
"""So many characters of four bytes each still make a file's name."""
_MOST_SUMMARIES = 100
"""A run renews the summary about this often at most, since each time it writes every row."""


@dataclass
class Entry(Outcome):
    """One input of a campaign, and how its fit has gone so far."""

    source: Path
    output: Path
    place: str
    """A checksum of the way from the folder to the input, which tells inputs of one name apart."""
    fingerprint: str
    """A checksum of the input's content and of the settings."""
    member: Member | None = None
    """Its rows, if it is one tire of a table of many. `source` is then the first file with any."""

    @property
    def has_tire(self) -> bool:
        return self.status not in ("waiting", "failed")

    @property
    def name(self) -> str:
        return ids.name_of(self.id) if self.id else str(self.source)


@dataclass(frozen=True)
class Campaign:
    folder: Path
    entries: list[Entry]
    """One for each input of this run."""
    earlier: list[Entry]
    """One for each tire that earlier runs have left in the folder."""


def of_files(sources: Sequence[Path], folder: Path, settings: str) -> list[Entry]:
    """One entry for each file or folder of measurements."""
    sources = list({source.resolve(): source for source in sources}.values())
    return [Entry(x, folder, _place(x, folder), _fingerprint(x, settings)) for x in sources]


def of_members(members: Sequence[Member], folder: Path, settings: str) -> list[Entry]:
    """One entry for each tire of a table. The same id in another table is another tire."""
    entries, place_of = [], cache(partial(_place, folder=folder))
    for member in members:
        source, texts = member.parts[0][0], ids.as_texts(member.id.values())
        place = hashlib.sha256(ascii((place_of(source), texts)).encode()).hexdigest()[:16]
        digest = hashlib.sha256(settings.encode(errors="replace") + member.checksum())
        id = dict(zip(member.id, texts, strict=True))
        entries.append(Entry(source, folder, place, digest.hexdigest()[:32], member, id=id))
    return entries


def plan(inputs: Sequence[Entry], folder: Path, suffix: str, force: bool) -> Campaign:
    """Decide which inputs to fit, and name their tires.

    A tire is kept if it came from the same data and settings. With `force`, an edited one is not.
    """
    files.make_folder(folder)
    # To force this would also fit every edited tire anew.
    replacing.require_allowed(folder / SUMMARY, "move or delete it, as the tires give it anew")
    files.require_writable(folder / SUMMARY)
    earlier = [entry for path in sorted(folder.iterdir()) if (entry := _recalled(path))]
    own = {entry.place: entry for entry in earlier if entry.output.suffix == suffix}
    taken = [entry.output.stem for entry in earlier if entry.output.suffix == suffix]
    names = iter(_names([entry for entry in inputs if entry.place not in own], taken))
    entries = []
    for new in inputs:
        last = own.get(new.place)
        if last and last.fingerprint == new.fingerprint and not (force and last.status == "edited"):
            entries.append(replace(last, source=new.source, id=new.id))
        else:
            output = last.output if last else folder / (next(names) + suffix)
            entries.append(replace(new, output=output))
    return Campaign(folder, entries, earlier)


def fit(
    campaign: Campaign,
    read: Callable[[Entry], Measurements],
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
            data = read(entry)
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
    results = stream(map(task, waiting), advance, total=len(waiting))
    for done, (entry, result) in enumerate(zip(waiting, results, strict=True), 1):
        try:
            entry.take(result, worded)
            if result.ok:
                _write(entry, result)
        except InputError as error:
            entry.status, entry.message = "failed", worded(message_of(error))
            entry.rmse, entry.grades, entry.trust, entry.figures = {}, {}, {}, {}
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
    table = {
        "input": [entry.source.name for entry in entries],
        "tire": [entry.output.name if entry.has_tire else "" for entry in entries],
        **overview.columns(entries, blank=None),
        "message": list(map(_without_folders, entries)),
    }
    table = overview.id_columns(entries, table) | table
    text = io.StringIO()
    rows = (table, *zip(*table.values(), strict=True))
    csv.writer(text).writerows(map(files.inert, row) for row in rows)
    files.write_atomically(campaign.folder / SUMMARY, legible(text.getvalue()).encode("utf-8-sig"))


def _without_folders(entry: Entry) -> str:
    """The entry's message for others to read."""
    text = entry.message
    others = [path for path, _, _ in entry.member.parts] if entry.member else []
    for path in (entry.source, *others, entry.output):
        text = text.replace(str(path), path.name or os.curdir) if len(path.parts) > 1 else text
    return text


def _names(entries: Sequence[Entry], taken: list[str]) -> list[str]:
    """The stem of each entry's file. One that is shared or taken gives way to a longer one."""
    choices = list(map(_choices, entries))
    names = [own[0] for own in choices]
    for longer in (1, 2):
        uses = Counter(map(_folded, names + taken))
        pairs = zip(names, choices, strict=True)
        names = [name if uses[_folded(name)] == 1 else own[longer] for name, own in pairs]
    return names


def _choices(entry: Entry) -> tuple[str, str, str]:
    """An input's stem, then with its folder, and then with a checksum. An id gets checksums."""
    if not entry.id:
        path, whole = entry.source, entry.source.resolve()
        checksum = hashlib.sha256(bytes(whole)).hexdigest()[:8]
        return path.stem, f"{whole.parent.name}-{path.stem}", f"{path.name}-{checksum}"
    name = _UNSAFE.sub("_", "_".join(entry.id.values()))
    # A leading dot would hide the file, and a leading dash would pass for a flag.
    name = re.sub(r"^[.+-]+", "_", name)[:_LONGEST_NAME]
    name = f"_{name}" if _DEVICE.match(name) else name
    return name, f"{name}-{entry.place[:8]}", f"{name}-{entry.place}"


def _folded(name: str) -> str:
    """Names that agree in this form are one file on some systems."""
    return unicodedata.normalize("NFC", name).casefold()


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
            tire = tirefiles.load_single(path)
        record = tire.info["campaign"]
        if record["output"] != legible(path.name):
            return None  # a copy under another name is the user's own
        entry = Entry(Path(record["input"]), path, str(record["place"]), record["fingerprint"])
        entry.id = {name: str(x) for name, x in dict(record.get("id", {})).items()}
        if record["checksum"] != records.checksum(tire):
            return replace(entry, status="edited", message=_EDITED + keyword("force", True))
        entry.status = "unsound" if record["grade"] == "unsound" else "kept"
        entry.message, entry.remarks = str(record["message"]), list(map(str, record["remarks"]))
        entry.rmse = {key: float(x) for key, x in dict(record["rmse"]).items()}
        entry.trust = dict(record["trust"])
        entry.grades = {channel: record["grades"][channel] for channel in entry.trust}
    except (KeyError, TypeError, ValueError):  # it is no tire, or its record is absent or damaged
        return None
    entry.figures = overview.key_figures(tire, entry.rmse)
    return entry


def _write(entry: Entry, result: FitResult) -> None:
    """Save the tire with its record."""
    tire = result.tire
    friction_bands.keep(result)
    tire.info["campaign"] = {
        "input": legible(entry.source.name or os.curdir),
        "output": legible(entry.output.name),
        "place": entry.place,
        "fingerprint": entry.fingerprint,
        "checksum": records.checksum(tire),
        "message": entry.message,
        "rmse": entry.rmse,
        "grade": result.grade,
        "grades": result.grades,
        "trust": result.trust,
        "remarks": entry.remarks,
    }
    if entry.id:
        tire.info["name"], tire.info["campaign"]["id"] = entry.name, entry.id
    with replacing.unsound(entry.status == "unsound"):
        tirefiles.save(tire, entry.output)
