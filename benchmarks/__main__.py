"""Runs the benchmarks and prints one table."""

import argparse
import importlib
import sys
import warnings

import mfjax
from benchmarks import machine, report

NAMES = (
    "evaluation",
    "curves",
    "multistart",
    "campaign",
    "refit",
    "resampling",
    "accelerator",
    "command",
    "scaling",
    "reading",
    "sensitivity",
    "friction",
    "logs",
    "vehicles",
    "laps",
    "export",
    "workarounds",
    "long_table",
    "release",
    "quick",
)
ON_REQUEST = ("release", "quick")
"""`release` needs the git history, and `quick` prints a table of its own."""


def main() -> None:
    if sys.argv[1:2] == ["quick"]:
        sys.exit(importlib.import_module("benchmarks.quick").main(sys.argv[2:]))
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    told = f"any of {', '.join(NAMES)}; by default all but {' and '.join(ON_REQUEST)}"
    parser.add_argument("names", nargs="*", metavar="NAME", help=told)
    chosen = parser.parse_args().names or [name for name in NAMES if name not in ON_REQUEST]
    if "quick" in chosen:
        parser.error("quick runs by itself: python -m benchmarks quick")
    if unknown := set(chosen) - set(NAMES):
        parser.error(f"unknown benchmark {unknown.pop()}")
    warnings.simplefilter("ignore", mfjax.Remark)
    rows = []
    for name in chosen:
        print(f"running {name}", file=sys.stderr)
        rows += importlib.import_module(f"benchmarks.{name}").run()
    print(machine.description(), report.table(rows), sep="\n\n")


if __name__ == "__main__":
    main()
