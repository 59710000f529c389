"""The recorded runs that measure the estimator on the long survey."""

from functools import cache
from itertools import product
from typing import Any

import pandas as pd

from symptomlab.cases.backtest import NO_SURVEY, SURVEY, backtest, standard_methods, summarise
from symptomlab.cases.baselines import ExponentialSmoothing
from symptomlab.cases.estimator import CaseEstimator
from symptomlab.cases.panel import to_weeks
from symptomlab.cases.privacy import private_error
from symptomlab.cases.transfer import smallest_regions, transfer_errors
from symptomlab.datasets.long_survey import load_long_survey
from symptomlab.results import Experiment

CUTOFFS = pd.date_range("2020-07-15", "2021-09-20", freq="28D")
DEVELOPMENT = CUTOFFS[(CUTOFFS >= "2020-09-09") & (CUTOFFS <= "2021-03-24")]
"""The cut-offs whose period was used to choose the estimator's design and constants."""
HELD_OUT = CUTOFFS.difference(DEVELOPMENT)

_table = cache(load_long_survey)


def _run_forecasts(cutoff: str, counts: str) -> pd.DataFrame:
    table, day = _table(), pd.Timestamp(cutoff)
    if counts == "weekly":
        table, day = to_weeks(table), pd.offsets.Week(weekday=5).rollback(day)
    methods = standard_methods(table)
    if counts == "daily":
        methods["AutoETS"] = ExponentialSmoothing()
        methods["AutoETS on logs"] = ExponentialSmoothing(log=True)
    scores = summarise(backtest(table, [day], methods=methods, forecast=True), ["horizon"])
    scores = scores.query("horizon in [1, 7, 14, 21, 28]")
    return scores[["mae", "wis", "coverage", "rows"]].round(4).reset_index()


def _run_transfer(cutoff: str, newcomers: int) -> pd.DataFrame:
    day = pd.Timestamp(cutoff)
    regions = smallest_regions(_table(), day, newcomers)
    return transfer_errors(_table(), regions, day, [0, 1, 3, 7, 14, 28, 84]).round(4)


def _run_privacy(respondents: int, epsilon: str) -> pd.DataFrame:
    if epsilon == "no survey":
        results = backtest(_table(), HELD_OUT, methods={NO_SURVEY: CaseEstimator([])})
        return summarise(results)[["mae"]].round(4).reset_index()
    budget = None if epsilon == "no noise" else float(epsilon)
    error = private_error(_table(), list(HELD_OUT), respondents, budget)
    return pd.DataFrame({"method": [SURVEY], "mae": round(error, 4)})


def _forecast_plan() -> list[dict[str, Any]]:
    runs = product(["daily", "weekly"], CUTOFFS)
    return [{"cutoff": str(day.date()), "counts": counts} for counts, day in runs]


def _transfer_plan() -> list[dict[str, Any]]:
    return [{"cutoff": str(day.date()), "newcomers": 10} for day in HELD_OUT]


def _privacy_plan() -> list[dict[str, Any]]:
    runs = [*product([100, 1000, 10000], ["no noise", "1", "0.1", "0.01"]), (0, "no survey")]
    return [{"respondents": respondents, "epsilon": epsilon} for respondents, epsilon in runs]


EXPERIMENTS = [
    Experiment("cases_forecasts", _run_forecasts, _forecast_plan),
    Experiment("cases_transfer", _run_transfer, _transfer_plan),
    Experiment("cases_privacy", _run_privacy, _privacy_plan),
]
