"""Have the writer draft a prompt from some development cases, and refuse one that copies them."""

from collections.abc import Iterable, Iterator, Sequence

import regex

from jurybox.analysis.diagnose.causes import Diagnoser
from jurybox.analysis.diagnose.groups import cause_of
from jurybox.generate.background import Background
from jurybox.generate.requests import Entry, WriterRequest, field, render_prompt, tag
from jurybox.improving.application import Application
from jurybox.knowledge.index import Index
from jurybox.models.json_objects import Unreadable
from jurybox.models.structured import TEXT, object_of
from jurybox.records import Case, Label
from jurybox.results.rows import RubricRow
from jurybox.spec.rubrics import outcome_text
from jurybox.store.tunings import Candidate
from jurybox.text import fold, shorten
from jurybox.tuning.transcripts import transcript_around

LONGEST_PROMPT = 16_000
"""In characters. The writer must return a whole prompt in one reply."""
_LONGEST_INPUT, _LONGEST_ANSWER, _LONGEST_REMARK, _LONGEST_TRANSCRIPT = 1_000, 1_500, 600, 5_000
_MOST_NOTES = 12
_COPIED_WORDS, _SHORTEST_COPY = 8, 4
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_PLACEHOLDER = regex.compile(r"\{\{\s*[\w.]+\s*\}\}|\$?\{[A-Za-z_]\w*\}")


def draft_request(
    application: Application,
    prompt: str,
    examples: Sequence[Sequence[RubricRow]],
    notes: Sequence[Label],
    tried: Sequence[str],
    index: Index,
) -> WriterRequest:
    """The `examples` and the reviewers' `notes` must be on development cases."""
    # What a search service holds is not known, so nothing can be said to be missing from the knowledge.
    diagnoser = Diagnoser(Index([]) if index.service else index, any(rows[0].trial.context for rows in examples))
    parts = [
        *(tag("criteria", f"{each.name}: {each.criteria}") for each in application.rubrics),
        tag("prompt", prompt),
        *(_example(rows, diagnoser) for rows in examples),
        *(tag("note", _note(each, application.cases[each.key])) for each in notes[-_MOST_NOTES:]),
        *(tag("rejected", each) for each in tried),
    ]
    instructions = render_prompt("improving", background=Background(application.project.spec))
    return WriterRequest(instructions, "\n\n".join(parts), object_of(idea=TEXT, prompt=TEXT))


def read_draft(reply: Entry, name: str) -> Candidate:
    if not (prompt := field(reply, "prompt")):
        raise Unreadable('"prompt" must hold the whole of the new prompt.')
    return Candidate(name, f"{prompt}\n", idea=shorten(field(reply, "idea"), 300))


def why_refused(prompt: str, original: str, known: Iterable[str], cases: Iterable[Case]) -> str | None:
    """`known` are the prompts that have been tried. What the `original` has already is no copy."""
    if fold(prompt) in map(fold, known):
        return "It has been tried already."
    if len(prompt) > LONGEST_PROMPT:
        return f"It has over {LONGEST_PROMPT:,} characters."
    if changed := sorted(set(_PLACEHOLDER.findall(prompt)) ^ set(_PLACEHOLDER.findall(original))):
        return f"It adds or drops the placeholder {shorten(changed[0], 40)}."
    new, old = (f" {' '.join(_words(text))} " for text in (prompt, original))
    for case in cases:
        earlier = (turn["content"] for turn in case.history if turn["role"] == "user")
        for part, texts in (("input", [case.input, case.goal, *earlier]), ("reference", [case.reference])):
            if any(run in new and run not in old for text in texts for run in _runs(text or "")):
                return f"It copies a test case's {part}."
    return None


def _words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def _runs(text: str) -> Iterator[str]:
    """A text of a word or two, such as a class's name, belongs in a prompt."""
    words = _words(text)
    if len(words) >= _SHORTEST_COPY:
        starts = range(max(len(words) - _COPIED_WORDS, 0) + 1)
        yield from (f" {' '.join(words[start : start + _COPIED_WORDS])} " for start in starts)


def _example(rows: Sequence[RubricRow], diagnoser: Diagnoser) -> str:
    trial = rows[0].trial
    case, answer = trial.case, trial.answer
    parts = [tag("turn", shorten(turn["content"], _LONGEST_REMARK), role=turn["role"]) for turn in case.history[-2:]]
    parts.append(tag("input", shorten(case.goal or case.input, _LONGEST_INPUT)))
    parts += [tag("reference", shorten(case.reference, _LONGEST_REMARK))] if case.reference else []
    if answer is None:
        parts.append(tag("reason", f"The application gave no answer. {shorten(str(trial.failure), _LONGEST_REMARK)}"))
    elif answer.messages:
        turns = [turn for row in rows if (turn := row.wrong_turn)]
        parts.append(tag("answer", transcript_around(answer.messages, turns, _LONGEST_TRANSCRIPT)))
    else:
        parts.append(tag("answer", shorten(answer.output, _LONGEST_ANSWER)))
    for row in rows:
        if row.vote:
            reasons = (
                [each.reason for each in row.votes if row.rubric.score(each.value) < 1][:2]
                if row.vote.score < 1
                else []
            )
            if row.evidence and not row.vote.passes:
                reasons.append(f"The likely cause: {cause_of(row, diagnoser)}.")
            said = [
                f"{row.rubric.name}: {outcome_text(row.vote.outcome)}.",
                *(shorten(each, _LONGEST_REMARK) for each in reasons),
            ]
            parts.append(tag("reason", " ".join(said)))
    return "\n".join(["<example>", *parts, "</example>"])


def _note(label: Label, case: Case) -> str:
    asked, said = shorten(case.goal or case.input, 200), f"{label.rubric}: {outcome_text(label.value or '')}"
    return f"For an earlier answer to “{asked}”, a reviewer gave {said}. {shorten(label.note, _LONGEST_REMARK)}"
