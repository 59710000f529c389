"""Checks on a corpus: leaks, repeated phrases, agreement between labellings, give-away words."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score, pairwise_distances_argmin_min
from sklearn.pipeline import Pipeline, make_pipeline

from symptomlab.datasets.posts import load_corpus
from symptomlab.posts.checklist import flip_accuracy, load_checklist, score_pairs
from symptomlab.posts.concepts import CONCEPTS, CONTRASTS

NEAR_DUPLICATE = 0.7
"""Changing a word or two of a short sentence leaves it at least this similar."""

INTENDED = {
    "direct_symptom": "direct",
    "indirect_symptom": "indirect",
    "negative_text": "none",
    "within_24hrs": "within_24h",
    "outside_24hrs": "outside_24h",
    "partial_recovery": "partial",
    "full_recovery": "full",
    "with_doubt": "doubting",
    "but_speculative": "speculative",
}
"""The value of its concept that each checklist variant was written to have."""


def near_duplicates(
    texts: Iterable[str], others: Iterable[str], threshold: float = NEAR_DUPLICATE
) -> pd.DataFrame:
    """Each `text` that is close to one of `others`, with the closest `other` and the `similarity`.

    Similarity is the cosine of two texts' sets of four-character runs, from 0 to 1, apart from
    letter case and punctuation. It uses no corpus weights, so it depends on the pair alone.
    """
    ours, theirs = pd.Series(texts, dtype=str), pd.Series(others, dtype=str)
    runs = TfidfVectorizer(analyzer="char", ngram_range=(4, 4), binary=True, use_idf=False)
    vectors = runs.fit_transform(" " + _words(pd.concat([ours, theirs])) + " ")
    closest, distance = pairwise_distances_argmin_min(
        vectors[: len(ours)], vectors[len(ours) :], metric="cosine"
    )
    pairs = ours.to_frame("text").assign(other=theirs.to_numpy()[closest], similarity=1 - distance)
    return pairs[pairs["similarity"] >= threshold].sort_values("similarity", ascending=False)


def commonest_phrase_share(texts: Iterable[str], words: int = 4) -> tuple[str, float]:
    """The phrase of that many words that most texts contain, and the share that contain it."""
    phrases = CountVectorizer(token_pattern=r"\w+", ngram_range=(words, words), binary=True)
    shares = np.ravel(phrases.fit_transform(_words(pd.Series(texts, dtype=str))).mean(axis=0))
    return phrases.get_feature_names_out()[shares.argmax()], float(shares.max())


def agreement() -> pd.DataFrame:
    """How far a blind second labelling by a model agrees with the first, also by a model.

    A row has what was `labelled`, the `concept`, the number of `items`, the share `agreeing`
    and Cohen's `kappa`. A checklist text's first label is the one it was written to have.
    """
    first = load_corpus("medweb_attributes").set_index("row")
    second = load_corpus("second_labelling_attributes").set_index("row")
    checklist = load_corpus("second_labelling_checklist").set_index("concept")
    labellings = {("MedWeb posts", c): (first.loc[second.index, c], second[c]) for c in CONCEPTS}
    for concept in CONCEPTS:
        texts = checklist.loc[concept]
        labellings["Checklist texts", concept] = texts["type"].map(INTENDED), texts["value"]
    return pd.DataFrame(
        [
            (*key, len(a), (a == b).mean(), cohen_kappa_score(a, b))
            for key, (a, b) in labellings.items()
        ],
        columns=["labelled", "concept", "items", "agreeing", "kappa"],
    )


def bag_of_words_flip_accuracy(checklist: pd.DataFrame | None = None) -> pd.DataFrame:
    """Flip accuracy of logistic regression on single words, by default on the test part.

    A model that ignores word order scores well only where words give the answer away. There is
    a column for each training set, a row for each contrast, and a last row, `all`.
    """
    checklist = load_checklist("test") if checklist is None else checklist
    development, edits = load_checklist("development"), load_corpus("mcouda")
    # Every checklist text is about its set's symptom, so one model of "is it a case?" serves all.
    is_case = development["variant"].isin([c.positive for c in CONTRASTS.values()])
    from_development = _bag_of_words(development["text"], is_case).predict(checklist["text"])
    from_edits = pd.Series(False, checklist.index)
    for symptom, texts in checklist.groupby("symptom")["text"]:
        model = _bag_of_words(edits["text"], edits[symptom] == 1)
        from_edits[texts.index] = model.predict(texts)
    scores = {}
    for trained_on, answers in {
        "Checklist's development part": pd.Series(from_development, checklist.index),
        "Counterfactual posts": from_edits,
    }.items():
        pairs = score_pairs(checklist, answers)
        parts = dict(list(pairs.groupby("contrast", sort=False)))
        scores[trained_on] = {k: flip_accuracy(v) for k, v in {**parts, "all": pairs}.items()}
    return pd.DataFrame(scores).rename_axis(index="contrast", columns="trained on")


def _bag_of_words(texts: pd.Series, labels: pd.Series) -> Pipeline:
    # Unweighted, a symptom that few posts have would seldom be predicted, hiding give-away words.
    model = LogisticRegression(class_weight="balanced", solver="liblinear", random_state=0)
    return make_pipeline(CountVectorizer(token_pattern=r"\w+", binary=True), model).fit(
        texts, labels
    )


def _words(texts: pd.Series) -> pd.Series:
    return (
        texts.str.casefold().str.replace("['’]", "", regex=True).str.findall(r"\w+").str.join(" ")
    )
