"""What other programs make of a file, by the rules in their source. None of it uses our reader."""

import mfjax
from mfjax.models.mf.coefficients import TABLE

# ChPac02Tire.cpp has no line that reads these.
UNREAD_BY_CHRONO = "PDX3 REX1 REX2 REY1 REY2 RHY2 QBZ10 LGAX LKYC LVMX Q_RE0 Q_FZ2 PFZ1".split()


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


def as_chrono(path):
    """The tire that Chrono builds, and its [MODEL] section."""
    sections = entries(path)
    assert sections["MODEL"]["PROPERTY_FILE_FORMAT"] in ("'PAC2002'", "'MF_05'")
    values = {
        name: float(sections[c.section][name])
        for name, c in TABLE.items()
        if name in sections.get(c.section, ()) and name not in UNREAD_BY_CHRONO
    }
    values["PKY1"] *= values["LMUY"] / values["LKY"]
    return mfjax.Tire.from_coefficients("mf52", values), sections["MODEL"]


def as_mfeval_4_0(path):
    """Its numbers by key. It cuts two characters off each line, for CR and LF."""
    numbers = {}
    for line in path.read_bytes().decode().splitlines(keepends=True):
        key, equals, value = line[:-2].split("$")[0].partition("=")
        if equals and line[0] != "!" and "'" not in value:
            numbers[key.strip()] = float(value)
    return numbers
