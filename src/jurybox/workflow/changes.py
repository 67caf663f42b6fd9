"""How the same judges' score moved between two runs, case by case."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jurybox.spec.project import MAIN_SET
from jurybox.stats.intervals import Interval, cluster_codes, paired_change
from jurybox.workflow.tally import Tally


@dataclass(frozen=True)
class Change:
    interval: Interval
    paired: int
    """Cases with a verdict in both runs."""


def judged_change(before: Tally, after: Tally, voters: Sequence[str]) -> Change | None:
    """None if these judges, as they are now, have no verdict on a case in both runs."""
    shared = [name for name in voters if after.versions[name] in before.outline.verdicts]
    earlier = Tally(before.outline, after.rubric, after.versions)
    old, new = _case_scores(earlier, shared), _case_scores(after, shared)
    paired = [case for case in new if case in old]
    if not paired:
        return None
    differences = np.array([new[case][0] - old[case][0] for case in paired])
    return Change(paired_change(differences, cluster_codes(new[case][1] for case in paired)), len(paired))


def _case_scores(tally: Tally, voters: Sequence[str]) -> dict[tuple[str, str], tuple[float, str]]:
    """Each main case's mean vote over its repeats, and its cluster."""
    scores, clusters, votes = defaultdict(list), {}, tally.votes(voters)
    for position in tally.outline.sets[MAIN_SET]:
        if vote := votes[position]:
            entry = tally.outline.entries[position]
            scores[entry.key, entry.case_version].append(vote.score)
            clusters[entry.key, entry.case_version] = entry.cluster
    return {case: (sum(each) / len(each), clusters[case]) for case, each in scores.items()}
