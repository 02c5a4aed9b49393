"""What other programs make of a file, by the rules in their source. None of it uses our reader."""

from pathlib import Path

CHRONO = Path(__file__).parents[1] / "data" / "chrono"
"""An invented tire, and the outputs that Chrono 10.0.0 gave for it."""


def entries(path):
    """{section: {key: text}}, with each key exactly as it is spelt."""
    sections = {}
    for line in path.read_bytes().decode().split("\n"):
        if line.startswith("["):
            keys = sections.setdefault(line.strip()[1:-1], {})
        elif "=" in line and line[0] not in "!$":
            key, value = line.split("$")[0].split("=")
            keys[key.split(" ")[0]] = value.strip()
    return sections


def as_mfeval_4_0(path):
    """Its numbers by key. It cuts two characters off each line, for CR and LF."""
    numbers = {}
    for line in path.read_bytes().decode().splitlines(keepends=True):
        key, equals, value = line[:-2].split("$")[0].partition("=")
        if equals and line[0] != "!" and "'" not in value:
            numbers[key.strip()] = float(value)
    return numbers
