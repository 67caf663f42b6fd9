"""Set a project's labels against its runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from jurybox.caching import cached_on_owner
from jurybox.project.project import Project
from jurybox.records import ContentKey, Label, rank_of
from jurybox.results.labels import Review, find_reviews
from jurybox.results.sample import Sample, find_sample
from jurybox.results.sample_order import USUAL_SIZE, SampleOrder, new_weights, uniform_of
from jurybox.results.schema import Estimate
from jurybox.results.score import UNJUDGEABLE, SampleLabels, ScoreRows, score
from jurybox.results.slices import Group, positions_array
from jurybox.results.used_labels import tuned_on
from jurybox.results.verdict_table import VerdictTable, verdict_table_of
from jurybox.results.vote import vote_of
from jurybox.spec.project import MAIN_SET
from jurybox.spec.rubrics import CANNOT_JUDGE, Outcome, Rubric
from jurybox.store.labels import LabelRecord
from jurybox.store.rows.run_index import Entry, RunIndex

_BEYOND_CHANCE = 4
"""Standard errors."""


@dataclass(frozen=True)
class LabelledRun:
    """One run on one rubric, with the labels that hold for it."""

    verdict_table: VerdictTable
    reviews: dict[int, Review]
    order: SampleOrder
    sample: Sample
    predictors: VerdictTable
    """The verdicts that help the corrected score: the run's own, but for judges that were tuned on its labels."""
    is_leftover: bool
    """Its labels are only those of another run's that happen to be on unchanged answers. They are not random."""

    @cached_property
    def measured(self) -> dict[int, Outcome]:
        """By position, the sample's labels that may correct a score."""
        votes = {} if self.is_leftover else {at: self.reviews[at].measured for at in self.sample.measured}
        return {position: vote.outcome if vote else CANNOT_JUDGE for position, vote in votes.items()}

    @property
    def tuned(self) -> list[str]:
        """The judges whose own verdicts may not help, because they were tuned on these labels."""
        return [name for name, own in self.verdict_table.versions.items() if self.predictors.versions.get(name) != own]

    def review(self, position: int) -> Review:
        return self.reviews.get(position) or self._unreviewed

    @cached_property
    def _unreviewed(self) -> Review:
        return Review(self.verdict_table.rubric, [], [])

    def rows(self, voters: Sequence[str], group: Group = MAIN_SET) -> ScoreRows:
        return score_rows(self.verdict_table, self.predictors, tuple(voters), group)

    def estimate(self, voters: Sequence[str], margin: float, group: Group = MAIN_SET) -> Estimate | None:
        """Corrected by the group's own labels alone, since a judge's bias may differ from slice to slice."""
        found = score(self.rows(voters, group), self.labels(group), margin)
        return found if isinstance(found, Estimate) else None

    def labels(self, group: Group = MAIN_SET) -> SampleLabels:
        """For each of the group's rows."""
        return self._labels.take(positions_array(self.verdict_table.run_index, group))

    @cached_property
    def _labels(self) -> SampleLabels:
        table = self.verdict_table
        return sample_labels(table.rubric, self.measured, self.sample.chances, len(table.answered))

    @property
    def looks_chosen(self) -> bool:
        """Whether the judges see the rows that were declared random as unlike the rest, far beyond chance."""
        if not self.sample.vouched:
            return False
        votes = self.verdict_table.votes(list(self.verdict_table.versions))
        every, drawn = (
            np.array([vote.score for position in positions if (vote := votes[position])])
            for positions in (self.verdict_table.run_index.sets[MAIN_SET], self.sample.measured)
        )
        if not 0 < len(drawn) < len(every):
            return False
        entries = self.verdict_table.run_index.entries
        repeats = len(self.sample.measured) / len({entries[at].key for at in self.sample.measured})
        error = every.std() * np.sqrt(repeats * (1 / len(drawn) - 1 / len(every)))  # A case's repeats tend to agree.
        weights = [weight for position, weight in self.sample.weights.items() if votes[position]]
        return bool(abs(np.average(drawn, weights=weights) - every.mean()) > _BEYOND_CHANCE * error + 1e-9)


def pooled_weights(runs: Iterable[LabelledRun]) -> dict[ContentKey, float]:
    """How much each measured answer counts when several runs' samples are used together, with a mean of 1.

    One random number puts a case in every sample, so a shared answer weighs as it does where its chance is greatest.
    """
    drawn = []
    for run in runs:
        entries, chances = run.order.run_index.entries, run.sample.chances
        least = min(chances.values(), default=1)  # An answer that no judge flagged weighs the same in every run.
        drawn += [(chance, entries[at].content_key, least / chance) for at, chance in chances.items()]
    weights = {answer: weight for _, answer, weight in sorted(drawn, key=lambda each: each[0])}
    scale = len(weights) / (sum(weights.values()) or 1)
    return {answer: round(weight * scale, 9) for answer, weight in weights.items()}


def sample_labels(
    rubric: Rubric, outcomes: Mapping[int, Outcome], chances: Mapping[int, float], size: int
) -> SampleLabels:
    """With a value for each position."""
    labels = SampleLabels(np.full(size, np.nan), np.full(size, np.nan))
    for position, outcome in outcomes.items():
        vote = vote_of(rubric, outcome)
        labels.values[position], labels.chances[position] = vote.score if vote else UNJUDGEABLE, chances[position]
    return labels


@cached_on_owner
def score_rows(table: VerdictTable, predictors: VerdictTable, voters: tuple[str, ...], group: Group) -> ScoreRows:
    at = positions_array(table.run_index, group)
    return ScoreRows(
        answered=table.answered[at],
        votes=table.vote_scores(voters)[at],
        verdicts=predictors.scores[at],
        clusters=table.clusters[at],
        cases=int((table.answered & table.first_answers)[at].sum()),
    )


class LabelledRuns:
    """Holds one reading of the labels, and each run that has been needed."""

    def __init__(self, project: Project, record: LabelRecord, *known: RunIndex) -> None:
        self.project = project
        self.record = record
        self._run_indexes = {each.run.number: each for each in known}
        self.cycles = cache(project.tunings.load)

    def run_index(self, number: int) -> RunIndex:
        if number not in self._run_indexes:
            self._run_indexes[number] = self.project.run_indexes.load(self.project.runs.get(number))
        return self._run_indexes[number]

    def order(self, number: int, size: int = 0) -> SampleOrder:
        """The order of the run's sample. If none has been drawn, it is the order that a sample of `size` would get."""
        run_index, drawn = self.run_index(number), self.record.weights
        kept: dict[object, SampleOrder] = run_index.cache.setdefault(SampleOrder, {})
        if number in drawn:
            return kept.setdefault("drawn", SampleOrder(run_index, drawn[number]))
        if self.project.spec.review_sample == "equal":
            return SampleOrder(run_index, {})
        labelled = drawn.keys() & {each.run for each in self.record.labels if each.origin == "sample"}
        nearest = min(labelled, key=lambda other: (other > number, abs(other - number)), default=None)
        size = max(size, self.record.sample_size, USUAL_SIZE)
        if (nearest, size) not in kept:
            weights = new_weights(run_index, size, self.order(nearest) if nearest else None)
            kept[nearest, size] = SampleOrder(run_index, weights)
        return kept[nearest, size]

    def draw(self, number: int, size: int = 0, equal: bool = False) -> SampleOrder:
        """Fix the order of the run's sample, if it is not fixed yet. Do so before anybody is given it to label."""
        if number in self.record.weights:
            return self.order(number)
        self.project.labels.fix_weights(number, {} if equal else self.order(number, size).weights)
        # Another process may have fixed it first.
        return LabelledRuns(self.project, self.project.labels.load(), self.run_index(number)).order(number)

    def labelled(self, number: int, rubric: Rubric) -> LabelledRun:
        run_index, order = self.run_index(number), self.order(number)
        reviews = find_reviews(run_index, rubric, self.record.labels)
        sample = (
            Sample([], [], [], [], [], {}, [])
            if rubric.match
            else find_sample(order, rubric.name, reviews, self.record, self.run_index)
        )
        predictors = verdict_table_of(run_index, rubric, self._untuned(run_index, rubric, sample))
        return LabelledRun(
            verdict_table_of(run_index, rubric),
            reviews,
            order,
            sample,
            predictors,
            self._is_leftover(order, rubric, reviews, sample),
        )

    def _is_leftover(self, order: SampleOrder, rubric: Rubric, reviews: dict[int, Review], sample: Sample) -> bool:
        """Labels that were all given in other runs count only if nothing but chance chose which of them hold here."""
        given_in = {label.run for position in sample.measured for label in reviews[position].sampled}
        if not given_in or order.run_index.run.number in given_in:
            return False
        measured = [order.run_index.entries[position] for position in sample.measured]
        # Only the commonest questions come again on another day, and they do not stand for the rest.
        if order.run_index.run.traffic and not self._has_any_logged_row(given_in, measured):
            return True
        labelled_there = {each.key for each in self._sample_labels(rubric) if each.run in given_in}
        return _is_cut_short(order, {each.key for each in measured}, labelled_there)

    def _has_any_logged_row(self, runs: Iterable[int], entries: Iterable[Entry]) -> bool:
        rows = {each.logged_row for each in entries}
        return any(each.logged_row in rows for number in runs for each in self.run_index(number).entries)

    def _sample_labels(self, rubric: Rubric) -> Iterator[Label]:
        """In any run, on this wording of the rubric."""
        question = (rubric.name, rubric.version, "sample")
        return (each for each in self.record.labels if (each.rubric, each.rubric_version, each.origin) == question)

    def _untuned(self, run_index: RunIndex, rubric: Rubric, sample: Sample) -> dict[str, str]:
        """Each judge's latest version in the run that was not tuned on the measured answers, if it has one."""
        current, cycles = run_index.run.pins.judges.get(rubric.name, {}), self.cycles(rubric.name)
        if not cycles:
            return current
        measured, versions = {run_index.entries[at].content_key for at in sample.measured}, dict[str, str]()
        for pins in (run_index.run.pins, *self.project.runs.history(run_index.run)):
            then = next((each for each in pins.spec.rubrics if each.name == rubric.name), None)
            if not then or then.version != rubric.version:
                continue
            for name, version in pins.judges.get(rubric.name, {}).items():
                if measured.isdisjoint(tuned_on(cycles, then, pins.spec.judges_of(then)[name])):
                    versions.setdefault(name, version)
        return {name: versions[name] for name in current if name in versions}

    def labelled_before(self, number: int, rubric: Rubric) -> Iterator[LabelledRun]:
        """The earlier runs in which the rubric's sample was labelled, the latest first."""
        given_in = {each.run for each in self._sample_labels(rubric)}
        return (self.labelled(earlier, rubric) for earlier in sorted(given_in, reverse=True) if earlier < number)


def _is_cut_short(order: SampleOrder, here: set[str], there: set[str]) -> bool:
    """Whether a new or changed answer ends the labels in this run, and not the place where reviewers stopped.

    `here` has the ids of the cases whose labels hold in this run, and `there` those of all that were labelled.
    """
    entries, seed = order.run_index.entries, order.run_index.run.pins.spec.seed
    first_gap = next((at for at in order.positions if entries[at].answer and entries[at].key not in here), None)
    if first_gap is None or len(here) >= len(there):
        return False
    last_labelled = max(uniform_of(rank_of(key, seed)) / order.weight(key) for key in there)
    return order.rank_at(first_gap) <= last_labelled
