"""One judge's scores beside the reviewers' labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from jurybox.stats.agreement import Metric, compute_metric, why_undefined
from jurybox.stats.confusion import Confusion, confusion
from jurybox.stats.intervals import Codes, Floats, Interval, paired_change


@dataclass(frozen=True, eq=False)
class Ratings:
    scores: Floats
    labels: Floats
    codes: Codes
    """Each row's cluster, numbered from 0 without gaps."""
    threshold: float = 0.5
    thresholds: Sequence[float] = (0.5,)
    """One for each row of the confusion matrix."""
    examples: pd.DataFrame | Sequence[Any] | None = None
    bins: int = 10
    worst: int = 10
    sampling_weights: Floats | None = None
    """For rows that were drawn with unequal chances. Counts are of rows, and every other figure weights them."""

    @property
    def weights(self) -> Floats:
        return np.ones(len(self.labels)) if self.sampling_weights is None else self.sampling_weights

    @property
    def agreement(self) -> Floats:
        """1 where the score and the label both pass or both fail, and otherwise 0."""
        return np.asarray((self.scores >= self.threshold) == (self.labels >= self.threshold), float)

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))

    def mean_difference(self, differences: Floats) -> Interval:
        return paired_change(differences, self.codes, self.weights)

    @property
    def clusters(self) -> int:
        return int(self.codes.max(initial=-1)) + 1

    def value(self, metric: Metric) -> float:
        return compute_metric(metric, self.scores, self.labels, self.threshold, self.weights)

    def why_undefined(self, metric: Metric) -> str:
        return why_undefined(metric, self.scores, self.labels, self.threshold)

    def confusion_at(self, threshold: float) -> Confusion:
        return confusion(self.scores >= threshold, self.labels >= threshold)

    def scored(self) -> Self:
        """Return only the rows that have both a score and a label."""
        return self.take(np.flatnonzero(~np.isnan(self.scores + self.labels)))

    def paired_with(self, other: Self) -> tuple[Self, Self]:
        """Return both judges' ratings on the labelled rows that both of them scored."""
        rows = np.flatnonzero(~np.isnan(self.scores + other.scores + self.labels))
        return self.take(rows), other.take(rows)

    def take(self, rows: Codes) -> Self:
        examples = self.examples
        if examples is not None:
            examples = examples.iloc[rows] if isinstance(examples, pd.DataFrame) else [examples[row] for row in rows]
        codes = np.unique(self.codes[rows], return_inverse=True)[1]
        return replace(
            self,
            scores=self.scores[rows],
            labels=self.labels[rows],
            codes=codes,
            examples=examples,
            sampling_weights=self.weights[rows],
        )
