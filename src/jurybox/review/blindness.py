"""Keep the verdicts on the sample from a person who has still to label it, and record the verdicts that they see.

One rubric's verdict gives away another's, so an answer's verdicts are hidden together, and count as seen together.
Blindness decides only what a page displays. Actions, downloads and the API always work on every answer.
"""

from collections.abc import Collection, Iterable
from functools import cached_property

from jurybox.project.project import Project
from jurybox.records import ContentKey
from jurybox.results.slices import slices
from jurybox.review.queue import ReviewQueue
from jurybox.store.rows.run_index import RunIndex
from jurybox.store.runs import Run

_SMALL_SLICE = 5


class Blindness:
    """What one person may be shown of one run. It is a snapshot, so each request makes its own."""

    def __init__(
        self, project: Project, run: Run, person: str, may_label: bool = True, index: RunIndex | None = None
    ) -> None:
        """Nothing is hidden from one who cannot label."""
        self._project, self._person, self.run_index = project, person, index or project.run_indexes.load(run)
        self._queues = [ReviewQueue(project, run, each, person, self.run_index) for each in run.pins.spec.rubrics]
        applies = may_label and project.spec.review == "blind"
        self._blind_queues = [each for each in self._queues if applies and not each.rubric.match]

    @cached_property
    def hidden(self) -> set[int]:
        """The positions of the answers that wait for this person's blind label on any rubric."""
        entries = self.run_index.entries
        waiting = {entries[at].content_key for queue in self._blind_queues for at in _waiting_in(queue)}
        # The same answer in another repeat or set has the same verdicts.
        return {twin for answer in waiting for twin in self.run_index.with_content(answer)}

    def hidden_answers(self) -> set[ContentKey]:
        """The same by content, which is how labels name an answer."""
        return {self.run_index.entries[at].content_key for at in self.hidden}

    def hides_any(self, positions: Iterable[int]) -> bool:
        return not self.hidden.isdisjoint(positions)

    def hides_slice(self, tag: str, value: str) -> bool:
        """The score of a very small slice would give a hidden verdict away."""
        positions = slices(self.run_index)[tag][value]
        return len(positions) < _SMALL_SLICE and self.hides_any(positions)

    def awaited(self, position: int) -> list[str]:
        """The rubrics on which the answer waits for this person's blind label."""
        return [queue.rubric.name for queue in self._blind_queues if position in _waiting_in(queue)]

    def seen_among(self, positions: Iterable[int]) -> int:
        """How many of these answers the person can no longer label blind."""
        seen = set[ContentKey]().union(*(queue.verdicts_seen for queue in self._blind_queues))
        entries = self.run_index.entries
        return sum(entries[at].content_key in seen for at in positions) if seen else 0

    def note_seen(self, positions: Iterable[int]) -> None:
        """Call this before any verdict on these answers is sent."""
        entries = map(self.run_index.entries.__getitem__, positions)
        answers = {entry.content_key for entry in entries if entry.answer}
        note_seen(self._project, self._person, [each.rubric.name for each in self._queues], answers)

    def note_answers_shown(self, positions: Iterable[int]) -> None:
        """For a page that shows all the verdicts on these answers, except the hidden ones."""
        self.note_seen(at for at in positions if at not in self.hidden)

    def note_outcomes_shown(self, positions: Iterable[int]) -> None:
        """For a list that shows one outcome for each rubric. Where that is the person's own label, it is no verdict."""

        def shows_a_verdict(position: int) -> bool:
            reviews = (queue.review(position) for queue in self._queues)
            return any(not each.decision or each.not_by(self._person) for each in reviews)

        self.note_answers_shown(filter(shows_a_verdict, positions))

    def lift(self) -> None:
        """Count every verdict of the run as seen, so that none is hidden from this person any longer."""
        self.note_seen(range(len(self.run_index.entries)))


def _waiting_in(queue: ReviewQueue) -> Iterable[int]:
    return (at for at in queue.sample if queue.waits(at) and not queue.has_seen(at))


def note_seen(project: Project, person: str, rubrics: Iterable[str], answers: Collection[ContentKey]) -> None:
    """Record that the person has seen the verdicts on these answers. Their later labels on them are not blind."""
    for rubric in rubrics if answers else ():
        project.labels.note_verdicts_shown(person, rubric, set(answers) - project.labels.verdicts_shown(person, rubric))
