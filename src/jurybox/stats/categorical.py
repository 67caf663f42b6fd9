"""A long column with few different values. Work on it is done once for each value, and not once for each row."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from jurybox.stats.intervals import Codes

T = TypeVar("T", covariant=True)
U = TypeVar("U")


class Categorical(Generic[T]):
    """Row `n` holds `values[codes[n]]`. The values are hashable and all differ, and some may be in no row.

    >>> said = Categorical.of(["pass", "fail", "pass"])
    >>> said[2], list(said.map(len)), said.counts()
    ('pass', [4, 4, 4], Counter({'pass': 2, 'fail': 1}))
    """

    def __init__(self, values: Sequence[T], codes: ArrayLike) -> None:
        self.values, self.codes = values, np.asarray(codes, np.intp)

    @staticmethod
    def of(rows: Iterable[U]) -> "Categorical[U]":
        seen: dict[U, int] = {}
        codes = [seen.setdefault(row, len(seen)) for row in rows]
        return Categorical(list(seen), codes)

    @staticmethod
    def full(size: int, value: U) -> "Categorical[U]":
        return Categorical([value], np.zeros(size, np.intp))

    @staticmethod
    def zipped(columns: Iterable["Categorical[U]"], size: int) -> "Categorical[tuple[U, ...]]":
        """Each row's tuple of the columns' values, which is empty if there are no columns."""
        rows: Categorical[tuple[U, ...]] = Categorical.full(size, ())
        for column in columns:
            width = max(len(column.values), 1)
            pairs, codes = _renumbered(rows.codes * width + column.codes)
            left, right = (each.tolist() for each in np.divmod(pairs, width))
            rows = Categorical([(*rows.values[a], column.values[b]) for a, b in zip(left, right, strict=True)], codes)
        return rows

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> T:
        return self.values[self.codes.item(row)]

    def __iter__(self) -> Iterator[T]:
        return map(self.values.__getitem__, self.codes.tolist())

    def take(self, rows: ArrayLike) -> "Categorical[T]":
        return Categorical(self.values, self.codes[np.asarray(rows, np.intp)])

    def map(self, function: Callable[[T], U]) -> "Categorical[U]":
        return Categorical.of(map(function, self.values)).take(self.codes)

    def array(self, function: Callable[[T], object], dtype: DTypeLike) -> NDArray[Any]:
        """The function's result for each row."""
        return np.array(list(map(function, self.values)), dtype)[self.codes]

    def counts(self) -> Counter[T]:
        """How many rows hold each value, in the order of the rows."""
        times, firsts = np.bincount(self.codes, minlength=len(self.values)), np.full(len(self.values), len(self))
        np.minimum.at(firsts, self.codes, np.arange(len(self)))
        return Counter({self.values[code]: times.item(code) for code in firsts.argsort().tolist() if times[code]})


def _renumbered(numbers: Codes) -> tuple[Codes, Codes]:
    """The different numbers in order, and each one's place among them. Small numbers need no sort."""
    if numbers.max(initial=0) > len(numbers):
        return np.unique(numbers, return_inverse=True)
    is_used = np.bincount(numbers) > 0
    return np.flatnonzero(is_used), (is_used.cumsum() - 1)[numbers]
