"""Users' files of posts: which column holds the text, and which hold labels and concepts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from symptomlab.datasets.headers import name_key
from symptomlab.datasets.tables import find_column, read_table
from symptomlab.errors import InputError
from symptomlab.posts.concepts import CONCEPTS, SYMPTOMS

MAX_CHARACTERS = 100_000
_SPELLINGS = dict.fromkeys(("1", "1.0", "p", "true", "yes"), 1) | dict.fromkeys(
    ("0", "0.0", "-1", "-1.0", "n", "false", "no"), 0
)


@dataclass(frozen=True)
class Labelled:
    """Posts ready for `fine_tune`, with the names of their label and concept columns."""

    posts: pd.DataFrame
    labels: list[str]
    concepts: list[str]


def text_names(text_column: str | None) -> list[str]:
    """The names that the column of posts may have, in lower case."""
    return [text_column.lower()] if text_column else ["text", "tweet", "post"]


def find_text(table: pd.DataFrame, path: str | Path, text_column: str | None) -> str:
    names = text_names(text_column)
    if (column := find_column(table, *names)) is None:
        found = ", ".join(table.columns[:10])
        raise InputError(
            f"{path} has no column {names[0]!r}, only {found}. Name it with --text-column."
        )
    return column


def refuse_long(texts: pd.Series, place: str, limit: int = MAX_CHARACTERS) -> None:
    if (long := texts.str.len() > limit).any():
        raise InputError(f"{place} {long.idxmax()}: the post is over {limit:,} characters.")


def refuse_scored(table: pd.DataFrame, path: str | Path, labels: Iterable[str]) -> None:
    """Stop before a `p_<label>` column would be added to a table that has one."""
    if taken := [label for label in labels if f"p_{label}" in table]:
        raise InputError(f"{path} already has a column p_{taken[0]}. Rename or remove it.")


def parse_labels(cells: pd.Series) -> pd.Series:
    """1 or 0 for 1/0, 1/-1, p/n, yes/no and true/false; missing for anything else."""
    return cells.str.strip().str.lower().map(_SPELLINGS).astype("Int64")


def read_labelled(
    path: str | Path,
    labels: Sequence[str] | None = None,
    concepts: Sequence[str] | None = None,
    text_column: str | None = None,
) -> Labelled:
    """Training posts from a user's table.

    By default the labels are its yes-or-no columns, and the concepts are those of the book's four
    that it has. A label that is one of the eight symptoms gets the book's spelling.
    """
    table = read_table(path, text_names(text_column))
    text = find_text(table, path, text_column)
    if table.empty:
        raise InputError(f"{path} has no posts.")
    refuse_long(table[text], f"{path}, line")

    def named(name: str) -> str:
        if (column := find_column(table, name)) is None:
            raise InputError(f"{path} has no column {name!r}.")
        return column

    def filled(column: str) -> pd.Series:
        if (empty := table[column].str.strip() == "").any():
            raise InputError(f"{path}, line {empty.idxmax()}: {column} is empty.")
        return table[column].str.strip()

    if concepts is None:
        concepts = [name for name in CONCEPTS if find_column(table, name)]
    concept_columns = [named(name) for name in concepts]
    if labels is None:
        others = table.drop(columns=[text, *concept_columns])
        labels = [name for name, cells in others.items() if _looks_like_labels(name, cells)]
    if not labels:
        raise InputError(f"{path} has no column of labels, written as 1/0, p/n or yes/no.")

    values = {}
    for column in map(named, labels):
        parsed = parse_labels(filled(column))
        advice = "Correct it, or name the label columns with --labels."
        if parsed.isna().any():
            line = parsed.isna().idxmax()
            raise InputError(
                f"{path}, line {line}: {column} is {table[column][line]!r}, not 1 or 0. {advice}"
            )
        if parsed.nunique() < 2:
            raise InputError(
                f"{path}: {column} is the same in every post, so it cannot be learnt. {advice}"
            )
        values[name_key(column) if name_key(column) in SYMPTOMS else column] = parsed.astype(int)
    categories = {
        _concept_name(column): _categories(filled(column), column) for column in concept_columns
    }
    posts = pd.DataFrame({"text": filled(text), **values, **categories}).reset_index(drop=True)
    return Labelled(posts, list(values), list(categories))


def _looks_like_labels(name: str, cells: pd.Series) -> bool:
    """Most will do, so that a column with a slip in it is reported rather than passed over."""
    spelt = parse_labels(cells[cells.str.strip() != ""]).notna()
    return name_key(name) in SYMPTOMS or (
        name_key(name) != "id" and spelt.sum() > 0.75 * len(spelt)
    )


def _concept_name(column: str) -> str:
    """A concept names a head of the network, where a word such as `type` is already taken."""
    key = name_key(column)
    return key if key in CONCEPTS else f"concept_{key.replace('.', '_')}"


def _categories(cells: pd.Series, column: str) -> pd.Series:
    """The values, less letter case and spacing, and spelt as in the corpus where they occur in it."""
    concept = CONCEPTS.get(name_key(column))
    spelling = {name_key(value): value for value in (concept.values if concept else ())}
    return cells.map(lambda cell: spelling.get(name_key(cell), name_key(cell)))
