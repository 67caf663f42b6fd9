"""Find which labels may correct a score. They count in the random order, up to the first unlabelled answer.

The order itself is in `sample_order.py`.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from math import inf

import numpy as np

from jurybox.results.labels import Review
from jurybox.results.sample_order import SampleOrder
from jurybox.spec.project import MAIN_SET
from jurybox.stats.sampling import chances_of
from jurybox.store.labels import LabelRecord
from jurybox.store.rows.run_index import RunIndex


@dataclass(frozen=True)
class Sample:
    """One rubric's sample. Each list holds indexes into `RunIndex.entries`."""

    measured: list[int]
    """Answers with a sample label, `cannot judge` included, and no gap before them."""
    held_back: list[int]
    """Answers with a sample label that come after a gap."""
    gaps: list[int]
    """What to label so that all of those count."""
    unlabelled: list[int]
    """All of the sample that waits for a label, in order."""
    vouched: list[int]
    """Those of the measured answers that count only because somebody declared them random."""
    chances: dict[int, float]
    """Each measured answer's chance of having been drawn."""
    with_repeats: list[int]
    """All of each random set that has later repeats. Those sets' cases had equal chances."""

    @cached_property
    def weights(self) -> dict[int, float]:
        """How much each measured answer counts: the inverse of its chance, scaled to a mean of 1."""
        scale = len(self.chances) / (sum(1 / each for each in self.chances.values()) or 1)
        return {position: round(scale / chance, 9) for position, chance in self.chances.items()}

    @property
    def is_weighted(self) -> bool:
        return len(set(self.chances.values())) > 1


def find_sample(
    sample_order: SampleOrder,
    rubric: str,
    reviews: Mapping[int, Review],
    record: LabelRecord,
    run_index_of: Callable[[int], RunIndex],
) -> Sample:
    """Take labelled answers up to the first gap, in the sample and in each `--random` import.

    A row with no answer is not a gap.
    """
    run_index, ranked = sample_order.run_index, sample_order.positions
    entries = run_index.entries
    labelled = {position for position, review in reviews.items() if review.sampled}

    def is_closed(position: int) -> bool:
        return position in labelled or entries[position].answer is None

    drawn, closed = ranked[: record.sample_size], list(takewhile(is_closed, ranked))
    measured = [position for position in closed if position in labelled]
    by_rank = set(measured)
    declared = list(_declared(run_index, rubric, record, run_index_of))
    by_rank.update(*(order for order in declared if _is_every_repeat(run_index, order)))
    held_back: list[int] = []
    gaps: list[int] = []
    unlabelled: list[int] = []
    for order in (drawn, *declared):
        start = len(list(takewhile(is_closed, order)))
        end = max((at for at, position in enumerate(order) if position in labelled), default=0)
        measured += (position for position in order[:start] if position in labelled)
        held_back += (position for position in order[start:] if position in labelled)
        gaps += (position for position in order[start:end] if not is_closed(position))
        unlabelled += (position for position in order[start:] if not is_closed(position))
    counted = dict.fromkeys(measured)
    waiting = [position for position in dict.fromkeys(held_back) if position not in counted]
    vouched = [position for position in counted if position not in by_rank]
    gaps = list(dict.fromkeys(gaps)) if waiting else []
    first_undrawn = sample_order.rank_at(ranked[len(closed)]) if len(closed) < len(ranked) else inf
    in_sets = {position for order in declared for position in takewhile(is_closed, order)}
    chances = _chances(sample_order, list(counted), first_undrawn, in_sets)
    with_repeats = [at for order in declared if any(entries[at].repeat > 1 for at in order) for at in order]
    return Sample(list(counted), waiting, gaps, list(dict.fromkeys(unlabelled)), vouched, chances, with_repeats)


def _chances(order: SampleOrder, measured: list[int], first_undrawn: float, in_sets: set[int]) -> dict[int, float]:
    """Each measured answer's chance of being drawn, by its rank or else as a member of a declared set.

    Think of a case's rank as a random number u from 0 to 1. The sample takes its first repeat if u is below
    `by_rank`. If u is above that but within the sets' reach, its answer is taken as often as the sets have one.
    """
    entries = order.run_index.entries
    weights = np.array([order.weight(entries[at].key) for at in measured])
    repeats = np.array([entries[at].repeat for at in measured])
    by_rank = np.where(repeats == 1, chances_of(weights, first_undrawn), 0)
    chances = by_rank.copy()
    for repeat in {entries[at].repeat for at in in_sets}:
        members = [at for at in in_sets if entries[at].repeat == repeat]
        reached = _cases_reached(order.run_index, members)
        reach, share_taken = reached / len(order.run_index.ranked), len(members) / reached
        chances += (repeats == repeat) * np.maximum(reach - by_rank, 0) * share_taken
    if not order.weights:  # Repeats are alike, so none needs to count for more than another.
        chances[:] = chances.max(initial=0)
    return dict(zip(measured, chances.tolist(), strict=True))


def _cases_reached(run_index: RunIndex, positions: Sequence[int]) -> int:
    """How many main cases there are, in rank order, up to and including the last of these."""
    last = max((run_index.entries[at].rank for at in positions), default="")
    return bisect_right(run_index.ranked, last, key=lambda at: run_index.entries[at].rank)


def _is_every_repeat(run_index: RunIndex, positions: Sequence[int]) -> bool:
    """Whether these are all the answers to the first cases in rank order, which nobody can have chosen."""
    return set(positions) >= set(run_index.every_repeat(_cases_reached(run_index, positions)))


def _declared(
    run_index: RunIndex, rubric: str, record: LabelRecord, run_index_of: Callable[[int], RunIndex]
) -> Iterator[Sequence[int]]:
    """Each declared set, in rank order. One drawn from other cases says nothing of cases that have come since."""
    for declared in record.random_sets:
        if declared.rubric != rubric:
            continue
        if declared.run != run_index.run.number:
            then = run_index_of(declared.run).places
            if any((MAIN_SET, run_index.entries[position].key, 1) not in then for position in run_index.ranked):
                continue
        found = (run_index.places.get((MAIN_SET, key, repeat)) for key, repeat in declared.members)
        yield sorted(
            (at for at in found if at is not None),
            key=lambda at: (run_index.entries[at].repeat, run_index.entries[at].rank),
        )
