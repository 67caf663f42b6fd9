"""Store each text once, let runs be deleted and projects be renamed, and hold conversations and weighted samples.

It is one transaction, so an interruption changes nothing.
Rows are written by the store's own functions. A later change to their tables must copy those functions here first.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from alembic import op

from jurybox.records import Answer, Case, Verdict
from jurybox.store.content.cases import put_cases
from jurybox.store.content.evidence import put_evidence
from jurybox.store.content.texts import put_outputs, put_verdicts
from jurybox.store.database import insert_new

revision = "0002"
down_revision = "0001"

_REBUILT = ("run_cases", "answers", "evidence", "verdicts")
_ATTEMPT = "cause, error, raw, calls, input_tokens, output_tokens, cost, set_aside"
_JSON = dict.fromkeys(("tags", "recorded", "history", "context", "content"), sa.JSON)
_ROWS_AT_ONCE = 250


def upgrade() -> None:
    for name in _REBUILT:
        op.execute(f"CREATE TABLE old_{name} AS SELECT * FROM {name}")
        op.create_index(f"ix_old_{name}", f"old_{name}", ["id"], unique=True)
    for name in reversed(_REBUILT):
        op.drop_table(name)
    _create_tables()
    _move_rows(op.get_bind())
    # A sample that somebody may be labelling was drawn with equal weights.
    op.execute(
        "INSERT INTO sample_weights (project_id, run, weights, created_at) SELECT project_id, number, '{}', created_at "
        "FROM runs WHERE project_id IN (SELECT project_id FROM samples UNION SELECT project_id FROM labels)"
    )
    for name in _REBUILT:
        op.drop_table(f"old_{name}")
        if name != "evidence" and op.get_bind().dialect.name == "postgresql":  # The rows have kept their ids.
            op.execute(f"SELECT setval(pg_get_serial_sequence('{name}', 'id'), max(id)) FROM {name}")


def _table(name: str, required: dict[str, Any], optional: dict[str, Any], unique: list[str], key: str = "id") -> None:
    """A column whose type is a table's name is a foreign key."""
    parts: list[Any] = [sa.PrimaryKeyConstraint(key, name=f"pk_{name}")]
    for column, kind in {key: sa.Integer, **required, **optional}.items():
        if isinstance(kind, str):
            parts.append(sa.ForeignKeyConstraint([column], [f"{kind}.id"], name=f"fk_{name}_{column}"))
        parts.append(sa.Column(column, sa.Integer if isinstance(kind, str) else kind, nullable=column in optional))
    if unique:
        parts.append(sa.UniqueConstraint(*unique, name="_".join(["uq", name, *unique])))
    op.create_table(name, *parts)


def _create_tables() -> None:
    text, json, integer, time = sa.Text, sa.JSON, sa.Integer, sa.DateTime(timezone=True)
    own, by_digest = {"project_id": "projects"}, ["project_id", "digest"]
    used = {"calls": integer, "input_tokens": integer, "output_tokens": integer, "set_aside": sa.Float}
    attempt = {"succeeded": sa.Boolean, "cause": text, "error": text, "raw": text, "cost": sa.Float}
    output = {"output_id": integer, "context_id": integer}

    op.add_column("cases", sa.Column("goal", text))
    op.add_column("labels", sa.Column("turn", integer))
    op.add_column("runs", sa.Column("name", text))
    op.add_column("runs", sa.Column("sides", text))
    op.add_column("runs", sa.Column("traffic", json))
    op.add_column("runs", sa.Column("final_test", sa.Boolean()))
    op.add_column("projects", sa.Column("title", text))
    op.add_column("runs", sa.Column("deleted_at", time))
    op.add_column("runs", sa.Column("outcomes", sa.LargeBinary))
    op.add_column("run_versions", sa.Column("destination", text))
    for name in ("attempts", "replacements"):
        op.add_column("run_changes", sa.Column(name, integer, nullable=False, server_default="0"))
    _table("stored_indexes", {"run_id": "runs", "version": text, "data": sa.LargeBinary}, {}, ["run_id"])
    _table("sample_weights", {**own, "run": integer, "weights": json, "created_at": time}, {}, ["project_id", "run"])
    _table("texts", {**own, "digest": text, "summary": text, "data": sa.LargeBinary}, {}, by_digest)
    _table("passages", {**own, "digest": text, "content": json, "created_at": time}, {}, by_digest)
    listed = {"case_id": "cases", "digest": text, "set_name": text, "key": text, "rank": text}
    _table("listed_cases", {**listed, "tags": json, "recorded": json}, {"group_name": text}, ["case_id", "digest"])
    repeat = {"listed_case_id": "listed_cases", "repeat": integer}
    _table("recorded_outputs", {**repeat, **output}, {}, list(repeat))
    _table("run_cases", {"run_id": "runs", "listed_case_id": "listed_cases"}, {}, [])
    for column in ("run_id", "listed_case_id"):
        op.create_index(f"ix_run_cases_{column}", "run_cases", [column])
    answer = {"run_case_id": "run_cases", "repeat": integer}
    details = {"latency": sa.Float, "ending": text, "target_cost": sa.Float}
    _table("answers", {**answer, **used}, {**output, **details, **attempt}, [*answer, "succeeded"])
    _table("evidence", {"answer_id": "answers", "text_id": integer}, {}, [], key="answer_id")
    verdict = {"answer_id": "answers", "judge_version_id": "judge_versions"}
    _table(
        "verdicts", {**verdict, "cached": sa.Boolean, **used}, {"text_id": integer, **attempt}, [*verdict, "succeeded"]
    )
    _table("cache", {**own, "key": text, "text_id": integer}, {}, ["project_id", "key"])
    identity = {"account_id": "accounts", "issuer": text, "subject": text, "is_linked": sa.Boolean, "created_at": time}
    _table("identities", identity, {"address": text}, ["issuer", "subject"])
    _table("deletions", {**own, "author": text, "created_at": time}, {"erased": text}, [])


def _batches(connection: sa.Connection, columns: str, tables: str) -> Iterator[tuple[int, list[dict[str, Any]]]]:
    """The rows of the table called `old`, in order, a few at a time, with their project's id."""
    query = (
        f"SELECT project_id, old.id, {columns} FROM {tables} WHERE old.id > :last ORDER BY old.id LIMIT {_ROWS_AT_ONCE}"
    )
    typed, last = sa.text(query).columns(**_JSON, cached=sa.Boolean), 0
    while rows := [dict(row) for row in connection.execute(typed, {"last": last}).mappings()]:
        last = rows[-1]["id"]
        for project_id, own in groupby(rows, lambda row: row.pop("project_id")):
            yield project_id, list(own)


def _move_rows(connection: sa.Connection) -> None:
    new = sa.MetaData()
    new.reflect(connection, only=[*_REBUILT, "cache"])

    def add(table: str, rows: list[dict[str, Any]]) -> None:
        if rows:
            connection.execute(insert_new(connection, new.tables[table]), rows)

    columns = "run_id, set_name, key, rank, group_name, tags, recorded, input, history, reference"
    for project, rows in _batches(connection, columns, "old_run_cases old JOIN cases ON cases.id = case_id"):
        fields = ("key", "input", "history", "reference", "group_name", "tags", "recorded")
        listed = [(Case(*(row[name] for name in fields)), row["set_name"], row["rank"]) for row in rows]
        ids = zip(rows, put_cases(connection, project, listed), strict=True)
        add("run_cases", [{"id": row["id"], "run_id": row["run_id"], "listed_case_id": id} for row, id in ids])

    of_run = "JOIN run_cases ON run_cases.id = run_case_id JOIN runs ON runs.id = run_id"
    columns = f"run_case_id, repeat, output, context, latency, {_ATTEMPT}"
    for project, rows in _batches(connection, columns, f"old_answers old {of_run}"):
        given = [Answer(row["output"], row["context"]) for row in rows if row["cause"] is None]
        stored = iter(put_outputs(connection, project, given))
        failed = dict.fromkeys(("output_id", "context_id", "succeeded"))
        add("answers", [row | (failed if row["cause"] else next(stored) | {"succeeded": True}) for row in rows])

    of_answer = f"JOIN old_answers ON old_answers.id = answer_id {of_run}"
    for project, rows in _batches(connection, "answer_id, content, context", f"old_evidence old {of_answer}"):
        ids = zip(
            rows, put_evidence(connection, project, [(row["content"], row["context"]) for row in rows]), strict=True
        )
        add("evidence", [{"answer_id": row["answer_id"], "text_id": id} for row, id in ids])

    columns = f"answer_id, judge_version_id, key, old.content, cached, {_ATTEMPT}"
    for project, rows in _batches(
        connection, columns, "old_verdicts old JOIN judge_versions v ON v.id = judge_version_id"
    ):
        succeeded = [row for row in rows if row["cause"] is None]
        found = put_verdicts(connection, project, [Verdict.from_json(row["content"]) for row in succeeded])
        for row, id in zip(succeeded, found, strict=True):
            row |= {"text_id": id, "succeeded": True}
        add("verdicts", [{"text_id": None, "succeeded": None} | row for row in rows])
        add("cache", [{"project_id": project, "key": row["key"], "text_id": row["text_id"]} for row in succeeded])
