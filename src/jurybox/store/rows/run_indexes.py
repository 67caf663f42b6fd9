"""A project's run indexes: from memory if they are current, and else from the store."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import inf

from sqlalchemy import select

from jurybox.errors import JuryboxError
from jurybox.records import Answer, ContentKey, VerdictSummary
from jurybox.store import tables
from jurybox.store.content.evidence import split_digest
from jurybox.store.content.texts import answer_of, unpack
from jurybox.store.database import Database, ProjectQueries
from jurybox.store.rows.reading import SUMMARIES, Reading, read, summary_of, with_summaries
from jurybox.store.rows.run_index import RunIndex
from jurybox.store.rows.stored_index import store_reading, stored_reading
from jurybox.store.rows.totals import Spending, answer_totals, own_judges, verdict_totals
from jurybox.store.runs import Run, count_cases
from jurybox.text import batched

_STORED_FROM = 25_000
"""A run with fewer entries is read from its rows in less than half a second, so its index is not stored."""
_AT_ONCE = 500
_MOST_ENTRIES_KEPT = 500_000
_SECONDS_TO_READ, _TIMES_AS_LONG = 30, 30


@dataclass(frozen=True)
class PastVerdict:
    content_key: ContentKey
    context: str
    evidence: str | None
    question_passages: str | None
    summary: VerdictSummary


_PAST_VERDICTS = (
    select(tables.cases.c.digest, *SUMMARIES, tables.texts.c.summary)
    .select_from(with_summaries(tables.cases.join(tables.listed_cases).join(tables.run_cases).join(tables.answers)))
    .join(tables.verdicts, tables.verdicts.c.answer_id == tables.answers.c.id)
    .join(tables.texts, tables.texts.c.id == tables.verdicts.c.text_id)
    .join(tables.judge_versions, tables.verdicts.c.judge_version_id == tables.judge_versions.c.id)
    .order_by(tables.verdicts.c.id)
)


class RunIndexes(ProjectQueries):
    def __init__(self, database: Database, project_id: int) -> None:
        super().__init__(database, project_id)
        self._kept: dict[int, Reading] = {}
        self._good_until: dict[int, float] = {}
        self._stored_rows: dict[int, float] = {}
        """The `Changes.rows` of each run's stored index, when this process last read or wrote that."""
        self._loading = threading.Lock()

    def recent(self, run: Run) -> RunIndex:
        """Like `load`, but it may lack the latest rows, so that a run in progress is not read again for each page."""
        kept = self._kept.get(run.number)
        if kept and kept.run_index.run == run and time.monotonic() < self._good_until.get(run.number, 0):
            return kept.run_index
        self._good_until[run.number] = time.monotonic() + _SECONDS_TO_READ  # Meanwhile, others take the old one.
        return self.load(run)

    def load(self, run: Run) -> RunIndex:
        """Returns the same object for as long as the run is unchanged."""
        with self._loading, self._database.reading() as connection:
            started = time.monotonic()
            if not (earlier := self._kept.get(run.number)):
                earlier = stored_reading(connection, run)
                self._stored_rows[run.number] = earlier.changes.rows if earlier else -inf
            reading = read(connection, self.project_id, run, earlier)
            self._kept.pop(run.number, None)
            while sum(len(kept.run_index.entries) for kept in self._kept.values()) > _MOST_ENTRIES_KEPT:
                del self._kept[next(iter(self._kept))]
            self._kept[run.number] = reading
            self._good_until[run.number] = time.monotonic() + _TIMES_AS_LONG * (time.monotonic() - started)
            if is_due := self._is_due(reading, earlier):
                self._stored_rows[run.number] = reading.changes.rows
        if is_due:
            with suppress(JuryboxError):  # The store may be full or read-only. The next process is then only slower.
                store_reading(self._database, self.project_id, reading)
        return reading.run_index

    def refresh_stored(self, run: Run) -> None:
        """Call this now and then while writing a run, so that its first reader has few rows left to read."""
        with suppress(JuryboxError):  # It must not stop the run.
            with self._database.reading() as connection:
                size = count_cases(connection, run) * run.pins.repeats
            if size >= _STORED_FROM:
                self.load(run)

    def _is_due(self, reading: Reading, earlier: Reading | None) -> bool:
        """An index is stored if its run has ended, or the stored one is missing or far behind."""
        run_index = reading.run_index
        if reading is earlier or reading.cases * run_index.run.pins.repeats < _STORED_FROM:
            return False
        is_behind = reading.changes.rows - self._stored_rows[run_index.run.number] > len(run_index.entries) // 10
        return is_behind or not run_index.state.waiting

    def texts(self, run: Run) -> Iterator[tuple[int, int | None, str, Answer | None]]:
        """Each `run_case_id` and repeat, with its input and goal, and its answer. A case with none has no repeat."""
        placed, answers, outputs = tables.run_cases, tables.answers, tables.texts
        answered = (answers.c.run_case_id == placed.c.id) & answers.c.cause.is_(None)
        joined = placed.join(tables.listed_cases).join(tables.cases).outerjoin(answers, answered)
        query = select(placed.c.id, answers.c.repeat, tables.cases.c.input, tables.cases.c.goal, outputs.c.data)
        query = query.select_from(joined.outerjoin(outputs, outputs.c.id == answers.c.output_id))
        with self._database.reading() as connection:
            for id, repeat, question, goal, output in connection.execute(query.where(placed.c.run_id == run.id)):
                yield id, repeat, f"{question} {goal or ''}", answer_of(unpack(output), []) if output else None

    def spending(self, run: Run) -> Spending:
        """For a caller that needs no index."""
        in_run = tables.run_cases.c.run_id == run.id
        with self._database.reading() as connection:
            of_verdicts = verdict_totals(connection, in_run, own_judges(connection, run))
            return answer_totals(connection, in_run).plus(of_verdicts).spending(run)

    def verdicts_on(self, case_versions: Collection[str], judge_version: str) -> Iterator[PastVerdict]:
        """What a judge has said of these cases' answers, in any run."""
        cases = tables.cases
        query = _PAST_VERDICTS.where(cases.c.project_id == self.project_id)
        query = query.where(tables.judge_versions.c.digest == judge_version)
        for some in batched(case_versions, _AT_ONCE):
            for case, output, context, evidence, summary in self._database.fetch(query.where(cases.c.digest.in_(some))):
                yield PastVerdict(
                    (case, output.partition(" ")[0]), context, *split_digest(evidence), summary_of(summary)
                )
