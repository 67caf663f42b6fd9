"""The answers on which judges differ from each other, or from a reviewer."""

from collections.abc import Iterator, Sequence
from typing import Any

from jurybox.workflow.results import Results, RubricResults
from jurybox.workflow.reviews import outcomes_of
from jurybox.workflow.rows import Row


def disputed(results: RubricResults) -> list[int]:
    """Positions. Those that nobody has labelled come first, and of them the ties."""
    tally, reviews, passes = results.tally, results.labelled.reviews, results.rubric.passes
    found = dict.fromkeys(tally.split)
    for position, review in reviews.items():
        said = [each.value for each in tally.briefs(position, list(tally.versions))]
        if len(set(map(passes, [*said, *review.outcomes]))) > 1:
            found[position] = None
    votes = results.votes

    def order(position: int) -> tuple[bool, bool, int]:
        vote = votes[position]
        return bool(position in reviews and reviews[position].labels), not vote or vote.passes is not None, position

    return sorted(found, key=order)


def unsettled(results: RubricResults) -> list[int]:
    """The positions where reviewers' sample labels differ, and no override has decided the answer."""
    passes = results.rubric.passes
    return sorted(
        position
        for position, review in results.labelled.reviews.items()
        if len(set(map(passes, outcomes_of(review.sampled)))) > 1
        and not any(each.origin == "picked" for each in review.latest)
    )


def disputed_rows(results: Results, rubrics: Sequence[RubricResults]) -> Iterator[Row]:
    return (each.row(position, slot) for each in rubrics for position, slot in results.slots(disputed(each)))


def describe(row: Row) -> dict[str, Any]:
    slot = row.slot
    return {
        "case": slot.case.id,
        "repeat": slot.repeat,
        "set": slot.set_name,
        "input": slot.case.input,
        "output": slot.answer and slot.answer.output,
        "rubric": row.rubric.name,
        "verdict": row.vote and row.vote.outcome,
        "human": row.review.outcome,
        "judges": {name: {"label": each.value, "reason": each.reason} for name, each in row.verdicts.items()},
        "reviewers": {each.reviewer: {"label": each.value, "note": each.note} for each in row.review.latest},
    }
