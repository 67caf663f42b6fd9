"""Fill columns from a record's nested fields, by the JMESPath expressions under `columns`."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from jurybox.errors import JuryboxError
from jurybox.files.json_records import DECODER
from jurybox.files.layouts.cells import is_filled
from jurybox.files.layouts.columns import field_of, plain_name
from jurybox.files.logs.sources import Record
from jurybox.files.tables import column_key
from jurybox.text import shorten


class ColumnPaths:
    def __init__(self, columns: Mapping[str, str]) -> None:
        self._columns = columns
        self._replaced = {field_of(name) or plain_name(name) for name in columns}
        self.gives_inputs = not self._replaced.isdisjoint(("input", "messages"))
        self._words = {word for path in columns.values() for word in re.findall(r"\w+", path)}
        self._unfilled = dict.fromkeys(columns)
        self._fields: dict[str, None] = {}

    def is_header(self, keys: set[str]) -> bool:
        return not keys.isdisjoint(map(column_key, [*self._words, *self._columns.values()]))

    def apply(self, record: Record) -> Record:
        """The fields that a path starts from give way to its column. The other fields stay, as do all of a trace's."""
        if not self._columns or record.problem:
            return replace(record, reachable=None) if record.reachable else record
        cells = {**(record.reachable or {}), **record.value}
        whole = {name: _unpacked(cell) if name in self._words else cell for name, cell in cells.items()}
        found = {name: self._value(path, whole, cells) for name, path in self._columns.items()}
        if self._unfilled:
            self._unfilled = {name: None for name in self._unfilled if not is_filled(found[name])}
            self._fields |= dict.fromkeys(whole if len(self._fields) < 100 else ())
        others = {
            name: whole[name]
            for name in record.value
            if (field_of(name) or plain_name(name)) not in self._replaced
            and (record.reachable or not self._is_start(name, whole[name]))
        }
        return replace(record, value=others | found, reachable=None)

    def _is_start(self, name: str, cell: Any) -> bool:
        return name in self._columns.values() or (name in self._words and isinstance(cell, list | dict))

    def _value(self, path: str, whole: dict[str, Any], cells: dict[str, Any]) -> Any:
        """A field's own name serves as it is, even with a space or a dot in it."""
        if path in whole:
            return cells[path]
        try:
            return jmespath.search(path, whole)
        except JMESPathError:  # Such as a function that is given a null, or a name that only other rows have.
            return None

    def check(self, source: str) -> None:
        """Call it after the last record."""
        if self._fields and (name := next(iter(self._unfilled), None)):
            raise JuryboxError(
                f"No row of {source} has anything at `{self._columns[name]}`, which `columns` gives for `{name}`. "
                f"The rows have: {shorten(', '.join(self._fields), 200)}"
            )


def _unpacked(cell: Any) -> Any:
    """Sheets and many logs hold an object as JSON text."""
    if isinstance(cell, str) and cell.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return DECODER.decode(cell)
    return cell
