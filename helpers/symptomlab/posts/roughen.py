"""Edits that make training posts rougher, and leave their labels as they were."""

import random
from collections.abc import Sequence

import pandas as pd

from symptomlab.posts.concepts import SYMPTOMS

_DECORATIONS = ("@user", "http://example.com/p", "#life", "lol", "😭", "🙃", "😂", ":(", "...")


def roughen(posts: pd.DataFrame, share: float, seed: int = 0) -> pd.DataFrame:
    """Give a random `share` of the posts a typo, a decoration or an aside, or put them in lower case.

    An aside is another of the posts, one that is about no symptom at all. Its words of time and
    doubt then turn up beside cases, where a detector has to learn to pass over them.
    """
    rng = random.Random(seed)
    texts = posts["text"]
    keywords = "|".join(symptom.keywords for symptom in SYMPTOMS.values())
    unrelated = (posts["evidence"] == "none") & ~posts[list(SYMPTOMS)].any(axis="columns")
    asides = list(
        texts[unrelated & (texts.str.len() < 90) & ~texts.str.contains(keywords, case=False)]
    )
    edits = [
        lambda text: _typo(text, rng),
        lambda text: _beside(text, _DECORATIONS, rng),
        lambda text: text.lower().rstrip("."),
        *[lambda text: _beside(text, asides, rng)] * (2 if asides else 0),
    ]
    return posts.assign(text=[rng.choice(edits)(t) if rng.random() < share else t for t in texts])


def _typo(text: str, rng: random.Random) -> str:
    """Drop, double or swap a letter inside a long word. A short one would become another word."""
    words = text.split(" ")
    if not (long := [n for n, word in enumerate(words) if len(word) >= 6 and word.isalpha()]):
        return text
    n = rng.choice(long)
    at = rng.randrange(1, len(words[n]) - 2)
    head, (first, second), tail = words[n][:at], list(words[n][at : at + 2]), words[n][at + 2 :]
    words[n] = head + rng.choice([second, first + first + second, second + first]) + tail
    return " ".join(words)


def _beside(text: str, additions: Sequence[str], rng: random.Random) -> str:
    return " ".join(rng.sample([text, rng.choice(additions)], 2))
