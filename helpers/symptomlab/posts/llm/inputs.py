"""The tables of posts that the pipelines take, and the labels in them."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from symptomlab.datasets.headers import name_key
from symptomlab.datasets.tables import find_column, read_table
from symptomlab.errors import InputError
from symptomlab.posts.concepts import CONCEPTS, SYMPTOMS
from symptomlab.posts.llm.replies import LONGEST_POST
from symptomlab.posts.reading import find_text, parse_labels, refuse_long, text_names

Row = Mapping[Any, Any]


def read_texts(
    path: str | Path, text_column: str | None = None, *, keep_empty: bool = False
) -> tuple[pd.DataFrame, str]:
    """A user's table as it is, indexed by line, and the name of its column of posts."""
    table = read_table(path, text_names(text_column), keep_empty=keep_empty)
    column = find_text(table, path, text_column)
    if table.empty:
        raise InputError(f"{path} has no posts.")
    refuse_long(table[column], f"{path}, line", LONGEST_POST)
    return table, column


def read_posts(path: str | Path, text_column: str | None = None) -> pd.DataFrame:
    """A user's posts, with `text` and any `id`, labels and attributes spelt as in the corpus."""
    table, column = read_texts(path, text_column)
    if column != "text":
        table = table.rename(columns={"text": "other_text"})
    names = {find_column(table, name): name for name in ("id", *SYMPTOMS, *CONCEPTS)}
    return tidy_posts(table.rename(columns=names | {column: "text"}), place=f"{path}, line")


def tidy_posts(
    posts: pd.DataFrame, needs: Collection[str] = (), place: str = "Row"
) -> pd.DataFrame:
    """`posts` with an `id`, labels as 1 or 0, and known attributes; an empty cell stays missing.

    The columns in `needs` must be there and complete.
    """
    if "text" not in posts or posts.empty:
        raise InputError("The posts must be a table with a column `text` and at least one row.")
    posts = posts.assign(text=posts["text"].astype("str").fillna(""))
    if (empty := posts["text"].str.strip() == "").any():
        raise InputError(f"{place} {empty.idxmax()}: the text is empty.")
    refuse_long(posts["text"], place, LONGEST_POST)
    if "id" not in posts:
        posts.insert(0, "id", [f"p{number:04}" for number in range(1, len(posts) + 1)])
    if (twice := posts["id"].duplicated()).any():
        raise InputError(f"{place} {twice.idxmax()}: an earlier post has the same id.")
    for name in [name for name in (*SYMPTOMS, *CONCEPTS) if name in posts]:
        cells = posts[name].astype("str").fillna("").str.strip()
        if name in SYMPTOMS:
            known, valid = parse_labels(cells), "1 or 0"
        else:
            values = CONCEPTS[name].values
            known = cells.map(name_key).map({name_key(value): value for value in values})
            known, valid = known.astype("str"), f"one of {', '.join(values)}"
        if (bad := known.isna() & (cells != "")).any():
            raise InputError(
                f"{place} {bad.idxmax()}: {name} is {cells[bad].iloc[0]!r}, not {valid}."
            )
        posts[name] = known
    for name in needs:
        if name not in posts or posts[name].isna().any():
            whose = f"Post {posts['id'][posts[name].isna()].iloc[0]} has" if name in posts else ""
            raise InputError(
                f"{whose or 'The posts have'} no `{name}`. `symptomlab llm annotate` adds it."
            )
    return posts


def as_labels(symptoms: Collection[str]) -> dict[str, int]:
    """1 for each of `symptoms` and any that they imply, and 0 for the rest."""
    implied = {SYMPTOMS[name].implies for name in symptoms}
    return {name: int(name in symptoms or name in implied) for name in SYMPTOMS}


def reported(post: Row) -> list[str]:
    """A post's positive labels, less those that another implies."""
    positive = [name for name in SYMPTOMS if post[name]]
    return [name for name in positive if all(SYMPTOMS[other].implies != name for other in positive)]


def mentioned(post: Row) -> list[str]:
    """The symptoms that a post is about: those that it reports, or else those that it names."""
    return reported(post) or [
        name
        for name, symptom in SYMPTOMS.items()
        if re.search(symptom.keywords, post["text"], re.IGNORECASE)
    ]


def in_words(symptoms: Collection[str]) -> list[str]:
    return [SYMPTOMS[name].label for name in symptoms]
