"""Find a judge's faults. One is reported only if it is large enough to matter and unlikely to be chance."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from jurybox.alignment.frames import RANGES, range_of
from jurybox.alignment.ratings import Ratings
from jurybox.stats.agreement import Metric, best_threshold, compute_metric
from jurybox.stats.bootstrap import FEWEST_CLUSTERS, Bootstrap
from jurybox.stats.intervals import Codes, Floats, Interval, effective_clusters
from jurybox.stats.weighted import centred_ranks
from jurybox.text import count, percent

_BIAS = 0.05
_BUNCH, _BUNCH_EXCESS = 0.6, 0.2
_EXTRA_ERROR = 0.1
_GOOD_AUC, _KAPPA_GAIN, _FOLDS = 0.8, 0.1, 5


@dataclass(frozen=True)
class JudgeFault:
    kind: str
    finding: str
    evidence: str


def find_faults(ratings: Ratings) -> list[JudgeFault]:
    if ratings.clusters < FEWEST_CLUSTERS:
        return []
    checks = _reversed, _biased, _bunched, _weak_range, _bad_threshold
    return [finding for check in checks for finding in check(ratings)]


def _reversed(ratings: Ratings) -> Iterator[JudgeFault]:
    correlation = ratings.value(Metric.SPEARMAN)
    if not correlation < 0:
        return
    scores, labels = (centred_ranks(side, ratings.weights) for side in (ratings.scores, ratings.labels))
    if ratings.mean_difference(scores * labels).high < 0:
        yield JudgeFault(
            "reversed",
            "The judge scores the worse answers higher. Check that both scales run the same way.",
            f"Spearman correlation is {correlation:.2f} on {count(len(scores), 'row')}, too far below 0 for chance.",
        )


def _biased(ratings: Ratings) -> Iterator[JudgeFault]:
    bias = ratings.mean_difference(ratings.scores - ratings.labels)
    if abs(bias.value) >= _BIAS and (bias.low > 0 or bias.high < 0):
        way = "high" if bias.value > 0 else "low"
        # A judge that is right every time, and never quite sure, has a mean score far from the labels'.
        passes = ratings.mean(ratings.scores >= ratings.threshold) - ratings.mean(ratings.labels >= ratings.threshold)
        only_unsure = set(ratings.labels) <= {0, 1} and abs(passes) < _BIAS
        yield JudgeFault(
            f"too_{way}",
            f"The judge scores too {way}{', although it passes about as many answers as reviewers do' * only_unsure}.",
            f"Its mean is {ratings.mean(ratings.scores):.2f} and the labels' is {ratings.mean(ratings.labels):.2f}, "
            f"a difference of {_with_interval(bias)}.",
        )


def _bunched(ratings: Ratings) -> Iterator[JudgeFault]:
    if np.isin(ratings.scores, (0, 1)).all() and np.ptp(ratings.scores):
        return  # Verdicts of pass and fail have only the ends to use.
    for position, end, way in (0, "bottom", "low"), (2, "top", "high"):
        scores, labels = ((range_of(side) == position).astype(float) for side in (ratings.scores, ratings.labels))
        excess = ratings.mean_difference(scores - labels)
        if ratings.mean(scores) >= _BUNCH and excess.value >= _BUNCH_EXCESS and excess.low > 0:
            yield JudgeFault(
                f"bunched_{way}",
                f"The judge's scores are bunched at the {end} of the scale.",
                f"{percent(ratings.mean(scores))} of its scores are in {RANGES[position]}, against "
                f"{percent(ratings.mean(labels))} of the labels, a difference in share of {_with_interval(excess)}.",
            )


def _weak_range(ratings: Ratings) -> Iterator[JudgeFault]:
    errors, ranges = np.abs(ratings.scores - ratings.labels), range_of(ratings.labels)
    gaps = {
        position: _gap(errors, ranges == position, ratings.codes, ratings.weights) for position in range(len(RANGES))
    }
    clear = {position: gap for position, gap in gaps.items() if gap and gap.value >= _EXTRA_ERROR and gap.low > 0}
    if clear:
        position = max(clear, key=lambda position: clear[position].value)
        inside = ranges == position
        within, without = (np.average(errors[side], weights=ratings.weights[side]) for side in (inside, ~inside))
        yield JudgeFault(
            "weak_range",
            f"The judge is weakest on answers labelled in {RANGES[position]}.",
            f"Its mean error is {within:.2f} on those {inside.sum():,} rows and "
            f"{without:.2f} on the other {(~inside).sum():,}, "
            f"a difference of {_with_interval(clear[position])}.",
        )


def _gap(values: Floats, inside: NDArray[np.bool_], codes: Codes, weights: Floats) -> Interval | None:
    """Return the mean inside minus the mean outside. The interval allows for having picked one of three ranges."""
    sides = inside, ~inside
    if min(np.count_nonzero(np.bincount(codes[side])) for side in sides) < FEWEST_CLUSTERS:
        return None
    means = [float(np.average(values[side], weights=weights[side])) for side in sides]
    totals = [weights[side].sum() for side in sides]
    influence = weights * np.where(inside, (values - means[0]) / totals[0], (means[1] - values) / totals[1])
    clusters = min(effective_clusters(codes[side], weights[side]) for side in sides)
    # As in `paired_change`, one imagined miss keeps the interval open when the errors hardly vary.
    variance = np.sum(np.bincount(codes, influence) ** 2) + (values.max() / clusters) ** 2
    half = float(stdtrit(max(clusters - 1, 1), 1 - 0.025 / len(RANGES)) * np.sqrt(variance))
    gap = means[0] - means[1]
    return Interval(gap, max(gap - half, -1.0), min(gap + half, 1.0))


def _bad_threshold(ratings: Ratings) -> Iterator[JudgeFault]:
    scores, at, weights = ratings.scores, ratings.threshold, ratings.weights
    auc = ratings.value(Metric.AUC)
    if not auc >= _GOOD_AUC:
        return
    passing, now = (ratings.labels >= at).astype(float), (scores >= at).astype(float)
    # The best cut always looks good on the rows that chose it, so each row is judged by a cut from the other folds.
    moved, folds = np.empty(len(scores)), ratings.codes % _FOLDS
    for held in (folds == fold for fold in range(_FOLDS)):
        moved[held] = scores[held] >= best_threshold(scores[~held], passing[~held], weights[~held])
    before, after = (compute_metric(Metric.KAPPA, verdicts, passing, 0.5, weights) for verdicts in (now, moved))
    if after - before < _KAPPA_GAIN:
        return
    bootstrap = Bootstrap(passing, ratings.codes, 0.5, weights=weights)
    first, second = (bootstrap.draw(verdicts, [Metric.KAPPA])[Metric.KAPPA] for verdicts in (now, moved))
    gain = bootstrap.difference(Metric.KAPPA, first, second)
    if gain.low > 0:
        yield JudgeFault(
            "bad_threshold",
            f"The judge ranks answers well, but {at:g} is the wrong pass mark for its scores. "
            f"Pass them from {_round_threshold(scores, best_threshold(scores, passing, weights)):g}.",
            f"AUC is {auc:.2f}. On rows that did not choose it, moving the judge's mark takes kappa from {before:.2f} "
            f"to {after:.2f}, a gain of {_with_interval(gain)}.",
        )


def _round_threshold(scores: Floats, cut: float) -> float:
    """Shorten the threshold by rounding down. Rounding 2/3 up to 0.67 would fail the scores that it should pass."""
    below = scores[scores < cut].max(initial=-1.0)
    shorter = (np.floor(round(cut * 10**digits, 6)) / 10**digits for digits in range(2, 7))
    return float(next((short for short in shorter if below < short <= cut), cut))


def _with_interval(found: Interval) -> str:
    return f"{found.value:+.2f} (95% interval {found.low:+.2f} to {found.high:+.2f})"
