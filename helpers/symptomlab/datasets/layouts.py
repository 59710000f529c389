"""The shapes that a surveillance file comes in, each reduced to dates, regions and text columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from symptomlab.datasets import columns as names
from symptomlab.datasets.dates import is_date, parse_dates
from symptomlab.datasets.headers import name_key
from symptomlab.datasets.regions import one_spelling
from symptomlab.datasets.tables import find_column, read_table
from symptomlab.errors import InputError

MAX_REGION_DAYS = 5_000_000
ONLY_REGION = "all"
WIDE_VALUE = "value"

_TOTAL = r"(?i)\s*(?:grand )?(?:totals?|sum)\s*:?\s*"


@dataclass(frozen=True)
class Hints:
    """What the user said of the files; see `read_surveillance`."""

    date_order: str | None = None
    decimal: str | None = None
    date_column: str | None = None
    region_column: str | None = None
    cases_column: str | None = None
    signals: Sequence[str] | None = None


@dataclass
class Layout:
    """One file's measurements, still as text."""

    source: str
    separator: str | None
    # One row for each `date` and `region`.
    keys: pd.DataFrame = field(default_factory=pd.DataFrame)
    # Each measurement's cells, indexed by line, and the rows of `keys` to which they belong.
    cells: dict[str, pd.Series] = field(default_factory=dict)
    rows: dict[str, np.ndarray] = field(default_factory=dict)
    fips: dict[str, str] = field(default_factory=dict)
    has_regions: bool = True
    wide: bool = False
    weeks_start: bool = False
    notes: list[str] = field(default_factory=list)


def read_layout(path: str | Path, hints: Hints) -> Layout:
    """Read a file with a row for each date and region (and perhaps signal), or a column a date."""
    given = (hints.date_column, hints.region_column, hints.cases_column)
    table = read_table(path, [*names.EXPECTED, *filter(None, given)])
    layout = Layout(str(path), table.attrs.get("separator"))
    _refuse_twin_columns(table, layout.source)
    date = _date_column(table, hints)
    days = [] if date else [name for name in table if is_date(name)]
    if not date and not days:
        raise InputError(
            f"{path} has no column of dates; its columns are {listing(list(table))}. "
            "Name one 'date', or add --date-column."
        )
    layout.wide = not date
    table = _without_remarks(table, date, days, layout)
    table = _everyone(table, layout)
    if table.empty:
        raise InputError(f"{path} has a header but no rows.")

    keys = pd.DataFrame(index=table.index)
    if date:
        unit = find_column(table, "time_type")
        weeks = unit is not None and table[unit].str.lower().eq("week").all()
        weeks = weeks or date == find_column(table, *names.EPIWEEK)
        keys["date"] = parse_dates(table[date], layout.source, hints.date_order, epiweeks=weeks)
        layout.weeks_start = date == find_column(table, *names.WEEK_START)
    signal, value = find_column(table, *names.SIGNAL), find_column(table, *names.VALUE)
    if signal and (value or layout.wide):
        keys["signal"] = _signal_names(table, signal, layout.source)
    if date and (issue := find_column(table, "issue")) and "signal" in keys:
        keys["issue"] = parse_dates(table[issue], layout.source, hints.date_order, epiweeks=weeks)
    keys["region"], used = _regions(table.drop(columns=days), keys, hints, layout)
    if date:
        refuse_too_large(keys["region"], keys["date"], layout.source)
    _refuse_duplicates(keys, layout.source)
    if "issue" in keys:
        latest = keys.sort_values("issue").drop_duplicates(
            ["date", "region", "signal"], keep="last"
        )
        keys = latest.sort_index()
        table = table.loc[keys.index]

    others = [name for name in table if name not in (date, *used)]
    if layout.wide:
        keys, table = _melt(keys, table[days], hints, layout.source)
        others, value = [WIDE_VALUE], WIDE_VALUE
    if "signal" in keys:
        _spread(keys, table[value], layout)
        _add_shared(keys, table[[n for n in others if n not in (signal, value)]], layout)
    else:
        layout.keys = keys[["date", "region"]].reset_index(drop=True)
        layout.cells = {name: table[name] for name in others}
        layout.rows = dict.fromkeys(others, np.arange(len(keys)))
    return layout


def refuse_too_large(regions: pd.Series, dates: pd.Series, source: str) -> None:
    """Stop if a grid of every region and day would pass the limit, as a mistyped year can cause."""
    count, days = regions.nunique(), (dates.max() - dates.min()).days + 1
    if count * days > MAX_REGION_DAYS:
        raise InputError(
            f"{source} has {count:,} regions by {days:,} days ({dates.min():%Y-%m-%d} to "
            f"{dates.max():%Y-%m-%d}); the limit is {MAX_REGION_DAYS:,} region-days."
        )


def listing(items: Sequence[object], most: int = 8) -> str:
    """The first few items, for a message."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(repr, items[:most])) + more


def _refuse_twin_columns(table: pd.DataFrame, source: str) -> None:
    seen: dict[str, str] = {}
    for name in table:
        twin = seen.setdefault(name_key(name), name)
        if twin != name and not is_date(name):
            raise InputError(f"{source}: the columns {twin!r} and {name!r} have the same name.")


def _date_column(table: pd.DataFrame, hints: Hints) -> str | None:
    if named := find_column(table, *filter(None, [hints.date_column]), *names.DATE):
        return named
    # Failing a known name, the only column that starts with dates that could not be counts.
    dated = [
        name
        for name, cells in table.head(3).items()
        if not is_date(name) and len(cells) and all(is_date(c) and len(c) > 7 for c in cells)
    ]
    return dated[0] if len(dated) == 1 and sum(map(is_date, table.columns)) < 2 else None


def _without_remarks(
    table: pd.DataFrame, date: str | None, days: list[str], layout: Layout
) -> pd.DataFrame:
    """Leave out footnotes, units, repeated headers and totals; keep any row that may be data."""
    first = table.columns[0]
    if date:
        odd = [text for text in table[date].unique() if not text[:1].isdigit()]
        suspects = table[table[date].isin([text for text in odd if not is_date(text)])]
    else:
        suspects = table[table[first].str.fullmatch(_TOTAL) | table[days].eq("").all(axis=1)]
    if suspects.empty:
        return table
    note = suspects.iloc[:, 1:].eq("").all(axis=1) & ~suspects[first].str.match(r"\d")
    wordy = ~suspects.apply(lambda cells: cells.str.contains(r"^\W*\d")).any(axis=1)
    total = suspects.iloc[:, :3].apply(lambda cells: cells.str.fullmatch(_TOTAL)).any(axis=1)
    lines = suspects.index[note | total | (wordy & bool(date))]
    if len(lines) == len(table):  # then the dates are at fault, and their message says more
        return table
    if len(lines):
        layout.notes.append(
            f"{layout.source}: left out as notes or totals: line {listing(lines.tolist())}."
        )
    return table.drop(lines)


def _everyone(table: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Of a survey broken down by age and gender, the rows for all respondents."""
    keep = pd.Series(True, table.index)
    strata = []
    for name in filter(None, (find_column(table, name) for name in names.STRATA)):
        overall = table[name].str.strip().str.lower().isin(names.EVERYONE)
        if overall.any():
            keep &= overall
            strata.append(name)
    if strata and not keep.any():
        raise InputError(f"{layout.source} has no row that is 'overall' in {listing(strata)}.")
    if not keep.all():
        layout.notes.append(
            f"{layout.source}: kept the rows for everyone, and left out {(~keep).sum():,} "
            f"for groups by {listing(strata)}."
        )
    return table[keep].drop(columns=strata)


def _signal_names(table: pd.DataFrame, column: str, source: str) -> pd.Series:
    signals = one_spelling(table[column])
    if (empty := signals == "").any():
        raise InputError(f"{source}, line {empty.idxmax()}: {column!r} is empty.")
    if origin := find_column(table, "data_source", "source"):
        origins = one_spelling(table[origin])
        shared = origins.groupby(signals).transform("nunique") > 1
        signals = signals.mask(shared, origins + ":" + signals)
    return signals


def _regions(
    table: pd.DataFrame, keys: pd.DataFrame, hints: Hints, layout: Layout
) -> tuple[pd.Series, Sequence[str]]:
    """Each row's region, from the first choice of columns that tells the rows apart."""

    def found(*groups: Sequence[str]) -> list[str]:
        return [c for group in groups for name in group if (c := find_column(table, name))]

    county, state, country = (found(g)[:1] for g in (names.COUNTY, names.STATE, names.COUNTRY))
    choices = [[name] for name in found(names.PLACE)]
    choices += [county + state] if county else []
    choices += [[name] for name in found(names.STATE, names.FIPS)]
    choices += [state + country] if country else []
    if hints.region_column and (given := found([hints.region_column])):
        choices = [given]
    elif layout.wide and not choices:
        choices = [[name] for name in table if name != find_column(table, *names.SIGNAL)]
    if not choices:
        layout.has_regions = False
        return pd.Series(ONLY_REGION, table.index), ()

    tried = []
    for choice in choices:
        regions = table[choice[0]].str.strip()
        for name in choice[1:]:
            regions = (regions + ", " + table[name].str.strip()).str.strip(", ")
        regions = one_spelling(regions)
        tried.append((regions, choice))
        if regions.ne("").all() and not keys.assign(region=regions).duplicated().any():
            break
    else:
        regions, choice = max(tried, key=lambda attempt: attempt[0].nunique())
    if (empty := regions == "").any():
        raise InputError(f"{layout.source}, line {empty.idxmax()}: {choice[0]!r} is empty.")
    for name in found(names.FIPS)[:1]:
        codes = table[name][table[name] != ""].groupby(regions).min()
        layout.fips = codes.to_dict()
    return regions, choice


def _refuse_duplicates(keys: pd.DataFrame, source: str) -> None:
    again = keys.duplicated()
    if not again.any():
        return
    row = keys.loc[again.idxmax()]
    what = f"region {row['region']!r}"
    what += f" on {row['date']:%Y-%m-%d}" if "date" in keys else ""
    what += f" for {row['signal']!r}" if "signal" in keys else ""
    raise InputError(
        f"{source}, lines {keys.eq(row).all(axis=1).idxmax()} and {row.name}: duplicate rows for "
        f"{what} ({again.sum():,} in all). Keep one row for each date and region; if another "
        "column tells the regions apart, name it with --region-column."
    )


def _melt(
    keys: pd.DataFrame, cells: pd.DataFrame, hints: Hints, source: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    headings = pd.Series(cells.columns, ["of the header"] * cells.shape[1])
    days = pd.Index(parse_dates(headings, source, hints.date_order))
    if days.has_duplicates:
        twins = list(cells.columns[days == days[days.duplicated()][0]])
        raise InputError(f"{source}: the columns {listing(twins)} are duplicates of one date.")
    refuse_too_large(keys["region"], days.to_series(), source)
    long = keys.iloc[np.tile(np.arange(len(keys)), len(days))]
    values = pd.concat([cells[name] for name in cells])
    return long.assign(date=days.repeat(len(keys))), values.to_frame(WIDE_VALUE)


def _spread(keys: pd.DataFrame, values: pd.Series, layout: Layout) -> None:
    """A row for each signal becomes a column for each."""
    rows = keys.groupby(["date", "region"], sort=False).ngroup().to_numpy()
    layout.keys = keys[["date", "region"]].drop_duplicates(ignore_index=True)
    for name, positions in sorted(keys.groupby("signal").indices.items()):
        layout.cells[name], layout.rows[name] = values.iloc[positions], rows[positions]


def _add_shared(keys: pd.DataFrame, table: pd.DataFrame, layout: Layout) -> None:
    """Columns beside `signal` and `value`, such as cases, which every signal's row repeats."""
    for name in table:
        if names.is_bookkeeping(name) or name in layout.cells:
            continue
        rows = keys.groupby(["date", "region"], sort=False).ngroup()
        distinct = pd.DataFrame({"row": rows, "cell": table[name].str.strip()}).drop_duplicates()
        distinct = distinct[distinct["cell"] != ""]
        clash = distinct["row"].duplicated()
        if not clash.any():
            layout.cells[name], layout.rows[name] = distinct["cell"], distinct["row"].to_numpy()
        elif names.comes_from_counts(name):
            raise InputError(
                f"{layout.source}, line {clash.idxmax()}: {name!r} differs from an earlier row "
                "for the same date and region."
            )
        else:
            layout.notes.append(f"{layout.source}: {name!r} differs by signal, and is left out.")
