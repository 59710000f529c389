"""Replaying the past: hide the counts after a cut-off, estimate them, and score the result."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, clone

from symptomlab.cases.baselines import FlatLine
from symptomlab.cases.estimator import CaseEstimator
from symptomlab.cases.intervals import HUB_LEVELS, covered, weighted_interval_score
from symptomlab.cases.panel import checked, report_days, signal_columns
from symptomlab.errors import InputError
from symptomlab.parallel import cluster

SURVEY, NO_SURVEY = "With the survey", "Without the survey"
CARRY_FORWARD, LAST_COUNT = "Last week's mean", "Last count"
LEAST_HISTORY = 28  # days of counts before the first automatic cut-off
GROWING = 1.5  # a region is growing if a hidden week has this many times the last known one's cases


def standard_methods(table: pd.DataFrame) -> dict[str, BaseEstimator]:
    """The estimator, the same without the survey, and the flat lines that suit the table."""
    methods = {SURVEY: CaseEstimator(), NO_SURVEY: CaseEstimator(signals=[])}
    if report_days(table) == 7:
        return methods | {CARRY_FORWARD: FlatLine(days=1)}
    return methods | {CARRY_FORWARD: FlatLine(days=7), LAST_COUNT: FlatLine(days=1)}


def recent_cutoffs(table: pd.DataFrame, horizon: int = 28, most: int = 6) -> list[pd.Timestamp]:
    """Up to `most` cut-offs, `horizon` days apart, the last of them that long before the end."""
    dates = table.dropna(subset="cases")["date"]
    if dates.empty:
        raise InputError("No row has a count of cases, so there is nothing to score.")
    span = (dates.max() - dates.min()).days + report_days(table)
    if (number := min((span - LEAST_HISTORY) // horizon, most)) < 1:
        raise InputError(
            f"The counts span {span} days. A backtest needs {LEAST_HISTORY} to learn from and "
            f"{horizon} to hide; try a shorter horizon."
        )
    return [dates.max() - pd.Timedelta(days=horizon * back) for back in range(number, 0, -1)]


def backtest(
    table: pd.DataFrame,
    cutoffs: Iterable[pd.Timestamp | str],
    horizon: int = 28,
    methods: Mapping[str, BaseEstimator] | None = None,
    *,
    forecast: bool = False,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Each method's estimates for the `horizon` days after each cut-off, beside the counts.

    A method is fitted afresh on the rows up to the cut-off, and is then given the later rows
    without their counts; with `forecast`, without their signals too. Regions with no count by the
    cut-off are not scored. The columns are `method`, `cutoff`, `region`, `date`, `horizon` (days),
    `growing`, `cases`, `estimate`, `lower` and `upper` (90%), and `wis`.

    The cut-offs run in this process, or on the workers of the Dask `scheduler`.
    """
    checked(table, ["cases"])
    table = table.reset_index(drop=True)
    methods = methods or standard_methods(table)
    days = list(map(pd.Timestamp, cutoffs))
    if not days:
        raise InputError("A backtest needs at least one cut-off.")
    with cluster(scheduler):
        folds = Parallel(pre_dispatch="n_jobs")(
            delayed(_fold)(table[(table["date"] - day).dt.days <= horizon], day, methods, forecast)
            for day in days
        )
    return pd.concat(folds, ignore_index=True)


def _fold(
    table: pd.DataFrame, cutoff: pd.Timestamp, methods: Mapping[str, BaseEstimator], forecast: bool
) -> pd.DataFrame:
    """Hide and estimate every count after `cutoff`."""
    ahead = (table["date"] - cutoff).dt.days
    past, hidden = table[ahead <= 0], table[ahead > 0]
    reporting = past.dropna(subset="cases")["region"].unique()
    scored = hidden[hidden["region"].isin(reporting)].dropna(subset="cases")
    if scored.empty:
        raise InputError(f"No region has counts both by {cutoff.date()} and soon after it.")
    shown = hidden.drop(columns="cases")
    if forecast:
        shown = shown.assign(**dict.fromkeys(signal_columns(shown), np.nan))
    rows = scored[["region", "date"]].assign(horizon=ahead)
    rows = rows.assign(growing=_growing(past, scored, cutoff), cases=scored["cases"])
    results = []
    for name, method in methods.items():
        fitted = clone(method).fit(past.drop(columns="cases"), past["cases"])
        quantiles = fitted.predict_quantiles(shown, HUB_LEVELS).loc[scored.index]
        result = rows.assign(
            estimate=quantiles[0.5],
            lower=quantiles[0.05],
            upper=quantiles[0.95],
            wis=weighted_interval_score(scored["cases"], quantiles),
        )
        results.append(pd.DataFrame({"method": name, "cutoff": cutoff, **result}))
    return pd.concat(results)


def _growing(past: pd.DataFrame, hidden: pd.DataFrame, cutoff: pd.Timestamp) -> pd.Series:
    last_week = past[past["date"] > cutoff - pd.Timedelta(days=7)]
    before = hidden["region"].map(last_week.groupby("region")["cases"].mean()).astype(float)
    week = ((hidden["date"] - cutoff).dt.days - 1) // 7
    return hidden.groupby(["region", week])["cases"].transform("mean") > GROWING * before


def summarise(
    results: pd.DataFrame, by: Sequence[str] = (), baseline: str = CARRY_FORWARD
) -> pd.DataFrame:
    """`mae`, `wis`, `coverage` and `rows` for each method, within the groups in `by`.

    `relative_mae` and `relative_wis` are shares of the `baseline` method's, where it was run.
    """
    scores = results.assign(
        mae=(results["estimate"] - results["cases"]).abs(),
        coverage=covered(results["cases"], results["lower"], results["upper"]),
    ).groupby([*by, "method"], sort=False)
    summary = scores[["mae", "wis", "coverage"]].mean().assign(rows=scores.size())
    return with_relative_scores(summary, baseline)


def with_relative_scores(summary: pd.DataFrame, baseline: str = CARRY_FORWARD) -> pd.DataFrame:
    """Add `relative_mae` and `relative_wis` to scores whose last index level is `method`."""
    is_baseline = summary.index.get_level_values("method") == baseline
    groups = [summary.index.get_level_values(name) for name in summary.index.names[:-1]]
    for score in ("mae", "wis"):
        reference = summary[score].where(is_baseline).groupby(groups or np.zeros(len(summary)))
        summary = summary.assign(
            **{f"relative_{score}": summary[score] / reference.transform("max")}
        )
    return summary
