"""How wide an interval should be, and how good it turned out."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from symptomlab.cases.panel import fading_sum
from symptomlab.cases.reporting import cushion

HUB_LEVELS = (0.01, 0.025, *(step / 20 for step in range(1, 20)), 0.975, 0.99)
"""The 23 quantile levels that forecast hubs ask for."""

_EDGES = np.sinh(np.linspace(0, np.arcsinh(30), 81))
_PRIOR = np.diff(2 * stats.t.cdf(_EDGES, df=4))
_PRIOR_WEIGHT = 50  # with few errors on record, Student's t stands in for them
_MEMORY = 60  # days in which an error loses half its weight


def spread(
    noise: np.ndarray,
    expected: np.ndarray,
    level: np.ndarray,
    growth: np.ndarray,
    horizon: np.ndarray,
    drift: float,
) -> np.ndarray:
    """The size of miss to expect, before calibration.

    It adds up the region's own reporting noise, the chance in small counts, a drift that builds
    with each day ahead, and a share of the growth that is being predicted.
    """
    chance = (expected + 0.5) / (expected + cushion(level)) ** 2
    return np.sqrt(noise**2 + chance + drift**2 * horizon + (0.15 * growth) ** 2)


class ErrorRecord:
    """A histogram of absolute errors, in units of `spread`, by day of arrival and horizon."""

    def __init__(self, days: int, horizons: np.ndarray) -> None:
        self._horizons = horizons
        self._counts = np.zeros((days, len(horizons), len(_PRIOR)))

    def add(self, anchor: int, errors: np.ndarray, weight: np.ndarray) -> None:
        """File errors (horizon by region) made from `anchor` under the days they came to light."""
        ahead, bins = np.arange(len(errors)), len(_PRIOR)
        known = ~np.isnan(errors)
        place = (np.arcsinh(np.abs(errors[known])) / np.arcsinh(_EDGES[1])).clip(max=bins - 1)
        cell = known.nonzero()[0] * bins + place.astype(int)
        counts = np.bincount(cell, weight[known], len(errors) * bins).reshape(-1, bins)
        # As in the regression, a hundred regions on one day count as ten.
        counts = counts / np.sqrt(counts.sum(axis=1, keepdims=True).clip(1))
        self._counts[anchor + self._horizons[ahead], ahead] = counts

    @cached_property
    def _so_far(self) -> np.ndarray:
        return fading_sum(self._counts, _MEMORY) + _PRIOR_WEIGHT * _PRIOR

    def quantiles(self, anchor: int, horizon: np.ndarray, at: np.ndarray) -> np.ndarray:
        """Signed errors, row by level in `at`, from the record as it stood on day `anchor`.

        They are symmetric, because the side on which the last wave erred says little of the next.
        """
        total = np.pad(self._so_far[anchor].cumsum(axis=1), ((0, 0), (1, 0)))
        sizes = np.array([np.interp(np.abs(2 * at - 1), row / row[-1], _EDGES) for row in total])
        signed = np.sign(at - 0.5) * sizes
        return np.column_stack([np.interp(horizon, self._horizons, level) for level in signed.T])


def covered(cases: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> np.ndarray:
    """Whether each count fell inside its interval."""
    cases = np.asarray(cases)
    return (np.asarray(lower) <= cases) & (cases <= np.asarray(upper))


def weighted_interval_score(
    cases: ArrayLike, quantiles: ArrayLike, levels: ArrayLike = HUB_LEVELS
) -> np.ndarray:
    """Each row's WIS, in cases: twice the mean pinball loss over levels symmetric about 0.5.

    When every quantile is the same number, this is the absolute error.
    """
    error = np.asarray(cases)[:, None] - np.asarray(quantiles)
    levels = np.asarray(levels)
    return 2 * np.maximum(levels * error, (levels - 1) * error).mean(axis=1)
