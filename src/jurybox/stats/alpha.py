"""Agreement among several raters."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any


def krippendorff_alpha(
    units: Iterable[Sequence[Any]], ratings: bool, weights: Iterable[float] | None = None
) -> float | None:
    """One minus observed over expected disagreement (Krippendorff, 2011): 1 is perfect, and 0 is chance.

    A unit is the values that one answer was given. `ratings` chooses the interval distance over the nominal one.
    `weights` are the units' sampling weights, if they had unequal chances of being drawn.
    None if no unit has two values, or all values are the same.

    >>> krippendorff_alpha([["a", "a"], ["b", "b"]], ratings=False)
    1.0
    """
    kinds, shared = defaultdict[tuple[Any, ...], float](float), 0
    for unit, weight in zip(units, repeat(1.0) if weights is None else weights, strict=False):
        if len(unit) > 1:
            kinds[tuple(unit)] += weight
            shared += 1
    scale = shared / (sum(kinds.values()) or 1)
    return alpha_of_counts({unit: weight * scale for unit, weight in kinds.items()}, ratings)


def alpha_of_counts(units: Mapping[tuple[Any, ...], float], ratings: bool) -> float | None:
    """The same, from how many times each different unit occurs."""
    kinds, values = {unit: times for unit, times in units.items() if len(unit) > 1}, defaultdict[Any, float](float)
    for unit, times in kinds.items():
        for value in unit:
            values[value] += times
    if len(values) < 2:
        return None
    observed = sum(times * _disagreement(Counter(unit), ratings) for unit, times in kinds.items())
    return 1 - observed / _disagreement(values, ratings)


def _disagreement(counts: Mapping[Any, float], ratings: bool) -> float:
    """The sum of distances over ordered pairs, divided by one less than the number of values."""
    total = sum(counts.values())
    if ratings:
        mean = sum(value * times for value, times in counts.items()) / total
        return float(2 * total * sum(times * (value - mean) ** 2 for value, times in counts.items()) / (total - 1))
    return (total**2 - sum(times**2 for times in counts.values())) / (total - 1)
