"""Delimited text, Excel and Parquet files, as chunks of text cells under their header."""

import csv
import re
import warnings
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime, time
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from symptomlab.datasets.headers import HEAD_ROWS, Row, find_header, name_key, reach
from symptomlab.errors import InputError

MAX_WORKBOOK_BYTES = 200_000_000
MAX_WORKBOOK_CELLS = 10_000_000
SAVE_AS_TEXT = "Save it as 'CSV UTF-8' or as xlsx."

# A file of one column is split at a control character that text does not use.
_MAX_LINE = 1_000_000
_NO_SEPARATOR = "\x1f"
_SEPARATORS = (_NO_SEPARATOR, ",", ";", "\t", "|")
_CHUNK_CELLS = 200_000
# 1.234 could be a thousand and more where it is text. A typed number is written 1.2340.
_LIKE_THOUSANDS = r"^(-?[1-9]\d{0,2}\.\d{3})$"

Record = tuple[int, list[str]]


@dataclass(frozen=True)
class Request:
    """The file to read and how; see `tables.iter_table`."""

    path: Path
    expect: Collection[str]
    rows: int
    keep_empty: bool


def text_chunks(request: Request) -> Iterator[pd.DataFrame]:
    """Chunks of a delimited text file, indexed by the line on which each row starts."""
    path = request.path
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = _bounded_lines(file, path)
        top = list(islice(lines, HEAD_ROWS))
        if top and "\0" in top[0]:
            raise InputError(f"{path} is not UTF-8 text. {SAVE_AS_TEXT}")
        heads = {s: list(_records(top, s, path, forgiving=True)) for s in _SEPARATORS}
        readings = {
            separator: [cells for _, cells in head]
            for separator, head in heads.items()
            if separator == _NO_SEPARATOR or any(len(cells) > 1 for _, cells in head)
        }
        header = find_header(readings, request.expect)
        if header is None:
            raise InputError(f"{path} is empty.")
        line, names = heads[header.reading][header.position]
        separator = header.reading if len(names) > 1 else _NO_SEPARATOR
        below = readings[header.reading][header.position + 1 :]
        width = max(reach(names), min(len(names), max(map(reach, below), default=0)))
        records = _records(
            chain(top[line - 1 :], lines),
            separator,
            path,
            first_line=line,
            # Tab-separated and one-column files are often written with no quoting at all.
            forgiving=separator in (_NO_SEPARATOR, "\t"),
            spaced=all(name.startswith(" ") for name in names[1:]) and len(names) > 1,
        )
        for chunk in _chunks(records, width, request):
            chunk.attrs["separator"] = separator
            yield chunk


def _bounded_lines(file: TextIO, path: Path) -> Iterator[str]:
    """The file's lines, of which one past the limit is refused without being read whole."""
    for number, line in enumerate(iter(partial(file.readline, _MAX_LINE + 1), ""), start=1):
        if len(line) > _MAX_LINE:
            raise InputError(f"{path}, line {number}: the line is over {_MAX_LINE:,} characters.")
        yield line


def _records(
    source: Iterable[str],
    separator: str,
    path: Path,
    *,
    forgiving: bool,
    first_line: int = 1,
    spaced: bool = False,
) -> Iterator[Record]:
    """Rows with their line numbers. If `forgiving`, a quote that opens no cell is a character."""
    source = iter(source)
    taken: list[str] = []
    again: deque[str] = deque()

    def lines() -> Iterator[str]:
        while text := again.popleft() if again else next(source, ""):
            taken.append(text)
            yield text

    line = first_line
    while True:
        try:
            for cells in csv.reader(
                lines(), delimiter=separator, strict=True, skipinitialspace=spaced
            ):
                yield line, cells
                line += len(taken)
                taken.clear()
            return
        except csv.Error as error:
            if not forgiving:
                raise InputError(
                    f"{path}, line {line}: a quotation mark is unclosed or out of place, or a "
                    f"cell has more than {csv.field_size_limit():,} characters."
                ) from error
            yield line, taken[0].rstrip("\r\n").split(separator)
            line += 1
            again.extendleft(reversed(taken[1:]))
            taken.clear()


def excel_chunks(request: Request) -> Iterator[pd.DataFrame]:
    """Chunks of the visible sheet that holds the table, indexed by row number."""
    path = request.path
    with ExitStack() as stack:
        try:
            with ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
            if size > MAX_WORKBOOK_BYTES:
                raise InputError(
                    f"{path} unpacks to {size:,} bytes; the limit for a workbook is "
                    f"{MAX_WORKBOOK_BYTES:,}. Save the table as CSV."
                )
            sheets = {
                sheet.title: _sheet_rows(sheet, path, stack)
                for sheet in _open_workbook(path, stack, results=False).worksheets
                if sheet.sheet_state == "visible"
            }
            heads = {title: list(islice(rows, HEAD_ROWS)) for title, rows in sheets.items()}
            header = find_header(heads, request.expect)
            if header is None:
                raise InputError(f"{path} is empty.")
            head = heads[header.reading][header.position :]
            for title, rows in heads.items():
                if title != header.reading and any(_same_names(row, head[0]) for row in rows):
                    raise InputError(
                        f"{path}: the sheets {header.reading!r} and {title!r} have the same "
                        "columns. Put the rows on one sheet, or hide the other."
                    )
            records = enumerate(chain(head, sheets[header.reading]), header.position + 1)
            yield from _chunks(records, max(map(reach, head)), request)
        except (InputError, OSError):
            raise
        except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
            raise InputError(
                f"{path} is damaged, locked with a password or not an xlsx workbook ({error})."
            ) from error


def _same_names(row: Row, other: Row) -> bool:
    return set(map(name_key, row)) - {""} == set(map(name_key, other)) - {""}


def _open_workbook(path: Path, stack: ExitStack, *, results: bool) -> Any:
    from openpyxl import load_workbook  # slow to import, and most files are not workbooks

    with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
        book = load_workbook(path, read_only=True, data_only=results, keep_links=False)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs record a wrong size, which would cut rows off
    return stack.enter_context(closing(book))


def _sheet_rows(sheet: Any, path: Path, stack: ExitStack) -> Iterator[list[str]]:
    results = None
    seen = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        seen += len(row) or 1
        if seen > MAX_WORKBOOK_CELLS:
            raise InputError(
                f"{path} has more than {MAX_WORKBOOK_CELLS:,} cells, the limit for a workbook."
            )
        if results is None and any(cell.data_type == "f" for cell in row):
            book = _open_workbook(path, stack, results=True)
            results = book[sheet.title].iter_rows(min_row=number)
        if results is not None:
            # A formula never calculated keeps its text, so that it does not pass for empty.
            row = [
                cell if result.value is None and result.data_type == "n" else result
                for cell, result in zip(row, next(results), strict=True)
            ]
        yield [_cell_text(cell) for cell in row]


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if cell.data_type != "n":
        return str(value)
    if cell.number_format.endswith("%"):
        return re.sub(_LIKE_THOUSANDS, r"\g<1>0", f"{100 * value:.15g}") + "%"
    if re.fullmatch("00+", cell.number_format) and isinstance(value, int):
        return str(value).zfill(len(cell.number_format))
    return re.sub(_LIKE_THOUSANDS, r"\g<1>0", str(value).removesuffix(".0"))


def parquet_chunks(request: Request) -> Iterator[pd.DataFrame]:
    """Chunks of a Parquet file, indexed by row number from 1."""
    with pq.ParquetFile(request.path) as file:
        stored = [n for n in file.schema_arrow.names if not n.startswith("__index_level_")]
        names = _column_names(stored, len(stored), str(request.path))
        start = 1
        for batch in file.iter_batches(request.rows, columns=stored):
            columns = [_arrow_text(column) for column in batch.columns]
            chunk = _frame(columns, names, range(start, start + len(batch)))
            start += len(batch)
            if not request.keep_empty:
                empty = chunk
                for name in names:
                    empty = empty[empty[name].str.strip() == ""]
                chunk = chunk.drop(empty.index)
            yield chunk
        if start == 1:
            yield _from_rows([], [], names)


def _arrow_text(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_nested(column.type):
        return pa.array(["" if value is None else str(value) for value in column.to_pylist()])
    text = column.cast(pa.large_string())
    if pa.types.is_timestamp(column.type):
        text = pc.replace_substring_regex(text, r" 00:00:00(\.0+)?$", "")
    elif pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        text = pc.replace_substring_regex(text, _LIKE_THOUSANDS, r"\10")
        text = pc.if_else(pc.equal(text, "nan"), None, text)
    return text.fill_null("")


def _chunks(records: Iterator[Record], width: int, request: Request) -> Iterator[pd.DataFrame]:
    """Frames of the records after the first, which is the header; at least one frame."""
    line, cells = next(records)
    names = _column_names(cells, width, f"{request.path}, line {line}")
    size = max(1, min(request.rows, _CHUNK_CELLS // width))
    lines: list[int] = []
    flat: list[str] = []
    for line, cells in _filled(records, request.keep_empty):
        if len(cells) != width:
            if reach(cells) > width:
                raise InputError(
                    f"{request.path}, line {line}: {reach(cells)} cells under a header of "
                    f"{width}. Name every column, and quote a cell that holds the separator."
                )
            cells = (cells + [""] * width)[:width]
        if len(lines) == size:
            yield _from_rows(flat, lines, names)
            lines, flat = [], []
        lines.append(line)
        flat += cells
    yield _from_rows(flat, lines, names)


def _filled(records: Iterator[Record], keep_empty: bool) -> Iterator[Record]:
    waiting: list[Record] = []
    for record in records:
        if any(map(str.strip, record[1])):
            if waiting:
                yield from waiting
                waiting.clear()
            yield record
        elif keep_empty:
            waiting.append(record)


def _column_names(cells: Row, width: int, place: str) -> list[str]:
    padded = [*cells, *[""] * width][:width]
    names = [cell.strip() or f"Unnamed: {n}" for n, cell in enumerate(padded)]
    for name, times in Counter(names).items():
        if times > 1:
            raise InputError(f"{place}: {times} columns are named {name!r}. Rename or remove one.")
    return names


def _from_rows(flat: list[str], lines: list[int], names: list[str]) -> pd.DataFrame:
    cells = pa.array(flat, pa.large_string())
    width = len(names)
    return _frame([cells.take(np.arange(n, len(flat), width)) for n in range(width)], names, lines)


def _frame(columns: list[pa.Array], names: list[str], lines: Iterable[int]) -> pd.DataFrame:
    arrays = {n: pd.array(column, dtype="str") for n, column in zip(names, columns, strict=True)}
    return pd.DataFrame(arrays, index=pd.Index(np.fromiter(lines, int)), copy=False)
