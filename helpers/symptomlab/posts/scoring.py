"""F1 scores of predicted labels."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from symptomlab.posts.concepts import THRESHOLD


class Classifier(Protocol):
    """Anything that gives texts a table of probabilities, with a column for each symptom."""

    def predict_proba(self, texts: Iterable[str]) -> pd.DataFrame: ...


def predict(classifier: Classifier, texts: pd.Series) -> pd.DataFrame:
    """True or False for each text and symptom."""
    return classifier.predict_proba(texts).set_axis(texts.index) >= THRESHOLD


def f1(truth: ArrayLike, predicted: ArrayLike, counts: np.ndarray | None = None) -> np.ndarray:
    """Each column's F1, or 0 where nothing is positive.

    `counts` says how often each post counts. With a row for each resample, so has the result.
    """
    actual, called = np.asarray(truth, float), np.asarray(predicted, float)
    counts = np.ones(len(actual)) if counts is None else counts
    return 2 * (counts @ (actual * called)) / np.maximum(counts @ (actual + called), 1)


def f1_by_symptom(posts: pd.DataFrame, predicted: pd.DataFrame) -> pd.Series:
    """F1 for each column of `predicted`, against the same column of `posts`."""
    return pd.Series(f1(posts[predicted.columns], predicted), predicted.columns)
