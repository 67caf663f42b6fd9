"""Start a run, resume one, or predict what one would cost."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from jurybox.calls.budget import Budget
from jurybox.calls.concurrency import wait_for
from jurybox.calls.session import CallSession
from jurybox.errors import JuryboxError
from jurybox.judges.registry import RubricJudge, create_judges, prepare_judges, versions_of
from jurybox.knowledge.index import Index
from jurybox.masking import Masker
from jurybox.models.address import find_key
from jurybox.progress import Progress
from jurybox.project.case_sets import case_sets, draws_traffic, file_sets
from jurybox.project.documents import open_index
from jurybox.project.logs.recorded_judges import recorded_jury, with_recorded_jury, with_recorded_jury_of
from jurybox.project.masking import masker_of
from jurybox.project.project import Project
from jurybox.records import Case
from jurybox.runner.backlog import Backlog, backlog_of
from jurybox.runner.cost import forecast
from jurybox.runner.engine import Engine, open_searcher
from jurybox.runner.plan import RunPlan, plan_new, plan_resume
from jurybox.runner.simulation import simulated_user, with_its_model
from jurybox.spec.project import MAIN_SET
from jurybox.spec.search import SEARCH_TITLE
from jurybox.spec.simulation import Simulation
from jurybox.spec.templates import Secrets
from jurybox.store.ownership import RunOwned
from jurybox.store.runs import Run, Side
from jurybox.targets.base import Target
from jurybox.targets.chat import ChatApplication
from jurybox.targets.recorded import RecordedOutputs, has_outcome
from jurybox.targets.registry import TargetSource, open_target, target_destination, target_version
from jurybox.targets.simulation.conversation import SimulatedConversations
from jurybox.targets.simulation.user import USER_TITLE
from jurybox.text import count

_SECONDS_BETWEEN_INDEXES = 60


@dataclass(frozen=True)
class PairedAnswers:
    """Two runs' answers to the same cases, each pair as a case's recorded output."""

    sides: tuple[Side, Side]
    cases: Sequence[Case]


@dataclass(frozen=True)
class Options:
    function: Callable[..., Any] | None = None
    resume: str | None = None
    max_cost: float | None = None
    on_start: Callable[[Run], None] = lambda run: None
    name: str | None = None
    variant: str | None = None
    """Which of the spec's `targets` a new run asks, or which of the variants in recorded results it takes."""
    limit: int | None = None
    """The most cases to take from each set."""
    final_test: bool = False
    """The run tests a prompt on held-out cases, so it is never the latest run."""
    only: Collection[str] | None = None
    """The ids of the main set's cases to take. Other sets are then left out."""
    paired: PairedAnswers | None = None
    replay: bool = False
    """Whether a sample of traffic is put to the target, though it came with answers."""

    @property
    def asks_target(self) -> bool:
        """Whether the user has said that a target is to answer."""
        return bool(self.replay or self.function or self.variant)


def evaluate(project: Project, options: Options, progress: Progress) -> tuple[Run, list[str]]:
    """Start or resume a run. Return it, and the reasons for any work that was left undone."""
    project = for_run(project, options, progress)

    async def work() -> tuple[Run, list[str]]:
        async with project.session() as session:
            prepared = await prepare_run(project, session, options, progress, dry=False)
            run, backlog = _begin(project, session, prepared, options, progress, owned)
            masker = _masker(project, run, prepared.target)
            engine = Engine(project.rows, session, prepared.judges, progress, prepared.index, prepared.target, masker)
            refreshing = asyncio.create_task(_refresh_index(project, run))
            session.callback(refreshing.cancel)
            await engine.fill(run, backlog.cases)
        return project.runs.get(run.number), engine.stops

    with ExitStack() as owned:  # It outlasts the session, which stores the last results as it closes.
        if options.resume:
            options = replace(options, resume=take_run(project, project.find_run(options.resume), owned))
        return wait_for(work())


async def _refresh_index(project: Project, run: Run) -> None:
    while True:
        await asyncio.sleep(_SECONDS_BETWEEN_INDEXES)
        await asyncio.to_thread(project.run_indexes.refresh_stored, run)


def begin(project: Project, options: Options, progress: Progress) -> tuple[Run, Backlog, int]:
    """Set up a run whose calls workers will make with `join`. Return it, its backlog and its concurrency."""
    project = for_run(project, options, progress)

    async def work() -> tuple[Run, Backlog, int]:
        async with project.session() as session:
            prepared = await prepare_run(project, session, options, progress, dry=False)
            return *_begin(project, session, prepared, options, progress, owned), session.concurrency

    with ExitStack() as owned:
        if options.resume:
            owned.enter_context(project.ownership.owning(project.find_run(options.resume).number))
        return wait_for(work())


def for_run(project: Project, options: Options, progress: Progress) -> Project:
    """The project with the target and the rubrics that this run uses."""
    if options.resume:
        run = project.find_run(options.resume)
        holds_pairs, is_logged = run.holds_pairs, run.traffic and not run.pins.spec.target
        if (holds_pairs or is_logged) and options.function:
            raise JuryboxError(
                f"This run holds {'pairs of' if holds_pairs else 'logged'} answers, so it takes no target."
            )
        project = project.with_spec(project.spec.without_target()) if is_logged else project
        project = project.with_spec(with_recorded_jury_of(project.spec, run.pins.spec))
    else:
        project = project if options.paired or options.function else _for_recorded_scores(project, options, progress)
        project = project if options.paired or options.asks_target else _for_logged_answers(project, progress)
        holds_pairs = bool(options.paired) or (not options.function and _has_pairs(project))
    project = project if holds_pairs else _with_variant(project, options)
    return project.with_spec(project.spec.for_answers(holds_pairs))


def _for_recorded_scores(project: Project, options: Options, progress: Progress) -> Project:
    """The project with the judges that its cases bring, and with one of their prompts or models chosen."""
    jury = recorded_jury(project)
    spec = with_recorded_jury(project.spec, jury)
    for note in jury.notes if spec is not project.spec else []:
        progress.tell(note)
    return project.with_spec(
        spec.model_copy(update={"variant": options.variant}) if jury.variants and options.variant else spec
    )


def _for_logged_answers(project: Project, progress: Progress) -> Project:
    """Real users' requests are not sent to the application again unasked, since it may act on them."""
    if not (project.spec.every_target and draws_traffic(project)):
        return project
    cases = file_sets(project, progress)[MAIN_SET]
    project = project.with_spec(project.spec.without_target() if any(map(has_outcome, cases)) else project.spec)
    project.given_cases = cases
    return project


def _has_pairs(project: Project) -> bool:
    cases = case_sets(project, Progress()).sets[MAIN_SET] if project.spec.reads_pairs else []
    return any(each.get("pair") for case in cases for each in case.recorded)


def _with_variant(project: Project, options: Options) -> Project:
    """The project with the one of its `targets` that this run is of."""
    spec, wanted = project.spec, options.variant
    if spec.variant and not spec.every_target:
        return project
    if options.resume:
        wanted = next(
            (name for name in project.find_run(options.resume).pins.spec.targets if name in spec.targets), None
        )
    elif spec.targets and not (wanted or options.function):
        if len(spec.targets) > 1:
            raise JuryboxError(f"The project has several targets. Choose one of: {', '.join(spec.targets)}.")
        (wanted,) = spec.targets
    return project.with_spec(spec.for_variant(wanted) if wanted else spec.model_copy(update={"targets": {}}))


def take_run(project: Project, run: Run, owned: ExitStack) -> str:
    """Take an existing run, and return its number. A queued run belongs to its job, even while no worker has it."""
    if any(job.queued and job.kind == "run" and job.run == run.number for job in project.jobs.unfinished()):
        raise RunOwned(run.number)
    owned.enter_context(project.ownership.owning(run.number))
    return str(project.find_run(str(run.number)).number)  # It may have been deleted meanwhile.


@asynccontextmanager
async def join(project: Project, run: Run, progress: Progress) -> AsyncIterator[Engine]:
    """Yield an engine for a run that another process has begun."""
    project = for_run(project, Options(resume=str(run.number)), progress)
    async with project.session() as session:
        session.budget = Budget(run.pins.max_cost, project.run_indexes.spending(run).toward_cap)
        judges, rows = create_judges(project.spec, session, project.code), project.rows
        source = project.spec.target if rows.has_unanswered(run) else None
        session.target_has_answered = rows.has_answers(run)
        simulation = with_its_model(project) if source and run.pins.spec.simulation else None
        is_other_target = source and not _is_pinned_target(run, source, simulation, session.secrets)
        if versions_of(judges) != run.pins.judges or is_other_target:
            raise JuryboxError(
                "This worker would call other models or addresses than the one that began the run. Give every "
                "worker the same variables and the same version of Jurybox."
            )
        user = simulated_user(simulation, run.pins.spec, session)
        target = await open_target(source, None, session, project.code, False, source, user)
        prepare_judges(
            [each for each in judges if rows.has_unjudged(run, rows.judge_version_id(each.version, each.definition))]
        )
        _send_notes_to(run, project, session)
        index = open_index(project, run.pins.documents, Progress())
        yield Engine(rows, session, judges, progress, index, target, _masker(project, run, target))


def _masker(project: Project, run: Run, target: Target) -> Masker | None:
    """Recorded answers were masked with their cases."""
    return masker_of(project) if run.pins.spec.redact and not isinstance(target, RecordedOutputs) else None


def _is_pinned_target(run: Run, source: TargetSource, simulation: Simulation | None, secrets: Secrets) -> bool:
    same_place = run.pins.destination in (None, target_destination(source, secrets))
    return same_place and target_version(source, secrets, simulation) == run.pins.target


def predict(project: Project, options: Options, progress: Progress) -> dict[str, Any]:
    project = for_run(project, options, progress)

    async def work() -> dict[str, Any]:
        async with project.session() as session:
            prepared = await prepare_run(project, session, options, progress, dry=True)
            plan, cap = prepared.plan, prepared.plan.pins.max_cost
            predicted = await forecast(plan.trials(), prepared.target, prepared.judges, prepared.index, project.rows)
            notes = [*plan.warnings, *_missing_keys(prepared, session), *plan.notes]
            if searches := predicted["searches"]:
                made = count(searches, "search", "searches")
                notes.append(f"It would also make about {made}. Any charge for those is not included.")
            if cap is not None and plan.spent + (predicted["usage"]["cost"] or 0) > cap:
                notes.append(f"The cap of ${cap:g} would stop this run before its end.")
            return {**predicted, "notes": notes}

    return wait_for(work())


def check_input(project: Project, options: Options) -> None:
    """Raise whatever would keep this run from starting, without calling anything."""
    project = for_run(project, options, Progress())

    async def work() -> None:
        async with project.session() as session:
            target = (await prepare_run(project, session, options, Progress(), dry=True)).target
            if isinstance(target, SimulatedConversations):
                target.user.model.open()
                target = target.target
            if isinstance(target, ChatApplication):
                target.model.open()

    wait_for(work())


@dataclass(frozen=True)
class PreparedRun:
    resumed: Run | None
    plan: RunPlan
    judges: list[RubricJudge]
    target: Target
    index: Index


async def prepare_run(
    project: Project, session: CallSession, options: Options, progress: Progress, dry: bool
) -> PreparedRun:
    source = options.function or project.spec.target
    resumed = project.find_run(options.resume) if options.resume else None
    judges = create_judges(project.spec, session, project.code)
    if resumed:
        plan = plan_resume(project, resumed, source, judges, progress)
        session.target_has_answered = project.rows.has_answers(resumed)
    else:
        paired = options.paired.cases if options.paired else None
        plan = plan_new(project, source, judges, progress, options.limit, paired, options.only)
    if options.max_cost is not None:
        plan = replace(plan, pins=replace(plan.pins, max_cost=options.max_cost))
    session.budget = Budget(plan.pins.max_cost, plan.spent)

    target: Target = RecordedOutputs()
    if plan.asks_target:
        cases = (trial.case for trial in plan.trials())
        user = simulated_user(plan.pins.spec.simulation, plan.pins.spec, session)
        target = await open_target(source, cases, session, project.code, dry, project.spec.target, user)
    pending = [each for each in judges if each.version in plan.pending_versions]
    if not dry:
        prepare_judges(pending)
    searches = any(each.rubric.reads_sources and (each.model or not dry) for each in pending)
    index = open_index(project, plan.pins.documents if searches else [], progress)
    if not dry:
        open_searcher(index, pending, session)
    return PreparedRun(resumed, plan, judges, target, index)


def _missing_keys(prepared: PreparedRun, session: CallSession) -> list[str]:
    models = {each.title: each.model for each in prepared.judges if each.model}
    if isinstance(prepared.target, SimulatedConversations):
        models[USER_TITLE] = prepared.target.user.model
    missing = []
    for title, model in models.items():
        try:
            find_key(model.settings, session.secrets)
        except JuryboxError as error:
            missing.append(f"{title} cannot be called yet. {error.problem}")
    try:
        open_searcher(prepared.index, prepared.judges, session)
    except JuryboxError as error:
        missing.append(f"{SEARCH_TITLE} cannot be called yet. {error.problem}")
    return missing


def _begin(
    project: Project,
    session: CallSession,
    prepared: PreparedRun,
    options: Options,
    progress: Progress,
    owned: ExitStack,
) -> tuple[Run, Backlog]:
    plan = prepared.plan
    if prepared.resumed is None:
        name = options.name or next(iter(project.spec.targets), None) or options.variant
        sides = options.paired.sides if options.paired else None
        run = project.runs.create(plan.pins, plan.sets, name, sides, plan.traffic, options.final_test)
        take_run(project, run, owned)
        plan.sets.clear()  # From here on, cases come from the store, a few at a time.
    else:
        run = project.runs.repin(prepared.resumed, plan.pins)
    options.on_start(run)
    _send_notes_to(run, project, session)
    for warning in plan.warnings:
        progress.tell(warning)
    for note in plan.notes:
        session.note(note)
    backlog = backlog_of(project.run_indexes.load(run), plan.pending_versions)
    backlog.announce(progress)
    return run, replace(backlog, cases=backlog.untried_first(project.rows.failures_by_case(run)))


def _send_notes_to(run: Run, project: Project, session: CallSession) -> None:
    session.note = cache(lambda text: project.runs.add_note(run, session.secrets.filter.hide(text)))
