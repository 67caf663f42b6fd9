"""Split labelled rows into development, validation and held-out sets."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import ceil

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from jurybox.records import Case
from jurybox.stats.bootstrap import FEWEST_CLUSTERS
from jurybox.stats.intervals import Codes
from jurybox.store.tunings import SPLITS, Cycle, Split, TuningRow
from jurybox.text import digest, fold

PURPOSES = {"development": "writing prompts", "validation": "choosing one", "held_out": "the final test"}
FEWEST_ROWS, FEWEST_PER_CLASS = 10, 2
_INSTRUCTION_SHARE = 0.2
_MOST_USED_FIRST: list[Split | None] = ["development", "validation", None, "held_out"]
"""When rows from different splits turn out to share a cluster, all of them go to the first of those splits here."""


def input_cluster_keys(asked: Sequence[tuple[Case, Sequence[str]]]) -> list[str]:
    """Return a key for each case and its context. Cases that ask the same thing get the same key.

    An input that many rows share is an instruction, such as "Summarise this", so its key includes the context.
    """
    requests = ((fold(case.goal or case.input), case.history) for case, _ in asked)
    inputs = [digest(request, history) if request else "" for request, history in requests]
    common = {each for each, times in Counter(inputs).items() if each and times > _INSTRUCTION_SHARE * len(inputs)}
    return [digest(each, context) if each in common else each for each, (_, context) in zip(inputs, asked, strict=True)]


def clusters_of(rows: Sequence[TuningRow]) -> Codes:
    nodes: dict[str, int] = {}
    links = [(at, nodes.setdefault(key, len(rows) + len(nodes))) for at, row in enumerate(rows) for key in row.ties]
    ends, size = np.array(links, np.intp).reshape(-1, 2).T, len(rows) + len(nodes)
    _, codes = connected_components(coo_array((np.ones(len(links)), tuple(ends)), (size, size)), directed=False)
    return np.unique(codes[: len(rows)], return_inverse=True)[1]


def assign_splits(
    rows: Sequence[TuningRow], earlier: Iterable[Cycle], edges: Sequence[float], seed: int
) -> list[TuningRow]:
    """Give each row a split, stratified by label. `edges` are the boundaries between the strata.

    A row keeps any split that it comes with, or had in an earlier cycle. Each other cluster goes, in a seeded order, to
    the split with the fewest labels like its own. Used held-out rows belong to no split, so new labels replace them.
    """
    known: dict[str, set[Split | None]] = defaultdict(set)
    for cycle in earlier:
        looked = cycle.is_tested
        for row in cycle.plan.rows:
            for key in row.ties:
                known[key].add(None if looked and row.split == "held_out" else row.split)
    clusters: dict[int, list[TuningRow]] = defaultdict(list)
    for code, row in zip(clusters_of(rows).tolist(), rows, strict=True):
        clusters[code].append(row)

    filled: Counter[tuple[Split | None, int]] = Counter()
    assigned: dict[str, Split | None] = {}

    def strata(members: list[TuningRow]) -> list[int]:
        return [bisect_right(edges, row.label) for row in members if row.random]

    def assign(members: list[TuningRow], split: Split | None) -> None:
        filled.update((split, stratum) for stratum in strata(members))
        assigned.update((row.id, split) for row in members)

    waiting = []
    for members in clusters.values():
        before = {split for row in members for key in row.ties for split in known[key]}
        before |= {row.split for row in members if row.split}
        if before or not any(row.random for row in members):
            assign(members, min(before, key=_MOST_USED_FIRST.index, default="development"))
        else:
            waiting.append(members)
    for members in sorted(waiting, key=lambda members: digest(seed, min(row.case for row in members))):
        own, sizes = strata(members), Counter[Split | None]()
        for (split, _), number in filled.items():
            sizes[split] += number
        crowding = {split: (sum(filled[split, each] for each in own), sizes[split]) for split in SPLITS[::-1]}
        assign(members, min(crowding, key=crowding.__getitem__))
    # Picked rows tend to be the baseline's mistakes, so validating or testing on them would favour any other judge.
    return [replace(row, split=assigned[row.id]) for row in rows if row.random or assigned[row.id] == "development"]


def held_out_is_used(cycle: Cycle, cycles: Iterable[Cycle]) -> bool:
    """Whether another cycle's final test has used any of this one's held-out rows."""
    used = {row.id for each in cycles if each.id != cycle.id and each.is_tested for row in each.rows("held_out")}
    return not used.isdisjoint(row.id for row in cycle.rows("held_out"))


def cases_by_split(cycle: Cycle) -> dict[Split, list[str]]:
    return {split: list(dict.fromkeys(row.case for row in cycle.rows(split))) for split in SPLITS}


def split_sizes(cycle: Cycle) -> str:
    return ", ".join(f"{len(cycle.rows(split)):,} for {PURPOSES[split]}" for split in SPLITS)


def labels_needed(rows: Sequence[TuningRow], threshold: float | None) -> tuple[int, list[str]]:
    """Estimate how many more random labels are needed, and why. A threshold requires both passes and failures."""
    lacking, short, sides = [], Counter[str](), Counter(row.label >= (threshold or 0) for row in rows if row.random)
    rows_a_cluster = len(rows) / (len(set(clusters_of(rows))) or 1)
    for split in SPLITS:
        own, name = [row for row in rows if row.split == split], f"the part for {PURPOSES[split]}"
        groups = len(set(clusters_of(own)))
        short["rows"] += max(FEWEST_ROWS - len(own), ceil((FEWEST_CLUSTERS - groups) * rows_a_cluster), 0)
        if len(own) < FEWEST_ROWS:
            lacking.append(f"{name} needs {FEWEST_ROWS} labels and now has {len(own)}")
        elif groups < FEWEST_CLUSTERS:
            lacking.append(f"{name} needs {FEWEST_CLUSTERS} independent groups and has {groups}")
        for passes, side in ((False, "failing"), (True, "passing")) if threshold is not None else ():
            found = sum((row.label >= (threshold or 0)) == passes for row in own)
            short[side] += max(FEWEST_PER_CLASS - found, 0)
            if found < FEWEST_PER_CLASS and len(own) >= FEWEST_ROWS:
                lacking.append(f"{name} needs {FEWEST_PER_CLASS} {side} labels and has {found}")
    for passes, side in ((False, "failing"), (True, "passing")):
        short[side] = ceil(short[side] * (sides.total() + 2) / (sides[passes] + 1))
    return max(short.values()), lacking
