"""Read JSON and JSONL as records."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TextIO

from jurybox.errors import JuryboxError
from jurybox.files.limits import MAX_CELLS, MAX_DEPTH, check_size, check_size_with_empty, too_deep
from jurybox.text import WrittenNumber

# Outside strings, every value but the first follows a comma or an opening bracket.
_TOO_MANY_VALUES = re.compile(rf'(?:(?:[^",\[{{]++|"(?:[^"\\]++|\\.)*+")*+[,\[{{]){{{MAX_CELLS + 1}}}+', re.DOTALL)
_CONTAINERS = (dict, list, tuple)
# Python and pandas write a missing number as NaN.
DECODER = json.JSONDecoder(strict=False, parse_float=WrittenNumber, parse_constant=lambda _: None)


def read_records(file: TextIO, name: str, is_jsonl: bool) -> Iterable[tuple[str, Any]]:
    """Each record with its place. People use either suffix for both forms, so a clear start overrules `is_jsonl`."""
    ends = _ends(file)
    file.seek(0)
    if ends in ([], ["{}", "{}"]) or (is_jsonl and not ends[0].startswith("[")):
        return _by_line(file, name)
    return ((f"item {number}", record) for number, record in enumerate(rows_in(file.read(), name), start=1))


def _ends(lines: Iterable[str]) -> list[str]:
    return [line[0] + line[-1] for line in islice(filter(None, map(str.strip, lines)), 2)]


def starts_as_lines(lines: Iterable[str]) -> bool:
    ends = _ends(lines)
    return len(ends) == 2 and ends[0] == "{}"


def rows_in(text: str, name: str, is_whole: Callable[[Any], bool] | None = None) -> list[Any]:
    """The rows of one JSON document. With `is_whole`, the document may also be a single row."""
    value = parse_json(text, name, 0)
    if is_whole and isinstance(value, dict) and (is_whole(value) or not _wraps_rows(value)):
        return [value]
    if isinstance(value, dict):  # A wrapper such as {"cases": [...]}.
        lists = [inner for inner in value.values() if isinstance(inner, list)]
        if len(lists) == 1:
            value = lists[0]
        elif _are_columns(lists) and len(lists) == len(value):
            value = [dict(zip(value, cells, strict=True)) for cells in zip(*lists, strict=True)]
    if not isinstance(value, list):
        raise JuryboxError(f"{name} must hold a list of objects, one for each row.")
    check_size(name, len(value), count_values(value, name))
    return value


def _wraps_rows(value: dict[str, Any]) -> bool:
    """A row may have a list too, such as its messages."""
    return "messages" not in value and (
        all(isinstance(each, list) for each in value.values())
        or any(isinstance(value.get(name), list) for name in ("data", "cases", "rows", "items", "records"))
    )


def _are_columns(lists: list[list[Any]]) -> bool:
    """Ragas and Hugging Face's datasets write a table as an object with a list for each column."""
    return len(set(map(len, lists))) == 1 and not any(isinstance(cell, dict) for cell in lists[0])


def _by_line(lines: Iterable[str], name: str) -> Iterator[tuple[str, Any]]:
    rows = values = 0
    for before, line in enumerate(lines):
        check_size_with_empty(name, before + 1, 0)
        if line.isspace():
            continue
        record = parse_json(line.rstrip(), name, before)
        rows, values = rows + 1, values + count_values(record, name)
        check_size(name, rows, values)
        yield f"line {before + 1}", record


def count_values(value: Any, name: str) -> int:
    """Count the values nested in a JSON value. Too deep a nesting is refused here."""
    level, total = [value], 0
    for _ in range(MAX_DEPTH + 1):
        inner = [each.values() if isinstance(each, dict) else each for each in level if isinstance(each, _CONTAINERS)]
        if not inner:
            return total
        level = list(chain.from_iterable(inner))
        total += len(level)
    raise too_deep(name)


def parse_json(text: str, name: str, lines_before: int) -> Any:
    if len(text) > MAX_CELLS and _TOO_MANY_VALUES.match(text):
        raise JuryboxError(f"{name} is over the limit of {MAX_CELLS:,} cells. Split it into smaller files.")
    try:
        return DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise JuryboxError(
            f"{name}, line {lines_before + error.lineno} is not valid JSON: {error.msg}. "
            "JSON has double quotes, and no comments or comma after the last item."
        ) from error
    except ValueError as error:
        raise JuryboxError(f"{name} holds too long a number to read. Put it in quotes.") from error
