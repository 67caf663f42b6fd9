"""How the same judges' score moved between two runs, case by case."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from jurybox.stats.intervals import Floats
from jurybox.store.outlines import Outline
from jurybox.store.records import Brief
from jurybox.workflow.comparing.pairing import Change, Pairing, scores_of
from jurybox.workflow.memo import remembered
from jurybox.workflow.tally import Tally, tally_of


@remembered
def pairing_with(after: Outline, before: Outline) -> Pairing:
    return Pairing.of(before, after)


def shared_voters(tally: Tally, other: Outline, voters: Sequence[str]) -> tuple[str, ...]:
    """Those that have, as they are in this run, judged the other too."""
    return tuple(name for name in voters if tally.versions[name] in other.verdicts)


@remembered
def judged_change(after: Tally, before: Tally, voters: tuple[str, ...]) -> Change | None:
    """None if these judges, as they are now, have no verdict on a case in both runs."""
    pairing, shared = pairing_with(after.outline, before.outline), shared_voters(after, before.outline, voters)
    earlier = tally_of(before.outline, after.rubric, after.versions)
    scores = [scores_of(each.votes(shared)) for each in (earlier, after)]
    return pairing.change(*like_for_like(pairing, (earlier, after), shared, scores))


def like_for_like(
    pairing: Pairing, tallies: Sequence[Tally], voters: Sequence[str], values: Sequence[Floats]
) -> tuple[Floats, Floats]:
    """Each case's mean value in each run, or NaN where it lacks a judge that the other run has.

    Otherwise a strict judge's outage would look like an improvement.
    """
    columns, sides = [list(tallies[1].versions).index(name) for name in voters], (pairing.before, pairing.after)
    old, new = (
        np.isfinite(side.repeats(tally.scores)[:, :, columns]).mean(axis=1)
        for side, tally in zip(sides, tallies, strict=True)
    )
    # A repeat that no judge has scored lowers every judge's share alike, and is no outage.
    old, new = (each / np.maximum(each.max(axis=1, keepdims=True, initial=0), 1e-9) for each in (old, new))
    was, now = (side.means(each) for side, each in zip(sides, values, strict=True))
    return np.where((old < new).any(axis=1), np.nan, was), np.where((new < old).any(axis=1), np.nan, now)


def changed_cases(after: Outline, before: Outline) -> dict[str, int]:
    """Main cases that one run has and the other lacks. An edited case is both."""
    pairing = pairing_with(after, before)
    return {"added": pairing.added, "removed": pairing.removed}


def silences(tally: Tally, voters: Sequence[str]) -> Floats:
    """For each position: 1 if the answer made no claims, and NaN if it has no verdict."""
    silent = cache(
        lambda said: (
            float(all(briefs)) if (briefs := [each.no_claims for each in said if isinstance(each, Brief)]) else np.nan
        )
    )
    rows = zip(*(tally.results[name] for name in voters), strict=True) if voters else [()] * len(tally.answered)
    return np.array(list(map(silent, rows)), float)
