"""Finding the row that names a table's columns, below any titles and notes."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import median_low

# How many rows from the top are searched for the header.
HEAD_ROWS = 60

Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    """The header's position among the rows of one reading: a separator, or a sheet."""

    reading: str
    position: int


def name_key(name: str) -> str:
    """A column's name without its case, spaces, underscores, hyphens and slashes."""
    return re.sub(r"[\s_/-]+", "", name).casefold()


def reach(row: Row) -> int:
    """The number of cells up to the last filled one."""
    return next((n for n in range(len(row), 0, -1) if row[n - 1].strip()), 0)


def find_header(readings: Mapping[str, Sequence[Row]], expect: Collection[str]) -> Header | None:
    """The likeliest header among several readings of a file's first rows; None if all are empty.

    A row that holds expected names wins. Failing that, the first row as wide as those below it.
    """
    wanted = {name_key(name) for name in expect}
    named: dict[Header, tuple[bool, int, bool, int]] = {}
    shaped: dict[Header, tuple[bool, int]] = {}
    for reading, rows in readings.items():
        filled = [position for position, row in enumerate(rows) if reach(row)]
        reaches = [reach(rows[position]) for position in filled]
        keys = [[name_key(cell) for cell in rows[position]] for position in filled]
        shape_found = False
        for n, position in enumerate(filled):
            usual = median_low(reaches[n + 1 :] or [reaches[n]])
            fits = reaches[n] >= usual and (usual > 1 or reaches[n] == 1 or n == 0)
            names = wanted.intersection(keys[n])
            # A lone name that like rows also hold is a value, as in a column of types.
            alike = (keys[m] for m in range(len(keys)) if m != n and reaches[m] == reaches[n])
            recurs = n > 0 and len(names) == 1 and any(names & set(row) for row in alike)
            if names and not recurs:
                # A title can be an expected name too ("Cases"), but it does not head a grid.
                grid = usual > 2 and reaches[n + 1 : n + 4] == [reaches[n]] * 3
                named[Header(reading, position)] = (fits, len(names), grid, -position)
            width = sum(map(bool, keys[n]))
            if fits and not shape_found and 2 * width >= usual:
                shape_found = True
                # One word, with a row straight below it, heads a column; a title has more words.
                word = width == 1 and rows[position][0].strip().isidentifier()
                shaped[Header(reading, position)] = (word and position + 1 in filled, width)
    if named:
        return max(named, key=named.__getitem__)
    return max(shaped, key=shaped.__getitem__, default=None)
