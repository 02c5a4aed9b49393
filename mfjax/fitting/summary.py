"""Turns the last state of a fit into its tire and its result."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mfjax.analysis import typical
from mfjax.analysis.checks import check, ranges_of_use
from mfjax.analysis.findings import grade, warning
from mfjax.errors import first_few, joined
from mfjax.fitting.carcass import heating
from mfjax.fitting.carcass.lag import relaxation_lengths, with_relaxation_lengths
from mfjax.fitting.driver import Job
from mfjax.fitting.nuisances import Nuisances
from mfjax.fitting.planning.setup import Setup
from mfjax.fitting.planning.state import State
from mfjax.fitting.quality import remarks, scores, trust
from mfjax.fitting.quality.trust import Ranges, Trust
from mfjax.fitting.recipes import mf_corrections, mf_temperature
from mfjax.fitting.recipes.mf_equations import LOOPS, SPARE
from mfjax.fitting.result import FitResult, HashableDict, Record
from mfjax.fitting.search.covariance import Covariance
from mfjax.models import estimated, ranges, registry
from mfjax.models.mf import factors, thermal
from mfjax.models.mf.coefficients import VERSIONS
from mfjax.models.quantities import ALL_RANGES, CHANNELS, SLOPE, TESTED
from mfjax.models.tire import Tire
from mfjax.units import as_text

_NO_COEFFICIENTS = frozenset([*LOOPS, SPARE])
CARCASS_SECTIONS = ("MODEL", "DIMENSION", "OPERATING_CONDITIONS", "VERTICAL", "STRUCTURAL")


def bare_tire(job: Job, state: State, info: dict[str, Any] | None = None) -> Tire:
    """The coefficients that the stages ended with."""
    model, axes, rule, *_ = job.setup.options.structure()
    values = thermal.without_idle_nominals(
        {n: x for n, x in state.values.items() if n not in _NO_COEFFICIENTS}
    )
    values = {**values, **(factors.idle(values) if model in VERSIONS else {})}
    return Tire.from_coefficients(model, values, axes=axes, combining=rule, info=info)


def beside_the_forces(tire: Tire) -> dict[str, float]:
    """What no stage fits: dimensions, the spring, relaxation, heating and ranges."""
    table = registry.definition(tire._structure).coefficients
    sections = (*CARCASS_SECTIONS, thermal.HEATING_SECTION)
    names = [n for n, c in table.items() if c.section in sections or n[:3] in ("PTX", "PTY")]
    return tire.coefficients([*names, *(key for pair in ALL_RANGES for key in pair)])


def _completed(tire: Tire, job: Job, state: State, measured: Ranges) -> Tire:
    """The bare tire with its ranges and its estimates."""
    options, initial = job.setup.options, job.setup.options.initial
    if options.free and initial is not None:
        # With only some coefficients free, the rest still stand for the initial tire's test.
        earlier = estimated.of(initial)
        lacking = [key for key in earlier if not getattr(tire, key, 1.0)]
        return tire.replace(**{key: earlier[key] for key in lacking})
    if initial is not None:
        tire.info["keys"] = typical.stripped(initial).info.get("keys", {})
    if "fx" in state.fitted:
        tire.info.pop("borrowed", None)
    tire = tire._marked({key: job.spring.values[key] for key in job.spring.estimated})
    for lag in job.task.lags:
        tire = with_relaxation_lengths(tire, lag.force, lag.points(), lag.lengths)
    tested = dict(measured)
    for name, (low, high) in tested.items():
        least, most = (initial is not None and ranges.tested(initial, name)) or (low, high)
        tested[name] = min(low, least), max(high, most)
    if tested.pop("temperature", None) and (own := thermal.tested_range(tire.coefficients())):
        tested["temperature"] = own
    known_loads = initial is not None and ranges.tested(initial, "fz")
    if job.setup.data.assumed_load and known_loads:
        tested["fz"] = known_loads
    is_assumed = job.setup.data.assumed_load and not known_loads
    loads = dict(zip(TESTED["fz"], tested["fz"] if is_assumed else (0.0, 0.0), strict=True))
    return typical.completed(ranges_of_use.widened(tire, tested)._marked(loads), options.size)


def on_the_carcass(job: Job, tire: Tire) -> dict[str, str]:
    lines = dict(job.spring.lines)
    for lag in job.task.lags:
        own = relaxation_lengths(tire, lag.force, lag.points())
        lengths, loads = (
            " to ".join(dict.fromkeys(as_text(x, 3) for x in (min(c), max(c))))
            for c in (lag.lengths, lag.fz)
        )
        lines[f"relaxation of {lag.force.capitalize()}"] = (
            f"{lengths} m at {loads} N, which the tire follows within "
            f"{max(abs(own / lag.lengths - 1)):.0%}; the curves are fitted to the lagged slip"
        )
    return lines


def result_of(job: Job, state: State, added: Nuisances) -> FitResult:
    """The tire with its errors, and with all that the user should know of it."""
    setup, bare = job.setup, bare_tire(job, state, _provenance(job.setup))
    odd: tuple[str, ...] = ()
    if (side := setup.options.side) == "symmetric":
        added, bare = replace(added, lopsided=bare), bare._on_side(side)
        odd = registry.definition(bare._structure).odd
        state = state.with_frozen(
            {name: "the tire is symmetric" for name in odd if name in state.solved}
        )
    predicted = scores.prediction(bare, setup.data)
    setup = replace(setup, task=replace(setup.task, data=added.removed_from(setup.data)))
    table, lines_on_the_rig = added.scores(predicted, job.setup.data, setup)
    trusted = {x.channel: x for x in trust.of(bare, job.recipe, setup, state, predicted, table)}
    tested = _tested(setup, trusted)
    tire = _completed(bare, job, state, tested)._on_side(side)
    carcass = dict(mf_corrections.effect(tire, job.setup, table)) | lines_on_the_rig
    carcass |= on_the_carcass(job, tire)
    carcass |= dict(mf_temperature.effects(tire) if setup.options.temperature else ())
    if setup.options.temperature and setup.options.fits_the_carcass():
        constants, carcass["heating"] = heating.fit(tire, setup.data, setup.options.choices)
        tire = tire.replace(**constants)
    findings = (
        *(warning("data", None, text) for text in job.remarks),
        *(finding for own in trusted.values() for finding in own.findings()),
        *remarks.of(tire, job.recipe, setup, state),
        *check.errors(tire),
    )
    # The tire's file must tell it too, as the printout does not travel with it.
    by_channel = ", ".join(f"{name.capitalize()} {grade(findings, name)}" for name in trusted)
    tire.info["verdict"] = f"{grade(findings)} ({by_channel})"
    tire.info.pop("unsound", None)
    if faults := [x.message for x in findings if x.severity == "error"]:
        tire.info["unsound"] = "; ".join(faults)
    covariances, left_open = state.covariances()
    for own in trusted.values():
        covariances = [block.plus(own.moves.names, own.moves.of_shape) for block in covariances]
        if own.moves.softness:
            names, _, _, matrix = own.moves
            left_open.append(Covariance(tuple(names), matrix, matrix, np.ones(len(names))))
    if odd:
        covariances, left_open = ([x.without(odd) for x in y] for y in (covariances, left_open))
    return FitResult(
        tire=tire,
        rmse={key: score.rmse for key, score in table.items()},
        stderr={name: x for block in covariances for name, x in block.errors().items()},
        start_costs={name: first.solution.start_costs for name, first in state.first().items()},
        frozen=HashableDict(state.frozen),
        at_bound=state.at_bound(),
        peak_not_reached=HashableDict({n: x.rising for n, x in trusted.items() if x.rising}),
        scores=HashableDict(table),
        findings=findings,
        message=joined("; ", _outcome(tire, state)),
        _record=Record(
            setup.options,
            covariances,
            state.outlier_thresholds(),
            state.last_solutions(),
            job.task.lags,
            trusted,
            state.skipped,
            tested,
            left_open,
            setup.data.channels,
            {force: x for force, x in state.estimates.items() if force in state.fitted},
            state.trail,
            state.doubts,
            added,
            partial(with_estimates, carcass, tire),
        ),
    )


def with_estimates(lines: dict[str, str], tire: Tire) -> dict[str, str]:
    return lines | typical.estimates_of(tire)


def _tested(setup: Setup, trusted: Mapping[str, Trust]) -> dict[str, tuple[float, float]]:
    """The range of each input in which some force rests on data, or else that of all rows."""
    tested = dict(setup.ranges)
    for name in tested:
        if ends := [x.tested[name] for n, x in trusted.items() if n in SLOPE and name in x.tested]:
            tested[name] = min(low for low, _ in ends), max(high for _, high in ends)
    return tested


def _outcome(tire: Tire, state: State) -> Iterator[str]:
    fitted = [name.capitalize() for name in tire.channels if name in state.fitted]
    yield f"fitted {', '.join(fitted or sorted(state.fitted))}"
    for name in (name for name in CHANNELS if name in state.skipped):
        yield f"{name.capitalize()} not fitted (" + state.skipped[name] + ")"


def _provenance(setup: Setup) -> dict[str, Any]:
    data, options = setup.data, setup.options
    names = data.info.get("sources", ["measurements"])
    sources = first_few(names, 8)
    verb = "refitted" if options.free else "fitted"
    source = f"{verb} by mfjax ({options.starts} starts, seed {options.seed}) to {sources}"
    info = {"source": source, **data._reading.labels}
    side = {"side": options.side} if options.side else {}
    if options.initial is None:
        return info | {"side": "unknown", "own_test": True} | side
    origin = options.initial.info.get("source", "another tire")
    return info | options.initial.info | side | {"source": f"{source}, starting from {origin}"}
