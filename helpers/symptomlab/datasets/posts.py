"""Labelled posts: the public sets, and the project's own model-written corpus."""

import pandas as pd

from symptomlab.datasets.public import fetch, is_real
from symptomlab.paths import DATA


def load_corpus(name: str) -> pd.DataFrame:
    """A file of `data/corpus/`, whose README describes each."""
    return pd.read_csv(DATA / "corpus" / f"{name}.csv", keep_default_na=False)


def load_posts(dataset: str = "real") -> tuple[pd.DataFrame, pd.DataFrame]:
    """Training and test posts: `text`, and 1 or 0 for each symptom.

    The real ones are MedWeb's. Training posts also have the four attributes, model-labelled.
    """
    if is_real(dataset):
        attributes = load_corpus("medweb_attributes").set_index("row")
        return _medweb("trainData.pkl").join(attributes), _medweb("testData.pkl")
    posts = load_corpus("base")
    # Posts that have counterfactual edits stay in training, so that no test post has a twin there.
    free = posts[~posts["id"].isin(load_corpus("mcouda")["base_id"])]
    test = free.sample(frac=0.4, random_state=0).sort_index()
    return posts.drop(test.index).reset_index(drop=True), test.reset_index(drop=True)


def load_supplementary() -> pd.DataFrame:
    """200 MedNLP-SC posts, model-labelled by MedWeb's rule: `text`, `flu_or_fever` and `kind`."""
    posts = pd.read_csv(fetch("ntcir17_mednlp-sc_sm_en_train_26_06_23.csv"), usecols=["text"])
    return load_corpus("supplementary").join(posts, on="row")


def _medweb(file: str) -> pd.DataFrame:
    table = pd.read_pickle(fetch(file))  # safe only because fetch has checked the hash
    labels = table.drop(columns="Tweet").eq(1).astype(int).rename(columns=str.lower)
    return labels.assign(text=table["Tweet"].astype(str))[["text", *labels]]
