"""What is said of a change between two runs, in the same words wherever it is shown."""

from collections.abc import Iterator

from jurybox.analysis.compare import run_title
from jurybox.analysis.schema import ComparisonSummary, RubricComparison
from jurybox.report.wording.numbers import NOTICEABLE_SECONDS, difference, dollars, seconds, shown, with_unit
from jurybox.results.schema import Change
from jurybox.spec.rubrics import Rubric
from jurybox.text import count, percent, titled

_OBSTACLES = {
    "no jury": "no judge has a vote. Label the sample of both runs",
    "other judges": "they were scored by different judges or checks",
    "failed rows": "no case has a verdict in both",
}


def change_word(change: Change) -> str:
    """The verdict, told apart from the two cases in which it is `unclear` for a plain reason."""
    return "Not compared" if change.unknown_because else "No change" if change.identical else change.verdict.title()


def change_headline(rubric: Rubric, change: Change, first: str, second: str) -> str:
    """`first` and `second` are the runs' numbers, or the files' names."""
    clause = change_clause(rubric, change, first, second)
    return titled(clause) if change.unknown_because else f"{change_word(change)}: {clause}"


def change_clause(rubric: Rubric, change: Change, first: str, second: str) -> str:
    moved, cases = movement(rubric, change), compared_on(change)
    if change.unknown_because:
        return f"these runs cannot be compared, since {_OBSTACLES[change.unknown_because]}."
    if change.identical:
        return f"both runs gave the same answers to {count(change.paired, 'case')}."
    if empty := change.more_no_claims:
        rise = f"{percent(empty.before)} to {percent(empty.after)}"
        return f"the score {moved}, but answers with no claims rose from {rise}."
    doubt = " The true change could be up or down." if change.verdict == "unclear" else ""
    if change.corrected:
        labelled = "labels in the two runs" if change.answers else "cases labelled in both"
        return f"your reviewers' score {moved}, going by {change.labels:,} {labelled}.{doubt}"
    if rubric.match:
        return f"on {cases}, the score {moved}.{doubt}"
    if doubt:
        return f"on {cases}, the judges' score {moved}.{doubt}"
    winner = second if change.verdict == "better" else first
    return f"the judges prefer {run_title(winner)}. On {cases}, their score {moved}."


def compared_on(change: Change) -> str:
    rows = f"{count(change.paired, 'case')} in both runs"
    if change.answers:
        before, after = change.answers
        rows = f"{count(after, 'answer')} in each run" if before == after else f"{before:,} and {after:,} answers"
    return rows + ", corrected by labels" * change.corrected


def movement(rubric: Rubric, change: Change) -> str:
    """Such as "rose by 5 points (on inputs like these, probably between +1 and +9)"."""
    value, low, high = (difference(rubric, each or 0) for each in (change.difference, change.low, change.high))
    size = with_unit(rubric, value[1:])
    way = f"{'rose' if value[0] == '+' else 'fell'} by {size}" if float(value) else "did not move"
    return f"{way} (on inputs like these, probably between {low} and {high})"


def change_text(rubric: Rubric, change: Change) -> str:
    """Such as "+5 points (+1 to +9)"."""
    if change.difference is None or change.low is None or change.high is None:
        return "–"
    value, low, high = (difference(rubric, each) for each in (change.difference, change.low, change.high))
    return f"{with_unit(rubric, value)} ({low} to {high})"


def gate_line(change: Change) -> str:
    """Why the gate fails a change that is not called worse. Otherwise it is empty."""
    if not change.fails_gate or change.verdict == "worse":
        return ""
    why = (
        "refusing to answer makes no false claim, so the score hides it"
        if change.more_no_claims
        else "of the cases judged in both runs, more fell than chance explains"
    )
    return f"Do not release it yet. The automatic check is stricter on purpose, and fails this: {why}."


def change_details(rubric: Rubric, change: RubricComparison) -> Iterator[str]:
    """Every line under the headline, for where nothing can be folded away."""
    if line := change_levels(rubric, change):
        yield line
    yield from change_findings(rubric, change)
    yield from change_caveats(rubric, change)


def change_levels(rubric: Rubric, change: Change) -> str:
    """The one line under the headline. It is empty if the judges compared no case."""
    if not (judged := change.judged):
        return ""
    whose = "The score" if rubric.match else "The judges' uncorrected score"
    return f"{whose} went from {_levels(rubric, judged.before, judged.after)}."


def change_caveats(rubric: Rubric, change: Change) -> Iterator[str]:
    """The answer to "How sure is this?"."""
    if change.low is not None and change.high is not None and change.low <= 0 <= change.high and not change.identical:
        drop, gain = (difference(rubric, each)[1:] for each in (change.low, change.high))
        yield f"A drop of up to {with_unit(rubric, drop)}, or a gain of up to {gain}, could have been missed."
    if change.unpaired:
        yield f"The range allows for {count(change.unpaired, 'case')} with a result in one run only."
    if change.judged and not (change.corrected or rubric.match or change.identical):
        yield "Judges can prefer the worse of two applications. To be sure, label the sample of both runs."


def _levels(rubric: Rubric, before: float | None, after: float | None) -> str:
    return f"{shown(rubric, before or 0)} to {shown(rubric, after or 0)}"


def change_findings(rubric: Rubric, change: RubricComparison) -> Iterator[str]:
    """What the headline alone would hide, and so is never folded away."""
    if stricter := gate_line(change):
        yield stricter
    if (saved := change.prompted) and saved.paired:
        yield (
            f"Of the {count(saved.paired, 'saved failure')} that prompted the change, {len(saved.fixed):,} "
            "now pass. Some would have by chance, so they prove little."
        )
        if (rest := change.rest) and rest.paired:
            moves = f"{len(rest.regressed):,} regressed, and {len(rest.fixed):,} were fixed"
            levels = _levels(rubric, rest.before, rest.after)
            yield f"The other {count(rest.paired, 'case')} went from {levels}: {moves}."
    for name, each in change.sets.items():
        moves = f" {len(each.fixed):,} fixed, {len(each.regressed):,} regressed." if each.paired else ""
        yield f"Set {name}, scored apart: {each.passed:,} of {count(each.answers, 'answer')} pass.{moves}"
    for tag, values in change.tags.items():
        for value, part in values.items():
            if part.verdict != "unclear":
                moved = f"{with_unit(rubric, difference(rubric, part.difference))} on {count(part.paired, 'case')}"
                whose = "" if rubric.match else ", by the judges' uncorrected score"
                yield f"Clearly {part.verdict} where {tag} is {value}{whose}: {moved}."


def cost_lines(summary: ComparisonSummary) -> Iterator[str]:
    latency, own, whole = summary.median_latency, summary.target_cost, summary.cost
    before, after = latency.first, latency.second
    if before is not None and after is not None and max(before, after) >= NOTICEABLE_SECONDS:
        yield f"The median answer took {seconds(before)}, and now {seconds(after)}."
    if None not in (own.first, own.second):
        yield f"The application's calls cost {dollars(own.first)}, and now {dollars(own.second)}."
    if None not in (whole.first, whole.second) and (whole.first or whole.second):
        yield f"The runs cost {dollars(whole.first)} and {dollars(whole.second)} in all. Reused verdicts are free."
