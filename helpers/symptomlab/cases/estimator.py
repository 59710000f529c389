"""The estimator: each region's last reported level, moved by the survey."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from symptomlab.cases.cold_start import quantiles_from_peers
from symptomlab.cases.growth import GrowthModel
from symptomlab.cases.intervals import HUB_LEVELS
from symptomlab.cases.panel import KEYS, Panel, checked, signal_columns
from symptomlab.cases.survey_index import LogSignals
from symptomlab.errors import InputError


class CaseEstimator(RegressorMixin, BaseEstimator):
    """Estimates reported cases from survey signals and each region's earlier counts.

    `X` is a tidy table with `date`, `region` and the signals, daily or weekly. `y` holds new
    cases, with NaN where unknown. `signals` names the columns to use: by default every numeric
    one but `cases`, and `[]` for none. `interval` is the coverage of `predict_interval`.

    A row is estimated from its anchor, the last earlier day on which its region has a count. The
    estimate uses no count after the anchor, from any region, and no signal after its own day. A
    row with no signals is a forecast. A row with no anchor is estimated backwards from its
    region's first count or, if there is none, from the other regions.

    After fitting, `weights_` holds each signal's weight in the survey index, and `coefficients_`
    the growth regression by horizon, both as of the last day.
    """

    def __init__(self, signals: Sequence[str] | None = None, interval: float = 0.9) -> None:
        self.signals = signals
        self.interval = interval

    def fit(self, X: pd.DataFrame, y: ArrayLike) -> Self:
        if not 0 < self.interval < 1:
            raise InputError(f"interval must be between 0 and 1, not {self.interval!r}.")
        checked(X, [])
        self.signals_ = signal_columns(X) if self.signals is None else list(self.signals)
        if len({*self.signals_, *KEYS, "cases"}) != len(self.signals_) + 3:
            raise InputError("signals must be distinct columns other than date, region and cases.")
        cases = np.asarray(pd.Series(y).astype(float))
        if len(cases) != len(X):
            raise InputError(f"X has {len(X):,} rows but y has {len(cases):,}.")
        if np.isnan(cases).all():
            raise InputError("No row has a count of cases, so there is nothing to learn from.")
        self.history_ = checked(X.assign(cases=cases), ["cases", *self.signals_])
        self.panel_ = Panel.from_table(self.history_, self.signals_)
        self.model_ = GrowthModel(self.panel_)
        self.weights_ = pd.Series(self.model_.features.weights[-1], self.signals_)
        self.coefficients_ = self.model_.with_survey.table()
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """The median estimate for each row. Signals between the anchor and the row help."""
        return self.predict_quantiles(X, [0.5])[0.5].to_numpy()

    def predict_interval(self, X: pd.DataFrame) -> pd.DataFrame:
        """`estimate`, `lower` and `upper` for each row."""
        tail = (1 - self.interval) / 2
        quantiles = self.predict_quantiles(X, [0.5, tail, 1 - tail])
        return quantiles.set_axis(["estimate", "lower", "upper"], axis="columns")

    def predict_quantiles(
        self, X: pd.DataFrame, levels: Sequence[float] = HUB_LEVELS
    ) -> pd.DataFrame:
        """A column of cases for each quantile level, in the order and with the index of `X`."""
        check_is_fitted(self)
        at = np.asarray(levels, float)
        if not (len(at) and ((at > 0) & (at < 1)).all()):
            raise InputError("Quantile levels must be between 0 and 1.")
        rows = checked(X, self.signals_)
        table = rows.set_index(KEYS).combine_first(self.history_.set_index(KEYS)).reset_index()
        result = np.full((len(rows), len(at)), np.nan)
        for method in (self._forwards, self._backwards, self._from_peers):
            if (waiting := np.isnan(result[:, 0])).any():
                result[waiting] = method(table, rows[waiting], at)
        # Counts are whole numbers: a lower bound under a half would shut out zero by a sliver.
        result[(at < 0.5) & (result < 0.5)] = 0
        return pd.DataFrame(result, X.index, list(levels))

    def _forwards(self, table: pd.DataFrame, rows: pd.DataFrame, at: np.ndarray) -> np.ndarray:
        fitted = table["region"].isin(self.panel_.regions) & (table["date"] >= self.panel_.start)
        panel = Panel.from_table(table[fitted], self.signals_)
        return _from_anchors(self.model_, panel, *panel.locate(rows), at)

    def _backwards(self, table: pd.DataFrame, rows: pd.DataFrame, at: np.ndarray) -> np.ndarray:
        """The same model with time reversed, for the days up to a region's first count."""
        reported = table.dropna(subset="cases")
        if not rows["region"].isin(reported["region"]).any():
            return np.full((len(rows), len(at)), np.nan)
        panel = Panel.from_table(table[table["date"] <= reported["date"].max()], self.signals_)
        day, region = panel.locate(rows)
        panel = replace(panel, cases=panel.cases[::-1], signals=panel.signals[::-1])
        return _from_anchors(GrowthModel(panel), panel, len(panel.cases) - 1 - day, region, at)

    def _from_peers(self, table: pd.DataFrame, rows: pd.DataFrame, at: np.ndarray) -> np.ndarray:
        panel = Panel.from_table(table, self.signals_)
        return quantiles_from_peers(panel, *panel.locate(rows), at)


def _from_anchors(
    model: GrowthModel, panel: Panel, day: np.ndarray, region: np.ndarray, at: np.ndarray
) -> np.ndarray:
    """Quantiles for the rows that have an anchor, and NaN for the others."""
    last = model.reports.anchor
    anchors = np.where(
        (day > 0) & (region >= 0), last[(day - 1).clip(0, len(last) - 1), region], -1
    )
    signals = LogSignals(panel.signals)
    result = np.full((len(day), len(at)), np.nan)
    for anchor, rows in pd.Series(anchors).groupby(anchors).indices.items():
        if anchor >= 0:
            result[rows] = model.quantiles(signals, anchor, day[rows], region[rows], at)
    return result


def estimate_missing(table: pd.DataFrame, estimator: CaseEstimator | None = None) -> pd.DataFrame:
    """`region`, `date`, `estimate`, `lower` and `upper` for each row whose `cases` is empty.

    `estimator`, if given, is fitted to the table on the way.
    """
    checked(table, ["cases"])
    missing = table[table["cases"].isna()]
    fitted = (estimator or CaseEstimator()).fit(table, table["cases"])
    return pd.concat([missing[["region", "date"]], fitted.predict_interval(missing)], axis=1)
