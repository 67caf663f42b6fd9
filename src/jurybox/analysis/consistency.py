"""Whether the repeats of a case agree: from labels where every repeat has one, and otherwise from the jury."""

from math import ceil

import numpy as np

from jurybox.caching import cached_on_owner
from jurybox.results.labelled_run import LabelledRun
from jurybox.results.run_results import RubricResults
from jurybox.results.schema import Consistency, Stability, UnstableCase
from jurybox.results.score import ENOUGH_LABELS
from jurybox.results.verdict_table import VerdictTable
from jurybox.results.vote import pass_share
from jurybox.stats.consistency import all_pass, any_pass, unstable
from jurybox.stats.intervals import Codes, Floats

Figures = tuple[list[Consistency], Stability | None]
_UNKNOWN = (None, None, None)


def consistency_of(results: RubricResults) -> Figures:
    """There is none without repeats, or for pairs, where no side passes."""
    table, labelled = results.verdict_table, results.labelled
    if table.run_index.run.pins.repeats == 1 or results.rubric.pairwise or not table.run_index.ranked:
        return [], None
    cases = _labelled_cases(labelled)
    if not len(cases):
        return _of_jury(table, tuple(results.voters))
    outcomes = np.full(len(table.answered), np.nan)
    outcomes[list(labelled.measured)] = [pass_share(labelled.reviews[at].measured) for at in labelled.measured]
    return _figures(table, outcomes, cases, corrected=True)


@cached_on_owner
def _of_jury(table: VerdictTable, voters: tuple[str, ...]) -> Figures:
    outcomes = table.votes(voters).array(pass_share, float)
    return _figures(table, outcomes, _cases(table), corrected=False)


@cached_on_owner
def _cases(table: VerdictTable) -> Codes:
    """The positions of the main set's answers, with a row for each case in rank order. Its repeats are adjacent."""
    return np.array(table.run_index.ranked, np.intp)[:, None] + np.arange(table.run_index.run.pins.repeats)


def _labelled_cases(labelled: LabelledRun) -> Codes:
    """The rows of `_cases` that are a random set with every repeat labelled, or none if they are too few."""
    table, sample, cases = labelled.verdict_table, labelled.sample, _cases(labelled.verdict_table)
    answered, measured = table.answered[cases], np.isin(cases, list(labelled.measured))
    drawn = answered & np.isin(cases, sample.with_repeats)
    # The usual sample must add no case: it would bring only those whose later repeats have no answer, and by weight.
    is_drawn = np.where(answered[:, 1:].any(axis=1), drawn[:, 1:].any(axis=1), drawn[:, 0])
    is_whole = (measured == answered).all(axis=1)[is_drawn]
    # As for the score, they count up to the first that has a gap, since people skip the hard ones.
    rows = np.flatnonzero(is_drawn)[np.logical_and.accumulate(is_whole)]
    has_answer = answered.any(axis=1)
    is_enough = measured[rows, 1:].any(axis=1).sum() >= ENOUGH_LABELS or 0 < len(rows) == has_answer.sum()
    given_in = {label.run for at in labelled.measured for label in labelled.reviews[at].sampled}
    # Another run's labels end at the first answer that changed, and so would leave out the least stable cases.
    if not is_enough or not (is_whole.all() or table.run_index.run.number in given_in):
        return cases[:0]
    # Cases with no answer at all cannot be labelled. The set gets its share of them, to widen the intervals.
    unanswered = np.flatnonzero(~has_answer)
    share = ceil(len(unanswered) * len(rows) / has_answer.sum())
    return np.concatenate([cases[rows], cases[unanswered[:share]]])


def _figures(table: VerdictTable, outcomes: Floats, cases: Codes, corrected: bool) -> Figures:
    tries, clusters = outcomes[cases], table.clusters[cases[:, 0]]
    passed, failed, known = ((tries == 1).sum(axis=1), (tries == 0).sum(axis=1), np.isfinite(tries).sum(axis=1))
    by_k = []
    for k, (every, some) in enumerate(zip(all_pass(tries, clusters), any_pass(tries, clusters), strict=True), start=1):
        shares = dict(zip(("all_pass", "all_pass_low", "all_pass_high"), every or _UNKNOWN, strict=True))
        shares |= zip(("any_pass", "any_pass_low", "any_pass_high"), some or _UNKNOWN, strict=True)
        by_k.append(Consistency(k=k, **shares, corrected=corrected, cases=int((known >= k).sum())))
    rows, share = unstable(tries, clusters)
    listed = [
        UnstableCase(case=table.run_index.entries[cases[row, 0]].key, passed=passed[row], failed=failed[row])
        for row in sorted(rows.tolist(), key=lambda row: (-failed[row], cases[row, 0]))
    ]
    return by_k, Stability(
        corrected=corrected,
        cases=len(cases),
        undecided=int(np.isnan(tries).sum()),
        ties=int((tries == 0.5).sum()),
        unstable=listed,
        unstable_share=share.value,
        unstable_low=share.low,
        unstable_high=share.high,
    )
