"""Read a table from CSV, TSV, XLSX, JSON or JSONL, as people save them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any, TextIO

from jurybox.errors import JuryboxError
from jurybox.files.decoding import MAX_FILE_BYTES, normalise_text, normalise_value, open_text
from jurybox.files.json_records import read_records
from jurybox.files.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, SizeCounter, check_limit, resource_errors
from jurybox.files.office.long_cells import is_later_part, joined
from jurybox.files.spool import Spool
from jurybox.files.writing import unescape_formula
from jurybox.text import fold, shorten

_HEADER_WITHIN = 30
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (*_JSON_SUFFIXES, ".xlsx", ".csv", ".tsv", ".txt")
_SEPARATORS = ",;\t|"
_CODE_FENCE = re.compile(r"```\w*[ \t]*(\r?\n.*)```\s*", re.DOTALL)

_Lines = Iterable[tuple[int, list[str]]]
IsHeader = Callable[[set[str]], bool]


class NoHeader(JuryboxError):
    """The file lacks the columns that were asked for."""


@dataclass(frozen=True)
class FileRow:
    place: str
    """Where a person finds it, such as "row 7"."""
    cells: dict[str, Any]
    """By column key. Text from a sheet, any value from JSON. Blank cells are left out."""


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, str]
    """Each column's key, with its name as written."""
    rows: Sequence[FileRow]
    with_nulls: frozenset[str] = frozenset()
    """The keys of the columns that hold JSON's null somewhere."""
    is_sheet: bool = True
    """Whether every cell was saved as text, lists and objects too."""


@lru_cache(maxsize=1_024)
def column_key(name: str) -> str:
    """The form in which column names are compared."""
    return fold(re.sub(r"[_\-]", " ", name))


def read_table(path: Path, is_header: IsHeader, needs: str, as_shown: bool = False) -> Table:
    """Read the table whose column keys satisfy `is_header`. `needs` says what is missing when none do.

    With `as_shown`, a workbook's numbers and dates come as it displays them.
    """
    suffix = path.suffix.lower()
    with resource_errors(path.name):
        if suffix in _JSON_SUFFIXES:
            with _open(path) as file:
                return _from_json(file, path, is_header, needs)
        if suffix == ".xlsx":
            return _with_whole_texts(_workbook(path, is_header, needs, as_shown))
        if suffix in (".csv", ".tsv", ".txt"):
            with _open(path) as file:
                return _with_whole_texts(_delimited(file, path, is_header, needs))
    raise JuryboxError(
        f"{path.name} is not a kind of table that can be read. Save it as CSV, TSV, XLSX, JSON or JSONL."
    )


def _with_whole_texts(table: Table) -> Table:
    if not any(is_later_part(key, table.columns) for key in table.columns):
        return table
    rows = Spool(FileRow(row.place, joined(row.cells)) for row in table.rows)
    left = {key for row in rows for key in row.cells}
    columns = {key: name for key, name in table.columns.items() if key in left or not is_later_part(key, table.columns)}
    return Table(table.name, columns, rows)


def _delimited(file: TextIO, path: Path, is_header: IsHeader, needs: str) -> Table:
    separator, header = _separator_and_header(file, path, is_header, needs)
    return _table_below_header(path.name, header, _split(file, separator, path.name, True, SizeCounter(path.name)))


def delimited_records(
    file: TextIO, path: Path, is_header: IsHeader, needs: str
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place, and its cells by their columns' names as written. The file may be of any length."""
    separator, header = _separator_and_header(file, path, is_header, needs)
    columns = _columns(path.name, header[1])
    for row in _rows_below_header(path.name, header, _split(file, separator, path.name, strict=True)):
        yield row.place, {columns[key]: cell for key, cell in row.cells.items()}


def _separator_and_header(
    file: TextIO, path: Path, is_header: IsHeader, needs: str
) -> tuple[str, tuple[int, list[str]]]:
    csv.field_size_limit(MAX_FILE_BYTES)
    usual = "\t" if path.suffix.lower() == ".tsv" else ","
    headers = {
        separator: header
        for separator in dict.fromkeys(usual + _SEPARATORS)
        if (header := _find_header(_split(file, separator, path.name, strict=False), is_header))
    }
    if not headers:
        file.seek(0)
        raise _no_header(path.name, needs, re.split(f"[{_SEPARATORS}]", file.read(10_000).strip().partition("\n")[0]))
    separator = max(headers, key=lambda each: len(headers[each][1]))
    return separator, headers[separator]


def _open(path: Path) -> TextIO:
    file = open_text(path)
    is_fenced = file.read(3) == "```"  # The table was copied from a chat.
    file.seek(0)
    if not is_fenced:
        return file
    with file:
        text = file.read()
    return io.StringIO(fenced[1] if (fenced := _CODE_FENCE.fullmatch(text)) else text, newline="")


def _split(
    file: TextIO, separator: str, name: str, strict: bool, counter: SizeCounter | None = None
) -> Iterator[tuple[int, list[str]]]:
    """Each row's number and cells. Without `strict`, the separator is only being tried."""

    def lines() -> Iterator[str]:
        file.seek(0)
        for line in file:
            if len(line) > MAX_CELLS:  # The CSV reader would build the whole row before it could be counted.
                check_limit(name, line.count(separator), MAX_CELLS, "cells")
            yield line

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=strict)
    number = 0
    try:
        for number, cells in enumerate(reader, start=1):
            cells = cells if any(cells) else []
            if counter:
                counter.add(cells)
            yield number, [cell and normalise_text(unescape_formula(cell)) for cell in cells[:MAX_COLUMNS]]
    except csv.Error as error:
        raise JuryboxError(
            f"{name}, row {number + 1}: a quotation mark opens a cell but does not close it. "
            'Put the whole cell in quotes, and double any quote inside it ("").'
        ) from error


def _workbook(path: Path, is_header: IsHeader, needs: str, as_shown: bool) -> Table:
    from jurybox.files.office.merged_cells import unmerged
    from jurybox.files.office.workbooks import read_sheets

    sheets = read_sheets(path, as_shown)
    found = {name: header for name, (lines, _) in sheets.items() if (header := _find_header(lines, is_header))}
    if not found:
        first = next((cells for lines, _ in sheets.values() for _, cells in lines if any(cells)), [])
        raise _no_header(path.name, needs, first)
    if len(found) > 1:
        raise JuryboxError(
            f"{path.name} has several sheets that fit: {', '.join(found)}. Keep one, or hide the others."
        )
    ((name, header),) = found.items()
    return _table_below_header(path.name, *unmerged(path.name, header, *sheets[name]))


def _find_header(lines: _Lines, is_header: IsHeader) -> tuple[int, list[str]] | None:
    """Find the first row that fits. A row with one cell is taken for a title if a wider header follows it."""
    top = [
        (number, cells) for number, cells in takewhile(lambda line: line[0] <= 2 * _HEADER_WITHIN, lines) if any(cells)
    ]
    widths = {number: sum(map(bool, cells)) for number, cells in top}
    # A row straight under one that is as wide is data, though a cell of it may read "question".
    first = (line for line in top if line[0] <= _HEADER_WITHIN and widths.get(line[0] - 1, 0) < max(widths[line[0]], 2))
    fitting = [line for line in first if is_header(set(map(column_key, line[1])))]

    def heads_wide_rows(number: int, names: list[str]) -> bool:
        below = [len(cells) > 1 for later, cells in top if later > number]
        return sum(map(bool, names)) > 1 and (number == top[0][0] or 2 * sum(below) > len(below))

    lone = (line for line in fitting if sum(map(bool, line[1])) == 1)
    return next((line for line in fitting if heads_wide_rows(*line)), None) or next(
        lone, fitting[0] if fitting else None
    )


def _table_below_header(name: str, header: tuple[int, list[str]], lines: _Lines) -> Table:
    return Table(name, _columns(name, header[1]), Spool(_rows_below_header(name, header, lines)))


def _rows_below_header(name: str, header: tuple[int, list[str]], lines: _Lines) -> Iterator[FileRow]:
    top, names = header
    keys = [column_key(column) for column in names]
    for number, cells in lines:
        if number <= top or (len(cells) > 1 and cells == names):  # Joined files repeat the header.
            continue
        if "".join(cells[len(keys) :]).strip():
            raise JuryboxError(
                f"{name}, row {number} has {len(cells)} cells but the header has {len(keys)}. "
                "Put quotes around any text that holds the separator."
            )
        if values := {key: cell.strip() for key, cell in zip(keys, cells, strict=False) if key and cell.strip()}:
            yield FileRow(f"row {number}", values)


def _columns(name: str, names: Iterable[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for column in names:
        key = column_key(column)
        if key in columns:
            raise JuryboxError(f"{name} has two columns named `{column.strip()}`. Rename or remove one.")
        if key:
            columns[key] = column.strip()
    return columns


def _from_json(file: TextIO, path: Path, is_header: IsHeader, needs: str) -> Table:
    table = table_of(path.name, read_records(file, path.name, is_jsonl=path.suffix.lower() != ".json"))
    if not is_header(set(table.columns)):
        raise _no_header(path.name, needs, list(table.columns.values()))
    return table


def table_of(name: str, records: Iterable[tuple[str, Any]]) -> Table:
    """Take each row's place and its JSON object."""
    columns: dict[str, str] = {}
    rows = Spool[FileRow]()
    names: Iterable[str] = ()
    with_nulls: set[str] = set()
    for place, record in records:
        if not isinstance(record, dict):
            raise JuryboxError(f'{name}, {place} must be an object, such as {{"input": "..."}}.')
        if record.keys() != names:
            names = record.keys()
            columns |= _columns(name, map(normalise_text, names))
            check_limit(name, len(columns), MAX_COLUMNS, "columns")
        values = {
            column_key(key): normalise_text(value).strip() if isinstance(value, str) else normalise_value(value)
            for key, value in record.items()
        }
        with_nulls.update(key for key, value in values.items() if value is None)
        if cells := {key: value for key, value in values.items() if key and value not in (None, "")}:
            rows.append(FileRow(place, cells))
            check_limit(name, len(rows), MAX_ROWS, "rows")
    return Table(name, columns, rows, frozenset(with_nulls), is_sheet=False)


def _no_header(name: str, needs: str, first: list[str]) -> NoHeader:
    seen = ", ".join(cell.strip() for cell in first if cell.strip())
    return NoHeader(f"{name} needs {needs}. " + (f"It starts with: {shorten(seen, 200)}" if seen else "It is empty."))
