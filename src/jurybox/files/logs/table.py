"""Read logs as one table of cases: recognise their format, fill the columns, and choose a period and a sample."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from jurybox.errors import JuryboxError
from jurybox.files.layouts.cells import is_filled
from jurybox.files.layouts.columns import field_of, plain_name
from jurybox.files.layouts.recognise import could_hold_inputs
from jurybox.files.limits import MAX_CHARACTERS
from jurybox.files.logs.detection import log_records
from jurybox.files.logs.formats import LogFormat, format_of
from jurybox.files.logs.paths import ColumnPaths
from jurybox.files.logs.sampling import SessionSample
from jurybox.files.logs.sources import Record, files_of
from jurybox.files.logs.times import TIME_COLUMNS, moment, time_of
from jurybox.files.reading import Reading
from jurybox.files.tables import Table, column_key, table_of
from jurybox.records import Traffic
from jurybox.text import as_text, count, shorten

_SESSION_COLUMNS = ("group", "sessionid", "session", "conversationid", "threadid")
_NAMED = 10


def read_log(
    paths: Sequence[Path], reading: Reading, tell: Callable[[str], None], check: Callable[[Table], object]
) -> tuple[Table, Traffic | None]:
    """`check` raises if a table of one row would not give a case. In traffic, such a row is left out and named."""
    has_several = len({file for path in paths for file in files_of(path)}) > 1
    source = ", ".join(_title(each) for each in paths)
    columns = ColumnPaths(reading.columns)
    found, records = _recognised(paths, columns)
    if found:
        tell(f"{source} is read as {found.name}.")
    if found and found.is_results and reading.selects:
        raise JuryboxError(
            f"{source} is a test set, and `sample`, `since` and `until` are for traffic. Leave them out."
        )
    records = map(columns.apply, map(_as_row, _with_notes_told(records, tell)))
    traffic = None
    if reading.selects or (found and found.is_traces):
        selection = _Selection(reading, source)
        records = selection.choose(records, lambda: columns.check(source), check)
        table = _table(source, records, has_several)
        traffic = selection.traffic(found, len(table.rows))
    else:
        table = _table(source, _with_inputs(records, tell) if columns.gives_inputs else records, has_several)
        columns.check(source)
    return table, traffic


def _title(path: Path) -> str:
    return f"{path.parent.name}/{path.name}" if "*" in path.name else path.resolve().name


def _recognised(paths: Sequence[Path], columns: ColumnPaths) -> tuple[LogFormat | None, Iterator[Record]]:
    records, before = log_records(paths, columns), list[Record]()
    for record in records:
        before.append(record)
        if not record.problem or len(before) == _NAMED:
            break
    found = format_of(before[-1].value) if before else None
    return found, found.rows(chain(before, records)) if found else chain(before, records)


def _with_notes_told(records: Iterable[Record], tell: Callable[[str], None]) -> Iterator[Record]:
    tell_once = cache(tell)
    for record in records:
        if record.note:
            tell_once(record.note)
        yield record


def _as_row(record: Record) -> Record:
    if record.problem or isinstance(record.value, dict):
        return record
    return replace(record, problem=f'{record.where} must be an object, such as {{"input": "..."}}.')


def _with_inputs(records: Iterable[Record], tell: Callable[[str], None]) -> Iterator[Record]:
    """Rows that need `columns` were written by a program, so nobody can be asked to fill one in."""
    places = []
    for record in records:
        if record.problem or _has_input(record.value):
            yield record
        else:
            places.append(record.where)
    if places:
        more = "; and more" * (len(places) > _NAMED)
        tell(f"Left out, having no input: {count(len(places), 'row')} ({'; '.join(places[:_NAMED])}{more}).")


def _has_input(cells: dict[str, Any]) -> bool:
    filled = (name for name, cell in cells.items() if is_filled(cell) and _has_text(cell))
    return could_hold_inputs({column_key(str(name)) for name in filled})


def _table(name: str, records: Iterable[Record], names_files: bool) -> Table:
    is_sheet = False

    def rows() -> Iterator[tuple[str, Any]]:
        nonlocal is_sheet
        characters = 0
        for record in records:
            if record.problem:
                raise JuryboxError(record.problem)
            if (characters := characters + len(as_text(record.value))) > MAX_CHARACTERS:
                raise JuryboxError(
                    f"{name} holds over {MAX_CHARACTERS:,} characters of cases. Draw some with `sample`, such as 500."
                )
            is_sheet |= record.from_sheet
            yield record.where if names_files else record.place, record.value

    return replace(table_of(name, rows()), is_sheet=is_sheet)


class _Selection:
    """Chooses the rows of a period, and a sample of those. It counts all that it leaves out."""

    def __init__(self, reading: Reading, source: str) -> None:
        self._reading, self._source = reading, source
        self._since = moment(reading.since, "since") if reading.since else None
        self._until = moment(reading.until, "until") if reading.until else None
        if self._since and self._until and self._since >= self._until:
            raise JuryboxError("The period is empty. It starts at `since`, and ends just before `until`.")
        self._rows = self._outside = self._unusable = 0
        self._span: list[datetime] = []
        self._problems: list[str] = []

    def choose(
        self, records: Iterable[Record], at_end: Callable[[], None], check: Callable[[Table], object]
    ) -> Iterator[Record]:
        chosen: Iterable[Record] = filter(None, map(self._in_period, records))
        if size := self._reading.sample:
            sample = SessionSample[Record](size, self._reading.seed)
            for record in chosen:
                sample.add(_session_of(record), record)
            chosen = sample.rows()
        ids, kept = Counter[str](), 0
        for record in chosen:
            try:
                check(_table(record.file, [record], False))
            except JuryboxError as error:
                self._rows -= 1
                self._leave_out(error.problem)
                continue
            kept += 1
            yield _with_own_id(record, ids)
        at_end()
        if not kept:
            raise JuryboxError(self._why_none())

    def _in_period(self, record: Record) -> Record | None:
        """The record, with its session as `group` and its time as `time`."""
        cells = record.value if isinstance(record.value, dict) else {}
        names = {plain_name(str(name)): name for name, cell in cells.items() if is_filled(cell)}
        dated = next((names[each] for each in TIME_COLUMNS if each in names), None)
        when, has_period = time_of(cells[dated]) if dated else None, self._since or self._until
        if when and ((self._since and when < self._since) or (self._until and when >= self._until)):
            self._outside += 1
        elif record.problem:
            self._leave_out(record.problem)
        elif not _has_input(cells):
            self._leave_out(f"{record.where} has no input.")
        elif has_period and not when:
            written = f"has the time “{shorten(as_text(cells[dated]), 40)}”" if dated else "has no time"
            self._leave_out(f"{record.where} {written}. A period needs a `time` column, as in 2027-01-31T09:00:00Z.")
        else:
            self._rows += 1
            self._span = [min(when, *self._span or [when]), max(when, *self._span or [when])] if when else self._span
            session = next((names[each] for each in _SESSION_COLUMNS if each in names), None)
            own = {name: cell for name, cell in cells.items() if name not in (session, when and dated)}
            own = {name: cell for name, cell in own.items() if not (session and field_of(name) == "group")}
            own |= {"group": cells[session]} if session else {}
            return replace(record, value=own | ({"time": _written(when)} if when else {}))
        return None

    def _leave_out(self, problem: str) -> None:
        self._unusable += 1
        self._problems += [problem][: _NAMED - len(self._problems)]

    def _why_none(self) -> str:
        if self._problems:
            return f"No row of {self._source} can be used. {self._problems[0]}"
        return f"{self._source} has no rows" + (
            f" in that period, and {self._outside:,} outside it." if self._outside else "."
        )

    def traffic(self, found: LogFormat | None, sampled: int) -> Traffic:
        first, last = map(_written, self._span) if self._span else (None, None)
        return Traffic(
            source=self._source,
            format=found.name if found else None,
            is_traces=bool(found and found.is_traces),
            rows=self._rows,
            sampled=sampled,
            seed=self._reading.seed,
            since=_written(self._since),
            until=_written(self._until),
            first=first,
            last=last,
            outside=self._outside,
            unusable=self._unusable,
            problems=self._problems,
        )


def _written(when: datetime | None) -> str | None:
    return when.isoformat(timespec="seconds") if when else None


def _has_text(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _session_of(record: Record) -> str:
    """A place alone would draw the same lines of every file that has this name, as a folder for each day does."""
    return as_text(record.value.get("group")) or _id_of(record) or f"{record.where} {record.value}"


def _id_of(record: Record) -> str:
    return next((as_text(cell) for name, cell in record.value.items() if field_of(name) == "id"), "")


def _with_own_id(record: Record, ids: Counter[str]) -> Record:
    """A log may use an id for each row of a conversation. Those rows are then cases of one group."""
    if not (id := _id_of(record)) or "repeat" in map(field_of, record.value):
        return record
    ids[id] += 1
    others = {name: cell for name, cell in record.value.items() if field_of(name) != "id"}
    return replace(record, value={"group": id} | others | {"id": id if ids[id] == 1 else f"{id}#{ids[id]}"})
