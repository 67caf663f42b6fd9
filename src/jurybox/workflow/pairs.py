"""Judges' scores beside reviewers' labels, for the alignment report."""

from dataclasses import dataclass

from jurybox.workflow.results import Results, RubricResults
from jurybox.workflow.rows import Row


@dataclass(frozen=True)
class Pairs:
    """The rows of one rubric's random sample. Scores are from 0 to 1."""

    run: int
    rubric: str
    threshold: float
    labels: list[float | None]
    """None where reviewers tied, or could not judge."""
    scores: dict[str, list[float | None]]
    groups: list[str]
    examples: list[dict[str, str]]
    held_back: int
    """Labels that come after a gap in the sample."""
    labelled_before: int | None
    """The last earlier run whose sample has labels."""
    tuned: list[str]
    """Judges whose scores are left out on the rows that they were tuned on."""


def labelled_pairs(results: Results, rubric: str | None = None) -> list[Pairs]:
    run, pairs = results.run, []
    for each in [results.of(rubric)] if rubric else results.rubrics:
        votes = {position: each.review(position).measured for position in each.labelled.sample.measured}
        labels = {at: vote.score if vote and vote.passes is not None else None for at, vote in votes.items()}
        rows = [each.row(position, slot) for position, slot in results.slots(labels)]
        pairs.append(
            Pairs(
                run.number,
                each.rubric.name,
                each.rubric.score(each.rubric.lowest_pass) if each.rubric.scale else 0.5,
                list(labels.values()),
                {name: _fair_scores(each, name, rows) for name in each.tally.versions},
                [results.outline.entries[position].cluster for position in labels],
                [
                    {
                        "case": slot.case.id,
                        "input": slot.case.input,
                        "output": slot.answer.output if slot.answer else "",
                    }
                    for slot in (row.slot for row in rows)
                ],
                len(each.labelled.sample.held_back),
                next((past.tally.outline.run.number for past in each.earlier if past.sample.measured), None),
                [name for name, seen in each.tuned_on.items() if seen],
            )
        )
    return pairs


def _fair_scores(results: RubricResults, judge: str, rows: list[Row]) -> list[float | None]:
    entries, seen = results.tally.outline.entries, results.tuned_on[judge]
    return [None if entries[row.position].subject in seen else row.score_by(judge) for row in rows]
