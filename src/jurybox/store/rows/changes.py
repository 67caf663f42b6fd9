"""Count the writes to each run. A run has several counters, so that writers seldom wait for each other."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, insert, select, update

from jurybox.store import tables

_COUNTERS = 16
_COUNTED = tables.run_changes.c["changes", "attempts", "replacements"]
_ADD = (
    update(tables.run_changes)
    .where(tables.run_changes.c.run_id == bindparam("run"), tables.run_changes.c.counter == bindparam("which"))
    .values({each: each + bindparam(f"more_{each.name}") for each in _COUNTED})
)
_OWN_COUNTER = os.urandom(1)[0] % _COUNTERS


class Changes(NamedTuple):
    """Each only ever rises."""

    writes: int
    rows: int
    """Attempts at answers and verdicts that were added."""
    replacements: int
    """Writes that replaced an answer's evidence. No other row of a run ever changes."""


def start_counting(connection: Connection, run_id: int) -> None:
    counters = [{"run_id": run_id, "counter": counter, "changes": 0} for counter in range(_COUNTERS)]
    connection.execute(insert(tables.run_changes), counters)


def count_change(connection: Connection, run_ids: Iterable[int], rows: int = 0, replaces: bool = False) -> None:
    """Call this in the transaction that makes the change. If the `rows` are of several runs, each counts them all.

    Too high a count only makes a reader read the whole run again.
    """
    more = {"more_changes": 1, "more_attempts": rows, "more_replacements": int(replaces)}
    for run_id in sorted(set(run_ids)):
        connection.execute(_ADD, {"run": run_id, "which": _OWN_COUNTER, **more})


def changes_by_run(connection: Connection, project_id: int) -> dict[int, int]:
    """The number of writes to each run, by the run's number."""
    number, changes = tables.runs.c.number, tables.run_changes
    query = select(number, func.sum(changes.c.changes)).join(changes).where(tables.runs.c.project_id == project_id)
    return dict(connection.execute(query.group_by(number)).all())


def changes_of(connection: Connection, project_id: int, number: int) -> Changes:
    counters, runs = tables.run_changes, tables.runs
    query = select(*map(func.sum, _COUNTED)).select_from(counters.join(runs))
    query = query.where(runs.c.project_id == project_id, runs.c.number == number).group_by(runs.c.id)
    return Changes(*connection.execute(query).one())
