"""The recorded test of the survey paper's claim that fifteen signals do as well as all 35."""

from itertools import product
from typing import Any

import pandas as pd

from symptomlab.cases.models import make_regressor
from symptomlab.cases.ranking import f_scores
from symptomlab.cases.scoring import mae, split_by_date
from symptomlab.datasets.signals import SIGNALS
from symptomlab.datasets.survey import load_survey
from symptomlab.results import Experiment


def _run(signals: int, seed: int, split: float) -> pd.DataFrame:
    train, test = split_by_date(load_survey(), split)
    best = list(f_scores(train, SIGNALS).index[:signals])
    model = make_regressor("xgboost", seed=seed).fit(train[best], train["cases"])
    return pd.DataFrame({"mae": [round(mae(test["cases"], model.predict(test[best])), 4)]})


def _plan() -> list[dict[str, Any]]:
    return [
        {"signals": signals, "seed": seed, "split": 0.8}
        for seed, signals in product(range(5), (15, len(SIGNALS)))
    ]


EXPERIMENTS = [Experiment("survey_signals", _run, _plan)]
