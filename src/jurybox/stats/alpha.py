"""Agreement among several raters."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any


def krippendorff_alpha(units: Iterable[Sequence[Any]], ratings: bool) -> float | None:
    """One minus observed over expected disagreement (Krippendorff, 2011): 1 is perfect, and 0 is chance.

    A unit is the values that one answer was given. `ratings` chooses the interval distance over the nominal one.
    None if no unit has two values, or all values are the same.

    >>> krippendorff_alpha([["a", "a"], ["b", "b"]], ratings=False)
    1.0
    """
    kinds = Counter(tuple(unit) for unit in units if len(unit) > 1)
    values = [value for unit, times in kinds.items() for value in unit * times]
    if len(set(values)) < 2:
        return None
    observed = sum(times * _disagreement(unit, ratings) for unit, times in kinds.items())
    return 1 - observed / _disagreement(values, ratings)


def _disagreement(values: Sequence[Any], ratings: bool) -> float:
    """The sum of distances over ordered pairs, divided by one less than the number of values."""
    if ratings:
        mean = fmean(values)
        return float(2 * len(values) * sum((value - mean) ** 2 for value in values) / (len(values) - 1))
    return (len(values) ** 2 - sum(times**2 for times in Counter(values).values())) / (len(values) - 1)
