"""Tests as people really run them, with the faults of their rigs, on invented tires.

A draw has a truth, a design and up to two faults. Whether it determines the tire follows from those
alone, and never from a fit. `verdicts.py` fits and scores the draws.
"""

from dataclasses import dataclass, replace
from typing import Any

import awkward_tests
import invented_tires
import numpy as np
import pandas as pd
from invented_tires import PRESSURE
from numpy.random import Generator

Rows = dict[str, np.ndarray]
"""The columns fz, slip, gamma and pressure, in the order of their measurement."""

_LARGEST_ERROR = 0.025
"""A design determines a curve if its noise leaves less than this share of the peak open."""


@dataclass(frozen=True)
class Test:
    truth: invented_tires.Tire
    channel: str
    model: str
    table: pd.DataFrame
    design: str
    faults: tuple[str, ...]
    determines: bool


@dataclass(frozen=True)
class Rig:
    """What all the sweeps of one test share."""

    random: Generator
    load: float
    slips: np.ndarray
    """One sweep."""
    lean: float
    """The largest inclination [rad]."""

    def rows(self, slip: Any = None, load: Any = 1.0, lean: Any = 0.0, pressure: Any = 1.0) -> Rows:
        """The conditions are multiples of the nominal load, the largest lean and `PRESSURE`."""
        slip = self.slips if slip is None else slip
        columns = np.broadcast_arrays(load * self.load, slip, lean * self.lean, pressure * PRESSURE)
        return dict(zip(("fz", "slip", "gamma", "pressure"), columns, strict=True))

    def one_of(self, *options: Any) -> Any:
        return options[self.random.integers(len(options))]

    def loads(self) -> list[float]:
        return self.one_of([1], [0.6, 1.4], [0.5, 1, 1.5], [0.4, 0.7, 1, 1.3, 1.6])

    def ramp(self, low: float, high: float) -> np.ndarray:
        return np.linspace(low, high, len(self.slips))


def matrix(rig: Rig) -> list[Rows]:
    leans = rig.one_of([0], [0, 1], [0, 0.5, 1], [-1, 0, 1])
    pressures = rig.one_of([1], [1], [0.85, 1.15], [0.8, 1, 1.2])
    loads = rig.loads()
    return [rig.rows(None, x, g, p) for p in pressures for g in leans for x in loads]


def camber_sweeps(rig: Rig) -> list[Rows]:
    held, loads = rig.one_of([0], [0], [0, 0.3, 0.9]), rig.loads()
    end = rig.slips[np.abs(rig.slips).argmax()]
    swept = [rig.rows(share * end, x, rig.ramp(-1, 1)) for share in held for x in loads]
    return [rig.rows(load=x) for x in loads] + swept


def load_sweeps(rig: Rig) -> list[Rows]:
    end, held = rig.slips[np.abs(rig.slips).argmax()], rig.one_of([0.8], [0.1, 0.3, 0.9])
    return [rig.rows()] + [rig.rows(share * end, rig.ramp(0.4, 1.6)) for share in held]


def continuous(rig: Rig) -> list[Rows]:
    """The load and the camber wander by themselves while the slip is swept again and again."""
    slip = np.tile(rig.slips, 8)
    waves = rig.random.uniform([11, 19], [15, 25])[:, None] * np.linspace(0, 2 * np.pi, len(slip))
    load, lean = np.sin(waves + rig.random.uniform(0, 6, (2, 1)))
    return [rig.rows(slip, 1 + 0.5 * load, lean * rig.one_of(0, 1))]


def sparse(rig: Rig) -> list[Rows]:
    """Many sweeps at one condition, and one short sweep at each of two others."""
    few = np.linspace(rig.slips.min(), rig.slips.max(), 25)
    others = rig.one_of([{"lean": -1}, {"lean": 1}], [{"load": 0.6}, {"load": 1.7}])
    return [rig.rows()] * (4000 // len(rig.slips)) + [rig.rows(few, **x) for x in others]


def together(rig: Rig) -> list[Rows]:
    """Load transfer, camber gain, or a matrix that has only its diagonal."""
    share = rig.slips / np.abs(rig.slips).max()
    return rig.one_of(
        [rig.rows(load=1 + 0.6 * share)] * 3,
        [rig.rows(load=0.6 + 0.8 * np.abs(share))] * 3,
        [rig.rows(load=x, lean=share) for x in (0.6, 1, 1.4)],
        [rig.rows(load=0.5 + x, lean=x) for x in (0, 0.5, 1)],
    )


def motorcycle(rig: Rig) -> list[Rows]:
    loads = rig.one_of([1], [0.6, 1, 1.4])
    if rig.random.random() < 0.5:
        return [rig.rows(load=x, lean=g) for g in (0, 0.25, 0.5, 0.75, 1) for x in loads]
    return camber_sweeps(rig)


DESIGNS = (matrix, matrix, camber_sweeps, load_sweeps, continuous, sparse, together, motorcycle)
FAULTS = ("clipped", "drift", "delay", "slip noise", "repeated", "stray rows", "wild rows")


def draw(seed: int) -> Test:
    random = np.random.default_rng([seed, 1])
    if random.random() < 0.15:
        return _of_one_curve(seed)
    design = DESIGNS[random.integers(len(DESIGNS))]
    lateral = design in (camber_sweeps, motorcycle) or random.random() < 0.6
    truth = invented_tires.draw(random, lateral, _between(random, 300, 4e4), random.uniform(0.4, 2))
    if random.random() < 0.25:
        truth = awkward_tests.MagicFormula(**vars(replace(truth, family="Magic Formula")))
    lean = np.radians(random.uniform(30, 50) if design is motorcycle else random.uniform(2, 6))
    if design is motorcycle:
        loss = random.uniform(0, 0.15) / (lean / 0.07) ** 1.5
        truth = replace(truth, camber_loss=loss, thrust=truth.grip * random.uniform(0.6, 1.1))
    rig = Rig(random, truth.load, _sweep(random, truth.knee, lateral), lean)
    sweeps = design(rig)
    rows = {name: np.concatenate([x[name] for x in sweeps]) for name in sweeps[0]}
    faults = tuple(random.choice(FAULTS, random.choice(3, p=[0.3, 0.5, 0.2]), replace=False))
    noise = _between(random, 0.002, 0.025)
    rows, force, is_mild = _measured(random, truth, rows, noise, faults)
    # A curve has about six coefficients, and the lightest load has the smallest peak.
    heavier = rows["fz"].max() / max(np.quantile(rows["fz"], 0.002), 0.4 * truth.load)
    points = 25 if design is sparse else len(rig.slips)
    is_precise = noise * heavier * np.sqrt(6 / points) < _LARGEST_ERROR
    slip, channel = ("alpha [rad]", "fy") if lateral else ("kappa [-]", "fx")
    columns = {"fz [N]": rows["fz"], slip: rows["slip"], "gamma [rad]": rows["gamma"]}
    columns |= {"pressure [Pa]": rows["pressure"], f"{channel} [N]": -force if lateral else force}
    table = pd.concat([pd.DataFrame(columns)] * (2 if "repeated" in faults else 1))
    determines = bool(design is not together and is_mild and is_precise)
    return Test(truth, channel, "mf61", table, design.__name__, faults, determines)


def _between(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _sweep(random: Generator, knee: float, lateral: bool) -> np.ndarray:
    """A ramp through zero, a triangle, or a ramp to one side, which is braking for Fx."""
    end = min(knee * _between(random, 2.5, 12), 0.5 if lateral else 1.0)
    corners = [[-1, 1], [0, 1, 0, -1, 0], [0, 1 if lateral else -1]][random.integers(3)]
    along = np.linspace(0, len(corners) - 1, round(_between(random, 30, 400)))
    return end * np.interp(along, np.arange(len(corners)), corners)


def _measured(
    random: Generator, truth: invented_tires.Tire, rows: Rows, noise: float, faults: tuple[str, ...]
) -> tuple[Rows, np.ndarray, bool]:
    """What the rig records, and whether its faults are mild enough to leave the tire determined."""
    count, slip, is_mild = len(rows["fz"]), rows["slip"], "clipped" not in faults
    if "delay" in faults:
        behind = random.uniform(0.02, 0.2)
        late = behind * truth.knee / np.quantile(np.abs(np.diff(slip)), 0.9)
        slip = np.interp(np.arange(count) - late, np.arange(count), slip)
        is_mild &= behind < 0.06
    force = truth.force(rows["fz"], slip, rows["gamma"], rows["pressure"])
    largest = np.abs(force).max()
    if "drift" in faults:
        drift, ramp = random.uniform(-0.06, 0.06), np.linspace(-1, 1, count)
        force = force + drift * ramp * (force if random.random() < 0.5 else 0.3 * largest)
    force = force + noise * largest * random.normal(size=count)
    if "wild rows" in faults:
        wild = random.random(count) < 0.03
        force[wild] = random.choice([0, 2]) * largest * random.uniform(-1, 1, wild.sum())
    if "clipped" in faults:
        stop = random.uniform(0.6, 0.95) * largest
        force = np.clip(force, -stop, stop)
    rows = {name: np.array(x, float) for name, x in rows.items()}
    if "slip noise" in faults:
        rows["slip"] += (
            (size := random.uniform(0.02, 0.25)) * truth.knee * random.normal(size=count)
        )
        is_mild &= size < 0.1
    if "stray rows" in faults:
        for row in random.choice(count, random.integers(1, 3), replace=False):
            name = random.choice(["slip", "slip", "fz"])
            far = rows[name][np.abs(rows[name]).argmax()] * random.uniform(1.6, 5)
            rows[name][row] = np.clip(far, -1.5, 1.5) if name == "slip" else far
    return rows, force, is_mild


def _of_one_curve(seed: int) -> Test:
    """A draw of `awkward_tests.py`, with its odd sizes, axes and numbers of rows."""
    own = awkward_tests.draw(seed)
    loads = np.unique(own.fz)
    error = own.about["noise"] * loads[-1] / loads[0] * np.sqrt(6 * len(loads) / len(own.fz))
    # Rows further apart than this can skip the whole rise of the curve.
    determines = bool(
        error < _LARGEST_ERROR and np.diff(np.unique(own.slip))[0] < 2 * own.truth.knee
    )
    return Test(own.truth, own.channel, own.model, own.table, "awkward", (), determines)
