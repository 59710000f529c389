"""Auditing any system on a checklist: a table of flip accuracies, and a page of its failures."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from symptomlab.datasets.numerals import parse_numbers
from symptomlab.datasets.tables import find_column, read_table
from symptomlab.errors import InputError
from symptomlab.pages import fill_page
from symptomlab.posts.checklist import flip_accuracy, flip_table
from symptomlab.posts.concepts import SYMPTOMS, THRESHOLD
from symptomlab.posts.explain import diff
from symptomlab.posts.reading import find_text, parse_labels, text_names


class StoredPredictions:
    """Another system's answers, from a table of texts with `p_<symptom>` or `<symptom>` columns."""

    def __init__(self, path: str | Path) -> None:
        self.path = path
        table = read_table(path, text_names(None))
        texts = table[find_text(table, path, None)].map(_key)
        columns = {name: find_column(table, f"p_{name}", name) for name in SYMPTOMS}
        chances = pd.DataFrame({name: self._chances(table[c]) for name, c in columns.items() if c})
        if chances.empty:
            raise InputError(f"{path} has no predictions: it needs columns such as p_fever.")
        answers = (chances >= THRESHOLD).assign(text=texts).drop_duplicates()
        if (twice := answers["text"].duplicated()).any():
            raise InputError(
                f"{path}, line {twice.idxmax()}: an earlier line answers the same text differently."
            )
        self._table = chances.loc[answers.index].set_axis(answers["text"])

    def predict_proba(self, texts: Iterable[str]) -> pd.DataFrame:
        keys = [_key(text) for text in texts]
        if missing := [key for key in keys if key not in self._table.index]:
            raise InputError(
                f"{self.path} has no answer for {len(missing):,} of the checklist's texts, such as {missing[0]!r}."
            )
        return self._table.loc[keys].reset_index(drop=True)

    def _chances(self, cells: pd.Series) -> pd.Series:
        name = str(cells.name)
        if (labels := parse_labels(cells)).notna().all():
            return labels.astype(float)
        # No probability reaches a thousand, so a comma can only be the decimal mark.
        numbers = parse_numbers(
            {name: cells.str.replace(",", ".")}, str(self.path), counts=[name], decimal="."
        )
        chances = pd.Series(numbers[name], cells.index)
        if (bad := ~chances.between(0, 1)).any():
            raise InputError(f"{self.path}, line {bad.idxmax()}: {name} must be from 0 to 1.")
        return chances


def _key(text: str) -> str:
    """A text as it survives a spreadsheet, which may add an apostrophe in front."""
    return " ".join(text.split()).lstrip("' ")


def summary(pairs: pd.DataFrame) -> pd.DataFrame:
    """`flip_table` with the mean of each row and column, and the overall score in the corner."""
    table = flip_table(pairs).rename_axis(index=None, columns=None)
    table.loc["mean"] = table.mean()
    table["mean"] = table.mean(axis="columns")
    table.loc["mean", "mean"] = flip_accuracy(pairs)
    return table


def render_report(checklist: pd.DataFrame, pairs: pd.DataFrame, source: str) -> str:
    """One self-contained page with the scores and every pair that did not flip."""
    texts = checklist["text"]
    failures: dict[str, list[dict]] = {}
    for pair in pairs[~pairs["flipped"]].to_dict("records"):
        case, twin = texts[pair["positive"]], texts[pair["negative"]]
        failures.setdefault(pair["contrast"], []).append(
            pair | {"case": case, "edit": diff(case, twin)}
        )
    return fill_page(
        Path(__file__).with_name("audit.html.jinja"),
        source=source,
        score=flip_accuracy(pairs),
        pairs=len(pairs),
        table=summary(pairs).to_html(float_format="{:.2f}".format, na_rep="–", border=0),
        failures=failures,
    )
