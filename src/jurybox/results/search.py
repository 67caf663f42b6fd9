"""Find answers by their outcome, their tags and their words."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from jurybox.caching import cached_on_owner
from jurybox.conversations import prompt_and_transcript
from jurybox.records import Failure
from jurybox.results.run_results import Results, RubricResults
from jurybox.results.slices import slices
from jurybox.results.verdict_table import VerdictTable
from jurybox.results.vote import Vote
from jurybox.store.rows.run_index import RunIndex
from jurybox.store.rows.run_indexes import RunIndexes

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
    case: str = ""


@dataclass(frozen=True)
class Found:
    positions: list[int]
    withheld: int
    """Answers that were not searched, because being listed would give their verdicts away."""


def find_answers(results: Results, query: Query, hidden_verdicts: Collection[int]) -> Found:
    """`hidden_verdicts` has the positions whose verdicts the reader must not learn."""
    run_index = results.run_index
    wanted = np.ones(len(run_index.entries), bool)
    if query.set_name:
        wanted &= _mask(run_index, run_index.sets.get(query.set_name, []))
    if query.tag:
        wanted &= _mask(run_index, slices(run_index).get(query.tag, {}).get(query.value, []))
    if query.case:
        wanted &= np.array([each.key == query.case for each in run_index.entries], bool)
    for word in _searchable(query.words).split():
        wanted &= np.array([word in text for text in _texts(run_index, results.project.run_indexes)], bool)
    waiting = sorted(hidden_verdicts) if query.tag else []
    # A conversation's tag may be its outcome, as `reward` is.
    telling = [at for at, trial in results.trials(waiting) if trial.answer and trial.answer.messages]
    wanted &= ~_mask(run_index, telling)
    if query.view == "all":
        return Found(np.flatnonzero(wanted).tolist(), len(telling))
    fitting, withheld = np.zeros_like(wanted), np.zeros_like(wanted)
    for each in results.chosen([query.rubric] if query.rubric else None):
        # That a call failed says nothing of a verdict.
        hidden = _mask(run_index, [] if query.view == "errors" else list(hidden_verdicts))
        fitting |= _in_view(each, query.view) & ~hidden
        withheld |= hidden
    return Found(np.flatnonzero(wanted & fitting).tolist(), int((wanted & withheld & ~fitting).sum()) + len(telling))


def _in_view(results: RubricResults, view: View) -> Mask:
    if view == "errors":
        return _failed_calls(results.verdict_table)
    if view == "disagreements":
        return _mask(results.verdict_table.run_index, disputed(results))
    states = _states(results.verdict_table, tuple(results.voters)).copy()
    for position, review in results.labelled.reviews.items():
        if review.decision:
            states[position] = _state(review.decision)
    found: Mask = states == _STATES[view]
    return found


def _mask(run_index: RunIndex, positions: Sequence[int]) -> Mask:
    mask = np.zeros(len(run_index.entries), bool)
    mask[np.asarray(positions, np.intp)] = True
    return mask


def _state(vote: Vote | None) -> int:
    return -1 if vote is None else _STATES["ties"] if vote.passes is None else int(vote.passes)


@cached_on_owner
def _states(verdict_table: VerdictTable, voters: tuple[str, ...]) -> NDArray[np.int8]:
    return verdict_table.votes(voters).array(_state, np.int8)


@cached_on_owner
def _failed_calls(verdict_table: VerdictTable) -> Mask:
    rows = zip(
        (entry.failure for entry in verdict_table.run_index.entries), *verdict_table.results.values(), strict=True
    )
    return np.array([any(isinstance(each, Failure) for each in row) for row in rows], bool)


@cached_on_owner
def _texts(run_index: RunIndex, run_indexes: RunIndexes) -> list[str]:
    """In memory, since SQLite ignores case in ASCII only."""
    inputs, outputs = {}, {}
    for run_case_id, repeat, question, answer in run_indexes.texts(run_index.run):
        # A word of the system prompt would find every conversation.
        output = answer and (prompt_and_transcript(answer.messages)[1] or answer.output)
        inputs[run_case_id], outputs[run_case_id, repeat] = question, output
    return [
        _searchable(f"{each.key} {inputs[each.run_case_id]} {outputs.get((each.run_case_id, each.repeat)) or ''}")
        for each in run_index.entries
    ]


def _searchable(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def disputed(results: RubricResults) -> list[int]:
    """Positions. Those that nobody has labelled come first, and of them the ties."""
    verdict_table, reviews, passes = results.verdict_table, results.labelled.reviews, results.rubric.passes
    found = dict.fromkeys(verdict_table.split)
    for position, review in reviews.items():
        said = [each.value for each in verdict_table.summaries(position, list(verdict_table.versions))]
        if len(set(map(passes, [*said, *review.outcomes]))) > 1:
            found[position] = None
    votes = results.votes

    def order(position: int) -> tuple[bool, bool, int]:
        vote = votes[position]
        return bool(position in reviews and reviews[position].labels), not vote or vote.passes is not None, position

    return sorted(found, key=order)
