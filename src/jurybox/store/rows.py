"""A run's answers and verdicts."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from jurybox.calls.usage import Usage
from jurybox.errors import Cause
from jurybox.spec.cases import Case
from jurybox.store import tables
from jurybox.store.changes import count_change
from jurybox.store.database import Database, id_of, insert_new
from jurybox.store.records import Answer, Failure, Verdict
from jurybox.store.runs import Run
from jurybox.text import digest, texts_digest


@dataclass
class Slot:
    """The place for one answer: a case and a repeat number, with what is stored there so far."""

    case: Case
    repeat: int
    set_name: str
    rank: str = ""
    run_id: int = 0
    run_case_id: int = 0
    answer_id: int = 0
    answer: Answer | None = None
    failure: Failure | None = None
    evidence: dict[str, Any] | None = None
    verdicts: dict[str, Verdict | Failure] = field(default_factory=dict)
    """By judge version: its success, or else its last failure."""


class Rows:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self, run: Run, only: Collection[int] | None = None) -> list[Slot]:
        """All of the run's slots, or those of some of its `run_case_id`s."""
        answers, verdicts, placed = tables.answers, tables.verdicts, tables.run_cases
        wanted = placed.c.run_id == run.id if only is None else placed.c.id.in_(only)
        with self._database.reading() as connection:
            slots = _empty_slots(connection, run, wanted)
            answer_rows = connection.execute(
                select(answers, tables.evidence.c.content.label("evidence"))
                .select_from(answers.join(placed).outerjoin(tables.evidence))
                .where(wanted)
                .order_by(answers.c.id)
            ).all()
            verdict_rows = connection.execute(
                select(verdicts, tables.judge_versions.c.digest)
                .select_from(verdicts.join(answers).join(placed).join(tables.judge_versions))
                .where(wanted)
                .order_by(verdicts.c.id)
            ).all()
        for row in answer_rows:
            slot = slots[row.run_case_id, row.repeat]
            if slot.answer is None:
                _fill(slot, row)
                slot.evidence = row.evidence
        by_answer = {slot.answer_id: slot for slot in slots.values()}
        for row in verdict_rows:
            found = by_answer[row.answer_id].verdicts
            if not isinstance(found.get(row.digest), Verdict):
                found[row.digest] = _failure(row) if row.cause else Verdict.from_json(row.content)
        return list(slots.values())

    def add_answer(self, slot: Slot, result: Answer | Failure, usage: Usage) -> None:
        """Store the attempt and fill the slot. If another process answered first, its answer stands."""
        answers, key = tables.answers, {"run_case_id": slot.run_case_id, "repeat": slot.repeat}
        content = _answer_columns(result) if isinstance(result, Answer) else {"context": [], **_failure_columns(result)}
        with self._database.writing() as connection:
            connection.execute(insert_new(connection, answers), {**key, **content, **asdict(usage)})
            count_change(connection, slot.run_id, slot.run_case_id)
            stored = connection.execute(select(answers).filter_by(**key, cause=None)).first()
        if stored:
            _fill(slot, stored)
        elif isinstance(result, Failure):
            slot.failure = result

    def add_evidence(self, slot: Slot, content: dict[str, Any]) -> None:
        shown = texts_digest(passage["text"] for passage in content["passages"])
        with self._database.writing() as connection:
            id = id_of(connection, tables.evidence, {"answer_id": slot.answer_id}, digest=shown, content=content)
            count_change(connection, slot.run_id, slot.run_case_id)
            slot.evidence = connection.scalar(select(tables.evidence.c.content).filter_by(id=id))

    def add_verdict(
        self, slot: Slot, judge_version_id: int, key: str, result: Verdict | Failure, usage: Usage, cached: bool
    ) -> None:
        row = {"answer_id": slot.answer_id, "judge_version_id": judge_version_id, "key": key, "cached": cached}
        content = (
            {"content": asdict(result), "brief": json.dumps(result.brief())}
            if isinstance(result, Verdict)
            else _failure_columns(result)
        )
        with self._database.writing() as connection:
            connection.execute(insert_new(connection, tables.verdicts), {**row, **content, **asdict(usage)})
            count_change(connection, slot.run_id, slot.run_case_id)

    def cached_verdict(self, judge_version_id: int, key: str) -> Verdict | None:
        query = select(tables.verdicts.c.content).filter_by(key=key, judge_version_id=judge_version_id, cause=None)
        with self._database.reading() as connection:
            content = connection.scalar(query.order_by(tables.verdicts.c.id).limit(1))
        return None if content is None else Verdict.from_json(content)


def _empty_slots(connection: Connection, run: Run, wanted: ColumnElement[bool]) -> dict[tuple[int, int], Slot]:
    placed = tables.run_cases
    query = select(placed, *tables.cases.c["input", "history", "reference"]).join(tables.cases)
    slots = {}
    for row in connection.execute(query.where(wanted).order_by(placed.c.id)):
        case = Case(row.key, row.input, row.history, row.reference, row.group_name, row.tags, row.recorded)
        for repeat in range(1, run.pins.repeats + 1):
            slots[row.id, repeat] = Slot(case, repeat, row.set_name, row.rank, run.id, row.id)
    return slots


def _fill(slot: Slot, row: Row[Any]) -> None:
    if row.cause:
        slot.failure = _failure(row)
    else:
        slot.answer_id, slot.answer, slot.failure = row.id, Answer(row.output, row.context, row.latency), None


def _answer_columns(answer: Answer) -> dict[str, Any]:
    return {**asdict(answer), "digest": digest(answer.output), "context_digest": texts_digest(answer.context)}


def _failure(row: Row[Any]) -> Failure:
    return Failure(Cause(row.cause), row.error, row.raw)


def _failure_columns(failure: Failure) -> dict[str, Any]:
    return {"cause": failure.cause.value, "error": failure.message, "raw": failure.raw}
