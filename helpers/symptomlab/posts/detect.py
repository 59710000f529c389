"""Scoring a file of posts."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from symptomlab.datasets.tables import iter_table, write_table
from symptomlab.files import refuse_overwriting
from symptomlab.posts.int8 import open_detector
from symptomlab.posts.reading import find_text, refuse_long, refuse_scored, text_names


def detect_file(
    file: str | Path,
    model: str | Path,
    out: str | Path,
    text_column: str | None = None,
    *,
    int8: bool = True,
    progress: bool = False,
) -> int:
    """Copy every row and column of `file` to the CSV `out`, adding `p_<label>` for each label.

    The file is read a part at a time, so it may have any number of posts. Returns that number.
    On a processor it runs the detector's 8-bit copy, unless `int8` is False.
    """
    refuse_overwriting(out, file)
    chunks = iter_table(file, text_names(text_column), rows=2000, keep_empty=True)
    first = next(chunks)
    column = find_text(first, file, text_column)

    detector = open_detector(model, int8)
    refuse_scored(first, file, detector.labels)
    bar, posts = tqdm(unit=" posts", disable=not progress), 0

    def scored() -> Iterator[pd.DataFrame]:
        nonlocal posts
        for chunk in chain([first], chunks):
            refuse_long(chunk[column], f"{file}, line")
            probabilities = detector.predict_proba(chunk[column]).round(6).add_prefix("p_")
            yield pd.concat([chunk, probabilities], axis="columns")
            posts += len(chunk)
            bar.update(len(chunk))

    with bar:
        write_table(scored(), out)
    return posts
