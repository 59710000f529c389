"""The survey paper's data as tidy tables, and their simulated stand-ins."""

import pandas as pd

from symptomlab.datasets.public import fetch, is_real
from symptomlab.datasets.signals import SIGNALS
from symptomlab.datasets.simulate import simulate


def load_survey(dataset: str = "real") -> pd.DataFrame:
    """`date`, `region`, `cases` (new that day) and the 35 signals (percent), in date order."""
    if not is_real(dataset):
        return simulate().table
    table = pd.read_csv(fetch("state_with_real_numbers.csv"), parse_dates=["date"])
    table = table.assign(region=table["state_code"].str.upper(), cases=table["daily_case"])
    table = table.rename(columns={f"pct_{name}_weighted": name for name in SIGNALS})
    # The paper's split falls before the last row of this day, and its sort put Iowa there.
    table["last"] = (table["date"] == "2020-08-09") & (table["region"] == "IA")
    table = table.sort_values(["date", "last", "region"], ignore_index=True)
    return table[["date", "region", "cases", *SIGNALS]]


def load_running_totals(dataset: str = "real") -> pd.DataFrame:
    """`date`, `region` and `total` (cases so far), in the order that the paper's authors kept.

    Two regions share one code, as they do in the authors' file; the practice data has the same
    fault put in on purpose.
    """
    if is_real(dataset):
        table = pd.read_csv(fetch("refined-us-states.csv"))
        return pd.DataFrame(
            {
                "date": pd.to_datetime(table["date"], format="%d-%m-%Y"),
                "region": table["state"].str.upper(),
                "total": table["cases"],
            }
        )
    table = pd.concat([simulate().table, simulate(1, seed=1).table.assign(region="R01 ")])
    table = table.sort_values(["region", "date"], ignore_index=True)
    total = table.groupby("region")["cases"].cumsum()
    return table.assign(total=total, region=table["region"].str.strip())[
        ["date", "region", "total"]
    ]


def load_population(dataset: str = "real") -> pd.Series:
    """People in each region, by its code. The real figures are the Census Bureau's for 2019."""
    if not is_real(dataset):
        return simulate().population
    census = pd.read_csv(fetch("state_census.csv"), index_col="ABBR")
    return census["POPESTIMATE2019"].rename("population").rename_axis("region")
