"""The results of aligning judges with labels. The text, the page and the JSON are all made from these."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from jurybox.alignment.arguments import checked_groups
from jurybox.alignment.findings import JudgeFault, find_faults
from jurybox.alignment.frames import blanks_as_none, detail_frames, frame_records
from jurybox.alignment.metrics import Difference, MetricValue, metric_differences, metric_values
from jurybox.alignment.ratings import Ratings
from jurybox.stats.agreement import Metric
from jurybox.stats.intervals import Floats
from jurybox.text import count


@dataclass(frozen=True)
class JudgeAlignment:
    """One judge's agreement with the labels, on the rows that it scored."""

    name: str
    ratings: Ratings
    left_out: int = 0
    """The number of labelled rows that have no score from this judge."""
    intervals: bool = True

    @cached_property
    def metrics(self) -> dict[Metric, MetricValue]:
        return metric_values(self.ratings, self.intervals)

    @cached_property
    def findings(self) -> list[JudgeFault]:
        return find_faults(self.ratings)

    @cached_property
    def frames(self) -> dict[str, pd.DataFrame]:
        return detail_frames(self.ratings)

    def as_json(self) -> dict[str, Any]:
        return {
            "rows": len(self.ratings.scores),
            "groups": self.ratings.clusters,
            "left_out": self.left_out,
            "summary": [blanks_as_none(asdict(each)) for each in self.metrics.values()],
            "findings": list(map(asdict, self.findings)),
            **{name: frame_records(frame) for name, frame in self.frames.items()},
        }


@dataclass(frozen=True)
class JudgeComparison:
    """Two judges, compared on the rows that both scored."""

    names: tuple[str, str]
    ratings: tuple[Ratings, Ratings]
    differences: dict[Metric, Difference]
    level: float = 0.95

    def as_json(self) -> dict[str, Any]:
        return {
            "first": self.names[0],
            "second": self.names[1],
            "rows": len(self.ratings[0].scores),
            "groups": self.ratings[0].clusters,
            "metrics": [blanks_as_none(asdict(each)) for each in self.differences.values()],
        }


@dataclass(frozen=True)
class AlignmentResult:
    """The alignment of any number of judges with one set of labels."""

    title: str
    threshold: float
    judges: Sequence[JudgeAlignment]
    pairs: Sequence[JudgeComparison] = ()
    notes: Sequence[str] = ()
    """How the rows were read, and which were left out."""
    unlabelled: int = 0

    def as_json(self) -> dict[str, Any]:
        return {
            "threshold": self.threshold,
            "unlabelled": self.unlabelled,
            "notes": list(self.notes),
            "judges": {judge.name: judge.as_json() for judge in self.judges},
            "comparisons": [pair.as_json() for pair in self.pairs],
        }


def align_judges(
    title: str,
    labels: Sequence[float | None],
    scores: Mapping[str, Sequence[float | None]],
    thresholds: Sequence[float],
    groups: Sequence[Hashable] | None,
    examples: Sequence[Mapping[str, str]],
    notes: Sequence[str],
    weights: Floats | None = None,
) -> AlignmentResult:
    """Measure each judge on the rows that it scored, and compare each later judge with the first.

    Values are in [0, 1], or None where missing. The metrics use the first threshold.
    """
    truth, notes = np.array(labels, dtype=float), list(notes)
    base = Ratings(
        truth, truth, checked_groups(groups, len(truth)), thresholds[0], thresholds, examples, sampling_weights=weights
    )
    ratings = {name: replace(base, scores=np.array(values, dtype=float)) for name, values in scores.items()}
    if unlabelled := labels.count(None):
        notes.append(f"Left out: {unlabelled:,} of {count(len(labels), 'row')} with no label.")
    labelled, judges, pairs = len(labels) - unlabelled, [], []
    for name in ratings:
        scored = ratings[name].scored()
        if left_out := labelled - len(scored.scores):
            notes.append(f"Left out for `{name}`: {left_out:,} of {count(labelled, 'labelled row')} with no score.")
        if left_out < labelled:
            judges.append(JudgeAlignment(name, scored, left_out))
    for later in judges[1:]:
        first, second = judges[0].name, later.name
        both = ratings[first].paired_with(ratings[second])
        if len(both[0].scores):
            pairs.append(JudgeComparison((first, second), both, metric_differences(*both)))
        else:
            notes.append(f"`{first}` and `{second}` scored no labelled row in common, so they are not compared.")
    return AlignmentResult(title, thresholds[0], judges, pairs, notes, unlabelled)
