"""Any number of signals, in any units, as one index that moves with log cases."""

import numpy as np

from symptomlab.cases.panel import (
    fading_mean,
    fading_sum,
    held,
    lagged,
    latest,
    ratio,
    regional_mean,
    weekly_mean,
)

LATEST, WEEKLY, SLOW = range(3)


class LogSignals:
    """Each signal's path on a log scale, smoothed three ways, using no later day.

    `own` is day by region by smoother by signal, and `shared` is its mean over regions. Only
    changes in them have a meaning. `height` says how high a region's signal is among regions.
    """

    def __init__(self, signals: np.ndarray) -> None:
        self.last_seen = latest(~np.isnan(signals).all(axis=2))
        weekly, slow = held(weekly_mean(signals)), held(fading_mean(signals, 5))
        scale = signal_scale(signals)
        now = soft_log(slow, scale)
        # Both ends of a step are on the same day's scale, so a change of scale is no change.
        path = np.nancumsum(now - soft_log(lagged(slow, 1), scale), axis=0)
        offsets = [np.nan_to_num(soft_log(v, scale) - now) for v in (held(signals), weekly)]
        self.own = np.stack([path + offsets[0], path + offsets[1], path], axis=2)

        current = ~np.isnan(weekly_mean(signals))
        steps = [
            regional_mean(np.where(current, np.diff(self.own[:, :, k], axis=0, prepend=0), np.nan))
            for k in (LATEST, WEEKLY, SLOW)
        ]
        self.shared = np.nancumsum(np.concatenate(steps, axis=1), axis=0)
        height = soft_log(weekly, regional_mean(scale))
        self.height = np.nan_to_num(height - regional_mean(height))


def signal_scale(signals: np.ndarray) -> np.ndarray:
    """The size below which `soft_log` is a straight line: large for a signal that goes negative."""
    return fading_mean(0.15 * np.abs(signals) + 3 * np.maximum(-signals, 0), 365)


def soft_log(values: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """A logarithm that has no unit, and takes zero and negative values. NaN stays NaN."""
    return np.arcsinh(ratio(values, scale, otherwise=0) + 0 * values)


def departure(values: np.ndarray, known: np.ndarray, half_life: float) -> np.ndarray:
    """How far each value is above its own recent mean, on the days with a count; else 0."""
    values = np.where(known.reshape(known.shape + (1,) * (values.ndim - 2)), values, np.nan)
    return np.nan_to_num(values - fading_mean(values, half_life))


def signal_weights(
    log_level: np.ndarray, log_signals: np.ndarray, importance: np.ndarray
) -> np.ndarray:
    """Each day's weights of the signals in the index: a ridge regression on the days so far.

    Cases and signals enter as departures from their own recent means, so that a region's size
    drops out. Half of what all regions share is removed too, because anything that drifts with
    the season seems to predict a national wave. A signal that does little alone is shrunk more.
    """
    known = importance > 0
    regions = known.sum(axis=1, keepdims=True)
    y, x = departure(log_level, known, 15), departure(log_signals, known, 15)
    y -= ratio(y.sum(axis=1, keepdims=True), regions, 0) / 2
    x -= ratio(x.sum(axis=1, keepdims=True), regions[..., None], 0) / 2
    weighted = (x * importance[..., None]).transpose(0, 2, 1)
    memory = 120
    xy = fading_sum((weighted @ y[..., None])[..., 0], memory)
    yy = fading_sum((importance * y**2).sum(axis=1), memory)
    rows = fading_sum(importance.sum(axis=1), memory)

    days, _, signals = x.shape
    weights, xx = np.zeros((days, signals)), np.zeros((signals, signals))
    for day in range(days if signals else 0):
        xx = xx * 0.5 ** (1 / memory) + weighted[day] @ x[day]
        explained = ratio(xy[day] ** 2, xx.diagonal() * yy[day], 0) + 1e-3
        penalty = (
            xx.diagonal() * (0.06 + 3 / (rows[day] + 1)) * np.sqrt(explained.max() / explained)
        )
        # With no history at all, cases are taken to move in proportion to the signals.
        weights[day] = np.linalg.solve(xx + np.diag(penalty + 0.01), xy[day] + 0.01 / signals)
    return weights
