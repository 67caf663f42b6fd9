"""The personas and cases that the store holds, and the generations that wrote them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal

from sqlalchemy import exists, insert, select
from sqlalchemy.exc import IntegrityError

from jurybox.calls.usage import Usage
from jurybox.errors import EditConflict
from jurybox.store import tables
from jurybox.store.database import Database, insert_new

Kind = Literal["persona", "case"]
Status = Literal["draft", "approved", "rejected"]


@dataclass(frozen=True)
class Draft:
    kind: Kind
    key: str
    status: Status
    content: dict[str, Any]
    author: str
    version: int = 1

    def changed(self, author: str, status: Status | None = None, **content: Any) -> "Draft":
        """The next version, or this one if nothing differs."""
        new = replace(self, status=status or self.status, content=self.content | content)
        return self if new == self else replace(new, author=author, version=self.version + 1)


@dataclass(frozen=True)
class Generation:
    id: int
    plan: dict[str, Any]
    usage: Usage
    rejected: list[dict[str, str]]
    filled: dict[int, str]
    """Each written draft's key, by its place in the plan."""

    @property
    def unfilled(self) -> list[int]:
        return [place for place in range(self.plan["count"]) if place not in self.filled]


class Drafts:
    def __init__(self, database: Database, project_id: int) -> None:
        self._database = database
        self._project = {"project_id": project_id}

    def load(self, kind: Kind) -> list[Draft]:
        """Each one's latest version, in the order in which they were first stored."""
        return list({each.key: each for each in self.versions(kind)}.values())

    def versions(self, kind: Kind) -> list[Draft]:
        columns = [tables.drafts.c[each.name] for each in fields(Draft)]
        query = select(*columns).filter_by(**self._project, kind=kind).order_by(tables.drafts.c.id)
        with self._database.reading() as connection:
            return [Draft(*row) for row in connection.execute(query)]

    def any_approved(self, kind: Kind) -> bool:
        drafts, later = tables.drafts, tables.drafts.alias()
        same = (later.c[name] == drafts.c[name] for name in ("project_id", "kind", "key"))
        query = select(drafts.c.id).filter_by(**self._project, kind=kind, status="approved")
        with self._database.reading() as connection:
            replaced = exists().where(*same, later.c.version > drafts.c.version)
            return connection.scalar(query.where(~replaced).limit(1)) is not None

    def generated_keys(self, kind: Kind) -> set[str]:
        query = select(tables.drafts.c.key).filter_by(**self._project, kind=kind)
        with self._database.reading() as connection:
            return set(connection.scalars(query.where(tables.drafts.c.place.is_not(None))))

    def add(self, drafts: Sequence[Draft]) -> None:
        """All of them, or none."""
        try:
            with self._database.writing() as connection:
                if drafts:
                    connection.execute(insert(tables.drafts), [{**self._project, **asdict(each)} for each in drafts])
        except IntegrityError:
            raise EditConflict("Somebody else has just changed one of these, so nothing was saved.") from None

    def start_generation(self, kind: Kind, plan: dict[str, Any]) -> Generation:
        with self._database.writing() as connection:
            added = insert(tables.generations).returning(tables.generations.c.id)
            id = connection.execute(added, {**self._project, "kind": kind, "plan": plan}).scalar_one()
        return Generation(id, plan, Usage(), [], {})

    def add_step(
        self, generation: int, written: Mapping[int, Draft], rejected: Sequence[dict[str, str]], usage: Usage
    ) -> None:
        with self._database.writing() as connection:
            step = {"generation_id": generation, "usage": asdict(usage), "rejected": list(rejected)}
            connection.execute(insert(tables.generation_steps), step)
            for place, draft in written.items():
                row = {**self._project, **asdict(draft), "place": f"{generation}:{place}"}
                connection.execute(insert_new(connection, tables.drafts), row)

    def generation_ids(self, kind: Kind) -> list[int]:
        """The latest first."""
        query = select(tables.generations.c.id).filter_by(**self._project, kind=kind)
        with self._database.reading() as connection:
            return sorted(connection.scalars(query), reverse=True)

    def generation(self, kind: Kind, id: int | None = None) -> Generation | None:
        """By default, the latest."""
        generations, steps, drafts = tables.generations, tables.generation_steps, tables.drafts
        query = select(generations).filter_by(**self._project, kind=kind, **({"id": id} if id else {}))
        with self._database.reading() as connection:
            found = connection.execute(query.order_by(generations.c.id.desc()).limit(1)).first()
            if found is None:
                return None
            taken = connection.execute(select(steps).filter_by(generation_id=found.id).order_by(steps.c.id)).all()
            places = select(drafts.c.place, drafts.c.key).where(drafts.c.place.startswith(f"{found.id}:"))
            filled = {int(place.partition(":")[2]): key for place, key in connection.execute(places)}
        usage = Usage()
        for step in taken:
            usage.add(Usage(**step.usage))
        return Generation(found.id, found.plan, usage, [each for step in taken for each in step.rejected], filled)
