"""What is said of a run as a whole."""

from typing import Any, get_args

from jurybox.conversations import Ending
from jurybox.errors import Cause
from jurybox.records import Failure
from jurybox.report.wording.numbers import dollars
from jurybox.results.schema import (
    AnswerCounts,
    FailedCalls,
    MatchScores,
    RubricScores,
    RunSummary,
    ToolCounts,
    UsageTotals,
)
from jurybox.store.rows.run_index import RunState
from jurybox.targets.simulation.user import USER_TITLE
from jurybox.text import TextTable, count, percent, titled


def can_resume(summary: RunSummary) -> bool:
    """No retry helps where the only gaps came with the cases, or are in a language that a judge does not read."""
    causes = {each.cause for each in summary.failures}
    others = (scores for each in summary.sets.values() for scores in each.rubrics.values())
    pending = any(each.pending for each in (*summary.rubrics.values(), *others))
    return not summary.complete and (
        pending or not causes or not causes <= {Cause.LANGUAGE, Cause.RECORDED, Cause.NO_SCORE}
    )


def run_heading(summary: RunSummary) -> str:
    return f"{summary.project}, run {summary.run}" + (f" ({summary.name})" if summary.name else "")


def run_status(state: RunState) -> str:
    """Such as "Not finished: 12 of 60 answers judged"."""
    if state.complete:
        return "Complete"
    judged = f"{state.judged:,} of {count(state.rows, 'answer')} judged"
    failed = f", {state.failed:,} with errors" if state.failed else ""
    return f"{'Not finished' if state.waiting else 'Ended'}: {judged}{failed}"


def answer_counts(figures: AnswerCounts, repeats: int) -> str:
    expected = figures.cases * repeats
    parts = [count(figures.cases, "case") + (f" × {repeats} repeats" if repeats > 1 else "")]
    parts.append(f"{figures.answered:,} answered")
    if figures.target_errors:
        parts.append(f"{figures.target_errors:,} got an error instead")
    if figures.simulator_errors:
        parts.append(f"{figures.simulator_errors:,} left unfinished by the simulated user")
    if waiting := expected - figures.answered - figures.target_errors - figures.simulator_errors:
        parts.append(f"{waiting:,} not yet asked")
    return ", ".join(parts)


def endings_line(figures: AnswerCounts) -> str:
    met, gave_up, unfinished = (figures.endings[each] for each in get_args(Ending))
    return (
        f"Of {count(met + gave_up + unfinished, 'simulated conversation')}, the user thought the goal met in {met:,}, "
        f"gave up in {gave_up:,} and ran out of turns in {unfinished:,}. That is how they ended, and not a score."
    )


def simulation_forecast(simulated: dict[str, Any]) -> str:
    messages = count(simulated["max_turns"], "message")
    return f"With {messages} from the user in every conversation, the simulated user's part is {usage_line(simulated)}."


def who_failed(failure: Failure | FailedCalls, application: str = "The target") -> str:
    """For a row that has no answer."""
    return USER_TITLE if failure.cause == Cause.SIMULATOR else application


def match_tables(scores: RubricScores) -> list[TextTable]:
    """What a rubric's match or checks found."""
    tables = [*(_reference_tables(scores.match) if scores.match else []), _tool_table(scores.tools or {})]
    return [each for each in tables if each.rows]


def _tool_table(tools: dict[str, ToolCounts]) -> TextTable:
    has_expected = any(each.expected or each.unexpected for each in tools.values())
    names = ["expected", "made", "missing", "wrong_arguments", "unexpected"] if has_expected else ["made"]
    names += ["forbidden"] if any(each.forbidden for each in tools.values()) else []
    rows = [[tool, *(f"{getattr(each, name):,}" for name in names)] for tool, each in tools.items()]
    return TextTable("Calls by tool", ["Tool", *(titled(name.replace("_", " ")) for name in names)], rows)


def _reference_tables(match: MatchScores) -> list[TextTable]:
    fields = [[name, percent(each.accuracy), f"{each.answers:,}"] for name, each in match.fields.items()]
    classes = [
        [
            name,
            "–" if each.precision is None else percent(each.precision),
            percent(each.recall),
            f"{each.answers:,}",
        ]
        for name, each in match.classes.items()
    ]
    confusion = [[name, *(f"{number:,}" for number in row.values())] for name, row in match.confusion.items()]
    return [
        TextTable("By field", ["Field", "Right", "Answers"], fields),
        TextTable("By class", ["Class", "Precision", "Recall", "Answers"], classes),
        TextTable("Confusion matrix", ["Reference ↓, answer →", *next(iter(match.confusion.values()), [])], confusion),
    ]


def cases_origin(summary: RunSummary, stated: str) -> str:
    generated, own = summary.generated, summary.cases - summary.generated
    source = (
        f"Their source, in the team's words: {stated.strip()}"
        if stated.strip()
        else "It has not said whether they are real."
    )
    if not own:
        return f"All {generated:,} were generated by a model. They are not real users' messages."
    if not generated:
        return f"The team supplied all {own:,}. {source}"
    return f"{generated:,} were generated by a model, and the team supplied {own:,}. {source}"


def failure_line(failure: FailedCalls) -> str:
    who = who_failed(failure) if failure.judge is None else f"Judge “{failure.judge}”"
    if failure.cause == Cause.SEARCH:
        return (
            f"{who} lacked the evidence for {count(failure.count, 'verdict')}. Case {failure.case}: {failure.message}"
        )
    times = count(failure.count, "time")
    cause = "" if failure.cause == Cause.SIMULATOR else f" ({failure.cause})"
    return f"{who} failed {times}{cause}. Case {failure.case}: {failure.message}"


def usage_line(used: UsageTotals | dict[str, Any]) -> str:
    usage = UsageTotals.model_validate(used)
    parts = [count(usage.calls, "model call")]
    if usage.calls:
        parts += [f"{usage.input_tokens:,} tokens in", f"{usage.output_tokens:,} out", dollars(usage.cost)]
    if usage.cached:
        parts.append(f"{count(usage.cached, 'verdict')} reused")
    return ", ".join(parts)
