"""Intervals for measures of agreement, and for their paired differences.

The method is the Bayesian bootstrap (Rubin, 1981) over clusters: each draw gives every cluster a random weight. No row
drops out, so a metric that the rows define is defined in every draw. A bootstrap cannot draw what it has not seen, and
would be certain of a judge that made no mistake in ten rows. So the bad end of an interval imagines half a row on
which the judge misses, and the good end half a row on which it is right, much as Clopper and Pearson's interval does
for a share. The interval is then stretched for few clusters, as Student's is.
"""

from collections.abc import Iterable
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri, stdtrit
from scipy.stats import rankdata

from jurybox.stats.agreement import WEIGHTED, Metric, compute_metric, metric_inputs
from jurybox.stats.intervals import Codes, Floats, Interval, effective_clusters
from jurybox.stats.weighted import dense_ranks

FEWEST_CLUSTERS = 5
_MOST_CLUSTERS = 2000
_DRAWS, _DRAWS_FOR_TAILS, _FEWEST_DRAWS = 2000, 1000, 100
_WEIGHTS_IN_ALL = 10_000_000
_WEIGHTS_AT_ONCE = 4_000_000
# benchmarks/alignment.py measures the coverage that these two give.
_PSEUDO_ROW_WEIGHT = 0.25
_UNSEEN_MISS = 1.5


class Draws(NamedTuple):
    """A metric's value, and its draws for the lower and the upper end of an interval."""

    value: float
    lower: Floats
    upper: Floats


class Bootstrap:
    """Random weights for one set of labelled rows. Every judge gets the same weights, which pairs their draws."""

    def __init__(
        self, labels: Floats, codes: Codes, threshold: float, seed: int = 0, weights: Floats | None = None
    ) -> None:
        """`weights` are the rows' sampling weights, by which the random ones are multiplied."""
        random = np.random.default_rng(seed)
        clusters = int(codes.max()) + 1
        self._labels, self._threshold = labels, threshold
        self._row_weights = np.ones(len(labels)) if weights is None else weights / weights.mean()
        # Independent clusters, pooled at random, are still independent, and fewer need fewer weights.
        self._codes = random.permutation(clusters)[codes] % _MOST_CLUSTERS if clusters > _MOST_CLUSTERS else codes
        self._clusters = effective_clusters(self._codes)
        self._weights = random.standard_exponential((min(clusters, _MOST_CLUSTERS), _DRAWS))
        self._pseudo_weights = random.standard_gamma(_PSEUDO_ROW_WEIGHT, (2, _DRAWS)) * self._row_weights.max()
        self._cluster_size = len(labels) / clusters
        self.has_intervals = clusters >= FEWEST_CLUSTERS

    def draw(self, scores: Floats, metrics: Iterable[Metric] = Metric) -> dict[Metric, Draws]:
        # Rows with the same score and label are weighed together.
        cell_of = dense_ranks(scores) * len(scores) + dense_ranks(self._labels)
        _, first, cell = np.unique(cell_of, return_index=True, return_inverse=True)
        rows_in = csr_array((self._row_weights, (cell, self._codes)), shape=(len(first), len(self._weights)))
        return {metric: self._draw(metric, scores, first, rows_in) for metric in metrics}

    def interval(self, metric: Metric, draws: Draws, level: float = 0.95) -> Interval:
        """Both ends are NaN if the metric is undefined or there are too few clusters."""
        return self._interval(draws, metric.bounds, level)

    def difference(self, metric: Metric, first: Draws, second: Draws, level: float = 0.95) -> Interval:
        """Return the second judge's value minus the first's, with its interval."""
        lowest, highest = metric.bounds
        both = slice(min(len(first.lower), len(second.lower)))
        change = Draws(
            second.value - first.value, second.lower[both] - first.upper[both], second.upper[both] - first.lower[both]
        )
        return self._interval(change, (lowest - highest, highest - lowest), level)

    def _draw(self, metric: Metric, scores: Floats, first: Codes, rows_in: "csr_array[np.float64]") -> Draws:
        value = compute_metric(metric, scores, self._labels, self._threshold, self._row_weights)
        count = min(_DRAWS, max(_FEWEST_DRAWS, _WEIGHTS_IN_ALL // len(first)))
        ends = np.full((2, count), np.nan)
        if self.has_intervals and not np.isnan(value):
            input_scores, input_labels = metric_inputs(metric, scores, self._labels, self._threshold)
            label_pair, *score_pairs = _pseudo_rows(metric, input_scores, input_labels)
            pseudo_weights = self._pseudo_weights * self._design_effect(np.abs(input_scores - input_labels))
            step = max(1, _WEIGHTS_AT_ONCE // len(first))
            for part in (slice(start, min(start + step, count)) for start in range(0, count, step)):
                weights = np.vstack([np.asarray(rows_in @ self._weights[:, part]), pseudo_weights[:, part]])
                for end, pair in zip(ends, score_pairs, strict=True):
                    end[part] = WEIGHTED[metric](
                        np.append(input_scores[first], pair), np.append(input_labels[first], label_pair), weights
                    )
        return Draws(value, *(ends[::-1] if metric.is_error else ends))

    def _design_effect(self, errors: Floats) -> float:
        """Estimate how many rows tend to go wrong together. If the errors do not vary, assume a whole cluster."""
        if not np.ptp(errors):
            return self._cluster_size
        departures = errors - errors.mean()
        effect = np.sum(np.bincount(self._codes, departures) ** 2) / np.sum(departures**2)
        return float(np.clip(effect, 1, self._cluster_size))

    def _interval(self, draws: Draws, bounds: tuple[float, float], level: float) -> Interval:
        value, lower, upper = draws
        if np.isnan(lower).any():
            return Interval(value, np.nan, np.nan)
        tail = (1 - level) / 2
        normal = float(ndtri(1 - tail))
        if len(lower) >= _DRAWS_FOR_TAILS:
            low, high = float(np.quantile(lower, tail)), float(np.quantile(upper, 1 - tail))
        else:  # Too few draws to see the tails, which with so many rows are close to normal.
            reach = float(stdtrit(len(lower) - 1, 1 - tail))
            low, high = value - reach * _spread(lower, value), value + reach * _spread(upper, value)
        freedom = max(self._clusters - 1, 1)
        stretch = float(stdtrit(freedom, 1 - tail)) / normal * sqrt((freedom + 2) / freedom)
        low, high = value - stretch * max(value - low, 0), value + stretch * max(high - value, 0)
        return Interval(value, max(low, bounds[0]), min(high, bounds[1]))


def _spread(draws: Floats, value: float) -> float:
    return float(np.sqrt(np.mean((draws - value) ** 2)))


def _pseudo_rows(metric: Metric, scores: Floats, labels: Floats) -> tuple[list[float], list[float], list[float]]:
    """Two imagined rows: their labels (low, high), the scores that miss them, and the scores that are right.

    A miss is somewhat worse than the worst one seen, and at least one step of the scale.
    """
    if metric is Metric.KAPPA:
        return [0, 1], [1, 0], [0, 1]
    if metric.is_error:
        steps = np.diff(np.union1d(scores, labels))
        miss = min(1.0, max(_UNSEEN_MISS * np.abs(scores - labels).max(), steps.min(initial=1.0)))
        return [0, 1], [miss, 1 - miss], [0, 1]
    ends = [labels.min(), labels.max()]
    if metric is Metric.AUC:
        low, high = (scores.min(), scores.max()) if np.ptp(scores) else (-1, 2)
        return ends, [high, low], [low, high]
    values, first = np.unique(scores, return_index=True)
    ranks = rankdata(scores)
    miss = max(_UNSEEN_MISS * np.abs(ranks - rankdata(labels)).max(), 0.5)
    ranks = ranks[first]
    above = min(np.searchsorted(ranks, ranks[0] + miss), len(values) - 1)
    below = max(np.searchsorted(ranks, ranks[-1] - miss, side="right") - 1, 0)
    return ends, [values[above], values[below]], [values[0], values[-1]]
