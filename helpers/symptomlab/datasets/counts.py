"""Running totals and weekly counts. Tables here are tidy, and sorted by region and date."""

import numpy as np
import pandas as pd

from symptomlab.errors import InputError

WEEK = pd.Timedelta(days=7)


def weekly_regions(table: pd.DataFrame) -> set[str]:
    """Regions whose rows are a week apart; all of them, if the whole file's counts are."""
    reported = _gaps(table[table["cases"].notna()]).dropna()
    if len(reported) >= 2 and reported.median() == 7 and (reported >= 5).all():
        return set(table["region"].unique())
    gaps = _gaps(table).groupby(table["region"])
    weekly = (gaps.min() >= 5) & (gaps.median() % 7 == 0)
    return set(weekly.index[weekly])


def refuse_running_totals(table: pd.DataFrame, weekly: set[str], place: str) -> None:
    """Stop if counts given as new hardly ever fall, and are not a short exponential rise."""
    judged, rising = 0, []
    for region, cases in table.dropna(subset="cases").groupby("region")["cases"]:
        steps = np.diff(cases)
        rises, falls = (steps > 0).sum(), (steps < 0).sum()
        if rises + falls >= (12 if region in weekly else 7):
            judged += 1
            if falls <= 0.06 * rises and not _grows_exponentially(cases.to_numpy()):
                rising.append((rises, region, cases.iloc[0], cases.iloc[-1]))
    if rising and (2 * len(rising) > judged or max(rising)[0] >= 120):
        _, region, first, last = max(rising)
        raise InputError(
            f"{place} looks cumulative: it hardly ever falls, and in {region!r} it climbs from "
            f"{first:,.0f} to {last:,.0f}. Add --cumulative if these are running totals, or "
            "--new-counts if they are not."
        )


def _grows_exponentially(cases: np.ndarray) -> bool:
    """Whether a rise is short, fast and keeps its pace. A running total's pace fades."""
    logs = np.log(cases[cases > 0])
    if not 3 <= len(logs) <= 60:
        return False
    third = len(logs) // 3
    overall = (logs[-1] - logs[0]) / (len(logs) - 1)
    return bool(overall >= 0.03 and (logs[-1] - logs[-1 - third]) / third >= 0.6 * overall)


def from_running_totals(table: pd.DataFrame, weekly: set[str], place: str) -> pd.DataFrame:
    """The table with new counts in place of totals.

    The first total after a gap gives the mean count per day (or week) across the gap, and the gap
    stays empty. A region's first row goes if its total holds earlier cases, as it gives no count.
    """
    known = table.dropna(subset="cases")
    region = known["region"]
    steps = known.groupby("region")["cases"].diff()
    falls, changes = (steps < 0).sum(), (steps.abs() > 0).sum()
    if falls >= 5 and falls > 0.25 * changes:
        raise InputError(
            f"{place} does not look cumulative: {falls:,} of its {changes:,} changes are falls. "
            "Leave out --cumulative if these are new cases."
        )
    periods = (_gaps(known) / np.where(region.isin(weekly), 7, 1)).round().clip(lower=1)
    new = steps / periods
    position = known.groupby("region").cumcount()
    early = new.where(position <= 7).groupby(region).transform("mean").fillna(0)
    opens = (position == 0) & (known["cases"] <= np.maximum(3 * early, 10))
    new = new.mask(opens, known["cases"])
    return table.assign(cases=new).drop(new.index[new.isna()])


def join_by_week(counts: pd.DataFrame, signals: pd.DataFrame, weeks_start: bool) -> pd.DataFrame:
    """Weekly counts beside each week's mean signals. A count is dated by its week's last day.

    With `weeks_start` it is dated by the first. Weeks run on past the last count for as long as
    the signals cover whole weeks.
    """
    reported = counts.dropna(subset="cases")
    regions = pd.Index(pd.concat([counts["region"], signals["region"]]).unique())
    anchors = _usual_date(reported if len(reported) else counts, regions)

    def week_of(table: pd.DataFrame, slack: int) -> pd.Series:
        """The first weekly date on or after the day `slack` days before each row's."""
        day = table["date"] - pd.Timedelta(days=slack)
        return day + (anchors.reindex(table["region"]).to_numpy() - day) % WEEK

    counts = counts.assign(week=week_of(counts, 3))
    # A count that came a day late, as after a holiday, stands for its week.
    weeks = counts["cases"].notna().groupby([counts["region"], counts["week"]]).transform("any")
    spaced = _gaps(counts).groupby(counts["region"]).transform("min") >= 5
    to_estimate = spaced | (~weeks & (counts["date"] == counts["week"]))
    counts = counts[counts["cases"].notna() | to_estimate]

    week = week_of(signals, 6 if weeks_start else 0).rename("week")
    if _gaps(signals).median() < 7:
        last_day = week + pd.Timedelta(days=6 if weeks_start else 0)
        unfinished = last_day > signals["date"].max()
        counted = week <= counts.groupby("region")["week"].max().reindex(signals["region"]).array
        signals = signals[~unfinished | counted]
    means = signals.drop(columns="date").groupby(["region", week]).mean().reset_index()
    joined = counts.merge(means, how="outer", on=["region", "week"])
    return joined.assign(date=joined["date"].fillna(joined["week"])).drop(columns="week")


def _usual_date(reported: pd.DataFrame, regions: pd.Index) -> pd.Series:
    """For each region, a date on the weekday on which it (or else the file) most often reports."""
    weekday = reported["date"].dt.day_of_week
    usual = pd.crosstab(reported["region"], weekday).idxmax(axis=1)
    usual = usual.reindex(regions, fill_value=weekday.mode()[0])
    return pd.Timestamp("2001-01-01") + pd.to_timedelta(usual, unit="D")  # a Monday


def _gaps(table: pd.DataFrame) -> pd.Series:
    return table.groupby("region")["date"].diff().dt.days
