"""What a run still lacks."""

from collections.abc import Collection
from dataclasses import dataclass

from jurybox.store.outlines import Outline
from jurybox.store.records import Brief


@dataclass(frozen=True)
class Backlog:
    cases: list[int]
    """The `run_case_id`s, in random order, so that a run which stops early has judged a fair sample."""
    answers: int
    verdicts: int
    versions: set[str]
    """The judge versions that owe a verdict."""


def backlog_of(outline: Outline, versions: Collection[str], answered_only: bool = False) -> Backlog:
    columns = {version: outline.verdicts.get(version) for version in versions}
    ranks: dict[int, str] = {}
    answers = verdicts = 0
    owing: set[str] = set()
    for position, entry in enumerate(outline.entries):
        if answered_only and entry.answer is None:
            continue
        if owed := [name for name, column in columns.items() if not (column and isinstance(column[position], Brief))]:
            ranks[entry.run_case_id] = entry.rank
            answers += entry.answer is None
            verdicts += len(owed)
            owing.update(owed)
    return Backlog(sorted(ranks, key=ranks.__getitem__), answers, verdicts, owing)
