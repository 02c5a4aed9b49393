"""The quick benchmarks catch a wrong result and end in time, and the peers of `refit` are fair."""

import os
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

import mfjax
from benchmarks import quick, refit

pytestmark = pytest.mark.slow


def replaying(replies):
    """A stand-in for a child, which gives these outcomes by the name of the case."""

    def ask(function, name=None, *_):
        return ("gpu", "Some card", "") if function is quick.describe else replies[name]

    return SimpleNamespace(ask=ask)


def test_quick_runs_every_case_and_catches_a_wrong_result(monkeypatch, capsys):
    replies, ask = {"device": {}, "CPU": {}}, quick.Child.ask

    def recording(child, function, *arguments):
        reply = ask(child, function, *arguments)
        if function is quick.measure:
            replies[child.side][arguments[0]] = reply
        return reply

    monkeypatch.setattr(quick.Child, "ask", recording)
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    assert quick.main(["--tiny"]) == 0
    printed = capsys.readouterr().out
    assert "found no GPU" in printed and "scaled from 4" in printed
    assert printed.count("×") == len(quick.CASES) + 1  # The machine's description has one too.

    for name, outcome in replies["device"].items():
        *others, last = outcome.series
        for factor, status in ((1.0, 0), (1.02, 1), (np.nan, 1)):
            changed = outcome._replace(series=[*others, last._replace(values=last.values * factor)])
            children = replaying({name: changed}), replaying(replies["CPU"])
            assert quick.run_cases([name], *children, None, tiny=True) == status, (name, factor)
            printed = capsys.readouterr().out
            assert "Some card" in printed and (f"{name} disagrees" in printed) == bool(status)


def test_quick_keeps_its_rows_and_names_those_that_it_lacks(tmp_path, capsys):
    outcome = quick.Outcome(1.0, 1.0, [quick.Series(np.ones(3), 1.0)])
    late = quick.Child("CPU", tmp_path, {}, end=time.monotonic())
    early = replaying({"forces": outcome, "fit": outcome})
    cpu = SimpleNamespace(ask=lambda f, name, *x: (late if name == "fit" else early).ask(f, name))
    assert quick.run_cases(["forces", "fit"], early, cpu, None, tiny=True) == 1
    printed = capsys.readouterr().out
    assert "| `tire.forces`" in printed and "row of fit is missing: no time was left" in printed


def test_a_child_that_fails_dies_or_hangs_is_reported(tmp_path):
    with closing(quick.Child("CPU", tmp_path, {}, end=np.inf)) as child:
        with pytest.raises(quick.CaseError, match="ValueError"):
            child.ask(int, "no number")
        with pytest.raises(quick.CaseError, match="ended with status 3"):
            child.ask(os._exit, 3)
        child.end = time.monotonic() + 0.5
        with pytest.raises(quick.CaseError, match="ran out of time"):
            child.ask(time.sleep, 600)
        assert time.monotonic() < child.end + 5


def test_the_peers_reach_the_cost_of_refit():
    design, fy = refit.noisy_tests(8)
    found = mfjax.refit(refit.START, refit.FREE, fy=fy, **design)
    least = refit.costs(design, fy, refit.coefficients_of(found.tire))
    np.testing.assert_allclose(least, 512 * np.square(found.rmse["fy"]), rtol=1e-3)
    peers = refit.peers(design, blocks=[3])
    assert len(peers) == 3
    for peer, variants in peers.items():
        for fit in variants.values():
            cost = refit.costs(design, fy, fit(fy / refit.START.FNOMIN))
            np.testing.assert_allclose(cost, least, rtol=refit.SAME_COST - 1, err_msg=peer)
