"""Changes between two runs on the same cases. Values are in [0, 1], and NaN where missing."""

from math import sqrt
from statistics import NormalDist

import numpy as np

from jurybox.stats.estimate import features_of, fit_with_unknown
from jurybox.stats.intervals import Codes, Floats, Interval, Z, effective_clusters, with_unknown_share

FALSE_ALARMS = 0.05
"""The chance that any of the things tested together is called worse, when nothing has changed."""
_MOST_SIMULATED, _FLIPS = 300, 20_000


def false_alarm_level(rubrics: int) -> float:
    """For one rubric, on one side. With one or two rubrics it is that of a 95% interval (Bonferroni)."""
    return FALSE_ALARMS / max(rubrics, 2)


def rose_beyond_chance(differences: Floats, codes: Codes, rubrics: int) -> bool:
    """By the sign-flip test on the differences that are known. It sees a steady rise that an interval may not."""
    known = ~np.isnan(differences)
    return chance_of_rise(differences[known], codes[known]) <= false_alarm_level(rubrics)


def allowing_for(interval: Interval, rubrics: int) -> Interval:
    """Widen a change's 95% interval if over two rubrics are compared, to keep to `FALSE_ALARMS`."""
    if rubrics <= 2:
        return interval
    (value, low, high), factor = interval, NormalDist().inv_cdf(1 - false_alarm_level(rubrics)) / Z
    return Interval(value, max(value - factor * (value - low), -1.0), min(value + factor * (high - value), 1.0))


def chance_of_rise(differences: Floats, codes: Codes) -> float:
    """The one-sided p-value of a sign-flip test over clusters. For passes and fails, it is McNemar's exact test."""
    from scipy.special import bdtrc, ndtr  # It is slow to import.

    sums = np.bincount(codes, differences)
    sums = sums[np.abs(sums) > 1e-9]
    if not len(sums):
        return 1.0
    if np.ptp(np.abs(sums)) < 1e-9:
        return float(bdtrc(int((sums > 0).sum()) - 1, len(sums), 0.5))
    if len(sums) > _MOST_SIMULATED:
        return float(ndtr(-sums.sum() / sqrt(np.sum(sums**2))))
    flipped = np.random.default_rng(0).choice([-1.0, 1.0], (_FLIPS, len(sums))) @ sums
    return float((1 + np.sum(flipped >= sums.sum() - 1e-9)) / (1 + _FLIPS))


def corrected_change(
    judged: Floats,
    labelled: Floats,
    doubtful: np.ndarray,
    codes: Codes,
    lacking: int = 0,
    chances: Floats | None = None,
) -> Interval:
    """The mean change in reviewers' labels, from the labelled pairs and every judge's changes together.

    `judged` is (cases, judges) and `labelled` is (cases,), both of differences. The interval allows for the `doubtful`
    pairs, which a reviewer could not judge, and for `lacking` further cases that have an answer in one run only.
    `chances` is each case's chance of being labelled in both runs.
    """
    known, _ = fit_with_unknown(features_of((judged + 1) / 2), (labelled + 1) / 2, doubtful, codes, chances)
    share = lacking / (lacking + len(codes))
    found = with_unknown_share(known, share, effective_clusters(codes) / (1 - share))
    return Interval(*(2 * each - 1 for each in found))
