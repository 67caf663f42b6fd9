"""Copy a project's rows from one store to another."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Select, Table, insert, select

from jurybox.errors import JuryboxError
from jurybox.store import tables
from jurybox.store.database import URL_VARIABLE, Database, id_of, lock_project

_NOT_COPIED = {
    "projects",
    "accounts",
    "identities",
    "members",
    "passes",
    "sign_ins",
    "sealed_keys",
    "hands",
    "jobs",
    "job_parts",
    "stored_indexes",  # They hold ids, which a copy changes.
}
# Each is defined after those that it refers to.
PROJECT_TABLES = [each for name, each in tables.metadata.tables.items() if name not in _NOT_COPIED]
_TABLES_WITH_WORK = (tables.runs, tables.labels, tables.drafts, tables.tunings, tables.snapshots)
_ROWS_AT_ONCE = 1_000
Ids = dict[str, dict[int, int]]
"""For each table, the new id of each old one."""


def copy_project(source: Database, project_id: int, target: Database) -> int:
    """Copy a consistent view of the project in one transaction, and return its id in the target."""
    with source.reading() as reading, target.writing() as writing:
        identity, title = reading.execute(
            select(*tables.projects.c["identity", "title"]).filter_by(id=project_id)
        ).one()
        new_id = id_of(writing, tables.projects, {"identity": identity}, title=title)
        lock_project(writing, new_id)
        if any(writing.execute(rows_of(table, new_id).limit(1)).first() for table in _TABLES_WITH_WORK):
            raise JuryboxError(
                f"The store at {target.name} already has a project called `{title or identity}`, "
                f"which was left as it is. Restore it to a new folder, with {URL_VARIABLE} unset."
            )
        delete_rows(writing, PROJECT_TABLES, new_id)  # A dry run may have cached some.
        ids: Ids = {"projects": {project_id: new_id}}
        for table in PROJECT_TABLES:
            ids[table.name] = _copy_table(reading, writing, table, project_id, ids)
    return new_id


def _copy_table(reading: Connection, writing: Connection, table: Table, project_id: int, ids: Ids) -> dict[int, int]:
    """Rows are copied in order, since the newest of several rows is the one with the highest id."""
    copied: dict[int, int] = {}
    at_once = 1 if table is tables.blobs else _ROWS_AT_ONCE
    (key,) = table.primary_key
    query = rows_of(table, project_id).order_by(key).execution_options(yield_per=at_once)
    added = insert(table).returning(key, sort_by_parameter_order=True)
    for rows in reading.execute(query).mappings().partitions():
        new = writing.scalars(added, [_with_new_ids(table, dict(row), ids) for row in rows])
        copied.update(zip((row[key.name] for row in rows), new, strict=True))
    return copied


def rows_of(table: Table, project_id: int) -> Select[Any]:
    query, inner = select(table), table
    while "project_id" not in inner.c:
        link = next(key for column in inner.c for key in column.foreign_keys)
        query, inner = query.join(link.column.table, link.parent == link.column), link.column.table
    return query.where(inner.c.project_id == project_id)


def delete_rows(connection: Connection, wanted: Sequence[Table], project_id: int) -> None:
    """Delete the project's rows. Each table must be listed after those that it refers to."""
    for table in reversed(wanted):
        (key,) = table.primary_key
        connection.execute(table.delete().where(key.in_(rows_of(table, project_id).with_only_columns(key))))


def _with_new_ids(table: Table, row: dict[str, Any], ids: Ids) -> dict[str, Any]:
    for key in table.foreign_keys:
        row[key.parent.name] = ids[key.column.table.name][row[key.parent.name]]
    for column in table.c:
        if "refers_to" in column.info and row[column.name] is not None:
            row[column.name] = ids[column.info["refers_to"]][row[column.name]]
    if table is tables.run_versions:
        row["documents"] = [ids["documents"][each] for each in row["documents"]]
    if table is tables.drafts and row["place"]:
        generation, _, place = row["place"].partition(":")
        row["place"] = f"{ids['generations'][int(generation)]}:{place}"
    return {name: value for name, value in row.items() if name != "id"}
