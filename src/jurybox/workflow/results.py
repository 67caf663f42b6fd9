"""A run, with its labels, its juries and their votes. Every score is derived from these."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from jurybox.judges.jury import Vote
from jurybox.spec.rubrics import Rubric
from jurybox.stats.reliability import Reliability
from jurybox.store.labels import LabelRecord
from jurybox.store.outlines import Outline, Subject
from jurybox.store.rows import Slot
from jurybox.store.runs import Run
from jurybox.text import batched
from jurybox.workflow.correction import ENOUGH_LABELS
from jurybox.workflow.exposure import tuned_on
from jurybox.workflow.measuring import Labelled, Measurer
from jurybox.workflow.project import Project
from jurybox.workflow.reviews import Review
from jurybox.workflow.rows import Row
from jurybox.workflow.tally import Tally
from jurybox.workflow.trust import Trial, choose_jury, judge_reliability, pooled_trials, verdicts_on

_ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class RubricResults:
    labelled: Labelled
    earlier: list[Labelled]
    """Labelled runs before this one, the latest first."""
    trials: list[Trial]
    trust: float
    reliability: dict[str, Reliability]
    off_jury: list[str]
    """Judges that the user has taken off."""
    tuned_on: dict[str, set[Subject]]
    """For each judge, the labelled answers that do not test it, because it was tuned or chosen on them."""

    @property
    def tally(self) -> Tally:
        return self.labelled.tally

    @property
    def rubric(self) -> Rubric:
        return self.tally.rubric

    @cached_property
    def voters(self) -> list[str]:
        return choose_jury({name: each for name, each in self.reliability.items() if name not in self.off_jury})

    @property
    def provisional(self) -> bool:
        return not any(self.reliability[name].status == "trusted" for name in self.voters)

    @property
    def votes(self) -> list[Vote | None]:
        return self.tally.votes(self.voters)

    @cached_property
    def baseline(self) -> Labelled | None:
        """The last labelled run, when this one has too few labels, or only what is left of that run's."""
        own, last = self.labelled, next((run for run in self.earlier if run.usable >= ENOUGH_LABELS), None)
        if last is None or own.usable < ENOUGH_LABELS:
            return last
        given_in = {label.run for position in own.sample.measured for label in own.reviews[position].sampled}
        return last if own.usable < last.usable and max(given_in) < own.tally.outline.run.number else None

    @property
    def has_own_labels(self) -> bool:
        return self.labelled.usable >= ENOUGH_LABELS and not (self.baseline or self.labelled.is_leftover)

    def review(self, position: int) -> Review:
        return self.labelled.reviews.get(position) or Review(self.rubric, [], [])

    def decisions(self) -> list[Vote | None]:
        """Any label decides its own row."""
        decided = list(self.votes)
        for position, review in self.labelled.reviews.items():
            decided[position] = review.decision or decided[position]
        return decided

    def worst(self) -> list[int]:
        """The positions of answers that do not pass, the clearest failures first."""
        decided, scores = self.decisions(), self.tally.scores[:, [name in self.voters for name in self.tally.versions]]
        means = (np.nansum(scores, axis=1) / np.maximum(np.isfinite(scores).sum(axis=1), 1)).tolist()
        badness = {
            position: (
                vote.score,
                -sum(each.contradicted for each in self.tally.briefs(position, self.voters)),
                means[position],
            )
            for position, vote in enumerate(decided)
            if vote and not vote.passes
        }
        return sorted(badness, key=badness.__getitem__)

    def row(self, position: int, slot: Slot) -> Row:
        # A verdict that arrived after the outline was read is left out, so that the row agrees with its vote.
        results = {
            name: slot.verdicts.get(version) if self.tally.results[name][position] else None
            for name, version in self.tally.versions.items()
        }
        return Row(position, slot, self.rubric, results, self.voters, self.votes[position], self.review(position))


@dataclass(frozen=True)
class Results:
    project: Project
    outline: Outline
    rubrics: list[RubricResults]
    sample_size: int
    stops: Sequence[str]
    """Why the command that has just ended left work undone."""
    memo: dict[object, Any] = field(default_factory=dict)

    @property
    def run(self) -> Run:
        return self.outline.run

    @property
    def complete(self) -> bool:
        return all(each.tally.complete for each in self.rubrics)

    def of(self, rubric: str) -> RubricResults:
        found = self.run.pins.spec.rubric(rubric)
        return next(each for each in self.rubrics if each.rubric.name == found.name)

    def with_rubric(self, rubric: Rubric) -> RubricResults:
        """Its own results under that name, or else those of a rubric that it has no judge for."""
        own = next((each for each in self.rubrics if each.rubric.name == rubric.name), None)
        return own or _rubric_results(Measurer(self.project, self.project.labels.load()), self.run.number, rubric)

    def chosen(self, names: Sequence[str] | None) -> list[RubricResults]:
        """The rubrics with these names, or all."""
        wanted = {self.of(name).rubric.name for name in names or []}
        return [each for each in self.rubrics if not wanted or each.rubric.name in wanted]

    def slots(self, positions: Iterable[int]) -> Iterator[tuple[int, Slot]]:
        """The answers with their texts, which are read a few hundred at a time."""
        entries = self.outline.entries
        for some in batched(positions, _ROWS_AT_ONCE):
            loaded = self.project.rows.load(self.run, {entries[position].run_case_id for position in some})
            slots = {(slot.run_case_id, slot.repeat): slot for slot in loaded}
            yield from ((at, slots[entries[at].run_case_id, entries[at].repeat]) for at in some)

    def rows(self, positions: Iterable[int]) -> Iterator[list[Row]]:
        """For each answer, a row for each rubric."""
        return ([each.row(position, slot) for each in self.rubrics] for position, slot in self.slots(positions))


def load_results(project: Project, run: Run, stops: Sequence[str] = (), record: LabelRecord | None = None) -> Results:
    measurer = Measurer(project, record or project.labels.load())
    outline = measurer.outline(run.number)
    rubrics = [_rubric_results(measurer, run.number, rubric) for rubric in outline.run.pins.spec.rubrics]
    return Results(project, outline, rubrics, measurer.record.sample_size, stops)


def current_results(project: Project, run: Run) -> Results:
    """For a process that is asked again and again: the last results, unless anything that they rest on has changed."""
    basis = (run, project.spec, project.runs.changes(), project.labels.changes(), project.tunings.changes())
    then, results = project.memo.get(Results, (None, None))
    if results is None or then != basis:
        results = load_results(project, run)
        project.memo[Results] = basis, results
    found: Results = results
    return found


def _rubric_results(measurer: Measurer, number: int, rubric: Rubric) -> RubricResults:
    """`trust` and `votes` are today's: they are the reader's demands, and change no verdict."""
    project, spec = measurer.project, measurer.project.spec
    labelled, earlier = measurer.labelled(number, rubric), list(measurer.labelled_before(number, rubric))
    trials, versions = pooled_trials([labelled, *earlier]), labelled.tally.versions
    trust = next((each for each in spec.rubrics if each.name == rubric.name), rubric).trust
    reliability, set_aside, pinned = {}, {}, labelled.tally.outline.run.pins.spec.judges_of(rubric)
    for name, version in versions.items():
        if rubric.match:  # It is the standard, so nothing tests it.
            reliability[name], set_aside[name] = (
                replace(judge_reliability([], [], rubric, trust), status="trusted"),
                set[Subject](),
            )
            continue
        seen = tuned_on(measurer.cycles(rubric.name), rubric, pinned[name])
        fair = [each for each in trials if each.entry.subject not in seen]
        reliability[name] = judge_reliability(fair, verdicts_on(fair, rubric, version, project.outlines), rubric, trust)
        set_aside[name] = seen & {each.entry.subject for each in trials}
    judges = {**pinned, **spec.judges}
    off_jury = [name for name in versions if not judges[name].votes_on(rubric.name)]
    return RubricResults(labelled, earlier, trials, trust, reliability, off_jury, set_aside)
