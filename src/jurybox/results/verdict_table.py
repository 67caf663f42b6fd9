"""One rubric's verdicts over a run, in columns. Nothing here depends on a label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from jurybox.caching import cached_on_owner
from jurybox.records import Failure, Verdict, VerdictSummary
from jurybox.results.vote import Vote, vote
from jurybox.spec.project import MAIN_SET
from jurybox.spec.rubrics import Outcome, Rubric
from jurybox.stats.alpha import alpha_of_counts
from jurybox.stats.categorical import Categorical
from jurybox.stats.intervals import Codes, Floats
from jurybox.store.rows.run_index import RunIndex, Verdicts


def verdict_score(verdict: Verdict | VerdictSummary, rubric: Rubric, is_chat: bool) -> float:
    """The judge's probability of a pass, or else its outcome's score."""
    if verdict.probability is None:
        return rubric.score(verdict.value)
    # A chat judge gives its confidence in a label, and its verdict is kept when that label starts or stops passing.
    is_reversed = is_chat and (verdict.probability > 0.5) != rubric.passes(verdict.value)
    return round(1 - verdict.probability, 2) if is_reversed else verdict.probability


@dataclass(frozen=True, eq=False)
class VerdictTable:
    run_index: RunIndex
    rubric: Rubric
    versions: dict[str, str]
    """By judge."""
    cache: dict[object, Any] = field(default_factory=dict)

    @cached_property
    def results(self) -> dict[str, Verdicts]:
        """By judge and position. None is a verdict not yet asked for."""
        return {name: self.run_index.verdicts_by(version) for name, version in self.versions.items()}

    @cached_property
    def outcomes(self) -> dict[str, Categorical[Outcome | None]]:
        return {
            name: results.map(lambda each: each.value if isinstance(each, VerdictSummary) else None)
            for name, results in self.results.items()
        }

    @cached_property
    def chat_judges(self) -> set[str]:
        return {name for name, judge in self.run_index.run.pins.spec.judges.items() if judge.is_chat}

    @cached_property
    def scores(self) -> Floats:
        """A column for each judge: its `verdict_score`. NaN is no verdict."""

        def score(judge: str, result: VerdictSummary | Failure | None) -> float:
            if not isinstance(result, VerdictSummary):
                return np.nan
            return verdict_score(result, self.rubric, judge in self.chat_judges)

        columns = [column.array(partial(score, judge), float) for judge, column in self.results.items()]
        return np.array(columns, float).reshape(len(columns), len(self.run_index.entries)).T

    @property
    def clusters(self) -> Codes:
        return self.run_index.clusters

    @cached_property
    def answered(self) -> np.ndarray:
        return np.array([entry.answer is not None for entry in self.run_index.entries], bool)

    @cached_property
    def first_answers(self) -> np.ndarray:
        return np.array([entry.repeat == 1 for entry in self.run_index.entries], bool)

    @cached_property
    def complete(self) -> bool:
        return all(column.array(_is_verdict, bool).all() for column in self.results.values())

    @cached_property
    def split(self) -> list[int]:
        """The positions where one judge passes the answer and another fails it."""
        differ = self.given(self.versions).array(lambda said: len(set(map(self.rubric.passes, said))) > 1, bool)
        return np.flatnonzero(differ).tolist()

    @cached_property
    def judges_alpha(self) -> float | None:
        units = self.given(self.versions).take(self.run_index.sets[MAIN_SET]).counts()
        return alpha_of_counts(units, ratings=bool(self.rubric.scale))

    def given(self, judges: Iterable[str]) -> Categorical[tuple[Outcome, ...]]:
        """For each position, the outcomes from those of these judges that gave one."""
        said = Categorical.zipped((self.outcomes[name] for name in judges), len(self.run_index.entries))
        return said.map(lambda row: tuple(each for each in row if each is not None))

    def summaries(self, position: int, judges: Sequence[str]) -> list[VerdictSummary]:
        return [each for name in judges if isinstance(each := self.results[name][position], VerdictSummary)]

    def votes(self, voters: Sequence[str]) -> Categorical[Vote | None]:
        return _votes(self, tuple(voters))

    def vote_scores(self, voters: Sequence[str]) -> Floats:
        """From 0 to 1, and NaN where there is no vote."""
        return _vote_scores(self, tuple(voters))

    def no_claims(self, judges: Sequence[str]) -> Floats:
        """1 where these judges all found no claim in the answer, and NaN where none gave a verdict."""
        return _no_claims(self, tuple(judges))


def verdict_table_of(run_index: RunIndex, rubric: Rubric, versions: dict[str, str] | None = None) -> VerdictTable:
    """By default, with the run's own judges."""
    versions = run_index.run.pins.judges.get(rubric.name, {}) if versions is None else versions
    key = (VerdictTable, rubric.model_dump_json(), *versions.items())
    kept: VerdictTable = run_index.cache.setdefault(key, VerdictTable(run_index, rubric, versions))
    return kept


def _is_verdict(result: VerdictSummary | Failure | None) -> bool:
    return isinstance(result, VerdictSummary)


@cached_on_owner
def _votes(table: VerdictTable, voters: tuple[str, ...]) -> Categorical[Vote | None]:
    return table.given(voters).map(lambda said: vote(table.rubric, said))


@cached_on_owner
def _vote_scores(table: VerdictTable, voters: tuple[str, ...]) -> Floats:
    return table.votes(voters).array(lambda each: each.score if each else np.nan, float)


@cached_on_owner
def _no_claims(table: VerdictTable, judges: tuple[str, ...]) -> Floats:
    def of_result(result: VerdictSummary | Failure | None) -> float:
        return result.no_claims if isinstance(result, VerdictSummary) else np.nan

    columns = (table.results[name].array(of_result, float) for name in judges)
    return reduce(np.fmin, columns, np.full(len(table.answered), np.nan))  # `fmin` passes over NaN.
