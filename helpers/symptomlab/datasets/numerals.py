"""Numbers as people write them: decimal commas, thousands separators, percent signs and gaps."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from symptomlab.errors import InputError

MISSING: tuple[str, ...] = (
    "",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "<na>",
    "nan",
    "null",
    "none",
    "nil",
    "missing",
)
MISSING += ("\\n", ".", "..", "-", "--", "–", "—")

_OTHER_MARK = {".": ",", ",": "."}
_MARK_NAME = {".": "point", ",": "comma"}
_LIKE_THOUSANDS = r"[+-]?[1-9]\d{0,2}\.\d{3}"


def _pattern(mark: str) -> str:
    group = f"[{_OTHER_MARK[mark]} '’]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
    return rf"[+-]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d{{1,2}})?"


@dataclass
class _Column:
    """A column's distinct values, and the decimal marks under which each is a number."""

    cells: pd.Series
    codes: np.ndarray
    texts: pd.Series
    fits: dict[str, np.ndarray]

    @classmethod
    def of(cls, cells: pd.Series) -> "_Column":
        codes, distinct = cells.factorize()
        texts = pd.Series(distinct).str.strip().str.lower()
        if not texts.str.fullmatch(r"[\d.,]*").all():
            texts = texts.str.replace("[\u00a0\u2009\u202f]", " ", regex=True)
            texts = texts.str.replace("−", "-").str.removesuffix("%").str.rstrip()
            texts = texts.str.replace(r"^(?:\(([\d., ]+)\)|([\d., ]+)-)$", r"-\1\2", regex=True)
        texts = texts.mask(texts.isin(MISSING))
        fits = {mark: texts.str.fullmatch(_pattern(mark)).to_numpy() for mark in _OTHER_MARK}
        return cls(cells, codes, texts, fits)

    def strays(self) -> np.ndarray:
        return self.texts.notna().to_numpy() & ~self.fits["."] & ~self.fits[","]

    def only(self, mark: str) -> np.ndarray:
        return self.fits[mark] & ~self.fits[_OTHER_MARK[mark]]

    def marks(self) -> set[str]:
        return {mark for mark in _OTHER_MARK if self.only(mark).any()}

    def first(self, which: np.ndarray) -> str:
        row = np.argmax(which[self.codes])
        return f"line {self.cells.index[row]}: {self.cells.iloc[row]!r}"

    def values(self, mark: str) -> np.ndarray:
        digits = self.texts.str.replace(f"[{_OTHER_MARK[mark]} '’]", "", regex=True)
        return _floats(digits.str.replace(",", "."))[self.codes]


def parse_numbers(
    columns: Mapping[str, pd.Series],
    source: str,
    *,
    counts: Collection[str] = (),
    separator: str | None = None,
    decimal: str | None = None,
) -> dict[str, np.ndarray]:
    """Columns of text, indexed by line, as floats. Columns that are mostly words are left out.

    `counts` names the columns that must be numbers, and whose scale matters. Whether 1,234 is more
    than a thousand is settled by `decimal`, or by the column's other values, or by the file's.
    """
    if decimal not in (None, *_OTHER_MARK):
        raise InputError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    parsed: dict[str, np.ndarray] = {}
    doubtful: dict[str, _Column] = {}
    file_marks: set[str] = set()
    for name, cells in columns.items():
        if decimal != "," and (plain := _plain_decimals(cells)) is not None:
            parsed[name] = plain
            file_marks.add(".")
            continue
        column = _Column.of(cells)
        strays = column.strays()
        if strays.any():
            if name not in counts and 2 * strays.sum() > column.texts.count():
                continue
            raise InputError(
                f"{source}, {column.first(strays)} in {name!r} is not a number. "
                "Correct it, or leave the cell empty."
            )
        doubtful[name] = column
        file_marks |= column.marks()

    for name, column in doubtful.items():
        mark = decimal or _decimal_mark(column, file_marks, separator, name in counts)
        if mark is None:
            marked = column.texts.str.contains("[.,]").to_numpy()
            raise InputError(
                f"{source}, {column.first(marked)} in {name!r} is ambiguous: the mark could "
                "separate thousands or decimals. Add --decimal . or --decimal , to say which."
            )
        if (wrong := column.only(_OTHER_MARK[mark])).any():
            reason = "--decimal says" if decimal else "the rest of the column has"
            raise InputError(
                f"{source}, {column.first(wrong)} in {name!r} is not a number with a decimal "
                f"{_MARK_NAME[mark]}, as {reason}."
            )
        parsed[name] = column.values(mark)
    return {name: parsed[name] for name in columns if name in parsed}


def _decimal_mark(
    column: _Column, file_marks: set[str], separator: str | None, is_count: bool
) -> str | None:
    if own := column.marks():
        return max(sorted(own), key=lambda mark: column.only(mark)[column.codes].sum())
    texts = column.texts.dropna()
    used = [mark for mark in _OTHER_MARK if texts.str.contains(mark, regex=False).any()]
    if len(used) != 1:
        return None if used else "."
    usual = file_marks or ({"."} if separator == "," else set())
    if len(usual) == 1 and not (is_count and used[0] in usual):
        return min(usual)
    # Where every value has the mark, either reading gives the same signal in another unit.
    return used[0] if not is_count and texts.str.contains(used[0], regex=False).all() else None


def _plain_decimals(cells: pd.Series) -> np.ndarray | None:
    """The quick way, for a column of plain numbers that soon shows its point to be a decimal."""
    try:
        values = _floats(cells.mask(cells == ""))
    except pa.ArrowInvalid:
        return None
    if np.isinf(values).any():
        return None
    fractions = cells.iloc[np.flatnonzero(values > np.floor(values))[:50]]
    return None if fractions.str.fullmatch(_LIKE_THOUSANDS).all() else values


def _floats(texts: pd.Series) -> np.ndarray:
    return np.asarray(pa.array(texts).cast(pa.float64()))
