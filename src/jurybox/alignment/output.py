"""Render an alignment report as plain text, or as a self-contained page."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from rich.cells import cell_len, set_cell_size

from jurybox.alignment import wording
from jurybox.alignment.results import AlignmentResult, JudgeAlignment, JudgeComparison
from jurybox.report.templating import render_report
from jurybox.text import TextTable, shorten

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_EXAMPLE_COLUMNS, _EXAMPLE_LENGTH = 4, 36


def alignment_text(results: Sequence[AlignmentResult], indexed: bool = False) -> str:
    lines = (line for result in results for line in _result_lines(result, indexed))
    return "\n".join(_CONTROL.sub("\ufffd", line).rstrip() for line in lines).strip()


def alignment_html(results: Sequence[AlignmentResult], indexed: bool = False) -> str:
    return "".join(render_report("alignment.html", results=results, indexed=indexed, say=wording, images=_images))


def _images(subject: JudgeAlignment | JudgeComparison) -> dict[str, str]:
    """Return the plots by description. They omit judges' names, which Matplotlib could read as formulas."""
    from jurybox.alignment import plots  # Matplotlib is slow to import, and the text needs none of it.

    drawn = {}
    if isinstance(subject, JudgeAlignment):
        judges = {"Judge": subject.ratings}
    else:
        judges = dict(zip(("First judge", "Second judge"), subject.ratings, strict=True))
        drawn["Each metric's gain, with its interval"] = partial(
            plots.draw_differences, differences=subject.differences
        )
    drawn["Calibration: the mean label for each bin of scores"] = partial(plots.draw_calibration, judges=judges)
    drawn["How many scores and labels fall in each bin"] = partial(plots.draw_distribution, judges=judges)
    return {description: plots.as_image(draw) for description, draw in drawn.items()}


def _result_lines(result: AlignmentResult, indexed: bool) -> Iterator[str]:
    yield from (result.title, *result.notes, "")
    for judge in result.judges:
        if judge.name:
            yield f"== {judge.name} =="
        yield from (wording.judge_headline(judge), "", "Findings")
        for each in judge.findings:
            yield from (f"  {each.finding}", f"    {each.evidence}")
        if not judge.findings:
            yield f"  {wording.no_findings(judge)}"
        for table in wording.metrics_table(judge), wording.confusion_table(judge), wording.ranges_table(judge):
            yield from table_lines(table)
        yield from table_lines(_clipped(wording.misses_table(judge, indexed), 3 + indexed + _EXAMPLE_COLUMNS))
        yield ""
    for pair in result.pairs:
        yield from (f"== {wording.pair_title(pair)} ==", wording.pair_headline(pair))
        yield from (*table_lines(wording.differences_table(pair)), "")


def _clipped(table: TextTable, columns: int) -> TextTable:
    head, *rows = ([shorten(cell, _EXAMPLE_LENGTH) for cell in row[:columns]] for row in [table.columns, *table.rows])
    return TextTable(table.title, head, rows)


def table_lines(table: TextTable) -> Iterator[str]:
    if table.rows:
        lines = [[_CONTROL.sub("\ufffd", cell) for cell in row] for row in [table.columns, *table.rows]]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        yield from ("", table.title)
        yield from ("  " + "  ".join(map(set_cell_size, line, widths)) for line in lines)
