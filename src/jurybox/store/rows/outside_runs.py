"""Replacements for `Rows` when answers belong to no run, such as a typed example or the rows of a table."""

from collections.abc import Callable, Sequence

from sqlalchemy import select

from jurybox.calls.usage import Usage
from jurybox.records import Answer, Verdict
from jurybox.store import tables
from jurybox.store.content.evidence import EvidenceJson
from jurybox.store.content.texts import get_texts, put_texts, put_verdicts
from jurybox.store.database import Database
from jurybox.store.rows.trials import Answered, Judged, Rows, Trial


class UnstoredRows(Rows):
    """Nothing is kept, so every verdict is a new call."""

    def add_evidence(self, found: Sequence[tuple[Trial, str, EvidenceJson]]) -> None:
        for trial, _, evidence in found:
            trial.evidence = evidence

    def reuse_evidence(self, wanted: Sequence[tuple[Trial, str]]) -> None:
        pass

    def add_verdicts(self, attempts: Sequence[Judged]) -> None:
        pass

    def cached_verdicts(self, keys: Sequence[str]) -> list[Verdict | None]:
        return [None] * len(keys)


class CachedRows(UnstoredRows):
    """Verdicts share the runs' cache. No run refers to them, so any deletion removes them, with what they quote."""

    reused = 0

    def add_verdicts(self, attempts: Sequence[Judged]) -> None:
        self.reused += sum(each.cached for each in attempts)
        new = {each.key: each.result for each in attempts if isinstance(each.result, Verdict) and not each.cached}
        if new:
            with self._database.writing() as connection:
                ids = put_verdicts(connection, self.project_id, list(new.values()))
                self._cache(connection, zip(new, ids, strict=True))

    def cached_verdicts(self, keys: Sequence[str]) -> list[Verdict | None]:
        return Rows.cached_verdicts(self, keys)


class CachedAnswers(CachedRows):
    """Answers are cached too, under the `key` of their trial, so that a resumed search asks for none again."""

    def __init__(self, database: Database, project_id: int, key: Callable[[Trial], str]) -> None:
        super().__init__(database, project_id)
        self._key, self.usage = key, Usage()

    def fill_from_cache(self, trials: Sequence[Trial]) -> None:
        with self._database.reading() as connection:
            ids = self._cached(connection, list(map(self._key, trials)))
            texts = get_texts(connection, ids.values())
        for trial in trials:
            trial.answer = Answer(**texts[ids[key]]) if (key := self._key(trial)) in ids else None

    def add_answers(self, attempts: Sequence[Answered]) -> None:
        given = {self._key(trial): vars(result) for trial, result, _ in attempts if isinstance(result, Answer)}
        with self._database.writing() as connection:
            ids = put_texts(connection, self.project_id, list(given.values()), lambda at: "")
            self._cache(connection, zip(given, ids, strict=True))
        for trial, result, usage in attempts:
            trial.answer, trial.failure = (result, None) if isinstance(result, Answer) else (None, result)
            self.usage.add(usage)


class TableRows(UnstoredRows):
    """Verdicts are cached under their keys, which are hashes, so none of the table's texts is stored."""

    def add_verdicts(self, attempts: Sequence[Judged]) -> None:
        rows = [
            {"key": one.key, "content": one.result.to_json()} for one in attempts if isinstance(one.result, Verdict)
        ]
        self._insert_new(tables.table_verdicts, rows)

    def cached_verdicts(self, keys: Sequence[str]) -> list[Verdict | None]:
        table = tables.table_verdicts
        query = select(table.c.key, table.c.content).filter_by(**self._project).where(table.c.key.in_(keys))
        found = {key: Verdict.from_json(content) for key, content in self._database.fetch(query)}
        return list(map(found.get, keys))
