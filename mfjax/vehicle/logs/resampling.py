"""Puts a raw log's signals on an even clock, run by run and without their spikes."""

from collections import Counter

import numpy as np

from mfjax.errors import InputError

Run = dict[str, np.ndarray]

_LONGEST_BRIDGE = 0.1
"""A gap is bridged up to this many seconds, or up to 2.5 of a slower signal's own steps."""
_SLOWEST_SIGNAL = 0.25
_FEWEST_ROWS = 16
_SPIKE = 8.0
"""A spike stands this many standard deviations of the noise from its neighbours' median."""


def even_runs(
    time: np.ndarray, labels: np.ndarray | None, signals: Run, dt: float
) -> tuple[list[Run], Counter[str]]:
    """The stretches in which all signals are known, and the number of spikes in each signal.

    Each stretch has its own "time". `labels` numbers the log's runs, if it has any.
    """
    timed = np.flatnonzero(np.isfinite(time))
    steps = np.diff(time[timed])
    # Rows that are a little out of order are sorted, but a long step back begins a new run.
    ends = (steps < -_LONGEST_BRIDGE) | (steps > max(_SLOWEST_SIGNAL, 2.5 * dt))
    if labels is not None:
        ends |= np.abs(np.diff(labels[timed])) > 0
    runs: list[Run] = []
    spikes: Counter[str] = Counter()
    for rows in np.split(timed, np.flatnonzero(ends) + 1):
        rows = rows[np.argsort(time[rows], kind="stable")]
        if len(rows) < _FEWEST_ROWS:
            continue
        own = _spread(time[rows] - time[rows[0]], dt)
        run = {"time": dt * np.arange(round(own[-1] / dt) + 1)}
        if np.abs(own - dt * np.arange(len(own))).max() < 0.05 * dt:
            own = run["time"]
        for name, values in signals.items():
            run[name], count = _resampled(
                run["time"], own, values[rows], dt, is_angle=name == "yaw"
            )
            spikes[name] += count
        run["time"] = run["time"] + time[rows[0]]
        runs += _complete(run)
    if not runs:
        emptiest = min(signals, key=lambda name: np.isfinite(signals[name]).sum())
        raise InputError(
            f"the log has no stretch of {_FEWEST_ROWS} rows without a gap; {emptiest} has a number "
            f"in {np.isfinite(signals[emptiest]).sum():,} of its {len(time):,} rows"
        )
    return runs, spikes


def _spread(time: np.ndarray, dt: float) -> np.ndarray:
    """The times, with the rows that share one tick of a coarse clock spread evenly over it."""
    ticks, first = np.unique(time, return_index=True)
    rows = np.arange(len(time))
    return np.interp(rows, first, ticks) + dt * np.maximum(rows - first[-1], 0)


def _resampled(
    clock: np.ndarray, time: np.ndarray, values: np.ndarray, dt: float, *, is_angle: bool
) -> tuple[np.ndarray, int]:
    """One signal at the clock's times, with NaN in its long gaps, and the number of its spikes."""
    known = np.isfinite(values)
    time, values = time[known], values[known]
    if len(time) < 5:
        return np.full(len(clock), np.nan), 0
    values, spikes = _despiked(np.unwrap(values) if is_angle else values)
    steps = np.diff(time)
    bridge = max(_LONGEST_BRIDGE, min(2.5 * np.median(steps), _SLOWEST_SIGNAL), 2.5 * dt)
    before = np.clip(np.searchsorted(time, clock) - 1, 0, len(steps) - 1)
    nearest = np.minimum(np.abs(clock - time[before]), np.abs(time[before + 1] - clock))
    inside = (steps[before] <= bridge) & (nearest <= bridge / 2)
    return np.where(inside | (nearest < dt / 2), np.interp(clock, time, values), np.nan), spikes


def _despiked(values: np.ndarray) -> tuple[np.ndarray, int]:
    """Hampel's filter over five samples. It keeps steps, and the tips of a coarse signal."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, 2, "reflect"), 5)
    ranked = np.sort(windows)
    middle, span = ranked[:, 2], np.diff(np.quantile(ranked[:, 2], [0.01, 0.99]))[0]
    noise = 0.6 * np.median(np.abs(np.diff(values, 2)))
    # How much the neighbours differ among themselves tells a spike from a sharp turn.
    local = np.minimum(ranked[:, 2] - ranked[:, 0], ranked[:, 4] - ranked[:, 2])
    spiky = np.abs(values - middle) > _SPIKE * np.maximum(noise, local) + 0.05 * span
    return np.where(spiky, middle, values), int(spiky.sum())


def _complete(run: Run) -> list[Run]:
    """The stretches of a run in which every signal is known."""
    known = np.all([np.isfinite(x) for x in run.values()], axis=0)
    edges = np.flatnonzero(np.diff(known, prepend=False, append=False)).reshape(-1, 2)
    return [{k: x[a:b] for k, x in run.items()} for a, b in edges if b - a >= _FEWEST_ROWS]
