"""Splitting a table in time, and measuring the error of estimated counts."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats


def split_by_date(table: pd.DataFrame, share: float = 0.8) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The earliest `share` of the rows for training, and the rest for testing."""
    ordered = table.sort_values("date", kind="stable")
    cut = int(share * len(ordered))
    return ordered.iloc[:cut], ordered.iloc[cut:]


def mae(cases: ArrayLike, estimate: ArrayLike) -> float:
    """Mean absolute error, in cases per region and day."""
    return float(np.mean(np.abs(np.asarray(estimate) - np.asarray(cases))))


def nmae(cases: ArrayLike, estimate: ArrayLike) -> float:
    """The absolute error as a percentage of the cases that were reported."""
    return float(100 * mae(cases, estimate) / np.mean(np.asarray(cases)))


def seed_margin(scores: pd.Series) -> float:
    """Half the width of the 95% t interval for the mean over seeds; NaN for a single seed."""
    return float(stats.t.ppf(0.975, len(scores) - 1) * scores.sem())
