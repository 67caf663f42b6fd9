"""How the same judges' score moved between two runs, case by case."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jurybox.spec.project import MAIN_SET
from jurybox.stats.intervals import Interval, cluster_codes, paired_change
from jurybox.store.outlines import Outline
from jurybox.workflow.memo import remembered
from jurybox.workflow.tally import Tally


@dataclass(frozen=True)
class Change:
    interval: Interval
    paired: int
    """Cases with a verdict in both runs."""
    unpaired: int
    """Cases of both runs with a verdict in one only. The interval allows for their best and their worst."""


@remembered
def judged_change(after: Tally, before: Tally, voters: tuple[str, ...]) -> Change | None:
    """None if these judges, as they are now, have no verdict on a case in both runs."""
    shared = [name for name in voters if after.versions[name] in before.outline.verdicts]
    earlier = Tally(before.outline, after.rubric, after.versions)
    old, new = _case_scores(earlier, shared), _case_scores(after, shared)
    cases = [case for case in new if case in old]
    was, now = (np.array([scores[case][0] for case in cases]) for scores in (old, new))
    paired, either = ~np.isnan(now - was), ~(np.isnan(now) & np.isnan(was))
    if not paired.any():
        return None
    codes = cluster_codes(new[case][1] for case in cases)
    known = paired_change((now - was)[paired], codes[paired])
    worst, best = (
        paired_change((np.nan_to_num(now, nan=fill) - np.nan_to_num(was, nan=1 - fill))[either], codes[either])
        for fill in (0, 1)
    )
    interval = Interval(known.value, min(known.low, worst.low), max(known.high, best.high))
    return Change(interval, int(paired.sum()), int((either & ~paired).sum()))


@remembered
def changed_cases(after: Outline, before: Outline) -> dict[str, int]:
    """Main cases that one run has and the other lacks. An edited case is both."""
    old, new = (
        {(outline.entries[at].key, outline.entries[at].case_version) for at in outline.ranked}
        for outline in (before, after)
    )
    return {"added": len(new - old), "removed": len(old - new)}


def _case_scores(tally: Tally, voters: Sequence[str]) -> dict[tuple[str, str], tuple[float, str]]:
    """Each main case's mean vote over its repeats, or NaN, and its cluster."""
    scores: dict[tuple[str, str], list[float]] = defaultdict(list)
    clusters, votes = {}, tally.votes(voters)
    for position in tally.outline.sets[MAIN_SET]:
        entry, vote = tally.outline.entries[position], votes[position]
        scores[entry.key, entry.case_version] += [vote.score] if vote else []
        clusters[entry.key, entry.case_version] = entry.cluster
    return {case: (sum(each) / len(each) if each else np.nan, clusters[case]) for case, each in scores.items()}
