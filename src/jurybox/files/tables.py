"""Read a table from CSV, TSV, XLSX, JSON or JSONL, as people save them."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from jurybox.errors import JuryboxError
from jurybox.files.decoding import MAX_FILE_BYTES, read_text
from jurybox.text import fold, shorten

MAX_ROWS = 1_000_000
_HEADER_WITHIN = 30
_SEPARATORS = ",;\t|"
_GUARDED = re.compile(r"'+[=+\-@\t\r]")

_Lines = Iterable[tuple[int, list[str]]]
IsHeader = Callable[[set[str]], bool]


class NoHeader(JuryboxError):
    """The file lacks the columns that were asked for."""


@dataclass(frozen=True)
class Row:
    place: str
    """Where a person finds it, such as "row 7"."""
    cells: dict[str, Any]
    """By column key. Text from a sheet, any value from JSON. Blank cells are left out."""


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, str]
    """Each column's key, with its name as written."""
    rows: list[Row]


def column_key(name: str) -> str:
    """The form in which column names are compared."""
    return fold(re.sub(r"[_\-]", " ", name))


def read_table(path: Path, is_header: IsHeader, needs: str, as_shown: bool = False) -> Table:
    """Read the table whose column keys satisfy `is_header`. `needs` says what is missing when none do.

    With `as_shown`, a workbook's numbers and dates come as it displays them.
    """
    suffix = path.suffix.lower()
    if suffix in (".json", ".jsonl", ".ndjson"):
        text = read_text(path)
        table = _from_records(path.name, _json(text, path.name) if suffix == ".json" else _json_lines(text, path.name))
        if not is_header(set(table.columns)):
            raise _no_header(path.name, needs, list(table.columns.values()))
        return table
    if suffix == ".xlsx":
        return _workbook(path, is_header, needs, as_shown)
    if suffix in (".csv", ".tsv", ".txt"):
        return _delimited(path, is_header, needs)
    raise JuryboxError(
        f"{path.name} is not a kind of table that can be read. Save it as CSV, TSV, XLSX, JSON or JSONL."
    )


def _delimited(path: Path, is_header: IsHeader, needs: str) -> Table:
    text = read_text(path)
    csv.field_size_limit(MAX_FILE_BYTES)
    usual = "\t" if path.suffix.lower() == ".tsv" else ","
    headers = {mark: _find_header(_split(text, mark, strict=False), is_header) for mark in usual + _SEPARATORS}
    found = {mark: header for mark, header in headers.items() if header}
    if not found:
        raise _no_header(path.name, needs, re.split(f"[{_SEPARATORS}]", text.strip().partition("\n")[0]))
    separator = max(found, key=lambda mark: len(found[mark][1]))
    return _below(path.name, found[separator], _split(text, separator, strict=True, name=path.name))


def _split(text: str, separator: str, strict: bool, name: str = "") -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    number = 0
    try:
        for number, cells in enumerate(reader, start=1):
            yield number, [cell[1:] if _GUARDED.match(cell) else cell for cell in cells]
    except csv.Error as error:
        raise JuryboxError(
            f"{name}, row {number + 1}: a quotation mark opens a cell but does not close it. "
            'Put the whole cell in quotes, and double any quote inside it ("").'
        ) from error


def _workbook(path: Path, is_header: IsHeader, needs: str, as_shown: bool) -> Table:
    from jurybox.files.workbooks import read_sheets

    sheets = {name: list(enumerate(rows, start=1)) for name, rows in read_sheets(path, as_shown).items()}
    found = {name: header for name, lines in sheets.items() if (header := _find_header(lines, is_header))}
    if not found:
        first = next((cells for lines in sheets.values() for _, cells in lines if any(cells)), [])
        raise _no_header(path.name, needs, first)
    if len(found) > 1:
        raise JuryboxError(
            f"{path.name} has several sheets that fit: {', '.join(found)}. Keep one, or hide the others."
        )
    ((name, header),) = found.items()
    return _below(path.name, header, sheets[name])


def _find_header(lines: _Lines, is_header: IsHeader) -> tuple[int, list[str]] | None:
    """The first row that fits. A lone cell is a title if a wider row below it fits too, and heads wide rows."""
    top = [(number, cells) for number, cells in islice(lines, 2 * _HEADER_WITHIN) if any(cells)]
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


def _below(name: str, header: tuple[int, list[str]], lines: _Lines) -> Table:
    top, names = header
    keys = [column_key(column) for column in names]
    columns = _columns(name, names)
    rows: list[Row] = []
    for number, cells in lines:
        if number <= top or (len(cells) > 1 and cells == names):  # Joined files repeat the header.
            continue
        if any(cell.strip() for cell in cells[len(keys) :]):
            raise JuryboxError(
                f"{name}, row {number} has {len(cells)} cells but the header has {len(keys)}. "
                "Put quotes around any text that holds the separator."
            )
        if values := {key: cell.strip() for key, cell in zip(keys, cells, strict=False) if key and cell.strip()}:
            _add(rows, Row(f"row {number}", values), name)
    return Table(name, columns, rows)


def _columns(name: str, names: Iterable[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for column in names:
        key = column_key(column)
        if key in columns:
            raise JuryboxError(f"{name} has two columns named `{column.strip()}`. Rename or remove one.")
        if key:
            columns[key] = column.strip()
    return columns


def _json(text: str, name: str) -> Iterator[tuple[str, Any]]:
    value = _parse(text, name, 0)
    if isinstance(value, dict):  # A wrapper such as {"cases": [...]}.
        lists = [inner for inner in value.values() if isinstance(inner, list)]
        value = lists[0] if len(lists) == 1 else value
    if not isinstance(value, list):
        raise JuryboxError(f"{name} must hold a list of objects, one for each row.")
    return ((f"item {number}", record) for number, record in enumerate(value, start=1))


def _json_lines(text: str, name: str) -> Iterator[tuple[str, Any]]:
    lines = enumerate(text.split("\n"))
    return ((f"line {before + 1}", _parse(line, name, before)) for before, line in lines if line.strip())


def _parse(text: str, name: str, lines_before: int) -> Any:
    try:
        # Python and pandas write a missing number as NaN.
        return json.loads(text, strict=False, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        raise JuryboxError(f"{name}, line {lines_before + error.lineno} is not valid JSON: {error.msg}.") from error
    except (RecursionError, ValueError) as error:
        raise JuryboxError(f"{name} is nested too deeply, or holds too long a number, to read.") from error


def _from_records(name: str, records: Iterable[tuple[str, Any]]) -> Table:
    columns: dict[str, str] = {}
    rows: list[Row] = []
    for place, record in records:
        if not isinstance(record, dict):
            raise JuryboxError(f'{name}, {place} must be an object, such as {{"input": "..."}}.')
        named = _columns(name, record)
        columns |= named
        values = {column_key(key): value.strip() if isinstance(value, str) else value for key, value in record.items()}
        if cells := {key: value for key, value in values.items() if key and value not in (None, "")}:
            _add(rows, Row(place, cells), name)
    return Table(name, columns, rows)


def _add(rows: list[Row], row: Row, name: str) -> None:
    if len(rows) >= MAX_ROWS:
        raise JuryboxError(f"{name} is over the limit of {MAX_ROWS:,} rows. Split it, or draw a sample.")
    rows.append(row)


def _no_header(name: str, needs: str, first: list[str]) -> NoHeader:
    seen = ", ".join(cell.strip() for cell in first if cell.strip())
    return NoHeader(f"{name} needs {needs}. " + (f"It starts with: {shorten(seen, 200)}" if seen else "It is empty."))
