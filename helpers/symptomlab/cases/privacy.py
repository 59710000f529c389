"""Survey percentages released with differential privacy, and what that costs in error."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from symptomlab.cases.backtest import SURVEY, backtest, summarise
from symptomlab.cases.estimator import CaseEstimator
from symptomlab.cases.panel import signal_columns
from symptomlab.errors import InputError


def private_counts(yes: np.ndarray, epsilon: float) -> np.ndarray:
    """Counts of "yes" with OpenDP's discrete Laplace noise.

    The release is `epsilon`-private for a person who can change the counts by one in all. The
    noise comes from a secure source and cannot be seeded: anyone with a seed could subtract it.
    """
    import opendp.prelude as dp

    if not 0 < epsilon < math.inf:
        raise InputError(f"epsilon must be a positive number, not {epsilon!r}.")
    dp.enable_features("contrib")
    space = dp.vector_domain(dp.atom_domain(T=int)), dp.l1_distance(T=int)
    release = dp.m.make_laplace(*space, scale=1 / epsilon)
    return np.array(release(yes.tolist()), int)


def resurvey(
    table: pd.DataFrame, respondents: int, epsilon: float | None, seed: int = 0
) -> pd.DataFrame:
    """The table as a simulated survey of `respondents` people a region and day would publish it.

    Its percentages are taken as the truth, and answers are drawn from them. `epsilon` is one
    person's budget for one day, split over the questions; `None` adds no noise. The number of
    respondents is taken to be public.
    """
    signals = signal_columns(table)
    shares = table[signals].to_numpy(float) / 100
    known = ~np.isnan(shares)
    if respondents < 1 or ((shares < 0) | (shares > 1)).any():
        raise InputError("Signals must be percentages, and respondents at least 1.")
    yes = np.random.default_rng(seed).binomial(respondents, shares[known])
    if epsilon is not None:
        yes = private_counts(yes, epsilon / len(signals)).clip(0, respondents)
    shares[known] = yes / respondents
    return table.assign(**dict(zip(signals, 100 * shares.T, strict=True)))


def private_error(
    table: pd.DataFrame, cutoffs: Sequence[pd.Timestamp], respondents: int, epsilon: float | None
) -> float:
    """The estimator's MAE in a 28-day backtest on the `resurvey` of the table."""
    published = resurvey(table, respondents, epsilon)
    results = backtest(published, cutoffs, methods={SURVEY: CaseEstimator()})
    return float(summarise(results).loc[SURVEY, "mae"])
