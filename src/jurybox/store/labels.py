"""Reviewers' labels, and the record of which rows were chosen at random."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import func, insert, select

from jurybox.store import tables
from jurybox.store.database import Database
from jurybox.store.outlines import Subject
from jurybox.store.runs import in_utc

Origin = Literal["sample", "picked"]


@dataclass(frozen=True)
class Label:
    run: int
    key: str
    """The run and the case under which it was given. It holds for the same answer elsewhere too."""
    case_version: str
    answer: str
    rubric: str
    rubric_version: str
    evidence: str | None
    """A hash of the sources that were shown with the answer."""
    reviewer: str
    value: str | float | None
    """An outcome or `cannot judge`. None takes back the reviewer's earlier labels."""
    origin: Origin
    blind: bool
    note: str = ""
    in_order: bool = True
    """False if it filled a gap in the sample from a file of scattered rows, which somebody may have chosen."""
    created_at: datetime = field(default_factory=lambda: datetime.now(UTC), compare=False)

    @property
    def subject(self) -> Subject:
        return self.case_version, self.answer


@dataclass(frozen=True)
class RandomSet:
    """Rows of a run that the user has declared a random or complete set."""

    run: int
    rubric: str
    members: list[tuple[str, int]]
    """Case ids, with their repeat numbers."""
    withdrawn: bool = field(default=False, compare=False)
    """It takes back an earlier declaration of the same rows."""


@dataclass(frozen=True)
class LabelRecord:
    labels: list[Label]
    """Oldest first."""
    sample_size: int
    random_sets: list[RandomSet]


class Labels:
    def __init__(self, database: Database, project_id: int) -> None:
        self._database = database
        self._project = {"project_id": project_id}

    def load(self) -> LabelRecord:
        labels, sets = tables.labels, tables.random_sets
        columns = [labels.c[each.name] for each in fields(Label)]
        with self._database.reading() as connection:
            given = connection.execute(select(*columns).filter_by(**self._project).order_by(labels.c.id)).all()
            size = connection.scalar(select(func.max(tables.samples.c.size)).filter_by(**self._project))
            declared = connection.execute(select(sets).filter_by(**self._project).order_by(sets.c.id)).all()
        standing: list[RandomSet] = []
        for row in declared:
            found = RandomSet(row.run, row.rubric, [(key, repeat) for key, repeat in row.members])
            standing = [each for each in standing if each != found] + ([] if row.withdrawn else [found])
        return LabelRecord(
            [replace(Label(*row), created_at=in_utc(row.created_at)) for row in given], size or 0, standing
        )

    def add(self, labels: Sequence[Label], random_sets: Sequence[RandomSet] = ()) -> None:
        """All of them, or none."""
        with self._database.writing() as connection:
            for table, records in ((tables.labels, labels), (tables.random_sets, random_sets)):
                if records:
                    connection.execute(insert(table), [{**self._project, **asdict(each)} for each in records])

    def grow_sample(self, size: int) -> None:
        with self._database.writing() as connection:
            connection.execute(insert(tables.samples), {**self._project, "size": size})
