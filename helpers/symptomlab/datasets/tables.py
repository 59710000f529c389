"""The one reader and writer of users' tables. Cells are text; other modules give them meaning."""

import csv
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from symptomlab.datasets import formats
from symptomlab.datasets.headers import name_key
from symptomlab.errors import InputError
from symptomlab.files import replacing

# Room for 3,000 regions by 1,000 days with 35 signals.
MAX_BYTES = 1_500_000_000
MAX_ROWS = 5_000_000
MAX_CELLS = 125_000_000

_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".tab", ".dat", ""), formats.text_chunks),
    **dict.fromkeys((".xlsx", ".xlsm"), formats.excel_chunks),
    **dict.fromkeys((".parquet", ".pq"), formats.parquet_chunks),
}

_FORMULA_START = r"\s*[=+@-]"
_HARMLESS = "|".join(
    (
        r"\s*[+-][\d.,]+(?:[eE][+-]?\d+)?%?\s*",  # a number
        r"\s*[+-][\s_.+-]*",  # a dash
        # A mention, or a number and then words, with nothing that could call a function or link.
        r"\s*(?:@\w+[:,]?|[+-][\d.,]+)(?:\s+[\w@#][^(|\[]*)?",
    )
)


def read_table(
    path: str | Path, expect: Collection[str] = (), *, keep_empty: bool = False
) -> pd.DataFrame:
    """A CSV, TSV, xlsx or Parquet file with every cell as text, and "" for an empty one.

    The index is each row's line in the file. `expect` holds column names that help to find the
    header below any titles. Empty rows are dropped, unless `keep_empty` asks for those before the
    last filled row (in Parquet, for all). A column with no name is called `Unnamed: 0` and so on.
    Typed dates become ISO text, and a typed 1.234 becomes "1.2340", which no locale can misread.
    """
    path = Path(path)
    with _reading(path):
        rows = _measure(path)
    chunks = []
    for chunk in iter_table(path, expect, rows=500_000, keep_empty=keep_empty):
        _refuse_over(path, rows * chunk.shape[1], MAX_CELLS, "cells")
        chunks.append(chunk)
    return pd.concat(chunks)


def iter_table(
    path: str | Path, expect: Collection[str] = (), rows: int = 10_000, *, keep_empty: bool = False
) -> Iterator[pd.DataFrame]:
    """What `read_table` returns, in one or more chunks of at most `rows` rows.

    Text and Parquet files may be of any size.
    """
    path = Path(path)
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(
            f"{path}: {path.suffix} files are not read. Use CSV, TSV, xlsx or Parquet."
        )
    with _reading(path):
        yield from reader(formats.Request(path, expect, rows, keep_empty))


def find_column(table: pd.DataFrame, *names: str) -> str | None:
    """The column with the first of `names` that is there, ignoring case, spaces and underscores."""
    columns = {name_key(column): column for column in reversed(table.columns)}
    for name in names:
        if name in table.columns:
            return name
        if name_key(name) in columns:
            return columns[name_key(name)]
    return None


def write_table(table: pd.DataFrame | Iterable[pd.DataFrame], path: str | Path) -> None:
    """Write a frame, or chunks of one, as UTF-8 CSV: whole, or not at all.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    if _READERS.get(Path(path).suffix.lower(), formats.text_chunks) is not formats.text_chunks:
        raise InputError(f"{path}: the output is CSV; give it a name that ends in .csv.")
    chunks = [table] if isinstance(table, pd.DataFrame) else table
    try:
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            for number, chunk in enumerate(chunks):
                safe = chunk.reset_index(drop=True)
                quote_all = False
                for name in safe.select_dtypes(["str", "object", "category"]):
                    safe[name] = _defuse(safe[name])
                    # Older Pythons leave a lone carriage return unquoted, which splits the row.
                    quote_all |= safe[name].str.contains("\r", regex=False).any()
                safe.to_csv(
                    file,
                    header=number == 0 and list(_defuse(safe.columns.to_series())),
                    index=False,
                    lineterminator="\n",
                    quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL,
                )
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from error


def _defuse(cells: pd.Series) -> pd.Series:
    text = cells.astype("str")
    return text.mask(text.str.match(_FORMULA_START) & ~text.str.fullmatch(_HARMLESS), "'" + text)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. {formats.SAVE_AS_TEXT}") from error
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error
    except pa.ArrowException as error:
        raise InputError(f"{path} cannot be read as a Parquet table ({error}).") from error


def _measure(path: Path) -> int:
    """Refuse a file that is too large before parsing it; return its rows, where cheap to count."""
    _refuse_over(path, path.stat().st_size, MAX_BYTES, "bytes")
    reader = _READERS.get(path.suffix.lower())
    rows = 0
    if reader is formats.parquet_chunks:
        about = pq.read_metadata(path)
        rows = about.num_rows
        unpacked = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
        _refuse_over(path, unpacked, MAX_BYTES, "bytes unpacked")
    elif reader is formats.text_chunks and path.is_file():
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                rows += block.count(b"\n") or block.count(b"\r")
    _refuse_over(path, rows, MAX_ROWS, "lines")
    return rows


def _refuse_over(path: Path, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise InputError(f"{path} has {amount:,} {unit}; the limit is {limit:,}. Split the file.")
