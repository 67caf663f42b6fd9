"""Scores by tag."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from jurybox.errors import JuryboxError, suggestion
from jurybox.files.tables import column_key
from jurybox.spec.project import MAIN_SET
from jurybox.stats.estimate import plain_mean
from jurybox.store.outlines import Outline
from jurybox.workflow.correction import ENOUGH_LABELS, correct
from jurybox.workflow.results import RubricResults

MOST_VALUES = 50
UNTAGGED = "(none)"


def slices(outline: Outline) -> dict[str, dict[str, list[int]]]:
    """The main set's positions by tag and value, the largest first. A tag that names single cases is no slice."""
    main = outline.sets[MAIN_SET]
    found = {}
    for tag in dict.fromkeys(tag for position in main for tag in outline.entries[position].tags):
        values = defaultdict(list)
        for position in main:
            values[outline.entries[position].tags.get(tag) or UNTAGGED].append(position)
        if 1 < len(values) <= MOST_VALUES and len(values) < len(outline.ranked):
            found[tag] = dict(sorted(values.items(), key=lambda pair: (-len(pair[1]), pair[0])))
    return found


def find_tag(outline: Outline, name: str) -> str:
    tags = slices(outline)
    for tag in tags:
        if column_key(tag) == column_key(name):
            return tag
    rule = f"A tag is an extra column of the cases, with 2 to {MOST_VALUES} values, which several cases share."
    raise JuryboxError(f"There is no tag `{name}` to slice by. {suggestion(name, tags) if tags else rule}")


def slice_figures(results: RubricResults, positions: Sequence[int]) -> dict[str, Any]:
    """Corrected by the slice's own labels, if it has enough: a judge's bias may differ from slice to slice."""
    labels, votes = results.labelled.scores, results.votes
    own = {position: labels[position] for position in positions if position in labels}
    usable = sum(score is not None for score in own.values())
    scored = {position: vote.score for position in positions if (vote := votes[position])}
    corrected = correct(results.tally, positions, own) if usable >= ENOUGH_LABELS else None
    interval = corrected.interval if corrected else None
    if scored and not interval:
        interval = plain_mean(np.array(list(scored.values())), results.tally.clusters[list(scored)])
    value, low, high = interval or (None, None, None)
    counts = {"answers": len(positions), "scored": len(scored), "labels": usable}
    return {**counts, "corrected": corrected is not None, "value": value, "low": low, "high": high}
