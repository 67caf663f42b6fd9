"""A run's rows, with the jury's vote on each. Every score is derived from these."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from jurybox.judges.claims import Evidence
from jurybox.judges.jury import Vote, vote
from jurybox.spec.project import MAIN_SET
from jurybox.spec.rubrics import Rubric
from jurybox.store.records import ClaimVerdict, Failure, Verdict
from jurybox.store.rows import RunRows, Slot
from jurybox.store.runs import Run
from jurybox.workflow.project import Project


@dataclass
class Row:
    """One answer on one rubric."""

    slot: Slot
    rubric: Rubric
    results: dict[str, Verdict | Failure | None]
    """By judge. None is a verdict not yet asked for."""
    voters: Sequence[str]

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        return {name: result for name, result in self.results.items() if isinstance(result, Verdict)}

    @cached_property
    def votes(self) -> list[Verdict]:
        return [self.verdicts[name] for name in self.voters if name in self.verdicts]

    @cached_property
    def vote(self) -> Vote | None:
        return vote(self.rubric, [verdict.value for verdict in self.votes])

    @cached_property
    def evidence(self) -> Evidence | None:
        return Evidence.from_json(self.slot.evidence) if self.slot.evidence and self.rubric.checks_claims else None

    @property
    def judges_disagree(self) -> bool:
        return len({self.rubric.passes(verdict.value) for verdict in self.verdicts.values()}) > 1

    @property
    def has_no_claims(self) -> bool:
        labels = {claim.label for verdict in self.votes for claim in verdict.claims}
        return labels == {"not a claim"}

    def score_by(self, judge: str) -> float | None:
        verdict = self.verdicts.get(judge)
        if verdict is None:
            return None
        return self.rubric.score(verdict.value) if verdict.probability is None else verdict.probability

    def worst_claim(self) -> ClaimVerdict | None:
        """The claim that most voters fail, as the one that is surest of a contradiction saw it."""
        failing = [claim for verdict in self.votes for claim in verdict.claims if claim.fails]
        starts = [claim.start for claim in failing]
        return min(failing, key=lambda c: (-starts.count(c.start), c.label != "contradicted", c.score), default=None)


@dataclass(frozen=True)
class RubricResults:
    rubric: Rubric
    judges: list[str]
    rows: list[Row]

    def of_set(self, name: str = MAIN_SET) -> list[Row]:
        return [row for row in self.rows if row.slot.set_name == name]

    def worst(self) -> list[Row]:
        """The answers that do not pass, the clearest failures first."""

        def badness(row: Row) -> tuple[float, int, float]:
            scores = [score for name in row.voters if (score := row.score_by(name)) is not None]
            contradicting = sum(any(claim.label == "contradicted" for claim in each.claims) for each in row.votes)
            return row.vote.score if row.vote else 1, -contradicting, sum(scores) / len(scores)

        return sorted((row for row in self.rows if row.vote and not row.vote.passes), key=badness)


@dataclass(frozen=True)
class Results:
    run: Run
    stored: RunRows
    rubrics: list[RubricResults]
    stops: Sequence[str]
    """Why the command that has just ended left work undone."""

    @property
    def complete(self) -> bool:
        return all(len(row.verdicts) == len(each.judges) for each in self.rubrics for row in each.rows)


def load_results(project: Project, run: Run, stops: Sequence[str] = ()) -> Results:
    stored = project.rows.load(run)
    rubrics = []
    for rubric in run.pins.spec.rubrics:
        versions = run.pins.judges[rubric.name]
        names = list(versions)
        rows = [
            Row(slot, rubric, {name: slot.verdicts.get(version) for name, version in versions.items()}, names)
            for slot in stored.slots
        ]
        rubrics.append(RubricResults(rubric, names, rows))
    return Results(run, stored, rubrics, stops)
