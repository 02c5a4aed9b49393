"""`mfjax fit`."""

import json
import os
import re
import shlex
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import mfjax
from mfjax import replacing
from mfjax.cli import options
from mfjax.cli.fit import configuration, summary
from mfjax.cli.wording import as_flags, throughout
from mfjax.errors import InputError, remark
from mfjax.files import make_folder
from mfjax.fitting import fleet, folder, progress
from mfjax.fitting.arguments import changed
from mfjax.fitting.fit import run
from mfjax.fitting.planning.options import Options, Task
from mfjax.fitting.quality.confidence import require_samples
from mfjax.measurements.reader import ids, reading
from mfjax.tirefiles import records, require_saveable, suffix_for
from mfjax.views.labels import Signs
from mfjax.views.report import contents
from mfjax.views.report.page import require_page, write_page

_ON_BY_DEFAULT = ("plausible", "corrections")
_SAMPLES = "sample-" + "[0-9]" * 6 + ".*"


@options.with_reader
@configuration.with_flags
def command(
    read: options.Reader,
    files: Annotated[
        list[Path] | None, typer.Argument(help="Measurements of one tire: files or folders.")
    ] = None,
    output: Annotated[
        Path | None,
        options.output(help="The .tir, .json or .mat to write; with --each or --by, a folder."),
    ] = None,
    example: Annotated[bool, typer.Option("--example", help="Fit synthetic data.")] = False,
    each: Annotated[
        bool, typer.Option("--each", help="Fit one tire to each input; resumes if run again.")
    ] = False,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Fit one tire to each id in this column; resumes too."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Write a page that validates the fit.")
    ] = None,
    details: Annotated[
        bool, typer.Option("--details", help="Print the tables of errors and coefficients too.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the report's figures in place of the table.")
    ] = False,
    bootstrap: Annotated[
        int | None, typer.Option(metavar="N", help="Write N sampled tires to OUTPUT-samples/.")
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE.toml", help="Initial tire, free names, weights, loss and more."),
    ] = None,
    *,
    name: Annotated[str | None, typer.Option(help="The tire's name, to keep in its file.")] = None,
    rim: Annotated[str | None, typer.Option(help="Its rim, likewise.")] = None,
    bound: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=LOW:HIGH", help="A coefficient's bounds, as in PCY1=1:3."),
    ] = None,
    plot_axes: options.PlotAxes = "iso",
    force: options.Force = False,
    **flags: Any,
) -> None:
    """Fit a Magic Formula tire to measurements. No starting values are needed."""
    if bool(files) == example:
        raise InputError("name either measurement files or --example")
    bounds = options.spans("--bound", bound)
    settings, in_file = configuration.options(config, flags, bounds, read.encoding)
    model = settings.model
    inputs = [*(files or []), config, in_file.get("initial")]
    many = ["--each"] * each + ["--by"] * bool(by)
    replacing.begin(" ".join(["fit", *many, *["--example"] * example]), inputs, force)
    if many:
        if each and by:
            raise InputError("give --each for a tire in each file, or --by for a table of tires")
        if not files or output is None or output.suffix.lower() in (".tir", ".json", ".mat"):
            raise InputError(f"{many[0]} needs measurement files and a folder, as in -o tires")
        if name or rim or report or details or as_json or bootstrap:
            raise InputError(
                f"--name, --rim, --report, --details, --json and --bootstrap are not for {many[0]}"
            )
        _fit_each(files, by, output, settings, read, force)
        return
    if output is None and not example:
        raise InputError("name the tire file to write, as in -o tire.tir")
    output = output or Path(f"synthetic-example{suffix_for(model)}")
    require_saveable(output, model)
    if report:
        require_page(report)
    if bootstrap is not None:
        require_samples(bootstrap)
        _earlier_samples(output)
    if files:
        data = read(files)
    else:
        remark("the example data are synthetic: an invented tire plus 1 % noise")
        data = mfjax.example_measurements().select(**read.selection)
        settings = changed(
            settings, radius=settings.radius or float(mfjax.example_tire().UNLOADED_RADIUS)
        )
    signs = Signs.of(plot_axes, data)
    result = run(Task(data, settings), progress=True, remarks=summary.unsaid)
    result.tire.info.update({key: text for key, text in (("name", name), ("rim", rim)) if text})
    is_unsound = result.grade == "unsound"
    said = sys.stderr if as_json else sys.stdout

    def write(path: Path, save: Callable[[], None], news: str = "") -> bool:
        """An unsound fit is still shown where it may not replace the files of a better one."""
        try:
            with replacing.unsound(is_unsound):
                save()
        except InputError as error:
            if not is_unsound:
                raise
            print(f"Not written: {as_flags(error)}", file=said)
            return False
        print(f"Wrote {path}{news}", file=said)
        return True

    if not as_json:
        summary.show(result, details=details)
    news = f": {result.tire.info['source']}"
    is_written = write(output, partial(mfjax.save, result.tire, output), news)
    samples = None
    if bootstrap and is_written:
        samples = mfjax.bootstrap(
            result, data, samples=bootstrap, seed=settings.seed, progress=True
        )
        write(_samples_folder(output), partial(_save_samples, samples, result.tire, output))
    if report or as_json:
        typed = _to_repeat(output, report, *inputs), configuration.as_toml(in_file)
        figures = throughout(contents.of(result, data, samples, *typed))
        if report:
            page = partial(write_page, figures, result, data, samples, report, signs, as_flags)
            write(report, page, f": the fit is {result.grade}")
        if as_json:
            print(json.dumps(figures, indent=1, allow_nan=False))
    print("\n".join(summary.verdict(result)), file=said)
    if is_unsound:
        raise InputError("the fitted tire is unsound")


def _to_repeat(*paths: Path | None) -> str:
    """The command as it was typed, but with only the names of these files."""

    def shown(word: str) -> str:
        flag, value = re.split(r"^(--[\w-]+=|-o|)", word, maxsplit=1)[1:]
        return flag + (Path(value).name or os.curdir) if value and Path(value) in paths else word

    return shlex.join(["mfjax", *(shown(word) for word in sys.argv[1:] if word != "--force")])


def _samples_folder(output: Path) -> Path:
    return output.with_name(f"{output.stem}-samples")


def _as_samples_of(output: Path) -> AbstractContextManager[None]:
    """t.tir and t.json have the same folder, but must not replace each other's samples."""
    return replacing.changed(kind=f"samples of {output.name!r}")


def _earlier_samples(output: Path) -> list[Path]:
    """The samples of an earlier run, which must all be free to replace."""
    paths = sorted(_samples_folder(output).glob(_SAMPLES))
    with _as_samples_of(output):
        for path in paths:
            replacing.require_allowed(path)
    return paths


def _save_samples(samples: mfjax.Tire, like: mfjax.Tire, output: Path) -> None:
    place, suffix = _samples_folder(output), suffix_for(like.model)
    make_folder(place)
    # Those of an earlier, larger run would be taken for samples of this fit.
    for stale in _earlier_samples(output):
        stale.unlink()
    info = records.info_of_samples(like)
    # Their remarks would repeat those on the tire itself.
    with warnings.catch_warnings(action="ignore", category=mfjax.Remark), _as_samples_of(output):
        for number, values in enumerate(samples._values, 1):
            tire = mfjax.Tire(samples._structure, values, info)
            mfjax.save(tire, place / f"sample-{number:06}{suffix}")


def _fit_each(
    sources: list[Path],
    by: list[str] | None,
    output: Path,
    chosen: Options,
    read: options.Reader,
    force: bool,
) -> None:
    # Options left at their defaults stay out, so that adding one spoils no fingerprint.
    given = {**chosen.stated(), **vars(read.options), "selection": read.selection}
    settings = {name: value for name, value in given.items() if value or name in _ON_BY_DEFAULT}
    if chosen.initial is not None:
        settings["initial"] = chosen.choices.values
    stated = repr(sorted(settings.items()))
    if by:
        split = replace(read.options, by=ids.headers(by))
        sources = list({source.resolve(): source for source in sources}.values())
        inputs = folder.of_members(ids.members(sources, split), output, stated)
    else:
        inputs = folder.of_files(sources, output, stated)
    remarks = []

    def rows_of(entry: folder.Entry) -> mfjax.Measurements:
        if entry.member is None:
            return read(entry.source)
        data = reading.of_member(entry.member, split)
        remarks.append((entry.name, data.info["remarks"]))
        return data.select(**read.selection) if read.selection else data

    campaign = folder.plan(inputs, output, suffix_for(chosen.model), force)
    entries = campaign.entries
    waiting = sum(entry.status == "waiting" for entry in entries)
    with progress.bar(waiting > 0) as report:
        for entry in folder.fit(campaign, rows_of, chosen, progress.of(waiting, report), as_flags):
            if entry.status in ("failed", "edited"):
                reason = entry.message.removeprefix(f"{entry.source}: ")
                print(f"{entry.status}: {entry.name}: {reason}", file=sys.stderr)
    fleet.tell(remarks)
    for entry in entries:
        for channel, grade in entry.grades.items():
            if grade != "good":
                print(f"{entry.name}: {entry.verdict(channel)}")
    counts = Counter(entry.status for entry in entries)
    noted = sum(bool(entry.remarks) for entry in entries)
    rare = "".join(f"{counts[x]} {x}, " for x in ("unsound", "edited") if counts[x])
    print(
        f"{counts['fitted']} fitted, {counts['kept']} kept from an earlier run, {rare}"
        f"{counts['failed']} failed, {noted} with remarks. See {output / folder.SUMMARY}"
    )
    if lacking := counts["failed"] + counts["unsound"]:
        raise InputError(f"{lacking} of {len(entries)} inputs gave no sound tire")
