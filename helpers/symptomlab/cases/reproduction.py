"""The recorded runs that reproduce the survey paper's tables."""

import warnings
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from symptomlab.cases.models import (
    CLASSICAL,
    LEVELS,
    NETWORK_EPOCHS,
    CarryForward,
    LevelModel,
    make_regressor,
)
from symptomlab.cases.scoring import mae, nmae, split_by_date
from symptomlab.datasets.signals import SIGNALS
from symptomlab.datasets.survey import load_survey
from symptomlab.results import Experiment

CHECKPOINTS = {
    "validation": "Chosen on validation dates",
    "test": "Same run, chosen on test rows",
    "all_last": "All training rows, last epoch",
    "all_test": "All training rows, chosen on test rows",
}


def estimate_test_rows(model: LevelModel, train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    """Fit on `train` and estimate `test`."""
    with warnings.catch_warnings():
        # The published MLP stops at 1,000 iterations whether or not it has converged.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(train, train["cases"]).predict(test)


def estimates_by_checkpoint(
    model: LevelModel, train: pd.DataFrame, test: pd.DataFrame
) -> pd.DataFrame:
    """A network's estimates for `test` under each rule in `CHECKPOINTS`.

    The rules that choose on test rows leak. They are here to measure by how much.
    """
    estimates = pd.DataFrame(np.nan, index=test.index, columns=list(CHECKPOINTS))
    training_rows = model.groups(train)
    for name, rows in model.groups(test).items():
        own, watched = train.iloc[training_rows[name]], test.iloc[rows]
        chosen = []
        for network in (model.regressor, clone(model.regressor).set_params(validation_share=0)):
            fitted = clone(network).fit(model.inputs(own), own["cases"], model.inputs(watched))
            test_errors = [mae(watched["cases"], estimate) for estimate in fitted.watched_]
            chosen += [fitted.watched_[fitted.epoch_], fitted.watched_[np.argmin(test_errors)]]
        estimates.iloc[rows] = np.column_stack(chosen)
    return estimates


def _scores(cases: pd.Series, estimate: np.ndarray | pd.Series) -> dict[str, float]:
    return {"mae": round(mae(cases, estimate), 4), "nmae": round(nmae(cases, estimate), 4)}


def _run_baseline(days: int, split: float) -> pd.DataFrame:
    train, test = split_by_date(load_survey(), split)
    carried = CarryForward(days).fit(train, train["cases"]).predict(test)
    return pd.DataFrame([_scores(test["cases"], carried)])


def _run_classical(model: str, level: str, seed: int, split: float) -> pd.DataFrame:
    train, test = split_by_date(load_survey(), split)
    regressor = LevelModel(make_regressor(model, level, seed), level, SIGNALS)
    return pd.DataFrame([_scores(test["cases"], estimate_test_rows(regressor, train, test))])


def _run_network(model: str, level: str, seed: int, split: float, epochs: int) -> pd.DataFrame:
    train, test = split_by_date(load_survey(), split)
    regressor = LevelModel(make_regressor(model, level, seed, epochs), level, SIGNALS)
    test = test.join(estimates_by_checkpoint(regressor, train, test))
    return pd.DataFrame(
        {"checkpoint": rule, "region": region, **_scores(rows["cases"], rows[rule])}
        for rule in CHECKPOINTS
        for region, rows in [("all", test), *test.groupby("region")]
    )


def _classical_plan() -> list[dict[str, Any]]:
    return [
        {"model": model, "level": level, "seed": seed, "split": 0.8}
        for seed, model, level in product(range(20), CLASSICAL, LEVELS)
    ]


def _network_plan() -> list[dict[str, Any]]:
    return [
        {"model": model, "level": level, "seed": seed, "split": 0.8, "epochs": epochs[level]}
        for seed, (model, epochs), level in product(range(3), NETWORK_EPOCHS.items(), LEVELS)
    ]


EXPERIMENTS = [
    Experiment("survey_baseline", _run_baseline, lambda: [{"days": 7, "split": 0.8}]),
    Experiment("survey_classical", _run_classical, _classical_plan),
    Experiment("survey_networks", _run_network, _network_plan),
]
