"""The best detector: which posts it learns from, and how. Chapter 10 gives the reasons."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from symptomlab.datasets.posts import load_corpus
from symptomlab.posts.concepts import CONCEPTS, SYMPTOMS
from symptomlab.posts.methods import is_copy
from symptomlab.posts.recipe import Recipe
from symptomlab.posts.roughen import roughen


@dataclass(frozen=True)
class Mixture:
    """What joins the given training posts, and how they are prepared."""

    files: Sequence[str] = ("mcouda", "base", "mgenda", "contrasts", "pairs", "forum")
    repeats: int = 3
    """How often each given post occurs in an epoch, so that the corpus does not drown them."""
    roughened: float = 0.2
    """The share of the corpus's posts that get a harmless edit."""

    def posts(self, train: pd.DataFrame, held_out: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
        """`train` and the corpus files, less any copy of a `held_out` post."""
        extra = pd.concat(map(load_corpus, self.files)).drop_duplicates("text")
        extra = extra[~is_copy(extra, pd.concat([train, held_out]))]
        parts = [train[~is_copy(train, held_out)]] * self.repeats
        posts = pd.concat([*parts, roughen(extra, self.roughened, seed)], ignore_index=True)
        return posts[["text", *SYMPTOMS, *CONCEPTS]]


BEST_MIXTURE = Mixture()
BEST_RECIPE = Recipe(learning_rate=5e-5, auxiliary_weight=0.1, dropout=False, pool_by_label=True)
