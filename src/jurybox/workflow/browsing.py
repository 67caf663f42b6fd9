"""Find answers by their outcome, their tags and their words."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from jurybox.judges.jury import Vote
from jurybox.store.outlines import Outline, Outlines
from jurybox.store.records import Failure
from jurybox.workflow.disagreements import disputed
from jurybox.workflow.memo import remembered
from jurybox.workflow.results import Results, RubricResults
from jurybox.workflow.slices import slices
from jurybox.workflow.tally import Tally

Mask = NDArray[np.bool_]
View = Literal["all", "failed", "passed", "ties", "disagreements", "errors"]
_STATES = {"failed": 0, "passed": 1, "ties": 2}


@dataclass(frozen=True)
class Query:
    view: View = "all"
    rubric: str = ""
    words: str = ""
    set_name: str = ""
    tag: str = ""
    value: str = ""


@dataclass(frozen=True)
class Found:
    positions: list[int]
    withheld: int
    """Answers that were not searched, because being listed would give their verdicts away."""


def find_answers(results: Results, query: Query, veiled: dict[str, set[int]]) -> Found:
    """`veiled` has, for each rubric, the positions whose verdicts the reader must not learn."""
    outline = results.outline
    wanted = np.ones(len(outline.entries), bool)
    if query.set_name:
        wanted &= _mask(outline, outline.sets.get(query.set_name, []))
    if query.tag:
        wanted &= _mask(outline, slices(outline).get(query.tag, {}).get(query.value, []))
    for word in _searchable(query.words).split():
        wanted &= np.array([word in text for text in _texts(outline, results.project.outlines)], bool)
    if query.view == "all":
        return Found(np.flatnonzero(wanted).tolist(), 0)
    fitting, withheld = np.zeros_like(wanted), np.zeros_like(wanted)
    for each in results.chosen([query.rubric] if query.rubric else None):
        # That a call failed says nothing of a verdict.
        hidden = _mask(outline, [] if query.view == "errors" else list(veiled.get(each.rubric.name, ())))
        fitting |= _in_view(each, query.view) & ~hidden
        withheld |= hidden
    return Found(np.flatnonzero(wanted & fitting).tolist(), int((wanted & withheld & ~fitting).sum()))


def _in_view(results: RubricResults, view: View) -> Mask:
    if view == "errors":
        return _failed_calls(results.tally)
    if view == "disagreements":
        return _mask(results.tally.outline, disputed(results))
    states = _states(results.tally, tuple(results.voters)).copy()
    for position, review in results.labelled.reviews.items():
        if review.decision:
            states[position] = _state(review.decision)
    found: Mask = states == _STATES[view]
    return found


def _mask(outline: Outline, positions: Sequence[int]) -> Mask:
    mask = np.zeros(len(outline.entries), bool)
    mask[np.asarray(positions, np.intp)] = True
    return mask


def _state(vote: Vote | None) -> int:
    return -1 if vote is None else _STATES["ties"] if vote.passes is None else int(vote.passes)


@remembered
def _states(tally: Tally, voters: tuple[str, ...]) -> NDArray[np.int8]:
    return np.array(list(map(_state, tally.votes(voters))), np.int8)


@remembered
def _failed_calls(tally: Tally) -> Mask:
    rows = zip((entry.failure for entry in tally.outline.entries), *tally.results.values(), strict=True)
    return np.array([any(isinstance(each, Failure) for each in row) for row in rows], bool)


@remembered
def _texts(outline: Outline, outlines: Outlines) -> list[str]:
    """In memory, since SQLite ignores case in ASCII only."""
    inputs, outputs = {}, {}
    for run_case_id, repeat, question, output in outlines.texts(outline.run):
        inputs[run_case_id], outputs[run_case_id, repeat] = question, output
    return [
        _searchable(f"{each.key} {inputs[each.run_case_id]} {outputs.get((each.run_case_id, each.repeat)) or ''}")
        for each in outline.entries
    ]


def _searchable(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
