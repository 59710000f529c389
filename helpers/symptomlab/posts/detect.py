"""Scoring a file of posts."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, groupby, islice, pairwise
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from tqdm import tqdm

from symptomlab.datasets.tables import iter_table, write_table
from symptomlab.files import refuse_overwriting
from symptomlab.parallel import cluster, on_cluster, opened_once
from symptomlab.posts.int8 import quickest_form
from symptomlab.posts.reading import find_text, refuse_long, refuse_scored, text_names
from symptomlab.posts.saved import read_card
from symptomlab.posts.scoring import Classifier

_READ_ROWS = 250  # few enough to hold even if every post is of the greatest length
# Tokens take a hundred times the memory of their text, so a part is limited in both ways.
_PART_POSTS, _PART_CHARACTERS = 2000, 500_000
_PARTS_PER_WORKER = 4


def detect_file(
    file: str | Path,
    model: str | Path,
    out: str | Path,
    text_column: str | None = None,
    *,
    int8: bool = True,
    progress: bool = False,
    scheduler: str | None = None,
) -> int:
    """Copy every row and column of `file` to the CSV `out`, adding `p_<label>` for each label.

    The file is read a part at a time, so it may have any number of posts. Returns that number.
    On a processor it runs the detector's 8-bit copy, unless `int8` is False.
    With a Dask `scheduler`, its workers are sent the detector and the posts, but no other column.
    """
    refuse_overwriting(out, file)
    read = partial(iter_table, file, text_names(text_column), _READ_ROWS, keep_empty=True)
    chunks = read()
    first = next(chunks)
    column = find_text(first, file, text_column)
    refuse_scored(first, file, read_card(Path(model))["labels"])

    def checked(chunks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for chunk in chunks:
            refuse_long(chunk[column], f"{file}, line")
            yield chunk

    # A fault in the last line should not wait for hours of scoring. A pipe can be read only once.
    total = sum(map(len, checked(read()))) if Path(file).is_file() else None
    parts, posts = _parts(checked(chain([first], chunks)), column), 0
    open_folder, names = quickest_form(Path(model), int8)

    def scored() -> Iterator[pd.DataFrame]:
        nonlocal posts
        # joblib would run ahead of a slow writer without limit, so it gets a round at a time.
        while batch := list(islice(parts, _round_size())):
            tasks = (delayed(_score)(detector, part[column].tolist()) for part in batch)
            for part, probabilities in zip(batch, Parallel(1)(tasks), strict=True):
                yield pd.concat([part, probabilities.set_axis(part.index)], axis="columns")
                posts += len(part)
                bar.update(len(part))

    with ExitStack() as stack:
        stack.enter_context(cluster(scheduler))
        detector = stack.enter_context(opened_once(open_folder, Path(model), names))
        bar = stack.enter_context(tqdm(total=total, unit=" posts", disable=not progress))
        write_table(scored(), out)
    return posts


def _round_size() -> int:
    return _PARTS_PER_WORKER * effective_n_jobs() if on_cluster() else 1


def _score(detector: Callable[[], Classifier], texts: list[str]) -> pd.DataFrame:
    return detector().predict_proba(texts).round(6).add_prefix("p_")


def _parts(chunks: Iterable[pd.DataFrame], column: str) -> Iterator[pd.DataFrame]:
    """The same rows, regrouped into parts of about equal work."""

    def numbered() -> Iterator[tuple[int, pd.DataFrame]]:
        done = 0
        for chunk in chunks:
            sizes = np.maximum(chunk[column].str.len().to_numpy(), _PART_CHARACTERS // _PART_POSTS)
            starts = np.cumsum([done, *sizes])
            numbers, done = starts // _PART_CHARACTERS, starts[-1]
            cuts = np.flatnonzero(np.diff(numbers[:-1])) + 1
            for start, end in pairwise([0, *cuts, len(chunk)]):
                yield numbers[start], chunk.iloc[start:end]

    for _, pieces in groupby(numbered(), itemgetter(0)):
        yield pd.concat(piece for _, piece in pieces)
