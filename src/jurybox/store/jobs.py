"""Work that goes on in the background."""

from dataclasses import dataclass, fields
from typing import Any, Literal

from sqlalchemy import ColumnElement, insert, select, update
from sqlalchemy.exc import IntegrityError

from jurybox.errors import EditConflict, NotFound
from jurybox.store import tables
from jurybox.store.database import Database

State = Literal["waiting", "running", "done", "failed", "stopped"]
_UNFINISHED = ("waiting", "running")


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    arguments: dict[str, Any]
    author: str
    state: State
    stopping: bool
    starts: int
    """How often it has been started without saying how it ended."""
    progress: dict[str, Any]
    run: int | None
    result: dict[str, Any] | None
    error: str | None

    @property
    def unfinished(self) -> bool:
        return self.state in _UNFINISHED


class Jobs:
    def __init__(self, database: Database, project_id: int) -> None:
        self._database = database
        self._project = {"project_id": project_id}

    def add(self, kind: str, arguments: dict[str, Any], author: str, run: int | None = None) -> Job:
        """A project has one unfinished job of a kind. Asking for that one again, as a double click does, gives it."""
        row = {**self._project, "kind": kind, "arguments": arguments, "author": author, "run": run}
        fresh = {"state": "waiting", "stopping": False, "starts": 0, "progress": {"steps": {}, "told": []}}
        try:
            with self._database.writing() as connection:
                id = connection.execute(insert(tables.jobs).returning(tables.jobs.c.id), row | fresh).scalar_one()
        except IntegrityError:
            other = self.latest(kind)
            if other and other.arguments == arguments and not other.stopping:
                return other
            raise EditConflict("The last one is still under way. Wait for it, or stop it first.") from None
        return self.get(id)

    def get(self, id: int) -> Job:
        if 0 < id < 2**31 and (found := self._find(tables.jobs.c.id == id)):
            return found[0]
        raise NotFound(f"There is no job {id}.")

    def latest(self, kind: str, run: int | None = None) -> Job | None:
        jobs = tables.jobs
        return next(iter(self._find(jobs.c.kind == kind, *([jobs.c.run == run] if run else []), limit=1)), None)

    def unfinished(self) -> list[Job]:
        return self._find(tables.jobs.c.state.in_(_UNFINISHED))

    def update(self, id: int, **values: Any) -> None:
        with self._database.writing() as connection:
            connection.execute(update(tables.jobs).filter_by(**self._project, id=id).values(**values))

    def _find(self, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Job]:
        """The newest first."""
        query = select(*(tables.jobs.c[each.name] for each in fields(Job))).filter_by(**self._project)
        query = query.where(*conditions).order_by(tables.jobs.c.id.desc()).limit(limit)
        with self._database.reading() as connection:
            return [Job(*row) for row in connection.execute(query)]
