"""What a model would be sent, shown with no endpoint."""

from operator import itemgetter
from pathlib import Path
from typing import Any

from symptomlab.errors import InputError
from symptomlab.posts.concepts import CONCEPTS, SYMPTOMS
from symptomlab.posts.llm.checklists import STAGES
from symptomlab.posts.llm.prompting import NAMES, Post, Prompts

_PARTS = ("rule", "topics", "variants")  # these are included in the others


def preview_prompt(
    name: str,
    post: str = "This cough kept me up all night.",
    prompts: str | Path | None = None,
    **values: Any,
) -> str:
    """The prompt `name`, filled in for `post`. `values` replace its other sample values."""
    if name not in (whole := [name for name in NAMES if name not in _PARTS]):
        raise InputError(f"The prompt must be one of {', '.join(whole)}, not {name!r}.")
    concept = values.get("concept", list(STAGES)[-1])
    symptom = SYMPTOMS.get("cough", next(iter(SYMPTOMS.values()))).label
    sample = {
        "known": None,
        "case": True,
        "about": [symptom],
        "attributes": {key: next(iter(about.values)) for key, about in CONCEPTS.items()},
        "examples": [{"post": Post(post), "about": [symptom]}],
        "pick": itemgetter(0),
        "symptom": symptom,
        "concept": concept,
        "variants": STAGES[concept],
        "variant": next(iter(STAGES.values()))[0],
    }
    if name not in ("fewshot", "mgenda"):
        sample["post"] = Post(post)
    if name == "judge":
        sample["original"] = Post(values.pop("original", post))
    messages = Prompts(prompts).render(name, **sample | values)
    return "\n".join(f"--- {message['role']}\n{message['content']}" for message in messages)
