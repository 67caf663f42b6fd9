"""Check the values that a caller passes to `AlignmentReport`, and turn them into arrays."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from jurybox.errors import JuryboxError
from jurybox.stats.intervals import Codes, Floats, cluster_codes
from jurybox.text import count, shorten

_SHOWN = 5
_LISTS = Sequence, np.ndarray, pd.Series, pd.Index, pd.api.extensions.ExtensionArray


def checked_scores(values: Any) -> Floats:
    """This also accepts what TruLens's benchmarks return: `(scores, metadata)`, or `(score, confidence)` pairs."""
    if isinstance(values, tuple) and len(values) == 2 and _is_list(values[0]):
        values = values[0]
    if _is_list(values) and all(_is_list(row) and len(row) in (1, 2) for row in values):
        values = [next(iter(row)) for row in values]
    return checked_values(values, "predicted_scores")


def checked_values(values: Any, name: str) -> Floats:
    if not _is_list(values) or getattr(values, "ndim", 1) != 1:
        raise JuryboxError(f"`{name}` must be a list, array or Series with one number for each row.")
    if not len(values):
        raise JuryboxError(f"`{name}` is empty. Give at least one value.")
    try:
        numbers = np.array(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        numbers = np.array([_number(value) for value in values])
    if numbers.ndim != 1:
        raise JuryboxError(f"`{name}` must have one number for each row, not a list.")
    if np.ma.isMA(values):
        numbers[np.ma.getmaskarray(values)] = np.nan
    if (missing := np.isnan(numbers)).any():
        raise JuryboxError(
            f"`{name}` is missing or not a number at {_list_indices(values, missing)}. "
            "Leave such rows out on both sides: a failed verdict is not a score of 0."
        )
    if (outside := (numbers < 0) | (numbers > 1)).any():
        raise JuryboxError(
            f"`{name}` is outside [0, 1] at {_list_indices(values, outside)}. "
            "Rescale it first: for ratings from 1 to 5, use (rating - 1) / 4."
        )
    return numbers


def checked_threshold(value: Any, name: str = "`threshold`") -> float:
    if not 0 <= (threshold := _number(value)) <= 1:
        raise JuryboxError(f"{name} must be a number in [0, 1], like the scores. It is {value!r}.")
    return threshold


def checked_thresholds(values: Any) -> list[float]:
    listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
    if not listed:
        raise JuryboxError("`thresholds` must be a list of at least one number, such as [0.3, 0.5, 0.7].")
    return [checked_threshold(value, "Each of `thresholds`") for value in listed]


def checked_whole(value: Any, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise JuryboxError(f"`{name}` must be a whole number, {least} or more. It is {value!r}.")
    return int(value)


def checked_examples(examples: Any, rows: int) -> pd.DataFrame | Sequence[Any] | None:
    if examples is None:
        return None
    if isinstance(examples, Mapping) and rows > 1 and all(map(_is_list, examples.values())):
        for column, values in examples.items():
            check_length(values, f"examples[{column!r}]", rows)
        examples = pd.DataFrame({column: list(values) for column, values in examples.items()}, index=range(rows))
    elif isinstance(examples, Mapping | str) or not isinstance(examples, Iterable):
        examples = [examples]
    found = examples if isinstance(examples, pd.DataFrame) else list(examples)
    check_length(found, "examples", rows)
    return found


def checked_groups(groups: Any, rows: int) -> Codes:
    if groups is None:
        return np.arange(rows)
    if not _is_list(groups) or not all(isinstance(group, Hashable) for group in groups):
        raise JuryboxError("`groups` must be a list, array or Series with one name or number for each row.")
    check_length(groups, "groups", rows)
    return cluster_codes(groups)


def check_length(values: Any, name: str, rows: int) -> None:
    if len(values) != rows:
        raise JuryboxError(
            f"`predicted_scores` and `{name}` must have equal length, row for row. "
            f"They have {rows:,} and {len(values):,}."
        )


def _is_list(values: Any) -> bool:
    return isinstance(values, _LISTS) and not isinstance(values, str | bytes) and getattr(values, "ndim", 1) > 0


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def _list_indices(values: Any, wrong: Any) -> str:
    positions, given = np.flatnonzero(wrong), list(values)
    shown = ", ".join(f"{at} ({shorten(str(given[at]), 30)})" for at in positions[:_SHOWN])
    more = len(positions) - _SHOWN
    return f"index {shown}" + (f" and {count(more, 'other')}" if more > 0 else "")
