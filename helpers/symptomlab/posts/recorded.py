"""Reading the recorded comparison of methods."""

import pandas as pd

from symptomlab.posts.recipe import Recipe
from symptomlab.results import load_results


def main_runs() -> pd.DataFrame:
    """Each trained method's run on the default encoder with seed 0, indexed by method."""
    runs = load_results("posts_methods")
    return runs[(runs["encoder"] == Recipe().encoder) & (runs["seed"] == 0)].set_index("method")


def short_name(encoder: str) -> str:
    """An encoder's name without its publisher, or a folder's without its path."""
    return encoder.rstrip("/").rpartition("/")[2]
