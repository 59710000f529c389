"""The key figures of the stored chapters that other pages quote.

They are copied to `data/results/`, because a reader may rerun a chapter in place, on other data or
with other parameters, and the site must not then quote that run as the book's finding.
"""

import pandas as pd
import scrapbook

from symptomlab.errors import InputError
from symptomlab.paths import PROJECT
from symptomlab.publishing.execute import code_digest, read_notebook
from symptomlab.results import Experiment

QUOTED = ("02_feature_ranking", "04_estimating_cases")


def stored_figures(chapter: str) -> pd.DataFrame:
    """The `name`, `value` and `tolerance` of each figure that a chapter kept with `lesson.keep`."""
    notebook = read_notebook(PROJECT / "notebooks" / f"{chapter}.ipynb")
    if notebook.metadata.get("symptomlab") != {"code": code_digest(notebook), "parameters": {}}:
        raise InputError(f"The outputs of {chapter} are stale: `symptomlab refresh {chapter}`.")
    kept = scrapbook.models.Notebook(notebook).scraps.data_dict
    return pd.DataFrame({"name": name, **figure} for name, figure in kept.items())


EXPERIMENTS = [
    Experiment("key_figures", stored_figures, lambda: [{"chapter": name} for name in QUOTED])
]
