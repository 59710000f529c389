"""Writing a checklist one concept at a time, then judging and filtering its sets."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

import pandas as pd

from symptomlab.errors import InputError
from symptomlab.posts.concepts import CONTRASTS, SYMPTOMS, VARIANTS
from symptomlab.posts.llm.client import Endpoint
from symptomlab.posts.llm.inputs import reported, tidy_posts
from symptomlab.posts.llm.prompting import Post, Prompts
from symptomlab.posts.llm.replies import CRITERIA, Text, Verdict, schema

ANCHOR = VARIANTS[0]
"""The plain case. The first stage writes it from the seed, and later stages edit it."""
STAGES = {
    concept: [
        variant
        for variant in VARIANTS
        if any(
            c.concept == concept and variant in (c.positive, c.negative) for c in CONTRASTS.values()
        )
    ]
    for concept in dict.fromkeys(contrast.concept for contrast in CONTRASTS.values())
}
_COLUMNS = ["source_ID", "new_ID", "symptom", "type", "Tweet"]


@dataclass(frozen=True)
class GeneratedChecklist:
    """Tables in the columns of the corpus's `checklist`, `checklist_scores` and `_rejects`."""

    checklist: pd.DataFrame
    scores: pd.DataFrame
    rejects: pd.DataFrame


@dataclass
class _Set:
    source: str
    name: str
    symptom: str
    seed: str
    texts: dict[str, str]


def generate_checklist(
    seeds: pd.DataFrame,
    sets_per_symptom: int,
    endpoint: Endpoint,
    judge: Endpoint | None = None,
    prompts: str | Path | None = None,
    minimum: int = 5,
    seed: int = 0,
) -> GeneratedChecklist:
    """Try up to `sets_per_symptom` sets for each symptom, each from a labelled post that has it.

    A set stays only if it is whole, its texts differ, and `judge` (by default, the writer) gives
    every text `minimum` or more out of 7 throughout. Every third that stays is for development.
    """
    if sets_per_symptom < 1 or not 1 <= minimum <= 7:
        raise InputError("The sets must be 1 or more a symptom, and the minimum score 1 to 7.")
    templates, judge = Prompts(prompts), judge or endpoint
    sets = _start(tidy_posts(seeds, SYMPTOMS), sets_per_symptom, Random(seed))
    going = sets
    for concept in STAGES:
        going = _write_stage(going, concept, endpoint, templates)
    if not going:
        raise endpoint.nothing_usable()
    scores = _judge(going, judge, templates)
    good = scores[list(CRITERIA)].fillna(0).ge(minimum).all(axis="columns")
    passed = good.groupby(scores["new_ID"]).all()
    distinct = [one.name for one in going if len(set(one.texts.values())) == len(VARIANTS)]
    rows = pd.DataFrame(
        [(one.source, one.name, one.symptom, *text) for one in sets for text in one.texts.items()],
        columns=_COLUMNS,
    )
    stays = rows["new_ID"].isin([name for name in distinct if passed[name]])
    kept = rows[stays].reset_index(drop=True)
    number = kept.groupby("symptom").cumcount() // len(VARIANTS)
    kept["part"] = (number % 3 == 2).map({True: "development", False: "test"})
    return GeneratedChecklist(kept, scores, rows[~stays].reset_index(drop=True))


def _start(seeds: pd.DataFrame, sets_per_symptom: int, random: Random) -> list[_Set]:
    posts = seeds.drop_duplicates("text").to_dict("records")
    random.shuffle(posts)
    sets = [
        _Set(post["id"], f"{name}{number:02}", symptom.label, post["text"], {})
        for name, symptom in SYMPTOMS.items()
        for number, post in enumerate(
            [post for post in posts if name in reported(post)][:sets_per_symptom], 1
        )
    ]
    if not sets:
        raise InputError("No post reports a symptom, so none can seed a set.")
    return sets


def _write_stage(
    sets: list[_Set], concept: str, endpoint: Endpoint, prompts: Prompts
) -> list[_Set]:
    """Add one concept's variants to each set, and return the sets that got them."""
    questions = [
        prompts.render(
            "checklist",
            post=Post(one.texts.get(ANCHOR, one.seed)),
            symptom=one.symptom,
            concept=concept,
            variants=STAGES[concept],
        )
        for one in sets
    ]
    replies = endpoint.ask(questions, schema("Variants", dict.fromkeys(STAGES[concept], Text)))
    for one, reply in zip(sets, replies, strict=True):
        if reply:
            one.texts = one.texts | reply.model_dump() | one.texts
    return [one for one, reply in zip(sets, replies, strict=True) if reply]


def _judge(sets: list[_Set], judge: Endpoint, prompts: Prompts) -> pd.DataFrame:
    texts = [(one, variant) for one in sets for variant in one.texts]
    questions = [
        prompts.render(
            "judge",
            post=Post(one.texts[variant]),
            original=Post(one.texts[ANCHOR]),
            symptom=one.symptom,
            variant=variant,
        )
        for one, variant in texts
    ]
    verdicts = judge.ask(questions, Verdict)
    if not any(verdicts):
        raise judge.nothing_usable()
    rows = [
        {"new_ID": one.name, "type": variant} | (verdict.model_dump() if verdict else {})
        for (one, variant), verdict in zip(texts, verdicts, strict=True)
    ]
    return pd.DataFrame(rows).astype(dict.fromkeys(CRITERIA, "Int64"))
