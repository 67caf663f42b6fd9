"""A run's answers and verdicts."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Table, bindparam, func, insert, select, update

from jurybox.calls.usage import Usage
from jurybox.errors import Cause
from jurybox.records import Answer, Case, Failure, Verdict
from jurybox.store import tables
from jurybox.store.content.cases import get_cases
from jurybox.store.content.evidence import EvidenceJson, get_evidence, put_evidence
from jurybox.store.content.texts import answer_of, get_texts, put_outputs, put_verdicts
from jurybox.store.database import ProjectQueries, insert_new, lock_texts
from jurybox.store.rows.changes import count_change
from jurybox.store.runs import Run, count_cases
from jurybox.text import batched

_CASES_AT_ONCE = 250
_ANSWERS_OF_CASES = tables.answers.join(tables.run_cases)
_VERDICTS_OF_CASES = tables.verdicts.join(tables.answers).join(tables.run_cases)
_ANSWER_ROWS = (
    select(tables.answers, tables.evidence.c.text_id)
    .select_from(_ANSWERS_OF_CASES.outerjoin(tables.evidence))
    .order_by(tables.answers.c.id)
)
_VERDICT_ROWS = (
    select(tables.verdicts, tables.judge_versions.c.digest)
    .select_from(_VERDICTS_OF_CASES.join(tables.judge_versions))
    .order_by(tables.verdicts.c.id)
)
_STORED_ANSWERS = select(tables.answers).where(
    tables.answers.c.run_case_id.in_(bindparam("ids", expanding=True)), tables.answers.c.cause.is_(None)
)
_STORED_EVIDENCE = select(tables.evidence).where(tables.evidence.c.answer_id.in_(bindparam("ids", expanding=True)))
_CACHED = select(*tables.cache.c["key", "text_id"]).where(
    tables.cache.c.project_id == bindparam("project_id"), tables.cache.c.key.in_(bindparam("keys", expanding=True))
)
_NO_ANSWER = dict.fromkeys(("output_id", "context_id", "latency", "ending"))
_SECOND = Failure(Cause.STOPPED, "Another process got this result first.")


@dataclass
class Trial:
    """One repeat of one case in a run, with its answer and verdicts so far."""

    case: Case
    repeat: int
    set_name: str
    rank: str = ""
    run_id: int = 0
    run_case_id: int = 0
    answer_id: int = 0
    answer: Answer | None = None
    failure: Failure | None = None
    evidence: EvidenceJson | None = None
    verdicts: dict[str, Verdict | Failure] = field(default_factory=dict)
    """For each judge version, its verdict or else its last failure."""

    @property
    def context(self) -> list[str]:
        return self.answer.context if self.answer else []


class Answered(NamedTuple):
    trial: Trial
    result: Answer | Failure
    usage: Usage


class Judged(NamedTuple):
    trial: Trial
    judge_version_id: int
    key: str
    result: Verdict | Failure
    usage: Usage
    cached: bool = False


class Rows(ProjectQueries):
    def judge_version_id(self, version: str, definition: dict[str, Any]) -> int:
        return self._id_of(tables.judge_versions, {**self._project, "digest": version}, content=definition)

    def load(self, run: Run, only: Collection[int] | None = None) -> list[Trial]:
        """All of the run's trials, or those of some of its `run_case_id`s."""
        placed = tables.run_cases
        wanted = placed.c.run_id == run.id if only is None else placed.c.id.in_(only)
        with self._database.reading() as connection:
            trials = {
                (id, repeat): Trial(case.in_repeat(repeat), repeat, set_name, rank, run.id, id)
                for id, (case, set_name, rank) in get_cases(connection, wanted).items()
                for repeat in range(1, run.pins.repeats + 1)
            }
            answer_rows = connection.execute(_ANSWER_ROWS.where(wanted)).all()
            verdict_rows = connection.execute(_VERDICT_ROWS.where(wanted)).all()
            ids = [id for row in answer_rows for id in (row.output_id, row.context_id)]
            texts = get_texts(connection, [*ids, *(row.text_id for row in verdict_rows)])
            gathered = {row.id: (row.text_id, texts[row.context_id]) for row in answer_rows if row.text_id}
            evidence = dict(zip(gathered, get_evidence(connection, self.project_id, [*gathered.values()]), strict=True))
        for row in answer_rows:
            trial = trials[row.run_case_id, row.repeat]
            if row.cause is None:
                _fill(trial, row, answer_of(texts[row.output_id], texts[row.context_id], row.latency))
                trial.evidence = evidence.get(row.id)
            elif trial.answer is None:
                trial.failure = _failure(row)
        by_answer = {trial.answer_id: trial for trial in trials.values()}
        for row in verdict_rows:
            found = by_answer[row.answer_id].verdicts
            if not isinstance(found.get(row.digest), Verdict):
                found[row.digest] = _failure(row) if row.cause else Verdict.from_json(texts[row.text_id])
        return list(trials.values())

    def in_order(self, run: Run, ids: Sequence[int]) -> list[Trial]:
        places = {id: place for place, id in enumerate(ids)}
        return sorted(self.load(run, ids), key=lambda trial: places[trial.run_case_id])

    def stream(self, run: Run, ids: Sequence[int]) -> Iterator[Trial]:
        """Yield the trials of these cases in order, with only a few hundred in memory at a time."""
        for some in batched(ids, _CASES_AT_ONCE):
            yield from self.in_order(run, some)

    def failures_by_case(self, run: Run) -> Counter[int]:
        """How many attempts at an answer or a verdict have failed, for each `run_case_id`."""
        placed, failures = tables.run_cases, Counter[int]()
        for table, joined in ((tables.answers, _ANSWERS_OF_CASES), (tables.verdicts, _VERDICTS_OF_CASES)):
            query = select(placed.c.id, func.count()).select_from(joined).group_by(placed.c.id)
            failed = query.where(placed.c.run_id == run.id, table.c.cause.is_not(None))
            failures.update(dict(self._database.fetch(failed)))
        return failures

    def has_answers(self, run: Run) -> bool:
        answers, placed = tables.answers, tables.run_cases
        query = select(answers.c.id).join(placed).where(placed.c.run_id == run.id, answers.c.cause.is_(None))
        return self._database.scalar(query.limit(1)) is not None

    def has_unanswered(self, run: Run) -> bool:
        answers, placed = tables.answers, tables.run_cases
        given = select(func.count()).where(answers.c.run_case_id == placed.c.id, answers.c.cause.is_(None))
        query = select(placed.c.id).where(placed.c.run_id == run.id, given.scalar_subquery() < run.pins.repeats)
        return self._database.scalar(query.limit(1)) is not None

    def has_unjudged(self, run: Run, judge_version_id: int) -> bool:
        verdicts, placed = tables.verdicts, tables.run_cases
        given = select(func.count()).select_from(_VERDICTS_OF_CASES)
        given = given.where(
            placed.c.run_id == run.id, verdicts.c.judge_version_id == judge_version_id, verdicts.c.cause.is_(None)
        )
        with self._database.reading() as connection:
            return connection.execute(given).scalar_one() < count_cases(connection, run) * run.pins.repeats

    def add_answers(self, attempts: Sequence[Answered]) -> None:
        """Store the attempts and fill their trials. If another process answered first, its answer is kept."""
        given = [each.result for each in attempts if isinstance(each.result, Answer)]
        with self._database.writing() as connection:
            columns = iter(put_outputs(connection, self.project_id, given))
            rows = [
                {"run_case_id": trial.run_case_id, "repeat": trial.repeat, **_attempt(result, usage)}
                | {"target_cost": usage.target_cost}
                | (_answer_columns(result, next(columns)) if isinstance(result, Answer) else _NO_ANSWER)
                for trial, result, usage in attempts
            ]
            first, added = _add_attempts(connection, tables.answers, rows, ("run_case_id", "repeat"), _NO_ANSWER)
            found = connection.execute(_STORED_ANSWERS, {"ids": [row["run_case_id"] for row in rows]})
            stored = {(row.run_case_id, row.repeat): row for row in found}
            others = (row for key, row in stored.items() if key not in first)
            texts = get_texts(connection, (id for row in others for id in (row.output_id, row.context_id)))
            count_change(connection, (each.trial.run_id for each in attempts), added)
        for trial, result, _ in attempts:
            row = stored.get(key := (trial.run_case_id, trial.repeat))
            if row and key not in first:
                _fill(trial, row, answer_of(texts[row.output_id], texts[row.context_id], row.latency))
            elif isinstance(result, Failure):
                trial.failure = result
            elif row:
                _fill(trial, row, result)

    def add_evidence(self, found: Sequence[tuple[Trial, str, EvidenceJson]]) -> None:
        """Take each trial with a cache key and its evidence, which replaces stored evidence that the trial has seen."""
        with self._database.writing() as connection:
            ids = put_evidence(connection, self.project_id, [(content, trial.context) for trial, _, content in found])
            self._cache(connection, ((key, id) for (_, key, _), id in zip(found, ids, strict=True)))
            for (trial, _, _), id in zip(found, ids, strict=True):
                if trial.evidence:
                    connection.execute(update(tables.evidence).filter_by(answer_id=trial.answer_id).values(text_id=id))
            self._link_evidence(connection, [(trial, id) for (trial, _, _), id in zip(found, ids, strict=True)])

    def reuse_evidence(self, wanted: Sequence[tuple[Trial, str]]) -> None:
        """Give each trial the evidence that is cached under its key, if any is."""
        with self._database.writing() as connection:
            lock_texts(connection, self.project_id)
            ids = self._cached(connection, [key for _, key in wanted])
            if hits := [(trial, ids[key]) for trial, key in wanted if key in ids]:
                self._link_evidence(connection, hits)

    def _link_evidence(self, connection: Connection, found: Sequence[tuple[Trial, int]]) -> None:
        """If another process stored an answer's evidence first, the trial gets that."""
        rows = [{"answer_id": trial.answer_id, "text_id": id} for trial, id in found]
        connection.execute(insert_new(connection, tables.evidence), rows)
        ids: dict[int, int] = dict(
            connection.execute(_STORED_EVIDENCE, {"ids": [row["answer_id"] for row in rows]}).all()
        )
        stored = get_evidence(connection, self.project_id, [(ids[each.answer_id], each.context) for each, _ in found])
        count_change(
            connection, (trial.run_id for trial, _ in found), replaces=any(trial.evidence for trial, _ in found)
        )
        for (trial, _), evidence in zip(found, stored, strict=True):
            trial.evidence = evidence

    def add_verdicts(self, attempts: Sequence[Judged]) -> None:
        given = [each.result for each in attempts if isinstance(each.result, Verdict)]
        with self._database.writing() as connection:
            stored = iter(put_verdicts(connection, self.project_id, given))
            ids = [next(stored) if isinstance(each.result, Verdict) else None for each in attempts]
            rows = [
                {"answer_id": trial.answer_id, "judge_version_id": version_id, "text_id": id, "cached": cached}
                | _attempt(result, usage)
                for (trial, version_id, _, result, usage, cached), id in zip(attempts, ids, strict=True)
            ]
            _, added = _add_attempts(
                connection, tables.verdicts, rows, ("answer_id", "judge_version_id"), {"text_id": None}
            )
            new = zip(attempts, ids, strict=True)
            self._cache(connection, ((each.key, id) for each, id in new if id and not each.cached))
            count_change(connection, (each.trial.run_id for each in attempts), added)

    def cached_verdicts(self, keys: Sequence[str]) -> list[Verdict | None]:
        """For each key, the first verdict that was given."""
        with self._database.reading() as connection:
            ids = self._cached(connection, keys)
            texts = get_texts(connection, ids.values())
        return [Verdict.from_json(texts[ids[key]]) if key in ids else None for key in keys]

    def _cached(self, connection: Connection, keys: Sequence[str]) -> dict[str, int]:
        return dict(connection.execute(_CACHED, {**self._project, "keys": keys}).all())

    def _cache(self, connection: Connection, results: Iterable[tuple[str, int]]) -> None:
        if rows := [{**self._project, "key": key, "text_id": id} for key, id in sorted(results) if key]:
            connection.execute(insert_new(connection, tables.cache), rows)


def _add_attempts(
    connection: Connection, table: Table, rows: list[dict[str, Any]], key: tuple[str, str], blank: dict[str, None]
) -> tuple[set[tuple[int, int]], int]:
    """Return the keys of the successes that came first, and how many rows were added.

    A later success is stored without its result, for its usage.
    """
    added = connection.execute(insert_new(connection, table).returning(*table.c[*key, "succeeded"]), rows).all()
    first = {(one, other) for one, other, succeeded in added if succeeded}
    late = [row for row in rows if row["succeeded"] and row["calls"] and (row[key[0]], row[key[1]]) not in first]
    if late:
        connection.execute(insert(table), [row | blank | _outcome(_SECOND) for row in late])
    return first, len(added) + len(late)


def _fill(trial: Trial, row: Row[Any], answer: Answer) -> None:
    trial.answer_id, trial.answer, trial.failure = row.id, answer, None
    trial.case = trial.case.opened_by(answer.messages)


def _answer_columns(answer: Answer, texts: dict[str, int]) -> dict[str, Any]:
    return {**texts, "latency": answer.latency, "ending": answer.ending}


def _attempt(result: Answer | Verdict | Failure, usage: Usage) -> dict[str, Any]:
    return _outcome(result if isinstance(result, Failure) else None) | usage.to_json() | {"set_aside": usage.set_aside}


def _outcome(failure: Failure | None) -> dict[str, Any]:
    if failure is None:
        return {"succeeded": True, "cause": None, "error": None, "raw": None}
    return {"succeeded": None, "cause": failure.cause.value, "error": failure.message, "raw": failure.raw}


def _failure(row: Row[Any]) -> Failure:
    return Failure(Cause(row.cause), row.error, row.raw)
