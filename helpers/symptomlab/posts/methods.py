"""The second paper's methods. Each is a row: which posts it adds, and which objective it uses."""

import re
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from symptomlab.datasets.posts import load_corpus
from symptomlab.errors import InputError

Objective = Literal["symptoms", "multitask", "fusion", "prompt"]


@dataclass(frozen=True)
class Method:
    label: str
    extra: str | None
    """The corpus file whose posts join the training set."""
    objective: Objective


METHODS = {
    "baseline": Method("Baseline", None, "symptoms"),
    "backtranslation": Method("Backtranslation", "backtranslation", "symptoms"),
    "fewshot": Method("Few-shot generation", "fewshot", "symptoms"),
    "mgenda": Method("MGenDA", "mgenda", "symptoms"),
    "mcouda": Method("MCouDA", "mcouda", "symptoms"),
    "multitask": Method("Multitask only", None, "multitask"),
    "mgenda-multitask": Method("MGenDA + multitask", "mgenda", "multitask"),
    "mgenda-fusion": Method("MGenDA + adapter fusion", "mgenda", "fusion"),
    "mcouda-fusion": Method("MCouDA + adapter fusion", "mcouda", "fusion"),
    "calf": Method("CALF", "mcouda", "multitask"),
    "prompt-hosted": Method("Prompting, hosted model", None, "prompt"),
    "prompt-local": Method("Prompting, local model", None, "prompt"),
}
TRAINED = [name for name, method in METHODS.items() if method.objective != "prompt"]


def trained_method(name: str) -> Method:
    if name not in TRAINED:
        hint = "Prompting trains nothing: see `symptomlab llm --help`. " * (name in METHODS)
        raise InputError(f"{hint}The method must be one of {', '.join(TRAINED)}, not {name!r}.")
    return METHODS[name]


def training_posts(method: str, train: pd.DataFrame, held_out: pd.DataFrame) -> pd.DataFrame:
    """`train` with the method's extra posts, less any copy or paraphrase of a held-out post."""
    if name := trained_method(method).extra:
        extra = load_corpus(name)
        extra = extra[~extra["text"].isin(train["text"])]
        if "base_id" in extra and "id" in held_out:
            extra = extra[~extra["base_id"].isin(held_out["id"])]
        train = pd.concat([train, extra], ignore_index=True)
    return train[~is_copy(train, held_out)].reset_index(drop=True)


def is_copy(posts: pd.DataFrame, others: pd.DataFrame) -> pd.Series:
    """Whether each post is among `others`, apart from letter case, spaces and punctuation."""
    ours, theirs = (
        table["text"].map(lambda text: re.sub(r"\W", "", text.casefold()))
        for table in (posts, others)
    )
    return ours.isin(theirs)


def split_for_validation(
    train: pd.DataFrame, share: float = 0.2
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The posts to fit on, and the same random `share` every time to make choices on."""
    validation = train.sample(frac=share, random_state=0)
    return train.drop(validation.index), validation
