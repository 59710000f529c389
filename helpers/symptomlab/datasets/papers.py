"""Figures that the two papers report, to set beside ours."""

import pandas as pd

from symptomlab.paths import DATA


def paper_table(name: str) -> pd.DataFrame:
    """One of the tables in `data/papers/`, whose README says where each comes from."""
    return pd.read_csv(DATA / "papers" / f"{name}.csv")
