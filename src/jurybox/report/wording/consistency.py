"""What is said of repeats: how often a case passes every time, and which cases are unstable."""

from collections.abc import Iterator, Sequence

from jurybox.report.wording.numbers import percent_span
from jurybox.results.schema import RubricScores, Stability, UnstableCase
from jurybox.text import TextTable, count, percent

_TRIES_LISTED = (1, 2, 3, 4, 5, 10, 20, 50)


def consistency_lines(scores: RubricScores) -> list[str]:
    """The finding first, and then what it rests on. There is none unless some case has two outcomes."""
    known = [each for each in scores.consistency[1:] if each.all_pass is not None]
    if not (known and (stability := scores.stability)):
        return []
    last = known[-1]
    assert last.all_pass is not None and last.any_pass is not None
    tries = "both tries" if last.k == 2 else f"all {last.k} tries"
    share = percent(last.all_pass)
    if scores.match or stability.corrected:
        finding = f"About {share} of cases pass in {tries}"
    else:
        finding = f"The judges pass about {share} of cases in {tries} (uncorrected)"
    return [
        f"{finding}, {_between(last.all_pass_low, last.all_pass_high)}. "
        f"About {percent(last.any_pass)} pass at least once.",
        _unstable_line(stability),
        *_basis(scores, stability),
    ]


def consistency_table(scores: RubricScores) -> TextTable:
    rows = [
        [
            str(each.k),
            _cell(each.all_pass, each.all_pass_low, each.all_pass_high),
            _cell(each.any_pass, each.any_pass_low, each.any_pass_high),
        ]
        for each in scores.consistency
        if each.k in (*_TRIES_LISTED, len(scores.consistency)) or len(scores.consistency) <= 10
    ]
    return TextTable("Consistency", ["Tries (k)", "Pass every time (pass^k)", "Pass at least once (pass@k)"], rows)


def unstable_table(cases: Sequence[UnstableCase], most: int) -> TextTable:
    title = "Unstable cases" if len(cases) <= most else f"The {most} unstable cases that fail most often"
    rows = [[each.case, str(each.passed), str(each.failed)] for each in cases[:most]]
    return TextTable(title, ["Case", "Tries passed", "Tries failed"], rows)


def _unstable_line(stability: Stability) -> str:
    number, cases = len(stability.unstable), count(stability.cases, "case")
    if not number:
        return f"Of {cases}, none passed in one try and failed in another."
    share = f"{percent(stability.unstable_share)}, {_between(stability.unstable_low, stability.unstable_high)}"
    verb = "is" if number == 1 else "are"
    return f"{number:,} of {cases} {verb} unstable, passing in some tries and failing in others. That is {share}."


def _basis(scores: RubricScores, stability: Stability) -> Iterator[str]:
    if stability.corrected:
        yield f"This comes from your reviewers' labels on every repeat of {count(stability.cases, 'case')}."
    elif not scores.match:
        yield (
            "A judge's mistakes add up over the tries, so these figures can be far out. For your reviewers' "
            "figures, have them label every repeat of the sample."
        )
    if stability.undecided:
        tries = "1 try" if stability.undecided == 1 else f"{stability.undecided:,} tries"
        why = "that had no answer or could not be judged" if stability.corrected else "with no verdict"
        yield f"Left out: {tries} {why}. The ranges allow for a pass or a fail there."
    if stability.ties:
        yield f"Counted as half a pass: {count(stability.ties, 'tie')}. The ranges allow for a pass or a fail there."


def _between(low: float | None, high: float | None) -> str:
    return f"probably between {percent(low or 0)} and {percent(high or 0)}"


def _cell(value: float | None, low: float | None, high: float | None) -> str:
    return "–" if value is None else f"{percent(value)} ({percent_span(low or 0, high or 0)})"
