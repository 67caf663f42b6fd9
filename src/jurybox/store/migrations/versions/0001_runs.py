"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _table(name: str, required: dict[str, Any], optional: dict[str, Any], unique: list[str]) -> None:
    """A column whose type is a table's name is a foreign key."""
    parts: list[Any] = [sa.Column("id", sa.Integer), sa.PrimaryKeyConstraint("id", name=f"pk_{name}")]
    for column, kind in {**required, **optional, "created_at": sa.DateTime(timezone=True)}.items():
        if isinstance(kind, str):
            parts.append(sa.ForeignKeyConstraint([column], [f"{kind}.id"], name=f"fk_{name}_{column}"))
        parts.append(sa.Column(column, sa.Integer if isinstance(kind, str) else kind, nullable=column in optional))
    if unique:
        parts.append(sa.UniqueConstraint(*unique, name="_".join(["uq", name, *unique])))
    op.create_table(name, *parts)


def upgrade() -> None:
    text, json, integer = sa.Text, sa.JSON, sa.Integer
    versioned, by_digest = {"project_id": "projects", "digest": text}, ["project_id", "digest"]
    used = {"calls": integer, "input_tokens": integer, "output_tokens": integer, "set_aside": sa.Float}
    attempt = {"cause": text, "error": text, "raw": text, "cost": sa.Float}

    _table("projects", {"name": text}, {"slug": text}, ["name"])
    op.create_index("one_slug", "projects", ["slug"], unique=True)
    _table("specs", {**versioned, "content": json}, {}, by_digest)
    _table("cases", {**versioned, "input": text, "history": json}, {"reference": text}, by_digest)
    _table("documents", {**versioned, "name": text, "passages": json}, {"problem": text}, by_digest)
    _table("vectors", {"document_id": "documents", "model": text, "data": sa.LargeBinary}, {}, ["document_id", "model"])
    _table("judge_versions", {**versioned, "content": json}, {}, by_digest)
    _table("runs", {"project_id": "projects", "number": integer}, {}, ["project_id", "number"])
    pinned = {"target": text, "repeats": integer, "documents": json, "judges": json}
    _table("run_versions", {"run_id": "runs", "spec_id": "specs", **pinned}, {"max_cost": sa.Float}, [])
    _table("run_notes", {"run_id": "runs", "text": text}, {}, [])
    _table("run_changes", {"run_id": "runs", "counter": integer, "changes": integer}, {}, ["run_id", "counter"])
    placed = {"set_name": text, "key": text, "rank": text, "tags": json, "recorded": json}
    _table(
        "run_cases",
        {"run_id": "runs", "case_id": "cases", **placed},
        {"group_name": text},
        ["run_id", "set_name", "key"],
    )
    answer = {"run_case_id": "run_cases", "repeat": integer, "context": json}
    _table(
        "answers",
        {**answer, **used},
        {"digest": text, "context_digest": text, "output": text, "latency": sa.Float, **attempt},
        [],
    )
    _table("evidence", {"answer_id": "answers", "digest": text, "content": json}, {}, ["answer_id"])
    verdict = {"answer_id": "answers", "judge_version_id": "judge_versions", "key": text, "cached": sa.Boolean}
    _table("verdicts", {**verdict, **used}, {"brief": text, "content": json, **attempt}, [])
    given_in = {"project_id": "projects", "run": integer, "rubric": text}
    about = {"key": text, "case_version": text, "answer": text, "rubric_version": text}
    opinion = {"reviewer": text, "origin": text, "blind": sa.Boolean, "in_order": sa.Boolean, "note": text}
    _table("labels", {**given_in, **about, **opinion, "marked": json}, {"evidence": text, "value": json}, [])
    sighting = {"project_id": "projects", "reviewer": text, "rubric": text, "case_version": text, "answer": text}
    _table("sightings", sighting, {}, [])
    op.create_index("one_sighting", "sightings", list(sighting), unique=True)
    _table("samples", {"project_id": "projects", "size": integer}, {}, [])
    _table("random_sets", {**given_in, "members": json, "withdrawn": sa.Boolean}, {}, [])
    _table("generations", {"project_id": "projects", "kind": text, "plan": json}, {}, [])
    _table("generation_steps", {"generation_id": "generations", "usage": json, "rejected": json}, {}, [])
    draft = {"project_id": "projects", "kind": text, "key": text, "version": integer}
    _table("drafts", {**draft, "status": text, "content": json, "author": text}, {"place": text}, list(draft))
    op.create_index("one_draft_a_place", "drafts", ["place"], unique=True)
    _table("tunings", {"project_id": "projects", "rubric": text, "plan": json}, {}, [])
    step = {"tuning_id": "tunings", "kind": text, "content": json}
    _table("tuning_steps", step, {"once": text}, ["tuning_id", "once"])
    _table("table_verdicts", {"project_id": "projects", "key": text, "content": json}, {}, ["project_id", "key"])
    job = {"project_id": "projects", "kind": text, "arguments": json, "author": text, "state": text}
    standing = {"stopping": sa.Boolean, "starts": integer, "progress": json}
    standing |= {"queued": sa.Boolean, "confined": sa.Boolean}
    _table("jobs", {**job, **standing}, {"run": integer, "result": json, "error": text, "snapshot": integer}, [])
    _table("job_parts", {"job_id": "jobs", "cases": json, "starts": integer}, {"stops": json}, [])

    own = {"project_id": "projects"}
    _table("blobs", {**versioned, "data": sa.LargeBinary}, {}, by_digest)
    _table("snapshots", {**own, "files": json, "origin": text, "published": sa.Boolean}, {}, [])
    _table("events", {**own, "author": text, "topic": text, "text": text}, {"before": text, "after": text}, [])
    _table("accounts", {"name": text, "folded_name": text, "standing": text}, {"password_hash": text}, ["folded_name"])
    _table("members", {**own, "account_id": "accounts", "role": text}, {}, ["account_id", "project_id"])
    issued = {"account_id": "accounts", "kind": text, "digest": text, "details": json}
    _table("passes", issued, {"uses": integer, "expires_at": sa.DateTime(timezone=True)}, ["digest"])
    _table("sign_ins", {"source": text}, {}, [])
    _table("sealed_keys", {**own, "name": text, "sealed": text}, {}, ["project_id", "name"])
    _table("hands", {**given_in, "reviewer": text, "positions": json}, {}, [])

    for table, column in [
        ("generation_steps", "generation_id"),
        ("run_versions", "run_id"),
        ("run_notes", "run_id"),
        ("run_cases", "case_id"),
        ("labels", "project_id"),
        ("answers", "run_case_id"),
        ("verdicts", "answer_id"),
        ("verdicts", "key"),
        ("job_parts", "job_id"),
        ("snapshots", "project_id"),
        ("events", "project_id"),
        ("hands", "project_id"),
        ("sign_ins", "source"),
    ]:
        op.create_index(f"ix_{table}_{column}", table, [column])
    for name, table, columns, condition in [
        ("one_answer", "answers", ["run_case_id", "repeat"], "cause IS NULL"),
        ("one_verdict", "verdicts", ["answer_id", "judge_version_id"], "cause IS NULL"),
        ("one_job_a_kind", "jobs", ["project_id", "kind"], "state IN ('waiting', 'running')"),
    ]:
        where = sa.text(condition)
        op.create_index(name, table, columns, unique=True, sqlite_where=where, postgresql_where=where)
