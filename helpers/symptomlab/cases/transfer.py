"""How well a region with a short history is estimated, with and without the other regions."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from symptomlab.cases.backtest import CARRY_FORWARD
from symptomlab.cases.estimator import CaseEstimator
from symptomlab.cases.models import CarryForward
from symptomlab.cases.scoring import mae

POOLED, ALONE = "With the other regions", "On its own"


def smallest_regions(table: pd.DataFrame, until: pd.Timestamp, number: int) -> list[str]:
    """The regions with the fewest cases up to a date."""
    totals = table[table["date"] <= until].groupby("region")["cases"].sum()
    return list(totals.nsmallest(number).index)


def transfer_errors(
    table: pd.DataFrame,
    newcomers: Collection[str],
    cutoff: pd.Timestamp,
    histories: Iterable[int],
    horizon: int = 28,
) -> pd.DataFrame:
    """`history`, `method` and `mae` for the `newcomers` over the days after `cutoff`.

    They keep only their last `history` days of counts and signals; the others keep everything.
    With no history at all, only the pooled estimator can answer.
    """
    ahead, new = (table["date"] - cutoff).dt.days, table["region"].isin(newcomers)
    hidden = table[ahead.between(1, horizon)]
    scored = hidden[hidden["region"].isin(newcomers)].dropna(subset="cases")
    rows = []
    for history in histories:
        past = table[(ahead <= 0) & (~new | (ahead > -history))]
        pooled = CaseEstimator().fit(past, past["cases"]).predict(hidden)
        estimates = {POOLED: pd.Series(pooled, hidden.index)[scored.index]}
        if set(past.dropna(subset="cases")["region"]) >= set(newcomers):
            estimates[ALONE] = _each_alone(past, scored)
            estimates[CARRY_FORWARD] = CarryForward().fit(past, past["cases"]).predict(scored)
        rows += [(history, name, mae(scored["cases"], e)) for name, e in estimates.items()]
    return pd.DataFrame(rows, columns=["history", "method", "mae"])


def _each_alone(past: pd.DataFrame, hidden: pd.DataFrame) -> np.ndarray:
    estimate = np.empty(len(hidden))
    for region, rows in hidden.groupby("region").indices.items():
        own = past[past["region"] == region]
        estimate[rows] = CaseEstimator().fit(own, own["cases"]).predict(hidden.iloc[rows])
    return estimate
