"""The figures of a rubric that matches against the reference."""

import json
from collections import Counter
from typing import Any

import numpy as np

from jurybox.spec.project import MAIN_SET, MATCHER
from jurybox.stats.estimate import plain_mean
from jurybox.stats.intervals import Interval, equal_clusters, with_unknown_share
from jurybox.store.records import Brief
from jurybox.workflow.memo import remembered
from jurybox.workflow.tally import Tally

OTHER = "(other)"
_MOST_CLASSES = 50


@remembered
def judged_interval(tally: Tally, voters: tuple[str, ...]) -> Interval | None:
    """Of the main set's mean vote. It allows for the best and the worst of the rows that have none."""
    rows, votes = tally.outline.sets[MAIN_SET], tally.votes(voters)
    scored = {position: vote.score for position in rows if (vote := votes[position])}
    if not scored:
        return None
    known = plain_mean(np.array(list(scored.values())), tally.clusters[list(scored)])
    return with_unknown_share(known, 1 - len(scored) / len(rows), equal_clusters(tally.clusters[rows]))


@remembered
def match_figures(tally: Tally) -> dict[str, Any]:
    briefs = (tally.results[MATCHER][position] for position in tally.outline.sets[MAIN_SET])
    details = Counter(each.detail for each in briefs if isinstance(each, Brief) and each.detail)
    pairs, seen, right, malformed = Counter[tuple[str, str]](), Counter[str](), Counter[str](), 0
    for text, times in details.items():
        detail = json.loads(text)
        malformed += times * detail.get("malformed", False)
        if "class" in detail:
            pairs[detail["class"][0], detail["class"][1]] += times
        for name, matches in detail.get("fields", {}).items():
            seen[name] += times
            right[name] += times * matches
    fields = {name: {"accuracy": right[name] / number, "answers": number} for name, number in seen.most_common()}
    return {"malformed": malformed, "fields": fields, **_classes(pairs)}


def _classes(pairs: Counter[tuple[str, str]]) -> dict[str, Any]:
    """Nothing, if the references are too many or too varied to be classes."""
    names = sorted({wanted for wanted, _ in pairs})
    if not 1 < len(names) <= _MOST_CLASSES or len(names) == pairs.total():
        return {"classes": {}, "confusion": {}}
    columns = [*names, *([OTHER] if any(given not in names for _, given in pairs) else [])]
    confusion = {name: dict.fromkeys(columns, 0) for name in names}
    for (wanted, given), times in pairs.items():
        confusion[wanted][given if given in confusion else OTHER] += times
    classes = {}
    for name, row in confusion.items():
        predicted, answers = sum(each[name] for each in confusion.values()), sum(row.values())
        precision = row[name] / predicted if predicted else None
        classes[name] = {"precision": precision, "recall": row[name] / answers, "answers": answers}
    return {"classes": classes, "confusion": confusion}
