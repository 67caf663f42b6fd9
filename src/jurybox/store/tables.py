"""The tables. Only `delete` removes results, so a run's state is whatever its rows say.

A few tables keep an older name in the database than they have here, because released stores use it.
"""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    DateTime,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)

from jurybox.redaction import redact

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


class _UtcTime(TypeDecorator[datetime]):
    """A time that always reads back in UTC. SQLite drops the zone, and PostgreSQL gives the session's."""

    impl, cache_ok = DateTime(timezone=True), True

    def process_result_value(self, value: datetime | None, dialect: object) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class _Redacted(TypeDecorator[str]):
    """Text that may quote a server, a model or the spec. Keys are taken out of it as it is written."""

    impl, cache_ok = Text, True

    def process_bind_param(self, value: str | None, dialect: object) -> str | None:
        return redact(value)


class _RedactedJson(TypeDecorator[Any]):
    impl, cache_ok = JSON, True

    def process_bind_param(self, value: Any, dialect: object) -> Any:
        return redact(value)


def _table(name: str, *parts: Any) -> Table:
    created = Column("created_at", _UtcTime, nullable=False, default=lambda: datetime.now(UTC))
    return Table(name, metadata, Column("id", Integer, primary_key=True), *parts, created)


def _lean_table(name: str, *parts: Any) -> Table:
    """A table that grows with every run. It has no date and holds only ids, so that an unchanged run adds little."""
    return Table(name, metadata, Column("id", Integer, primary_key=True), *parts)


def _project_table(name: str, *parts: Any, key: str | None = None) -> Table:
    """A table whose rows each belong to a project. `key` names a text column that is unique within the project."""
    unique = [_required(key), UniqueConstraint("project_id", key)] if key else []
    return _table(name, _parent("project_id", "projects"), *unique, *parts)


def _required(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _parent(name: str, table: str) -> Column[int]:
    return Column(name, Integer, ForeignKey(f"{table}.id"), nullable=False)


def _text(name: str, nullable: bool = False) -> Column[int]:
    """The id of a row of `texts`. A foreign key would need an index, which would be as large as the table."""
    return Column(name, Integer, nullable=nullable, info={"refers_to": "texts"})


def _attempt() -> list[Column[Any]]:
    """How an attempt at an answer or a verdict went.

    A success has no `cause`. A failure has a null `succeeded`, so that a unique key allows any number of them.
    """
    return [
        Column("succeeded", Boolean),
        Column("cause", Text),
        Column("error", _Redacted),
        Column("raw", _Redacted),
        _required("calls", Integer),
        _required("input_tokens", Integer),
        _required("output_tokens", Integer),
        Column("cost", Float),
        _required("set_aside", Float),
    ]


# `identity` is the spec's `id`, and `title` is its name. A project with no `id` has its name as its identity, and no
# title. `slug` is the project's name in a shared server's URLs. It is set once the store holds the project's files.
projects = _table(
    "projects",
    Column("name", Text, key="identity", nullable=False),
    Column("slug", Text),
    Column("title", Text),
    UniqueConstraint("identity"),
    Index("one_slug", "slug", unique=True),
)

specs = _project_table("specs", _required("content", _RedactedJson), key="digest")

cases = _project_table(
    "cases",
    _required("input"),
    _required("history", JSON),
    Column("reference", Text),
    Column("goal", Text),
    key="digest",
)

documents = _project_table(
    "documents", _required("name"), _required("passages", JSON), Column("problem", Text), key="digest"
)

vectors = _table(
    "vectors",
    _parent("document_id", "documents"),
    _required("model"),
    _required("data", LargeBinary),
    UniqueConstraint("document_id", "model"),
)

judge_versions = _project_table("judge_versions", _required("content", _RedactedJson), key="digest")

# A deleted run keeps its row, so that its number is not used again. If its sample was labelled, `outcomes` holds its
# index without any text, which is what judges were tested on. A run that pairs two runs' answers has them in `sides`.
runs = _project_table(
    "runs",
    _required("number", Integer),
    Column("name", Text),
    Column("deleted_at", _UtcTime),
    Column("outcomes", LargeBinary),
    Column("sides", Text),
    Column("traffic", JSON(none_as_null=True)),
    Column("final_test", Boolean),
    UniqueConstraint("project_id", "number"),
)

# A resume may bring new judges or rubrics. The newest row is the one in force.
run_versions = _table(
    "run_versions",
    _parent("run_id", "runs"),
    _parent("spec_id", "specs"),
    _required("target"),
    Column("destination", Text),
    _required("repeats", Integer),
    Column("max_cost", Float),
    _required("documents", JSON),
    _required("judges", JSON),
    Index(None, "run_id"),
)

run_notes = _table("run_notes", _parent("run_id", "runs"), _required("text", _Redacted), Index(None, "run_id"))

# Counts a run's writes, so that a reader can tell at once whether its copy is current. Ids could not tell, since they
# may be committed out of order. Each run has several counters, so that writers seldom wait for each other.
run_changes = _table(
    "run_changes",
    _parent("run_id", "runs"),
    _required("counter", Integer),
    _required("changes", Integer),
    *(Column(name, Integer, nullable=False, server_default="0") for name in ("attempts", "replacements")),
    UniqueConstraint("run_id", "counter"),
)

# A copy of a large run's index. It is made from the run's rows, and can be thrown away at any time.
stored_indexes = _lean_table(
    "stored_indexes",
    _parent("run_id", "runs"),
    _required("version"),
    _required("data", LargeBinary),
    UniqueConstraint("run_id"),
)

# Outputs, contexts, evidence and verdicts, each stored once. `summary` is the part that a run's index needs.
texts = _lean_table(
    "texts",
    _parent("project_id", "projects"),
    *(_required(name) for name in ("digest", "summary")),
    _required("data", LargeBinary),
    UniqueConstraint("project_id", "digest"),
)

# The knowledge base's passages that evidence refers to.
passages = _project_table("passages", _required("content", JSON), key="digest")

# A case as a run lists it. `recorded` has an item for each repeat, without its output and context.
listed_cases = _lean_table(
    "listed_cases",
    _parent("case_id", "cases"),
    *(_required(name) for name in ("digest", "set_name", "key", "rank")),
    Column("group_name", Text),
    _required("tags", JSON),
    _required("recorded", JSON),
    UniqueConstraint("case_id", "digest"),
)

recorded_outputs = _lean_table(
    "recorded_outputs",
    _parent("listed_case_id", "listed_cases"),
    _required("repeat", Integer),
    _text("output_id"),
    _text("context_id"),
    UniqueConstraint("listed_case_id", "repeat"),
)

run_cases = _lean_table(
    "run_cases",
    _parent("run_id", "runs"),
    _parent("listed_case_id", "listed_cases"),
    Index(None, "run_id"),
    Index(None, "listed_case_id"),
)

answers = _lean_table(
    "answers",
    _parent("run_case_id", "run_cases"),
    _required("repeat", Integer),
    _text("output_id", nullable=True),
    _text("context_id", nullable=True),
    Column("latency", Float),
    # Of a simulated conversation: why it ended, and the part of `cost` that is not the simulated user's.
    Column("ending", Text),
    Column("target_cost", Float),
    *_attempt(),
    UniqueConstraint("run_case_id", "repeat", "succeeded"),
)

evidence = Table(
    "evidence",
    metadata,
    Column("answer_id", Integer, ForeignKey("answers.id"), primary_key=True, autoincrement=False),
    _text("text_id"),
)

verdicts = _lean_table(
    "verdicts",
    _parent("answer_id", "answers"),
    _parent("judge_version_id", "judge_versions"),
    _text("text_id", nullable=True),
    _required("cached", Boolean),
    *_attempt(),
    UniqueConstraint("answer_id", "judge_version_id", "succeeded"),
)

# Verdicts and evidence, under a hash of all that they were made from. The first result for a key is kept.
cache = _lean_table(
    "cache",
    _parent("project_id", "projects"),
    _required("key"),
    _text("text_id"),
    UniqueConstraint("project_id", "key"),
)

# `erased` is a hash of an erased case's id and version, so that no later run takes the case in again.
deletions = _project_table("deletions", _required("author"), Column("erased", Text))

# A label belongs to a case's version and an answer's text. The run and key say where it was given.
labels = _project_table(
    "labels",
    _required("run", Integer),
    _required("key"),
    _required("case_version"),
    _required("answer"),
    _required("rubric"),
    _required("rubric_version"),
    Column("evidence", Text),
    _required("reviewer"),
    Column("value", JSON(none_as_null=True)),
    _required("origin"),
    _required("blind", Boolean),
    _required("in_order", Boolean),
    _required("note"),
    _required("marked", JSON),
    Column("turn", Integer),
    Index(None, "project_id"),
)

# A reviewer has been shown the verdicts on an answer, so their later labels of it are not blind.
verdicts_shown = _project_table(
    "sightings",
    *(_required(name) for name in ("reviewer", "rubric", "case_version", "answer")),
    Index("one_sighting", "project_id", "reviewer", "rubric", "case_version", "answer", unique=True),
)

samples = _project_table("samples", _required("size", Integer))

sample_weights = _project_table(
    "sample_weights", _required("run", Integer), _required("weights", JSON), UniqueConstraint("project_id", "run")
)

random_sets = _project_table(
    "random_sets",
    _required("run", Integer),
    _required("rubric"),
    _required("members", JSON),
    _required("withdrawn", Boolean),
)

generations = _project_table("generations", _required("kind"), _required("plan", _RedactedJson))

generation_steps = _table(
    "generation_steps",
    _parent("generation_id", "generations"),
    _required("usage", JSON),
    _required("rejected", _RedactedJson),
    Index(None, "generation_id"),
)

# Personas and cases that the store holds, whatever their status. Every edit is a new version.
drafts = _project_table(
    "drafts",
    _required("kind"),
    _required("key"),
    _required("version", Integer),
    _required("status"),
    _required("content", _RedactedJson),
    _required("author"),
    # The generation and the place in its plan, so that two commands cannot both fill it.
    Column("place", Text),
    UniqueConstraint("project_id", "kind", "key", "version"),
    Index("one_draft_a_place", "place", unique=True),
)

tunings = _project_table("tunings", _required("rubric"), _required("plan", _RedactedJson))

# `once` names a step that a cycle takes one time only, such as freezing its winner.
tuning_steps = _table(
    "tuning_steps",
    _parent("tuning_id", "tunings"),
    _required("kind"),
    Column("once", Text),
    _required("content", _RedactedJson),
    UniqueConstraint("tuning_id", "once"),
)

# Verdicts on the rows of a table, which belong to no run. The key is a hash, so the rows' texts are not stored.
table_verdicts = _project_table("table_verdicts", _required("content", _RedactedJson), key="key")

blobs = _project_table("blobs", _required("data", LargeBinary), key="digest")

# A project's files at one time: each path with its blob's digest. The newest that is `published` is in force.
snapshots = _project_table(
    "snapshots",
    _required("files", JSON),
    _required("origin"),
    _required("published", Boolean),
    Index(None, "project_id"),
)

events = _project_table(
    "events",
    *(_required(name) for name in ("author", "topic")),
    _required("text", _Redacted),
    Column("before", _Redacted),
    Column("after", _Redacted),
    Index(None, "project_id"),
)

# What follows belongs to the server, and is in no project's archive.

# A removed account has no password. It keeps its name, because its labels are stored under that name.
accounts = _table(
    "accounts",
    *(_required(name) for name in ("name", "folded_name", "standing")),
    Column("password_hash", Text),
    UniqueConstraint("folded_name"),
)

members = _project_table(
    "members",
    _parent("account_id", "accounts"),
    _required("role"),
    UniqueConstraint("account_id", "project_id"),
)

# Sessions, API tokens and links. Only a hash of each secret is kept.
credentials = _table(
    "passes",
    _parent("account_id", "accounts"),
    *(_required(name) for name in ("kind", "digest")),
    _required("details", JSON),
    Column("uses", Integer),
    Column("expires_at", _UtcTime),
    UniqueConstraint("digest"),
)

identities = _table(
    "identities",
    _parent("account_id", "accounts"),
    *(_required(name) for name in ("issuer", "subject")),
    Column("address", Text),
    _required("is_linked", Boolean),
    UniqueConstraint("issuer", "subject"),
)

sign_ins = _table("sign_ins", _required("source"), Index(None, "source"))

encrypted_keys = _project_table("sealed_keys", _required("sealed"), key="name")

# The answers that are assigned to a reviewer, who has yet to label them.
assignments = _project_table(
    "hands",
    _required("run", Integer),
    _required("rubric"),
    _required("reviewer"),
    _required("positions", JSON),
    Index(None, "project_id"),
)

_UNFINISHED = text("state IN ('waiting', 'running')")
jobs = _project_table(
    "jobs",
    _required("kind"),
    _required("arguments", JSON),
    _required("author"),
    _required("state"),
    _required("stopping", Boolean),
    _required("starts", Integer),
    _required("progress", _RedactedJson),
    Column("run", Integer),
    Column("result", _RedactedJson(none_as_null=True)),
    Column("error", _Redacted),
    _required("queued", Boolean),
    _required("confined", Boolean),
    Column("snapshot", Integer),
    Index("one_job_a_kind", "project_id", "kind", unique=True, sqlite_where=_UNFINISHED, postgresql_where=_UNFINISHED),
)

# The cases of a queued run that one worker takes at a time. `stops` is null until they are done.
job_parts = _table(
    "job_parts",
    _parent("job_id", "jobs"),
    _required("cases", JSON),
    _required("starts", Integer),
    Column("stops", JSON(none_as_null=True)),
    Index(None, "job_id"),
)
