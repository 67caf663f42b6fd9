"""What is said of improving the application's prompt, in the terminal and on its page."""

from collections.abc import Iterator

from jurybox.analysis.schema import BothRuns
from jurybox.improving.report import ImprovementReport
from jurybox.improving.schema import DraftResult, ImprovementBudget
from jurybox.report import wording
from jurybox.report.wording.change import movement
from jurybox.report.wording.numbers import with_unit
from jurybox.results.score import ENOUGH_LABELS
from jurybox.text import count, titled
from jurybox.tuning.splits import split_sizes

TARGET_CHANGED = "The application's other settings have changed since the final test, so its result may no longer hold."
_MUCH_LONGER = 1.25
_FEW_HELD_OUT = 50
_NO_COST = BothRuns(first=None, second=None)
"""What judging cost says nothing about a prompt."""


def budget_line(budget: ImprovementBudget) -> str:
    rounds = f"{count(budget.rounds, 'round')} and " * bool(budget.rounds)
    cost = f"That takes up to about {wording.usage_line(budget.usage)}."
    few = budget.cases["held_out"] < _FEW_HELD_OUT
    limit = f" With {count(budget.cases['held_out'], 'case')} for the final test, only a large gain can show." * few
    return f"The budget is {rounds}at most {count(budget.answers, 'answer')} from your application. {cost}{limit}"


def sizes_line(report: ImprovementReport) -> str:
    return f"Cases: {split_sizes(report.cycle)}."


def headline(report: ImprovementReport) -> str:
    change, rubric = report.change, report.rubric
    if change is None:
        return _without_result(report)
    if report.verdict == "worse":
        opening = f"Worse: the new prompt harms {' and '.join(report.fallen)}"
    elif report.verdict == "unclear":
        opening = "Unclear: the final test does not show that the new prompt is better"
    elif rubric.match:
        opening = "Better: the new prompt passes more often"
    elif change.corrected:
        opening = "Better: your reviewers prefer the new prompt"
    else:
        opening = "Not yet proven: the judges prefer the new prompt"
    return f"{opening}."


def change_line(report: ImprovementReport) -> str:
    """The line under the headline. It is empty until there is a result."""
    change, rubric = report.change, report.rubric
    if not change or change.difference is None:
        return ""
    by = f", going by {change.labels:,} labelled in both runs" if change.corrected else ", by the judges alone"
    cases = f"On {count(change.paired, 'case')} that the search never saw"
    moves = f"On this rubric, it fixed {count(len(change.fixed), 'case')} and broke {len(change.regressed):,}."
    return f"{cases}, {rubric.name} {movement(rubric, change)}{'' if rubric.match else by}. {moves}"


def _without_result(report: ImprovementReport) -> str:
    if report.has_no_winner:
        return f"Unclear: the search found no prompt that raises {report.rubric.name} and harms nothing else."
    if any(run.deleted for run in report.runs):
        return "A run of the final test has been deleted, so its result is gone."
    if report.runs:
        return "The final test has not finished."
    return "A new prompt is chosen, and waits for the final test." if report.winner else "The search has not finished."


def findings(report: ImprovementReport) -> Iterator[str]:
    """What the headline alone would hide."""
    if not (report.comparison and (change := report.change)):
        return
    if report.target_has_changed:
        yield TARGET_CHANGED
    if change.corrected and change.judged and report.judges_gained:
        theirs = with_unit(report.rubric, wording.difference(report.rubric, change.judged.difference)[1:])
        if report.only_judges_gained:
            seen = "see less of it" if change.verdict == "better" else "do not see it"
            yield (
                f"The judges saw a gain of {theirs}, and your reviewers {seen}. "
                "The search has learnt to please the judges, so test and tune them before you search again."
            )
        elif change.verdict != "better":
            yield f"The judges saw a gain of {theirs}, which the labels so far neither confirm nor rule out."
    before, after = report.lengths
    if before and after >= _MUCH_LONGER * before and not report.rubric.match:
        yield f"The new answers are {after / before:.1f} times as long, and judges often favour length."
    for name, each in report.changes.items():
        rubric, runs = report.comparison.pairs[name].rubric, report.comparison.summary
        if name != report.rubric.name or each.more_no_claims or each.unknown_because:
            yield f"{titled(name)}. {wording.change_headline(rubric, each, runs.first, runs.second)}"


def cost_lines(report: ImprovementReport) -> Iterator[str]:
    if report.winner:
        before, after = (len(each.prompt.strip()) for each in (report.cycle.plan.baseline, report.winner))
        yield f"The prompt had {before:,} characters, and now has {after:,}."
    if report.comparison:
        yield from wording.cost_lines(report.comparison.summary.model_copy(update={"cost": _NO_COST}))
    yield f"The search took {wording.usage_line(report.summary.usage)}."


def caveats(report: ImprovementReport) -> Iterator[str]:
    if errors := report.errors:
        yield f"During the search, a call failed for {count(len(errors), 'answer')}. The first: {errors[0]}"
    if report.change and report.change.unpaired:
        yield f"The range allows for {count(report.change.unpaired, 'case')} with a result in one run only."
    if report.cycle.is_tested:
        yield "The final test has used up its cases. To search again, add new ones."


def needs_labels(report: ImprovementReport) -> bool:
    """Whether labels on the two runs could still change the verdict from what the judges say."""
    change = report.change
    if not change or report.rubric.match or report.verdict == "worse" or report.cycle.all("adopted"):
        return False
    is_open = report.verdict == "unclear" and report.judges_gained and not report.only_judges_gained
    return not change.corrected or (is_open and change.labels < change.paired)


def is_proven(report: ImprovementReport) -> bool:
    return report.verdict == "better" and not needs_labels(report)


def labels_line(report: ImprovementReport) -> str:
    if report.change and report.change.corrected:
        return "To settle it, label the rest of both runs."
    return (
        "A search can learn to please its judges. To prove a gain, label the sample of both runs. "
        f"It takes at least {ENOUGH_LABELS} cases, and more to show a small gain."
    )


def draft_outcome(report: ImprovementReport, draft: DraftResult) -> str:
    if report.winner and draft.name == report.winner.name:
        return "Chosen."
    return draft.rejected or ("Another gained as much or more." if report.winner else "")
