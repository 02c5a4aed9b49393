"""A new model needs no edit to the package, and every stage fits the model's own equations."""

from dataclasses import replace

import numpy as np
import pytest

import mfjax
from mfjax.fitting import driver, recipes
from mfjax.fitting.arguments import checked_options
from mfjax.fitting.planning.options import Task
from mfjax.fitting.recipes import classic, mf_equations
from mfjax.fitting.recipes.classic import ClassicRecipe
from mfjax.fitting.recipes.mf_equations import TireSoFar
from mfjax.fitting.search.stage import Solution
from mfjax.models import evaluation, registry
from mfjax.models.backend import lockstep
from mfjax.models.backend.maths import NUMPY
from mfjax.models.classic.family import CURVES, Factors, Family
from mfjax.models.classic.model import model_type
from mfjax.models.example import random_tire
from mfjax.models.interface import Coefficient, ModelType
from mfjax.models.quantities import Inputs

STEMS = ("STIFF", "SHAPE", "MU", "FALL", "BEND", "SHIFT")
TRUTH = {"STIFFy": 11.0, "SHAPEy": 1.4, "MUy": 1.1, "FALLy": 0.15, "BENDy": -0.4, "FNOMIN": 4000}


def law(p, channel, Fz, gamma, xp):
    """Friction falls exponentially with the load."""
    B, C, mu, fall, E, SH = (getattr(p, stem + CURVES[channel]) for stem in STEMS)
    return Factors(B, C, mu * Fz * xp.exp(-fall * (Fz / p.FNOMIN - 1)), E, SH)


FAMILY = Family(
    {stem + axis: Coefficient("") for stem in STEMS for axis in "xy"},
    law,
    has=lambda p, channel: getattr(p, "MU" + CURVES[channel]) != 0,
    needs="Fy needs STIFFy, SHAPEy and MUy",
    odd=("SHIFTy",),
    curves=("fx", "fy"),
)


class ExponentialRecipe(ClassicRecipe):
    def terms(self, channel, scale):
        B, C, mu, fall, E, SH = (stem + CURVES[channel] for stem in STEMS)
        return classic.CurveTerms(
            shape=[classic.shape(C, channel)],
            peak=[classic.leading(mu, scale.peak, 0.3), classic.minor(fall, "df", 1)],
            stiffness=[classic.leading(B, 0.7 / scale.slip, 0.2)],
            curvature=[classic.curvature(E, channel)],
            horizontal_shift=[classic.minor(SH, "", 0.5 * scale.slip)],
        )


@pytest.fixture
def truth():
    registry.register(model_type("exponential", FAMILY))
    yield mfjax.Tire.from_coefficients("exponential", TRUTH)
    del registry.MODELS["exponential"]
    recipes.RECIPES.pop("exponential", None)


def cornering(tire):
    fz, alpha = np.array([[2000.0], [4000], [6000]]), np.linspace(-0.3, 0.3, 120)
    fy = evaluation.on_host(tire, Inputs(fz, alpha=alpha), "capped").fy
    return mfjax.Measurements(
        fz=fz, alpha=alpha, fy=fy + np.random.default_rng(0).normal(0, 10, fy.shape)
    )


def test_a_new_model_is_fitted_saved_checked_and_exported(truth, tmp_path):
    recipes.register(ExponentialRecipe("exponential", FAMILY))
    result = mfjax.fit(cornering(truth), model="exponential", starts=8)
    assert result.rmse["fy"] < 11
    for name in ("STIFFy", "SHAPEy", "MUy", "FALLy"):
        assert getattr(result.tire, name) == pytest.approx(TRUTH[name], rel=0.05)
    for suffix in (".json", ".mat"):
        mfjax.save(result.tire, tmp_path / f"new{suffix}")
        assert mfjax.load(tmp_path / f"new{suffix}").coefficients() == result.tire.coefficients()
    assert not [finding for finding in mfjax.check(result.tire) if finding.severity == "error"]
    fy = float(result.tire.forces(3000.0, alpha=0.1).fy)
    table = mfjax.export.to_table(result.tire, {"fz": [3000, 4000], "alpha": [0.0, 0.1]})
    assert table.values["fy"][0, 1] == pytest.approx(fy, rel=1e-5)
    pytest.importorskip("casadi")
    exported = mfjax.export.to_casadi(result.tire)(fz=3000.0, alpha=0.1)
    assert float(exported["fy"]) == pytest.approx(fy, rel=1e-5)


def test_a_new_model_is_mirrored_and_has_only_its_own_curves(truth):
    shifted = truth.replace(SHIFTy=0.004)
    forces = shifted.forces(4000.0, alpha=-0.02)
    assert shifted.mirrored().forces(4000.0, alpha=0.02).fy == pytest.approx(-forces.fy)
    assert shifted.channels == ("fy",) and forces.mz == 0


@pytest.mark.parametrize("name", ["FzExp", "Dy", "Byp", "b0"])
def test_the_names_of_other_models_mean_nothing_in_a_new_one(name, monkeypatch, recwarn):
    family = replace(FAMILY, coefficients={**FAMILY.coefficients, name: Coefficient("")})
    monkeypatch.setitem(registry.MODELS, name, model_type(name, family))
    given = {key: x for key, x in TRUTH.items() if key != "FNOMIN"}
    assert mfjax.Tire.from_coefficients(name, given | {name: 0.8}).FNOMIN == 4000
    assert not recwarn


def test_a_model_without_the_common_coefficients_is_refused(truth, monkeypatch):
    bare = replace(registry.definition(truth._structure), coefficients=FAMILY.coefficients)
    monkeypatch.setitem(registry.MODELS, "bare", ModelType("bare", lambda structure: bare))
    with pytest.raises(ValueError, match=r"lacks .*FZMIN.*COMMON"):
        mfjax.Tire.from_coefficients("bare", {"MUy": 1.0})


def test_a_model_without_a_recipe_is_refused(truth):
    with pytest.raises(mfjax.InputError, match="no recipe"):
        mfjax.fit(cornering(truth), model="exponential")


@pytest.mark.parametrize("general", [False, True])
@pytest.mark.parametrize("model", ["mf52", "mf61", "mf62"])
@pytest.mark.parametrize("stage", ["fy", "fx", "fy_combined", "fy_scattered", "mz", "mx", "my"])
def test_each_stage_of_mf_equals_forces(stage, model, general):
    v6, random = model != "mf52", np.random.default_rng(1)
    usual = mf_equations.fitted_coefficients(v6)
    values = {
        name: x
        for name, x in random_tire(3).coefficients().items()
        if name in usual or name in ("FNOMIN", "UNLOADED_RADIUS", "NOMPRES" * v6)
    }
    if general:
        values |= {"LMUY": 0.8, "LKX": 1.2, "LTR": 0.9, "LYKA": 1.1, "QBZ10": 0.3, "LMX": 1.3}
    tire = mfjax.Tire.from_coefficients(model, values)
    points = {
        "fz": tire.FNOMIN * random.uniform(0.3, 1.8, 200),
        "kappa": random.uniform(-0.3, 0.3, 200) * (stage != "fy"),
        "alpha": random.uniform(-0.3, 0.3, 200),
        "gamma": random.uniform(-0.1, 0.1, 200),
        "pressure": random.uniform(180e3, 260e3, 200),
        "vx": random.uniform(5, 30, 200),
    }
    equation, p = mf_equations.equation(stage, v6, general), tire.coefficients()
    columns = TireSoFar(p, tire._structure).columns(points, equation.columns)
    predicted = equation.at(
        [p[name] for name in equation.unknowns],
        [p[name] for name in equation.constants],
        [columns[name] for name in equation.columns],
        NUMPY,
    ).value
    exact = getattr(evaluation.on_host(tire, Inputs(**points), "plain"), stage[:2])
    np.testing.assert_allclose(predicted, exact, atol=1e-6 * np.abs(exact).max())


@pytest.mark.parametrize(
    ("model", "trail"),
    [(model, False) for model in ("pac89", "pac94", "simple", "per-load")] + [("simple", True)],
)
def test_each_stage_of_a_classic_model_equals_forces(model, trail):
    options, random = checked_options(model=model, trail=trail), np.random.default_rng(2)
    slips, loads = np.linspace(-0.3, 0.3, 120), np.array([[2000.0], [4000], [6000]])
    points = {
        "fz": loads,
        "kappa": np.r_[slips, 0 * slips],
        "alpha": np.r_[0 * slips, slips],
        "gamma": np.array([0.0] if model == "per-load" else [0.0, 0.03, 0.06])[:, None, None],
    }
    made = evaluation.on_host(mfjax.example_tire(), Inputs(**points), "plain")
    noisy = {name: random.normal(getattr(made, name), 0.1) for name in CURVES}
    data = mfjax.Measurements(**points, **noisy)
    job, stages = driver.prepare(Task(data, options)), []

    def at_random(asked):
        stages.extend(asked)
        return [Solution({n: random.uniform(*x.starts) for n, x in asked[0].free.items()})]

    (state,) = lockstep.run([lambda: driver.plan(job)], id, at_random)
    tire = mfjax.Tire.from_coefficients(model, state.values, axes=options.structure().axes)
    exact = evaluation.on_host(tire, Inputs(data.fz, data.kappa, data.alpha, data.gamma), "plain")
    final = [pair for pair in zip(stages, state.history, strict=True) if not pair[1].provisional]
    assert list(dict.fromkeys(stage.name for stage, _ in final)) == ["fy", "fx", "mz"]
    for stage, solved in final:
        # The noise makes each measured value name its row.
        row_of = {x: row for row, x in enumerate(getattr(data, stage.name))}
        rows = np.array([row_of[x] for x in stage.target])
        # A stage of "per-load" names its unknowns without the ending of its load.
        ending = next(iter(solved.solution.values))[-2:] * (model == "per-load")
        unknowns = np.array([state.values[name + ending] for name in stage.equation.unknowns])
        predicted = stage.errors(unknowns, stage.table) + stage.target
        assert len(rows) > 100
        np.testing.assert_allclose(predicted, getattr(exact, stage.name)[rows], atol=1e-3)
