"""95% intervals for means of values in [0, 1], where rows come in clusters."""

from collections.abc import Hashable, Iterable
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Z = 1.959963984540054


class Interval(NamedTuple):
    value: float
    low: float
    high: float


def is_missing(value: object) -> bool:
    """None, NaN, pandas's NA or an empty string."""
    return value == "" if isinstance(value, str) else value is None or str(value) in ("nan", "<NA>")


def cluster_codes(groups: Iterable[Hashable]) -> Codes:
    """Number each row's cluster. A row with no group is a cluster of its own."""
    seen: dict[Hashable, int] = {}
    keys = (object() if is_missing(group) else group for group in groups)
    return np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.intp)


def effective_clusters(codes: Codes, weights: Floats | None = None) -> float:
    """Return Kish's effective number of clusters, which is lower when their sizes or weights are uneven."""
    sizes = np.bincount(codes, weights)
    return float(sizes.sum() ** 2 / np.sum(sizes**2))


def student(clusters: float) -> float:
    from scipy.special import stdtrit  # It is slow to import, and a run with no labels may not need it.

    return float(stdtrit(max(clusters - 1, 1), 0.975))


def wilson(share: float, size: float, z: float = Z) -> Interval:
    """Wilson's (1927) score interval. `size` need not be whole."""
    centre = (share + z * z / (2 * size)) / (1 + z * z / size)
    half = z * sqrt(share * (1 - share) / size + (z / (2 * size)) ** 2) / (1 + z * z / size)
    return Interval(share, max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half)))


def paired_change(differences: Floats, codes: Codes, weights: Floats | None = None) -> Interval:
    """The mean of differences in [-1, 1]. One imagined change keeps the interval open when few are seen."""
    mean, clusters = float(np.average(differences, weights=weights)), effective_clusters(codes, weights)
    shares = 1 / len(differences) if weights is None else weights / weights.sum()
    variance = np.sum(np.bincount(codes, shares * (differences - mean)) ** 2) + 1 / clusters**2
    half = student(clusters) * sqrt(variance)
    return Interval(mean, max(mean - half, -1.0), min(mean + half, 1.0))


def with_unknown_share(known: Interval, unknown: float, clusters: float) -> Interval:
    """Widen an interval for a share of rows that could all fail or all pass. That share is itself uncertain."""
    if not unknown:
        return known
    value, low, high = known
    slack = wilson(unknown, clusters).high - unknown
    below = np.hypot((1 - unknown) * (value - low), value * slack)
    above = np.hypot((1 - unknown) * (high - value), (1 - value) * slack)
    return Interval(
        value, max(0.0, float((1 - unknown) * value - below)), min(1.0, float((1 - unknown) * value + unknown + above))
    )
