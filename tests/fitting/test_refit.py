"""`refit` against SciPy and known tires, and under JAX's transformations."""

import itertools
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import least_squares

import mfjax
from mfjax.fitting.lsq import devices
from tests.fitting.cases import TRUTH
from tests.messages import refused
from tests.models.classics import classic
from tests.shared_data import shared

Status = mfjax.Refit.Status
FREE = ["PDY1", "PDY2", "PKY1", "PKY2"]
START = TRUTH.replace(PDY1=0.8, PDY2=0.0, PKY1=-12.0, PKY2=2.5)
_FZ, _ALPHA = np.meshgrid([2000.0, 4000, 6000], np.linspace(-0.2, 0.2, 32), indexing="ij")
TEST = {"fz": _FZ.ravel(), "alpha": _ALPHA.ravel()}
EXACT = np.asarray(TRUTH.forces(**TEST).fy, float)


def noisy(*shape, seed=0):
    return EXACT + np.random.default_rng(seed).normal(0, 50, (*shape, len(EXACT)))


def fitted(fy, tire=START, **keywords):
    return mfjax.refit(tire, FREE, fy=fy, **TEST | keywords)


def vector(found):
    return np.stack([getattr(found.tire, name) for name in FREE], axis=-1)


@pytest.mark.both_versions
def test_it_finds_scipys_optimum_with_weights_and_an_active_bound(x64):
    fy, weight = noisy(), np.random.default_rng(1).uniform(0.2, 3, len(EXACT))
    most = 0.97 * TRUTH.PDY1

    def errors(x):
        tire = START.replace(**dict(zip(FREE, x, strict=True)))
        return np.sqrt(weight) * (tire.forces(**TEST).fy - fy)

    limits = -np.inf, [most, np.inf, np.inf, np.inf]
    theirs = least_squares(errors, [0.8, 0, -12, 2.5], bounds=limits, ftol=1e-14, xtol=1e-14)
    found = fitted(fy, weight=weight, bounds={"PDY1": (None, most)})
    np.testing.assert_allclose(vector(found), theirs.x, rtol=1e-5)
    assert found.rmse["fy"] == pytest.approx(np.sqrt(2 * theirs.cost / weight.sum()))
    assert found.ok and [name for name, on in found.at_bound.items() if on] == ["PDY1"]
    assert found.tire.PCY1 == TRUTH.PCY1 and found.tire.info == START.info


@pytest.mark.both_versions
def test_standard_errors_match_the_scatter_of_many_tests():
    # So many are fitted in threads, and the last call is padded.
    fy = noisy(3001)
    found = fitted(fy)
    assert found.ok.all() and found.tire.shape == (3001,)
    for name in FREE:
        scores = (getattr(found.tire, name) - getattr(TRUTH, name)) / found.stderr[name]
        assert 0.85 < np.std(scores) < 1.03 and abs(np.mean(scores)) < 0.1
    np.testing.assert_allclose(vector(found)[-1], vector(fitted(fy[-1])), rtol=1e-3)


def test_a_bad_member_has_its_own_status_and_harms_no_other():
    fy, weight = noisy(8), np.ones((8, len(EXACT)))
    fy[1], fy[2, 3:], fy[3, 0], weight[4, 0], fy[5] = np.nan, np.nan, np.inf, -1, -fy[5]
    fy[6] -= EXACT
    found = fitted(fy, weight=weight)
    faults = [Status.TOO_FEW_ROWS] * 2 + [Status.INVALID] * 2 + [Status.UNEXPLAINED] * 2
    assert found.status.tolist() == [Status.CONVERGED, *faults, Status.CONVERGED]
    np.testing.assert_allclose(found.tire.PDY1[1:7], START.PDY1)
    assert np.isinf(found.stderr["PDY1"][1:7]).all() and np.isnan(found.rmse["fy"][1])
    good = fitted(noisy(8), weight=np.ones_like(weight))
    np.testing.assert_array_equal(vector(found)[[0, 7]], vector(good)[[0, 7]])


def test_a_sensor_that_drops_out_is_a_misfit():
    fy, row = noisy(8), np.arange(len(EXACT))
    for member, dead in enumerate((row % 2 == 0, row % 3 == 0, row % 4 == 0, row % 32 < 12), 1):
        fy[member, dead] = 0
    fy[5, :32], fy[6, 64:] = 0, 0
    fy[7] = EXACT + 14 * (fy[7] - EXACT)
    found = fitted(fy, weight=np.ones_like(fy))
    assert found.ok.tolist() == [True, *[False] * 6, True]
    assert (found.status[2:7] == Status.MISFIT).all() and (found.tire.PDY1 != START.PDY1)[2:].all()


def test_a_missing_row_is_the_same_wherever_its_nan_stands():
    fy, missing = noisy(), np.arange(len(EXACT)) % 3 == 0
    gaps, ones = np.where(missing, np.nan, 1), np.ones(len(fy))
    expected = vector(fitted(fy, weight=1.0 * ~missing))
    for found in (
        fitted(fy * gaps, weight=ones),
        fitted(np.ma.masked_array(fy, missing), weight=ones),
        fitted(fy, weight=gaps),
        fitted(fy, weight=ones, alpha=TEST["alpha"] * gaps),
        fitted(fy, weight=ones, fz=TEST["fz"] * ~missing),
    ):
        np.testing.assert_allclose(vector(found), expected, rtol=1e-5)


def test_what_the_rows_leave_open_has_an_infinite_error():
    one_load = np.where(TEST["fz"] == TRUTH.FNOMIN, noisy(), np.nan)
    found = fitted(one_load)
    assert fitted(one_load, alpha=np.degrees(TEST["alpha"])).status == Status.INVALID
    assert found.status == Status.UNDETERMINED and not found.ok
    assert found.tire.PDY2 == START.PDY2 and found.stderr["PDY1"] < 0.01
    assert all(np.isinf(found.stderr[name]) for name in FREE[1:])


@pytest.mark.parametrize("reach", [0.005, 0.01, 0.04, 0.07])
def test_gentle_driving_never_gives_a_wrong_friction_with_a_small_error(reach):
    alpha = TEST["alpha"] * reach / 0.2
    fy = np.asarray(TRUTH.forces(TEST["fz"], alpha=alpha).fy) + noisy(3001) - EXACT
    found = fitted(fy, alpha=alpha)
    misses = np.abs(found.tire.PDY1 - TRUTH.PDY1) > 4 * found.stderr["PDY1"]
    assert misses.mean() < 0.003 and np.isfinite(found.stderr["PDY1"]).all() == (reach > 0.05)


@pytest.mark.slow
def test_a_moment_of_the_wrong_sign_is_not_ok_and_one_channel_may_be_missing():
    mz = np.asarray(TRUTH.forces(**TEST).mz) * [[1], [-1], [1]]
    fy = noisy(3) * [[1], [1], [np.nan]]
    found = mfjax.refit(TRUTH.replace(QDZ1=0.05), ["PDY1", "QDZ1", "QBZ1"], fy=fy, mz=mz, **TEST)
    assert found.status.tolist() == [Status.CONVERGED, Status.UNEXPLAINED, Status.CONVERGED]


@pytest.mark.slow
def test_float32_reaches_an_optimum_on_a_bound_in_measured_data():
    data = mfjax.read(shared("rig/fsae-obscured/cornering.mat"))
    rows = {name: getattr(data, name) for name in ("fz", "alpha", "gamma", "fy")}
    free = "PCY1 PDY1 PDY2 PEY1 PKY1 PKY2 PHY1 PVY1".split()
    first = mfjax.refit(TRUTH.replace(FNOMIN=np.median(data.fz)), free, **rows)
    with jax.enable_x64(True):
        exact = mfjax.refit(first.tire, free, **rows)
    assert first.ok and first.at_bound["PEY1"]
    assert float(first.rmse["fy"]) == pytest.approx(float(exact.rmse["fy"]), rel=1e-4)


def test_the_default_bounds_hold_a_tire_on_ice():
    found = fitted(np.asarray(TRUTH.replace(PDY1=0.08, PDY2=-0.01).forces(**TEST).fy, float))
    assert found.ok and pytest.approx(0.08, rel=1e-3) == found.tire.PDY1


def test_a_window_that_fills_inside_scan_compiles_once():
    order, traces = np.random.default_rng(0).permutation(len(EXACT)), []
    rows = {name: x[order] for name, x in (TEST | {"fy": noisy()}).items()}

    def step(tire, count):
        traces.append(count)
        seen = jnp.where(jnp.arange(len(order)) < count, rows["fy"], jnp.nan)
        found = mfjax.refit(tire, FREE, **rows | {"fy": seen})
        return found.tire, (found.ok, found.stderr["PDY1"])

    tire, (ok, errors) = jax.lax.scan(step, START, jnp.array([0, 2, 24, 48, 96]))
    assert ok.tolist() == [False, False, True, True, True] and len(traces) == 1
    assert errors[4] < errors[2] and abs(tire.PDY1 - TRUTH.PDY1) < 3 * errors[4]


@pytest.mark.slow
def test_batches_of_data_and_tires_agree_with_vmap_in_an_accelerators_layout(monkeypatch):
    fy = noisy(3, 37)
    tires = START.replace(PCY1=np.array([[1.2], [1.3], [1.4]]) + np.zeros(37))
    alone = vector(fitted(fy[2, 5], START.replace(PCY1=1.4)))
    monkeypatch.setenv("MFJAX_MEMORY_MB", "16")
    monkeypatch.setattr(devices, "on_cpu", lambda: False)
    whole = vector(fitted(fy, tires))
    np.testing.assert_allclose(whole[2, 5], alone, rtol=1e-3)
    by_shape = jax.vmap(lambda rows, C: fitted(rows, START.replace(PCY1=C)))
    np.testing.assert_allclose(vector(by_shape(fy, tires.PCY1[:, 0])), whole, rtol=1e-3)
    many = jax.ShapeDtypeStruct((20_000, len(EXACT)), np.float32)
    memory = jax.jit(jax.vmap(fitted)).lower(many).compile().memory_analysis()
    assert memory.temp_size_in_bytes < 16 * 2**20 + 3 * memory.argument_size_in_bytes


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["huber", "cauchy", "tukey"])
def test_a_robust_loss_ignores_wild_rows(loss):
    fy = noisy(200)
    fy[:, 3::16] += np.random.default_rng(1).choice([-3000, 3000], (200, 6))
    fy[:, 40] = 1e6
    # The last member is straight driving, but for a few rows in a corner.
    alpha = TEST["alpha"] * np.ones_like(fy)
    alpha[-1] *= np.abs(alpha[-1]) > 0.18
    fy[-1] = TRUTH.forces(TEST["fz"], alpha=alpha[-1]).fy + noisy() - EXACT
    found = fitted(fy, alpha=alpha, loss=loss)
    scores = (found.tire.PDY1 - TRUTH.PDY1) / found.stderr["PDY1"]
    assert found.ok.all() and np.mean(np.abs(scores) < 2) > 0.9
    assert np.median(found.stderr["PDY1"]) < 0.005


@pytest.mark.slow
def test_more_starts_find_what_one_misses():
    fy, free = noisy(), ["PDY1", "PKY1", "PHY1"]
    lost = TRUTH.replace(PHY1=0.9)
    one, many = (
        mfjax.refit(lost, free, fy=fy, bounds={"PHY1": (-1, 1)}, starts=n, **TEST) for n in (1, 16)
    )
    assert not one.rmse["fy"] < 100 and many.ok and many.rmse["fy"] < 55


_ANY_MODEL = {
    "pac89": {"fy": ["a2", "a3"]},
    "pac94": {"fx": ["b2", "b4"], "mz": ["c2"]},
    "simple": {"fy": ["Dy1", "By"], "fx": ["Dx1"]},
    "per-load": {"fy": ["Dy2", "By2"], "mz": ["Dt"]},
    "mf61": {
        "fx": ["PDX1", "RBX1"],
        "fy": ["RBY1"],
        "mz": ["QDZ1"],
        "mx": ["QSX2"],
        "my": ["QSY1"],
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("model", _ANY_MODEL)
def test_every_model_and_channel_is_recovered_from_scattered_rows(model):
    truth, random = TRUTH if model == "mf61" else classic(model), np.random.default_rng(0)
    spans = {"fz": (2e3, 6e3), "alpha": (-0.2, 0.2), "gamma": (0, 0.05), "kappa": (-0.2, 0.2)}
    # Over 1,056 rows take several tiles, and without a slip ratio Fy is its pure curve.
    at = {
        name: random.uniform(*x, 1500) for name, x in list(spans.items())[: 3 + (model != "pac89")]
    }
    measured = {channel: getattr(truth.forces(**at), channel) for channel in _ANY_MODEL[model]}
    true = truth.coefficients([name for names in _ANY_MODEL[model].values() for name in names])
    start = truth.replace(**{name: 0.8 * x for name, x in true.items()})
    found = mfjax.refit(start, list(true), **at, **measured)
    assert found.ok and found.tire.coefficients(true) == pytest.approx(true, rel=1e-3)


@pytest.mark.parametrize("model", ["pac94", "simple", "per-load"])
def test_the_ranges_of_the_other_models_can_be_traced(model):
    free = [name for names in _ANY_MODEL[model].values() for name in names]
    rows = TEST | {"kappa": TEST["alpha"]} | dict.fromkeys(_ANY_MODEL[model], EXACT)
    found = jax.eval_shape(lambda: mfjax.refit(classic(model), free, **rows))
    assert found.stderr.keys() == set(free)


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["squared", "cauchy"])
def test_derivatives_agree_with_differences_in_both_modes_and_on_a_bound(loss, x64):
    # The held C is wrong and the noise large, so JᵀJ is far from the Hessian.
    random, ones = np.random.default_rng(3), np.ones(len(EXACT))
    rough = {"fy": 4 * noisy() - 3 * EXACT, "weight": ones, "fz": TEST["fz"], "C": 1.8}

    @jax.jit
    def figures(x):
        rows = {name: x[name] for name in ("fy", "weight", "fz")}
        bounds = {"PDY1": (0.1, x["most"])}
        found = fitted(tire=START.replace(PCY1=x["C"]), bounds=bounds, loss=loss, **rows)
        return jnp.stack([*found.tire.coefficients(FREE).values(), found.rmse["fy"]])

    backward = jax.jit(jax.jacrev(figures))
    # The differences use this program's values too, which saves compiling a third.
    forward = jax.jit(lambda given, change: jax.jvp(figures, (given,), (change,)))
    for most, name in itertools.product((2.0, 0.97 * TRUTH.PDY1), (*rough, "most")):
        given = jax.tree.map(np.asarray, rough | {"most": most})
        step = np.asarray(1e-4 * np.abs(given[name]).max() * random.normal(size=given[name].shape))
        change = jax.tree.map(np.zeros_like, given) | {name: step}
        moved = (given | {name: np.asarray(given[name] + x)} for x in (step, -step))
        up, down = (forward(x, change)[0] for x in moved)
        assert (abs(up[0] - most) < 1e-3) == (most < 2)
        for slope in (forward(given, change)[1], np.dot(backward(given)[name], step)):
            np.testing.assert_allclose(slope, (up - down) / 2, rtol=0.01, atol=1e-9)


@pytest.mark.slow
def test_a_bad_member_does_not_spoil_the_gradient_by_what_all_share():
    fy = noisy(3)
    fy[1], fy[2, 0] = np.nan, np.inf

    def total(common, fy):
        found = fitted(fy, START.replace(PCY1=common[0]), fz=common[1])
        return jnp.sum(jnp.where(found.ok, found.tire.PKY1 + found.rmse["fy"], 0))

    slope, given = jax.jit(jax.grad(total)), (1.3, TEST["fz"])
    for among, thrice in zip(slope(given, fy), slope(given, fy[[0, 0, 0]]), strict=True):
        np.testing.assert_allclose(3 * among, thrice, atol=1e-3 * np.abs(thrice).max())


def test_a_pattern_matches_the_coefficients_of_the_measured_channels():
    found = jax.eval_shape(lambda: mfjax.refit(TRUTH, ["pdy1", "PK*"], fy=EXACT, **TEST))
    assert sorted(found.stderr) == ["PDY1", *(f"PKY{n}" for n in range(1, 8))]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"free": ["PDX1"]}, "PDX1 names nothing among the coefficients of fy"),
        ({"free": ["PDY9"]}, "did you mean"),
        ({"free": []}, "free is empty"),
        ({"fy": None}, "needs measured values"),
        ({"alpha": None}, "without alpha"),
        ({"fy": EXACT[:-1]}, r"fz has \(96,\).*fy has \(95,\)"),
        ({"fy": [[1.0, 2], [3]]}, "pad shorter rows with NaN"),
        ({"fy": np.zeros((0, 96))}, "nothing to fit"),
        ({"bounds": {"PCY1": (1, 2)}}, "not among the free"),
        ({"bounds": {"PDY1": (2, 1)}}, "in order"),
        ({"loss": "l1"}, "unknown loss"),
        ({"starts": 0}, "1 to 4,096 starts"),
        ({"tire": TRUTH.replace(PDY1=0.0)}, "no fy to start from"),
        ({"tire": TRUTH.replace(PDY1=np.ones((3, 1))), "fy": noisy(3)}, "all 3 data sets"),
    ],
)
def test_bad_arguments_are_named(changes, words):
    with refused(words):
        mfjax.refit(**{"tire": START, "free": FREE, "fy": EXACT, **TEST} | changes)


@pytest.mark.slow
def test_many_coefficients_of_many_small_tests_do_not_hang():
    code = """
import mfjax, numpy as np
tire, random = mfjax.example_tire(), np.random.default_rng(0)
fz, alpha, gamma = random.uniform((2e3, -0.2, 0), (6e3, 0.2, 0.06), (64, 3)).T
fy = tire.forces(fz, 0, alpha, gamma).fy + random.normal(0, 30, (2000, 64))
assert np.max(mfjax.refit(tire, "P?Y*", fz=fz, alpha=alpha, gamma=gamma, fy=fy).rmse["fy"]) < 60
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=200)
