"""A tidy table laid out as day-by-region arrays, and averages that look only backwards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from symptomlab.errors import InputError

KEYS = ["date", "region"]
MAX_DAYS = 20 * 366
MAX_REGION_DAYS = 6_000_000
MAX_SIGNAL_CELLS = 30_000_000


@dataclass(frozen=True)
class Panel:
    """Every day from `start` on, for every region. NaN marks what is unknown.

    Weekly data is daily data with six unknown days in seven, so it needs no code of its own.
    """

    start: pd.Timestamp
    regions: pd.Index
    cases: np.ndarray
    """Day by region."""
    signals: np.ndarray
    """Day by region by signal."""

    @classmethod
    def from_table(cls, table: pd.DataFrame, signals: Sequence[str]) -> Self:
        """Lay out a table from `checked` that has a `cases` column."""
        start, end = table["date"].min(), table["date"].max()
        regions = pd.Index(table["region"].unique()).sort_values()
        days = (end - start).days + 1
        cells = days * len(regions)
        if days > MAX_DAYS or cells > MAX_REGION_DAYS or cells * len(signals) > MAX_SIGNAL_CELLS:
            raise InputError(
                f"The table spans {days:,} days ({start.date()} to {end.date()}), "
                f"{len(regions):,} regions and {len(signals):,} signals. The limits are "
                f"{MAX_DAYS:,} days, {MAX_REGION_DAYS:,} days × regions and "
                f"{MAX_SIGNAL_CELLS:,} days × regions × signals."
            )
        shape = (days, len(regions))
        panel = cls(start, regions, np.full(shape, np.nan), np.full((*shape, len(signals)), np.nan))
        place = panel.locate(table)
        panel.cases[place] = table["cases"].to_numpy(float)
        panel.signals[place] = table[list(signals)].to_numpy(float)
        return panel

    def locate(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The day and the region number of each row; -1 for a region that is not here."""
        day = (table["date"] - self.start).dt.days.to_numpy()
        return day, self.regions.get_indexer(table["region"])


def signal_columns(table: pd.DataFrame) -> list[str]:
    """The numeric columns other than `date`, `region` and `cases`."""
    return [name for name in table.select_dtypes("number") if name not in (*KEYS, "cases")]


def checked(table: pd.DataFrame, numbers: Sequence[str]) -> pd.DataFrame:
    """`date`, `region` and the `numbers` columns of a tidy table, or an `InputError`."""
    if not isinstance(table, pd.DataFrame):
        raise InputError("The table must be a DataFrame with `date` and `region` columns.")
    if missing := [name for name in (*KEYS, *numbers) if name not in table]:
        raise InputError(f"The table has no column {missing[0]!r}.")
    if not pd.api.types.is_datetime64_any_dtype(table["date"]):
        raise InputError("`date` must hold dates, not text or numbers; see pandas.to_datetime.")
    if (empty := table[KEYS].isna().any(axis="columns")).any():
        raise InputError(f"Row {empty.idxmax()} has no date or no region.")
    if words := [name for name in numbers if not pd.api.types.is_numeric_dtype(table[name])]:
        raise InputError(f"Column {words[0]!r} must hold numbers.")
    tidy = table[list(numbers)].astype(float).reset_index(drop=True)
    tidy["date"] = table["date"].dt.tz_localize(None).dt.normalize().to_numpy()
    tidy["region"] = table["region"].astype(str).array
    for fault, rows in (
        ("has two rows", tidy.duplicated(KEYS)),
        ("has an infinite value", np.isinf(tidy[list(numbers)]).any(axis="columns")),
    ):
        if rows.any():
            row = tidy[rows].iloc[0]
            raise InputError(f"Region {row['region']} {fault} on {row['date'].date()}.")
    return tidy


def report_days(table: pd.DataFrame) -> int:
    """The days that one count covers: 7 if each region's counts are whole weeks apart, else 1."""
    counts = table.dropna(subset="cases").sort_values("date")
    gaps = counts.groupby("region")["date"].diff().dt.days.dropna()
    return 7 if len(gaps) and (gaps % 7 == 0).all() else 1


def to_weeks(table: pd.DataFrame) -> pd.DataFrame:
    """A daily table as weeks that end on Saturday: total cases, and the mean of each signal.

    A week that lacks a day's count has none, and an unfinished last week is left out.
    """
    saturday = table["date"] + pd.to_timedelta((5 - table["date"].dt.day_of_week) % 7, unit="D")
    weeks = table.assign(date=saturday)[saturday <= table["date"].max()].groupby(KEYS)
    cases = weeks["cases"].sum(min_count=7)
    return pd.concat([cases, weeks[signal_columns(table)].mean()], axis=1).reset_index()


def fading_sum(values: np.ndarray, half_life: float) -> np.ndarray:
    """Each day's sum of the values so far, halved every `half_life` days. NaN adds nothing."""
    known = np.where(np.isnan(values), 0.0, values)
    return lfilter([1.0], [1.0, -(0.5 ** (1 / half_life))], known, axis=0)


def fading_mean(values: np.ndarray, half_life: float) -> np.ndarray:
    """The mean that goes with `fading_sum`; NaN until the first value."""
    return ratio(fading_sum(values, half_life), fading_sum(1.0 - np.isnan(values), half_life))


def weekly_sum(values: np.ndarray) -> np.ndarray:
    """Each day's sum over that day and the six before. NaN adds nothing."""
    total = np.where(np.isnan(values), 0.0, values)
    known = total.copy()
    for days in range(1, 7):
        total[days:] += known[:-days]
    return total


def weekly_mean(values: np.ndarray) -> np.ndarray:
    """The mean that goes with `weekly_sum`; NaN for a week with no value."""
    return ratio(weekly_sum(values), weekly_sum(1.0 - np.isnan(values)))


def regional_mean(values: np.ndarray) -> np.ndarray:
    """Each day's mean over the regions that have a value, keeping the region axis."""
    known = ~np.isnan(values)
    return ratio(np.where(known, values, 0).sum(1, keepdims=True), known.sum(1, keepdims=True))


def lagged(values: np.ndarray, days: int, fill: float = np.nan) -> np.ndarray:
    """The values as they were `days` earlier."""
    earlier = np.full_like(values, fill)
    earlier[days:] = values[:-days]
    return earlier


def latest(known: np.ndarray) -> np.ndarray:
    """For each day, the last day so far on which `known` held, or -1."""
    day = np.arange(len(known), dtype=np.int32).reshape(-1, *[1] * (known.ndim - 1))
    return np.maximum.accumulate(np.where(known, day, -1), axis=0)


def held(values: np.ndarray) -> np.ndarray:
    """Each NaN replaced by the last value before it, if there is one."""
    return np.take_along_axis(values, latest(~np.isnan(values)).clip(0), axis=0)


def ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    """`top / bottom` where `bottom` is positive."""
    result = np.full(np.broadcast_shapes(top.shape, bottom.shape), otherwise, float)
    return np.divide(top, bottom, out=result, where=bottom > 1e-200)
