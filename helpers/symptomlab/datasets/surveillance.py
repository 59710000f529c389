"""Users' files of signals and case counts, as one tidy table."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from symptomlab.datasets import columns as names
from symptomlab.datasets import counts
from symptomlab.datasets.headers import name_key
from symptomlab.datasets.layouts import (
    WIDE_VALUE,
    Hints,
    Layout,
    listing,
    read_layout,
    refuse_too_large,
)
from symptomlab.datasets.numerals import parse_numbers
from symptomlab.datasets.regions import match_regions
from symptomlab.datasets.tables import find_column
from symptomlab.errors import InputError

_KEYS = ["region", "date"]
_log = logging.getLogger(__name__)


def read_surveillance(
    path: str | Path,
    cases: str | Path | None = None,
    *,
    cumulative: bool = False,
    new_counts: bool = False,
    date_order: str | None = None,
    decimal: str | None = None,
    date_column: str | None = None,
    region_column: str | None = None,
    cases_column: str | None = None,
    signals: Sequence[str] | None = None,
) -> pd.DataFrame:
    """`date`, `region`, `cases` (new; NaN where unknown) and the signals, by date and region.

    `cases` names a second file, which then gives the counts; regions are spelt as in `path`.
    `cumulative` says that the counts are running totals, and `new_counts` that they are not,
    however they look. `date_order` ("dmy", "mdy" or "ymd") and `decimal` ("." or ",") settle what
    a file leaves ambiguous. The other options name columns that are not found by themselves.

    Where counts are weekly, so is the table: each signal is its mean over the week. Whatever is
    left out is logged as a warning, and listed in the table's `attrs["notes"]`.
    """
    if cumulative and new_counts:
        raise InputError("Give either --cumulative or --new-counts, not both.")
    hints = Hints(date_order, decimal, date_column, region_column, cases_column, signals)
    first = read_layout(path, hints)
    last = first if cases is None else read_layout(cases, hints)
    if region_column and not (first.has_regions or last.has_regions):
        raise InputError(f"{path} has no column {region_column!r}.")
    chosen = _count_columns(last, hints, cumulative, alone=cases is None)
    if cases is None:
        measured, reported = _read_numbers(first, hints, chosen, _signals(first, hints, chosen))
    else:
        measured, _ = _read_numbers(first, hints, None, _signals(first, hints, None))
        _, reported = _read_numbers(last, hints, chosen, [])
        measured, reported = _shared_regions(first, measured, last, reported)
        dates = pd.concat([measured["date"], reported["date"]])
        refuse_too_large(measured["region"], dates, f"{path} with {cases}")

    weekly = counts.weekly_regions(reported)
    if chosen is None:
        first.notes.append(
            f"{path} has no column of cases. Name one 'cases', or add a file of them."
        )
    elif cumulative:
        totals = reported
        reported = counts.from_running_totals(totals, weekly, chosen.place)
        if opening := totals.index.difference(reported.index).tolist():
            measured = measured.drop(opening) if cases is None else measured
            last.notes.append(
                f"{last.source}: the first total of {len(opening):,} region(s) includes earlier "
                "cases, so it serves only as the starting level."
            )
    elif not new_counts:
        counts.refuse_running_totals(reported, weekly, chosen.place)

    table = _join(measured, reported, weekly, last)
    table.attrs["notes"] = first.notes + (last.notes if last is not first else [])
    for note in table.attrs["notes"]:
        _log.warning(note)
    return table


@dataclass(frozen=True)
class _CountColumns:
    name: str
    place: str
    # A second column, whose empty cells mark rows to estimate too.
    hidden_by: str | None = None


def _find(layout: Layout, *wanted: str) -> str | None:
    return find_column(pd.DataFrame(columns=list(layout.cells)), *wanted)


def _count_columns(
    layout: Layout, hints: Hints, cumulative: bool, *, alone: bool
) -> _CountColumns | None:
    new, plain = _find(layout, *names.NEW_CASES), _find(layout, *names.CASES)
    total = _find(layout, *names.TOTAL_CASES)
    if hints.cases_column:
        name = _find(layout, hints.cases_column)
    else:
        name = (total or plain or new) if cumulative else (new or plain or total)
        if name is None and (layout.wide or not alone):
            name = _find(layout, *names.VALUE)
        likely = [column for column in layout.cells if "case" in column.casefold()]
        if name is None and not alone and len(likely) == 1:
            name = likely[0]
    if name is not None:
        if not (cumulative or hints.cases_column) and name == total and "cum" in name.casefold():
            raise InputError(f"{layout.source}: {name!r} is cumulative. Add --cumulative.")
        if name not in (plain, hints.cases_column, WIDE_VALUE):
            layout.notes.append(f"{layout.source}: the counts are taken from {name!r}.")
        hidden_by = plain if name == new and not hints.cases_column else None
        place = "the table" if layout.wide and name == WIDE_VALUE else repr(name)
        return _CountColumns(name, f"{layout.source}: {place}", hidden_by)
    if alone and not hints.cases_column:
        return None
    raise InputError(
        f"{layout.source} has no column {hints.cases_column or 'cases'!r}; it has "
        f"{listing(list(layout.cells))}. Name the counts with --cases-column."
    )


def _signals(layout: Layout, hints: Hints, chosen: _CountColumns | None) -> list[str]:
    counted = (chosen.name, chosen.hidden_by) if chosen else ()
    if hints.signals is not None:
        found = []
        for wanted in hints.signals:
            name = _find(layout, wanted)
            if name is None or name in counted or name_key(name) in ("cases", *_KEYS):
                raise InputError(f"{layout.source} has no signal {wanted!r}.")
            found.append(name)
        return found
    left = [n for n in layout.cells if n not in counted and not names.is_bookkeeping(n)]
    named = _find(layout, hints.cases_column) if hints.cases_column else None
    if derived := [name for name in left if names.comes_from_counts(name) or name == named]:
        layout.notes.append(
            f"{layout.source}: not used as signals, since counts of cases or deaths would give "
            f"the answer away: {listing(derived)}."
        )
    return [name for name in left if name not in derived]


def _read_numbers(
    layout: Layout, hints: Hints, chosen: _CountColumns | None, signals: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The signals and the counts, each beside the keys, sorted by region and date."""
    counted = [name for name in (chosen.name, chosen.hidden_by) if name] if chosen else []
    values = parse_numbers(
        {name: layout.cells[name] for name in (*counted, *signals)},
        layout.source,
        counts=counted,
        separator=layout.separator,
        decimal=hints.decimal,
    )
    for name, numbers in values.items():
        values[name] = np.full(len(layout.keys), np.nan)
        values[name][layout.rows[name]] = numbers
    cases = np.full(len(layout.keys), np.nan)
    if chosen:
        cases = np.where(np.isnan(values[counted[-1]]), np.nan, values[chosen.name])

    unusable = [name for name in signals if name not in values or np.isnan(values[name]).all()]
    if unusable and hints.signals is not None:
        raise InputError(f"{layout.source}: {unusable[0]!r} is not a column of numbers.")
    if unusable:
        layout.notes.append(f"{layout.source}: left out as text or empty: {listing(unusable)}.")
    if hints.signals is None and len(np.unique(cases)) > 10:
        known = ~np.isnan(cases)
        if copies := [n for n in signals if n in values and (values[n] == cases)[known].all()]:
            layout.notes.append(f"{layout.source}: left out as copies of cases: {listing(copies)}.")
            unusable += copies
    usable = pd.DataFrame({n: values[n] for n in signals if n not in unusable}, layout.keys.index)
    order = layout.keys.sort_values(_KEYS).index
    return layout.keys.join(usable).loc[order], layout.keys.assign(cases=cases).loc[order]


def _shared_regions(
    first: Layout, measured: pd.DataFrame, second: Layout, reported: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables, with the second's regions spelt as the first's, and its others left out."""
    ours, theirs = list(measured["region"].unique()), list(reported["region"].unique())
    if len(ours) == len(theirs) == 1 and not (first.has_regions and second.has_regions):
        name = (ours if first.has_regions else theirs)[0]
        return measured.assign(region=name), reported.assign(region=name)
    matched = match_regions(ours, theirs, first.fips | second.fips)
    if not matched:
        sides = [
            f"{layout.source} has {listing(regions, 4) if layout.has_regions else 'no regions'}"
            for layout, regions in ((first, ours), (second, theirs))
        ]
        raise InputError(f"No region is in both files: {sides[0]}; {sides[1]}.")
    if uncounted := sorted(set(ours) - set(matched.values())):
        first.notes.append(f"{second.source} has no counts for {listing(uncounted, 20)}.")
    if unmeasured := sorted(set(theirs) - set(matched)):
        second.notes.append(
            f"{second.source}: left out, as they match no region of {first.source}: "
            f"{listing(unmeasured, 20)}."
        )
    reported = reported[reported["region"].isin(matched)]
    return measured, reported.assign(region=reported["region"].map(matched).astype("str"))


def _join(
    measured: pd.DataFrame, reported: pd.DataFrame, weekly: set[str], counted: Layout
) -> pd.DataFrame:
    if len(weekly) == reported["region"].nunique() and weekly:
        weekly = set(measured["region"].unique())  # regions with no counts share the others' weeks
    by_week, counts_by_week = measured["region"].isin(weekly), reported["region"].isin(weekly)
    table = reported[~counts_by_week].merge(measured[~by_week], how="outer", on=_KEYS)
    if counts_by_week.any():
        weeks = counts.join_by_week(
            reported[counts_by_week], measured[by_week], counted.weeks_start
        )
        table = pd.concat([table, weeks])
        if len(weeks) < by_week.sum():
            day = "first" if counted.weeks_start else "last"
            counted.notes.append(
                f"{counted.source}: counts are weekly, so signals are averaged over each week. "
                f"A count's date is taken as its week's {day} day."
            )
    return table.sort_values(["date", "region"], ignore_index=True)
