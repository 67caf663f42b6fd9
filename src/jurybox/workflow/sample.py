"""Which labelled rows may measure: those that no choice of anyone's has put there."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from jurybox.spec.project import MAIN_SET
from jurybox.store.labels import LabelRecord
from jurybox.store.outlines import Outline
from jurybox.workflow.reviews import Review


@dataclass(frozen=True)
class Sample:
    """Positions, on one rubric."""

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


def find_sample(
    outline: Outline,
    rubric: str,
    reviews: Mapping[int, Review],
    record: LabelRecord,
    outline_of: Callable[[int], Outline],
) -> Sample:
    """The longest unbroken start of the rank order, and of each declared set. A row with no answer is no gap."""
    entries = outline.entries
    labelled = {position for position, review in reviews.items() if review.sampled}

    def is_closed(position: int) -> bool:
        return position in labelled or entries[position].answer is None

    drawn = outline.ranked[: record.sample_size]
    measured = [position for position in takewhile(is_closed, outline.ranked) if position in labelled]
    by_rank = set(measured)
    held_back: list[int] = []
    gaps: list[int] = []
    unlabelled: list[int] = []
    for order in (drawn, *_declared(outline, rubric, record, outline_of)):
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
    return Sample(list(counted), waiting, gaps, list(dict.fromkeys(unlabelled)), vouched)


def _declared(
    outline: Outline, rubric: str, record: LabelRecord, outline_of: Callable[[int], Outline]
) -> Iterator[Sequence[int]]:
    """Each declared set, in rank order. One drawn from other cases says nothing of cases that have come since."""
    for declared in record.random_sets:
        if declared.rubric != rubric:
            continue
        if declared.run != outline.run.number:
            then = outline_of(declared.run).places
            if any((MAIN_SET, outline.entries[position].key, 1) not in then for position in outline.ranked):
                continue
        found = (outline.places.get((MAIN_SET, key, repeat)) for key, repeat in declared.members)
        yield sorted(
            (at for at in found if at is not None),
            key=lambda at: (outline.entries[at].repeat, outline.entries[at].rank),
        )
