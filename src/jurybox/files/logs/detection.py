"""Tell from a file's first record whether it holds traces, another tool's results or plain rows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from jurybox.errors import JuryboxError
from jurybox.files.layouts.recognise import NEEDS_INPUT, could_hold_inputs
from jurybox.files.limits import resource_errors
from jurybox.files.logs import copies
from jurybox.files.logs.formats import LogFormat, format_of
from jurybox.files.logs.paths import ColumnPaths
from jurybox.files.logs.results import SCORES
from jurybox.files.logs.rotation import records_as_listed
from jurybox.files.logs.sources import Record, container_of, files_of, records_of
from jurybox.files.reading import Reading
from jurybox.files.tables import SUFFIXES, column_key


@dataclass(frozen=True)
class Detected:
    has_records: bool = False
    format: LogFormat | None = None
    has_scores: bool = False
    copy_header: dict[str, Any] | None = None
    """The first line of a copy that Jurybox wrote."""


def detect(path: Path) -> Detected:
    """Of a folder or a pattern, the first file decides."""
    file = files_of(path)[0]
    try:
        state = file.stat()
    except OSError:  # Its reader says why.
        return Detected()
    return _detect(file.absolute(), (state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns))


@lru_cache(maxsize=256)  # A run asks many times, and one record of a JSON document or a workbook takes reading it all.
def _detect(file: Path, state: object) -> Detected:
    # The reader of plain tables knows more forms, and says what is wrong.
    with suppress(JuryboxError), resource_errors(file.name):
        if first := next(log_records([file], ColumnPaths({})), None):
            value, found = first.value, format_of(first.value)
            has_scores = found.is_results if found else isinstance(value, dict) and SCORES in map(column_key, value)
            return Detected(True, found, has_scores, value if copies.is_header(value) else None)
    return Detected()


def holds_traces(path: Path) -> bool:
    found = detect(path).format
    return bool(found and found.is_traces)


def holds_results(path: Path) -> bool:
    """Whether its answers come with scores."""
    return detect(path).has_scores


def is_log(path: Path, reading: Reading) -> bool:
    """Whether it takes more than reading one plain table."""
    if reading.columns or reading.selects or files_of(path) != [path]:
        return True
    container = container_of(path)
    if container != "text":
        return container != "zip"
    found = detect(path)
    return bool(found.format) or (found.has_records and path.suffix.lower() not in SUFFIXES)


def log_records(paths: Sequence[Path], columns: ColumnPaths) -> Iterator[Record]:
    """The files' records as they are written. A sheet's header may be that of cases, of `columns` or of a format."""

    def is_header(keys: set[str]) -> bool:
        return could_hold_inputs(keys) or columns.is_header(keys) or bool(format_of(dict.fromkeys(keys)))

    def read(file: Path) -> Iterator[Record]:
        return records_of(file, is_header, NEEDS_INPUT, lambda value: bool(format_of(value)))

    return records_as_listed(paths, read)
