"""Set several judges against the same labels, where any of them may lack some rows."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from jurybox.alignment.metrics import differences
from jurybox.alignment.ratings import Ratings, checked_groups
from jurybox.alignment.sections import JudgeSection, PairSection, Study
from jurybox.text import count


def study_judges(
    title: str,
    labels: Sequence[float | None],
    scores: Mapping[str, Sequence[float | None]],
    *,
    thresholds: Sequence[float],
    groups: Sequence[Hashable] | None = None,
    examples: Sequence[Mapping[str, str]] | None = None,
    notes: Sequence[str] = (),
) -> Study:
    """Each judge on its own rows, then each later judge against the first on the rows that both scored.

    Values are in [0, 1], or None. The first threshold is the one for the metrics.
    """
    truth, notes = np.array(labels, dtype=float), list(notes)
    labelled = ~np.isnan(truth)
    base = Ratings(truth, truth, checked_groups(groups, len(truth)), thresholds[0], thresholds, examples)
    ratings = {name: replace(base, scores=np.array(values, dtype=float)) for name, values in scores.items()}
    usable = {name: labelled & ~np.isnan(each.scores) for name, each in ratings.items()}
    if unlabelled := int(np.sum(~labelled)):
        notes.append(f"Left out: {unlabelled:,} of {count(len(truth), 'row')} with no label.")
    judges = []
    for name, rows in usable.items():
        if left_out := int(labelled.sum() - rows.sum()):
            notes.append(
                f"Left out for `{name}`: {left_out:,} of {count(labelled.sum(), 'labelled row')} with no score."
            )
        if rows.any():
            judges.append(
                JudgeSection.of(name, ratings[name].take(np.flatnonzero(rows)), intervals=True, left_out=left_out)
            )
    pairs = []
    for later in judges[1:]:
        names = judges[0].name, later.name
        shared = np.flatnonzero(usable[names[0]] & usable[names[1]])
        if len(shared):
            both = ratings[names[0]].take(shared), ratings[names[1]].take(shared)
            pairs.append(PairSection(names, both, differences(*both)))
        else:
            notes.append(f"`{names[0]}` and `{names[1]}` scored no labelled row in common, so they are not compared.")
    return Study(title, thresholds[0], judges, pairs, notes, unlabelled)
