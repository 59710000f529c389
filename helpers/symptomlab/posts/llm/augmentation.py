"""The four ways of adding training posts. Each gives as many cases as non-cases."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import pandas as pd

from symptomlab.errors import InputError
from symptomlab.posts.concepts import CONCEPTS, SYMPTOMS
from symptomlab.posts.llm.client import Endpoint
from symptomlab.posts.llm.inputs import Row, as_labels, in_words, mentioned, reported, tidy_posts
from symptomlab.posts.llm.prompting import Messages, Post, Prompts
from symptomlab.posts.llm.replies import Written

MOST_POSTS = 100_000
_ATTEMPTS = 6
_TEMPERATURE = 0.9
_EXAMPLES = 3
_SHARING = 8  # posts in a row with the same examples, which a server then need read only once
_FAMILY = 4  # a base post and its edits


@dataclass(frozen=True)
class _Request:
    prompt: Messages
    row: dict[str, Any]
    """The new post's columns, apart from its text."""


class _Job:
    """One run. Each post to write has a numbered slot; the even ones are for cases."""

    def __init__(
        self, posts: pd.DataFrame, endpoint: Endpoint, prompts: Prompts, seed: int
    ) -> None:
        self.posts: list[Row] = list(posts.to_dict("records"))
        self.endpoint, self.prompts, self.seed = endpoint, prompts, seed
        self.sides = {
            case: self.random("order").sample(side, len(side))
            for case in (True, False)
            if (side := [post for post in self.posts if _is_case(post) == case])
        }
        if len(self.sides) < 2:
            raise InputError("The posts must include both a case and a post with no symptom.")
        self.kinds: dict[bool, dict[tuple, list[Row]]] = {True: {}, False: {}}
        for post in self.posts:
            kind = tuple(post.get(name) for name in CONCEPTS)
            self.kinds[_is_case(post)].setdefault(kind, []).append(post)

    def random(self, *name: object) -> Random:
        """Choices that depend on nothing but `name`, so a resumed run asks the same questions."""
        return Random(repr((self.seed, *name)))

    def kind(self, case: bool, random: Random) -> list[Row]:
        """Posts that share all their attributes. The square root favours the rare combinations."""
        kinds = list(self.kinds[case].values())
        return random.choices(kinds, [len(kind) ** 0.5 for kind in kinds])[0]

    def write(self, prompts: list[Messages], names: list[str]) -> list[str | None]:
        draws = [f"{self.seed} {name}" for name in names]
        replies = self.endpoint.ask(prompts, Written, _TEMPERATURE, draws)
        return [reply.text if reply else None for reply in replies]

    def fill(
        self, slots: Sequence[int], plan: Callable[[Sequence[int], int], dict[int, _Request]]
    ) -> dict[int, dict[str, Any]]:
        """A new post for each slot, drawing again after an unusable reply or a copy."""
        seen = {_words(post["text"]) for post in self.posts}
        rows: dict[int, dict[str, Any]] = {}
        for attempt in range(_ATTEMPTS):
            requests = plan([slot for slot in slots if slot not in rows], attempt)
            texts = self.write(
                [request.prompt for request in requests.values()],
                [f"{slot} {attempt}" for slot in requests],
            )
            for (slot, request), text in zip(requests.items(), texts, strict=True):
                if text and _words(text) not in seen and not _quotes(request.prompt, text):
                    seen.add(_words(text))
                    rows[slot] = request.row | {"text": text}
            if len(rows) == len(slots):
                break
        return rows

    def balanced(
        self, count: int, plan: Callable[[Sequence[int], int], dict[int, _Request]], prefix: str
    ) -> list[dict[str, Any]]:
        rows = self.fill(range(count), plan)
        cases, others = ([rows[n] for n in sorted(rows) if n % 2 == side] for side in (0, 1))
        kept = [row for pair in zip(cases, others, strict=False) for row in pair]
        return [{"id": f"{prefix}{number:04}"} | row for number, row in enumerate(kept, 1)]


def _backtranslation(job: _Job, count: int) -> list[dict[str, Any]]:
    def plan(slots: Sequence[int], attempt: int) -> dict[int, _Request]:
        sides = [job.sides[slot % 2 == 0] for slot in slots]
        bases = [
            side[(slot // 2 + attempt) % len(side)] for slot, side in zip(slots, sides, strict=True)
        ]
        translations = job.write(
            [job.prompts.render("translate", post=Post(base["text"])) for base in bases],
            [str(attempt)] * len(bases),
        )
        return {
            slot: _Request(
                job.prompts.render("translate_back", post=Post(japanese)),
                {"base_id": base["id"], **_pick(base, SYMPTOMS), "japanese": japanese},
            )
            for slot, base, japanese in zip(slots, bases, translations, strict=True)
            if japanese
        }

    return job.balanced(count, plan, "t")


def _fewshot(job: _Job, count: int) -> list[dict[str, Any]]:
    def request(slot: int, attempt: int) -> _Request:
        shared, own = job.random(slot // _SHARING, attempt), job.random("own", slot, attempt)
        examples = [post for side in job.sides.values() for post in _some(side, shared)]
        target = own.choice(job.sides[slot % 2 == 0])
        prompt = job.prompts.render(
            "fewshot",
            examples=[_example(post, reported) for post in shared.sample(examples, len(examples))],
            about=in_words(reported(target)),
            pick=own.choice,
        )
        return _Request(prompt, _pick(target, SYMPTOMS))

    return job.balanced(count, _each(request), "f")


def _mgenda(job: _Job, count: int) -> list[dict[str, Any]]:
    def request(slot: int, attempt: int) -> _Request:
        case, (batch, place) = slot % 2 == 0, divmod(slot // 2, _SHARING)
        shared, own = job.random(case, batch, attempt), job.random("own", slot, attempt)
        examples = _some(job.kind(case, shared), shared)
        order = shared.sample(list(SYMPTOMS), len(SYMPTOMS))
        about = [order[place % len(order)]]
        if case and own.random() < 0.2:
            about = reported(as_labels([*about, own.choice(order)]))
        attributes = _pick(examples[0], CONCEPTS)
        prompt = job.prompts.render(
            "mgenda",
            case=case,
            attributes=attributes,
            examples=[_example(post, mentioned) for post in examples],
            about=in_words(about),
            pick=own.choice,
        )
        return _Request(prompt, as_labels(about if case else []) | attributes)

    return job.balanced(count, _each(request), "g")


def _mcouda(job: _Job, count: int) -> list[dict[str, Any]]:
    if count > (most := _FAMILY * len(job.posts)):
        raise InputError(f"{len(job.posts):,} posts give at most {most:,} with their edits.")
    bases = job.random("bases").sample(job.posts, count // _FAMILY)

    def request(slot: int, attempt: int) -> _Request:
        base, own = bases[slot // _FAMILY], job.random(slot, attempt)
        case = _is_case(base) == (slot % 2 == 0)  # the base has the family's first slot
        attributes = _pick(job.kind(case, own)[0], CONCEPTS)
        about = mentioned(base)
        if not about or attributes == _pick(base, CONCEPTS) or own.random() < 0.25:
            about = [own.choice([name for name in SYMPTOMS if [name] != about])]
        prompt = job.prompts.render(
            "mcouda",
            post=Post(base["text"]),
            case=case,
            attributes=attributes,
            about=in_words(about),
        )
        return _Request(prompt, as_labels(about if case else []) | attributes)

    edits = job.fill([slot for slot in range(count) if slot % _FAMILY], _each(request))
    rows = []
    for number, base in enumerate(bases):
        family = [edits.get(number * _FAMILY + place) for place in range(1, _FAMILY)]
        if all(family):  # a part of a family would upset the balance
            for letter, post in zip(["", *"abc"], [base, *family], strict=True):
                rows.append({**(post or {}), "id": f"{base['id']}{letter}", "base_id": base["id"]})
    return rows


_METHODS = {
    "backtranslation": (_backtranslation, ["id", "base_id", "text", *SYMPTOMS, "japanese"]),
    "fewshot": (_fewshot, ["id", "text", *SYMPTOMS]),
    "mgenda": (_mgenda, ["id", "text", *SYMPTOMS, *CONCEPTS]),
    "mcouda": (_mcouda, ["id", "base_id", "text", *SYMPTOMS, *CONCEPTS]),
}


def augment(
    posts: pd.DataFrame,
    method: str,
    count: int,
    endpoint: Endpoint,
    prompts: str | Path | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """`count` posts, half of them cases, in the columns of the corpus file named `method`.

    A post's labels are those that the model was asked to write for; nothing checks that it did.
    MCouDA's count includes the bases. A model that keeps failing gives fewer, with a warning.
    """
    if method not in _METHODS:
        raise InputError(f"The method must be one of {', '.join(_METHODS)}, not {method!r}.")
    step = _FAMILY if method == "mcouda" else 2
    if not 0 < count <= MOST_POSTS or count % step:
        raise InputError(f"The count must be a multiple of {step}, from {step} to {MOST_POSTS:,}.")
    write, columns = _METHODS[method]
    posts = tidy_posts(posts, [name for name in (*SYMPTOMS, *CONCEPTS) if name in columns])
    rows = write(_Job(posts, endpoint, Prompts(prompts), seed), count)
    if not rows:
        raise endpoint.nothing_usable()
    if len(rows) < count:
        warnings.warn(
            f"There are {len(rows):,} posts, not {count:,}: after {_ATTEMPTS} attempts, "
            "the other replies were still unusable or copies.",
            stacklevel=2,
        )
    return pd.DataFrame(rows, columns=columns)


def _each(
    request: Callable[[int, int], _Request],
) -> Callable[[Sequence[int], int], dict[int, _Request]]:
    return lambda slots, attempt: {slot: request(slot, attempt) for slot in slots}


def _is_case(post: Row) -> bool:
    return any(post[name] for name in SYMPTOMS)


def _pick(post: Row, columns: dict[str, Any]) -> dict[str, Any]:
    return {name: post[name] for name in columns}


def _some(posts: list[Row], random: Random) -> list[Row]:
    return random.sample(posts, min(_EXAMPLES, len(posts)))


def _example(post: Row, symptoms: Callable[[Row], list[str]]) -> dict[str, Any]:
    return {"post": Post(post["text"]), "about": in_words(symptoms(post))}


def _quotes(prompt: Messages, text: str) -> bool:
    return any(Post(text).quoted() in message["content"] for message in prompt)


def _words(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())
