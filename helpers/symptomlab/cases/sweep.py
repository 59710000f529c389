"""Every classical model, at each level and with each seed, in one call."""

import warnings
from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning

from symptomlab.cases.models import CLASSICAL, LEVELS, LevelModel, make_regressor
from symptomlab.cases.scoring import mae, nmae
from symptomlab.datasets.signals import SIGNALS
from symptomlab.errors import InputError
from symptomlab.parallel import cluster

# A tree is not deterministic: its seed breaks ties between splits.
_DETERMINISTIC = {"linear"}
_SLOWEST_FIRST = ("mlp", "xgboost", "boosting", "tree", "linear")  # so that cores end together

Part = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""One regressor's training signals and cases, and its test signals and cases."""


def sweep(
    train: pd.DataFrame,
    test: pd.DataFrame,
    models: Sequence[str] = CLASSICAL,
    levels: Sequence[str] = LEVELS,
    seeds: Iterable[int] = (0,),
    signals: Sequence[str] = SIGNALS,
    *,
    jobs: int = -1,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """`mae` and `nmae` on `test` for each `model`, `level` and `seed`, as `LevelModel` scores.

    The runs share `jobs` cores (by default all), or the workers of the Dask `scheduler`.
    """
    if unknown := [name for name in models if name not in CLASSICAL]:
        raise InputError(f"A sweep takes the models {', '.join(CLASSICAL)}, not {unknown[0]!r}.")
    rows = list(product(models, levels, seeds))
    if not rows or test.empty:
        raise InputError("A sweep needs at least one model, level, seed and test row.")
    parts = {level: _parts(train, test, level, signals) for level in levels}
    needs = [(name, level, 0 if name in _DETERMINISTIC else seed) for name, level, seed in rows]
    runs = sorted(dict.fromkeys(needs), key=lambda run: _SLOWEST_FIRST.index(run[0]))
    with cluster(scheduler):
        scores = Parallel(jobs, batch_size=1, max_nbytes=None)(
            delayed(_score)(name, seed, parts[level]) for name, level, seed in runs
        )
    by_run = dict(zip(runs, scores, strict=True))
    return pd.DataFrame(
        [(*row, *by_run[run]) for row, run in zip(rows, needs, strict=True)],
        columns=["model", "level", "seed", "mae", "nmae"],
    )


def _parts(
    train: pd.DataFrame, test: pd.DataFrame, level: str, signals: Sequence[str]
) -> list[Part]:
    """The tables cut up once for all runs, as arrays, which the libraries check more quickly."""
    model = LevelModel(None, level, signals)
    past, future = model.groups(train), model.groups(test)
    if unseen := [name for name in future if name not in past]:
        raise InputError(f"Region {unseen[0]} has no training rows, so it has no local model.")

    def arrays(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        return model.inputs(rows).to_numpy(), rows["cases"].to_numpy()

    return [(*arrays(train.iloc[past[n]]), *arrays(test.iloc[future[n]])) for n in future]


def _score(name: str, seed: int, parts: list[Part]) -> tuple[float, float]:
    with warnings.catch_warnings(), config_context(skip_parameter_validation=True):
        # The published MLP stops at 1,000 iterations whether or not it has converged.
        warnings.simplefilter("ignore", ConvergenceWarning)
        estimates = [
            make_regressor(name, seed=seed).fit(x, y).predict(new) for x, y, new, _ in parts
        ]
    cases, estimate = np.concatenate([part[-1] for part in parts]), np.concatenate(estimates)
    return mae(cases, estimate), nmae(cases, estimate)
