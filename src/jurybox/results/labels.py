"""Which labels hold for which of a run's answers, and what they add up to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, cached_property

from jurybox.records import ContentKey, Label, Origin
from jurybox.results.verdict_table import VerdictTable
from jurybox.results.vote import Vote, vote
from jurybox.spec.rubrics import CANNOT_JUDGE, Outcome, Rubric
from jurybox.store.rows.run_index import Entry, RunIndex
from jurybox.store.rows.run_indexes import PastVerdict
from jurybox.text import fold, texts_digest


def sources_shown(rubric: Rubric, answer: Entry | PastVerdict) -> str | None:
    """Of an answer's hashes, the one for what a reviewer of this rubric is shown beside it."""
    if rubric.reads_sources:
        return answer.evidence if rubric.checks_claims else answer.question_passages
    return answer.context if rubric.reads_context else None


def awaits_search(run_index: RunIndex, rubric: Rubric, position: int) -> bool:
    """Whether the answer has no sources to show, because the search for them failed or is still to be made."""
    is_searched = rubric.reads_sources and run_index.run.pins.spec.search is not None
    return is_searched and not sources_shown(rubric, run_index.entries[position])


def _sources_labelled(run_index: RunIndex, rubric: Rubric, position: int) -> str | None:
    """The hash that a new label records. One given before the search is asked about again when passages arrive."""
    is_early = awaits_search(run_index, rubric, position)
    return texts_digest([]) if is_early else sources_shown(rubric, run_index.entries[position])


@dataclass(frozen=True)
class Review:
    """The labels on one answer and rubric, oldest first."""

    rubric: Rubric
    labels: list[Label]
    outdated: list[Label]
    """Given under other criteria, or with other sources. They count for nothing until they are given again."""

    @cached_property
    def latest(self) -> list[Label]:
        """Each reviewer's."""
        return _last_by_reviewer(self.labels)

    @cached_property
    def standing(self) -> list[Label]:
        """Each reviewer's last sample label and last override, oldest first."""
        last = {(fold(each.reviewer), each.origin): at for at, each in enumerate(self.labels)}
        return [self.labels[at] for at in sorted(last.values())]

    @cached_property
    def deciding(self) -> list[Label]:
        """Each reviewer's latest opinion, oldest first. An override of `cannot judge` leaves their sample label."""
        given = [each for each in self.standing if each.value != CANNOT_JUDGE]
        last = _last_by_reviewer(given)
        return [each for each in given if each in last]

    @cached_property
    def sampled(self) -> list[Label]:
        """Each reviewer's last blind sample label. Only if nobody has given one, their last assisted one."""
        given = [each for each in self.labels if each.origin == "sample"]
        # A second opinion on chosen rows must not count, even if it happened to be read first.
        given = [each for each in given if each.in_order] or given
        return _last_by_reviewer([each for each in given if each.blind] or given)

    @property
    def in_force(self) -> list[Label]:
        """Those that stand, and any earlier one that the corrected score still uses. The oldest comes first."""
        return [each for each in self.labels if each in self.standing or each in self.sampled]

    @cached_property
    def samplers(self) -> frozenset[str]:
        """The folded names of those whose labels measure."""
        return frozenset(fold(each.reviewer) for each in self.sampled)

    @property
    def unheeded(self) -> list[Label]:
        """Sample labels that differ from what measures, having come after the verdicts were seen, or out of order."""
        last = _last_by_reviewer(each for each in self.labels if each.origin == "sample")
        measuring = {each.value for each in self.sampled}
        return [each for each in last if each not in self.sampled and measuring != {each.value}]

    @cached_property
    def decision(self) -> Vote | None:
        """What stands for this row: the reviewers' majority, unless an override came after it or breaks its tie."""
        together = self._vote(self.deciding)
        overrides = self._vote([each for each in self.deciding if each.origin == "picked"])
        if together and overrides and overrides.passes is not None:
            return overrides if together.passes is None or self.deciding[-1].origin == "picked" else together
        return together

    @cached_property
    def measured(self) -> Vote | None:
        """What scores and trust rest on. None with `sampled` labels means that nobody could judge the answer."""
        return self._vote(self.sampled)

    @property
    def outcomes(self) -> list[Outcome]:
        return outcomes_of(self.deciding)

    @property
    def outcome(self) -> Outcome | None:
        return self.decision.outcome if self.decision else CANNOT_JUDGE if self.labels else None

    def all_by(self, reviewer: str) -> list[Label]:
        return [each for each in self.labels if fold(each.reviewer) == fold(reviewer)]

    def not_by(self, reviewer: str) -> list[Label]:
        return [each for each in self.labels if fold(each.reviewer) != fold(reviewer)]

    def _vote(self, labels: Sequence[Label]) -> Vote | None:
        return vote(self.rubric, outcomes_of(labels))


def new_label(
    verdict_table: VerdictTable,
    position: int,
    reviewer: str,
    value: Outcome | None,
    origin: Origin,
    blind: bool,
    note: str = "",
) -> Label:
    run_index, rubric = verdict_table.run_index, verdict_table.rubric
    entry = run_index.entries[position]
    answer = run_index.run.number, entry.key, *entry.content_key
    question = rubric.name, rubric.version, _sources_labelled(run_index, rubric, position)
    return Label(*answer, *question, reviewer, value, origin, blind, note)


def retractions(labels: Iterable[Label], key: str) -> list[Label]:
    """What takes these labels back, for the case with this id."""
    kinds = {each.kind: each for each in labels}.values()
    now = datetime.now(UTC)
    return [replace(each, key=key, value=None, note="", marked=[], turn=None, created_at=now) for each in kinds]


def outcomes_of(labels: Sequence[Label]) -> list[Outcome]:
    return [each.value for each in labels if each.value is not None and each.value != CANNOT_JUDGE]


def find_reviews(run_index: RunIndex, rubric: Rubric, labels: Iterable[Label]) -> dict[int, Review]:
    """By position."""
    by_key: dict[ContentKey, list[Label]] = defaultdict(list)
    spellings: dict[str, str] = {}
    # Ana and ANA are one reviewer, who is shown by the first spelling.
    spelt = cache(lambda name: spellings.setdefault(fold(name), name))
    for label in labels:
        name = spelt(label.reviewer)
        if label.rubric == rubric.name:
            by_key[label.content_key].append(label if name == label.reviewer else replace(label, reviewer=name))
    # While people label, nearly every answer has the labels that it had at the last request.
    kept = run_index.cache.setdefault((Review, rubric.model_dump_json()), {})
    reviews: dict[int, Review] = {}
    for content_key, given in by_key.items():
        then, found = kept.get(content_key, (None, {}))
        if then != given:
            found = dict(_reviews_of(run_index, rubric, content_key, given))
            kept[content_key] = given, found
        reviews |= found
    return reviews


def _reviews_of(
    run_index: RunIndex, rubric: Rubric, content_key: ContentKey, given: list[Label]
) -> Iterator[tuple[int, Review]]:
    for position in run_index.with_content(content_key):
        entry, version = run_index.entries[position], rubric.version
        shown = sources_shown(rubric, entry)
        holding: list[Label] = []
        outdated: list[Label] = []
        # Labels follow a case to its new id. Twin cases, which a run has both of, each keep their own.
        own = (
            each
            for each in given
            if each.key == entry.key or not _has_twin(run_index, each.key, entry.set_name, content_key)
        )
        for label in _standing(sorted(own, key=lambda each: each.created_at)):
            same = label.rubric_version == version and (None in (shown, label.evidence) or shown == label.evidence)
            (holding if same else outdated).append(label)
        if holding or outdated:
            yield position, Review(rubric, holding, outdated)


def _has_twin(run_index: RunIndex, key: str, set_name: str, content_key: ContentKey) -> bool:
    position = run_index.places.get((set_name, key, 1))
    return position is not None and run_index.entries[position].case_version == content_key[0]


def _standing(labels: Sequence[Label]) -> list[Label]:
    """Without those that their reviewer has taken back."""
    kept: list[Label] = []
    for label in labels:
        last = next((at for at in reversed(range(len(kept))) if kept[at].kind == label.kind), None)
        if label.value is None:
            kept = [each for each in kept if each.kind != label.kind]
        elif last is not None and label.origin == "sample" and kept[last].value == label.value:
            # Only the note is new. It keeps its place, so that it undoes no override.
            old = kept[last]
            kept[last] = replace(label, blind=old.blind or label.blind, in_order=old.in_order or label.in_order)
        else:
            kept.append(label)
    return kept


def _last_by_reviewer(labels: Iterable[Label]) -> list[Label]:
    return list({fold(label.reviewer): label for label in labels}.values())
