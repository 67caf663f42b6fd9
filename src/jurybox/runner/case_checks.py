"""Refuse a run whose cases lack something that its rubrics or judges need, before any call is paid for."""

from collections.abc import Callable, Iterable, Iterator

from jurybox.errors import JuryboxError, suggestion
from jurybox.files.tables import column_key
from jurybox.judges.checks import checks_for
from jurybox.judges.match import parse_json
from jurybox.project.project import Project
from jurybox.records import Case
from jurybox.remedies import Remedy
from jurybox.spec.checks import Checks
from jurybox.spec.project import Spec
from jurybox.spec.rubrics import Rubric
from jurybox.store.rows.trials import Trial
from jurybox.targets.registry import (
    TargetSource,
    may_report_calls,
    may_return_context,
)


def check_sources(
    project: Project, documents: list[int], trials: Callable[[], Iterator[Trial]], source: TargetSource
) -> None:
    def has_context(trial: Trial) -> bool:
        return bool(trial.context) or any(each["context"] for each in trial.case.recorded)

    spec = project.spec
    for rubric in (each for each in spec.rubrics if each.needs_reference or spec.checks_of(each)):
        checks = spec.checks_of(rubric).values()
        for trial in trials():
            _check_case(rubric, checks, trial.case)
        if any(each.max_latency for each in checks) and not (source or any(map(_has_latency, trials()))):
            raise JuryboxError(f"{rubric.name} checks the latency, so the cases need a `latency` column, in seconds.")
        if any(each.checks_tools for each in checks):
            _check_calls_are_reported(rubric, trials(), source)
        if rubric.preset == "retrieval" and not (may_return_context(source) or any(map(has_context, trials()))):
            raise JuryboxError("Retrieval has no context to judge. Add a `context` column, or the target's `context`.")
    if (own := next((each for each in spec.rubrics if each.knowledge), None)) and not (documents or spec.search):
        raise JuryboxError(f"{own.name} asks to see the knowledge, and there is none.", Remedy.ADD_SOURCES)
    judges = (judge for each in spec.rubrics if each.checks_claims for judge in spec.judges_of(each).values())
    needed = any(not (judge.function or judge.checks or judge.column) for judge in judges)
    if needed and not (
        documents
        or spec.search
        or may_return_context(source)
        or any(each.case.reference or has_context(each) or is_conversation(each.case) for each in trials())
    ):
        raise JuryboxError("Accuracy has no sources to check the answers against.", Remedy.ADD_SOURCES)


def check_recorded_judges(spec: Spec, cases: Callable[[], Iterable[Case]], source: TargetSource) -> None:
    if unjudged := next((each for each in spec.rubrics if not spec.judges_of(each)), None):
        raise JuryboxError(f"No judge takes `{unjudged.name}`, and the cases bring no scores. Add a judge for it.")
    if not (columns := {name: each.column for name, each in spec.judges.items() if each.column}):
        return
    if source:
        raise JuryboxError(
            f"The judge {next(iter(columns))} replays the scores of recorded answers, and the target would give new "
            "ones. Remove either."
        )
    answers = {tuple(each.get("scores", {})) for case in cases() for each in case.recorded if "error" not in each}
    found = {column_key(name): name for names in answers for name in names}
    for name, column in columns.items():
        if column_key(column) not in found and (answers or not any(case.recorded for case in cases())):
            others = [*found.values(), *next(iter(cases())).tags]
            hint = suggestion(column, others) if others else "Add that column, or remove the judge."
            raise JuryboxError(f"No answer has a score under `{column}`, which the judge {name} reads. {hint}")


def is_conversation(case: Case) -> bool:
    return bool(case.goal) or any("messages" in each for each in case.recorded)


def _has_latency(trial: Trial) -> bool:
    return any("latency" in each for each in trial.case.recorded) or bool(trial.answer and trial.answer.latency)


def _check_calls_are_reported(rubric: Rubric, trials: Iterable[Trial], source: TargetSource) -> None:
    def has_messages(trial: Trial) -> bool:
        return any("messages" in each for each in trial.case.recorded) or bool(trial.answer and trial.answer.messages)

    if source and not may_report_calls(source):
        raise JuryboxError(
            f"{rubric.name} checks tool calls, and the target does not report any. Give an HTTP target `tool_calls` "
            "or `messages`, or a chat target `tools`."
        )
    if not (source or any(map(has_messages, trials))):
        raise JuryboxError(f"{rubric.name} checks tool calls, so the cases need a `messages` column that has them.")


def check_pairs(spec: Spec, cases: Iterable[Case]) -> None:
    """A pair must never be judged as one answer, nor one answer as a pair."""
    wants_pairs = bool(spec.pairwise_rubrics)
    for case in cases:
        if any(each.get("pair") for each in case.recorded) != wants_pairs:
            has, run = ("no", "pairs") if wants_pairs else ("an", "single answers")
            raise JuryboxError(f"Case {case.id} has {has} `output_a` and `output_b`, but this run judges {run}.")


def _check_case(rubric: Rubric, checks: Iterable[Checks], case: Case) -> None:
    if rubric.needs_reference and not case.reference:
        raise JuryboxError(f"Case {case.id} has no `reference`, which {rubric.name} is matched against.")
    try:
        for each in checks:
            checks_for(each.checks, case.input, case.reference, case.tags)
    except ValueError as error:
        raise JuryboxError(f"For {rubric.name}, case {case.id} {error}") from None
    try:
        if rubric.match == "json":
            parse_json(case.reference or "")
    except ValueError as error:
        raise JuryboxError(
            f"Case {case.id}: its `reference` is not the JSON that {rubric.name} needs. {error}."
        ) from None
