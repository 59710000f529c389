"""Forecasts beyond the last day of data, and the forecast hubs' format for them."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from symptomlab.cases.estimator import CaseEstimator
from symptomlab.cases.intervals import HUB_LEVELS
from symptomlab.cases.panel import checked, report_days, signal_columns
from symptomlab.datasets.regions import match_regions
from symptomlab.errors import InputError

MAX_DAYS_AHEAD = 28
# FIPS codes as hubs write them; a number that no state has matches no name.
_HUB_LOCATIONS = ["US", *(f"{code:02}" for code in range(1, 79))]


def forecast(table: pd.DataFrame, days: int = MAX_DAYS_AHEAD) -> pd.DataFrame:
    """Quantiles of cases for the `days` after the last date that has a count or a signal.

    The columns are `region`, `date`, `reference_date` (that last date), `step` (the days that a
    count covers) and the 23 `HUB_LEVELS`. Weekly tables give weekly rows.
    """
    signals = signal_columns(table)
    table = checked(table, ["cases", *signals]).dropna(how="all", subset=["cases", *signals])
    step = report_days(table)
    if not step <= days <= MAX_DAYS_AHEAD:
        raise InputError(f"Forecasts reach from {step} to {MAX_DAYS_AHEAD} days, not {days}.")
    fitted = CaseEstimator().fit(table, table["cases"])
    today = table["date"].max()
    dates = pd.date_range(today + pd.Timedelta(days=1), periods=days)
    rows = pd.MultiIndex.from_product([fitted.panel_.regions, dates], names=["region", "date"])
    rows = rows.to_frame(index=False)
    last_count = table.dropna(subset="cases").groupby("region")["date"].max()
    since = rows["date"] - rows["region"].map(last_count).fillna(last_count.max())
    rows = rows[since.dt.days % step == 0].reset_index(drop=True)
    quantiles = fitted.predict_quantiles(rows.assign(**dict.fromkeys(signals, np.nan)))
    return pd.concat([rows.assign(reference_date=today, step=step), quantiles], axis=1)


def to_hub(forecasts: pd.DataFrame, target: str | None = None) -> pd.DataFrame:
    """The result of `forecast` as hubverse model output, with a row a quantile.

    `horizon` counts days, or weeks for weekly data. If every region is a US state, `location` is
    its two-digit FIPS code; otherwise regions keep their names.
    """
    keys = ["reference_date", "step", "region", "date"]
    long = forecasts.melt(keys, HUB_LEVELS, "level").sort_values(["region", "date", "level"])
    long = long.reset_index(drop=True)
    days = (long["date"] - long["reference_date"]).dt.days
    return pd.DataFrame(
        {
            "reference_date": long["reference_date"],
            "target": target or long["step"].map({1: "day inc case", 7: "wk inc case"}),
            "horizon": -(-days // long["step"]),
            "target_end_date": long["date"],
            "location": long["region"].map(_locations(forecasts["region"].unique())),
            "output_type": "quantile",
            "output_type_id": long["level"].astype(float),
            "value": long["value"],
        }
    )


def _locations(regions: Collection[str]) -> dict[str, str]:
    codes = match_regions(_HUB_LOCATIONS, regions, {})
    return codes if len(codes) == len(regions) else {region: region for region in regions}
