"""Two baselines that need no neural network: keywords, and n-grams."""

from collections.abc import Iterable
from typing import Self

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union

from symptomlab.posts.concepts import SYMPTOMS


class KeywordDetector:
    """Calls a post a case of every symptom that it names, and of those that they imply."""

    def predict_proba(self, texts: Iterable[str]) -> pd.DataFrame:
        posts = pd.Series(texts, dtype=object).str.lower()
        named = pd.DataFrame({name: posts.str.contains(s.keywords) for name, s in SYMPTOMS.items()})
        for name, symptom in SYMPTOMS.items():
            if symptom.implies:
                named[symptom.implies] |= named[name]
        return named.astype(float)


class NgramDetector:
    """A logistic regression for each symptom, on runs of words and of characters."""

    def fit(self, posts: pd.DataFrame) -> Self:
        words = TfidfVectorizer(ngram_range=(1, 2))
        letters = TfidfVectorizer(ngram_range=(3, 5), analyzer="char_wb")
        regression = LogisticRegression(C=10, class_weight="balanced", solver="liblinear")
        self.model_ = make_pipeline(make_union(words, letters), OneVsRestClassifier(regression))
        self.model_.fit(posts["text"], posts[list(SYMPTOMS)])
        return self

    def predict_proba(self, texts: Iterable[str]) -> pd.DataFrame:
        return pd.DataFrame(self.model_.predict_proba(texts), columns=list(SYMPTOMS))
