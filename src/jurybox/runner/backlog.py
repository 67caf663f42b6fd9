"""What a run still lacks."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from jurybox.judges.registry import RubricJudge
from jurybox.progress import Progress
from jurybox.records import Verdict, VerdictSummary
from jurybox.store.rows.run_index import RunIndex
from jurybox.store.rows.trials import Trial

ANSWERS, VERDICTS = "Answers", "Verdicts"
"""The steps of a run, as its progress names them."""


@dataclass(frozen=True)
class Backlog:
    cases: list[int]
    """The `run_case_id`s, in random order, so that a run which stops early has judged a fair sample."""
    answers: int
    verdicts: int
    versions: set[str]
    """The judge versions that have verdicts missing."""

    def untried_first(self, failures: Mapping[int, int]) -> list[int]:
        """The cases in order of how often they have failed, so that those which always do cannot hold up the rest."""
        return sorted(self.cases, key=lambda id: failures.get(id, 0))

    def announce(self, progress: Progress) -> None:
        for step, total in ((ANSWERS, self.answers), (VERDICTS, self.verdicts)):
            if total:
                progress.start(step, total)


def missing_judges(trial: Trial, judges: Sequence[RubricJudge]) -> list[RubricJudge]:
    """Return the judges with no verdict on the trial yet. Two identical rubrics share one judge version."""
    pending = {each.version: each for each in judges if not isinstance(trial.verdicts.get(each.version), Verdict)}
    return list(pending.values())


def backlog_of(run_index: RunIndex, versions: Collection[str], answered_only: bool = False) -> Backlog:
    columns = {version: list(run_index.verdicts_by(version)) for version in versions}
    ranks: dict[int, str] = {}
    answers = verdicts = 0
    pending: set[str] = set()
    for position, entry in enumerate(run_index.entries):
        if answered_only and entry.answer is None:
            continue
        if missing := [name for name, column in columns.items() if not isinstance(column[position], VerdictSummary)]:
            ranks[entry.run_case_id] = entry.rank
            answers += entry.answer is None
            verdicts += len(missing)
            pending.update(missing)
    return Backlog(sorted(ranks, key=ranks.__getitem__), answers, verdicts, pending)
