"""Import a file of labels: all of them, or none."""

import getpass
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

from jurybox.errors import JuryboxError
from jurybox.pairs import FIRST, SECOND, TIE
from jurybox.project.project import Project
from jurybox.records import ContentKey, Label, Origin
from jurybox.remedies import Remedy
from jurybox.results.labels import new_label, retractions
from jurybox.results.run_results import Results, RubricResults, load_results
from jurybox.results.sample_order import USUAL_SIZE
from jurybox.review.label_files import LabelCell, LabelFile, checked_turn, read_label_file, read_outcome
from jurybox.review.origins import Origins, is_from_weighted_sample, of_random_set, of_sheet
from jurybox.review.row_matching import RowMatcher, is_copy
from jurybox.review.sheets import reviewer_instructions
from jurybox.spec.rubrics import CANNOT_JUDGE, Outcome
from jurybox.store.labels import RandomSet
from jurybox.store.runs import Run
from jurybox.text import as_number, count, fold

Declared = Literal["random", "picked"] | None
Columns = Mapping[str, str] | None
"""For each rubric, the column that holds its labels, where that is not named after it."""
_PROBLEMS_SHOWN = 20
_COUNTED = ("new", "changed", "unchanged", "sample", "picked", "unanswered", "blanks_skipped", "blanks_outside")


@dataclass(frozen=True)
class _MatchedCell:
    line: LabelCell
    position: int
    value: Outcome | None
    """None for a blank cell."""
    turn: int | None
    is_identified: bool
    """Whether the row holds the whole answer."""


@dataclass(frozen=True)
class _Batch:
    """A file's cells for one run and rubric."""

    results: Results
    rubric: RubricResults
    given: list[_MatchedCell]


def import_labels(
    project: Project,
    path: Path,
    run: str | None,
    reviewer: str | None,
    declared: Declared,
    sender: str | None = None,
    columns: Columns = None,
) -> dict[str, Any]:
    """Store all of the file's labels, or none. A row with no reviewer gets `reviewer`, or else `sender`."""
    file, batches = _read(project, path, run, columns)
    labels, random_sets, summary = _labels_in(project, path, file, batches, reviewer, declared, sender)
    sampled, in_sets = {each.run for each in labels if each.origin == "sample"}, {each.run for each in random_sets}
    for results in (batch.results for batch in batches if batch.results.run.number in sampled | in_sets):
        results.labelled_runs.draw(results.run.number, equal=results.run.number in in_sets)
    project.labels.add(labels, random_sets)
    return summary


def withdraw_labels(
    project: Project, path: Path, run: str | None, reviewer: str | None, columns: Columns = None
) -> dict[str, Any]:
    """Withdraw the reviewer's labels on the file's answers, and any declaration that its rows are random."""
    file, batches = _read(project, path, run, columns)
    reviewer, declared = _reviewer(file, reviewer), project.labels.load().random_sets
    labels, random_sets, answers = [], [], 0
    for batch in batches:
        rubric, entries = batch.rubric, batch.results.run_index.entries
        for each in batch.given:
            if each.value is not None:
                own = rubric.review(each.position).all_by(each.line.reviewer or reviewer)
                labels += retractions(own, entries[each.position].key)
                answers += bool(own)
        listed = {(entries[each.position].key, entries[each.position].repeat) for each in batch.given}
        random_sets += [
            replace(each, withdrawn=True)
            for each in declared
            if (each.run, each.rubric) == (batch.results.run.number, rubric.rubric.name) and listed >= set(each.members)
        ]
    if not labels:
        raise JuryboxError(f"{reviewer} has no label on the answers in {file.name}. For another's, give --reviewer.")
    project.labels.add(labels, random_sets)
    return {"file": str(path), "run": str(max(batch.results.run.number for batch in batches)), "withdrawn": answers}


def _reviewer(file: LabelFile, named: str | None, sender: str | None = None) -> str:
    """Return the reviewer for the rows that name none."""
    for line in file.lines if named else []:
        if line.value and line.reviewer and fold(line.reviewer) != fold(named or ""):
            raise JuryboxError(
                f"{file.name} names {line.reviewer} as a reviewer, but you named {named}.", Remedy.LEAVE_OUT_REVIEWER
            )
    return named or sender or getpass.getuser()


def preview_labels(project: Project, path: Path, run: Run) -> Results:
    """Return the results as they would be with the file's labels, without storing them."""
    labels, _, _ = _labels_in(project, path, *_read(project, path, str(run.number)), None, None)
    record = project.labels.load()
    return load_results(project, run, record=replace(record, labels=[*record.labels, *labels]))


def _labels_in(
    project: Project,
    path: Path,
    file: LabelFile,
    batches: Sequence[_Batch],
    reviewer: str | None,
    declared: Declared,
    sender: str | None = None,
) -> tuple[list[Label], list[RandomSet], dict[str, Any]]:
    if not any(each.value is not None for batch in batches for each in batch.given):
        raise JuryboxError(
            f"{file.name} has no labels: its rubrics' columns are blank. Fill them in, save, and try again."
        )
    if declared == "random" and file.disputed:
        raise JuryboxError(f"{file.name} lists disagreements, which are no random set. Leave out --random.")
    reviewer = _reviewer(file, reviewer, sender)
    file_is_blind = not (file.assisted or file.has_verdicts or declared == "picked")
    labels, random_sets, counts, verdicts_seen = [], [], Counter[str](), cache(project.labels.verdicts_shown)
    for batch in batches:
        rubric, entries = batch.rubric, batch.results.run_index.entries
        filled = [each for each in batch.given if each.value is not None and entries[each.position].answer]
        counts["unanswered"] += sum(each.value is not None for each in batch.given) - len(filled)
        origins = _origins(batch, filled, file, declared) if filled else Origins(set())
        random_sets += [origins.declared] if origins.declared else []
        counts.update(blanks_skipped=origins.blanks_skipped, blanks_outside=origins.blanks_outside)
        for each in filled:
            origin: Origin = "sample" if each.position in origins.sampled else "picked"
            by = each.line.reviewer or reviewer
            blind = file_is_blind and entries[each.position].content_key not in verdicts_seen(by, rubric.rubric.name)
            label = new_label(rubric.verdict_table, each.position, by, each.value, origin, blind, each.line.note)
            label = replace(label, in_order=origins.in_order, turn=each.turn)
            kind = _change_kind(label, each, rubric, file)
            stays_sampled = kind == "unchanged" and rubric.review(each.position).sampled
            counts.update([kind, "sample" if stays_sampled else origin])
            labels += [label] if kind != "unchanged" else []
    spellings: dict[str, str] = {}
    was_drawn = (is_from_weighted_sample(batch.results, (each.position for each in batch.given)) for batch in batches)
    summary = {
        "file": str(path),
        "run": str(max(batch.results.run.number for batch in batches)),
        **{name: counts[name] for name in _COUNTED},
        "declared": declared,
        "could_be_random": not (declared or file.has_verdicts or any(was_drawn)),
        "reviewers": list(dict.fromkeys(spellings.setdefault(fold(each.reviewer), each.reviewer) for each in labels)),
        "unread_columns": file.unknown_columns,
    }
    return labels, random_sets, summary


def check_may_overwrite(project: Project, path: Path) -> None:
    """Refuse to write over one of the project's inputs, or a sheet that somebody has filled in."""
    project.check_not_input(path)
    if not path.is_file() or path.suffix.lower() not in (".csv", ".xlsx"):
        return
    try:
        file, batches = _read(project, path, None)
    except JuryboxError as error:
        raise JuryboxError(
            f"{path} exists, and may hold labels that have not been read. Choose another name, or delete it."
        ) from error
    notes = {"", *(label.note for label in project.labels.load().labels)}
    if any(line.note not in notes for line in file.lines) or not all(
        _is_stored(each, batch.rubric, file) for batch in batches for each in batch.given
    ):
        raise JuryboxError(
            f"{path} holds labels or notes that would be lost. Choose another name, or read its labels first with: "
            f"jurybox label {path}"
        )


def _is_stored(given: _MatchedCell, results: RubricResults, file: LabelFile) -> bool:
    review, reviewer = results.review(given.position), fold(given.line.reviewer)
    own = [each for each in review.labels if reviewer in ("", fold(each.reviewer))]
    if given.line.turn and not file.has_verdicts and as_number(given.line.turn) not in [each.turn or 0 for each in own]:
        return False
    stored = [each.value for each in own]
    return given.value in (None, *stored) or (file.has_verdicts and not reviewer and given.value == review.outcome)


def _read(project: Project, path: Path, run: str | None, columns: Columns = None) -> tuple[LabelFile, list[_Batch]]:
    default = project.find_run(run)
    columns = {default.pins.spec.rubric(name).name: column for name, column in (columns or {}).items()}
    file = read_label_file(
        path,
        list(dict.fromkeys(each.name for spec in (default.pins.spec, project.spec) for each in spec.rubrics)),
        columns,
    )
    by_run: dict[str, list[LabelCell]] = defaultdict(list)
    for line in file.lines:
        number = as_number(line.run)
        by_run[f"{number:.0f}" if number is not None else line.run or str(default.number)].append(line)
    batches: list[_Batch] = []
    problems: dict[str, None] = {}
    for name, lines in by_run.items():
        if not any(line.value for line in lines):
            continue
        if run and name != str(default.number):
            raise JuryboxError(
                f"{file.name}, {lines[0].place} is from run {name}, not run {default.number}. "
                f"Give its labels to run {name}, or take a sample of run {default.number}."
            )
        try:
            results = load_results(project, project.find_run(name))
        except JuryboxError as error:
            problems |= {f"{line.place}: {error}": None for line in lines if line.value}
            continue
        matcher = RowMatcher(results, lines)
        cells: dict[str, list[_MatchedCell]] = defaultdict(list)
        first: dict[object, _MatchedCell] = {}
        for line in lines:
            try:
                rubric, given = _match_cell(results, matcher, line, file)
                earlier = first.setdefault((rubric, given.position, fold(line.reviewer), bool(line.value)), given)
                if earlier.value != given.value:
                    may_be_repeat = results.run.pins.repeats > 1 and not (line.repeat or given.is_identified)
                    raise JuryboxError(
                        f"{earlier.line.place.capitalize()} gives this answer another label. "
                        f"Keep one, or add a {'`repeat` or ' * may_be_repeat}`reviewer` column."
                    )
                cells[rubric] += [given] if earlier is given else []
            except JuryboxError as error:
                problems |= {f"{line.place}: {error}": None} if line.value else {}
        batches += [_Batch(results, results.of(rubric), given) for rubric, given in cells.items()]
    if not (run or problems):
        _refuse_if_run_in_doubt(project, file, [each for each in batches if each.results.run.number == default.number])
    if problems:
        more = [f"and {len(problems) - _PROBLEMS_SHOWN:,} more"] if len(problems) > _PROBLEMS_SHOWN else []
        listed = "\n  ".join([*list(problems)[:_PROBLEMS_SHOWN], *more])
        raise JuryboxError(
            f"{file.name} has {count(len(problems), 'problem')}, so no label was read from it.\n  {listed}"
        )
    return file, batches


def _refuse_if_run_in_doubt(project: Project, file: LabelFile, latest: Sequence[_Batch]) -> None:
    """A row with neither its run nor its output is taken only if every run has the same answer for it."""
    meant = {
        each.line: batch.results.run_index.entries[each.position].content_key
        for batch in latest
        for each in batch.given
        if each.value is not None and not (each.line.run or each.is_identified)
    }
    for run in sorted(project.runs.all(), key=lambda run: -run.number) if meant else []:
        if run.deleted:
            why = f"run {run.number}, which has been deleted, may have had"
        elif run.number != latest[0].results.run.number and _has_other_answers(load_results(project, run), meant):
            why = f"run {run.number} has"
        else:
            continue
        raise JuryboxError(
            f"{file.name} does not say which run was labelled, and {why} other answers to its cases than run "
            f"{latest[0].results.run.number}. Name the run with --run, or add a `run` column."
        )


def _has_other_answers(results: Results, meant: Mapping[LabelCell, ContentKey]) -> bool:
    matcher = RowMatcher(results, list(meant))
    for line, content in meant.items():
        with suppress(JuryboxError):  # The run does not have this row's case.
            entry = results.run_index.entries[matcher.position(line)]
            if entry.answer and entry.content_key != content:
                return True
    return False


def _match_cell(results: Results, matcher: RowMatcher, line: LabelCell, file: LabelFile) -> tuple[str, _MatchedCell]:
    rubric = results.of(line.rubric).rubric
    # A sheet that does not name a pair's sides is filled in by position, where `A` could mean the first answer.
    by_position = rubric.pairwise and any(line.pair)
    asked = rubric.as_shown if by_position else rubric
    if rubric.pairwise and not by_position and fold(line.value) in (FIRST, SECOND):
        raise JuryboxError(
            f"`{line.value}` needs the sheet's `first answer` and `second answer` columns. Keep them in."
        )
    if not is_copy(line.criteria, reviewer_instructions(asked)):
        raise JuryboxError(
            f"The criteria for {rubric.name} have changed since this sheet was written. Write a new sheet."
        )
    blank = not line.value or (file.has_verdicts and line.value == TIE and not rubric.label(TIE))
    position, value = matcher.position(line), None if blank else read_outcome(asked, line.value)
    if by_position and value:
        value = matcher.shown_pair(position).outcome(str(value))
    turn, is_export = None, file.has_verdicts and not file.disputed
    # A row of an export keeps its turn when somebody changes its label to one that passes.
    if value is not None and line.turn and not (is_export and value != CANNOT_JUDGE and rubric.passes(value)):
        written = as_number(fold(line.turn).removeprefix("turn"))
        turn = checked_turn(written or 0, matcher.answer(position), rubric, value)
    return rubric.name, _MatchedCell(line, position, value, turn, matcher.identifies(line, position))


def _origins(batch: _Batch, filled: Sequence[_MatchedCell], file: LabelFile, declared: Declared) -> Origins:
    listed, labelled = ({each.position for each in cells} for cells in (batch.given, filled))
    if declared == "random":
        if file.has_verdicts and any(batch.results.run_index.entries[at].answer for at in listed - labelled):
            raise JuryboxError(
                f"{file.name} shows the verdicts and is only partly labelled, so its labelled rows were chosen and "
                "are no random set. Leave out --random.",
                Remedy.LABEL_SAMPLE,
                USUAL_SIZE,
            )
        origins = of_random_set(batch.rubric, listed, labelled)
        if is_from_weighted_sample(batch.results, labelled if origins.blanks_outside else listed):
            raise JuryboxError(
                f"{file.name} has the rows of a weighted sample that Jurybox drew, or scattered rows of a sample. "
                "--random would count them as if every answer had had the same chance, and give a wrong score. "
                "Leave out --random: the labels then count wherever this run's own sample has those answers.",
                Remedy.LABEL_SAMPLE,
                USUAL_SIZE,
            )
        return origins
    if declared == "picked" or file.has_verdicts:
        return Origins(set())
    return of_sheet(batch.rubric, batch.results.sample_size, labelled)


def _change_kind(label: Label, given: _MatchedCell, results: RubricResults, file: LabelFile) -> str:
    review = results.review(given.position)
    repeats_export = file.has_verdicts and label.origin == "picked" and label.value == review.outcome
    is_turn_known = label.turn is None or label.turn in (each.turn for each in review.deciding)
    if repeats_export and is_turn_known and not (label.note or given.line.reviewer):
        return "unchanged"
    # A sample label is compared with sample labels only, so that importing a sheet again undoes no later override.
    own = [each for each in review.labels if fold(each.reviewer) == fold(label.reviewer)]
    if label.origin == "sample":
        own = [each for each in own if each.origin == "sample" and (each.blind or not label.blind)]
        own = [each for each in own if each.in_order or not label.in_order]
    if not own:
        return "new"
    adds_nothing = label.note in ("", own[-1].note) and label.turn in (None, own[-1].turn)
    return "unchanged" if own[-1].value == label.value and adds_nothing else "changed"
