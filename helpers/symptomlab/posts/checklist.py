"""Checklists of contrasting posts, and flip accuracy."""

from pathlib import Path

import pandas as pd

from symptomlab.datasets.posts import load_corpus
from symptomlab.datasets.tables import find_column, read_table
from symptomlab.errors import InputError
from symptomlab.posts.concepts import CONTRASTS, SYMPTOMS, VARIANTS
from symptomlab.posts.scoring import Classifier, predict

PARTS = ("development", "test")
_COLUMNS = {"set": "new_ID", "symptom": "symptom", "variant": "type", "text": "Tweet"}


def load_checklist(part: str = "test") -> pd.DataFrame:
    """A part of the project's model-written checklist: `set`, `symptom`, `variant` and `text`."""
    if part not in PARTS:
        raise InputError(f"The checklist's parts are 'development' and 'test', not {part!r}.")
    table = load_corpus("checklist")
    return _tidy(table[table["part"] == part], "the project's checklist")


def read_checklist(path: str | Path) -> pd.DataFrame:
    """A checklist in the paper's columns: `new_ID`, `symptom`, `type` and `Tweet` (or `text`)."""
    return _tidy(read_table(path, expect=["new_id", "symptom", "type", "tweet"]), str(path))


def _tidy(table: pd.DataFrame, source: str) -> pd.DataFrame:
    checklist = pd.DataFrame(index=table.index)
    for ours, papers in _COLUMNS.items():
        if (column := find_column(table, papers, ours)) is None:
            raise InputError(
                f"{source} has no column {papers}. A checklist needs {', '.join(_COLUMNS.values())}."
            )
        checklist[ours] = table[column].str.strip()
        if (empty := checklist[ours] == "").any():
            raise InputError(f"{source}, line {empty.idxmax()}: {papers} is empty.")
    for column, valid in (("symptom", list(SYMPTOMS)), ("variant", VARIANTS)):
        spelt = checklist[column].str.lower().str.replace(r"[\s_-]", "", regex=True)
        known = spelt.map({name.replace("_", ""): name for name in valid})
        if known.isna().any():
            line = known.isna().idxmax()
            raise InputError(
                f"{source}, line {line}: {checklist[column][line]!r} is not one of {', '.join(valid)}."
            )
        checklist[column] = known
    if (twice := checklist.duplicated(["set", "symptom", "variant"])).any():
        row = checklist.loc[twice.idxmax()]
        raise InputError(f"{source}, line {row.name}: set {row['set']} has {row['variant']} twice.")
    pairs = contrast_pairs(checklist)
    if pairs.empty:
        raise InputError(f"{source} has no set with both sides of a contrast.")
    if len(alone := checklist.index.difference([*pairs["positive"], *pairs["negative"]])):
        row = checklist.loc[alone[0]]
        raise InputError(
            f"{source}, line {row.name}: set {row['set']} has {row['variant']} without its opposite."
        )
    return checklist.reset_index(drop=True)


def contrast_pairs(checklist: pd.DataFrame) -> pd.DataFrame:
    """`set`, `symptom`, `contrast`, and the index of each pair's `positive` and `negative` rows."""
    rows = checklist.reset_index(names="row").pivot(
        index=["set", "symptom"], columns="variant", values="row"
    )
    rows = rows.reindex(columns=VARIANTS)
    pairs = {
        name: pd.DataFrame(
            {"positive": rows[contrast.positive], "negative": rows[contrast.negative]}
        )
        for name, contrast in CONTRASTS.items()
    }
    return pd.concat(pairs, names=["contrast"]).dropna().astype(int).reset_index()


def answer_checklist(classifier: Classifier, checklist: pd.DataFrame) -> pd.Series:
    """Whether the classifier finds, in each text, the one symptom that its set is about."""
    predicted = predict(classifier, checklist["text"])
    if missing := set(checklist["symptom"]) - set(predicted):
        raise InputError(f"The detector has no label {min(missing)!r}, which the checklist tests.")
    return pd.Series(
        [predicted.at[row, name] for row, name in checklist["symptom"].items()],
        checklist.index,
        bool,
    )


def score_pairs(checklist: pd.DataFrame, answers: pd.Series) -> pd.DataFrame:
    """The pairs, with `flipped`: yes to the positive text *and* no to the negative one."""
    pairs = contrast_pairs(checklist)
    found, false_alarm = (
        answers[pairs["positive"]].to_numpy(),
        answers[pairs["negative"]].to_numpy(),
    )
    return pairs.assign(found=found, false_alarm=false_alarm, flipped=found & ~false_alarm)


def flip_table(pairs: pd.DataFrame) -> pd.DataFrame:
    """The share of pairs that flipped, with a row for each contrast and a column a symptom."""
    table = pairs.pivot_table("flipped", "contrast", "symptom")
    return table.loc[
        [c for c in CONTRASTS if c in table.index], [s for s in SYMPTOMS if s in table]
    ]


def flip_accuracy(pairs: pd.DataFrame) -> float:
    """The mean over contrasts and symptoms, so that each of their combinations counts equally."""
    return float(pairs.groupby(["contrast", "symptom"])["flipped"].mean().mean())
