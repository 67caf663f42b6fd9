"""The cases of runs. A case that has not changed is stored once, however many runs list it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from jurybox.records import Answer, Case
from jurybox.store import tables
from jurybox.store.content.texts import answer_of, get_texts, put_outputs
from jurybox.store.database import insert_new
from jurybox.text import digest

_IN_TEXTS = ("output", "context", "messages", "ending")
_RECORDED = select(tables.recorded_outputs).join(
    tables.run_cases, tables.run_cases.c.listed_case_id == tables.recorded_outputs.c.listed_case_id
)
_CASES = (
    select(tables.run_cases.c.id.label("run_case_id"), tables.listed_cases)
    .add_columns(*tables.cases.c["input", "history", "reference", "goal"])
    .select_from(tables.run_cases.join(tables.listed_cases).join(tables.cases))
    .order_by(tables.run_cases.c.id)
)


def put_cases(connection: Connection, project_id: int, listed: Sequence[tuple[Case, str, str]]) -> list[int]:
    """Take each case with its set's name and its rank, and return its id in `listed_cases`."""
    cases, table = [case for case, _, _ in listed], tables.listed_cases
    answers = [Answer.of_recorded(each) for case in cases for each in case.recorded]
    stored = iter(put_outputs(connection, project_id, answers))
    outputs = [[next(stored) for _ in case.recorded] for case in cases]
    rows: list[dict[str, Any]] = []
    for (case, set_name, rank), case_id, own in zip(
        listed, _case_ids(connection, project_id, cases), outputs, strict=True
    ):
        details = [{name: value for name, value in each.items() if name not in _IN_TEXTS} for each in case.recorded]
        row = {"set_name": set_name, "key": case.id, "rank": rank, "group_name": case.group, "tags": case.tags}
        # The order of tags is part of the hash, since results show them in it.
        rows.append(
            row | {"case_id": case_id, "recorded": details, "digest": digest(row, list(case.tags), details, own)}
        )

    def find() -> list[int | None]:
        query = select(*table.c["case_id", "digest", "id"]).where(table.c.case_id.in_({row["case_id"] for row in rows}))
        found = {(case_id, key): id for case_id, key, id in connection.execute(query)}
        return [found.get((row["case_id"], row["digest"])) for row in rows]

    ids = find()
    if new := [at for at, id in enumerate(ids) if id is None]:
        connection.execute(insert_new(connection, table), [rows[at] for at in new])
        ids = find()
        if recorded := [
            {"listed_case_id": ids[at], "repeat": repeat, **columns}
            for at in new
            for repeat, columns in enumerate(outputs[at], start=1)
        ]:
            connection.execute(insert_new(connection, tables.recorded_outputs), recorded)
    return [id for id in ids if id is not None]


def _case_ids(connection: Connection, project_id: int, cases: Sequence[Case]) -> list[int]:
    versions = [case.version for case in cases]
    query = select(*tables.cases.c["digest", "id"]).filter_by(project_id=project_id)
    query = query.where(tables.cases.c.digest.in_(versions))
    ids: dict[str, int] = dict(connection.execute(query).all())
    if new := [
        {
            "project_id": project_id,
            "digest": version,
            "input": "" if case.input_varies else case.input,
            "history": case.history,
            "reference": case.reference,
            "goal": case.goal,
        }
        for case, version in zip(cases, versions, strict=True)
        if version not in ids
    ]:
        connection.execute(insert_new(connection, tables.cases), new)
        ids = dict(connection.execute(query).all())
    return [ids[version] for version in versions]


def get_cases(connection: Connection, wanted: ColumnElement[bool]) -> dict[int, tuple[Case, str, str]]:
    """For each wanted row of `run_cases`, in order: the case, its set's name and its rank."""
    rows = connection.execute(_RECORDED.where(wanted)).all()
    texts = get_texts(connection, (id for row in rows for id in (row.output_id, row.context_id)))
    recorded: dict[int, dict[int, Any]] = defaultdict(dict)
    for row in rows:
        answer = answer_of(texts[row.output_id], texts[row.context_id])
        parts = ((name, getattr(answer, name)) for name in _IN_TEXTS)
        recorded[row.listed_case_id][row.repeat] = {name: part for name, part in parts if part or name in _IN_TEXTS[:2]}

    found = {}
    for row in connection.execute(_CASES.where(wanted)):
        own = [recorded[row.id][repeat] | details for repeat, details in enumerate(row.recorded, start=1)]
        case = Case(row.key, row.input, row.history, row.reference, row.group_name, row.tags, own, row.goal)
        found[row.run_case_id] = case, row.set_name, row.rank
    return found
