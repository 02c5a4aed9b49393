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
    "export",
    "workarounds",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
    chosen = parser.parse_args().names or NAMES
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
