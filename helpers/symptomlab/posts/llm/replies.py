"""The shapes that replies must have, built from `concepts.toml`."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, create_model

from symptomlab.datasets.headers import name_key
from symptomlab.posts.concepts import CONCEPTS, SYMPTOMS

LONGEST_POST = 10_000
"""Characters."""
CRITERIA = ("alignment", "naturalness", "consistency")


class _Reply(BaseModel):
    model_config = ConfigDict(extra="forbid")


def _one_of(*values: Any) -> Any:
    return Literal[values]


def _spell(said: Any) -> Any:
    """A symptom's label, where a model has used another spelling of it, such as "Flu"."""
    for symptom in SYMPTOMS.values() if isinstance(said, str) else []:
        if name_key(said) == name_key(symptom.label) or re.fullmatch(
            rf"(?:{symptom.keywords})\w*", said, re.IGNORECASE
        ):
            return symptom.label
    return said


def _check_post(text: str) -> str:
    if not any(map(str.isalpha, text)) or len(text) > LONGEST_POST:
        raise ValueError("give the words of one short post")
    return text.strip()


_LABEL: Any = _one_of(*(symptom.label for symptom in SYMPTOMS.values()))
Text = Annotated[str, AfterValidator(_check_post)]


class Written(_Reply):
    text: Text


class Found(_Reply):
    symptoms: list[Annotated[_LABEL, BeforeValidator(_spell)]]

    def names(self) -> list[str]:
        return [name for name, symptom in SYMPTOMS.items() if symptom.label in self.symptoms]


def schema(name: str, fields: dict[str, Any], base: type[BaseModel] = _Reply) -> Any:
    """A reply with the given type for each of `fields`."""
    return create_model(name, __base__=base, **fields)


Annotation = schema(
    "Annotation", {name: _one_of(*concept.values) for name, concept in CONCEPTS.items()}, Found
)
Verdict = schema("Verdict", dict.fromkeys(CRITERIA, _one_of(*range(1, 8))))
