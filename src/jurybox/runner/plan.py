"""Work out what a run has to do. Every mistake in the input is raised here, before any call."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from heapq import nsmallest
from itertools import chain

from jurybox.calls.user_code import IN_MEMORY
from jurybox.errors import JuryboxError
from jurybox.files.spool import Spool
from jurybox.judges.registry import RubricJudge, versions_of
from jurybox.progress import Progress
from jurybox.project.case_sets import CaseSets, case_sets
from jurybox.project.documents import pin_documents
from jurybox.project.masking import is_masked
from jurybox.project.project import Project
from jurybox.records import Case, Traffic, VerdictSummary, rank_of
from jurybox.remedies import Remedy
from jurybox.runner.backlog import backlog_of
from jurybox.runner.case_checks import check_pairs, check_recorded_judges, check_sources, is_conversation
from jurybox.runner.simulation import simulation_pins
from jurybox.spec.base import Limits
from jurybox.spec.project import MAIN_SET, Spec
from jurybox.spec.simulation import Simulation
from jurybox.spec.targets import ChatTarget, FunctionTarget
from jurybox.spec.templates import Secrets, variables
from jurybox.store.rows.run_index import RunIndex
from jurybox.store.rows.trials import Trial
from jurybox.store.runs import Pins, Run
from jurybox.targets.recorded import as_test_case, for_target, has_answer
from jurybox.targets.registry import (
    TargetSource,
    target_destination,
    target_version,
)
from jurybox.text import count

_CHOSE_THE_CASES = ("cases", "columns", "sample", "since", "until", "variant", "redact")


@dataclass(frozen=True)
class RunPlan:
    pins: Pins
    trials: Callable[[], Iterator[Trial]]
    """Yields all of the run's trials, so that they need not be in memory at once."""
    asks_target: bool
    pending_versions: set[str]
    """The judge versions that have verdicts to give."""
    notes: list[str]
    sets: dict[str, Sequence[Case]]
    """A new run's cases."""
    spent: float = 0
    warnings: Sequence[str] = ()
    """These are shown before the run starts, and are not stored with it as notes are."""
    traffic: Traffic | None = None


def plan_new(
    project: Project,
    source: TargetSource,
    judges: list[RubricJudge],
    progress: Progress,
    limit: int | None = None,
    paired: Sequence[Case] | None = None,
    only: Collection[str] | None = None,
) -> RunPlan:
    """The `paired` cases of a comparison take the place of all of the project's."""
    spec = project.spec
    sets, unused, traffic = case_sets(project, progress) if paired is None else CaseSets({MAIN_SET: paired}, [])
    is_private = is_masked(spec, traffic)
    if traffic and not source:  # Other sets are test cases, which only a target can answer.
        sets, unused = {MAIN_SET: sets[MAIN_SET]}, []
    elif traffic and any(map(has_answer, sets[MAIN_SET])):
        # These are not the answers that users were given, so they are no part of the score over time.
        unused.append(f"The inputs are {count(traffic.sampled, 'real request')} from {traffic.source}, asked again.")
        sets[MAIN_SET], traffic = Spool(map(as_test_case, sets[MAIN_SET])), None
    elif spec.pairwise_rubrics and not source:  # A regression set waits for a run that has a target.
        sets = {name: cases for name, cases in sets.items() if name == MAIN_SET or any(map(has_answer, cases))}
    if only is not None:
        unused = [f"This run has only {len(only):,} of the {count(len(sets[MAIN_SET]), 'case')}."]
        sets = {MAIN_SET: [case for case in sets[MAIN_SET] if case.id in only]}
    if limit and max(map(len, sets.values())) > limit:
        unused.append(
            f"Limited to a random {min(limit, len(sets[MAIN_SET])):,} of the {count(len(sets[MAIN_SET]), 'case')}."
        )
        sets = {name: _first_in_rank(cases, limit, spec.seed) for name, cases in sets.items()}
    if source and any(map(is_conversation, chain.from_iterable(sets.values()))):
        sets = {name: Spool(map(for_target, cases)) for name, cases in sets.items()}
    cases = partial(chain.from_iterable, sets.values())
    repeats = spec.repeats if source else max(1, *(len(case.recorded) for case in cases()))
    if repeats < spec.repeats and paired is None:
        raise JuryboxError(
            "`repeats` needs a target to ask again. Remove it, or number the outputs in a `repeat` column."
        )
    if short := next((case for case in cases() if not source and 0 < len(case.recorded) < repeats), None):
        raise JuryboxError(
            f"Case {short.id} has {len(short.recorded)} of {repeats} repeats. Give every case the same number. "
            "Or leave out `repeat`, give each row its own `id`, and name its case in a `group` column."
        )
    if not source:
        check_pairs(spec, cases())
    documents, notes = _documents(project, progress)
    notes += unused
    if source and any(map(has_answer, cases())):
        notes.append(
            "The target was asked, so the cases' outputs were not used. For right answers, use a `reference` column."
        )

    def trials() -> Iterator[Trial]:
        return (
            Trial(case.in_repeat(repeat), repeat, name)
            for name in sets
            for case in sets[name]
            for repeat in range(1, repeats + 1)
        )

    check_recorded_judges(spec, cases, source)
    check_sources(project, documents, trials, source)
    secrets, asked = project.secrets(), _as_asked(project, source, trials)
    if source and spec.simulation and not asked.simulation:
        notes.append("No user was simulated, since no case has a `goal`.")
    target, destination = target_version(source, secrets, asked.simulation), target_destination(source, secrets)
    asked = asked.model_copy(update={"redact": True}) if is_private else asked
    pins = Pins(asked, target, repeats, documents, versions_of(judges), spec.max_cost, destination)
    numbers = project.runs.numbers()
    warnings = _old_prompt_warnings(project, project.runs.get(numbers[-1])) if numbers else []
    return RunPlan(
        pins, trials, True, {judge.version for judge in judges}, notes, sets, warnings=warnings, traffic=traffic
    )


def plan_resume(
    project: Project, run: Run, source: TargetSource, judges: list[RubricJudge], progress: Progress
) -> RunPlan:
    """The cases and documents stay as they were pinned. The judges and rubrics come from the current spec."""
    run_index, old = project.run_indexes.load(run), run.pins
    backlog = backlog_of(run_index, {judge.version for judge in judges})
    trials = partial(project.rows.stream, run, list(dict.fromkeys(entry.run_case_id for entry in run_index.entries)))
    target, destination, documents = old.target, old.destination, old.documents
    notes: list[str] = []
    # The run goes on naming the target that gave its answers, whatever the spec has now.
    then = {name: getattr(old.spec, name) for name in ("target", "targets", "simulation")}
    spec = project.spec.model_copy(update=then)
    if backlog.answers:
        secrets, spec = project.secrets(), _as_asked(project, source, trials)
        target, destination = target_version(source, secrets, spec.simulation), target_destination(source, secrets)
        if backlog.answers < len(run_index.entries):
            _check_same_target(run, source, spec.simulation, secrets)
    if old.spec.simulation and backlog.answers < len(run_index.entries):
        spec = spec.model_copy(update={"personas": old.spec.personas})
    check_search_is_kept(project.spec, run_index)
    if not any(entry.evidence for entry in run_index.entries):
        documents, found = _documents(project, progress)
        notes += found
    elif _documents_changed(project, documents):
        notes.append(
            "The documents have changed since this run began. It keeps its own, and a new run will use today's."
        )
    versions = versions_of(judges)
    if gone := [name for name in old.judges if name not in versions]:
        notes.append(f"This run had verdicts on {', '.join(gone)}. To see them again, put that rubric back and resume.")
    check_sources(project, documents, trials, source if backlog.answers else None)
    # A cap given as a flag lasts until the spec's own changes.
    cap = old.max_cost if project.spec.max_cost == old.spec.max_cost else project.spec.max_cost
    spec = spec.model_copy(update={name: getattr(old.spec, name) for name in _CHOSE_THE_CASES})
    pins = Pins(spec, target, old.repeats, documents, versions, cap, destination)
    warnings = [*_rejudging_warnings(project, run_index, pins), *_old_prompt_warnings(project, run)]
    spent = project.run_indexes.spending(run).toward_cap
    return RunPlan(pins, trials, bool(backlog.answers), backlog.versions, notes, {}, spent, warnings)


def _check_same_target(run: Run, source: TargetSource, simulation: Simulation | None, secrets: Secrets) -> None:
    old = run.pins
    # For a run that recorded no destination, only a change in the spec can be seen.
    before = old.destination or target_destination(source if callable(source) else old.spec.target, secrets)
    if target_version(source, secrets, simulation) != old.target:
        if target_version(source, secrets, old.spec.simulation) == old.target:
            raise JuryboxError(
                f"The simulation has changed since run {run.number}, whose conversations would then be with two kinds "
                "of user. To resume, put it back.",
                Remedy.START_RUN,
            )
        changed = "The target has changed"
    elif target_destination(source, secrets) != before:
        for name in sorted(variables(source.model_dump(exclude={"prompt"}))) if isinstance(source, Limits) else ():
            secrets.get(name)  # One that is not set has a message of its own.
        changed = "The target's address, a header or a variable's value has changed"
    else:
        return
    raise JuryboxError(
        f"{changed} since run {run.number}, whose answers would then come from two applications. "
        "To resume, put it back.",
        Remedy.START_RUN,
    )


def _first_in_rank(cases: Sequence[Case], limit: int, seed: int) -> list[Case]:
    """These are a random sample, and the very cases that reviewers are given first in a whole run."""
    kept = set(nsmallest(limit, (case.id for case in cases), key=lambda id: rank_of(id, seed)))
    return [case for case in cases if case.id in kept]


def _as_asked(project: Project, source: TargetSource, trials: Callable[[], Iterator[Trial]]) -> Spec:
    """The spec to store with a run, which names the function or the model that really answers."""
    spec = project.spec
    if callable(source):
        source = FunctionTarget(function=IN_MEMORY + getattr(source, "__name__", type(source).__name__))
    elif isinstance(source, ChatTarget):
        source = source.model_copy(update={"model": project.secrets().expand(source.model)})
    simulation = simulation_pins(project, (trial.case for trial in trials()) if source else [])
    return spec.model_copy(update={"target": source, "targets": dict.fromkeys(spec.targets, source), **simulation})


def _rejudging_warnings(project: Project, run_index: RunIndex, pins: Pins) -> Iterator[str]:
    """Say of each rubric that has a score whether resuming with these pins would replace it."""
    run, labelled = run_index.run, {(each.rubric, each.rubric_version) for each in project.labels.load().labels}
    for then in run.pins.spec.rubrics:
        if pins.judging(then.name) in (None, run.pins.judging(then.name)):
            continue
        columns = map(run_index.verdicts_by, run.pins.judges.get(then.name, {}).values())
        if pins.spec.rubric(then.name).version != then.version and (then.name, then.version) in labelled:
            yield (
                f"The criteria of {then.name} have changed since run {run.number}. Resuming judges every answer again, "
                "and the run's labels and corrected score for it stop counting. To keep them, start a new run instead."
            )
        elif any(isinstance(each, VerdictSummary) for column in columns for each in column):
            yield (
                f"The rubric {then.name} or its judges have changed since run {run.number}, so resuming can change "
                "that run's score. Its results will also show the earlier score. To leave it as it is, start a new run."
            )


def _old_prompt_warnings(project: Project, run: Run) -> list[str]:
    spec, then = project.spec, {each.name: each for each in run.pins.spec.rubrics}
    return [
        f"The question or labels of {each.name} have changed since run {run.number}, but its judges' prompt has not. "
        "Check that the prompt still fits."
        for each in spec.rubrics
        if each.name in then
        and then[each.name].version != each.version
        and spec.own_prompts(each).items() & run.pins.spec.own_prompts(then[each.name]).items()
    ]


def _documents(project: Project, progress: Progress) -> tuple[list[int], list[str]]:
    if any(rubric.reads_sources for rubric in project.spec.rubrics):
        return pin_documents(project, progress)
    unused = (
        "The judges were not shown your documents, since no rubric in this run asks for them. "
        "Accuracy and Answered do, and a rubric of your own can (`knowledge: true`)."
    )
    return [], [unused] if project.spec.knowledge else []


def check_search_is_kept(spec: Spec, run_index: RunIndex) -> None:
    """Without the service, an answer whose search failed would be judged on less evidence than the run's others."""
    run, is_part_done = run_index.run, len({entry.evidence is None for entry in run_index.entries}) > 1
    if run.pins.spec.search and not spec.search and is_part_done:
        raise JuryboxError(
            f"Some answers of run {run.number} still need evidence from its search service, which the spec no longer "
            "has. Put it back under `knowledge`, or start a new run."
        )


def _documents_changed(project: Project, pinned: list[int]) -> bool:
    try:
        return set(pin_documents(project, Progress())[0]) != set(pinned)
    except JuryboxError:
        return True
