"""Estimates for a region that has never reported a count."""

import numpy as np
from scipy import stats
from sklearn.linear_model import RidgeCV

from symptomlab.cases.panel import Panel, held, latest, weekly_mean
from symptomlab.cases.survey_index import signal_scale, soft_log

FEWEST_PEERS = 8  # with fewer, a regression across regions is not attempted
PRIOR_SPREAD = 1.2  # of log cases between regions; it counts as three regions' worth


def quantiles_from_peers(
    panel: Panel, day: np.ndarray, region: np.ndarray, at: np.ndarray
) -> np.ndarray:
    """Quantiles, row by level in `at`, from a regression across the regions that do report.

    Percentages cannot tell a large region from a small one, so these are very wide unless one of
    the signals measures size, as a column of populations does.
    """
    log_level = np.log1p(held(weekly_mean(panel.cases.clip(0))))
    reported = ~np.isnan(panel.cases).all(axis=1)
    anchors = latest(reported)[day].clip(reported.argmax())
    smoothed, scale = held(weekly_mean(panel.signals)), signal_scale(panel.signals)
    result = np.empty((len(day), len(at)))
    for anchor in np.unique(anchors):
        rows, peers = anchors == anchor, ~np.isnan(log_level[anchor])
        y = log_level[anchor, peers]
        centre, squares = np.full(rows.sum(), y.mean()), (y - y.mean()) ** 2
        usable = (~np.isnan(smoothed[anchor, peers])).sum(axis=0) >= FEWEST_PEERS
        if usable.any():
            unit = np.nanmedian(scale[anchor, peers][:, usable], axis=0)
            x = soft_log(smoothed[anchor, peers][:, usable], unit)
            new = soft_log(smoothed[day[rows], region[rows]][:, usable], unit)
            mean = np.nanmean(x, axis=0)
            ridge = RidgeCV(np.logspace(-1, 4, 6), store_cv_results=True)
            ridge.fit(np.nan_to_num(x - mean), y)
            centre = ridge.predict(np.nan_to_num(new - mean)).clip(0, y.max() + 3)
            squares = ridge.cv_results_[:, ridge.cv_results_.sum(axis=0).argmin()]
        size = np.sqrt((squares.sum() + 3 * PRIOR_SPREAD**2) / (len(y) + 2))
        result[rows] = centre[:, None] + size * stats.t.ppf(at, len(y) + 2)
    return np.expm1(result.clip(0, 50))
