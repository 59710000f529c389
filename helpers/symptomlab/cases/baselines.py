"""What the estimator has to beat. Each has its `fit` and `predict_quantiles`."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import BaseEstimator

from symptomlab.cases.intervals import HUB_LEVELS
from symptomlab.cases.models import CarryForward
from symptomlab.cases.panel import Panel


class FlatLine(CarryForward):
    """`CarryForward` with quantiles, made as forecast hubs make their baseline's.

    They are the region's own errors at the same horizon over the last eight weeks, mirrored
    about zero.
    """

    def fit(self, X: pd.DataFrame, y: pd.Series) -> Self:
        known = X.assign(cases=np.asarray(y)).dropna(subset="cases").sort_values("date")
        self.panel_ = Panel.from_table(known, [])
        recent = known.groupby("region")["cases"].rolling(self.days, min_periods=1).mean()
        self.past_ = Panel.from_table(known.assign(cases=recent.droplevel(0)), []).cases
        self.last_ = known.groupby("region")["date"].max()
        return super().fit(X, y)

    def predict_quantiles(
        self, X: pd.DataFrame, levels: Sequence[float] = HUB_LEVELS
    ) -> pd.DataFrame:
        at, (_, region) = np.asarray(levels), self.panel_.locate(X)
        horizons = (X["date"] - X["region"].map(self.last_)).dt.days.to_numpy()
        reach = np.zeros((len(X), len(at)))
        for horizon in np.unique(horizons[horizons < len(self.past_)]).astype(int):
            rows = horizons == horizon
            errors = pd.DataFrame(np.abs(self.panel_.cases[horizon:] - self.past_[:-horizon]))
            sizes = errors.tail(56).quantile(np.abs(2 * at - 1)).fillna(0).to_numpy()
            reach[rows] = np.sign(at - 0.5) * sizes.T[region[rows]]
        return pd.DataFrame((self.predict(X)[:, None] + reach).clip(0), X.index, list(levels))


class ExponentialSmoothing(BaseEstimator):
    """statsforecast's AutoETS with a weekly season, on each region's last `days` daily counts.

    With `log`, it is fitted to log(1 + cases). Its intervals are normal on that scale.
    """

    def __init__(self, log: bool = False, days: int = 112) -> None:
        self.log = log
        self.days = days

    def fit(self, X: pd.DataFrame, y: pd.Series) -> Self:
        from statsforecast.models import AutoETS

        wide = X.assign(cases=np.asarray(y)).pivot(index="date", columns="region", values="cases")
        counts = wide.asfreq("D").tail(self.days).clip(lower=0).ffill().bfill()
        series = np.log1p(counts) if self.log else counts
        self.last_ = series.index[-1]
        self.models_: dict[str, Any] = {
            region: AutoETS(season_length=7).fit(values.to_numpy(copy=True))
            for region, values in series.items()
        }
        return self

    def predict_quantiles(
        self, X: pd.DataFrame, levels: Sequence[float] = HUB_LEVELS
    ) -> pd.DataFrame:
        ahead = (X["date"] - self.last_).dt.days.to_numpy() - 1
        result = np.empty((len(X), len(levels)))
        for region, rows in X.groupby("region").indices.items():
            path = self.models_[region].predict(int(ahead.max()) + 1, level=[80])
            deviation = (np.asarray(path["hi-80"]) - path["mean"]) / stats.norm.ppf(0.9)
            quantiles = path["mean"][:, None] + np.outer(deviation, stats.norm.ppf(levels))
            result[rows] = quantiles[ahead[rows]]
        return pd.DataFrame(np.expm1(result) if self.log else result, X.index, levels).clip(lower=0)
