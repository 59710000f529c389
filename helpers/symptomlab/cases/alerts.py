"""Hot-spot alerts when counts arrive late: how early, and at what cost in false alarms.

Tables here have a row a day and a column a region.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from symptomlab.cases.growth import GrowthModel
from symptomlab.cases.panel import Panel, checked
from symptomlab.cases.survey_index import LogSignals
from symptomlab.errors import InputError

WINDOW = 14  # days over which a rise is measured, and within which an alert is credited
RISE = 1.5
FEW = 5  # added to a day's mean cases, so that going from 1 to 2 is no hot spot


def weekly_means(table: pd.DataFrame) -> pd.DataFrame:
    """Each region's mean count over the week up to each day, corrections aside."""
    wide = table.pivot(index="date", columns="region", values="cases").asfreq("D")
    return wide.where(wide >= 0).rolling(7, min_periods=1).mean()


def reported_rise(table: pd.DataFrame) -> pd.DataFrame:
    """The week's cases as a multiple of those two weeks before."""
    means = weekly_means(table) + FEW
    return means / means.shift(WINDOW)


def hot_spots(table: pd.DataFrame) -> pd.DataFrame:
    """Whether a day is in a run of a week or more with cases up by half in two weeks."""
    high = reported_rise(table) >= RISE
    week_ends = high.rolling(7).sum() == 7
    return week_ends[::-1].rolling(7, min_periods=1).max()[::-1] > 0


def estimated_rise(table: pd.DataFrame, signals: Sequence[str], delay: int = 7) -> pd.DataFrame:
    """`reported_rise` as estimated on the day itself, from counts that are `delay` days old."""
    if not 1 <= delay <= WINDOW:
        raise InputError(f"delay must be from 1 to {WINDOW} days, not {delay}.")
    panel = Panel.from_table(checked(table, ["cases", *signals]), signals)
    model, logs = GrowthModel(panel), LogSignals(panel.signals)
    level = np.full(panel.cases.shape, np.nan)
    for anchor in range(len(level) - delay):
        region = np.flatnonzero(model.reports.known[anchor])
        growth = model.growth(logs, anchor, np.full(len(region), anchor + delay), region)
        level[anchor + delay, region] = model.level(anchor, region, growth)
    earlier = weekly_means(table).shift(WINDOW)
    return (pd.DataFrame(level, earlier.index, panel.regions) + FEW) / (earlier + FEW)


def onsets(flags: pd.DataFrame) -> pd.DataFrame:
    """The flagged days that follow two weeks without a flag."""
    return flags & (flags.shift(1, fill_value=False).rolling(WINDOW, min_periods=1).sum() == 0)


def alert_curve(
    rise: pd.DataFrame, hot: pd.DataFrame, thresholds: Iterable[float], start: pd.Timestamp
) -> pd.DataFrame:
    """How alerts at each threshold on `rise` fare, from `start` to two weeks before the end.

    `false_alarms` is the days a year that a region is on alert with no hot spot within two weeks.
    `lead` is the mean days by which the first alert precedes a hot spot's onset, counted within
    two weeks either side; a hot spot that is missed counts as -14. `caught` is the share not missed.
    """
    judged = (hot.index >= start) & (np.arange(len(hot)) < len(hot) - WINDOW)
    judged[:WINDOW] = False
    near = (hot.rolling(2 * WINDOW + 1, center=True, min_periods=1).sum() > 0).to_numpy()
    day, region = (onsets(hot).to_numpy() & judged[:, None]).nonzero()
    if not len(day):
        raise InputError(f"No hot spot begins after {start.date()}, so alerts cannot be scored.")
    rows = []
    for threshold in thresholds:
        alert = (rise.reindex_like(hot) >= threshold).to_numpy()
        around = alert[day[:, None] + np.arange(-WINDOW, WINDOW + 1), region[:, None]]
        caught = around.any(axis=1)
        lead = np.where(caught, WINDOW - around.argmax(axis=1), -WINDOW)
        rows.append((threshold, 365 * (alert & ~near)[judged].mean(), lead.mean(), caught.mean()))
    return pd.DataFrame(rows, columns=["threshold", "false_alarms", "lead", "caught"])
