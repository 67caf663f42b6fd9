"""Start or resume a run."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from jurybox.calls.budget import Budget
from jurybox.calls.shared import Shared
from jurybox.calls.waiting import wait_for
from jurybox.errors import JuryboxError
from jurybox.judges.chat import ChatJudge
from jurybox.knowledge.index import Index
from jurybox.models.providers import find_key
from jurybox.progress import Progress
from jurybox.spec.loading import SPEC_FILE
from jurybox.store.runs import Run
from jurybox.targets.base import Target
from jurybox.targets.recorded import RecordedOutputs
from jurybox.workflow.application import open_target, target_version
from jurybox.workflow.backlog import Backlog, backlog_of
from jurybox.workflow.endpoints import Endpoints
from jurybox.workflow.engine import Engine, announce
from jurybox.workflow.forecast import forecast
from jurybox.workflow.knowledge import open_index
from jurybox.workflow.plan import Plan, plan_new, plan_resume
from jurybox.workflow.project import LATEST, Project, open_project
from jurybox.workflow.results import Results, load_results
from jurybox.workflow.seats import Seat, open_judges, seat_judges, versions_of
from jurybox.workflow.summary import summarise


def run(
    spec: str | os.PathLike[str] = SPEC_FILE,
    target: Callable[..., Any] | None = None,
    *,
    resume: bool | int | str = False,
) -> dict[str, Any]:
    """Evaluate the project, and return what `jurybox run --json` prints.

    `target` is a function, sync or async, that takes the place of the spec's target. `resume` is True for the
    latest run, or a run's number. Bad input raises `JuryboxError`. Failed rows do not: they are counted.
    """
    if target is not None and not callable(target):
        raise JuryboxError("`target` must be a function. Other kinds of target go in the spec.")
    wanted = LATEST if resume is True else str(resume) if resume else None
    with open_project(Path(spec)) as project:
        return summarise(evaluate(project, Options(target, wanted), Progress()))


@dataclass(frozen=True)
class Options:
    function: Callable[..., Any] | None = None
    resume: str | None = None
    max_cost: float | None = None
    on_start: Callable[[Run], None] = lambda run: None


def evaluate(project: Project, options: Options, progress: Progress) -> Results:
    async def work() -> tuple[Run, list[str]]:
        async with _prepared(project, options, progress, dry=False) as ready:
            current, backlog = _begin(project, ready, options, progress)
            engine = _engine(project, current, ready.target, ready.seats, ready.index, ready.endpoints, progress)
            await engine.fill(current, backlog.cases)
        return current, engine.stops

    finished, stops = wait_for(work())
    return load_results(project, project.runs.get(finished.number), stops)


def begin(project: Project, options: Options, progress: Progress) -> tuple[Run, Backlog, int]:
    """All of a run but its calls, for others to make with `joined`. Also gives how many calls can be made at once."""

    async def work() -> tuple[Run, Backlog, int]:
        async with _prepared(project, options, progress, dry=False) as ready:
            return *_begin(project, ready, options, progress), ready.endpoints.concurrency

    return wait_for(work())


@asynccontextmanager
async def joined(project: Project, current: Run, progress: Progress) -> AsyncIterator[Engine]:
    """An engine for a run that has begun elsewhere."""
    shared = Shared(project.secrets(), Budget(current.pins.max_cost, project.outlines.spending(current).toward_cap))
    async with shared.closing:
        endpoints, source = Endpoints(project.spec, shared), project.spec.target
        seats = seat_judges(project, endpoints)
        asks_target = project.rows.has_unanswered(current)
        shared.target_has_answered = project.rows.has_answers(current)
        same_target = not asks_target or target_version(source, shared.secrets) == current.pins.target
        if versions_of(seats) != current.pins.judges or not same_target:
            raise JuryboxError(
                "This worker would call other models than the one that began the run. Give every worker the same "
                "variables and the same version of Jurybox."
            )
        target = await open_target(project, source if asks_target else None, None, endpoints, dry=False)
        open_judges([seat for seat in seats if project.rows.has_unjudged(current, seat.version_id)])
        index = open_index(project, current.pins.documents, Progress())
        yield _engine(project, current, target, seats, index, endpoints, progress)


def predict(project: Project, options: Options, progress: Progress) -> dict[str, Any]:
    async def work() -> dict[str, Any]:
        async with _prepared(project, options, progress, dry=True) as ready:
            predicted = await forecast(ready.plan.slots(), ready.target, ready.seats, ready.index, project.rows)
            notes, cap = [*ready.plan.warnings, *_missing_keys(ready), *ready.plan.notes], ready.plan.pins.max_cost
            if cap is not None and ready.plan.spent + (predicted["usage"]["cost"] or 0) > cap:
                notes = [*notes, f"The cap of ${cap:g} would stop this run before its end."]
            return {**predicted, "notes": notes}

    return wait_for(work())


@dataclass(frozen=True)
class _Ready:
    resumed: Run | None
    plan: Plan
    seats: list[Seat]
    target: Target
    index: Index
    endpoints: Endpoints


@asynccontextmanager
async def _prepared(project: Project, options: Options, progress: Progress, dry: bool) -> AsyncIterator[_Ready]:
    shared = Shared(project.secrets())
    async with shared.closing:
        source = options.function or project.spec.target
        resumed = project.find_run(options.resume) if options.resume else None
        endpoints = Endpoints(project.spec, shared)
        seats = seat_judges(project, endpoints)
        if resumed:
            plan = plan_resume(project, resumed, source, seats, progress)
            shared.target_has_answered = project.rows.has_answers(resumed)
        else:
            plan = plan_new(project, source, seats, progress)
        if options.max_cost is not None:
            plan = replace(plan, pins=replace(plan.pins, max_cost=options.max_cost))
        shared.budget = Budget(plan.pins.max_cost, plan.spent)
        target: Target = RecordedOutputs()
        if plan.asks_target:
            target = await open_target(project, source, (slot.case for slot in plan.slots()), endpoints, dry)
        owing = [seat for seat in seats if seat.version in plan.owing]
        if not dry:
            open_judges(owing)
        searching = any(seat.rubric.checks_claims and (not dry or isinstance(seat.judge, ChatJudge)) for seat in owing)
        index = open_index(project, plan.pins.documents if searching else [], progress)
        yield _Ready(resumed, plan, seats, target, index, endpoints)


def _missing_keys(ready: _Ready) -> list[str]:
    missing = {}
    for seat in ready.seats:
        try:
            if isinstance(seat.judge, ChatJudge):
                find_key(seat.judge.model.settings, ready.endpoints.shared.secrets)
        except JuryboxError as error:
            missing[seat.name] = f"Judge {seat.name} cannot be called yet. {error}"
    return list(missing.values())


def _begin(project: Project, ready: _Ready, options: Options, progress: Progress) -> tuple[Run, Backlog]:
    plan = ready.plan
    if ready.resumed is None:
        current = project.runs.create(plan.pins, plan.sets)
        plan.sets.clear()  # From here on, cases come from the store, a few at a time.
    else:
        current = project.runs.repin(ready.resumed, plan.pins)
    options.on_start(current)
    for warning in plan.warnings:
        progress.tell(warning)
    for note in plan.notes:
        _note(project, current, ready.endpoints.shared, note)
    backlog = backlog_of(project.outlines.load(current), plan.owing)
    announce(progress, backlog)
    return current, backlog


def _note(project: Project, current: Run, shared: Shared, text: str) -> None:
    project.runs.add_note(current, shared.secrets.hide(text, in_answer=True))


def _engine(
    project: Project,
    current: Run,
    target: Target,
    seats: list[Seat],
    index: Index,
    endpoints: Endpoints,
    progress: Progress,
) -> Engine:
    endpoints.shared.note = cache(partial(_note, project, current, endpoints.shared))
    return Engine(project.rows, target, seats, index, endpoints, progress)
