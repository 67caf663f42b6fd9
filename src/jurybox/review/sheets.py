"""Sheets for reviewers to fill in: the random sample, and the disagreements."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jurybox.conversations import prompt_and_transcript, turn_text, turns_in
from jurybox.errors import JuryboxError
from jurybox.files.office.long_cells import LONGEST_CELL, in_parts, with_later_parts
from jurybox.files.tables import column_key
from jurybox.files.writing import Cell, write_table
from jurybox.knowledge.passages import Passage
from jurybox.remedies import Remedy
from jurybox.results.labels import awaits_search
from jurybox.results.rows import RubricRow
from jurybox.results.run_results import Results, RubricResults
from jurybox.review.origins import random_set
from jurybox.spec.rubrics import CANNOT_JUDGE, Rubric, outcome_text
from jurybox.store.rows.trials import Trial

CRITERIA, VERDICTS, EARLIER = "criteria for ", "verdicts for ", "earlier label for "
PAIR_SHOWN = ("first answer", "second answer")
WRONG_TURN = "first wrong turn"
_SHOWN = [
    "goal",
    "earlier turns",
    "input",
    "output",
    "transcript",
    "system prompt",
    "reference answer",
    "source passages",
    "passages for the question",
    "retrieved context",
]


_NOT_SEARCHED = (
    "The search for this answer's sources failed, or has not finished. Ask for a new sheet once the run has been "
    f"resumed, or write {CANNOT_JUDGE}."
)


def shown_column(name: str, rubrics: Iterable[str]) -> str:
    """A rubric may be named `goal`, say, and then its labels have that column."""
    return f"the {name}" if name in map(column_key, rubrics) else name


def turn_column(rubric: str) -> str:
    return f"{WRONG_TURN} for {rubric}"


def reviewer_instructions(rubric: Rubric) -> str:
    return f"{rubric.criteria.strip()}\nWrite: {rubric.allowed}, or {CANNOT_JUDGE}"


def write_sample(
    results: Results, path: Path, size: int, rubrics: Sequence[RubricResults], missing: bool, all_repeats: bool = False
) -> dict[str, Any]:
    """Write the first `size` cases in rank order. Verdicts are left out unless the project's review is assisted."""
    run_index, rubrics = results.run_index, [each for each in rubrics if not each.rubric.match]
    if not rubrics:
        raise JuryboxError("A rubric that is decided by a match or a check needs no labels.")
    order = results.labelled_runs.draw(results.run.number, size, equal=all_repeats and results.run.pins.repeats > 1)
    drawn = order.positions[:size]
    positions = [position for position in drawn if run_index.entries[position].answer]
    unanswered = len(drawn) - len(positions)
    positions = run_index.every_repeat(size) if all_repeats else positions
    if not positions:
        raise JuryboxError(
            f"The sample of run {results.run.number} has no answers.", Remedy.RESUME_RUN, results.run.number
        )
    if missing:
        waiting = dict.fromkeys([*positions, *(at for each in rubrics for at in each.labelled.sample.unlabelled)])
        positions = [at for at in waiting if any(not each.review(at).sampled for each in rubrics)]
    assisted = results.project.spec.review == "assisted"
    rows = [
        _sample_row(results, [each.row(at, trial) for each in rubrics], assisted)
        for at, trial in results.trials(positions)
    ]
    names = [each.rubric.name for each in rubrics]
    columns = ["run", "case", "repeat", *_shown_columns(results, rows)]
    for name in names:
        columns += [*_filled_columns([CRITERIA + name, VERDICTS + name, EARLIER + name], rows), name]
        columns += [turn_column(name)] * _has_transcripts(results, rows)
    if rows:
        choices = {
            each.rubric.name: [*each.rubric.as_shown.labels, CANNOT_JUDGE] for each in rubrics if each.rubric.labels
        }
        write_table(path, [*columns, "note", "reviewer"], rows, choices)
    results.project.labels.grow_sample(len(drawn))
    if all_repeats:
        sample_every_repeat(results, rubrics, size)
    unsearched = sum(any(awaits_search(run_index, each.rubric, at) for each in rubrics) for at in positions)
    counts = {"size": len(drawn), "rows": len(rows), "unanswered": unanswered, "unsearched": unsearched}
    return {
        "run": str(results.run.number),
        "file": str(path) if rows else None,
        **counts,
        "rubrics": names,
        "blind": not assisted,
    }


def sample_every_repeat(results: Results, rubrics: Sequence[RubricResults], size: int) -> None:
    """Add the later repeats of the sample's first `size` cases to these rubrics' samples.

    Those cases have equal chances, since the figures on consistency take no weights.
    """
    if results.run.pins.repeats > 1:
        results.labelled_runs.draw(results.run.number, equal=True)
        results.project.labels.add([], [random_set(each, results.run_index.every_repeat(size)) for each in rubrics])


def write_disagreements(results: Results, path: Path, rows: Iterable[RubricRow]) -> None:
    lines = [_disagreement_row(results, row) for row in rows]
    judges = dict.fromkeys(name for each in results.rubrics for name in each.verdict_table.versions)
    opinions = [f"{name} {part}" for name in judges for part in ("label", "turn", "mistake", "reason")]
    optional = [*_shown_columns(results, lines), *_filled_columns(["criteria", *opinions, "reviewers"], lines)]
    asked = ["human", *[WRONG_TURN] * _has_transcripts(results, lines), "note", "reviewer"]
    write_table(path, ["run", "set", "case", "repeat", "rubric", *optional, "verdict", *asked], lines)


def _sample_row(results: Results, rows: Sequence[RubricRow], assisted: bool) -> dict[str, Cell]:
    cells, pair = _shown(results, rows), rows[0].shown_pair
    written = pair.choice if pair else outcome_text
    if pair:
        del cells["output"]
        for column, text in zip(PAIR_SHOWN, (pair.first, pair.second), strict=True):
            cells |= in_parts(column, text) if turns_in(text) else {column: _cut_to_cell(text)}
    for row in rows:
        name, review = row.rubric.name, row.review
        cells[CRITERIA + name] = reviewer_instructions(row.rubric.as_shown)
        if assisted:
            # A reason for a pair names its sides.
            opinions = (
                f"{judge}: {written(each.value)}{_in_turn(each.turn)}. {'' if pair else each.reason}"
                for judge, each in row.verdicts.items()
            )
            cells[VERDICTS + name] = _cut_to_cell("\n".join(opinions))
        before = [each for each in review.outdated if each.origin == "sample" and each.blind]
        if before and not review.sampled:
            changed = "sources" if before[-1].rubric_version == row.rubric.version else "criteria"
            cells[EARLIER + name] = (
                f"{written(before[-1].value or 0)}, before the {changed} changed. Does it still hold?"
            )
    return cells


def _disagreement_row(results: Results, row: RubricRow) -> dict[str, Cell]:
    cells = _shown(results, [row])
    cells |= {"set": row.trial.set_name, "rubric": row.rubric.name, "criteria": reviewer_instructions(row.rubric)}
    for name, verdict in row.verdicts.items():
        cells |= {f"{name} label": verdict.value, f"{name} reason": _cut_to_cell(verdict.reason)}
        cells |= {f"{name} turn": verdict.turn, f"{name} mistake": verdict.mistake}
    reviewers = "\n".join(
        f"{each.reviewer}: {outcome_text(each.value or 0)}{_in_turn(each.turn)}" for each in row.review.latest
    )
    return {**cells, "reviewers": reviewers, "verdict": row.vote.outcome if row.vote else None}


def _shown(results: Results, rows: Sequence[RubricRow]) -> dict[str, Cell]:
    """Return all that a judge of these rubrics saw. The order of the passages gives no verdict away."""
    trial: Trial = rows[0].trial
    assert trial.answer
    passages = next((row.evidence.passages for row in rows if row.evidence), [])
    needs_context = any(row.rubric.reads_context or (row.rubric.checks_claims and not row.evidence) for row in rows)
    is_unsearched = any(awaits_search(results.run_index, row.rubric, row.position) for row in rows)
    prompt, transcript = prompt_and_transcript(trial.answer.messages)
    texts = [
        trial.case.goal or "",
        "\n".join(f"{turn['role']}: {turn_text(turn)}" for turn in trial.case.history),
        trial.case.input,
        "" if transcript else trial.answer.output,
        transcript,
        prompt,
        trial.case.reference or "",
        _NOT_SEARCHED if is_unsearched else _listed(passages),
        _listed([each for row in rows for each in row.question_passages]),
        "\n\n".join(trial.answer.context) if needs_context else "",
    ]
    cells: dict[str, Cell] = {"run": results.run.number, "case": trial.case.id, "repeat": trial.repeat}
    for name, text in zip(_SHOWN, texts, strict=True):
        # A label is about the whole conversation, so none of it is cut.
        column, is_whole = _column(results, name), name in ("transcript", "system prompt")
        cells |= in_parts(column, text) if is_whole else {column: _cut_to_cell(text)}
    return cells


def _column(results: Results, name: str) -> str:
    return shown_column(name, (each.rubric.name for each in results.rubrics))


def _shown_columns(results: Results, rows: Sequence[dict[str, Cell]]) -> list[str]:
    names = [_column(results, name) for name in _SHOWN]
    names[names.index("output") : names.index("output")] = PAIR_SHOWN
    filled = {name for row in rows for name, cell in row.items() if cell not in (None, "")}
    stands_for_output = {_column(results, "transcript"), *PAIR_SHOWN}
    kept = filled | {"input"} | ({"output"} if filled.isdisjoint(stands_for_output) else set())
    return with_later_parts((name for name in names if name in kept), filled)


def _has_transcripts(results: Results, rows: Sequence[dict[str, Cell]]) -> bool:
    return bool(_filled_columns([_column(results, "transcript")], rows))


def _in_turn(turn: int | None) -> str:
    return f", from turn {turn}" if turn else ""


def _listed(passages: Sequence[Passage]) -> str:
    return "\n\n".join(
        f"[{each.place if each.origin == 'knowledge' else 'Retrieved by the application'}]\n{each.text}"
        for each in dict.fromkeys(passages)
        if each.origin not in ("reference", "conversation")
    )


def _cut_to_cell(text: str) -> str:
    cut = f"{text[:LONGEST_CELL]}\n[Cut to fit a cell. The report has it whole.]"
    return text if len(text) <= LONGEST_CELL else cut


def _filled_columns(columns: Sequence[str], rows: Sequence[dict[str, Cell]]) -> list[str]:
    return [name for name in columns if any(row.get(name) not in (None, "") for row in rows)]
