"""The three tests on which methods are compared, and a classifier's answers to them."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pandas as pd

from symptomlab.datasets.posts import load_posts, load_supplementary
from symptomlab.datasets.public import is_real
from symptomlab.errors import InputError
from symptomlab.posts.checklist import answer_checklist, flip_accuracy, load_checklist, score_pairs
from symptomlab.posts.concepts import SYMPTOMS
from symptomlab.posts.scoring import Classifier, f1, f1_by_symptom, predict

SCORES = {
    "macro_f1": "Macro F1",
    "flip_accuracy": "Flip accuracy",
    "flu_or_fever_f1": "Flu-or-fever F1",
}
_FLU_OR_FEVER = ["influenza", "fever"]


@dataclass(frozen=True)
class Answers:
    """True or False for every question of a `Suite`, indexed like its tables."""

    posts: pd.DataFrame
    checklist: pd.Series
    supplementary: pd.Series

    def packed(self) -> dict[str, str]:
        """Cells for a table of results: the number of answers, a colon, and their bits in hex."""
        answers = {field.name: getattr(self, field.name).to_numpy(bool) for field in fields(self)}
        return {
            f"{name}_answers": f"{a.size}:{np.packbits(a).tobytes().hex()}"
            for name, a in answers.items()
        }


def unpack(cell: str, index: pd.Index, columns: int = 1) -> np.ndarray:
    """The answers in one cell written by `Answers.packed`, to the questions in `index`."""
    count, bits = cell.split(":")
    if int(count) != len(index) * columns:
        raise InputError("These recorded answers belong to another test; record them again.")
    return np.unpackbits(np.frombuffer(bytes.fromhex(bits), np.uint8), count=int(count)).astype(
        bool
    )


@dataclass(frozen=True)
class Suite:
    """Held-out posts, the checklist's test part, and posts from another source."""

    posts: pd.DataFrame
    checklist: pd.DataFrame
    supplementary: pd.DataFrame

    @classmethod
    def load(cls, dataset: str = "real") -> Self:
        """Practice data has no other source, so its third test asks again of the held-out posts."""
        test = load_posts(dataset)[1]
        if is_real(dataset):
            return cls(test, load_checklist(), load_supplementary())
        return cls(
            test, load_checklist(), test.assign(flu_or_fever=test[_FLU_OR_FEVER].max(axis=1))
        )

    def sample(self, posts: int, sets_per_symptom: int, supplementary: int) -> Self:
        """The same random part of each test every time, for a classifier too slow for the whole."""
        sets = (
            self.checklist.drop_duplicates("set")
            .groupby("symptom")
            .sample(sets_per_symptom, random_state=0)
        )
        return type(self)(
            self.posts.sample(posts, random_state=0),
            self.checklist[self.checklist["set"].isin(sets["set"])],
            self.supplementary.sample(supplementary, random_state=0),
        )

    def ask(self, classifier: Classifier) -> Answers:
        return Answers(
            predict(classifier, self.posts["text"])[list(SYMPTOMS)],
            answer_checklist(classifier, self.checklist),
            predict(classifier, self.supplementary["text"])[_FLU_OR_FEVER].any(axis=1),
        )

    def recorded(self, run: pd.Series) -> Answers:
        """The answers stored in a row of results."""
        posts = unpack(run["posts_answers"], self.posts.index, len(SYMPTOMS))
        return Answers(
            pd.DataFrame(posts.reshape(-1, len(SYMPTOMS)), self.posts.index, list(SYMPTOMS)),
            pd.Series(unpack(run["checklist_answers"], self.checklist.index), self.checklist.index),
            pd.Series(
                unpack(run["supplementary_answers"], self.supplementary.index),
                self.supplementary.index,
            ),
        )

    def score(self, answers: Answers) -> dict[str, float]:
        """The three `SCORES`. A sample can score answers that were given to the whole suite."""
        fever = self.supplementary["flu_or_fever"]
        return {
            "macro_f1": float(
                f1_by_symptom(self.posts, answers.posts.loc[self.posts.index]).mean()
            ),
            "flip_accuracy": flip_accuracy(score_pairs(self.checklist, answers.checklist)),
            "flu_or_fever_f1": float(f1(fever, answers.supplementary[fever.index])),
        }

    def result_row(self, classifier: Classifier) -> pd.DataFrame:
        """A classifier's scores and packed answers, as one row for a table of results."""
        answers = self.ask(classifier)
        return pd.DataFrame([self.score(answers) | answers.packed()]).round(4)
