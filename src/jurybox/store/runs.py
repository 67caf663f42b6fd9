"""Runs, and the versions of the spec, cases and judges that each one uses."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, func, insert, select

from jurybox.errors import JuryboxError
from jurybox.records import Case, Traffic, rank_of
from jurybox.spec.keys.saved import hide_keys
from jurybox.spec.project import MAIN_SET, OF_A_RUN, Spec
from jurybox.store import tables
from jurybox.store.content.cases import put_cases
from jurybox.store.database import ProjectQueries, id_of, lock_project
from jurybox.store.rows.changes import changes_by_run, count_change, start_counting
from jurybox.text import batched, digest

_CASES_AT_ONCE = 500
_PINNED = ("target", "repeats", "documents", "judges", "max_cost", "destination")
_NEWEST_PINS = (
    select(
        tables.run_versions,
        *tables.specs.c["content", "digest"],
        tables.runs.c.created_at.label("started"),
        *tables.runs.c["deleted_at", "name", "sides", "traffic"],
    )
    .select_from(
        tables.run_versions.join(tables.specs).join(tables.runs, tables.runs.c.id == tables.run_versions.c.run_id)
    )
    .where(tables.runs.c.project_id == bindparam("project_id"), tables.runs.c.number == bindparam("number"))
    .order_by(tables.run_versions.c.id.desc())
    .limit(1)
)
_NOTES = select(tables.run_notes.c.text).filter_by(run_id=bindparam("run_id")).order_by(tables.run_notes.c.id)


@dataclass(frozen=True)
class Pins:
    """The versions that a run uses."""

    spec: Spec
    target: str
    """A hash of what decides the target's answers."""
    repeats: int
    documents: list[int]
    judges: dict[str, dict[str, str]]
    """Each judge's version, by rubric and then by name."""
    max_cost: float | None = None
    destination: str | None = None
    """A hash of where the target's requests go, with their variables filled in. Runs of version 0.1.0 have none."""

    def judging(self, rubric: str) -> object:
        """All that decides the judges' score of an answer on a rubric, or None if there is no such rubric."""
        found = next((each for each in self.spec.rubrics if each.name == rubric), None)
        return found and (found.version, found.passing_labels, set(self.judges.get(rubric, {}).values()))


class Side(NamedTuple):
    """One of the two runs whose answers a comparison has paired."""

    source: str
    """The run's number, or an exported file's name and date."""
    title: str


@dataclass(frozen=True)
class Run:
    id: int
    number: int
    created_at: datetime
    pins: Pins
    notes: list[str]
    spec_version: str = ""
    """The digest under which its spec was stored."""
    deleted: bool = False
    name: str | None = None
    sides: tuple[Side, Side] | None = None
    """A and B, if a comparison made this run."""
    traffic: Traffic | None = None
    """What its main set was drawn from, if that is real traffic and not a test set."""

    @property
    def holds_pairs(self) -> bool:
        return bool(self.pins.spec.pairwise_rubrics)


def check_comparable(*runs: Run) -> None:
    if len(by_kind := {run.holds_pairs: run.number for run in runs}) > 1:
        raise JuryboxError(
            f"Run {by_kind[True]} holds pairs, and run {by_kind[False]} holds single answers. Compare runs of one kind."
        )


class Runs(ProjectQueries):
    def numbers(self) -> list[int]:
        """Of the runs that have not been deleted. Those that comparisons made are in `paired` instead."""
        return sorted(self._database.scalars(self._select(tables.runs, "number", deleted_at=None, sides=None)))

    def ordinary_numbers(self) -> list[int]:
        """Of the runs that show how the application is doing, which the final test of a new prompt does not.

        If there are no others, that is the first run, since a final test begins with the application's own prompt.
        """
        query = self._select(tables.runs, "number", deleted_at=None, sides=None, final_test=None)
        return sorted(self._database.scalars(query)) or self.numbers()[:1]

    def traffic_numbers(self) -> list[int]:
        query = self._select(tables.runs, "number", deleted_at=None)
        return list(self._database.scalars(query.where(tables.runs.c.traffic.is_not(None))))

    def paired(self) -> dict[int, tuple[Side, Side]]:
        """The sides of each run that a comparison made, by its number."""
        rows = self._database.fetch(self._select(tables.runs, "number", "sides", deleted_at=None))
        return {number: _sides(sides) for number, sides in rows if sides}

    def every_number(self) -> list[int]:
        """Both `numbers` and `paired`."""
        return sorted(self._database.scalars(self._select(tables.runs, "number", deleted_at=None)))

    def names(self) -> dict[str, int]:
        """Each name, with the number of the latest run that has it."""
        return {
            name: number
            for name, number in self._database.fetch(self._select(tables.runs, "name", "number", deleted_at=None))
            if name
        }

    def all(self) -> list[Run]:
        """Deleted ones included."""
        return list(map(self.get, self._database.scalars(self._select(tables.runs, "number"))))

    def before(self, number: int) -> int | None:
        """The number of the ordinary run before this one. A run that a comparison or a final test made has none.

        Pairs never follow single answers. Traffic follows traffic and a test set a test set, if there is one,
        except that a replay follows the traffic that it asked again.
        """
        if number not in (numbers := self.ordinary_numbers()):
            return None
        run, earlier = self.get(number), (self.get(each) for each in reversed(numbers) if each < number)
        alike = (each for each in earlier if each.holds_pairs == run.holds_pairs)
        if not (last := next(alike, None)):
            return None
        if bool(last.traffic) == bool(run.traffic) or (last.traffic and self._has_all_cases(last, run)):
            return last.number
        return next((each for each in alike if bool(each.traffic) == bool(run.traffic)), last).number

    def _has_all_cases(self, run: Run, other: Run) -> bool:
        """Whether it has the id of each of the other's main cases."""
        ids = select(tables.listed_cases.c.key).filter_by(set_name=MAIN_SET).join(tables.run_cases)
        own, wanted = (ids.where(tables.run_cases.c.run_id == each.id) for each in (run, other))
        return not self._database.fetch(wanted.except_(own).limit(1))

    def changes(self) -> dict[int, int]:
        """For each run's number, a count that rises whenever its pins, answers or verdicts change."""
        with self._database.reading() as connection:
            return changes_by_run(connection, self.project_id)

    def get(self, number: int) -> Run:
        (run,) = self._database.fetch(_NEWEST_PINS, {**self._project, "number": number})
        notes = list(dict.fromkeys(row.text for row in self._database.fetch(_NOTES, {"run_id": run.run_id})))
        deleted, sides = run.deleted_at is not None, _sides(run.sides) if run.sides else None
        traffic = run.traffic and Traffic(**run.traffic)
        return Run(run.run_id, number, run.started, pins_of(run), notes, run.digest, deleted, run.name, sides, traffic)

    def history(self, run: Run) -> list[Pins]:
        """Every set of versions that the run has used, the latest first."""
        versions = tables.run_versions
        query = select(versions, tables.specs.c.content).join(tables.specs).where(versions.c.run_id == run.id)
        return list(map(pins_of, self._database.fetch(query.order_by(versions.c.id.desc()))))

    def create(
        self,
        pins: Pins,
        sets: Mapping[str, Iterable[Case]],
        name: str | None = None,
        sides: tuple[Side, Side] | None = None,
        traffic: Traffic | None = None,
        final_test: bool = False,
    ) -> Run:
        runs = tables.runs
        with self._database.writing() as connection:
            # Locking the project's row keeps two runs from taking one number.
            lock_project(connection, self.project_id)
            number = (connection.scalar(select(func.max(runs.c.number)).filter_by(**self._project)) or 0) + 1
            about = {"name": name, "sides": sides and json.dumps(sides), "traffic": traffic and asdict(traffic)}
            run_id = id_of(
                connection, runs, {**self._project, "number": number}, **about, final_test=final_test or None
            )
            start_counting(connection, run_id)
            self._pin(connection, run_id, pins)
            for set_name, cases in sets.items():
                for some in batched(cases, _CASES_AT_ONCE):
                    listed = [(case, set_name, rank_of(case.id, pins.spec.seed)) for case in some]
                    ids = put_cases(connection, self.project_id, listed)
                    connection.execute(
                        insert(tables.run_cases), [{"run_id": run_id, "listed_case_id": id} for id in ids]
                    )
        return self.get(number)

    def repin(self, run: Run, pins: Pins) -> Run:
        with self._database.writing() as connection:
            self._pin(connection, run.id, pins)
        return self.get(run.number)

    def add_note(self, run: Run, text: str) -> None:
        self._id_of(tables.run_notes, {"run_id": run.id, "text": text})

    def _pin(self, connection: Connection, run_id: int, pins: Pins) -> None:
        spec_id = put_spec(connection, self.project_id, pins.spec)
        pinned = {name: getattr(pins, name) for name in _PINNED}
        connection.execute(insert(tables.run_versions), {"run_id": run_id, "spec_id": spec_id, **pinned})
        count_change(connection, [run_id])


def count_cases(connection: Connection, run: Run) -> int:
    return connection.execute(select(func.count()).where(tables.run_cases.c.run_id == run.id)).scalar_one()


def _sides(stored: str) -> tuple[Side, Side]:
    a, b = json.loads(stored)
    return Side(*a), Side(*b)


def pins_of(row: Row[Any]) -> Pins:
    return Pins(_spec(json.dumps(row.content)), **{name: getattr(row, name) for name in _PINNED})


def stored_spec(content: Any) -> Spec:
    """Read a run's spec. Its judges and checks may name rubrics that the run left out, which a file's may not."""
    return Spec.model_validate(content, context=OF_A_RUN)


def put_spec(connection: Connection, project_id: int, spec: Spec) -> int:
    # Defaults are written out, so that changing one in a later version leaves old runs as they were.
    dumped = spec.model_dump(mode="json")
    hide_keys(dumped)
    return id_of(connection, tables.specs, {"project_id": project_id, "digest": digest(dumped)}, content=dumped)


@lru_cache(64)
def _spec(dumped: str) -> Spec:
    """This is cached because every web request reads the spec of its run."""
    return stored_spec(json.loads(dumped))
