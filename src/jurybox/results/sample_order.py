"""The order in which a run's sample is drawn, and the weights that bring flagged answers forward in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from jurybox.results.verdict_table import verdict_table_of
from jurybox.spec.rubrics import Outcome, Rubric
from jurybox.stats.intervals import Floats
from jurybox.stats.sampling import sampling_weights
from jurybox.store.rows.run_index import RunIndex

USUAL_SIZE = 50


def uniform_of(rank: str) -> float:
    """A case's rank, which is a hash, as a number from 0 to 1."""
    return int(rank, 16) / 16.0 ** len(rank)


@dataclass(frozen=True)
class SampleOrder:
    run_index: RunIndex
    weights: Mapping[str, float]
    """By case id, where they are not 1. One serves every rubric, so that a reviewer reads each answer once."""

    @cached_property
    def positions(self) -> list[int]:
        """Each main case's first answer. A sample of n is the first n."""
        ranked = self.run_index.ranked
        if not self.weights:
            return ranked
        # Going through the entries in their own order is several times quicker than in that of their ranks.
        ranks = np.array([uniform_of(each.rank) / self.weights.get(each.key, 1.0) for each in self.run_index.entries])
        positions = np.array(ranked, np.intp)
        return list(positions[ranks[positions].argsort(kind="stable")].tolist())

    def weight(self, key: str) -> float:
        return self.weights.get(key, 1.0)

    def rank_at(self, position: int) -> float:
        entry = self.run_index.entries[position]
        return uniform_of(entry.rank) / self.weight(entry.key)


def new_weights(run_index: RunIndex, size: int, labelled: SampleOrder | None) -> dict[str, float]:
    """The weights for a sample that is drawn now. Before judging ends, they are equal.

    An answer that the `labelled` run has too keeps its weight, so that its label still counts.
    """
    if run_index.state.waiting:
        return {}
    entries, ranked = run_index.entries, np.array(run_index.ranked, np.intp)
    by_rank = sampling_weights(_flags(run_index)[ranked], size)
    keys = (entries[at].key for at in ranked[by_rank != 1].tolist())
    weights = dict(zip(keys, by_rank[by_rank != 1].tolist(), strict=True))
    if labelled:
        then = map(labelled.run_index.entries.__getitem__, labelled.run_index.ranked)
        unchanged = {(each.key, each.content_key) for each in then}
        now = map(entries.__getitem__, run_index.ranked)
        weights |= {each.key: labelled.weight(each.key) for each in now if (each.key, each.content_key) in unchanged}
    return {key: weight for key, weight in weights.items() if weight != 1}


def _flags(run_index: RunIndex) -> Floats:
    """For each answer, the share of judges that fail it, on the rubric where that is highest."""
    flags = np.zeros(len(run_index.entries))
    for rubric in run_index.run.pins.spec.rubrics:
        if rubric.match or rubric.pairwise:  # The first takes no labels, and in the second neither side fails.
            continue
        columns = verdict_table_of(run_index, rubric).outcomes.values()
        failing = [column.array(partial(_fails, rubric), bool) for column in columns]
        flags = np.maximum(flags, np.mean(failing, axis=0)) if failing else flags
    return flags


def _fails(rubric: Rubric, outcome: Outcome | None) -> bool:
    return outcome is not None and not rubric.passes(outcome)
