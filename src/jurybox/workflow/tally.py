"""One rubric's verdicts over a run, in columns. Nothing here depends on a label."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from jurybox.judges.jury import Vote, vote
from jurybox.spec.project import MAIN_SET
from jurybox.spec.rubrics import Outcome, Rubric
from jurybox.stats.alpha import krippendorff_alpha
from jurybox.stats.intervals import Codes, Floats, cluster_codes
from jurybox.store.outlines import Outline
from jurybox.store.records import Brief, Failure
from jurybox.workflow.memo import remembered


@dataclass(frozen=True, eq=False)
class Tally:
    outline: Outline
    rubric: Rubric
    versions: dict[str, str]
    """By judge."""
    memo: dict[object, Any] = field(default_factory=dict)

    @cached_property
    def results(self) -> dict[str, list[Brief | Failure | None]]:
        """By judge and position. None is a verdict not yet asked for."""
        nothing: list[Brief | Failure | None] = [None] * len(self.outline.entries)
        return {name: self.outline.verdicts.get(version, nothing) for name, version in self.versions.items()}

    @cached_property
    def outcomes(self) -> dict[str, list[Outcome | None]]:
        return {
            name: [each.value if isinstance(each, Brief) else None for each in results]
            for name, results in self.results.items()
        }

    @cached_property
    def scores(self) -> Floats:
        """A column for each judge: a built-in judge's probability, or else its outcome's score. NaN is no verdict."""
        score = cache(lambda brief: self.rubric.score(brief.value) if brief.probability is None else brief.probability)
        columns = [
            [score(each) if isinstance(each, Brief) else np.nan for each in column] for column in self.results.values()
        ]
        return np.array(columns, float).reshape(len(columns), len(self.outline.entries)).T

    @cached_property
    def clusters(self) -> Codes:
        return cluster_codes(entry.cluster for entry in self.outline.entries)

    @cached_property
    def answered(self) -> np.ndarray:
        return np.array([entry.answer is not None for entry in self.outline.entries], bool)

    @cached_property
    def first_answers(self) -> np.ndarray:
        return np.array([entry.repeat == 1 for entry in self.outline.entries], bool)

    @cached_property
    def complete(self) -> bool:
        return all(isinstance(result, Brief) for column in self.results.values() for result in column)

    @cached_property
    def split(self) -> list[int]:
        """The positions where one judge passes the answer and another fails it."""
        passes = cache(self.rubric.passes)
        differ = cache(lambda said: len({passes(each) for each in said if each is not None}) > 1)
        return [position for position, said in enumerate(zip(*self.outcomes.values(), strict=True)) if differ(said)]

    @cached_property
    def judges_alpha(self) -> float | None:
        said = zip(*self.outcomes.values(), strict=True)
        units = (
            [each for each in row if each is not None]
            for row, entry in zip(said, self.outline.entries, strict=True)
            if entry.set_name == MAIN_SET
        )
        return krippendorff_alpha(units, ratings=bool(self.rubric.scale))

    def briefs(self, position: int, judges: Sequence[str]) -> list[Brief]:
        return [each for name in judges if isinstance(each := self.results[name][position], Brief)]

    def votes(self, voters: Sequence[str]) -> list[Vote | None]:
        return _votes(self, tuple(voters))


def tally_of(outline: Outline, rubric: Rubric, versions: dict[str, str] | None = None) -> Tally:
    """By default, with the run's own judges."""
    versions = outline.run.pins.judges.get(rubric.name, {}) if versions is None else versions
    key = (Tally, rubric.model_dump_json(), *versions.items())
    kept: Tally = outline.memo.setdefault(key, Tally(outline, rubric, versions))
    return kept


@remembered
def _votes(tally: Tally, voters: tuple[str, ...]) -> list[Vote | None]:
    count = cache(lambda said: vote(tally.rubric, [each for each in said if each is not None]))
    rows = zip(*(tally.outcomes[name] for name in voters), strict=True) if voters else [()] * len(tally.answered)
    return list(map(count, rows))
