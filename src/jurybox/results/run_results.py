"""A run, with its labels, its juries and their votes. Every score is derived from these."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from jurybox.project.project import Project
from jurybox.records import ContentKey
from jurybox.results.labelled_run import LabelledRun, LabelledRuns
from jurybox.results.labels import Review
from jurybox.results.rows import RubricRow
from jurybox.results.schema import Estimate, Score
from jurybox.results.score import score
from jurybox.results.slices import Group
from jurybox.results.trust import choose_jury, judge_reliability, labelled_answers, verdicts_on
from jurybox.results.used_labels import tuned_on
from jurybox.results.verdict_table import VerdictTable
from jurybox.results.vote import Vote
from jurybox.spec.project import MAIN_SET
from jurybox.spec.rubrics import Rubric
from jurybox.stats.categorical import Categorical
from jurybox.stats.reliability import Reliability
from jurybox.store.labels import LabelRecord
from jurybox.store.rows.run_index import RunIndex
from jurybox.store.rows.trials import Trial
from jurybox.store.runs import Run
from jurybox.text import batched

_ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class RubricResults:
    labelled: LabelledRun
    earlier: list[LabelledRun]
    """Labelled runs before this one, the latest first."""
    margin: float
    trust: float
    reliability: dict[str, Reliability]
    off_jury: list[str]
    """Judges that the user has taken off."""
    tuned_on: dict[str, set[ContentKey]]
    """For each judge, the labelled answers that do not test it, because it was tuned or chosen on them."""

    @property
    def verdict_table(self) -> VerdictTable:
        return self.labelled.verdict_table

    @property
    def rubric(self) -> Rubric:
        return self.verdict_table.rubric

    @cached_property
    def voters(self) -> list[str]:
        return choose_jury({name: each.status for name, each in self.reliability.items() if name not in self.off_jury})

    @property
    def provisional(self) -> bool:
        return not any(self.reliability[name].status == "trusted" for name in self.voters)

    @property
    def votes(self) -> Categorical[Vote | None]:
        return self.verdict_table.votes(self.voters)

    def jury_score(self, group: Group = MAIN_SET) -> Score:
        return score(self.labelled.rows(self.voters, group))

    def estimate(self, group: Group = MAIN_SET) -> Estimate | None:
        """None without a usable label. With few, it is there but may not lead."""
        return self.labelled.estimate(self.voters, self.margin, group)

    def score(self, group: Group = MAIN_SET) -> Score:
        """The one to show: corrected if it may lead, and else the jury's. A slice that is labelled in full may lead."""
        if not (estimate := self.estimate(group)):
            return self.jury_score(group)
        is_labelled = estimate.labels + estimate.cannot_judge == estimate.answers - estimate.failed
        if estimate.may_lead or (is_labelled and isinstance(group, tuple)):
            return estimate.model_copy(update={"may_lead": True})
        return self.jury_score(group).model_copy(update={"labels": estimate.labels, "label_mean": estimate.label_mean})

    def review(self, position: int) -> Review:
        return self.labelled.review(position)

    def decisions(self) -> list[Vote | None]:
        """Any label decides its own row."""
        decided = list(self.votes)
        for position, review in self.labelled.reviews.items():
            decided[position] = review.decision or decided[position]
        return decided

    @property
    def has_failures(self) -> bool:
        """Whether `worst` has any answer."""
        return any(map(self._fails, self.decisions()))

    def _fails(self, vote: Vote | None) -> bool:
        return vote is not None and not vote.passes and not (self.rubric.pairwise and vote.passes is None)

    def worst(self) -> list[int]:
        """The positions of answers that do not pass, the clearest failures first."""
        decided, scores = (
            self.decisions(),
            self.verdict_table.scores[:, [name in self.voters for name in self.verdict_table.versions]],
        )
        means = (np.nansum(scores, axis=1) / np.maximum(np.isfinite(scores).sum(axis=1), 1)).tolist()
        badness = {
            position: (
                vote.score,
                -sum(each.contradicted for each in self.verdict_table.summaries(position, self.voters)),
                means[position],
            )
            for position, vote in enumerate(decided)
            if vote and self._fails(vote)
        }
        return sorted(badness, key=badness.__getitem__)

    def row(self, position: int, trial: Trial) -> RubricRow:
        # A verdict that arrived after the index was read is left out, so that the row agrees with its vote.
        results = {
            name: trial.verdicts.get(version) if self.verdict_table.results[name][position] else None
            for name, version in self.verdict_table.versions.items()
        }
        vote, review = self.votes[position], self.review(position)
        return RubricRow(
            position, trial, self.rubric, results, self.voters, vote, review, self.verdict_table.chat_judges
        )


@dataclass(frozen=True)
class Results:
    project: Project
    run_index: RunIndex
    rubrics: list[RubricResults]
    labelled_runs: LabelledRuns
    stops: Sequence[str]
    """Why the command that has just ended left work undone."""
    cache: dict[object, Any] = field(default_factory=dict)

    @property
    def run(self) -> Run:
        return self.run_index.run

    @property
    def sample_size(self) -> int:
        return self.labelled_runs.record.sample_size

    @property
    def complete(self) -> bool:
        return all(each.verdict_table.complete for each in self.rubrics)

    def of(self, rubric: str) -> RubricResults:
        found = self.run.pins.spec.rubric(rubric)
        return next(each for each in self.rubrics if each.rubric.name == found.name)

    def chosen(self, names: Sequence[str] | None) -> list[RubricResults]:
        """The rubrics with these names, or all."""
        wanted = {self.of(name).rubric.name for name in names or []}
        return [each for each in self.rubrics if not wanted or each.rubric.name in wanted]

    def trials(self, positions: Iterable[int]) -> Iterator[tuple[int, Trial]]:
        """The answers with their texts, which are read a few hundred at a time."""
        entries = self.run_index.entries
        for some in batched(positions, _ROWS_AT_ONCE):
            loaded = self.project.rows.load(self.run, {entries[position].run_case_id for position in some})
            trials = {(trial.run_case_id, trial.repeat): trial for trial in loaded}
            yield from ((at, trials[entries[at].run_case_id, entries[at].repeat]) for at in some)

    def rows(self, positions: Iterable[int]) -> Iterator[list[RubricRow]]:
        """For each answer, a row for each rubric."""
        return ([each.row(position, trial) for each in self.rubrics] for position, trial in self.trials(positions))


def load_results(project: Project, run: Run, stops: Sequence[str] = (), record: LabelRecord | None = None) -> Results:
    labelled_runs = LabelledRuns(project, record or project.labels.load())
    run_index = labelled_runs.run_index(run.number)
    rubrics = [rubric_results(labelled_runs, run.number, rubric) for rubric in run_index.run.pins.spec.rubrics]
    return Results(project, run_index, rubrics, labelled_runs, stops)


def current_results(project: Project, run: Run) -> Results:
    """For a process that is asked again and again: the last results, unless anything that they rest on has changed."""
    basis = (run, project.spec, project.runs.changes(), project.labels.changes(), project.tunings.changes())
    then, results = project.cache.get(Results, (None, None))
    if results is None or then != basis:
        results = load_results(project, run)
        project.cache[Results] = basis, results
    found: Results = results
    return found


def rubric_results(labelled_runs: LabelledRuns, number: int, rubric: Rubric) -> RubricResults:
    """`trust` and `votes` are today's: they are the reader's demands, and change no verdict."""
    project, spec = labelled_runs.project, labelled_runs.project.spec
    labelled, earlier = labelled_runs.labelled(number, rubric), list(labelled_runs.labelled_before(number, rubric))
    answers, versions = labelled_answers([labelled, *earlier]), labelled.verdict_table.versions
    trust = next((each for each in spec.rubrics if each.name == rubric.name), rubric).trust
    reliability, set_aside, pinned = {}, {}, labelled.verdict_table.run_index.run.pins.spec.judges_of(rubric)
    for name, version in versions.items():
        if rubric.match:  # It is the standard, so nothing tests it.
            reliability[name], set_aside[name] = (
                replace(judge_reliability([], [], rubric, trust), status="trusted"),
                set[ContentKey](),
            )
            continue
        seen = tuned_on(labelled_runs.cycles(rubric.name), rubric, pinned[name])
        fair = [each for each in answers if each.entry.content_key not in seen]
        reliability[name] = judge_reliability(
            fair, verdicts_on(fair, rubric, version, project.run_indexes), rubric, trust
        )
        set_aside[name] = seen & {each.entry.content_key for each in answers}
    off_jury = [name for name in versions if name not in spec.with_a_vote(rubric.name, pinned)]
    return RubricResults(labelled, earlier, spec.margin, trust, reliability, off_jury, set_aside)
