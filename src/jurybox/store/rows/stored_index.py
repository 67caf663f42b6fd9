"""Keep a copy of a large run's index in the store, so that another process need not read every row.

The copy is a `Reading`, and is checked against the rows as any other is. It can be thrown away at any time.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import fields
from itertools import repeat
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, delete, select

from jurybox.errors import Cause
from jurybox.records import Failure, VerdictSummary
from jurybox.stats.categorical import Categorical
from jurybox.store import tables
from jurybox.store.database import Database, insert_new, lock_texts
from jurybox.store.rows.changes import Changes
from jurybox.store.rows.reading import Bookmark, Reading
from jurybox.store.rows.run_index import Entry, RunIndex, Verdicts
from jurybox.store.rows.totals import Totals
from jurybox.store.runs import Run, count_cases
from jurybox.text import digest

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_VERSION = 1
"""Raise it when the same rows would be read into other values. A change of fields is noticed without that."""
_FIELDS = [each.name for each in fields(Entry)]
_COMPRESSION: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}


def stored_reading(connection: Connection, run: Run) -> Reading | None:
    """It may be out of date. None if there is none, or it is damaged, or it has another `_version`."""
    data = connection.scalar(select(tables.stored_indexes.c.data).filter_by(run_id=run.id, version=_version(run)))
    try:
        return _decoded(_unpacked(data), run) if data else None
    except zstd.ZstdError:
        return None


def store_reading(database: Database, project_id: int, reading: Reading) -> None:
    run, data = reading.run_index.run, b"".join(map(_packed, _encoded(reading)))
    with database.writing() as connection:
        # It holds tags and the start of each answer, so it must not be stored if a `delete` has come since the reading.
        lock_texts(connection, project_id)
        is_there = connection.scalar(select(tables.runs.c.id).filter_by(id=run.id, project_id=project_id))
        if is_there and count_cases(connection, run) == reading.cases:
            connection.execute(delete(tables.stored_indexes).filter_by(run_id=run.id))
            row = {"run_id": run.id, "version": _version(run), "data": data}
            connection.execute(insert_new(connection, tables.stored_indexes), row)


def _version(run: Run) -> str:
    """A hash of all that decides an index, besides the rows."""
    return digest(_VERSION, _FIELDS, VerdictSummary._fields, Totals._fields, run.pins.repeats)


def _packed(part: Any) -> bytes:
    """A frame for each part is quicker to unpack than one for all, and takes less memory."""
    return zstd.compress(json.dumps(part, separators=(",", ":"), default=vars).encode(), options=_COMPRESSION)


def _unpacked(data: bytes) -> Iterator[Any]:
    rest = memoryview(data)
    while rest:
        size = zstd.get_frame_size(rest)
        yield json.loads(zstd.decompress(rest[:size]))
        rest = rest[size:]


def _encoded(reading: Reading) -> Iterator[Any]:
    """A heading, a column for each field of the entries, and one for each judge."""
    run_index, bookmarks = reading.run_index, (reading.answers, reading.verdicts)
    yield reading.changes, reading.cases, reading.judges, reading.totals, bookmarks, list(run_index.verdicts)
    for name in _FIELDS:
        column = list(map(attrgetter(name), run_index.entries))
        if name == "tags":  # Entries with the same tags share one object, and will again.
            yield list({id(each): each for each in column}.values()), Categorical.of(map(id, column)).codes.tolist()
        else:  # Many columns have one value throughout.
            yield column[:1] if column == column[:1] * len(column) else column
    yield from ((each.values, each.codes.tolist()) for each in run_index.verdicts.values())


def _decoded(parts: Iterator[Any], run: Run) -> Reading:
    changes, cases, judges, sums, bookmarks, versions = next(parts)
    columns = {name: next(parts) for name in _FIELDS}
    columns["tags"] = Categorical(*columns["tags"])
    columns["failure"] = [each and _result(each) for each in columns["failure"]]
    verdicts: dict[str, Verdicts] = {
        version: Categorical([each and _result(each) for each in values], codes)
        for version, (values, codes) in zip(versions, parts, strict=True)
    }
    size, totals = cases * run.pins.repeats, Totals(*sums)
    entries = list(map(Entry, *(each if len(each) == size else repeat(each[0], size) for each in columns.values())))
    run_index = RunIndex(run, entries, verdicts, totals.spending(run))
    return Reading(run_index, Changes(*changes), cases, judges, totals, *(Bookmark(*each) for each in bookmarks))


def _result(written: list[Any] | dict[str, str]) -> VerdictSummary | Failure:
    if isinstance(written, list):
        return VerdictSummary(*written)
    return Failure(Cause(written["cause"]), written["message"])
