"""How several opinions of one answer become one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from jurybox.pairs import TIE, A, B
from jurybox.spec.rubrics import CANNOT_JUDGE, Outcome, Rubric
from jurybox.stats.intervals import Floats


@dataclass(frozen=True)
class Vote:
    outcome: Outcome
    """A label, a rating, or `TIE`."""
    score: float
    passes: bool | None
    """None when as many pass the answer as fail it."""


def pass_share(vote: Vote | None) -> float:
    """1 for a pass, 0 for a fail, a half for a tie and NaN for no vote. Unlike its `score`, it ignores the rating."""
    return np.nan if vote is None else 0.5 if vote.passes is None else float(vote.passes)


def pass_shares(votes: Iterable[Vote | None]) -> Floats:
    return np.fromiter(map(pass_share, votes), float)


def vote(rubric: Rubric, outcomes: Sequence[Outcome]) -> Vote | None:
    """The median rating, or the majority label. A tie between passing and failing labels counts half."""
    if not outcomes:
        return None
    if rubric.scale:
        middle = median(map(float, outcomes))
        return Vote(middle, rubric.score(middle), rubric.passes(middle))
    if rubric.pairwise:  # Whoever sees a tie leaves it to the others.
        lead = outcomes.count(B) - outcomes.count(A)
        return Vote(B if lead > 0 else A, float(lead > 0), lead > 0) if lead else Vote(TIE, 0.5, None)
    lead = sum(1 if rubric.passes(outcome) else -1 for outcome in outcomes)
    if not lead:
        return Vote(TIE, 0.5, None)
    passes = lead > 0
    # Two failing labels outvote one passing label, even if they differ from each other.
    winners = [rubric.label(str(outcome)) for outcome in outcomes if rubric.passes(outcome) == passes]
    return Vote(max(rubric.labels, key=winners.count), float(passes), passes)


def vote_of(rubric: Rubric, outcome: Outcome) -> Vote | None:
    """The vote that had this outcome. None for `cannot judge`."""
    if outcome == TIE and not rubric.label(TIE):
        return Vote(TIE, 0.5, None)
    return None if outcome == CANNOT_JUDGE else vote(rubric, [outcome])
