"""Eighteen months of one survey signal beside reported cases, and a simulated stand-in."""

import warnings

import pandas as pd

from symptomlab.datasets.public import fetch, is_real
from symptomlab.datasets.simulate import simulate

SIGNAL = "cmnty_cli"


def load_long_survey(dataset: str = "real") -> pd.DataFrame:
    """`date`, `region`, `cases` (new that day) and `cmnty_cli` (percent), in date order.

    The real table joins Delphi's community-illness signal to the New York Times' counts for the
    50 states and DC, from 2020-04-15 to 2021-10-22. Puerto Rico has too few survey days to use.
    """
    if not is_real(dataset):
        table = simulate(days=556, seed=4, start="2020-04-15").table
        return table[["date", "region", "cases", SIGNAL]]
    survey = _survey().query("region != 'PR'")
    table = survey.merge(_new_cases(), on=["date", "region"], validate="one_to_one")
    table = table.sort_values(["date", "region"], ignore_index=True)
    return table[["date", "region", "cases", SIGNAL]]


def load_locations() -> pd.DataFrame:
    """Each state's `location` (the forecast hubs' FIPS code) and `location_name`, by its code."""
    locations = pd.read_csv(fetch("locations.csv"), dtype=str, index_col="abbreviation")
    return locations[["location", "location_name"]]


def _survey() -> pd.DataFrame:
    import rdata

    with warnings.catch_warnings():
        # R's classes for dates and tibbles have no Python constructor; plain values will do.
        warnings.filterwarnings("ignore", "Missing constructor for R class")
        survey = rdata.read_rda(fetch("all.rda"))["x"][2]
    return pd.DataFrame(
        {
            "date": pd.to_datetime(survey["time_value"].astype(int), unit="D").dt.as_unit("us"),
            "region": survey["geo_value"].astype(str).str.upper(),
            SIGNAL: survey["value"].astype(float),
        }
    )


def _new_cases() -> pd.DataFrame:
    totals = pd.read_csv(fetch("us-states.csv"), parse_dates=["date"]).sort_values("date")
    codes = load_locations().reset_index().set_index("location_name")["abbreviation"]
    new = totals.groupby("state")["cases"].diff()
    return totals.assign(region=totals["state"].map(codes), cases=new).dropna(subset="region")
