"""Read a run's rows into its index, or bring an earlier reading up to date."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Join, Select, Table, Text, cast, func, select

from jurybox.errors import Cause
from jurybox.records import Failure, VerdictSummary
from jurybox.stats.categorical import Categorical
from jurybox.store import tables
from jurybox.store.content.evidence import split_digest
from jurybox.store.rows.changes import Changes, changes_of
from jurybox.store.rows.outcomes import index_of_outcomes
from jurybox.store.rows.run_index import Entry, RunIndex, Verdicts
from jurybox.store.rows.totals import Totals, answer_totals, own_judges, verdict_totals
from jurybox.store.runs import Run, count_cases

SUMMARIES = [tables.texts.alias(name).c.summary for name in ("output", "context", "shown")]
_OF_RUN = tables.answers.join(tables.run_cases)
_ROWS_AT_ONCE = 5_000
_IDS_READ_AGAIN = 2_000
"""A row that is committed later than this many with higher ids makes the whole run be read again."""


class Bookmark(NamedTuple):
    """How far a run's rows of one table have been read."""

    last_id: int = 0
    later_ids: Sequence[int] = ()
    """The newest that were read. Others may yet be committed among them, so all after `last_id` are read again."""

    def after(self, run: Run, table: Table) -> ColumnElement[bool]:
        run_id = tables.run_cases.c.run_id
        # Adding 0 makes SQLite go through the newest rows, and not through all of the run's cases.
        return (run_id + 0 == run.id) & (table.c.id > self.last_id) if self.last_id else run_id == run.id

    def unread(self, run: Run, table: Table) -> ColumnElement[bool]:
        return self.after(run, table) & table.c.id.not_in(self.later_ids)

    def moved(self, ids: Sequence[int]) -> "Bookmark":
        """`ids` are those of all the rows `after` it."""
        last = max(self.last_id, max(ids, default=0) - _IDS_READ_AGAIN)
        return Bookmark(last, [id for id in ids if id > last])


class Reading(NamedTuple):
    """An index, with what is needed to bring it up to date. Neither ever changes."""

    run_index: RunIndex
    changes: Changes
    cases: int = 0
    judges: Sequence[str] = ()
    """The versions whose verdicts count in `totals`."""
    totals: Totals = Totals()
    answers: Bookmark = Bookmark()
    verdicts: Bookmark = Bookmark()


def read(connection: Connection, project_id: int, run: Run, earlier: Reading | None = None) -> Reading:
    """The connection's reads must all see one state of the store."""
    changes = changes_of(connection, project_id, run.number)
    if earlier and (earlier.changes, earlier.run_index.run) == (changes, run):
        return earlier
    if outcomes := connection.scalar(select(tables.runs.c.outcomes).filter_by(id=run.id)):
        return Reading(index_of_outcomes(run, outcomes), changes)
    cases, judges = count_cases(connection, run), own_judges(connection, run)
    # Only `delete` takes rows away, and then their case goes too.
    has_same_cases = earlier and (earlier.cases, earlier.run_index.run.pins.repeats) == (cases, run.pins.repeats)
    if earlier and has_same_cases and earlier.judges == judges and _has_missed_none(connection, earlier, changes):
        reader = _Reader(connection, run, earlier, is_shared=True)
        reader.read_rows()
        reader.read_evidence(is_replaced=changes.replacements != earlier.changes.replacements)
    else:
        bare = Reading(RunIndex(run, _cases(connection, run), {}), changes, cases, judges)
        reader = _Reader(connection, run, bare, is_shared=False)
        reader.read_rows()
    return reader.reading(changes)


def _has_missed_none(connection: Connection, earlier: Reading, now: Changes) -> bool:
    """Whether every row that writers have counted since is after the bookmarks. Ids may be committed out of order."""
    run, counted = earlier.run_index.run, select(func.count())
    unread = (
        counted.select_from(_OF_RUN).where(earlier.answers.unread(run, tables.answers)),
        counted.select_from(_OF_RUN.join(tables.verdicts)).where(earlier.verdicts.unread(run, tables.verdicts)),
    )
    return sum(connection.execute(each).scalar_one() for each in unread) == now.rows - earlier.changes.rows


class _Column:
    """One judge's `Verdicts`, while rows are being read into them."""

    def __init__(self, so_far: Verdicts) -> None:
        self.codes: list[int] = so_far.codes.tolist()
        self.values = list(so_far.values)
        self._code_of = {value: code for code, value in enumerate(self.values)}

    def put(self, position: int, value: VerdictSummary | Failure) -> None:
        if (code := self._code_of.setdefault(value, len(self.values))) == len(self.values):
            self.values.append(value)
        self.codes[position] = code


class _Reader:
    """Adds rows to a reading. If that `is_shared`, its entries are copied before they are changed."""

    def __init__(self, connection: Connection, run: Run, start: Reading, is_shared: bool) -> None:
        self._connection, self._run, self._so_far, self._is_shared = connection, run, start, is_shared
        self._entries = list(start.run_index.entries)
        self._positions = {each.answer_id: position for position, each in enumerate(self._entries)}
        self._columns = defaultdict[str, _Column](partial(_Column, Categorical.full(len(self._entries), None)))
        self._columns.update((version, _Column(each)) for version, each in start.run_index.verdicts.items())

    def reading(self, changes: Changes) -> Reading:
        verdicts = {version: Categorical(each.values, each.codes) for version, each in self._columns.items()}
        run_index = RunIndex(self._run, self._entries, verdicts, self._so_far.totals.spending(self._run))
        return self._so_far._replace(run_index=run_index, changes=changes)

    def read_rows(self) -> None:
        """Read the answers and verdicts after the bookmarks."""
        connection, run, then = self._connection, self._run, self._so_far
        answers = self._read_answers(then.answers.after(run, tables.answers))
        verdicts = self._read_verdicts(then.verdicts.after(run, tables.verdicts))
        totals = then.totals.plus(answer_totals(connection, then.answers.unread(run, tables.answers)))
        totals = totals.plus(verdict_totals(connection, then.verdicts.unread(run, tables.verdicts), then.judges))
        self._so_far = then._replace(
            totals=totals, answers=then.answers.moved(answers), verdicts=then.verdicts.moved(verdicts)
        )

    def _read_answers(self, wanted: ColumnElement[bool]) -> list[int]:
        answers, entries, ids = tables.answers, self._entries, list[int]()
        firsts = {entries[at].run_case_id: at for at in range(0, len(entries), self._run.pins.repeats)}
        query = select(*answers.c["id", "run_case_id", "repeat", "cause", "error", "latency", "ending"], *SUMMARIES)
        query = query.select_from(with_summaries(_OF_RUN)).order_by(answers.c.id)
        for id, run_case_id, repeat, cause, error, *found in self._noting_ids(query.where(wanted), ids):
            position = firsts[run_case_id] + repeat - 1
            if (entry := entries[position]).answer is not None:
                continue
            if self._is_shared:
                entry = entries[position] = replace(entry)
            if cause is None:
                self._positions[id], entry.answer_id, entry.failure = position, id, None
                entry.latency, entry.ending, output, entry.context, evidence = found
                entry.answer, _, entry.opening = output.partition(" ")
                entry.evidence, entry.question_passages = split_digest(evidence)
            else:
                entry.failure = Failure(Cause(cause), error)
        return ids

    def _read_verdicts(self, wanted: ColumnElement[bool]) -> list[int]:
        verdicts, texts, versions, ids = tables.verdicts, tables.texts, tables.judge_versions, list[int]()

        @cache
        def column_of(version_id: int) -> _Column:
            return self._columns[self._connection.scalars(select(versions.c.digest).filter_by(id=version_id)).one()]

        query = select(*verdicts.c["id", "answer_id", "judge_version_id", "cause", "error"], texts.c.summary)
        query = query.select_from(_OF_RUN.join(verdicts).outerjoin(texts, texts.c.id == verdicts.c.text_id))
        parsed, positions, failures = cache(summary_of), self._positions, []
        for id, answer_id, version_id, cause, error, summary in self._noting_ids(query.where(wanted), ids):
            if cause is None:
                column_of(version_id).put(positions[answer_id], parsed(summary))
            else:  # Only these need an order, which spares the database a sort.
                failures.append((id, version_id, positions[answer_id], Failure(Cause(cause), error)))
        for _, version_id, position, failure in sorted(failures):
            column = column_of(version_id)
            if not isinstance(column.values[column.codes[position]], VerdictSummary):
                column.put(position, failure)
        return ids

    def read_evidence(self, is_replaced: bool) -> None:
        """Evidence comes later than its answer. Unless some has been replaced, what was read before still holds."""
        evidence, texts = tables.evidence, tables.texts
        wanted = [each.answer_id for each in self._entries if (is_replaced or not each.evidence) and each.answer_id]
        if not wanted:
            return
        joined = _OF_RUN.join(evidence).join(texts, texts.c.id == evidence.c.text_id)
        query = select(evidence.c.answer_id, texts.c.summary).select_from(joined)
        among = Bookmark(min(wanted) - 1).after(self._run, tables.answers) & (tables.answers.c.id <= max(wanted))
        for answer_id, summary in _rows(self._connection, query.where(among)):
            entry = self._entries[position := self._positions[answer_id]]
            claims, question = split_digest(summary)
            if claims != entry.evidence or question != entry.question_passages:
                self._entries[position] = replace(entry, evidence=claims, question_passages=question)

    def _noting_ids(self, query: Select[Any], ids: list[int]) -> Iterator[Any]:
        """The query's first column must be the id. Each row's is added to `ids`."""
        for some in self._connection.execute(query).partitions(_ROWS_AT_ONCE):
            ids += map(itemgetter(0), some)
            yield from some


def with_summaries(answers: Join) -> Join:
    """Join what `SUMMARIES` selects."""
    ids = tables.answers.c.output_id, tables.answers.c.context_id, tables.evidence.c.text_id
    joined = answers.outerjoin(tables.evidence, tables.evidence.c.answer_id == tables.answers.c.id)
    for summary, id in zip(SUMMARIES, ids, strict=True):
        joined = joined.outerjoin(summary.table, summary.table.c.id == id)
    return joined


def _cases(connection: Connection, run: Run) -> list[Entry]:
    """The entries without their answers. A case's repeats are adjacent."""
    placed, listed = tables.run_cases, tables.listed_cases
    in_run = placed.c.run_id == run.id
    entries: list[Entry] = []
    firsts = {}
    # Cases mostly have the same few sets of tags, which are then read once and shared.
    read_tags, tags = cache(json.loads), cast(listed.c.tags, Text)
    query: Any = select(placed.c.id, *listed.c["set_name", "key", "rank", "group_name"], tags, tables.cases.c.digest)
    query = query.select_from(placed.join(listed).join(tables.cases)).where(in_run).order_by(placed.c.id)
    for id, name, key, rank, group, written, version in _rows(connection, query):
        firsts[id] = len(entries)
        for repeat in range(1, run.pins.repeats + 1):
            entries.append(Entry(id, name, key, repeat, rank, group, read_tags(written), version))
    if run.pins.repeats > 1:
        query = (
            select(placed.c.id, listed.c.recorded)
            .join(listed)
            .where(in_run, cast(listed.c.recorded, Text).contains('"tags":'))
        )
        for id, recorded in _rows(connection, query):
            for entry, own in zip(entries[firsts[id] : firsts[id] + run.pins.repeats], recorded, strict=False):
                entry.tags = own.get("tags", entry.tags)
    return entries


def _rows(connection: Connection, query: Any) -> Iterator[Any]:
    return chain.from_iterable(connection.execute(query).partitions(_ROWS_AT_ONCE))


def summary_of(text: str) -> VerdictSummary:
    return VerdictSummary(*json.loads(text))
