"""Symptoms, concepts and contrasts, as declared in `concepts.toml`."""

import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Symptom:
    """A label that a detector gives. MedWeb's rule makes some symptoms imply another."""

    label: str
    keywords: str
    implies: str | None = None


@dataclass(frozen=True)
class Concept:
    """An attribute of a post that decides whether a mention is a case, with its values' meanings."""

    question: str
    values: dict[str, str]


@dataclass(frozen=True)
class Contrast:
    """Two variants of a checklist set that differ in one concept, and so in their label."""

    concept: str
    positive: str
    negative: str


_DECLARED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
SYMPTOMS = {name: Symptom(**fields) for name, fields in _DECLARED["symptoms"].items()}
CONCEPTS = {name: Concept(**fields) for name, fields in _DECLARED["concepts"].items()}
CONTRASTS = {name: Contrast(**fields) for name, fields in _DECLARED["contrasts"].items()}
VARIANTS = list(dict.fromkeys(v for c in CONTRASTS.values() for v in (c.positive, c.negative)))
SYMPTOM_LABELS = {name: symptom.label.capitalize() for name, symptom in SYMPTOMS.items()}
THRESHOLD = 0.5
"""A probability of this or more is a positive."""
