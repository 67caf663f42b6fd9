"""One reviewer's work on one run and rubric: what waits for them, and their labels."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import takewhile
from math import ceil

from jurybox.errors import EditConflict, JuryboxError, NotFound
from jurybox.judges.claims import Evidence
from jurybox.project.project import Project
from jurybox.records import ContentKey, Label, Origin
from jurybox.results.labelled_run import LabelledRuns
from jurybox.results.labels import Review, new_label, retractions
from jurybox.results.rows import shown_pair
from jurybox.results.sample_order import USUAL_SIZE
from jurybox.review.label_files import checked_turn, read_outcome
from jurybox.review.origins import UNBROKEN_ENOUGH
from jurybox.spec.rubrics import CANNOT_JUDGE, Outcome, Rubric
from jurybox.store.rows.run_index import Entry, RunIndex
from jurybox.store.rows.trials import Trial
from jurybox.store.runs import Run
from jurybox.text import digest, fold, storable

MAX_NOTE = 10_000
_LONGEST_NAME = 100


def reviewer_name(written: str) -> str:
    name = " ".join(storable(written).split())
    if not fold(name) or len(name) > _LONGEST_NAME:
        raise JuryboxError(f"Give your name, in at most {_LONGEST_NAME} characters.")
    return name


@dataclass(frozen=True)
class Decision:
    value: str | None
    """The outcome as the reviewer wrote or chose it. None withdraws their label."""
    note: str = ""
    marked: list[int] = field(default_factory=list)
    """The numbers, from 0, of the claims that are wrong."""
    turn: int | None = None
    """The number of a conversation's first wrong turn."""
    assisted: bool = False
    """True if the reviewer saw the verdicts somewhere that does not record it, such as through the API."""


class ReviewQueue:
    """A snapshot of one reviewer's queue. It does not see later labels, so each request makes its own."""

    def __init__(
        self, project: Project, run: Run, rubric: Rubric, reviewer: str, index: RunIndex | None = None
    ) -> None:
        """Give the run's `index` if it is at hand, or a run that is being written will be read again."""
        self.project, self.run, self.rubric, self.reviewer = project, run, rubric, reviewer
        self._record = project.labels.load()
        self.run_index = index or project.run_indexes.load(run)
        self._labelled_runs = LabelledRuns(project, self._record, self.run_index)
        self.labelled = self._labelled_runs.labelled(run.number, rubric)
        self._ranked = self.labelled.order.positions
        self.size = min(self._record.sample_size or USUAL_SIZE, len(self._ranked))

    @cached_property
    def sample(self) -> list[int]:
        """The positions of the sample's answers, in the order in which to label them."""
        found = self.labelled.sample
        order = dict.fromkeys([*self._ranked[: self.size], *found.measured, *found.held_back, *found.unlabelled])
        return [position for position in order if self.run_index.entries[position].answer]

    @cached_property
    def overlap(self) -> set[int]:
        """The answers that two reviewers label. They are evenly spread over the random order, so nobody chose them."""
        share, ranked = self.project.spec.review_overlap, self._ranked[: self.size]
        return set(map(ranked.__getitem__, _evenly_spread(share, len(ranked))))

    def lacks(self, position: int, assigned_to: Iterable[str] = ()) -> bool:
        """Whether an answer of the sample needs another reviewer, besides those that it is assigned to."""
        return len(self.review(position).samplers.union(assigned_to)) < 1 + (position in self.overlap)

    def waits(self, position: int) -> bool:
        """Whether the answer needs another label, and this reviewer has not labelled it yet."""
        return self.lacks(position) and not self.own(position, "sample")

    def draw(self) -> None:
        """Fix the sample's order, which until then follows the verdicts."""
        self._labelled_runs.draw(self.run.number)

    def entry(self, position: int) -> Entry:
        if not 0 <= position < len(self.run_index.entries):
            raise NotFound(f"Run {self.run.number} has no such answer.")
        return self.run_index.entries[position]

    def trial(self, position: int) -> Trial:
        entry = self.entry(position)
        return self.project.rows.load(self.run, [entry.run_case_id])[entry.repeat - 1]

    def review(self, position: int) -> Review:
        return self.labelled.review(position)

    def own(self, position: int, origin: Origin) -> Label | None:
        return next((each for each in self.review(position).all_by(self.reviewer)[::-1] if each.origin == origin), None)

    def version(self, position: int) -> str:
        """Changes whenever this reviewer labels the answer, or the question about it changes."""
        entry = self.entry(position)
        about = (entry.key, entry.content_key, self.rubric.name, fold(self.reviewer))
        on_case = (each for each in self._record.labels if each.key == entry.key)
        given = sum((each.key, each.content_key, each.rubric, fold(each.reviewer)) == about for each in on_case)
        return self._version(entry, given)

    def has_seen(self, position: int) -> bool:
        """Whether this reviewer has been shown the verdicts on the answer, as `review/blindness.py` records."""
        return self.entry(position).content_key in self.verdicts_seen

    @cached_property
    def beyond_sample(self) -> list[int]:
        """The positions that the sample can grow into, in order."""
        labelled = len(list(takewhile(lambda at: self.review(at).sampled, self._ranked)))
        return self._ranked[max(self.size, labelled) :]

    def grow_sample(self, more: int) -> None:
        self.project.labels.grow_sample(len(self._ranked) - len(self.beyond_sample[more:]))

    def decide(self, position: int, origin: Origin, decision: Decision, seen: str | None = None) -> str:
        """Store the decision, unless the `version` is no longer the one `seen`. Return the new version."""
        entry = self.entry(position)
        if entry.answer is None:
            raise JuryboxError(f"Case {entry.key} has no answer to label.")
        if origin == "sample" and position not in self.sample:
            raise JuryboxError(f"Case {entry.key} is not in the random sample, so it can only have a picked label.")
        question, _, given = (seen or "").partition("-")
        if seen is not None and (self._version(entry, 0) != f"{question}-0" or not re.fullmatch(r"\d{1,9}", given)):
            raise JuryboxError("The answer or its rubric has changed since it was shown. Reload, and label it again.")
        labels = (
            self._taken_back(position, origin) if decision.value is None else [self._label(position, origin, decision)]
        )
        if not labels:
            return self.version(position)
        if origin == "sample":
            self.draw()
            if not self._record.sample_size:
                self.project.labels.grow_sample(USUAL_SIZE)
        try:
            return self._version(entry, self.project.labels.add_after(labels, None if seen is None else int(given)))
        except EditConflict as conflict:
            raise EditConflict(str(conflict), self._version(entry, int(conflict.version or 0))) from None

    @cached_property
    def verdicts_seen(self) -> set[ContentKey]:
        return self.project.labels.verdicts_shown(self.reviewer, self.rubric.name)

    def _version(self, entry: Entry, given: int) -> str:
        return f"{digest(entry.content_key, self.rubric.version)[:12]}-{given}"

    def _label(self, position: int, origin: Origin, decision: Decision) -> Label:
        value = self._outcome(position, storable(decision.value or ""), origin)
        if len(decision.note) > MAX_NOTE:
            raise JuryboxError(f"A note holds at most {MAX_NOTE:,} characters.")
        blind = origin == "sample" and not decision.assisted and not self.has_seen(position)
        label = new_label(
            self.labelled.verdict_table, position, self.reviewer, value, origin, blind, storable(decision.note)
        )
        in_order = origin == "picked" or self._comes_in_order(position)
        answer = None if decision.turn is None else self.trial(position).answer
        turn = checked_turn(decision.turn, answer, self.rubric, value)
        return replace(label, in_order=in_order, marked=self._spans(position, decision.marked, value), turn=turn)

    def _outcome(self, position: int, written: str, origin: Origin) -> Outcome:
        """A pair is labelled by position. Only an override, which is given with the sides named, may name one."""
        is_named = not self.rubric.pairwise or (origin == "picked" and self.rubric.label(written))
        pair = None if is_named else shown_pair(self.trial(position), self.rubric)
        return (
            pair.outcome(str(read_outcome(self.rubric.as_shown, written)))
            if pair
            else read_outcome(self.rubric, written)
        )

    def _comes_in_order(self, position: int) -> bool:
        """Whether the label is needed, or its reviewer has skipped few earlier answers.

        A second opinion on chosen answers, such as the failures, would move the score one way only.
        """
        if own := self.own(position, "sample"):
            return own.in_order
        if self.lacks(position):
            return True
        earlier = self.sample[: self.sample.index(position)]
        skipped = sum(self.own(at, "sample") is None for at in earlier)
        return skipped <= 1 + (1 - UNBROKEN_ENOUGH) * len(earlier)

    def _spans(self, position: int, numbers: list[int], value: Outcome) -> list[list[int]]:
        if not numbers:
            return []
        evidence = self.trial(position).evidence
        claims = Evidence.from_json(evidence).claims if evidence and self.rubric.checks_claims else []
        if not all(0 <= number < len(claims) for number in numbers):
            raise JuryboxError("A marked claim is not one of this answer's.")
        if value != CANNOT_JUDGE and self.rubric.passes(value):
            raise JuryboxError(f"An answer with a wrong claim cannot be {value}. Clear the mark first.")
        return [[claims[number].start, claims[number].end] for number in sorted(set(numbers))]

    def _taken_back(self, position: int, origin: Origin) -> list[Label]:
        own = [each for each in self.review(position).all_by(self.reviewer) if each.origin == origin]
        if origin == "sample" and self.has_seen(position) and any(each.blind for each in own):
            raise JuryboxError(
                "You have seen the verdicts since, so your blind label stays in the score. "
                "You can still give another label, which decides this answer only."
            )
        return retractions(own, self.entry(position).key)


def queues_by_answer(queues: Sequence[ReviewQueue]) -> dict[int, list[ReviewQueue]]:
    """For each position, in the order in which to label them, the queues that have it in their sample."""
    found: dict[int, list[ReviewQueue]] = {}
    for queue in queues:
        for position in queue.sample:
            found.setdefault(position, []).append(queue)
    return found


@lru_cache(16)
def _evenly_spread(share: float, places: int) -> list[int]:
    return [place for place in range(places) if ceil(round((place + 1) * share, 6)) > ceil(round(place * share, 6))]
