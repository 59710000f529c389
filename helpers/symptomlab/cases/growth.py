"""Growth since the anchor: pooled ridge regressions that are updated one day at a time.

On each day the model predicts ahead from what it knows, and those predictions join its training
sums only when their days arrive. So the coefficients for an anchor never saw a later count, and
the errors that size the intervals were all made out of sample.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from symptomlab.cases.features import Features
from symptomlab.cases.intervals import ErrorRecord, spread
from symptomlab.cases.panel import Panel, fading_sum, ratio
from symptomlab.cases.reporting import Reports, cushion, miss
from symptomlab.cases.survey_index import LogSignals

HORIZONS = np.array([1, 3, 5, 7, 10, 14, 18, 21, 25, 28, 35, 42])
MEMORY = 120  # days in which a training row loses half its weight
ROBUST = 0.25  # an error in log cases beyond this counts by its size, not its square
MAX_GROWTH = 3.5  # in log cases: about 33-fold


@dataclass(frozen=True)
class Prior:
    """A coefficient's value at horizons of 0 and 28 days, and the weight of that belief."""

    near: float
    far: float
    strength: float


WITH_SURVEY = {
    "change": Prior(0.75, 0.95, 2),
    "shared_change": Prior(0.15, 0.15, 3),
    "noisy_change": Prior(-0.4, -0.4, 2),
    "curvature": Prior(0, 0, 2),
    "new_lead": Prior(0.5, 0.5, 2),
    "shared_new_lead": Prior(0.3, 0.3, 3),
    "new_momentum": Prior(0.1, 0.3, 2),
    "last_days": Prior(0.5, 0.5, 2),
    "trend": Prior(0, 0, 2),
    "short_gap": Prior(-0.1, -0.1, 2),
    "long_gap": Prior(-0.1, -0.4, 2),
    "shared_long_gap": Prior(0, 0, 3),
    "noisy_gap": Prior(-0.15, -0.15, 2),
    "lead": Prior(0, 0, 2),
    "momentum": Prior(0.2, 0.1, 2),
    "drift": Prior(0, 0, 100),
}
FORECAST = {
    "last_days": Prior(0.5, 0.5, 0.3),
    "trend": Prior(0, 0.2, 0.3),
    "shared_trend": Prior(0, 0.3, 8),
    "short_gap": Prior(-0.1, -0.1, 0.3),
    "shared_short_gap": Prior(0, 0, 8),
    "long_gap": Prior(-0.1, -0.4, 0.3),
    "noisy_gap": Prior(-0.15, -0.15, 0.3),
    "lead": Prior(0.5, 0.5, 0.3),
    "shared_lead": Prior(1, 1, 8),
    "momentum": Prior(0.5, 1.5, 0.3),
}


class OnlineRidge:
    """One regression for each of `HORIZONS`, each also learning from its neighbours' rows."""

    def __init__(self, priors: Mapping[str, Prior], days: int, pooling: float, drift: float):
        self.names, self.drift = list(priors), drift
        near, far, strength = np.array([(p.near, p.far, p.strength) for p in priors.values()]).T
        prior = near + (far - near) * (HORIZONS.clip(max=28) / 28)[:, None]
        self._penalty, self._pull = np.diag(strength), strength * prior
        distance = np.subtract.outer(np.log(HORIZONS + 3), np.log(HORIZONS + 3))
        closeness = np.exp(-0.5 * (distance / pooling) ** 2)
        self._sharing = closeness / closeness.sum(axis=1, keepdims=True)
        shape = (len(HORIZONS), len(priors), len(priors) + 1)
        self._sums = np.zeros(shape)
        self._waiting = np.zeros((HORIZONS[-1] + 1, *shape))  # a ring, by day of arrival
        self.coefficients = np.zeros((days, *prior.shape))
        self.errors = ErrorRecord(days, HORIZONS)

    def advance(self, day: int) -> None:
        """Take in the rows whose counts arrived on `day`, and solve for that day."""
        arrived = self._waiting[day % len(self._waiting)]
        self._sums = self._sums * 0.5 ** (1 / MEMORY) + arrived
        arrived[:] = 0
        sums = np.tensordot(self._sharing, self._sums, 1)
        right = (sums[..., -1] + self._pull)[..., None]
        self.coefficients[day] = np.linalg.solve(sums[..., :-1] + self._penalty, right)[..., 0]

    def rehearse(
        self, anchor: int, terms: Mapping[str, np.ndarray], growth: np.ndarray, weight: np.ndarray
    ) -> np.ndarray:
        """Predict `growth` (horizon by region) from `anchor`, and queue it to be learnt later."""
        ahead = np.arange(len(growth))
        rows = np.empty((len(growth), len(self.names) + 1, growth.shape[1]))
        for column, values in enumerate([*(terms[name] for name in self.names), growth]):
            rows[:, column] = values
        predicted = (self.coefficients[anchor, ahead, None] @ rows[:, :-1])[:, 0]
        weight = weight / np.maximum(1, np.abs(growth - predicted) / ROBUST)
        arrival = (anchor + HORIZONS[ahead]) % len(self._waiting)
        self._waiting[arrival, ahead] = (rows[:, :-1] * weight[:, None]) @ rows.transpose(0, 2, 1)
        return predicted

    def predict(
        self, anchor: int, horizon: np.ndarray, terms: Mapping[str, np.ndarray]
    ) -> np.ndarray:
        by_term = zip(self.names, self.coefficients[anchor].T, strict=True)
        return np.sum([np.interp(horizon, HORIZONS, b) * terms[name] for name, b in by_term], 0)

    def table(self) -> pd.DataFrame:
        """The last day's coefficients, with a row a horizon."""
        return pd.DataFrame(self.coefficients[-1], pd.Index(HORIZONS, name="horizon"), self.names)


class GrowthModel:
    """Everything learnt from a panel, as it stood on each of its days."""

    def __init__(self, panel: Panel) -> None:
        days, regions = panel.cases.shape
        signals = LogSignals(panel.signals)
        self.reports = reports = Reports(panel.cases)
        self.features = features = Features(reports, signals)
        self.with_survey = OnlineRidge(WITH_SURVEY, days, pooling=0.8, drift=0.035)
        self.forecast = OnlineRidge(FORECAST, days, pooling=0.5, drift=0.06)

        self._any_cases = fading_sum(reports.counts, 60).clip(max=1)

        log_rate = np.log1p(ratio(reports.counts, reports.exposure))
        region = np.arange(regions)
        losses = np.zeros((days, 2))  # of the forecast and of the survey, by day of arrival
        for anchor in range(days):
            self.with_survey.advance(anchor)
            self.forecast.advance(anchor)
            if not reports.known[anchor].any():
                continue
            day = anchor + HORIZONS[days > anchor + HORIZONS, None]
            terms = features.terms(signals, anchor, day, region)
            growth = np.nan_to_num(log_rate[day, region] - features.log_level[anchor])
            weight = features.importance[anchor] * reports.exposure[day, region].clip(max=1.5)
            cases = np.where(reports.known[anchor], panel.cases[day, region], np.nan)
            weekday, noise = self._habits(anchor, day, region)
            surveyed = signals.last_seen[day, region] > anchor
            for column, (ridge, usable) in enumerate(
                [(self.forecast, True), (self.with_survey, surveyed)]
            ):
                predicted = ridge.rehearse(anchor, terms, growth, weight * usable)
                losses[day[:, 0], column] += (weight * surveyed * np.abs(growth - predicted)).sum(1)
                level = self.level(anchor, region, predicted)
                size = spread(noise, level * weekday, level, predicted, day - anchor, ridge.drift)
                errors = miss(cases, level * weekday, level) / size
                # A region with no cases is always right, which says nothing about the others.
                ridge.errors.add(anchor, errors, usable * level.clip(max=1))
        # The survey starts with the benefit of the doubt, and is dropped if it does no good.
        forecast_loss, survey_loss = (fading_sum(losses, MEMORY) + np.array([30, 22.5])).T
        self.trust = 1 / (1 + (survey_loss / forecast_loss) ** 16)

    def quantiles(
        self, signals: LogSignals, anchor: int, day: np.ndarray, region: np.ndarray, at: np.ndarray
    ) -> np.ndarray:
        """Quantiles of cases, row by level in `at`, for rows that share an anchor."""
        horizon = day - anchor
        growth = self.growth(signals, anchor, day, region)
        level = self.level(anchor, region, growth)
        weekday, noise = self._habits(anchor, day, region)
        expected = level * weekday
        reach = sum(
            (share * spread(noise, expected, level, growth, horizon, ridge.drift))[:, None]
            * ridge.errors.quantiles(anchor, horizon, at)
            for ridge, share in self._blend(signals, anchor, day, region)
        )
        widening = np.expm1(np.clip(reach, -10, 10))
        return (expected[:, None] + (expected + cushion(level))[:, None] * widening).clip(0)

    def growth(
        self, signals: LogSignals, anchor: int, day: np.ndarray, region: np.ndarray
    ) -> np.ndarray:
        """The predicted change in log cases from `anchor` to each row."""
        terms = self.features.terms(signals, anchor, day, region)
        parts = self._blend(signals, anchor, day, region)
        return np.sum(
            [share * ridge.predict(anchor, day - anchor, terms) for ridge, share in parts], 0
        )

    def level(self, anchor: int, region: np.ndarray, growth: np.ndarray) -> np.ndarray:
        """The level of cases that `growth` leads to, before the weekday factor."""
        log_level = self.features.log_level[anchor, region]
        level = np.expm1(log_level + growth.clip(-MAX_GROWTH, MAX_GROWTH)).clip(0)
        # Growth from log(1 + 0) would conjure cases in a region that has long had none.
        return level * self._any_cases[anchor, region]

    def _blend(
        self, signals: LogSignals, anchor: int, day: np.ndarray, region: np.ndarray
    ) -> list[tuple[OnlineRidge, np.ndarray]]:
        """Each regression's say. The survey's depends on its record and on the days it covers."""
        surveyed = ((signals.last_seen[day, region] - anchor) / (day - anchor)).clip(0, 1)
        surveyed = surveyed * self.trust[anchor]
        return [(self.with_survey, surveyed), (self.forecast, 1 - surveyed)]

    def _habits(
        self, anchor: int, day: np.ndarray, region: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        place = np.asarray(anchor), day, region
        return self.reports.weekday(*place), self.reports.noise(*place)
