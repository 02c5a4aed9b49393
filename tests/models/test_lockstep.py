from functools import partial

import numpy as np
import pytest

from mfjax.models import evaluation
from mfjax.models.backend import lockstep, pointwise
from mfjax.models.example import random_tire
from mfjax.models.quantities import Inputs
from tests.models.classics import classic


def test_works_that_are_behind_catch_up_before_a_later_request_is_answered():
    batches = []

    def answer(requests):
        batches.append(requests)
        return [10 * x for x in requests]

    def work(*steps):
        return [lockstep.ask(step) for step in steps]

    works = [partial(work, 3), partial(work, 1, 2, 3), work, partial(work, 2, 3)]
    assert lockstep.run(works, lambda x: x, answer) == [[30], [10, 20, 30], [], [20, 30]]
    assert batches == [[1], [2, 2], [3, 3, 3]]


def test_calls_are_shared_only_if_their_common_arguments_agree():
    def counted(_, members):
        return [(x, len(members)) for x in members]

    works = [partial(lockstep.together, counted, x % 2, own=x) for x in range(3)]
    assert lockstep.run(works, id, list) == [(0, 2), (1, 1), (2, 2)]
    assert works[0]() == (0, 1)


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_a_failure_ends_every_work(error):
    ended = []

    def work(index):
        try:
            lockstep.ask(0)
            if index == 1:
                raise error
            lockstep.ask(1)
        finally:
            ended.append(index)

    with pytest.raises(error):
        lockstep.run([partial(work, index) for index in range(3)], int, list)
    assert sorted(ended) == [0, 1, 2]


def test_each_work_keeps_its_own_settings_of_numpy():
    def work(setting):
        with np.errstate(divide=setting):
            lockstep.ask(0)
            return np.geterr()["divide"], np.geterr()["over"]

    with np.errstate(over="raise"):
        seen = lockstep.run([partial(work, x) for x in ("ignore", "warn")], int, list)
    assert seen == [("ignore", "raise"), ("warn", "raise")]


def values(tire, seed, names):
    """The points of each tire have a shape of their own, and some have none or only one."""
    random = np.random.default_rng(seed)
    shape = [(), (0,), (80,), (81,), (9, 1), (3000,)][seed % 6]
    slips = random.uniform(-0.5, 0.5, (2, 7) if shape == (9, 1) else (2, *shape))
    at = Inputs(random.uniform(500, 8000, shape), *slips, gamma=0.03)
    forces = evaluation.on_host(tire, at, "capped")
    nudged = dict.fromkeys(names[: seed % 3], 1e5)
    force, _ = evaluation.curve_on_host(tire, at, "fy", "capped", nudged)
    return forces.fx, forces.mz, np.broadcast_to(force, (*forces.fx.shape, len(nudged) + 1))


@pytest.mark.parametrize("model", ["mf61", "pac94"])
def test_a_shared_program_gives_each_tire_what_numpy_gives(model, monkeypatch):
    tires = [random_tire(seed) for seed in range(14)]
    tires[3], names = tires[3].replace(CORR_MUY_FZ2=0.1), ["PDY1", "CORR_KY"]
    if model != "mf61":
        tires, names = [classic(model).replace(a0=1.3 + x / 50) for x in range(14)], ["a2", "a3"]
    works = [partial(values, tire, seed, names) for seed, tire in enumerate(tires)]
    alone = [work() for work in works]
    monkeypatch.delattr(pointwise, "_in_numpy")
    for shared, own in zip(lockstep.run(works, id, list), alone, strict=True):
        for one, other in zip(shared, own, strict=True):
            np.testing.assert_allclose(one, other, rtol=1e-11, atol=1e-9, strict=True)
