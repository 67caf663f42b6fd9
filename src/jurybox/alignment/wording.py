"""A report's sentences and tables, as the terminal and the page both show them."""

from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from jurybox.alignment.ratings import Ratings
from jurybox.alignment.results import JudgeAlignment, JudgeComparison
from jurybox.stats.agreement import Metric
from jurybox.stats.bootstrap import FEWEST_CLUSTERS
from jurybox.text import TextTable, count, listed, percent, storable

_MEANINGS = {
    Metric.MAE: "Mean distance from the label; 0 is best",
    Metric.SPEARMAN: "Same order as the labels; 1 is best, 0 is chance",
    Metric.KENDALL: "Pairs in the right order; 1 is best, 0 is chance",
    Metric.KAPPA: "Same pass or fail; 1 is best, 0 is chance",
    Metric.BRIER: "Mean squared distance; 0 is best",
    Metric.AUC: "Passes outscore failures; 1 is best, 0.5 is chance",
}


def size(ratings: Ratings) -> str:
    rows = len(ratings.scores)
    return count(rows, "row") + (f" in {count(ratings.clusters, 'group')}" if ratings.clusters < rows else "")


def judge_headline(judge: JudgeAlignment) -> str:
    ratings = judge.ratings
    counts = ratings.confusion_at(ratings.threshold)
    # Agreement alone flatters a judge when nearly everything passes, so the failures are counted beside it.
    failing = counts.tn + counts.fp
    caught = f"It catches {counts.tn:,} of the {failing:,} that they fail." if failing else "They fail none."
    agreed = counts.tn + counts.tp
    share = percent(ratings.mean(ratings.agreement))
    if np.ptp(ratings.weights):
        share = f"about {share} of all answers"
        if counts.tn and counts.fp:
            fails = ratings.take(np.flatnonzero(ratings.labels < ratings.threshold))
            caught = f"{caught[:-1]} (about {percent(fails.mean(fails.agreement))} of all failures)."
    return f"The judge agrees with reviewers on pass or fail for {agreed:,} of {size(ratings)} ({share}). {caught}"


def no_findings(judge: JudgeAlignment) -> str:
    if judge.ratings.clusters < FEWEST_CLUSTERS:
        return f"It takes at least {FEWEST_CLUSTERS} independent rows or groups to tell a fault from chance."
    return (
        f"No bias, bunching, weak range or bad threshold is clear from {size(judge.ratings)}. "
        "The judge may still be noisy: see the metrics."
    )


def metrics_table(judge: JudgeAlignment) -> TextTable:
    bounded = any(not isnan(each.low) for each in judge.metrics.values())
    rows = [
        [each.metric, _number(each.value), *[_span(each.low, each.high)] * bounded, each.note or _MEANINGS[metric]]
        for metric, each in judge.metrics.items()
    ]
    return TextTable("Metrics", ["Metric", "Value", *["95% interval"] * bounded, "Meaning"], rows)


def confusion_table(judge: JudgeAlignment) -> TextTable:
    columns = ["Threshold", "Both fail (TN)", "Wrongly passed (FP)", "Wrongly failed (FN)", "Both pass (TP)"]
    counts = judge.frames["confusion_matrix"].itertuples(index=False)
    return TextTable("Confusion matrix", columns, [[f"{at:g}", *map(_number, rest)] for at, *rest in counts])


def ranges_table(judge: JudgeAlignment) -> TextTable:
    rows = []
    for name, size, *means, correlation in judge.frames["difficulty_breakdown"].iloc[:, 1:].itertuples(index=False):
        why = "no rows" if not size else "one row" if size == 1 else "no order: one side is constant"
        rows.append([name, *map(_number, [size, *means]), why if isnan(correlation) else _number(correlation)])
    return TextTable("By range of the label", ["Label in", "Rows", "MAE", "Mean score", "Mean label", "Spearman"], rows)


def bins_table(judge: JudgeAlignment) -> TextTable:
    found = judge.frames["calibration"].assign(labels=judge.frames["score_distribution"]["true_label_count"])
    rows = [
        [f"[{lower:.3g}, {upper:.3g}{']' if upper == 1 else ')'}", *map(_number, rest)]
        for _, lower, upper, *rest in found.itertuples(index=False)
    ]
    columns = ["Bin", "Scores in it", "Their mean", "Their labels' mean", "Labels in it"]
    return TextTable("Calibration and score distribution", columns, rows)


def misses_table(judge: JudgeAlignment, indexed: bool) -> TextTable:
    """`indexed` adds each row's index, which is only useful to a caller who passed lists from Python."""
    misses = judge.frames["worst_misses"]
    rows = [
        [*[str(index)] * indexed, *map(_number, (score, label, error)), *map(_text, example)]
        for index, score, label, error, *example in misses.itertuples(index=False)
        if error
    ]
    return TextTable(
        "Worst misses", [*["Index"] * indexed, "Score", "Label", "Error", *map(_text, misses.columns[4:])], rows
    )


def pair_title(pair: JudgeComparison) -> str:
    return f"{pair.names[1]} against {pair.names[0]}"


def pair_headline(pair: JudgeComparison) -> str:
    first, second = pair.names
    clear = {
        verdict: [each.metric for each in pair.differences.values() if each.verdict == verdict]
        for verdict in ("better", "worse")
    }
    said = ", but ".join(f"{verdict} on {listed(names)}" for verdict, names in clear.items() if names)
    rows = f"On the {size(pair.ratings[0])} that both scored"
    return f"{rows}, {second} is {said}." if said else f"{rows}, no metric clearly tells {second} from {first}."


def differences_table(pair: JudgeComparison) -> TextTable:
    rows = [
        [
            each.metric,
            *map(_number, (each.first, each.second)),
            _number(each.difference, "+"),
            _span(each.low, each.high, "+"),
            each.note or each.verdict,
        ]
        for each in pair.differences.values()
    ]
    return TextTable(
        "Paired differences", ["Metric", *pair.names, "Difference", f"{pair.level:.0%} interval", "The second is"], rows
    )


def _number(value: float, sign: str = "") -> str:
    return f"{value:,}" if isinstance(value, int) else "–" if isnan(value) else f"{value:{sign}z.3f}"


def _span(low: float, high: float, sign: str = "") -> str:
    return "–" if isnan(low) else f"{_number(low, sign)} to {_number(high, sign)}"


def _text(value: Any) -> str:
    return "" if pd.api.types.is_scalar(value) and pd.isna(value) else storable(str(value))
