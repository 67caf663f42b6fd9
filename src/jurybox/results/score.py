"""The one function that turns rows into a score. The headline, slices, sets, history and the gate all call it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jurybox.results.schema import Estimate, Score
from jurybox.stats.estimate import Features, features_of, fit_with_unknown, plain_mean
from jurybox.stats.intervals import Codes, Floats, Interval, effective_clusters, with_unknown_share

ENOUGH_LABELS = 10
"""With fewer, an interval is honest but says next to nothing, so the corrected score does not lead."""
UNJUDGEABLE = -1.0
"""In an array of labels, this stands for `cannot judge`."""


@dataclass(frozen=True, eq=False)
class ScoreRows:
    """The rows to score, in columns. They hold no label, so what is worked out from them can be kept."""

    answered: NDArray[np.bool_]
    votes: Floats
    """The jury's, from 0 to 1, and NaN where it gave none."""
    verdicts: Floats
    """A column for each judge that may help to correct the score."""
    clusters: Codes
    cases: int
    """With an answer. The sample takes one answer of each, so it can grow no larger."""
    weights: Floats | None = None
    """How much traffic each row stands for, where several samples are pooled. Only a corrected score uses it."""

    @cached_property
    def features(self) -> Features:
        return features_of(self.verdicts[self.answered])

    @cached_property
    def mean_vote(self) -> Interval | None:
        voted = ~np.isnan(self.votes)
        return plain_mean(self.votes[voted], self.clusters[voted]) if voted.any() else None


class SampleLabels(NamedTuple):
    """The random sample's labels, with a value for each row."""

    values: Floats
    """From 0 to 1, `UNJUDGEABLE`, or NaN."""
    chances: Floats
    """Each labelled row's chance of having been drawn."""

    def take(self, rows: ArrayLike) -> "SampleLabels":
        return SampleLabels(self.values[np.asarray(rows)], self.chances[np.asarray(rows)])


def score(rows: ScoreRows, sample: SampleLabels | None = None, margin: float = 0.05) -> Score:
    """The score that reviewers would give if any label is usable, as an `Estimate`, and else the jury's.

    Either interval allows for the failed rows to all fail or all pass.
    """
    total, scored = len(rows.votes), int(np.isfinite(rows.votes).sum())
    if sample is None or not (sample.values >= 0).any():
        found = rows.mean_vote and _with_failed(rows.mean_vote, np.isnan(rows.votes), rows)
        value, low, high = found or (None, None, None)
        return Score(
            value=value,
            low=low,
            high=high,
            corrected=False,
            may_lead=value is not None,
            answers=total,
            scored=scored,
            failed=total - scored,
            labels=0,
            label_mean=None,
            cannot_judge=0,
        )

    answered, (labels, chances) = rows.answered, sample.take(rows.answered)
    unknown, usable, failed = labels == UNJUDGEABLE, int((labels >= 0).sum()), total - len(labels)
    weights = None if rows.weights is None else rows.weights[answered]
    known, fit = fit_with_unknown(
        rows.features,
        np.where(unknown, np.nan, labels),
        unknown,
        rows.clusters[answered],
        chances,
        weights,
    )
    interval, own = _with_failed(known, ~answered, rows), fit.interval()
    # More labels do not narrow what failed rows and `cannot judge` have widened.
    widening = max(0.0, (interval.high - interval.low) - (own.high - own.low)) / 2
    needed = fit.labels_for(margin - widening) if usable >= ENOUGH_LABELS else None
    return Estimate(
        **interval._asdict(),
        corrected=True,
        may_lead=usable >= ENOUGH_LABELS,
        answers=total,
        scored=scored,
        failed=failed,
        labels=usable,
        label_mean=float(np.average(labels[labels >= 0], weights=1 / chances[labels >= 0])),
        cannot_judge=int(unknown.sum()),
        unanswered=failed,
        worth=usable * fit.gain,
        margin=margin,
        more_labels=needed - fit.labels if needed is not None and needed <= max(rows.cases, fit.labels) else None,
    )


def _with_failed(known: Interval, failed: NDArray[np.bool_], rows: ScoreRows) -> Interval:
    return with_unknown_share(known, float(np.average(failed, weights=rows.weights)), effective_clusters(rows.clusters))
