"""`mfjax fit --each`."""

import sys
from collections import Counter
from pathlib import Path

from mfjax.cli.options import Reader
from mfjax.cli.wording import as_flags
from mfjax.errors import InputError
from mfjax.fitting import folder, progress
from mfjax.fitting.planning.options import Options
from mfjax.tirefiles import suffix_for


def run(sources: list[Path], output: Path, options: Options, read: Reader, force: bool) -> None:
    # Options left at their defaults stay out, so that adding one spoils no fingerprint.
    given = {**options.stated(), **vars(read.options), "selection": read.selection}
    settings = {name: value for name, value in given.items() if value or name == "plausible"}
    if options.initial is not None:
        settings["initial"] = options.choices.values
    stated = repr(sorted(settings.items()))
    campaign = folder.plan(sources, output, stated, suffix_for(options.model), force)
    entries = campaign.entries
    waiting = sum(entry.status == "waiting" for entry in entries)
    with progress.bar(waiting > 0) as report:
        for entry in folder.fit(campaign, read, options, progress.of(waiting, report), as_flags):
            if entry.status in ("failed", "edited"):
                reason = entry.message.removeprefix(f"{entry.source}: ")
                print(f"{entry.status}: {entry.source}: {reason}", file=sys.stderr)
    for entry in entries:
        for channel, grade in entry.grades.items():
            if grade != "good":
                print(f"{entry.source}: {entry.verdict(channel)}")
    counts = Counter(entry.status for entry in entries)
    noted = sum(bool(entry.remarks) for entry in entries)
    rare = "".join(f"{counts[x]} {x}, " for x in ("unsound", "edited") if counts[x])
    print(
        f"{counts['fitted']} fitted, {counts['kept']} kept from an earlier run, {rare}"
        f"{counts['failed']} failed, {noted} with remarks. See {output / folder.SUMMARY}"
    )
    if lacking := counts["failed"] + counts["unsound"]:
        raise InputError(f"{lacking} of {len(entries)} inputs gave no sound tire")
