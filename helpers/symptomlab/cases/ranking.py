"""Which signals matter: two ways to rank them, and how far a ranking survives resampling."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.feature_selection import f_regression

from symptomlab.cases.models import make_regressor

Scorer = Callable[[pd.DataFrame, Sequence[str]], pd.Series]


def f_scores(rows: pd.DataFrame, signals: Sequence[str]) -> pd.Series:
    """How well a straight line in each signal alone fits cases, as an F statistic, best first."""
    scores, _ = f_regression(rows[list(signals)], rows["cases"])
    return pd.Series(scores, signals).sort_values(ascending=False)


def importances(rows: pd.DataFrame, signals: Sequence[str]) -> pd.Series:
    """XGBoost's mean gain from splitting on each signal, as a share of the total, best first."""
    model = make_regressor("xgboost").fit(rows[list(signals)], rows["cases"])
    return pd.Series(model.feature_importances_, signals).sort_values(ascending=False)


def resample_weeks(rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Whole weeks, drawn with replacement. Neighbouring days are too alike to draw one by one."""
    weeks = [week for _, week in rows.groupby(rows["date"].dt.to_period("W"))]
    return pd.concat([weeks[number] for number in rng.integers(len(weeks), size=len(weeks))])


def ranks(scorer: Scorer, tables: Iterable[pd.DataFrame], signals: Sequence[str]) -> pd.DataFrame:
    """Each signal's rank, from 1 for the best, with a row for each table."""
    scores = Parallel(-1, prefer="threads")(delayed(scorer)(table, signals) for table in tables)
    return pd.DataFrame(scores).rank(axis="columns", ascending=False, method="first").astype(int)
