"""`mfjax check`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import mfjax
from mfjax import files
from mfjax.cli import options
from mfjax.cli.wording import as_flags
from mfjax.measurements.reader.reading import operating_points
from mfjax.simulators import rules
from mfjax.tirefiles import SIZE_LIMIT, load_single


@options.with_reader
def command(
    read: options.PointReader,
    tire: options.TireFile,
    points: Annotated[
        Path | None, typer.Option(help="A table of inputs, to compare with the tested ranges.")
    ] = None,
    target: options.Target = None,
) -> None:
    """Check that a tire is plausible, and fit for a program. An error gives the status 1."""
    loaded = load_single(tire, read.encoding)
    inputs = operating_points(points, read.stated()) if points else {}
    findings = mfjax.check(loaded, **inputs)
    lacks = _lacks(tire, loaded, target, read.encoding) if target else []
    findings = sorted(findings + lacks, key=lambda finding: finding.severity != "error")
    for finding in findings:
        print(f"{finding.severity}: {as_flags(finding.message)}")
    errors, warnings = (sum(x.severity == kind for x in findings) for kind in ("error", "warning"))
    print(f"{tire}: {errors} error(s), {warnings} warning(s)")
    if any(finding.severity == "error" for finding in lacks):
        print(f"To mend it: mfjax export {shlex.quote(str(tire))} -o OUT.tir --for {target}")
    raise typer.Exit(1 if errors else 0)


def _lacks(path: Path, tire: mfjax.Tire, target: str, encoding: str | None) -> list[mfjax.Finding]:
    target = rules.named(target)
    if path.suffix.lower() in (".json", ".mat"):
        return [mfjax.Finding("error", f"{rules.PROGRAMS[target].title} takes a .tir file")]
    text = files.decode(files.read_bytes(path, SIZE_LIMIT), path, encoding)
    return rules.findings(text, tire, target)
