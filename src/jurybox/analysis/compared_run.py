"""One side of a comparison: a stored run, or a run that was exported as JSONL."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from jurybox.analysis.target import describe_target
from jurybox.errors import JuryboxError
from jurybox.files.decoding import MEGABYTE, read_text
from jurybox.pairs import TIE
from jurybox.project.project import Project, is_file
from jurybox.records import Answer, Case, VerdictSummary
from jurybox.results.exported_row import ExportedRow
from jurybox.results.labelled_run import sample_labels
from jurybox.results.rows import request_in
from jurybox.results.run_results import Results, RubricResults, load_results
from jurybox.results.score import SampleLabels
from jurybox.review.label_files import read_outcome
from jurybox.spec.rubrics import Outcome, Rubric
from jurybox.stats.categorical import Categorical
from jurybox.stats.reliability import Status
from jurybox.store.rows.run_index import Entry, RunIndex, Verdicts
from jurybox.store.runs import Pins, Run
from jurybox.text import digest

_LARGEST = 1_000 * MEGABYTE
_HOW = "Write one with `jurybox export FILE.jsonl`, or with `jurybox check --accept`."


@dataclass(frozen=True)
class ComparedRubric:
    """All that a comparison needs of one run on one rubric, besides the verdicts. Labels are by position."""

    version: str
    judges: dict[str, str] = field(default_factory=dict)
    """Each judge's version."""
    voters: list[str] = field(default_factory=list)
    statuses: dict[str, Status] = field(default_factory=dict)
    tuned: list[str] = field(default_factory=list)
    decided: dict[int, Outcome] = field(default_factory=dict)
    """What reviewers said of single answers, overrides included."""
    measured: dict[int, Outcome] = field(default_factory=dict)
    """The random sample's labels."""
    chances: dict[int, float] = field(default_factory=dict)
    """Each of those answers' chance of having been drawn."""
    untuned: dict[str, str] | None = None
    """For a stored run, the versions of its judges that were not tuned on those labels."""

    @property
    def predictors(self) -> dict[str, str]:
        """The judges' versions that may help to correct its score."""
        own = {name: version for name, version in self.judges.items() if name not in self.tuned}
        return own if self.untuned is None else self.untuned

    def labels(self, rubric: Rubric, run_index: RunIndex) -> SampleLabels:
        return sample_labels(rubric, self.measured, self.chances, len(run_index.entries))

    @classmethod
    def of(cls, results: RubricResults) -> "ComparedRubric":
        labelled = results.labelled
        return cls(
            results.rubric.version,
            results.verdict_table.versions,
            results.voters,
            {name: each.status for name, each in results.reliability.items()},
            labelled.tuned,
            {at: review.decision.outcome for at, review in labelled.reviews.items() if review.decision},
            labelled.measured,
            labelled.sample.chances,
            labelled.predictors.versions,
        )


class ComparedAnswer(NamedTuple):
    request: str
    answer: Answer | None
    wrong_turns: dict[str, int | None]
    """By rubric."""

    @property
    def is_conversation(self) -> bool:
        return bool(self.answer and self.answer.messages)

    def excerpt(self, rubric: str) -> str:
        """The output, or of a conversation the turn that went wrong, or else its last reply."""
        turn = self.wrong_turns.get(rubric)
        return "Last reply: " * (self.is_conversation and not turn) + (self.answer.excerpt(turn) if self.answer else "")

    def tools_beyond(self, other: "ComparedAnswer") -> list[str]:
        """The tools that it called more often than the other conversation. Their replies may be the same."""
        return list(self._tools() - other._tools()) if other.is_conversation else []

    def _tools(self) -> Counter[str]:
        turns = self.answer.messages if self.answer else []
        return Counter(call["function"]["name"] for turn in turns for call in turn.get("tool_calls", []))


@dataclass(frozen=True)
class ComparedRun:
    name: str
    """The run's number, or the file's name."""
    started: str
    run_index: RunIndex
    rubrics: dict[str, ComparedRubric]
    answer_at: Callable[[int], ComparedAnswer]
    target: str
    stored: Results | None = None
    lacks_sample: bool = False
    """The file has labels, but is too old to say which of them may correct a score."""

    @classmethod
    def of(cls, results: Results) -> "ComparedRun":
        def answer_at(position: int) -> ComparedAnswer:
            (rows,) = results.rows([position])
            return ComparedAnswer(
                rows[0].request, rows[0].trial.answer, {row.rubric.name: row.wrong_turn for row in rows}
            )

        run, rubrics = results.run, {each.rubric.name: ComparedRubric.of(each) for each in results.rubrics}
        started = run.created_at.isoformat(timespec="microseconds")
        return cls(
            str(run.number), started, results.run_index, rubrics, answer_at, describe_target(run).description, results
        )


def find_compared(project: Project, written: str, file: Path) -> ComparedRun:
    """`written` is a run's number or name, or else it names the `file`."""
    return (
        read_export(file, project)
        if is_file(written)
        else ComparedRun.of(load_results(project, project.find_run(written)))
    )


def with_trust_from(results: Results, exported: ComparedRun) -> tuple[Results, list[str]]:
    """Judges that no label here has tested take their status from the export, since CI starts with no labels.

    Also returns a note on each status that was taken.
    """
    known = {each.judges[name]: status for each in exported.rubrics.values() for name, status in each.statuses.items()}
    rubrics, notes = [], []
    for each in results.rubrics:
        reliability = dict(each.reliability)
        for name, version in each.verdict_table.versions.items():
            own, status = reliability[name], known.get(version, "unproven")
            if own.status == "unproven" != status and not own.labels:
                reliability[name] = replace(own, status=status)
                notes.append(f"{name} is {status} on {each.rubric.name}, as {exported.name} says.")
        rubrics.append(replace(each, reliability=reliability))
    return replace(results, rubrics=rubrics, cache={}), notes


def read_export(path: Path, project: Project) -> ComparedRun:
    if path.suffix.lower() != ".jsonl":
        raise JuryboxError(f"{path.name} is neither a run's number nor an exported .jsonl file. {_HOW}")
    if not path.is_file():
        raise JuryboxError(f"There is no {path}. {_HOW}")
    rows = []
    for number, line in enumerate(read_text(path, _LARGEST).split("\n"), start=1):
        try:
            rows += [ExportedRow.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            fault = error.errors()[0]
            what = f"{'.'.join(map(str, fault['loc']))} {fault['msg']}".strip()
            raise JuryboxError(f"{path.name}, line {number} is not a row of an export ({what}). {_HOW}") from None
    if len({(row.run, row.started) for row in rows}) != 1:
        raise JuryboxError(f"{path.name} must hold the rows of exactly one run. {_HOW}")
    return _exported_run(path.name, rows, project)


def _exported_run(name: str, rows: list[ExportedRow], project: Project) -> ComparedRun:
    repeats, known = max(row.repeat for row in rows), _known_rubrics(project)
    entries, firsts = list[Entry](), dict[tuple[str, str], int]()
    rubrics, answers = dict[str, ComparedRubric](), dict[int, ComparedAnswer]()
    said: dict[str, dict[int, VerdictSummary]] = defaultdict(dict)
    for row in rows:
        versions, rubric = row.versions, known.get((row.rubric, row.versions.rubric))
        if (row.set, row.case) not in firsts:
            firsts[row.set, row.case] = len(entries)
            entries += (
                Entry(0, row.set, row.case, n + 1, "", row.group, row.tags, versions.case) for n in range(repeats)
            )
        position = firsts[row.set, row.case] + row.repeat - 1
        entry, answer = entries[position], row.answer
        entry.answer, entry.tags, entry.latency = digest(answer.text) if answer else None, row.tags, row.latency
        request = request_in(Case(row.case, row.input, goal=row.goal), answer)
        answers.setdefault(position, ComparedAnswer(request, answer, {})).wrong_turns[row.rubric] = row.wrong_turn
        compared = rubrics.setdefault(
            row.rubric, ComparedRubric(versions.rubric, versions.judges, versions.jury, versions.status, versions.tuned)
        )
        for labels, outcome in ((compared.decided, row.human), (compared.measured, row.sample_label)):
            if outcome is not None:
                labels[position] = _checked(outcome, rubric, name)
        if row.sample_label is not None:
            if not row.sample_chance:
                raise JuryboxError(f"{name} has a `sample_label` with no `sample_chance`. {_HOW}")
            compared.chances[position] = row.sample_chance
        for judge, verdict in row.judges.items():
            if verdict.label is not None:
                no_claims = {claim.label for claim in verdict.claims} == {"not a claim"}
                # A rating's score is only the rating rescaled, and must not be taken for a judge's confidence.
                probability = None if rubric and rubric.scale else verdict.score
                summary = VerdictSummary(_checked(verdict.label, rubric, name), probability, no_claims, False, 0)
                said[versions.judges[judge]][position] = summary
    verdicts: dict[str, Verdicts] = {
        version: Categorical.of(map(found.get, range(len(entries)))) for version, found in said.items()
    }
    definitions = [known[key] for rubric, each in rubrics.items() if (key := (rubric, each.version)) in known]
    pins = Pins(project.spec.model_copy(update={"rubrics": definitions}), "", repeats, [], {})
    started = datetime.fromisoformat(rows[0].started) if rows[0].started else datetime.now(UTC)
    run_index = RunIndex(Run(0, 0, started, pins, [], traffic=rows[0].traffic), entries, verdicts)
    lacks_sample = not rows[0].started and any(label.origin == "sample" for row in rows for label in row.labels)
    return ComparedRun(
        name,
        rows[0].started,
        run_index,
        rubrics,
        lambda at: answers.get(at, ComparedAnswer("", None, {})),
        rows[0].target,
        None,
        lacks_sample,
    )


def _known_rubrics(project: Project) -> dict[tuple[str, str], Rubric]:
    """By name and version. An export names its rubrics, and the project has their definitions."""
    specs = [*(project.runs.get(number).pins.spec for number in project.runs.numbers()), project.spec]
    return {(each.name, each.version): each for spec in specs for each in spec.rubrics}


def _checked(outcome: Outcome, rubric: Rubric | None, file: str) -> Outcome:
    """A typing error in an edited file must not count as a fail."""
    if rubric is None or outcome == TIE:
        return outcome
    try:
        return read_outcome(rubric, str(outcome))
    except JuryboxError as error:
        raise JuryboxError(f"{file}: {error}") from None
