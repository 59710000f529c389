"""Dates as people and programs spell them."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
from dateutil import parser

from symptomlab.errors import InputError

ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

# The date as written counts: a time of day and its zone are dropped, not converted.
_TIME = re.compile(r"(?:T|,?\s+)\d{1,2}:\d\d.*$", re.IGNORECASE)
_THREE_PARTS = re.compile(r"(\d{1,4})([-/. ])\s*(\d{1,2})\2\s*(\d{1,4})\.?")
_YEARS = range(1900, 2100)
_EXCEL_START = date(1899, 12, 30)
_EXCEL_DAYS = range(29_221, 73_051)  # 1980 to 2099
_UNIX_START = date(1970, 1, 1)


def is_date(text: str) -> bool:
    """Whether `text` names a day in at least one order of day, month and year."""
    return bool(_readings(text))


def parse_dates(
    cells: pd.Series, source: str, order: str | None = None, *, epiweeks: bool = False
) -> np.ndarray:
    """Text, indexed by line, as datetime64. One order of day and month serves the whole column.

    With `epiweeks`, 202015 is the Saturday that ends that epidemiological (MMWR) week.
    """
    if order is not None and order not in ORDERS:
        raise InputError(f"The date order must be one of {', '.join(ORDERS)}, not {order!r}.")
    codes, texts = cells.factorize()

    def place(n: int) -> str:
        return f"{source}, line {cells.index[np.argmax(codes == n)]}: {texts[n]!r}"

    readings = []
    for n, text in enumerate(texts):
        readings.append(_readings(text, epiweeks))
        if not readings[-1]:
            raise InputError(f"{place(n)} is not a date. Write dates like 2020-04-17.")

    orders = [order] if order else list(ORDERS)
    for n, reading in enumerate(readings):
        left = [name for name in orders if name in reading]
        if not left:
            reason = "--date-order says" if order else "earlier lines have"
            raise InputError(f"{place(n)} is not a date with the {ORDERS[orders[0]]}, as {reason}.")
        orders = left

    # With two-digit years, the wrong order scatters neighbouring days over many years.
    years = {name: len({reading[name].year for reading in readings}) for name in orders}
    first, *others = (name for name in orders if years[name] == min(years.values()))
    for n, reading in enumerate(readings):
        for other in others:
            if reading[first] != reading[other]:
                raise InputError(
                    f"{place(n)} is ambiguous: it could be {reading[first]} or {reading[other]}, "
                    f"and no date in the file settles it. Add --date-order {first} or {other}."
                )
    if (swapped := _half_converted(readings, first)) is not None:
        raise InputError(
            f"{place(swapped)} may have its day and month swapped: only days up to the 12th are written "
            "this way, as when a spreadsheet converts some dates. Write all dates alike."
        )
    return np.array([reading[first] for reading in readings], "datetime64[us]")[codes]


def _half_converted(readings: list[dict[str, date]], order: str) -> int | None:
    """The first date that a spreadsheet of another locale seems to have converted wrongly."""
    converted = [n for n, r in enumerate(readings) if len(r) == 3 and len(set(r.values())) == 1]
    days = [readings[n][order] for n in converted]
    left = [reading[order].day for n, reading in enumerate(readings) if len(reading) < 3]
    if left and len({day.month for day in days}) > 1 and max(d.day for d in days) <= 12 < min(left):
        return converted[0]
    return None


def _readings(text: str, epiweeks: bool = False) -> dict[str, date]:
    """The day that `text` names in each order in which it names one."""
    text = _TIME.sub("", text.strip())
    parts = _THREE_PARTS.fullmatch(text)
    if parts is None or len(parts[1]) > 2:
        with suppress(ValueError, OverflowError):
            day = date(*map(int, parts.group(1, 3, 4))) if parts else _plain(text, epiweeks)
            if day is not None and day.year in _YEARS:
                return dict.fromkeys(ORDERS, day)
        return {}
    found = {}
    for order in ORDERS:
        field = dict(zip(order, parts.group(1, 3, 4), strict=True))
        with suppress(ValueError):
            year = datetime.strptime(field["y"], "%y" if len(field["y"]) < 3 else "%Y").year
            if year in _YEARS:
                found[order] = date(year, int(field["m"]), int(field["d"]))
    return found


def _plain(text: str, epiweeks: bool) -> date | None:
    """A spelling in which the order is not in doubt."""
    if whole := re.fullmatch(r"(\d+)(?:[.,]0+)?", text):
        digits, number = whole[1], int(whole[1])
        if len(digits) == 8:
            return date.fromisoformat(digits)
        if len(digits) == 6 and epiweeks:
            year, week = divmod(number, 100)
            fourth = date(year, 1, 4)  # always in week 1
            end = fourth + timedelta((5 - fourth.weekday()) % 7, weeks=week - 1)
            return end if (end - timedelta(3)).year == year else None
        if len(digits) in (10, 13):  # Unix time, in seconds or milliseconds
            days, rest = divmod(number, 86_400 * 10 ** (len(digits) - 10))
            return None if rest else _UNIX_START + timedelta(days)
        return _EXCEL_START + timedelta(number) if number in _EXCEL_DAYS else None
    if week_of := re.fullmatch(r"(\d{4})-?W(\d\d)", text, re.IGNORECASE):
        return date.fromisocalendar(int(week_of[1]), int(week_of[2]), 7)
    if len(text) > 40 or not re.search(r"[A-Za-z]{3}", text):
        return None
    # The parser fills in what the text lacks, so a whole date is one that two defaults agree on.
    one, other = (
        parser.parse(text, default=default, ignoretz=True)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    return one.date() if one == other else None
