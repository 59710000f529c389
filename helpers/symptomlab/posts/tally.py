"""Counting a file of dated, located posts by day and region, a part at a time."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from symptomlab.datasets import columns as names
from symptomlab.datasets.dates import is_date, parse_dates
from symptomlab.datasets.headers import name_key
from symptomlab.datasets.layouts import MAX_REGION_DAYS, ONLY_REGION, listing, refuse_too_large
from symptomlab.datasets.numerals import MISSING, parse_numbers
from symptomlab.datasets.regions import one_spelling
from symptomlab.datasets.tables import find_column, iter_table
from symptomlab.datasets.timestamps import days_of, time_zone
from symptomlab.errors import InputError
from symptomlab.posts.concepts import SYMPTOMS, THRESHOLD
from symptomlab.posts.reading import find_text, refuse_long, text_names

POSTED = (
    *("date", "created_at", "created_utc", "created", "posted_at", "posted", "date_posted"),
    *("post_date", "published_at", "published", "sent_at", *names.DATE),
)

Scorer = Callable[[pd.Series], pd.DataFrame]
_SCORE = re.compile(r"p[_ -](.+)", re.IGNORECASE)
_NOWHERE = sorted(set(MISSING) - {"na"})  # NA is Namibia, or North America
_KEYS = ["date", "region"]


@dataclass(frozen=True)
class Reading:
    """What the user said of a file of posts; see `signals.post_signals`."""

    labels: Sequence[str] | None = None
    text_column: str | None = None
    date_column: str | None = None
    region_column: str | None = None
    date_order: str | None = None
    timezone: str | None = None


@dataclass
class Tally:
    """`posts`, and the `positives` for each label, indexed by every date and region."""

    posts: pd.Series
    positives: pd.DataFrame
    has_regions: bool
    notes: list[str] = field(default_factory=list)


def tally_posts(
    path: str | Path, reading: Reading, score: Scorer | None = None, progress: bool = False
) -> Tally:
    """Count the file's posts. `score` gives texts probabilities; by default the file holds them."""
    source = str(path)
    zone = time_zone(reading.timezone) if reading.timezone else None
    given = filter(None, (reading.date_column, reading.region_column))
    expected = [*text_names(reading.text_column), *POSTED, *names.REGION, *given]
    chunks = iter_table(path, expected, rows=5000 if score else 20_000)
    first = next(chunks)
    notes: list[str] = []
    date = _named(first, source, reading.date_column, POSTED)
    if date is None:
        raise InputError(
            f"{source} has no column of dates; its columns are {listing(list(first))}. "
            "Name one 'date', or add --date-column."
        )
    places = _place_columns(first, source, reading.region_column, notes)
    text = find_column(first, *text_names(None))
    if score or reading.text_column:
        text = find_text(first, path, reading.text_column)
    scores = {} if score else _score_columns(first, source, reading.labels)

    parts: list[pd.DataFrame] = []
    left_out: dict[str, tuple[int, int]] = {}
    dated: set[str] = set()

    def without(chunk: pd.DataFrame, rows: pd.Series, reason: str) -> pd.DataFrame:
        if rows.any():
            count, line = left_out.get(reason, (0, int(rows.idxmax())))
            left_out[reason] = count + int(rows.sum()), line
        return chunk[~rows]

    with tqdm(unit=" posts", disable=not progress) as bar:
        for chunk in chain([first], chunks):
            bar.update(len(chunk))
            chunk = without(chunk, _remarks(chunk, date, source), "as notes, totals or blanks")
            if text:
                chunk = without(chunk, chunk[text].str.strip() == "", "for having no text")
            regions = _regions(chunk, places)
            chunk = without(chunk, regions == "", "for having no region")
            if chunk.empty:
                continue
            days = days_of(chunk[date], source, zone)
            _refuse_undated(days[~days.isin(dated)].drop_duplicates(), chunk[date], source)
            dated.update(days.unique())
            if score:
                refuse_long(chunk[text], f"{source}, line")
            chances = score(chunk[text]) if score else _stored(chunk, scores, source)
            index = pd.MultiIndex.from_arrays([days, regions[chunk.index]], names=_KEYS)
            positives = (chances >= THRESHOLD).add_prefix("p_").set_axis(index)
            parts.append(_added([positives.assign(posts=1, line=chunk.index)]))
            # Merging only when the new parts outweigh the old keeps the work linear.
            if sum(map(len, parts[1:])) > len(parts[0]):
                parts = [_added(parts)]
            if len(parts[0]) > MAX_REGION_DAYS:
                raise InputError(f"{source} has over {MAX_REGION_DAYS:,} region-days, the limit.")

    notes += [
        f"{source}: {count:,} row(s) left out {reason}, the first on line {line}."
        for reason, (count, line) in left_out.items()
    ]
    if not parts:
        raise InputError(" ".join([f"{source} has no posts to count.", *notes]))
    counts = _every_day(_added(parts), source, reading.date_order)
    positives = counts.drop(columns="posts").rename(columns=lambda name: name.removeprefix("p_"))
    return Tally(counts["posts"], positives, bool(places), notes)


def chosen_labels(wanted: Sequence[str] | None, known: Sequence[str], source: str) -> list[str]:
    """The `wanted` labels as `known` spells them; by default, all."""
    spelling = {name_key(label): label for label in known}
    if unknown := [label for label in wanted or () if name_key(label) not in spelling]:
        raise InputError(f"{source} has no label {unknown[0]!r}, only {listing(known, 20)}.")
    return list(dict.fromkeys(spelling[name_key(label)] for label in wanted or known))


def _named(table: pd.DataFrame, source: str, given: str | None, usual: Sequence[str]) -> str | None:
    if given and not find_column(table, given):
        raise InputError(f"{source} has no column {given!r}, only {listing(list(table))}.")
    return find_column(table, *([given] if given else usual))


def _place_columns(
    table: pd.DataFrame, source: str, given: str | None, notes: list[str]
) -> list[str]:
    place = _named(table, source, given, names.REGION)
    if place is None:
        notes.append(
            f"{source} has no column of regions, so its posts count as one region. "
            "If it has one, name it with --region-column."
        )
        return []
    chosen = [place]
    state = find_column(table, *names.STATE)
    if state and place == find_column(table[[place]], "city", *names.COUNTY):
        chosen.append(state)  # many states have a Springfield
    if not given and find_column(table.drop(columns=chosen), *names.REGION):
        notes.append(
            f"{source}: regions are taken from {listing(chosen)}. For another column, "
            "add --region-column."
        )
    return chosen


def _score_columns(
    table: pd.DataFrame, source: str, wanted: Sequence[str] | None
) -> dict[str, str]:
    columns: dict[str, str] = {}
    for column in table:
        if match := _SCORE.fullmatch(column):
            label = name_key(match[1]) if name_key(match[1]) in SYMPTOMS else match[1]
            if columns.setdefault(label, column) != column:
                raise InputError(f"{source}: {columns[label]!r} and {column!r} score one label.")
    if not columns:
        raise InputError(
            f"{source} has no scores, such as p_fever. Add --model DIR, or run `symptomlab detect`."
        )
    return {label: columns[label] for label in chosen_labels(wanted, list(columns), source)}


def _remarks(chunk: pd.DataFrame, date: str, source: str) -> pd.Series:
    """Repeated headers, totals, footnotes, and the blank rows that `detect` keeps and scores."""
    own = chunk[[name for name in chunk if not _SCORE.fullmatch(name)]]
    stamps, opening = chunk[date].str.strip(), own.iloc[:, 0].str.strip()
    alone = own.iloc[:, 1:].eq("").all(axis="columns") & (own.shape[1] > 1)
    total = opening.str.fullmatch(r"(?i)(?:grand )?(?:totals?|sum)\s*:?")
    suspects = (alone | total) & ((stamps == "") | (stamps == opening))
    days = days_of(stamps[suspects], source)
    undated = days.index[days.isin([day for day in days.unique() if not is_date(day)])]
    return (stamps == date) | stamps.index.isin(undated)


def _regions(chunk: pd.DataFrame, places: list[str]) -> pd.Series:
    if not places:
        return pd.Series(ONLY_REGION, chunk.index)
    place, *state = (chunk[name].str.strip() for name in places)
    regions = (place + ", " + state[0]).str.strip(", ") if state else place
    return regions.mask(place.str.lower().isin(_NOWHERE), "")


def _refuse_undated(days: pd.Series, stamps: pd.Series, source: str) -> None:
    for line, day in days.items():
        if not is_date(day):
            fault = f"{stamps[line][:60]!r} is not a date" if day else "the post has no date"
            raise InputError(f"{source}, line {line}: {fault}. Write dates like 2020-04-17.")


def _stored(chunk: pd.DataFrame, scores: dict[str, str], source: str) -> pd.DataFrame:
    # No probability reaches a thousand, so a comma can only be the decimal mark.
    cells = {column: chunk[column].str.replace(",", ".") for column in scores.values()}
    numbers = parse_numbers(cells, source, counts=list(cells), decimal=".")
    chances = pd.DataFrame(numbers, chunk.index)
    for column in chances:
        chances[column] /= 1 + 99 * cells[column].str.contains("%", regex=False)
        if (bad := ~chances[column].between(0, 1)).any():
            raise InputError(
                f"{source}, line {bad.idxmax()}: {column} must be from 0 to 1, not "
                f"{chunk[column][bad.idxmax()]!r}. If it is no score, name the others with --labels."
            )
    return chances.set_axis(list(scores), axis="columns")


def _added(parts: list[pd.DataFrame]) -> pd.DataFrame:
    groups = pd.concat(parts).groupby(level=_KEYS, sort=False)
    return groups.sum().assign(line=groups["line"].min())


def _every_day(counts: pd.DataFrame, source: str, date_order: str | None) -> pd.DataFrame:
    """Dates are read only now, since the last line may be the one that settles their order."""
    counts = counts.reset_index().set_index("line").sort_index()
    counts["date"] = parse_dates(counts["date"], source, date_order)
    counts["region"] = one_spelling(counts["region"])
    refuse_too_large(counts["region"], counts["date"], source)
    days = pd.date_range(counts["date"].min(), counts["date"].max())
    grid = pd.MultiIndex.from_product([days, sorted(counts["region"].unique())], names=_KEYS)
    return counts.groupby(_KEYS).sum().reindex(grid, fill_value=0)
