"""How well a judge's verdicts match reviewers' labels, and whether that is enough to trust it."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jurybox.errors import JuryboxError
from jurybox.stats.confusion import Confusion, confusion
from jurybox.stats.intervals import Codes, Floats, cluster_codes, effective_clusters, is_missing
from jurybox.stats.sampling import effective_size, label_weights
from jurybox.text import fold

Status = Literal["trusted", "unproven", "rejected"]
LEAST_OF_EACH = 3
"""Passing labels, and failing labels, that it takes to trust a judge or to reject it."""
_DRAWS, _ROUGH_DRAWS = 20_000, 2_000
_MOST_LABELS = 2_000
_PASSING = {"1", "true", "yes", "pass", "passed", "good", "correct", "accurate", "empathetic", "concise"}
_FAILING = {"0", "false", "no", "fail", "failed", "bad", "incorrect", "inaccurate", "not empathetic", "verbose"}


@dataclass(frozen=True)
class Reliability:
    """A figure that these labels leave undefined is None."""

    status: Status
    f1: float | None
    precision: float | None
    recall: float | None
    kappa: float | None
    caught: float | None
    """The share of the failures that the judge fails too."""
    labels: int
    counts: Confusion
    """Of the rows as they were drawn. The other figures weight them."""
    intervals: dict[str, tuple[float, float]]
    """95% intervals for the figures that are defined, by name."""
    labels_to_settle: int | None
    """For an unproven judge: about how many labels in all would settle it, if they were like these."""


def reliability(
    verdicts: Iterable[Any],
    labels: Iterable[Any],
    *,
    passing: Any = None,
    trust: float = 0.6,
    groups: Iterable[Hashable] | None = None,
    weights: ArrayLike | None = None,
) -> Reliability:
    """Measure a judge against a random sample of labels. Both are booleans or labels, with None where missing.

    The judge is trusted when the one-sided 90% lower bound of its macro-F1 reaches `trust`, and rejected when the
    upper bound is below it. Either takes three passing and three failing labels. The bounds come from a Dirichlet
    posterior on the confusion counts, with Jeffreys's prior. If the rows had unequal chances of being drawn,
    `weights` holds the inverse of each one's chance.

    Precision and recall are those of `passing`, a label or a list of them. True and common words such as "pass"
    are known. With other words and no `passing`, they are None.

    >>> reliability([True, True, False], [True, False, False]).status
    'unproven'
    """
    said, given = list(map(_name, verdicts)), list(map(_name, labels))
    codes = np.arange(len(given)) if groups is None else cluster_codes(groups)
    for name, length in (("verdicts", len(said)), ("groups", len(codes))):
        if length != len(given):
            raise JuryboxError(f"`{name}` has {length:,} rows and `labels` has {len(given):,}. Give None for a gap.")
    if not 0 < trust < 1:
        raise JuryboxError("`trust` is a macro-F1, between 0 and 1.")
    both = [at for at, pair in enumerate(zip(said, given, strict=True)) if None not in pair]
    seen = sorted({str(side[at]) for side in (said, given) for at in both})
    passes = _passing(seen, passing)
    judged, labelled = (np.array([side[at] in (passes or seen[:1]) for at in both], bool) for side in (said, given))
    checked = label_weights(weights, np.array([each is not None for each in given], bool))
    return measure_reliability(judged, labelled, codes[both], checked[both], trust, knows_passing=bool(passes))


def measure_reliability(
    judged: NDArray[np.bool_],
    labelled: NDArray[np.bool_],
    codes: Codes,
    weights: Floats,
    trust: float,
    knows_passing: bool = True,
) -> Reliability:
    """Do the work of `reliability`, on boolean arrays that are True for a pass."""
    cells = 2 * ~judged + ~labelled
    counts = confusion(judged, labelled)
    effective, row_weights = _effective_counts(cells, weights)
    weighed = _Cells(tuple(effective / _design_effect(cells, codes)), tuple(row_weights))
    fewest = min(len(set(codes[labelled])), len(set(codes[~labelled])))
    status = _status(weighed, fewest, trust)

    points = {name: float(value) for name, value in _metrics(effective * row_weights).items() if not np.isnan(value)}
    if not knows_passing:
        points = {name: points[name] for name in ("f1", "kappa") if name in points}
    bounds = _posterior(weighed, _DRAWS)
    intervals = {name: (min(bounds[name][0], at), max(bounds[name][3], at)) for name, at in points.items()}
    to_settle = _labels_to_settle(weighed, fewest, trust, len(cells)) if status == "unproven" else None
    f1, precision, recall, kappa = map(points.get, ("f1", "precision", "recall", "kappa"))
    _, missed, _, found = effective * row_weights
    caught = float(found / (found + missed)) if knows_passing and found + missed else None
    return Reliability(status, f1, precision, recall, kappa, caught, len(cells), counts, intervals, to_settle)


class _Cells(NamedTuple):
    """The confusion matrix as evidence: how many independent rows each cell has, and how much each of those weighs."""

    counts: tuple[float, ...]
    weights: tuple[float, ...]


def _effective_counts(cells: Codes, weights: Floats) -> tuple[Floats, Floats]:
    """A row in an empty cell would weigh as those with the same verdict do, since verdicts decide the chances."""
    weights = np.round(weights / weights.max(initial=0), 9)
    counts = np.array([effective_size(weights[cells == cell]) for cell in range(4)])
    totals = np.bincount(cells, weights, 4)
    like = [cell if counts[cell] else cell ^ 1 for cell in range(4)]
    return counts, np.array([totals[cell] / counts[cell] if counts[cell] else 1.0 for cell in like])


def _status(cells: _Cells, fewest: float, trust: float, draws: int = _DRAWS) -> Status:
    if fewest < LEAST_OF_EACH:
        return "unproven"
    _, low, high, _ = _posterior(cells, draws)["f1"]
    return "rejected" if high < trust else "trusted" if low >= trust else "unproven"


def _labels_to_settle(cells: _Cells, fewest: int, trust: float, labels: int) -> int | None:
    def settles(more: int) -> bool:
        grown = cells._replace(counts=tuple(each * more / labels for each in cells.counts))
        return _status(grown, fewest * more / labels, trust, _ROUGH_DRAWS) != "unproven"

    sizes = range(5 * (labels // 5 + 1), _MOST_LABELS, 5) if fewest else range(0)
    first = bisect_left(sizes, True, key=settles)
    return sizes[first] if first < len(sizes) else None


def _metrics(cells: Floats) -> dict[str, Floats]:
    tp, fp, fn, tn = cells
    with np.errstate(invalid="ignore"):  # 0/0 is NaN: the figure is undefined.
        return {
            "f1": tp / (2 * tp + fp + fn) + tn / (2 * tn + fp + fn),
            "precision": tp / (tp + fp),
            "recall": tp / (tp + fn),
            "kappa": 2 * (tp * tn - fp * fn) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
        }


@lru_cache(10_000)
def _posterior(cells: _Cells, size: int) -> dict[str, list[float]]:
    """Each figure's 2.5%, 10%, 90% and 97.5% points. The seed is fixed, so the same labels give the same status."""
    draws = np.random.default_rng(0).dirichlet(np.array(cells.counts) + 0.5, size).T * np.c_[list(cells.weights)]
    ranks, wanted = np.arange(size, dtype=float), np.array([0.025, 0.1, 0.9, 0.975]) * (size - 1)
    # This is np.quantile, which takes several times as long as sorting.
    return {name: np.interp(wanted, ranks, np.sort(each)).tolist() for name, each in _metrics(draws).items()}


def _design_effect(cells: Codes, codes: Codes) -> float:
    """Return how many of these rows are worth one independent row (Rao and Scott's 1981 correction)."""
    clusters = len(set(codes))
    if clusters == len(cells):
        return 1.0
    most, kinds = len(cells) / effective_clusters(codes), np.unique(cells)
    if clusters == 1 or len(kinds) == 1:
        return most
    departures = [(cells == kind) - np.mean(cells == kind) for kind in kinds]
    effect = sum(
        np.sum(np.bincount(codes, each) ** 2) / len(cells) / np.mean(cells == kind)
        for kind, each in zip(kinds, departures, strict=True)
    )
    return float(np.clip(effect / (len(kinds) - 1) * clusters / (clusters - 1), 1, most))


def _name(value: Any) -> str | None:
    if is_missing(value):
        return None
    if isinstance(value, str):
        return fold(value) or None
    try:
        return f"{float(value):g}"
    except (TypeError, ValueError):
        raise JuryboxError(f"A verdict or label must be a boolean or a word, not {value!r}.") from None


def _passing(seen: list[str], passing: Any) -> set[str | None]:
    """Return the labels that count as a pass. The set is empty if there are two and neither is a known word."""
    if passing is not None:
        named = set(map(_name, passing if isinstance(passing, list | tuple | set) else [passing]))
        if len(seen) > 1 and named.isdisjoint(seen):
            raise JuryboxError(f"`passing` is none of the labels, which are: {', '.join(seen[:10])}.")
        return named
    known_pass, known_fail = _PASSING.intersection(seen), _FAILING.intersection(seen)
    others = set(seen) - known_pass - known_fail
    if not others:
        return set(_PASSING)
    if len(seen) > 2 or any(name[0].isdigit() for name in others):
        raise JuryboxError(
            f"Say which of {', '.join(seen[:10])} pass, with `passing=`. For ratings, give booleans: rating >= mark."
        )
    return set(known_pass or (others if known_fail else ()))
