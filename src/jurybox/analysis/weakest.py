"""Point at what most needs mending in a run. It only chooses among the summary's scores."""

from collections.abc import Callable
from dataclasses import dataclass

from jurybox.results.run_results import Results
from jurybox.results.schema import RubricScores, RunSummary, Score
from jurybox.spec.rubrics import Rubric

_SMALLEST_GROUP = 5


@dataclass(frozen=True)
class Weakest:
    rubric: Rubric
    score: Score
    group: tuple[str, str, Score] | None


def weakest(results: Results, summary: RunSummary, is_hidden: Callable[[str, str], bool]) -> Weakest | None:
    """The rubric that answers fail most often. `is_hidden` takes a tag and a value."""
    failing = [
        (_pass_rate(each.rubric, figures), each.rubric)
        for each in results.rubrics
        if (figures := summary.rubrics[each.rubric.name]).score.value not in (None, 1) and each.has_failures
    ]
    if not failing or results.run.holds_pairs:  # The side that loses a pair has not failed.
        return None
    _, rubric = min(failing, key=lambda each: each[0])
    figures = summary.rubrics[rubric.name]
    return Weakest(rubric, figures.score, lowest_group(rubric, figures, is_hidden))


def lowest_group(
    rubric: Rubric, figures: RubricScores, is_hidden: Callable[[str, str], bool]
) -> tuple[str, str, Score] | None:
    """The tag and value with the lowest score, if that is below the rubric's own."""
    overall = figures.score.value or 0
    groups = [
        (tag, value, score)
        for tag, slices in figures.tags.items()
        for value, score in slices.items()
        if score.value is not None
        and score.value < overall
        and score.answers - score.failed >= _SMALLEST_GROUP
        and not is_hidden(tag, value)
    ]
    return min(groups, key=lambda each: each[2].value or 0, default=None)


def _pass_rate(rubric: Rubric, figures: RubricScores) -> float:
    """For ordering only. A mean rating cannot be ranked against a pass rate, so the judges' passes stand in for it."""
    return figures.passed / figures.scored if rubric.scale and figures.scored else figures.score.value or 0
