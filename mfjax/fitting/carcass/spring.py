"""A tire's dimensions, and the fit of its free radius, vertical spring and rolling radius."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np

from mfjax.analysis import typical
from mfjax.errors import keyword
from mfjax.fitting.carcass.small_fit import Term, solve
from mfjax.fitting.planning.options import Options
from mfjax.measurements import radii, tire_size
from mfjax.measurements.container import RADII, Measurements
from mfjax.measurements.design.levels import levels
from mfjax.measurements.design.row_sets import row_sets
from mfjax.measurements.sampling import stratified
from mfjax.measurements.units import shown
from mfjax.models.backend.maths import NUMPY
from mfjax.models.mf import carcass, coefficients
from mfjax.models.mf.point import operating_point
from mfjax.models.quantities import Inputs

Rows = dict[str, np.ndarray]

_MOST_ROWS = 1000
_LEAST_SPAN = 0.25
"""The loads must differ by this share of the heaviest to show a stiffness."""
_AGREEING = 0.015
"""Two runs agree if their radii differ by less than this share."""
_LARGEST = 8.0
"""No radius is this many times the typical one for its load."""
_DEFLECTIONS = 0.005, 0.3
"""No tire's deflection at its nominal load lies outside these shares of its radius."""
_ROLLING = {
    "BREFF": Term(typical.ROLLING["BREFF"], 3.0, 1.0, 30.0),
    "DREFF": Term(typical.ROLLING["DREFF"], 0.3, 0.0, 2.0),
    "FREFF": Term(typical.ROLLING["FREFF"], 0.3, -0.5, 1.0),
}


@dataclass(frozen=True)
class Spring:
    values: Mapping[str, float] = field(default_factory=dict)
    """The coefficients that the radii gave."""
    estimated: tuple[str, ...] = ()
    """Those among them that also rest on a typical stiffness."""
    lines: Mapping[str, str] = field(default_factory=dict)
    """By topic: what was found, in words."""
    remarks: tuple[str, ...] = ()


def dimensions(options: Options, data: Measurements, radius: float) -> tuple[dict[str, float], str]:
    """The dimensions that the user or the files state, and a remark. A zero radius is unknown."""
    names = "width", "aspect_ratio", "rim_radius", "rim_width"
    stated = {name.upper(): float(x) for name in names if (x := getattr(options, name))}
    size = data._reading.size if options.initial is None else {}
    if options.size:
        size = tire_size.dimensions(options.size)
        tire_size.require_radius(size | stated, radius)
    if said := tire_size.misfit(size, radius):
        size, said = {}, said + ", so the size in its files is ignored"
    values = size | stated | ({"UNLOADED_RADIUS": radius} if radius else {})
    tire_size.require_room(values.get("RIM_RADIUS", 0.0), values.get("UNLOADED_RADIUS", 0.0))
    return values, said


def fit(data: Measurements, model: str, known: Mapping[str, float]) -> Spring:
    """What the radii in these data show. `known` has the nominal conditions, and any radius."""
    if not data.columns().keys() & set(RADII) and not data._reading.spring_rows:
        return Spring()
    nominal = _Nominal(model, known)
    main, others = _straight_rows(data, nominal)
    if not len(main["fz"]):
        return Spring()
    size = np.nanmedian([main[name] for name in RADII])
    if size > _LARGEST * typical.radius_for(nominal.load):
        text = f"a radius of {size:.3g} m is no tire's at these loads, and is left out; see "
        return Spring(remarks=(text + keyword("units", {"loaded_radius": "cm"}),))
    spring = _Fit(nominal)
    if _spans_loads(loaded := _measuring(main, "loaded_radius")):
        spring.fit_loaded(loaded)
        if spring.is_fitted and len(others["fz"]):
            main = _joined(main, spring.agreeing(others))
            spring.fit_loaded(_measuring(main, "loaded_radius"))
    if not spring.is_fitted:
        spring.estimate_radius(main)
    if model in coefficients.VERSIONS:
        spring.fit_effective(_measuring(main, "effective_radius"))
    return spring.result()


class _Nominal:
    """The conditions at which the spring's coefficients hold."""

    def __init__(self, model: str, known: Mapping[str, float]) -> None:
        self.is_mf, self.v6 = model in coefficients.VERSIONS, model in coefficients.VERSIONS[1:]
        self.load, self.radius = known["FNOMIN"], known.get("UNLOADED_RADIUS", 0.0)
        self.pressure = known.get("NOMPRES") or known.get("INFLPRES", 0.0)
        self.speed = known.get("LONGVL") or coefficients.TABLE["LONGVL"].default


class _Fit:
    """The spring so far, in the equations of MF 6.1.

    Its terms are the free radius, the stiffness at the nominal load, the share `bend` of that
    stiffness's square which Q_FZ2 gives, and further coefficients by their names.
    """

    def __init__(self, nominal: _Nominal) -> None:
        self.nominal, self.is_fitted = nominal, False
        self.terms: dict[str, float] = {}
        self.lines: dict[str, str] = {}
        self.remarks: list[str] = []

    def coefficients(self, terms: Mapping[str, float]) -> dict[str, float]:
        radius, load = self.nominal.radius or terms["free"], self.nominal.load
        stiffness = terms.get("stiffness") or typical.vertical_stiffness(load, radius)
        return {name: x for name, x in terms.items() if name.isupper()} | {
            "UNLOADED_RADIUS": radius,
            "Q_RE0": terms["free"] / radius,
            "VERTICAL_STIFFNESS": stiffness,
            "Q_FZ2": terms.get("bend", 0.0) * (stiffness * radius / load) ** 2 / 4,
        }

    def radii(self, rows: Rows, terms: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        """The effective and the loaded radius in free rolling, with these terms changed."""
        n, own = self.nominal, self.coefficients({**self.terms, **terms})
        given = {"FNOMIN": n.load, "NOMPRES": n.pressure, "LONGVL": n.speed}
        p = SimpleNamespace(**coefficients.DEFAULTS | given | own)
        x = Inputs(rows["fz"], pressure=rows["pressure"], vx=rows["vx"])
        point = operating_point(p, x.fz, x, "plain", True, NUMPY)
        return carcass.radii(p, point, (x.fz, x.fz), 0.0, 0.0, 0.0, False, NUMPY)

    def fit_loaded(self, rows: Rows) -> None:
        n, measured = self.nominal, rows["loaded_radius"]
        sample = _taken(rows, stratified(np.arange(len(measured)), _MOST_ROWS))
        free = np.median(measured) / (1 - typical.DEFLECTION)
        stiffness = typical.vertical_stiffness(n.load, free)
        terms = {
            "free": Term(free, free, 0.5 * free),
            "stiffness": Term(stiffness, 20 * stiffness, stiffness / 100),
        }
        if n.v6 and len(levels("fz", sample["fz"]).values) > 2:
            terms["bend"] = Term(0.1, 0.2, 1e-4, 0.9)
        if n.pressure and np.ptp(levels("pressure", sample["pressure"]).values) > 0.05 * n.pressure:
            terms["PFZ1"] = Term(0.7, 0.5, 0.0, 1.5)
        if np.ptp(levels("vx", sample["vx"]).values) > 0.3 * n.speed:
            terms |= {"Q_V1": Term(7e-4, 0.003, 0.0, 0.02), "Q_V2": Term(0.04, 0.05, 0.0, 0.3)}
        self.terms = solve(
            lambda x: self.radii(sample, x)[1] - sample["loaded_radius"], terms, 1e-5 * free
        )
        free, stiffness = self.terms["free"], self.terms["stiffness"]
        self.is_fitted = _DEFLECTIONS[0] < n.load / stiffness / free < _DEFLECTIONS[1]
        if not self.is_fitted:
            self.terms, self.lines = {}, {}
            self.remarks.append(
                "the loaded radius does not fall with the load as a tire's does, so it gives no "
                "vertical stiffness"
            )
            return
        at = f" and {shown('pressure', n.pressure)}" if n.pressure else ""
        self.lines["spring"] = (
            f"a free radius of {free:.4f} m, and {stiffness / 1e3:.3g} kN/m at {n.load:g} N{at}; "
            + _closeness("loaded", self.radii(rows, {})[1] - measured)
        )

    def agreeing(self, rows: Rows) -> Rows:
        """The rows whose loaded radius, if they have one, suits the spring so far."""
        gap = rows["loaded_radius"] - self.radii(rows, {})[1]
        apart = np.abs(gap) > _AGREEING * self.terms["free"]
        if apart.sum() > 0.3 * np.isfinite(gap).sum():
            self.remarks.append(
                f"the runs disagree on the loaded radius by {abs(np.median(gap[apart])) * 1e3:.0f} "
                "mm, so the vertical spring is that of the slip-angle sweeps"
            )
        return _taken(rows, ~apart)

    def estimate_radius(self, rows: Rows) -> None:
        """The free radius that a tire of typical stiffness would need to show these radii."""
        self.terms = {"free": self.nominal.radius or 1.0}
        for name, index in (("loaded_radius", 1), ("effective_radius", 0)):
            if not self.nominal.radius and len((own := _measuring(rows, name))["fz"]):
                shares = self.radii(own, typical.ROLLING)[index]
                self.terms["free"] = np.median(own[name] / np.maximum(shares, 0.5))
                return
        if not self.nominal.radius:
            self.terms = {}

    def fit_effective(self, rows: Rows) -> None:
        if not _spans_loads(rows):
            return
        measured, free = rows["effective_radius"], self.terms["free"]
        share = np.median(measured / self.radii(rows, {})[1]), np.median(measured) / free
        margin = _AGREEING if self.is_fitted else 0.1
        if share[0] < 1 - margin or share[1] > 1 + margin:
            self.remarks.append(
                f"the effective radius of {np.median(measured):.3f} m does not lie between "
                "the loaded and the free radius, so it is left out"
            )
            return
        # Some rigs give the speed over the spin at any slip, and others only when rolling freely.
        terms = _ROLLING | {"slip": Term(0.5, 1.0)}
        if not self.is_fitted:
            terms["free"] = Term(free, 0.05 * free)

        def errors(rows: Rows, x: Mapping[str, float]) -> np.ndarray:
            rolling = self.radii(rows, x)[0]
            return rolling / (1 + x["slip"] * rows["kappa"]) - rows["effective_radius"]

        sample = _taken(rows, stratified(np.arange(len(measured)), _MOST_ROWS))
        self.terms |= solve(lambda x: errors(sample, x), terms, 1e-5 * free)
        self.lines["rolling radius"] = _closeness("effective", errors(rows, self.terms))

    def result(self) -> Spring:
        n, terms = self.nominal, dict(self.terms)
        if not terms:
            return Spring(remarks=tuple(self.remarks))
        if self.is_fitted and not n.v6:
            # The other models get the spring as it is at the nominal speed and pressure.
            terms.pop("PFZ1", None)
            terms["free"] *= 1 + terms.pop("Q_V1", 0.0)
            terms["stiffness"] *= 1 + terms.pop("Q_V2", 0.0)
        values = self.coefficients(terms)
        if self.is_fitted and n.v6:
            values = dict.fromkeys(("PFZ1", "Q_V1", "Q_V2"), 0.0) | values
        if not n.is_mf:
            del values["Q_RE0"], values["Q_FZ2"]
        if abs(terms["free"] / values["UNLOADED_RADIUS"] - 1) > 0.05:
            self.remarks.append(
                f"the data show a free radius of {terms['free']:.3f} m, and not the stated "
                f"{n.radius:g} m"
            )
        estimated = ["UNLOADED_RADIUS"] * (not n.radius and not self.is_fitted)
        if not self.is_fitted:
            values.pop("Q_FZ2", None)
            del values["VERTICAL_STIFFNESS"]
        return Spring(values, tuple(estimated), self.lines, tuple(self.remarks))


def _straight_rows(data: Measurements, nominal: _Nominal) -> tuple[Rows, Rows]:
    """The rows that decide the spring, and the other rows, which count if they agree with them.

    A rig turns its wheel without torque in slip-angle sweeps, so those come first.
    """
    columns = _complete(data.columns(), nominal)
    extra = _complete(data._reading.spring_rows or {"fz": np.zeros(0)}, nominal)
    usable = (columns["fz"] > 0) & np.any([radii.is_possible(columns[n]) for n in RADII], axis=0)
    distortion = radii.distortion(columns)
    usable &= np.isfinite(distortion) & (data.weight is None or data.weight > 0)
    if usable.any():
        # A test that never rolls straight gives its straightest rows.
        usable &= distortion <= max(1.0, np.quantile(distortion[usable], 0.02))
    rolling = usable & _is_cornering(data)
    if _spans_loads(_measuring(main := _taken(columns, rolling), "loaded_radius")):
        return main, _joined(_taken(columns, usable & ~rolling), extra)
    return _joined(_taken(columns, usable), extra), _taken(columns, slice(0))


def _is_cornering(data: Measurements) -> np.ndarray:
    finite = np.isfinite(data.fz + data.kappa + data.alpha) & (data.fz > 0)
    cornering = np.zeros(len(data), bool)
    columns = data.columns() if finite.all() else data[finite].columns()
    cornering[finite] = row_sets(columns).cornering
    return cornering


def _complete(columns: Mapping[str, np.ndarray], nominal: _Nominal) -> Rows:
    """Every column that the spring needs, with the nominal value for a missing condition."""
    usual = {"kappa": 0.0, "alpha": 0.0, "gamma": 0.0, "fz": 0.0} | dict.fromkeys(RADII, np.nan)
    usual |= {"pressure": nominal.pressure, "vx": nominal.speed}
    absent = np.full(len(columns["fz"]), np.nan)
    given = {name: columns.get(name, absent) for name in usual}
    rows = {name: np.where(np.isfinite(x), x, usual[name]) for name, x in given.items()}
    return rows | {"vx": np.abs(rows["vx"])}


def _taken(rows: Rows, chosen: np.ndarray | slice) -> Rows:
    return {name: x[chosen] for name, x in rows.items()}


def _joined(first: Rows, second: Rows) -> Rows:
    return {name: np.concatenate([x, second[name]]) for name, x in first.items()}


def _measuring(rows: Rows, radius: str) -> Rows:
    return _taken(rows, radii.is_possible(rows[radius]))


def _spans_loads(rows: Rows) -> bool:
    if len(rows["fz"]) < 2:
        return False
    loads = levels("fz", rows["fz"]).values
    return bool(np.ptp(loads) >= _LEAST_SPAN * loads[-1])


def _closeness(kind: str, errors: np.ndarray) -> str:
    wild = np.abs(errors) > max(15 * np.median(np.abs(errors)), 2e-3)
    rms, count = np.sqrt(np.mean(errors[~wild] ** 2)), np.count_nonzero(wild)
    text = f"the {kind} radius is within {rms * 1e3:.2f} mm RMS on {len(errors):,} straight rows"
    return text + f", {count:,} wild ones apart" * bool(count)
