"""Checklists of contrasting posts, and flip accuracy."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from symptomlab.datasets.headers import name_key
from symptomlab.datasets.posts import load_corpus
from symptomlab.datasets.tables import find_column, read_table
from symptomlab.errors import InputError
from symptomlab.posts.concepts import CONTRASTS, SYMPTOMS, VARIANTS
from symptomlab.posts.scoring import Classifier, predict

PARTS = ("development", "test")
_CASE, _NON_CASE, _EDIT = "case", "non-case", "edit"
_COLUMNS = {"set": "new_ID", "symptom": "symptom", "variant": "type", "text": "Tweet"}


def load_checklist(part: str = "test") -> pd.DataFrame:
    """A part of the project's model-written checklist: `set`, `symptom`, `variant` and `text`."""
    return _part("checklist", part)


def load_wider_checklist(part: str = "test") -> pd.DataFrame:
    """A part of the checklist of further contrasts, and of edits that must change nothing."""
    return _part("checklist_wider", part)


def _part(name: str, part: str) -> pd.DataFrame:
    if part not in PARTS:
        raise InputError(f"The checklist's parts are 'development' and 'test', not {part!r}.")
    table = load_corpus(name)
    return _tidy(table[table["part"] == part], "the project's checklist", list(SYMPTOMS))


def read_checklist(path: str | Path, labels: Sequence[str] = ()) -> pd.DataFrame:
    """A checklist in the paper's columns: `new_ID`, `symptom`, `type` and `Tweet` (or `text`).

    A symptom is one of the eight, or of `labels`. A type is one of the paper's nine, or makes a
    contrast of your own: `non-case:NAME` is set against `case:NAME`, or else the set's `case`.
    `edit:NAME` is a rewording of the set's `case` that must not change the answer.
    """
    table = read_table(path, expect=["new_id", "symptom", "type", "tweet"])
    return _tidy(table, str(path), list(dict.fromkeys([*SYMPTOMS, *labels])))


def _tidy(table: pd.DataFrame, source: str, labels: list[str]) -> pd.DataFrame:
    checklist = pd.DataFrame(index=table.index)
    for ours, papers in _COLUMNS.items():
        if (column := find_column(table, papers, ours)) is None:
            raise InputError(
                f"{source} has no column {papers}. A checklist needs {', '.join(_COLUMNS.values())}."
            )
        checklist[ours] = table[column].str.strip()
        if (empty := checklist[ours] == "").any():
            raise InputError(f"{source}, line {empty.idxmax()}: {papers} is empty.")
    checklist["symptom"] = _spelt(checklist["symptom"], labels, source)
    kind, _, name = (cells for _, cells in checklist["variant"].str.partition(":").items())
    name = name.str.strip().str.lower()
    checklist["variant"] = pd.concat(
        [
            _spelt(kind[name == ""], [*VARIANTS, _CASE], source),
            _spelt(kind[name != ""], [_CASE, _NON_CASE, _EDIT], source) + ":" + name[name != ""],
        ]
    )
    if (twice := checklist.duplicated(["set", "symptom", "variant"])).any():
        row = checklist.loc[twice.idxmax()]
        raise InputError(f"{source}, line {row.name}: set {row['set']} has {row['variant']} twice.")
    if contrast_pairs(checklist).empty:
        raise InputError(f"{source} has no set with both sides of a contrast.")
    pairs = pd.concat([contrast_pairs(checklist), _edit_pairs(checklist)])
    if len(alone := checklist.index.difference([*pairs["positive"], *pairs["negative"]])):
        row = checklist.loc[alone[0]]
        raise InputError(
            f"{source}, line {row.name}: set {row['set']} has {row['variant']} without its opposite."
        )
    return checklist.reset_index(drop=True)


def _spelt(cells: pd.Series, valid: list[str], source: str) -> pd.Series:
    """Each cell as `valid` spells it, whatever its letter case, spaces and hyphens."""
    known = cells.map(name_key).map({name_key(name): name for name in valid})
    if known.isna().any():
        line = known.isna().idxmax()
        raise InputError(
            f"{source}, line {line}: {cells[line]!r} is not one of {', '.join(valid)}."
        )
    return known.astype("str")


def contrast_pairs(checklist: pd.DataFrame) -> pd.DataFrame:
    """`set`, `symptom`, `contrast`, and the index of each pair's `positive` and `negative` rows."""
    sides = {name: ([c.positive], c.negative) for name, c in CONTRASTS.items()}
    for name in _named(checklist, _NON_CASE):
        sides[name] = [f"{_CASE}:{name}", _CASE], f"{_NON_CASE}:{name}"
    return _pairs(checklist, sides)


def _edit_pairs(checklist: pd.DataFrame) -> pd.DataFrame:
    sides = {name: ([_CASE], f"{_EDIT}:{name}") for name in _named(checklist, _EDIT)}
    return _pairs(checklist, sides or {"": ([_CASE], _EDIT)})


def _named(checklist: pd.DataFrame, kind: str) -> list[str]:
    return list(checklist["variant"].str.extract(f"^{kind}:(.+)")[0].dropna().unique())


def _pairs(checklist: pd.DataFrame, sides: dict[str, tuple[list[str], str]]) -> pd.DataFrame:
    """In each set, the first of a contrast's positive variants that it has, and the negative."""
    rows = checklist.reset_index(names="row").pivot(
        index=["set", "symptom"], columns="variant", values="row"
    )
    pairs = {
        name: pd.DataFrame(
            {
                "positive": rows.reindex(columns=positives).bfill(axis="columns").iloc[:, 0],
                "negative": rows.get(negative, float("nan")),
            }
        )
        for name, (positives, negative) in sides.items()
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
    symptoms = [s for s in dict.fromkeys([*SYMPTOMS, *table]) if s in table]
    return table.loc[
        [c for c in dict.fromkeys([*CONTRASTS, *pairs["contrast"]]) if c in table.index], symptoms
    ]


def flip_accuracy(pairs: pd.DataFrame) -> float:
    """The mean over contrasts and symptoms, so that each of their combinations counts equally."""
    return float(pairs.groupby(["contrast", "symptom"])["flipped"].mean().mean())


def steadiness(checklist: pd.DataFrame, answers: pd.Series) -> pd.Series:
    """For each kind of harmless edit, the share of sets whose answer it leaves as it was."""
    pairs = _edit_pairs(checklist)
    same = answers[pairs["positive"]].to_numpy() == answers[pairs["negative"]].to_numpy()
    return (
        pd.Series(same, name="steadiness")
        .groupby(pairs["contrast"].rename("edit"), sort=False)
        .mean()
    )
