"""Compile each statement once for all tests. A user's process does so once, and tests stand for thousands."""

from functools import cache

from sqlalchemy import Engine, create_mock_engine, event
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite
from sqlalchemy.util import LRUCache

from jurybox.store.tables import metadata

_QUERIES = LRUCache(2_000)
_create_all = metadata.create_all


def share_statements():
    """SQLAlchemy caches a query under its engine's dialect, and every command has an engine of its own."""
    SQLiteDialect_pysqlite.__hash__ = lambda self: 0
    SQLiteDialect_pysqlite.__eq__ = lambda self, other: type(self) is type(other)
    metadata.create_all = _create_tables

    @event.listens_for(Engine, "engine_connect")
    def use_shared_cache(connection):
        if connection.dialect.name == "sqlite":
            connection.execution_options(compiled_cache=_QUERIES)


def _create_tables(connection, checkfirst):
    if connection.dialect.name != "sqlite":
        return _create_all(connection, checkfirst=checkfirst)
    for statement in _sqlite_schema():
        connection.connection.execute(statement)
    return None


@cache
def _sqlite_schema():
    statements = []
    engine = create_mock_engine("sqlite://", lambda each, *_: statements.append(str(each.compile(engine))))
    _create_all(engine, checkfirst=False)
    return statements
