"""Find the files that a name stands for, and stream their records, whatever they are packed in."""

import glob
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, Literal, TextIO, cast

from jurybox.errors import JuryboxError
from jurybox.files.decoding import MAX_FILE_BYTES, MEGABYTE, open_text
from jurybox.files.json_records import parse_json, rows_in, starts_as_lines
from jurybox.files.logs.inspect_zip import eval_parts, is_eval
from jurybox.files.parquet import reading_parquet
from jurybox.files.python_values import json_value
from jurybox.files.tables import IsHeader, delimited_records, read_table

SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".parquet", ".gz", ".log", ".eval")
"""Those of a folder's files that are read. A rotated file, such as `app.log.1`, counts too."""
Container = Literal["gzip", "parquet", "zip", "eval", "text"]
_MAGIC: dict[bytes, Container] = {b"\x1f\x8b": "gzip", b"PAR1": "parquet", b"PK\x03\x04": "zip"}
_LONGEST_LINE = 50 * MEGABYTE
_ROWS_AT_ONCE = 200


@dataclass(frozen=True)
class Record:
    """A row, a span or a whole document, as its file has it."""

    file: str
    place: str
    value: Any
    problem: str = ""
    """Why it cannot be used, as a whole sentence that names its place."""
    from_sheet: bool = False
    reachable: Mapping[str, Any] | None = None
    """Further fields that `columns` can reach, and that are no tags by themselves."""
    note: str = ""
    """What the user should know about its file."""

    @property
    def where(self) -> str:
        return f"{self.file}, {self.place}"


def files_of(path: Path) -> list[Path]:
    """The file itself, a folder's files, or those that match a pattern such as `logs/*.jsonl`."""
    if not (search := _search(path)):
        return [path]
    found = [each for each in search[0].glob(search[1]) if each.is_file() and is_among(each, path)]
    if not found:
        raise JuryboxError(f"There is no file of cases or logs {'in' if path.is_dir() else 'that matches'} {path}.")
    return sorted(found)


def is_among(file: Path, path: Path) -> bool:
    """Whether a file at that place would be one of the folder's or the pattern's, even if it is not there yet."""
    if not (search := _search(path)) or not file.is_relative_to(search[0]):
        return False
    parts, pattern = file.relative_to(search[0]).parts, Path(search[1]).parts
    is_readable = not path.is_dir() or not set(SUFFIXES).isdisjoint(map(str.lower, file.suffixes))
    is_hidden = any(_is_hidden(part) and part not in pattern for part in parts)
    return is_readable and not is_hidden and _matches(parts, pattern)


def _search(path: Path) -> tuple[Path, str] | None:
    """Where to look, and for what. None for a single file."""
    if path.is_dir():
        return path, "**/*"
    if path.exists() or not glob.has_magic(str(path)):
        return None
    # The folders that exist are taken as they are, since a name such as `[2027] logs` is also a pattern.
    root = next(each for each in path.parents if each.is_dir())
    # pathlib takes `**` only as a whole name, and finds no files with one at the end.
    pattern = re.sub(r"(?<=[^/\\*])\*{2,}|\*{2,}(?=[^/\\])", "*", str(path.relative_to(root)))
    return root, f"{pattern}/*" if path.name == "**" else pattern


def _matches(parts: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    if not (parts and pattern):
        return parts == pattern
    if pattern[0] == "**":
        return any(_matches(parts[at:], pattern[1:]) for at in range(len(parts)))
    return fnmatch(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])


def _is_hidden(name: str) -> bool:
    """Spark leaves `_SUCCESS` beside its files, and Excel `~$cases.xlsx`."""
    return name.startswith((".", "_", "~$"))


def container_of(path: Path) -> Container:
    try:
        with path.open("rb") as file:
            head = file.read(4)
    except OSError as error:
        raise JuryboxError(f"Cannot read {path}: {error.strerror}.") from error
    found: Container = next((kind for magic, kind in _MAGIC.items() if head.startswith(magic)), "text")
    return "eval" if found == "zip" and is_eval(path) else found


def records_of(path: Path, is_header: IsHeader, needs: str, is_whole: Callable[[Any], bool]) -> Iterator[Record]:
    """`is_whole` tells a JSON document that is one record from one that only wraps a list of rows."""
    container, name = container_of(path), path.name
    if container == "parquet":
        yield from _parquet_records(path)
    elif container == "eval":
        yield from (Record(name, place, value) for place, value in eval_parts(path))
    elif container == "zip":
        table = read_table(path, is_header, needs, as_shown=True)
        for row in table.rows:
            yield Record(name, row.place, {table.columns[key]: cell for key, cell in row.cells.items()}, "", True)
    else:
        with _open(path, container) as file:
            opening = file.read(1_000).lstrip()
            file.seek(0)
            if opening.startswith(("[", "{")):
                yield from _json_records(file, name, is_whole)
            elif opening:
                rows = delimited_records(file, Path(name.removesuffix(".gz")), is_header, needs)
                yield from (Record(name, place, cells, from_sheet=True) for place, cells in rows)


@contextmanager
def _open(path: Path, container: Container) -> Iterator[TextIO]:
    """A file that is packed, or too large to be held in memory, must be in UTF-8."""
    try:
        if container == "text" and path.stat().st_size <= MAX_FILE_BYTES:
            file = open_text(path)
        else:
            packed = cast(IO[bytes], gzip.open(path) if container == "gzip" else path.open("rb"))  # noqa: SIM115
            file = io.TextIOWrapper(packed, "utf-8-sig", newline="")
        with file:
            yield file
    except UnicodeDecodeError:
        raise JuryboxError(f"{path.name} does not hold text in UTF-8. Save it as UTF-8.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise JuryboxError(f"{path.name} is cut short or damaged: {error}.") from None


def _json_records(file: TextIO, name: str, is_whole: Callable[[Any], bool]) -> Iterator[Record]:
    lines = iter(partial(file.readline, _LONGEST_LINE), "")
    is_by_line = starts_as_lines(lines)
    file.seek(0)
    if not is_by_line:
        text = "".join(islice(iter(partial(file.read, MEGABYTE), ""), MAX_FILE_BYTES // MEGABYTE + 1))
        if len(text) > MAX_FILE_BYTES:
            raise JuryboxError(
                f"{name} is one JSON document of over {MAX_FILE_BYTES // MEGABYTE} MB. Save it with a record a line."
            )
        rows = rows_in(text, name, is_whole)
        yield from (Record(name, f"item {number}", value) for number, value in enumerate(rows, start=1))
        return
    for before, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), "")):
        if len(line) == _LONGEST_LINE:
            raise JuryboxError(f"{name}, line {before + 1} is over the limit of {_LONGEST_LINE // MEGABYTE} MB.")
        try:
            value, problem = None if line.isspace() else parse_json(line.rstrip(), name, before), ""
        except JuryboxError as error:  # The last line of a log that is being written is often cut short.
            value, problem = None, str(error)
        if not line.isspace():
            yield Record(name, f"line {before + 1}", value, problem)


def _parquet_records(path: Path) -> Iterator[Record]:
    with reading_parquet(path) as parquet, parquet.ParquetFile(path, buffer_size=MEGABYTE, pre_buffer=False) as file:
        batches = file.iter_batches(_ROWS_AT_ONCE, use_threads=False)
        rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="lossy"))
        for number, row in enumerate(rows, start=1):
            yield Record(path.name, f"row {number}", json_value(row))
