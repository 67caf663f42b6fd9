"""Wins and ties on a pairwise rubric, and what each judge's choices say about order and length."""

from collections import Counter
from functools import cache

import numpy as np

from jurybox.judges.both_orders import Choices
from jurybox.pairs import TIE, A, B
from jurybox.records import VerdictSummary
from jurybox.results.run_results import RubricResults
from jurybox.results.schema import PairJudge, PairScores
from jurybox.stats.intervals import effective_clusters, wilson

_LEAST_FOR_ALWAYS = 3


def pair_scores(results: RubricResults, set_name: str) -> PairScores:
    run_index, votes = results.verdict_table.run_index, results.votes
    positions = run_index.sets[set_name]
    outcomes = Counter(vote.outcome for at in positions if (vote := votes[at]))
    a, b = (side.title for side in run_index.run.sides) if run_index.run.sides else (A, B)
    judges = {name: _judge(results, name, positions) for name in results.verdict_table.versions}
    return PairScores(a=a, b=b, a_wins=outcomes[A], b_wins=outcomes[B], ties=outcomes[TIE], judges=judges)


def _judge(results: RubricResults, name: str, positions: list[int]) -> PairJudge:
    table, read = results.verdict_table, cache(Choices.from_detail)
    # Equal outputs were shown to no judge, and have no detail.
    said = {
        at: read(each.detail)
        for at in positions
        if isinstance(each := table.results[name][at], VerdictSummary) and each.detail
    }
    # For each pair, how often the judge chose the first answer, and how often the second.
    places = {at: ((one == A) + (other == B), (one == B) + (other == A)) for at, (one, other, _) in said.items()}
    first, second = (sum(each[place] for each in places.values()) for place in (0, 1))
    steady = {at: each for at, each in said.items() if each.a_first == each.b_first}
    longer = {at: each.a_first == each.longer for at, each in steady.items() if each.longer and each.a_first != TIE}
    labels = {at: label for at, label in results.labelled.measured.items() if at in said and label in (A, B)}

    def lean(votes: dict[int, bool], if_most: str, if_few: str) -> str | None:
        """Which way these pairs go, if it is beyond chance."""
        if not votes:
            return None
        interval = wilson(float(np.mean([*votes.values()])), effective_clusters(table.clusters[list(votes)]))
        return if_most if interval.low > 0.5 else if_few if interval.high < 0.5 else None

    always = "first" if first == 2 * len(said) else "second" if second == 2 * len(said) else None
    return PairJudge.model_validate(
        {
            "pairs": len(said),
            "changed": len(said) - len(steady),
            "consistency": len(steady) / len(said) if said else None,
            "first": first / (first + second) if first + second else None,
            "position_lean": lean({at: x > y for at, (x, y) in places.items() if x != y}, "first", "second"),
            "always": always if len(said) >= _LEAST_FOR_ALWAYS else None,
            "longer": _mean([*longer.values()]),
            "length_lean": lean(longer, "longer", "shorter"),
            "reviewers_longer": _mean([label == said[at].longer for at, label in labels.items() if said[at].longer]),
            "labels": len(labels),
            "accuracy": _mean([each == label for at, label in labels.items() for each in said[at][:2]]),
        }
    )


def _mean(values: list[bool]) -> float | None:
    return sum(values) / len(values) if values else None
