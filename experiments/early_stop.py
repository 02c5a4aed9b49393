"""Does a search that stops once its first starts agree find the best optimum as often as all do?

The hard cases are the draws of awkward_tests.py, and sparse, noisy tests of all five channels that
may end before the peak. Each is fitted by default, with all 64 starts, and with 512. A stage has
found the best optimum if its best start's error is within 1 % of the least of all. Writes
early_stop.png and early_stop.csv to experiments/out/. The optional argument is the number of draws.
"""

import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import awkward_tests
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax
from mfjax.measurements.synthetic import simulate
from mfjax.models.example import random_tire

OUT = Path(__file__).parent / "out"
FIRST = 1000
"""The rule for stopping was chosen on the seeds below this one."""
SEARCHES = {
    "default": {},
    "all 64": {"all_starts": True},
    "all 512": {"all_starts": True, "starts": 512},
}


def sparse(seed: int) -> mfjax.Measurements:
    random = np.random.default_rng(seed)
    return simulate(
        random_tire(seed),
        loads=(0.5, 1.0, 1.5),
        cambers=(0.0, 0.06)[: random.integers(1, 3)],
        pressures=(1.0,),
        alpha=random.uniform(0.06, 0.3),
        kappa=random.uniform(0.06, 0.3),
        points=random.integers(9, 30),
        noise=random.uniform(0.002, 0.03),
        seed=seed,
    )


def cases(draws: int) -> Iterator[tuple[str, list[mfjax.Measurements], dict[str, object]]]:
    awkward: dict[str, list[mfjax.Measurements]] = {}
    for test in map(awkward_tests.draw, range(FIRST, FIRST + draws)):
        with suppress(mfjax.InputError):
            data = mfjax.read(test.table)
            awkward.setdefault(test.model, []).append(data)
    for model, tests in awkward.items():
        yield f"awkward, {model}", tests, {"model": model}
    yield (
        "sparse, mf61",
        [sparse(seed) for seed in range(FIRST, FIRST + draws // 4)],
        {"radius": 0.3},
    )


def main(draws: int = 400) -> None:
    warnings.simplefilter("ignore", mfjax.Remark)
    rows = []
    for kind, tests, keywords in cases(draws):
        fits = [mfjax.fit_many(tests, **keywords, **search) for search in SEARCHES.values()]
        for own in zip(*fits, strict=True):
            for stage in set.intersection(*(set(result.start_costs) for result in own)):
                costs = [result.start_costs[stage] for result in own]
                if len(costs[1]) > 1:
                    least = np.array([np.nanmin(x) for x in costs])
                    row = dict(zip(SEARCHES, least <= 1.01 * least.min(), strict=True))
                    rows.append({"kind": kind, "starts": len(costs[0]), **row})
    stages = pd.DataFrame(rows)
    by_kind = pd.concat([stages, stages.assign(kind="together")]).groupby("kind")
    table = by_kind.mean().assign(stages=by_kind.size())
    print(table.round(3).to_string())

    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    (100 * table[list(SEARCHES)]).plot.barh(ax=axes, legend=False)
    axes.set(xlabel="Stages that find the best optimum [%]", ylabel="")
    figure.legend(loc="outside right upper", title="Starts")
    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "early_stop.png", dpi=120)
    table.to_csv(OUT / "early_stop.csv")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
