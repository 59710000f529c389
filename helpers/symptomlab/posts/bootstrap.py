"""The stratified paired bootstrap: is a difference between two methods more than chance?"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from symptomlab.posts.checklist import score_pairs
from symptomlab.posts.concepts import SYMPTOMS
from symptomlab.posts.scoring import f1
from symptomlab.posts.suite import Answers, Suite


def resample_counts(strata: pd.Series, replicates: int, rng: np.random.Generator) -> np.ndarray:
    """How often each item is drawn in each replicate, when each stratum keeps its size."""
    counts = np.empty((replicates, len(strata)))
    for items in strata.groupby(strata.to_numpy()).indices.values():
        size = len(items)
        counts[:, items] = rng.multinomial(size, np.full(size, 1 / size), replicates)
    return counts


def bootstrap(
    suite: Suite, answers: Mapping[str, Answers], replicates: int = 1000, seed: int = 0
) -> dict[str, pd.DataFrame]:
    """For each of the suite's scores, a table with a row a replicate and a column a method.

    Every method is scored on the same resamples. Posts are drawn within each combination of
    labels, and the checklist's sets are drawn whole, within each symptom.
    """
    rng = np.random.default_rng(seed)
    labels, fever = suite.posts[list(SYMPTOMS)], suite.supplementary["flu_or_fever"]
    sets = suite.checklist.drop_duplicates(["set", "symptom"]).set_index(
        ["set", "symptom"], drop=False
    )["symptom"]
    post_counts = resample_counts(labels.groupby(list(SYMPTOMS)).ngroup(), replicates, rng)
    set_counts = resample_counts(sets, replicates, rng)
    fever_counts = resample_counts(fever, replicates, rng)

    def flips(method: Answers) -> np.ndarray:
        pairs = score_pairs(suite.checklist, method.checklist)
        cells = pairs.groupby(["contrast", "symptom"])["flipped"]
        share = pairs["flipped"] / cells.transform("size") / cells.ngroups
        return (
            set_counts
            @ share.groupby([pairs["set"], pairs["symptom"]]).sum()[sets.index].to_numpy()
        )

    scorers = {
        "macro_f1": lambda a: f1(labels, a.posts.loc[labels.index], post_counts).mean(axis=1),
        "flip_accuracy": flips,
        "flu_or_fever_f1": lambda a: f1(fever, a.supplementary[fever.index], fever_counts),
    }
    return {
        score: pd.DataFrame({name: scorer(given) for name, given in answers.items()})
        for score, scorer in scorers.items()
    }


def compare(observed: pd.Series, replicates: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Each method's score and gain over `reference`, with 95% intervals and a one-sided P."""
    gain = observed - observed[reference]
    gains = replicates.sub(replicates[reference], axis="index")[observed.index]
    # Centred on zero, the resampled gains show what chance alone could produce.
    by_chance = (gains - gain >= gain).sum()
    return pd.DataFrame(
        {
            "score": observed,
            "low": replicates.quantile(0.025),
            "high": replicates.quantile(0.975),
            "gain": gain,
            "gain_low": gains.quantile(0.025),
            "gain_high": gains.quantile(0.975),
            "p": (by_chance + 1) / (len(replicates) + 1),
        },
        index=observed.index,
    )
