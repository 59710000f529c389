"""The fewest questions that keep the estimator's accuracy, overall and in each region."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from symptomlab.cases.estimator import CaseEstimator

Survey = tuple[str, ...]


def absolute_errors(past: pd.DataFrame, hidden: pd.DataFrame, survey: Survey) -> pd.Series:
    """The error in each row of `hidden` when only the questions in `survey` are asked."""
    estimate = CaseEstimator(survey).fit(past, past["cases"]).predict(hidden)
    return (hidden["cases"] - estimate).abs()


def search_surveys(
    table: pd.DataFrame, signals: Sequence[str], longest: int = 3, horizon: int = 28, keep: int = 8
) -> dict[Survey, pd.Series]:
    """Each region's MAE over the table's last `horizon` days, for every survey that was tried.

    The search tries no question, all of them, and each alone. It then adds to the best survey one
    at a time, from the `keep` that did best alone. Give it training rows only.
    """
    late = table["date"] > table["date"].max() - pd.Timedelta(days=horizon)
    past, hidden = table[~late], table[late]
    tried: dict[Survey, pd.Series] = {}

    def ranked(surveys: Iterable[Survey]) -> list[Survey]:
        errors = {
            s: absolute_errors(past, hidden, s).groupby(hidden["region"]).mean() for s in surveys
        }
        tried.update(errors)
        return sorted(errors, key=lambda survey: errors[survey].mean())

    ranked([(), tuple(signals)])
    singles = ranked((name,) for name in signals)[:keep]
    best = singles[0]
    for _ in range(min(longest, len(singles)) - 1):
        best = ranked(best + single for single in singles if single[0] not in best)[0]
    return tried


def shortest_survey(errors: Mapping[Survey, float], tolerance: float = 0.05) -> Survey:
    """The best of the shortest surveys whose error is within `tolerance` of the longest one's."""
    allowed = (1 + tolerance) * errors[max(errors, key=len)]
    good = [survey for survey, error in errors.items() if error <= allowed]
    return min(good, key=lambda survey: (len(survey), errors[survey]))


def shortest_by_region(
    tried: Mapping[Survey, pd.Series], tolerance: float = 0.05
) -> dict[str, Survey]:
    """`shortest_survey` for each region, from the result of `search_surveys`."""
    return {
        region: shortest_survey({s: errors[region] for s, errors in tried.items()}, tolerance)
        for region in tried[()].dropna().index
    }
