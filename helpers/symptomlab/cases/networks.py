"""The CNN and the ResNet behind scikit-learn's interface."""

from threading import Lock
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from symptomlab.cases.scoring import mae
from symptomlab.errors import InputError

_IN_USE = Lock()  # fits share one compiled model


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
        rng = np.random.default_rng(self.random_state)
        rows = np.flatnonzero(~held)
        # The last batch is filled from the first, so that every step has the compiled shape.
        shape = (-(-len(rows) // self.batch_size), self.batch_size)
        self.validation_error_: list[float] = []
        watched = []
        with _IN_USE:
            trainer = shared_trainer(self.architecture, x.shape[1])
            trainer.restart(rng)
            for epoch in range(self.epochs):
                for batch in np.resize(rng.permutation(rows), shape):
                    trainer.step(x[batch], cases[batch])
                if watch is not None:
                    watched.append(trainer.predict(np.asarray(watch, np.float32)))
                if held.any():
                    self.validation_error_.append(mae(cases[held], trainer.predict(x[held])))
                chosen = np.argmin(self.validation_error_) if held.any() else self.epochs - 1
                if epoch == chosen:
                    self.epoch_, self.weights_ = epoch, trainer.model.get_weights()
        self.n_features_in_ = x.shape[1]
        self.watched_ = np.array(watched)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        from symptomlab.cases.network_trainer import shared_trainer

        with _IN_USE:
            trainer = shared_trainer(self.architecture, self.n_features_in_)
            trainer.model.set_weights(self.weights_)
            return trainer.predict(np.asarray(X, np.float32))

    def _held_back(self, index: pd.Index) -> np.ndarray:
        dates = index.unique().sort_values()
        kept = int((1 - self.validation_share) * len(dates))
        if kept < 1:
            raise InputError("A network needs at least two dates: one to train, one to validate.")
        return np.asarray(index > dates[kept - 1])
