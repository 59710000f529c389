"""A chat model as a labeller of training posts, and as a classifier."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from symptomlab.posts.concepts import CONCEPTS, SYMPTOMS
from symptomlab.posts.llm.client import Endpoint, EndpointError
from symptomlab.posts.llm.inputs import (
    Row,
    as_labels,
    in_words,
    read_texts,
    reported,
    tidy_posts,
)
from symptomlab.posts.llm.prompting import Post, Prompts
from symptomlab.posts.llm.replies import LONGEST_POST, Annotation, Found
from symptomlab.posts.reading import refuse_long, refuse_scored


def annotate(
    posts: pd.DataFrame, endpoint: Endpoint, prompts: str | Path | None = None
) -> pd.DataFrame:
    """`posts` with the labels and attributes that they lacked. What they had is kept.

    A post with no usable reply keeps its missing cells, so annotating the result tries it again.
    """
    posts, templates, columns = tidy_posts(posts), Prompts(prompts), [*SYMPTOMS, *CONCEPTS]
    table = posts.reindex(columns=["text", *columns]).reset_index(drop=True)
    waiting = table[table.isna().any(axis="columns")]
    questions = [
        templates.render("annotate", post=Post(post["text"]), known=_known(post))
        for post in waiting.to_dict("records")
    ]
    answers = {
        row: reply.model_dump() | as_labels(reply.names())
        for row, reply in zip(waiting.index, endpoint.ask(questions, Annotation), strict=True)
        if reply
    }
    if questions and not answers:
        raise endpoint.nothing_usable()
    found = pd.DataFrame.from_dict(answers, "index").reindex(table.index, columns=columns)
    for name in columns:
        kind = "Int64" if name in SYMPTOMS else "str"
        posts[name] = table[name].astype(kind).fillna(found[name].astype(kind)).array
    return posts


def _known(post: Row) -> list[str] | None:
    return None if any(pd.isna(post[name]) for name in SYMPTOMS) else in_words(reported(post))


class PromptClassifier:
    """Asks a chat model which symptoms each post reports. Its "probabilities" are 1 or 0."""

    def __init__(self, endpoint: Endpoint, prompts: str | Path | None = None) -> None:
        self.endpoint, self._prompts = endpoint, Prompts(prompts)

    def answers(self, texts: Iterable[str]) -> pd.DataFrame:
        """A row for each text and a column a symptom, with NaN where no reply was usable.

        An empty text scores 0, and is not sent.
        """
        posts = pd.Series(texts, dtype="str").fillna("").str.strip()
        refuse_long(posts, "Row", LONGEST_POST)
        sent = np.flatnonzero(posts != "")
        questions = [self._prompts.render("classify", post=Post(text)) for text in posts.iloc[sent]]
        labels = np.zeros((len(posts), len(SYMPTOMS)))
        for row, reply in zip(sent, self.endpoint.ask(questions, Found), strict=True):
            labels[row] = list(as_labels(reply.names()).values()) if reply else np.nan
        if len(sent) and np.isnan(labels[sent]).all():
            raise self.endpoint.nothing_usable()
        return pd.DataFrame(labels, posts.index, list(SYMPTOMS))

    def predict_proba(self, texts: Iterable[str]) -> pd.DataFrame:
        """`answers`, which must be complete: a threshold would turn a NaN into a negative."""
        answers = self.answers(texts)
        if missing := answers.isna().any(axis="columns").sum():
            raise EndpointError(
                f"{missing:,} of {len(answers):,} posts got no usable reply. "
                f"{self.endpoint.last_problem} Run it again to ask about those alone, "
                "or call `answers`, which leaves them as NaN."
            )
        return answers


def classify_file(
    path: str | Path,
    endpoint: Endpoint,
    prompts: str | Path | None = None,
    text_column: str | None = None,
) -> pd.DataFrame:
    """A user's table with `p_<symptom>` added: 1, 0, or missing where no reply was usable."""
    table, column = read_texts(path, text_column, keep_empty=True)
    refuse_scored(table, path, SYMPTOMS)
    answers = PromptClassifier(endpoint, prompts).answers(table[column])
    return pd.concat([table, answers.astype("Int64").add_prefix("p_")], axis="columns")
