"""Delete runs or a whole project, and erase a case. Nothing else removes a result."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, delete, select, union, update

from jurybox.store import tables
from jurybox.store.content.texts import AT_ONCE
from jurybox.store.database import ProjectQueries, lock_project, lock_texts
from jurybox.store.jobs import UNFINISHED
from jurybox.store.rows.changes import count_change
from jurybox.store.rows.outcomes import pack_outcomes
from jurybox.store.rows.reading import read
from jurybox.store.runs import Run, stored_spec
from jurybox.store.server.copying import PROJECT_TABLES, delete_rows, rows_of
from jurybox.store.server.projects import new_identity
from jurybox.store.tunings import tuning_row_id
from jurybox.text import batched, digest

ERASED = "[erased]"
# Free text that may quote a case, such as a tuned prompt with an example in it.
_MAY_QUOTE = {
    tables.specs: ("content",),
    tables.judge_versions: ("content",),
    tables.run_notes: ("text",),
    tables.labels: ("note",),
    tables.table_verdicts: ("content",),
    tables.generations: ("plan",),
    tables.generation_steps: ("rejected",),
    tables.tunings: ("plan",),
    tables.tuning_steps: ("content",),
    tables.events: ("text", "before", "after"),
}
# These fields name a rubric's outcomes. One such as "Not applicable" may equal an answer, and is still no quote of it.
_OUTCOMES = {"value", "label", "labels", "passing"}


def erasure_key(case_id: str, version: str) -> str:
    """An id alone would not do, since tomorrow's file may give it to another case."""
    return digest(case_id, version)


class Deletions(ProjectQueries):
    def erased(self) -> set[str]:
        """The `erasure_key` of each case that has been erased."""
        return set(filter(None, self._database.scalars(self._select(tables.deletions, "erased"))))

    def places_of(self, case_id: str) -> Sequence[Any]:
        """Each run's `number` and the case's `id` in `run_cases`, wherever a run lists the case."""
        placed, listed = tables.run_cases, tables.listed_cases
        query = select(tables.runs.c.number, placed.c.id).select_from(placed.join(listed).join(tables.runs))
        return self._database.fetch(query.where(listed.c.key == case_id, tables.runs.c.project_id == self.project_id))

    def delete_runs(self, runs: Sequence[Run], labelled: Collection[int], author: str) -> None:
        """Labels stay. So do the outcomes of the `labelled` runs, on which later runs' judges are tested."""
        with self._database.writing() as connection:
            self._begin(connection)
            for run in runs:
                is_kept = run.number in labelled
                outcomes = pack_outcomes(read(connection, self.project_id, run).run_index) if is_kept else None
                _delete_trials(connection, tables.run_cases.c.run_id == run.id)
                connection.execute(delete(tables.run_notes).filter_by(run_id=run.id))
                connection.execute(delete(tables.assignments).filter_by(**self._project, run=run.number))
                gone = {"deleted_at": datetime.now(UTC), "outcomes": outcomes}
                connection.execute(update(tables.runs).filter_by(id=run.id).values(gone))
            self._delete_unused(connection)
            self._erase_unused_notes(connection)
            self._insert(connection, tables.deletions, author=author)
            count_change(connection, (run.id for run in runs))

    def erase_case(
        self, case_id: str, versions: Collection[str], quotable: Collection[str], runs: Sequence[Run], author: str
    ) -> None:
        """`runs` are all of the project's, deleted ones included. `quotable` are the texts to erase from free text."""
        listed, labels = tables.listed_cases, tables.labels
        with self._database.writing() as connection:
            self._begin(connection)
            own = rows_of(listed, self.project_id).where(listed.c.key == case_id).with_only_columns(listed.c.id)
            moved, tuned = dict[str, str](), connection.scalar(self._select(tables.tunings, "id")) is not None
            for run in (each for each in runs if each.deleted or tuned):
                run_index = read(connection, self.project_id, run).run_index
                kept = (at for at, each in enumerate(run_index.entries) if each.key != case_id)
                moved |= {
                    tuning_row_id(run.number, old): tuning_row_id(run.number, new) for new, old in enumerate(kept)
                }
                if run.deleted and run_index.entries:
                    outcomes = pack_outcomes(run_index, without=[case_id])
                    connection.execute(update(tables.runs).filter_by(id=run.id).values(outcomes=outcomes))
            _delete_trials(connection, tables.run_cases.c.listed_case_id.in_(own))
            self._delete_unused(connection)
            connection.execute(delete(labels).filter_by(**self._project, key=case_id))
            connection.execute(delete(tables.drafts).filter_by(**self._project, kind="case", key=case_id))
            # Another case may have the same input, and so the same version.
            in_use = set(connection.scalars(self._select(tables.cases, "digest")))
            shown = delete(tables.verdicts_shown).filter_by(**self._project)
            connection.execute(shown.where(tables.verdicts_shown.c.case_version.in_(set(versions) - in_use)))
            # Assignments are positions in a run, which have now moved.
            connection.execute(delete(tables.assignments).filter_by(**self._project))
            for drawn in connection.execute(self._select(tables.sample_weights)).all():
                weights = {case: weight for case, weight in drawn.weights.items() if case != case_id}
                connection.execute(update(tables.sample_weights).filter_by(id=drawn.id).values(weights=weights))
            for declared in connection.execute(self._select(tables.random_sets)).all():
                others = [each for each in declared.members if each[0] != case_id]
                connection.execute(update(tables.random_sets).filter_by(id=declared.id).values(members=others))
            self._erase_from_tunings(connection, case_id, moved)
            self._move_labels_to_erased_wordings(connection, quotable)
            for table, columns in _MAY_QUOTE.items():
                self._erase_quotes(connection, table, columns, quotable)
            for version in versions:
                self._insert(connection, tables.deletions, author=author, erased=erasure_key(case_id, version))
            count_change(connection, (run.id for run in runs))

    def delete_project(self) -> None:
        """Its row stays, with nothing of its name, so that no other project gets its id while a process caches that."""
        servers = (tables.members, tables.encrypted_keys, tables.assignments, tables.jobs, tables.job_parts)
        with self._database.writing() as connection:
            self._begin(connection)
            delete_rows(connection, [*PROJECT_TABLES, tables.stored_indexes, *servers], self.project_id)
            invitations = tables.credentials.c.details["project"].as_integer() == self.project_id
            connection.execute(delete(tables.credentials).where(invitations))
            gone = {"identity": new_identity(), "title": None, "slug": None}
            connection.execute(update(tables.projects).filter_by(id=self.project_id).values(gone))

    def compact(self) -> None:
        """Deleted rows stay in the database's files until those are rewritten."""
        self._database.compact([*PROJECT_TABLES, tables.stored_indexes, tables.jobs, tables.encrypted_keys])

    def _begin(self, connection: Connection) -> None:
        lock_project(connection, self.project_id)
        lock_texts(connection, self.project_id, exclusive=True)
        # A finished job is only a message for the page that started it, and may quote answers.
        jobs = tables.jobs
        ended = self._select(jobs, "id").where(jobs.c.state.not_in(UNFINISHED))
        connection.execute(delete(tables.job_parts).where(tables.job_parts.c.job_id.in_(ended)))
        connection.execute(delete(jobs).where(jobs.c.id.in_(ended)))

    def _delete_unused(self, connection: Connection) -> None:
        """Delete the cases and texts that no run has any more, and what is cached of them."""
        cases, listed, texts = tables.cases, tables.listed_cases, tables.texts
        in_a_run = select(tables.run_cases.c.id).where(tables.run_cases.c.listed_case_id == listed.c.id).exists()
        unlisted = rows_of(listed, self.project_id).where(~in_a_run).with_only_columns(listed.c.id)
        connection.execute(
            delete(tables.recorded_outputs).where(tables.recorded_outputs.c.listed_case_id.in_(unlisted))
        )
        connection.execute(delete(listed).where(listed.c.id.in_(unlisted)))
        is_listed = select(listed.c.id).where(listed.c.case_id == cases.c.id).exists()
        connection.execute(delete(cases).filter_by(**self._project).where(~is_listed))

        referring = (tables.recorded_outputs, tables.answers, tables.evidence, tables.verdicts)
        columns = (column for table in referring for column in table.c if "refers_to" in column.info)
        used = union(*(rows_of(each.table, self.project_id).with_only_columns(each) for each in columns))
        unused = set(connection.scalars(self._select(texts, "id"))) - set(connection.scalars(used))
        for some in batched(unused, AT_ONCE):
            connection.execute(delete(texts).where(texts.c.id.in_(some)))
        is_stored = select(texts.c.id).where(texts.c.id == tables.cache.c.text_id).exists()
        connection.execute(delete(tables.cache).filter_by(**self._project).where(~is_stored))

    def _erase_unused_notes(self, connection: Connection) -> None:
        """A reviewer's note may quote an answer that is now in no run."""
        outputs = self._select(tables.texts, "summary").join(
            tables.answers, tables.answers.c.output_id == tables.texts.c.id
        )
        left = {summary.partition(" ")[0] for summary in connection.scalars(outputs)}
        for label in connection.execute(self._select(tables.labels)).all():
            if label.note and label.answer not in left:
                connection.execute(update(tables.labels).filter_by(id=label.id).values(note=""))

    def _erase_from_tunings(self, connection: Connection, case_id: str, moved: Mapping[str, str]) -> None:
        """Take the case's rows out of each cycle, with what was said of them. `moved` has other rows' new ids."""
        steps = tables.tuning_steps
        for cycle in connection.execute(self._select(tables.tunings)).all():
            own = {row["id"] for row in cycle.plan["rows"] if row["case"] == case_id}
            rows = [row | {"id": moved.get(row["id"], row["id"])} for row in cycle.plan["rows"] if row["id"] not in own]
            connection.execute(update(tables.tunings).filter_by(id=cycle.id).values(plan=cycle.plan | {"rows": rows}))
            for step in connection.execute(select(steps).filter_by(tuning_id=cycle.id, kind="opinions")).all():
                said = {moved.get(id, id): opinion for id, opinion in step.content["rows"].items() if id not in own}
                connection.execute(update(steps).filter_by(id=step.id).values(content=step.content | {"rows": said}))

    def _move_labels_to_erased_wordings(self, connection: Connection, texts: Collection[str]) -> None:
        """Erasing a quote from a rubric's criteria changes its version, and a label counts only for its own version."""
        for content in connection.scalars(self._select(tables.specs, "content")).all():
            if (erased := _without(content, texts)) != content:
                before, after = (stored_spec(each).rubrics for each in (content, erased))
                for old, new in zip(before, after, strict=True):
                    own = update(tables.labels).filter_by(**self._project, rubric_version=old.version)
                    connection.execute(own.values(rubric_version=new.version))

    def _erase_quotes(
        self, connection: Connection, table: Table, columns: Sequence[str], texts: Collection[str]
    ) -> None:
        for row in connection.execute(rows_of(table, self.project_id)).mappings().all():
            before = {name: row[name] for name in columns}
            if (after := _without(before, texts)) != before:
                connection.execute(update(table).filter_by(id=row["id"]).values(after))


def _delete_trials(connection: Connection, wanted: ColumnElement[bool]) -> None:
    placed = select(tables.run_cases.c.id).where(wanted)
    answers = select(tables.answers.c.id).where(tables.answers.c.run_case_id.in_(placed))
    runs = select(tables.run_cases.c.run_id).where(wanted)
    connection.execute(delete(tables.stored_indexes).where(tables.stored_indexes.c.run_id.in_(runs)))
    for table in (tables.verdicts, tables.evidence):
        connection.execute(delete(table).where(table.c.answer_id.in_(answers)))
    connection.execute(delete(tables.answers).where(tables.answers.c.run_case_id.in_(placed)))
    connection.execute(delete(tables.run_cases).where(wanted))


def _without(value: Any, texts: Collection[str]) -> Any:
    if isinstance(value, dict):
        return {name: inner if name in _OUTCOMES else _without(inner, texts) for name, inner in value.items()}
    if isinstance(value, list):
        return [_without(inner, texts) for inner in value]
    for text in sorted(texts, key=len, reverse=True) if isinstance(value, str) else ():
        value = value.replace(text, ERASED)
    return value
