"""The CNN and the ResNet behind scikit-learn's interface."""

import os
from typing import Self

import numpy as np
import pandas as pd
from joblib import cpu_count
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from symptomlab.errors import InputError


class NetworkRegressor(RegressorMixin, BaseEstimator):
    """A Keras network that keeps the epoch with the least error on its latest training dates.

    `validation_share` of the dates in `X`'s index (of its rows, for an array) are held back for
    that choice. With a share of 0 it trains on every row and keeps the last epoch.
    """

    def __init__(
        self,
        architecture: str = "resnet",
        epochs: int = 50,
        batch_size: int = 32,
        validation_share: float = 0.1,
        random_state: int = 0,
    ) -> None:
        self.architecture = architecture
        self.epochs = epochs
        self.batch_size = batch_size
        self.validation_share = validation_share
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, watch: ArrayLike | None = None) -> Self:
        """Train. `watched_[epoch]` then holds that epoch's estimates for the rows in `watch`."""
        from symptomlab.cases.network_trainer import shared_trainer

        held = self._held_back(pd.DataFrame(X).index)
        x, cases = np.asarray(X, np.float32), np.asarray(y, np.float32)
        if not (np.isfinite(x).all() and np.isfinite(cases).all()):
            raise InputError("A network cannot train on missing or infinite values.")
        if self.epochs < 1 or self.batch_size < 1:
            raise InputError("The epochs and the batch size must be at least 1.")
        trainer = shared_trainer(self.architecture, x.shape[1])
        rng = np.random.default_rng(self.random_state)
        weights = trainer.fresh_weights(rng)
        batches = shuffled_batches(np.flatnonzero(~held), self.epochs, self.batch_size, rng)
        shown = np.vstack([x[held], x[:0] if watch is None else np.asarray(watch, np.float32)])
        trained = trainer.train(weights, x, cases, batches, shown, cases[held])
        self.epoch_, self.weights_ = trained.epoch, trained.weights
        self.validation_error_: list[float] = trained.errors.tolist() if held.any() else []
        self.watched_ = trained.estimates[:, held.sum() :]
        self.n_features_in_ = x.shape[1]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        from symptomlab.cases.network_trainer import shared_trainer

        trainer = shared_trainer(self.architecture, self.n_features_in_)
        return trainer.predict(self.weights_, np.asarray(X, np.float32))

    def _held_back(self, index: pd.Index) -> np.ndarray:
        dates = index.unique().sort_values()
        kept = int((1 - self.validation_share) * len(dates))
        if kept < 1:
            raise InputError("A network needs at least two dates: one to train, one to validate.")
        return np.asarray(index > dates[kept - 1])


def shuffled_batches(
    rows: np.ndarray, epochs: int, size: int, rng: np.random.Generator
) -> np.ndarray:
    """The rows of each step of each epoch. An epoch's last batch is filled from its first."""
    shape = (-(-len(rows) // size), size)
    return np.array([np.resize(rng.permutation(rows), shape) for _ in range(epochs)])


def training_threads() -> int:
    """How many networks train at once on this machine. `OMP_NUM_THREADS` sets it."""
    # Beyond a few, threads wait for Python's lock and split each small product too finely.
    return int(os.environ.get("OMP_NUM_THREADS") or min(cpu_count(), 4))
