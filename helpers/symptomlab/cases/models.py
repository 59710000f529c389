"""The survey paper's seven models, with the settings in its authors' code."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from symptomlab.cases.networks import NetworkRegressor, training_threads
from symptomlab.errors import InputError

MODELS = {
    "linear": "Linear regression",
    "tree": "Decision tree",
    "mlp": "MLP",
    "boosting": "Gradient boosting",
    "xgboost": "XGBoost",
    "cnn": "CNN",
    "resnet": "1-D ResNet",
}
LEVELS = ("global", "local")
NETWORK_EPOCHS = {"cnn": {"global": 1000, "local": 100}, "resnet": {"global": 500, "local": 50}}
CLASSICAL = tuple(name for name in MODELS if name not in NETWORK_EPOCHS)
BATCH_SIZE = {"global": 128, "local": 32}  # our choice; the paper gives none


def make_regressor(
    name: str, level: str = "global", seed: int = 0, epochs: int | None = None
) -> BaseEstimator:
    """An unfitted regressor from signals to cases. `epochs` overrides a network's published count."""
    match name:
        case "linear":
            return LinearRegression()
        case "tree":
            return DecisionTreeRegressor(random_state=seed)
        case "mlp":
            return MLPRegressor(hidden_layer_sizes=(100, 50), max_iter=1000, random_state=seed)
        case "boosting":
            return GradientBoostingRegressor(random_state=seed)
        case "xgboost":
            return XGBRegressor(
                n_estimators=210,
                max_depth=7,
                learning_rate=0.05,
                gamma=0.1,
                min_child_weight=3,
                subsample=0.8,
                colsample_bytree=0.8,
                reg_alpha=0.05,
                random_state=seed,
                n_jobs=1,  # threads cost more than they save on one region's rows
            )
        case "cnn" | "resnet":
            epochs = epochs or NETWORK_EPOCHS[name][level]
            return NetworkRegressor(name, epochs, BATCH_SIZE[level], random_state=seed)
    raise InputError(f"There is no model {name!r}. The models are {', '.join(MODELS)}.")


class LevelModel(RegressorMixin, BaseEstimator):
    """One copy of `regressor` for all regions (`"global"`), or one for each (`"local"`).

    `X` is a tidy table with `date`, `region` and the `signals`. After fitting, `fitted_` maps each
    region, or `"all"`, to its regressor.
    """

    def __init__(self, regressor: BaseEstimator, level: str, signals: Sequence[str]) -> None:
        self.regressor = regressor
        self.level = level
        self.signals = signals

    def groups(self, X: pd.DataFrame) -> dict[str, np.ndarray]:
        """The positions of the rows that each regressor is responsible for."""
        if self.level not in LEVELS:
            raise InputError(f"level must be 'global' or 'local', not {self.level!r}.")
        return {"all": np.arange(len(X))} if self.level == "global" else X.groupby("region").indices

    def inputs(self, X: pd.DataFrame) -> pd.DataFrame:
        """The signals, indexed by date so that a network can hold back the latest dates."""
        return X.set_index("date")[list(self.signals)]

    def fit(self, X: pd.DataFrame, y: pd.Series) -> Self:
        inputs, cases, groups = self.inputs(X), np.asarray(y), self.groups(X)
        # Networks train outside Python's lock, and threads share their compiled loop.
        threads = training_threads() if isinstance(self.regressor, NetworkRegressor) else 1
        fitted = Parallel(threads, prefer="threads")(
            delayed(clone(self.regressor).fit)(inputs.iloc[rows], cases[rows])
            for rows in groups.values()
        )
        self.fitted_ = dict(zip(groups, fitted, strict=True))
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        inputs, estimate = self.inputs(X), np.empty(len(X))
        for name, rows in self.groups(X).items():
            if name not in self.fitted_:
                raise InputError(f"Region {name} has no training rows, so it has no local model.")
            estimate[rows] = self.fitted_[name].predict(inputs.iloc[rows])
        return estimate


class CarryForward(RegressorMixin, BaseEstimator):
    """The baseline that ignores the survey: each region's mean over its last `days` known days."""

    def __init__(self, days: int = 7) -> None:
        self.days = days

    def fit(self, X: pd.DataFrame, y: pd.Series) -> Self:
        known = X.assign(cases=np.asarray(y)).dropna(subset="cases").sort_values("date")
        last_week = known.groupby("region").tail(self.days)
        self.level_ = last_week.groupby("region")["cases"].mean()
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return X["region"].map(self.level_).to_numpy(float)
