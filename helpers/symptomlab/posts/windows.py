"""From texts of any length to windows of tokens, and from the windows' scores back to the texts."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
import pandas as pd

WINDOW = 128
"""Tokens read at a time. A longer post is read in overlapping windows."""


class WindowReader(Protocol):
    labels: list[str]

    def tokenise(self, texts: list[str], framed: bool = False) -> list[list[int]]:
        """Each text's tokens; if `framed`, between the encoder's start and end tokens."""

    def score_windows(self, windows: Sequence[list[int]]) -> np.ndarray:
        """A row of probabilities for each window. They come longest first."""


def score_texts(reader: WindowReader, texts: Iterable[str]) -> pd.DataFrame:
    """A row for each text: the highest probabilities of its windows, or 0 if it is empty."""
    posts = pd.Series(texts, dtype="str").fillna("")
    codes, distinct = pd.factorize(posts.str.strip())
    probabilities = np.zeros((len(distinct), len(reader.labels)))
    if len(written := np.flatnonzero(distinct != "")):
        *before, after = reader.tokenise([""], framed=True)[0]
        size = WINDOW - len(before) - 1
        overlap = size // 4
        windows = [
            (post, [*before, *tokens[start : start + size], after])
            for post, tokens in zip(written, reader.tokenise(list(distinct[written])), strict=True)
            for start in range(0, max(len(tokens) - overlap, 1), size - overlap)
        ]
        owners, ordered = zip(*sorted(windows, key=lambda item: -len(item[1])), strict=True)
        np.maximum.at(probabilities, list(owners), reader.score_windows(ordered))
    return pd.DataFrame(probabilities[codes], index=posts.index, columns=reader.labels)
