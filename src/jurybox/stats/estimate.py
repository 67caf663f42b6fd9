"""The corrected score: what reviewers would give, from a few random labels and many verdicts."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from jurybox.errors import JuryboxError
from jurybox.stats.intervals import Codes, Floats, Interval, Z, cluster_codes, effective_clusters, student, wilson
from jurybox.stats.sampling import label_weights

# Ridge penalties, in labels' worth of evidence. A judge's departure from the others must earn its weight.
_MEAN_PENALTY = 3.0
_DEPARTURE_PENALTY = 30.0
# Prior terms, which keep a small sample that happens to be uniform, or perfectly predicted, from looking certain.
_PRIOR_SPREAD = 0.25
_PRIOR_MISSES = 1.0
_LEAST_DOUBT = 0.01


@dataclass(frozen=True)
class CorrectedMean:
    value: float
    low: float
    high: float
    labels: int
    worth: float
    """How many labels alone would give an interval as narrow."""


def estimate(
    scores: ArrayLike, labels: ArrayLike, groups: Iterable[Hashable] | None = None, weights: ArrayLike | None = None
) -> CorrectedMean:
    """The mean label on inputs like these, with a 95% interval.

    `scores` is (n,) or (n, judges) and `labels` is (n,), both in [0, 1] and NaN where missing. The labelled rows must
    be a random sample. Rows that share one of `groups` are one cluster. If the rows had unequal chances of being
    drawn, `weights` is (n,), and holds the inverse of each labelled row's chance.

    A ridge regression f predicts labels from scores, and the value is mean(f) over all rows plus mean(label - f) over
    the labelled ones: prediction-powered inference (Angelopoulos et al., 2023). The variance comes from
    leave-one-cluster-out residuals, and the interval is Wilson's at the sample size that has that variance.

    >>> estimate([1, 1, 0, 1, 0, 1], [1, 1, 0, None, None, None]).labels
    3
    """
    table, known = _numbers(scores, "scores"), _numbers(labels, "labels")
    if known.ndim != 1 or table.ndim not in (1, 2):
        raise JuryboxError("`labels` must have the shape (n,), and `scores` (n,) or (n, judges).")
    codes = np.arange(len(known)) if groups is None else cluster_codes(groups)
    for name, given in (("scores", table), ("groups", codes)):
        if len(given) != len(known):
            raise JuryboxError(
                f"`{name}` has {len(given):,} rows and `labels` has {len(known):,}. Give NaN for a row with no label."
            )
    if np.isnan(known).all():
        raise JuryboxError("There are no labels, so the score cannot be corrected. Label a random sample of the rows.")
    chances = 1 / label_weights(weights, ~np.isnan(known))
    found = fit(features_of(table[:, None] if table.ndim == 1 else table), known, codes, chances)
    return CorrectedMean(*found.interval(), found.labels, found.labels * found.gain)


@dataclass(frozen=True)
class Fit:
    """Sizes are effective ones: the number of independent pass-or-fail labels that would be as precise."""

    value: float
    labels: int
    rows: int
    clusters: float
    sizes: tuple[float, float]
    """For the interval's lower end and its upper end."""
    size_without_judges: float
    size_if_all_labelled: float

    def interval(self) -> Interval:
        below, above = (wilson(self.value, size, _critical(self.clusters)) for size in self.sizes)
        return Interval(self.value, below.low, above.high)

    @cached_property
    def size(self) -> float:
        """The one size that gives an interval about as wide."""
        value, low, high = self.interval()
        return 1 / float(np.average(np.reciprocal(self.sizes), weights=[value - low, high - value]))

    @property
    def gain(self) -> float:
        """How many labels alone would be as precise as one is with the judges' help."""
        return self.size / self.size_without_judges

    def labels_for(self, margin: float) -> int | None:
        """About how many labels in all give this half-width. None if labelling every row would not."""
        if self._half_width(self.rows) > margin:
            return None
        low, high = self.labels, self.rows
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if self._half_width(middle) <= margin else (middle + 1, high)
        return low

    def _half_width(self, labels: int) -> float:
        # The part of the variance that labels remove falls as 1/labels - 1/rows.
        left = (1 / labels - 1 / self.rows) / (1 / self.labels - 1 / self.rows) if labels > self.labels else 1
        sizes = (1 / (left / size + (1 - left) / max(self.size_if_all_labelled, size)) for size in self.sizes)
        below, above = (wilson(self.value, size, _critical(self.clusters * labels / self.labels)) for size in sizes)
        return (above.high - below.low) / 2


@dataclass(frozen=True)
class Features:
    centred: Floats
    """Each judge's scores less their mean, and 0 where one is missing."""
    missing: np.ndarray
    mixing: Floats
    """Turns those columns into the regression's."""
    design: Floats


def fit(
    features: Features, labels: Floats, codes: Codes, chances: Floats | None = None, weights: Floats | None = None
) -> Fit:
    """As `estimate`, for checked arrays with at least one label. The `features_of` the scores need no label.

    `chances` is each row's chance of being sampled, by default the same for all. A label weighs its inverse.
    `weights` is how much of the whole each row stands for, by default the same for all.
    """
    labelled = ~np.isnan(labels)
    given, given_codes = labels[labelled], codes[labelled]
    count, rows = len(given), len(labels)
    parts = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
    shares = parts[labelled] / (1 if chances is None or count == rows else chances[labelled])
    shares /= shares.sum()
    mean, clusters = _dot(shares, given), effective_clusters(given_codes, shares)
    predicted, residuals, slopes = _predictions(features.design, labelled, given, given_codes, shares * count)
    filled = np.where(labelled, labels, predicted)
    # A label stands for itself, and for the rest of its share of the rows.
    value = _dot(parts, filled) + _dot(given - predicted[labelled], shares - parts[labelled])

    # Each row's influence on the estimate. Those within a cluster add up before they are squared.
    influence = (filled - value) * parts
    influence[labelled] += (residuals - _dot(shares, residuals)) * (shares - parts[labelled])
    if features.missing.any():
        # A missing score is filled with its judge's mean. That mean's own error counts in so far as the labelled rows
        # lack fewer scores than the rest, as they do when a judge stopped early.
        lacking = _times(features.missing.T, parts) - shares @ features.missing[labelled]
        influence += _times(features.centred, features.mixing @ slopes * lacking / (~features.missing).sum(axis=0))
    variance = float(np.sum(np.bincount(codes, influence) ** 2))
    # The variance that as many labels would have alone, had they been drawn with equal chances.
    plain = float(np.sum(np.bincount(given_codes, np.sqrt(shares / count) * (given - mean)) ** 2))

    most = mean * (1 - mean) + _PRIOR_SPREAD / clusters
    spread = (_dot(shares, (given - mean) ** 2) + _PRIOR_SPREAD / clusters) / most
    explained = max(0.0, 1 - variance / plain) if plain > 1e-12 else 0.0
    prior = (_PRIOR_SPREAD + _PRIOR_MISSES * spread * explained * (1 - count / rows) ** 2) / clusters**2
    # An unseen miss that lowers the score is among the rows that seem to pass, and weighs as their labels do.
    seem_to_pass = predicted[labelled].clip(_LEAST_DOUBT, 1 - _LEAST_DOUBT)
    below, above = (
        most / (variance + prior * float(np.average(shares, weights=shares * side) / _dot(shares, shares)) ** 2)
        for side in (seem_to_pass, 1 - seem_to_pass)
    )
    drawn = effective_clusters(given_codes)
    size_without_judges = most / (plain + _PRIOR_SPREAD / drawn**2)
    size_if_all = size_without_judges / drawn * effective_clusters(codes)
    value = min(max(round(value, 14), 0.0), 1.0)  # Rounding keeps labels that all pass at exactly 1.
    return Fit(value, count, rows, clusters, (below, above), size_without_judges, size_if_all)


def fit_with_unknown(
    features: Features,
    labels: Floats,
    unknown: np.ndarray,
    codes: Codes,
    chances: Floats | None = None,
    weights: Floats | None = None,
) -> tuple[Interval, Fit]:
    """For a sample in which reviewers could not judge the `unknown` rows, and could judge at least one other.

    The value is the mean among the rows that can be judged. The interval is for all rows: it runs from where the
    unknown ones all fail to where they all pass.
    """

    def filled(value: float) -> Fit:
        return fit(features, np.where(unknown, value, labels), codes, chances, weights)

    worst = filled(0)
    if not unknown.any():
        return worst.interval(), worst
    can_judge = np.where(unknown, 0, np.where(np.isnan(labels), np.nan, 1))
    judgeable = fit(features, can_judge, codes, chances, weights).value
    value = min(worst.value / judgeable, 1.0) if judgeable else float(np.nanmean(labels))
    return Interval(value, min(worst.interval().low, value), max(filled(1).interval().high, value)), filled(value)


def plain_mean(values: Floats, codes: Codes) -> Interval:
    """The mean of values that every row has, with the same kind of interval."""
    return fit(features_of(np.empty((len(values), 0))), values, codes).interval()


def _dot(one: Floats, other: Floats) -> float:
    """Unlike `@`, it starts no threads. For long vectors on a busy machine, they cost far more than the sum."""
    return float((one * other).sum())


def _times(rows: np.ndarray, other: Floats) -> Floats:
    """`rows @ other` for a long, thin matrix. Like `_dot`, it starts no threads."""
    product: Floats = np.einsum("ij,j...->i...", rows, other)
    return product


def _critical(clusters: float) -> float:
    """Halfway from the normal value to Student's: Wilson's interval allows for some of a small sample's doubt."""
    return (Z + student(clusters)) / 2


def features_of(scores: Floats) -> Features:
    """The judges' mean and each judge's departure from it, scaled so that a penalty of 1 suits every column."""
    scores = np.asfortranarray(scores)  # Sums down a column are then several times quicker.
    present = ~np.isnan(scores)
    means = np.where(present, scores, 0).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    centred = np.where(present, scores - means, 0)
    varying = centred.std(axis=0) > 1e-9
    centred, judges = centred[:, varying], int(varying.sum())
    mixing = np.empty((judges, 0))
    if judges:
        together = np.full((judges, 1), 1 / judges)
        for part, weight in ((together, _MEAN_PENALTY), (np.eye(judges) - together, _DEPARTURE_PENALTY * judges)):
            if (spread := _times(centred, part).std()) > 1e-9:
                mixing = np.hstack([mixing, part / (spread * weight**0.5)])
    design = np.hstack([np.ones((len(scores), 1)), _times(centred, mixing)])
    return Features(centred, ~present[:, varying], mixing, design)


def _predictions(
    design: Floats, labelled: np.ndarray, given: Floats, codes: Codes, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """Every row's predicted label, each labelled row's residual from a fit without its cluster, and the slopes."""
    columns, sizes = design.shape[1] - 1, np.bincount(codes)[codes]
    # With one cluster nothing can be left out, and with every row labelled there is nothing to predict.
    if (sizes == len(given)).all() or labelled.all():
        mean = np.average(given, weights=weights)
        return np.full(len(design), mean), given - mean, np.zeros(columns)
    roots = np.sqrt(weights)  # Weighted least squares is ordinary least squares on rows scaled by these.
    seen = design[labelled] * roots[:, None]
    normal = seen.T @ seen + np.diag([0.0] + [len(given) / effective_clusters(codes)] * columns)
    inverse = np.linalg.inv(normal)
    coefficients = inverse @ (seen.T @ (given * roots))
    predicted = _times(design, coefficients)
    errors = (given - predicted[labelled]) * roots
    residuals = errors / (1 - np.sum(seen @ inverse * seen, axis=1))
    shared = np.flatnonzero(sizes > 1)
    shared = shared[np.argsort(codes[shared], kind="stable")]
    for inside in np.split(shared, np.flatnonzero(np.diff(codes[shared])) + 1):
        part = seen[inside]
        residuals[inside] = errors[inside] + part @ np.linalg.solve(normal - part.T @ part, part.T @ errors[inside])
    return predicted, residuals / roots, coefficients[1:]


def _numbers(values: ArrayLike, name: str) -> Floats:
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise JuryboxError(f"`{name}` must hold numbers from 0 to 1, with NaN where missing: {error}") from error
    if (outside := array[(array < 0) | (array > 1)]).size:
        raise JuryboxError(
            f"`{name}` holds {outside[0]:g}, which is outside [0, 1]. Rescale with (x - lowest) / (highest - lowest)."
        )
    return array
