"""Showing what an edit changed, and which words a prediction rests on."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from html import escape

import pandas as pd
from IPython.display import HTML
from scipy.special import logit

from symptomlab.posts.scoring import Classifier

_FOR, _AGAINST = "230, 159, 0", "86, 180, 233"  # the book's orange and sky blue


def diff(before: str, after: str) -> str:
    """HTML of `after`, with the words that it dropped struck out and those it added underlined."""
    old, new = before.split(), after.split()
    parts = []
    for change, i, j, k, m in SequenceMatcher(a=old, b=new, autojunk=False).get_opcodes():
        dropped, added = escape(" ".join(old[i:j])), escape(" ".join(new[k:m]))
        if change == "equal":
            parts.append(added)
            continue
        if dropped:
            parts.append(f'<del style="background: rgba({_FOR}, 0.35)">{dropped}</del>')
        if added:
            parts.append(f'<ins style="background: rgba({_AGAINST}, 0.35)">{added}</ins>')
    return " ".join(parts)


def word_effects(classifier: Classifier, text: str, symptom: str) -> pd.Series:
    """How far the log odds of `symptom` fall when each word in turn is left out."""
    words = text.split()
    shortened = [" ".join(words[:n] + words[n + 1 :]) for n in range(len(words))]
    probability = classifier.predict_proba([text, *shortened])[symptom].to_numpy()
    log_odds = logit(probability.clip(1e-6, 1 - 1e-6))
    return pd.Series(log_odds[0] - log_odds[1:], index=words)


def highlight(effects: pd.Series, full: float = 4.0) -> str:
    """HTML of the words: orange for the symptom, blue and underlined against, deepest at `full`."""
    return " ".join(
        f'<span title="{effect:+.1f}" style="background: rgba({_FOR if effect > 0 else _AGAINST}, '
        f'{min(abs(effect) / full, 1) * 0.8:.2f}){"; text-decoration: underline" * (effect < -full / 4)}">'
        f"{escape(word)}</span>"
        for word, effect in effects.items()
    )


def notes(rows: Iterable[tuple[str, str]]) -> HTML:
    """A list for a notebook, from pairs of a plain-text note and HTML made by this module."""
    items = "".join(f"<li>{markup} <em>({escape(note)})</em></li>" for note, markup in rows)
    return HTML(f"<ul>{items}</ul>")
