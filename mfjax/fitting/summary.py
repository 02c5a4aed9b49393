"""Turns the last state of a fit into its tire and its result."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mfjax.analysis.checks import check
from mfjax.errors import first_few, joined
from mfjax.fitting.driver import Job
from mfjax.fitting.planning.setup import Setup
from mfjax.fitting.planning.state import State
from mfjax.fitting.quality import remarks, scores, trust
from mfjax.fitting.result import FitResult, HashableDict, Record, record_of
from mfjax.models.quantities import CHANNELS, RANGES
from mfjax.models.ranges import stated
from mfjax.models.tire import Tire


def tire_of(job: Job, state: State) -> Tire:
    """The fitted tire, with the tested ranges and a note of where it came from."""
    options, limits = job.setup.options, dict[str, float]()
    # With only some coefficients free, the rest still stand for the initial tire's test.
    for name, (low, high) in () if options.free else job.setup.ranges.items():
        least, most = (options.initial is not None and stated(options.initial, name)) or (low, high)
        limits |= dict(zip(RANGES[name], (min(low, least), max(high, most)), strict=True))
    model, axes, rule, _ = options.structure()
    values, info = {**state.values, **limits}, _provenance(job.setup)
    return Tire.from_coefficients(model, values, axes=axes, combining=rule, info=info)


def result_of(job: Job, state: State) -> FitResult:
    """The tire with its errors, and with all that the user should know of it."""
    setup, tire, covariances = job.setup, tire_of(job, state), state.covariances()
    table = scores.scores(tire, setup.data, setup.sets)
    rising = trust.rising_loads(tire, setup, state)
    said = (
        *job.remarks,
        *remarks.on_the_plan(job.recipe, setup, state),
        *remarks.on_the_tire(tire, setup, state, table, rising),
    )
    return FitResult(
        tire=tire,
        rmse={key: score.rmse for key, score in table.items()},
        stderr={name: x for block in covariances for name, x in block.errors().items()},
        start_costs={name: first.solution.start_costs for name, first in state.first().items()},
        frozen=HashableDict(state.frozen),
        at_bound=state.at_bound(),
        peak_not_reached=HashableDict({name: x.loads for name, x in rising.items()}),
        scores=HashableDict(table),
        trust=HashableDict(trust.lines(tire, job.recipe, setup, state, rising)),
        remarks=said,
        message=joined("; ", _outcome(tire, state)),
        _record=Record(
            setup.options, covariances, state.outlier_thresholds(), state.last_solutions()
        ),
    )


def checked(result: FitResult) -> FitResult:
    """The result with the errors of `check` among its remarks."""
    if not result.ok:
        return result
    failed = tuple("the tire fails its check: " + text for text in check.errors(result.tire))
    record = replace(record_of(result), failed_checks=failed)
    return replace(result, remarks=(*result.remarks, *failed), _record=record)


def _outcome(tire: Tire, state: State) -> Iterator[str]:
    fitted = [name.capitalize() for name in tire.channels if name in state.fitted]
    yield f"fitted {', '.join(fitted or sorted(state.fitted))}"
    for name in (name for name in CHANNELS if name in state.skipped):
        yield f"{name.capitalize()} not fitted (" + state.skipped[name] + ")"


def _provenance(setup: Setup) -> dict[str, Any]:
    data, options = setup.data, setup.options
    names = data.info.get("sources", ["measurements"])
    sources = first_few(names, 8)
    source = f"fitted by mfjax ({options.starts} starts, seed {options.seed}) to {sources}"
    info = {"source": source}
    for key, heading in (("name", "tire"), ("rim", "rim")):
        texts = dict.fromkeys(record["about"].get(heading) for record in data.info.get("files", []))
        if text := "; ".join(filter(None, texts)):
            info[key] = text
    if options.initial is None:
        return info
    origin = options.initial.info.get("source", "another tire")
    return info | options.initial.info | {"source": f"{source}, starting from {origin}"}
