"""What a rig adds to the measured values, which is neither the tire nor a misfit.

A run may have a constant offset in a moment, and steering adds the moments of the rig's own motion.
Both are linear terms, which are estimated together with the tire's coefficients and then taken off
the data. Vibration is too fast to bias any coefficient, so it is only taken off the errors.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from mfjax.analysis.findings import ROUGH_ERROR
from mfjax.fitting.lsq.losses import robust_sigma
from mfjax.fitting.planning.rows import of_pure_curve, runs_of, sweeps_of
from mfjax.fitting.planning.setup import Setup
from mfjax.fitting.planning.state import State
from mfjax.fitting.quality.scores import Score, conditions_of, prediction, scores
from mfjax.fitting.search import covariance
from mfjax.measurements.container import Measurements
from mfjax.measurements.design import sweeps
from mfjax.measurements.sampling import stratified
from mfjax.models import evaluation
from mfjax.models.interface import AS_FITTED
from mfjax.models.quantities import OUTPUTS, SLIPS, Inputs
from mfjax.models.tire import Tire
from mfjax.units import as_text

MOMENTS = ("mz", "mx", "my")
_STEERING = ("steering rate", "steering acceleration", "smoothed steering acceleration")
_SMOOTHING = 0.2
"""The length [s] of the wider window."""
_LOOKS = (500, 0.4), (8000, 1.0)
"""The rows and the least merit in a quick look, and in the estimate if that finds anything."""
_LEAST_SHARE, _BEYOND_NOISE, _OF_THE_REST = 0.02, 25.0, 0.05
"""A term must reach this share of the peak, and explain the variance of so many rows. The steering
must also explain this share of what is left.
"""
_SETTLED = 0.01
_LEAST_SPREAD = 0.15
"""A constant differs from a tire's moment only if the loads scatter by this share of their mean."""
_SLOWEST, _BANDS, _CLEARLY = 3.0, 12, 5.0
"""Vibration lies above 3 Hz, where one of these bands has so many times the power of most."""
_FEWEST_ROWS = 500


@dataclass(frozen=True, eq=False)
class Nuisances:
    gains: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """By moment: the factor on each of the `_terms` that it has."""
    lopsided: Tire | None = None
    """The tire as it was tested, if a symmetric one was asked for."""

    def removed_from(self, data: Measurements) -> Measurements:
        if not self.gains and self.lopsided is None:
            return data
        columns, terms = data.columns(), dict(_terms(data)) if self.gains else {}
        for channel, own in self.gains.items():
            columns[channel] = columns[channel] - sum(x * terms.get(n, 0) for n, x in own.items())
        if (tire := self.lopsided) is not None:
            tested, even = (prediction(x, data) for x in (tire, tire._on_side("symmetric")))
            columns |= {n: columns[n] - tested[n] + even[n] for n in even if n in columns}
        return data._with(columns)

    def differences(self, other: "Nuisances", data: Measurements) -> list[str]:
        """The moments that the two would leave notably different."""
        one, two = (x.removed_from(data).columns() for x in (self, other))
        return [
            name
            for name in sorted({*self.gains, *other.gains})
            if np.nanmean((one[name] - two[name]) ** 2) > _SETTLED**2 * np.nanmean(one[name] ** 2)
        ]

    def scores(
        self, predicted: Mapping[str, np.ndarray], raw: Measurements, setup: Setup
    ) -> tuple[dict[str, Score], dict[str, str]]:
        """The scores of the `raw` data, and by topic what their net errors leave out.

        The rows of `setup` are the same ones, once these terms have been removed.
        """
        table, net, lines = scores(predicted, raw, setup.sets), {}, defaultdict(list)
        for channel in (name for name in predicted if name in raw.channels):
            fitted, words = predicted[channel], list(self._in_words(channel))
            if channel in MOMENTS:
                shaking = _vibration(setup.data, getattr(setup.data, channel) - fitted)
                fitted, words = fitted + shaking, words + ["vibration"] * bool(shaking.any())
            if words:
                net[channel] = fitted
                lines["without " + ", ".join(words)].append(channel.capitalize())
        for key, score in scores(net, setup.data, setup.sets).items() if net else ():
            if not np.isclose(score.rmse, table[key].rmse, rtol=1e-9, atol=0):
                table[key] = replace(table[key], net=score.rmse)
        return table, {f"net RMSE of {', '.join(x)}": text for text, x in lines.items()}

    def _in_words(self, channel: str) -> Iterator[str]:
        own = self.gains.get(channel, {})
        for run in (name for name in own if name not in _STEERING):
            yield f"an offset of {as_text(own[run], 2)} {OUTPUTS[channel].unit} in {run}"
        if _STEERING[0] in own:
            yield "what follows the steering's motion"
        if self.lopsided is not None:
            yield "the test's asymmetry"


def _terms(data: Measurements) -> Iterator[tuple[str, np.ndarray]]:
    yield from runs_of(data)
    columns = data.columns()
    if len(data) >= _FEWEST_ROWS and (step := sweeps.time_step(columns)):
        # No difference reaches across a pause, or from one sweep into the next.
        apart = sweeps.follows_pause(columns)
        apart[sweeps.stretches(columns.get("sweep", apart))[:-1]] = True
        rate = np.gradient(data.alpha, step)
        acceleration = np.gradient(rate, step)
        # The acceleration is noisy, and the moment's sensor may filter it, so it enters twice.
        wide = int(np.clip(_SMOOTHING / step, 7, _FEWEST_ROWS / 2)) // 2 * 2 + 1
        for name, x, count in zip(
            _STEERING, (rate, acceleration, acceleration), (5, 5, wide), strict=True
        ):
            is_inside = np.convolve(apart, np.ones(count + 4), "same") == 0
            yield name, np.convolve(x, np.hanning(count) * 2 / (count - 1), "same") * is_inside


def find(tire: Tire, setup: Setup, state: State) -> Nuisances:
    """The terms that the errors of the fitted moments show, given what the tire could follow."""
    gains, terms = {}, dict(_terms(setup.data))
    predicted = prediction(tire, setup.data)
    for channel in (name for name in MOMENTS if name in predicted and name in state.first()):
        errors = getattr(setup.data, channel) - predicted[channel]
        shaking, known = _vibration(setup.data, errors), np.flatnonzero(np.isfinite(errors))
        for count, merit in _LOOKS:
            rows = _Rows.of(
                tire, setup, state, channel, stratified(known, count), terms, errors, shaking
            )
            if not (own := rows.gains(merit)):
                break
        else:
            gains[channel] = own
    return Nuisances(gains)


@dataclass(frozen=True, eq=False)
class _Rows:
    """A sample of one moment's rows, for a regression on the terms and on the tire's slopes."""

    terms: Mapping[str, np.ndarray]
    errors: np.ndarray
    shaking: np.ndarray
    steps: np.ndarray
    """The weighted vibration, and the step from the error before, which shows the white noise."""
    weight: np.ndarray
    basis: np.ndarray
    """Orthonormal columns that span the weighted changes which the tire could make."""
    fz: np.ndarray
    sweep: np.ndarray
    peak: float
    main: str
    """The run on which the tire rests most."""

    @classmethod
    def of(
        cls,
        tire: Tire,
        setup: Setup,
        state: State,
        channel: str,
        chosen: np.ndarray,
        terms: Mapping[str, np.ndarray],
        errors: np.ndarray,
        shaking: np.ndarray,
    ) -> "_Rows":
        """The `chosen` rows of the terms, the errors and the vibration in those."""
        rows, own = setup.data[chosen], of_pure_curve(setup, channel)[chosen]
        is_fitted = own | (f"{channel}_combined" in state.fitted)
        steps = np.nan_to_num(np.diff(errors - shaking, prepend=np.nan))[chosen]
        errors, shaking, slopes = (
            errors[chosen],
            shaking[chosen],
            _slopes(tire, rows, channel, state),
        )
        terms = {n: x[chosen] * (is_fitted if n in _STEERING else True) for n, x in terms.items()}
        runs = {name: x for name, x in terms.items() if name not in _STEERING and x.any()}
        weight = _robust_weights(errors, runs.values())
        basis, sizes, _ = np.linalg.svd(slopes * (weight * is_fitted)[:, None], full_matrices=False)
        return cls(
            terms,
            errors,
            weight * shaking,
            weight * steps,
            weight,
            basis[:, sizes > 1e-5 * sizes.max(initial=0)],
            rows.fz,
            sweeps_of(rows.columns(), state.first()[channel].scope.levels),
            float(np.ptp((getattr(rows, channel) - errors)[is_fitted | ~is_fitted.any()]) / 2),
            max(runs, key=lambda name: np.sum(runs[name] & own)),
        )

    def gains(self, least_merit: float) -> dict[str, float]:
        """Drop the weakest term in turn, until all that are left have this merit."""
        groups: list[tuple[str, ...]] = [_STEERING] if _STEERING[0] in self.terms else []
        for name, x in self.terms.items():
            if (
                name not in _STEERING
                and x.any()
                and _LEAST_SPREAD * self.fz[x].mean() < self.fz[x].std()
            ):
                groups.append((name,))
        while kept := {name: self.terms[name] for group in groups for name in group}:
            gains, rest = self._solved(kept)
            merits = [self._merit(group, gains, rest) for group in groups]
            if min(merits) > least_merit:
                return gains
            del groups[np.argmin(merits)]
        return {}

    def _merit(self, group: tuple[str, ...], gains: Mapping[str, float], rest: np.ndarray) -> float:
        """What some terms explain, over what they must. `rest` is the error that all leave."""
        others = {name: self.terms[name] for name in gains if name not in group}

        def gain_over(**more: np.ndarray) -> float:
            return float(np.sum(self._solved(others | more)[1] ** 2) - rest @ rest)

        added = np.abs(sum(gains[name] * self.terms[name] for name in group))
        if not (own := added > 0).any() or added.max() < _LEAST_SHARE * self.peak:
            return 0.0
        noise = np.mean(rest[own] ** 2) + 1e-300
        if group == _STEERING:
            return gain_over() / max(_BEYOND_NOISE * noise, _OF_THE_REST * noise * own.sum())
        # An offset is the same at every load, and is more than the sweeps differ among themselves.
        if min(gain_over(law=own * self.fz**power) for power in (1, 2)) < 0:
            return 0.0
        sums, counts = (np.bincount(self.sweep, x) for x in (rest * own, own))
        needed = np.sum(sums**2 / np.maximum(counts, 1)) - np.count_nonzero(counts) * noise
        # The tire stays with its main run, unless the offset is most of its misfit or is large.
        if group == (self.main,) and added.max() < 2 * ROUGH_ERROR * self.peak:
            misfit = (
                np.mean((rest - self.shaking)[own] ** 2) - robust_sigma(self.steps[own]) ** 2 / 2
            )
            needed = max(needed, misfit * own.sum())
        return gain_over() / max(_BEYOND_NOISE * noise, needed)

    def _solved(self, terms: Mapping[str, np.ndarray]) -> tuple[dict[str, float], np.ndarray]:
        """The factors on these terms, and the weighted errors that they and the tire leave."""
        columns = (self.weight * np.array([*terms.values(), self.errors])).T
        columns -= self.basis @ (self.basis.T @ columns)
        x = np.linalg.lstsq(columns[:, :-1], columns[:, -1])[0]
        return dict(zip(terms, x.tolist(), strict=True)), columns[:, -1] - columns[:, :-1] @ x


def _slopes(tire: Tire, rows: Measurements, channel: str, state: State) -> np.ndarray:
    """How a nudge of each fitted coefficient changes a moment, as (rows, coefficients)."""
    widths = covariance.widths(state.covariances(channel)[0])
    at = Inputs(**conditions_of(tire, rows))
    values = getattr(evaluation.on_host(tire, at, AS_FITTED, widths), channel)
    return values[:, 1:] - values[:, :1]


def _robust_weights(errors: np.ndarray, runs: Iterable[np.ndarray]) -> np.ndarray:
    """Factors on the rows that make each run's scatter alike, and mute its wild rows."""
    weight = np.zeros(len(errors))
    for rows in runs:
        about = errors[rows] - np.median(errors[rows])
        sigma = robust_sigma(about) + 1e-9 * np.abs(errors).max() + 1e-100
        weight[rows] = 1 / np.hypot(sigma, about / 10)
    return weight


def _vibration(data: Measurements, errors: np.ndarray) -> np.ndarray:
    """The part of the errors that is far faster than the sweeps, where it is no white noise."""
    found = np.zeros(len(data))
    if not (step := sweeps.time_step(data.columns())):
        return found
    from scipy import fft

    for rows in (own & np.isfinite(errors) for _, own in runs_of(data)):
        if (count := rows.sum()) < _FEWEST_ROWS:
            continue
        slip = max((getattr(data, name)[rows] for name in SLIPS), key=np.std)
        # A misfit can come and go while the slip moves by a quarter of its standard deviation.
        pace = 4 * np.median(np.abs(slip[8:] - slip[:-8])) / (8 * step * slip.std() + 1e-300)
        length = fft.next_fast_len(int(count), real=True)
        is_fast = fft.rfftfreq(length, step) > max(_SLOWEST, pace)
        spectrum = fft.rfft(np.pad(errors[rows], (0, length - count), "reflect"))
        if is_fast.sum() >= 10 * _BANDS:
            power = [x.mean() for x in np.array_split(np.abs(spectrum[is_fast]) ** 2, _BANDS)]
            if max(power) > _CLEARLY * np.median(power):
                found[rows] = fft.irfft(spectrum * is_fast, length)[:count]
    return found
