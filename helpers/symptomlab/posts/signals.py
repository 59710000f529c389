"""From a file of posts to a table of signals that the estimator reads."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from symptomlab.datasets.surveillance import read_surveillance
from symptomlab.datasets.tables import write_table
from symptomlab.errors import InputError
from symptomlab.files import refuse_overwriting
from symptomlab.posts.int8 import open_detector
from symptomlab.posts.saved import read_card
from symptomlab.posts.tally import Reading, Tally, chosen_labels, tally_posts

# The reader of surveillance files takes no column with this in its name for a signal.
POSTS = "sample_size"
_log = logging.getLogger(__name__)


def post_signals(
    file: str | Path,
    out: str | Path | None = None,
    *,
    model: str | Path | None = None,
    cases: str | Path | None = None,
    labels: Sequence[str] | None = None,
    text_column: str | None = None,
    date_column: str | None = None,
    region_column: str | None = None,
    date_order: str | None = None,
    timezone: str | None = None,
    cases_column: str | None = None,
    cumulative: bool = False,
    new_counts: bool = False,
    decimal: str | None = None,
    int8: bool = True,
    progress: bool = False,
) -> pd.DataFrame:
    """`date`, `region` and `share_<label>`: the share of that day's posts that report the label.

    `file` has dated posts that `detect` has scored, or that the detector in `model` is to score.
    It may be of any length. Every day from the first to the last has a row for each region, and
    where there is no post the shares are NaN. `cases` names a file of counts to join, which the
    options of `read_surveillance` describe. With `timezone`, days are that zone's.

    The CSV `out` also gets the numbers of posts. The table that is returned does not, because an
    estimator would take them for signals. Its `attrs["notes"]` lists whatever was left out.
    """
    if cases is None and (cases_column or cumulative or new_counts):
        raise InputError("--cases-column, --cumulative and --new-counts describe --cases FILE.")
    if out is not None:
        refuse_overwriting(out, file, cases)
        if Path(out).is_dir() or Path(out).suffix.lower() != ".csv":  # say so before the long work
            raise InputError(f"{out}: the output is CSV; give it a name that ends in .csv.")
    options = {
        "date_column": date_column,
        "region_column": region_column,
        "date_order": date_order,
        "cases_column": cases_column,
        "cumulative": cumulative,
        "new_counts": new_counts,
        "decimal": decimal,
    }
    reading = Reading(labels, text_column, date_column, region_column, date_order, timezone)
    if model is None:
        tally = tally_posts(file, reading, progress=progress)
    else:
        learnt = chosen_labels(labels, read_card(Path(model))["labels"], str(model))
        if Path(file).is_file():  # scoring can take hours, so first find the faults that need none
            unscored = tally_posts(file, reading, lambda texts: pd.DataFrame(index=texts.index))
            _with_cases(unscored, file, cases, options)
        detector = open_detector(model, int8)
        # Rounded as `detect` writes them, so that both ways give one table.
        tally = tally_posts(
            file, reading, lambda texts: detector.predict_proba(texts)[learnt].round(6), progress
        )

    counts = _with_cases(tally, file, cases, options)
    notes = tally.notes + counts.attrs.get("notes", [])
    for note in notes:
        _log.warning(note)
    table = counts.filter(["date", "region", "cases"])
    sizes = counts.drop(columns=table.columns).fillna(0)
    posts = sizes[POSTS].where(sizes[POSTS] > 0)
    for label in tally.positives:
        table[f"share_{label}"] = sizes[f"{POSTS}_with_{label}"] / posts
    if out is not None:
        write_table(table.join(sizes).pipe(_rounded), out)
    table.attrs = {"notes": notes, "posts": int(tally.posts.sum())}
    return table


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    return table.round(dict.fromkeys(table.select_dtypes("number"), 9)).convert_dtypes()


def _with_cases(
    tally: Tally, file: str | Path, cases: str | Path | None, options: dict[str, Any]
) -> pd.DataFrame:
    """The numbers of posts beside the cases, joined exactly as `estimate --cases` joins files.

    Numbers are joined rather than shares, so that a week's share weighs each post alike.
    """
    sizes = tally.positives.add_prefix(f"{POSTS}_with_")
    sizes.insert(0, POSTS, tally.posts)
    table = sizes.reset_index()
    if cases is None:
        return table
    if options["region_column"]:
        table = table.rename(columns={"region": options["region_column"]})
    reader_log = logging.getLogger(read_surveillance.__module__)
    reader_log.addFilter(_silent)  # its notes are logged once, with the others
    try:
        with TemporaryDirectory() as folder:
            copy: Any = _StandIn(Path(folder) / "posts.parquet", str(file))
            (table if tally.has_regions else table.drop(columns="region")).to_parquet(copy.path)
            return read_surveillance(copy, cases, signals=list(sizes), **options)
    finally:
        reader_log.removeFilter(_silent)


def _silent(record: logging.LogRecord) -> bool:
    return False


@dataclass(frozen=True)
class _StandIn:
    """A file that messages call by the name of the one from which it was made."""

    path: Path
    name: str

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return self.name
