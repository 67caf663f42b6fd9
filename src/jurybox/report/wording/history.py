"""What is said of scores over time."""

from collections.abc import Sequence

from jurybox.analysis.history import Point
from jurybox.report.wording.change import change_text, change_word, compared_on
from jurybox.report.wording.numbers import likely_range, score_text, shown
from jurybox.report.wording.run import run_status
from jurybox.results.schema import Average, Change, Drift
from jurybox.spec.rubrics import Rubric
from jurybox.stats.nightly import Finding
from jurybox.text import count

_BREAKS = {
    "question": "The rubric's question or labels changed here.",
    "passing": "The labels that count as a pass changed here.",
    "judges": "The judges or their prompts changed here.",
    "cases": "The test cases changed here.",
}


def break_line(point: Point) -> str:
    whose = "judges' " if point.breaks == ["judges"] else ""
    what = " ".join(_BREAKS[each] for each in point.breaks)
    line = f"{what} The {whose}scores above this line do not measure the same thing as those below it."
    if point.breaks == ["cases"] and point.change and point.change.paired and not point.change.answers:
        line += " Go by “Since the run before”, which counts only the cases in both runs."
    return line


def refusals_clause(change: Change) -> str:
    return ", but more answers made no claims, as refusals do" if change.more_no_claims else ""


def history_table(points: Sequence[Point]) -> tuple[list[str], list[list[str]]]:
    """The titles and the rows, the latest first. A row of one cell is a line across the table."""
    is_match, has_average = points[-1].rubric.match, any(each.average for each in points)
    scores = ["Matches"] if is_match else ["Corrected", *["Four weeks"] * has_average, "The judges"]
    rows = []
    for point in reversed(points):
        state = ", before it was judged again" * point.replaced + f", {run_status(point.state).lower()}" * (
            not point.state.complete
        )
        average = point.average.score if point.average else None
        own = [point.judged] if is_match else [point.corrected, *[average] * has_average, point.judged]
        since = "–"
        if (change := point.change) and change.difference is not None:
            moved = "the same answers" if change.identical else change_text(point.rubric, change)
            since = f"{change_word(change)}: {moved} on {compared_on(change)}{refusals_clause(change)}"
        texts = [score_text(point.rubric, each) for each in own]
        rows.append([f"{point.run.number}{state}", f"{point.date:%Y-%m-%d}", *texts, since])
        rows += [[break_line(point)]] if point.breaks else []
    return ["Run", "Date", *scores, "Since the run before"], rows


def average_line(rubric: Rubric, average: Average) -> str:
    score, verb = average.score, "rate answers at" if rubric.scale else "pass"
    said = f"Over {count(average.weeks, 'week')} of the last four" if average.weeks < 4 else "Over the last four weeks"
    said += f", your reviewers would {verb} about {shown(rubric, score.value or 0)}, {likely_range(rubric, score)}"
    said += f" ({count(score.labels, 'label')} in {len(average.runs):,} runs)."
    if missing := average.weeks_without_labels:
        latest = "" if average.has_latest_week else ", the latest" + " among them" * (missing > 1)
        said += f" That leaves out {count(missing, 'week')} with no labels{latest}."
    return said


def drift_line(drift: Drift) -> str:
    did, theirs = ("passed", "passed") if drift.on_passes else ("caught", "failed")
    return (
        f"The judge {drift.judge} has drifted. It {did} {drift.agreed:,} of the {count(drift.labels, 'answer')} that "
        f"reviewers {theirs} lately, against {drift.agreed_before:,} of {drift.labels_before:,} before. "
        "Read its disagreements, and do not go by the judges' score alone."
    )


def nightly_line(rubric: Rubric, found: Finding) -> str:
    whose = "The score" if rubric.match else "The judges' score"
    latest = "this run's" if found.runs == 1 else f"the last {found.runs} runs'"
    levels = (
        f"{whose} is {shown(rubric, found.after.mean)} on {latest} {count(int(found.after.rows), 'answer')}, "
        f"against {shown(rubric, found.before.mean)} on the baseline's {int(found.before.rows):,}."
    )
    if found.is_drop:
        return f"{levels} That is a drop beyond chance."
    too_small = " That is within what chance gives a check that runs every night." * (
        found.after.mean < found.before.mean
    )
    return levels + too_small
