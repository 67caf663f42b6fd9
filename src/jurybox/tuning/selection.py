"""Choose a winner on the validation rows, and test it on the held-out ones. Scores are NaN where a judge failed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import isnan, nan, sqrt

import numpy as np

from jurybox.alignment.frames import metric_name
from jurybox.alignment.metrics import Difference, metric_differences
from jurybox.alignment.ratings import Ratings
from jurybox.stats.agreement import Metric
from jurybox.stats.intervals import Floats, effective_clusters

LEVEL = 0.9
"""The level of the verdict's interval. A winner that is no better is called better at most one time in twenty."""
_CLEAR_LOSS = 0.8
"""The level at which a loss on another metric rejects a candidate. It is low, so as to err towards rejecting."""
MOST_EXTRA_FAILURES = 0.1
LEAST_GAIN = 0.001


@dataclass(frozen=True)
class ValidationResult:
    """One candidate against the baseline, on the validation rows that both scored."""

    gain: float
    """The gain on the chosen metric. Above 0 is better, even for an error metric."""
    rejection: str | None


def gain_of(metric: Metric, change: float) -> float:
    return -change if metric.is_error else change


def _paired(baseline: Ratings, scores: Floats) -> tuple[Ratings, Ratings]:
    return baseline.paired_with(replace(baseline, scores=scores))


def validate_candidate(baseline: Ratings, scores: Floats, metric: Metric) -> ValidationResult:
    before, after = _paired(baseline, scores)
    failed = int(np.isnan(scores).sum())
    if not len(before.scores) or failed - np.isnan(baseline.scores).sum() > MOST_EXTRA_FAILURES * len(scores):
        missing = len(scores) - len(before.scores)
        return ValidationResult(nan, f"It or the baseline gave no verdict on {missing} of {len(scores)} rows.")
    name, gain = metric_name(metric, baseline.threshold), gain_of(metric, after.value(metric) - before.value(metric))
    if not gain >= LEAST_GAIN:
        return ValidationResult(gain, f"It does not gain on {name}.")
    if not np.ptp(after.scores) and np.ptp(after.labels):
        return ValidationResult(gain, f"It gains on {name}, but gives every answer the same score.")
    others = metric_differences(
        before, after, level=_CLEAR_LOSS, metrics=[each for each in Metric if each is not metric]
    )
    losses = [
        f"{each.metric} ({each.first:.2f} to {each.second:.2f})" for each in others.values() if each.verdict == "worse"
    ]
    return ValidationResult(gain, f"It gains on {name}, but clearly loses on {', '.join(losses)}." if losses else None)


def choose_winner(results: Mapping[str, ValidationResult]) -> str | None:
    gains = {name: each.gain for name, each in results.items() if each.rejection is None}
    return max(gains, key=gains.__getitem__, default=None)


def smallest_gain(baseline: Ratings, scores: Floats, metric: Metric, held_out_codes: np.ndarray) -> float:
    """Estimate, from the validation rows, the gain that the held-out rows would detect about half of the time."""
    before, after = _paired(baseline, scores)
    if not len(before.scores):
        return nan
    found = metric_differences(before, after, level=LEVEL, metrics=[metric])[metric]
    reach = found.high - found.difference if metric.is_error else found.difference - found.low
    return reach * sqrt(effective_clusters(before.codes) / effective_clusters(held_out_codes))


def held_out_difference(baseline: Ratings, scores: Floats, metric: Metric) -> Difference | None:
    """Compare the winner with the baseline, or return None if no row has both scores.

    The interval allows for the best and the worst scores that the failed rows could have had.
    """
    before, after = _paired(baseline, scores)
    if not len(before.scores):
        return None
    known = metric_differences(before, after, level=LEVEL, metrics=[metric])[metric]
    if len(before.scores) == len(scores) or isnan(known.low):
        return known
    middle = baseline.threshold if metric in (Metric.KAPPA, Metric.AUC) else 0.5
    right, wrong = baseline.labels, (baseline.labels < middle).astype(float)

    def filled(column: Floats, fill: Floats) -> Ratings:
        return replace(baseline, scores=np.where(np.isnan(column), fill, column))

    ends = [
        metric_differences(filled(baseline.scores, a), filled(scores, b), level=LEVEL, metrics=[metric])[metric]
        for a, b in ((right, wrong), (wrong, right))
    ]
    low, high = min(known.low, *(each.low for each in ends)), max(known.high, *(each.high for each in ends))
    return replace(known, low=low, high=high, verdict="unclear" if low <= 0 <= high else known.verdict)
