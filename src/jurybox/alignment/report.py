"""`jurybox.AlignmentReport`: TruLens's class of that name, with intervals, findings and comparisons."""

from collections.abc import Iterable
from dataclasses import astuple, fields
from typing import TYPE_CHECKING, Any

import pandas as pd

from jurybox.alignment import arguments, frames, metrics, output, ratings
from jurybox.alignment.findings import JudgeFault, find_faults
from jurybox.alignment.results import AlignmentResult, JudgeAlignment
from jurybox.errors import JuryboxError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class AlignmentReport:
    """How closely a judge's scores follow reviewers' labels.

    Args:
        predicted_scores: The judge's score for each row, in [0, 1].
        true_labels: The reviewers' score for each row, in [0, 1] and in the same order.
        examples: A DataFrame, or a mapping or text for each row, to show beside the worst misses.
        threshold: The lowest passing score and label, for kappa and AUC.
        thresholds: One for each row of the confusion matrix. By default, `threshold` alone.
        n_bins: The number of bins for calibration and the score distribution.
        top_n: The number of worst misses.
        groups: A name for each row. Rows that share one, such as summaries of an article, are not independent.

    Raises:
        JuryboxError: A value is missing or outside [0, 1], or the lengths differ. It is a `ValueError`.
    """

    def __init__(
        self,
        predicted_scores: Any,
        true_labels: Any,
        examples: Any = None,
        threshold: float = 0.5,
        thresholds: Iterable[float] | None = None,
        n_bins: int = 10,
        top_n: int = 10,
        *,
        groups: Any = None,
    ) -> None:
        self.predicted_scores = arguments.checked_scores(predicted_scores)
        self.true_labels = arguments.checked_values(true_labels, "true_labels")
        rows = len(self.predicted_scores)
        arguments.check_length(self.true_labels, "true_labels", rows)
        self.examples = arguments.checked_examples(examples, rows)
        self.threshold = arguments.checked_threshold(threshold)
        self.thresholds = [self.threshold] if thresholds is None else arguments.checked_thresholds(thresholds)
        self.n_bins = arguments.checked_whole(n_bins, "n_bins", 1)
        self.top_n = arguments.checked_whole(top_n, "top_n", 0)
        self._codes = arguments.checked_groups(groups, rows)

    def to_dataframe(self) -> dict[str, pd.DataFrame]:
        """The report's six frames.

        They are `summary`, `confusion_matrix`, `calibration`, `score_distribution`, `worst_misses` and
        `difficulty_breakdown`. An undefined value is NaN.
        """
        return frames.all_frames(self._ratings)

    def print_summary(self, *, intervals: bool = False) -> str:
        """Print the report as text, and return that text."""
        text = output.alignment_text([self._result(intervals)], indexed=True)
        print(text)
        return text

    def to_html(self, *, intervals: bool = False) -> str:
        """The report as one page, with its figures inside."""
        return output.alignment_html([self._result(intervals)], indexed=True)

    def plot(self) -> "dict[str, Figure]":
        """The figures `calibration` and `score_distribution`. They belong to pyplot, so `plt.show()` shows them."""
        from matplotlib import pyplot

        from jurybox.alignment.plots import SIZE, draw_calibration, draw_distribution

        figures = {}
        for name, draw in ("calibration", draw_calibration), ("score_distribution", draw_distribution):
            figures[name], axes = pyplot.subplots(figsize=SIZE, layout="constrained")
            draw(axes, {"Judge": self._ratings})
        return figures

    def intervals(self, *, seed: int = 0) -> pd.DataFrame:
        """The summary with 95% intervals: `metric`, `value`, `low`, `high`, and a `note` on why any is NaN."""
        found = metrics.metric_values(self._ratings, intervals=True, seed=arguments.checked_whole(seed, "seed", 0))
        return _frame(metrics.MetricValue, found.values())

    def findings(self) -> pd.DataFrame:
        """The faults that the evidence supports: `kind`, the `finding` in words, and its `evidence`."""
        return _frame(JudgeFault, find_faults(self._ratings))

    def compare(self, other: "AlignmentReport", *, seed: int = 0) -> pd.DataFrame:
        """Another judge of the same rows, less this one, with paired 95% intervals.

        The columns are `metric`, `first`, `second`, `difference`, `low`, `high`, `note`, and the `verdict` on the
        other judge: `better`, `worse` or `unclear`.
        """
        if not isinstance(other, AlignmentReport):
            raise JuryboxError("Compare with another report: report.compare(AlignmentReport(other_scores, labels))")
        found = metrics.metric_differences(self._ratings, other._ratings, arguments.checked_whole(seed, "seed", 0))
        return _frame(metrics.Difference, found.values())

    @property
    def _ratings(self) -> ratings.Ratings:
        return ratings.Ratings(
            scores=self.predicted_scores,
            labels=self.true_labels,
            codes=self._codes,
            threshold=self.threshold,
            thresholds=self.thresholds,
            examples=self.examples,
            bins=self.n_bins,
            worst=self.top_n,
        )

    def _result(self, intervals: bool) -> AlignmentResult:
        notes = [f"A score or label passes at {self.threshold:g} or more."]
        if not intervals:
            notes.append("To see how sure each metric is, pass intervals=True.")
        return AlignmentResult(
            "Alignment report", self.threshold, [JudgeAlignment("", self._ratings, intervals=intervals)], notes=notes
        )


def _frame(kind: Any, records: Iterable[Any]) -> pd.DataFrame:
    return pd.DataFrame(map(astuple, records), columns=[field.name for field in fields(kind)])
