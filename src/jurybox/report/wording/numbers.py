"""Scores, changes and costs as their reader thinks of them."""

from jurybox.results.schema import Score
from jurybox.spec.rubrics import Rubric
from jurybox.text import percent

NOTICEABLE_SECONDS = 0.1
"""Differences between shorter times are noise."""


def shown(rubric: Rubric, score: float) -> str:
    """A score as its reader thinks of it: a percentage, or a rating on the rubric's scale."""
    if rubric.scale is None:
        return percent(score)
    low, high = rubric.scale
    return f"{low + score * (high - low):.{2 if high - low < 5 else 1}f}"


def difference(rubric: Rubric, change: float) -> str:
    """In percentage points, or in points of the rubric's scale."""
    if rubric.scale is None:
        return f"{100 * change:+z.{1 if abs(change) < 0.01 else 0}f}"
    return f"{change * (rubric.scale[1] - rubric.scale[0]):+z.2f}"


def cost_text(rubric: Rubric, share: float) -> str:
    """What some failures take from the score."""
    return with_unit(rubric, difference(rubric, share)[1:])


def margin_text(rubric: Rubric, margin: float) -> str:
    return f"±{margin * (rubric.scale[1] - rubric.scale[0]):.2g}" if rubric.scale else f"±{100 * margin:.3g} points"


def width_text(rubric: Rubric, width: float) -> str:
    """A range is seldom even around its score, so `±` would promise a lower end that it does not have."""
    return with_unit(rubric, f"{width * (rubric.scale[1] - rubric.scale[0] if rubric.scale else 100):.3g}")


def dollars(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    return f"${cost:,.2f}" if cost >= 0.1 or not cost else f"${max(cost, 0.0001):.4f}"


def seconds(time: float) -> str:
    if time < NOTICEABLE_SECONDS:
        return f"under {NOTICEABLE_SECONDS} s"
    return f"{time:,.{2 if time < 1 else 1}f} s"


def span(rubric: Rubric, score: Score) -> str:
    """A score's interval, such as 76-90%."""
    assert score.low is not None and score.high is not None
    if rubric.scale:
        return f"{shown(rubric, score.low)} to {shown(rubric, score.high)}"
    return percent_span(score.low, score.high)


def percent_span(low: float, high: float) -> str:
    return f"{percent(low).removesuffix('%')}-{percent(high)}"


def likely_range(rubric: Rubric, score: Score) -> str:
    """A score's interval, for a sentence."""
    assert score.low is not None and score.high is not None
    return f"probably between {shown(rubric, score.low)} and {shown(rubric, score.high)}"


def score_text(rubric: Rubric, score: Score | None) -> str:
    """For a table."""
    return "–" if score is None or score.value is None else f"{shown(rubric, score.value)} ({span(rubric, score)})"


def shown_score(rubric: Rubric, score: Score) -> str:
    """For a list in which corrected and uncorrected scores stand together."""
    return score_text(rubric, score) + (
        "" if rubric.match or score.corrected or score.value is None else ", uncorrected"
    )


def with_unit(rubric: Rubric, number: str) -> str:
    return number if rubric.scale else f"{number} point{'s' * (number.lstrip('+-') != '1')}"
