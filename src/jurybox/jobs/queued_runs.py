"""The start and the end of a run that workers do."""

import getpass
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from jurybox.calls.usage import Usage
from jurybox.errors import Cause, JuryboxError, StoreUnavailable
from jurybox.jobs.queue import JobQueue
from jurybox.jobs.tasks import RUN_ARGUMENTS, run_result
from jurybox.progress import Progress
from jurybox.project.project import LATEST, Project
from jurybox.records import Failure, Verdict
from jurybox.results.run_results import load_results
from jurybox.runner.run import Options
from jurybox.server.project_files import publish_project, refuse_typed_keys
from jurybox.store.database import Database
from jurybox.store.jobs import NO_WORKER, Job, JobRequest, has_live_worker
from jurybox.store.rows.trials import Answered, Judged
from jurybox.store.runs import Run, Runs
from jurybox.text import batched, count

_POLL_SECONDS = 0.25


def evaluate_on_workers(project: Project, options: Options, progress: Progress) -> tuple[Run, list[str]]:
    """Queue a run and wait. Ctrl-C stops the run, but if this process dies, the run goes on without it."""
    queue, jobs = JobQueue(project.database), project.jobs
    job = jobs.latest("run")
    if not (job and job.unfinished):
        resumed = project.find_run(options.resume).number if options.resume else None
        request = JobRequest(
            "run",
            {name: getattr(options, name) for name in RUN_ARGUMENTS},
            f"{getpass.getuser()} (command line)",
            resumed,
        )
        job = _submit(queue, project, request, progress)
    elif not (job.queued and options.resume in (LATEST, str(job.run))):
        raise JuryboxError(
            f"A run of `{project.spec.name}` is under way. To wait for it, or to stop it with Ctrl-C: "
            "jurybox run --queue --resume"
        )
    try:
        job = _follow(project, job, progress)
    except KeyboardInterrupt:
        queue.stop("", project, job.id)
        raise
    if job.state == "failed" or not job.run:
        raise JuryboxError(job.error or "The run was stopped before it began.")
    stops = job.result["stops"] if job.result else ["Somebody stopped this run."]
    return project.runs.get(job.run), stops


def finish_run(database: Database, project_id: int, job: Job, stops: Sequence[str]) -> None:
    project, run = _as_pinned(database, project_id, job)
    result = run_result(load_results(project, run, stops))
    project.jobs.update(job.id, state="done", result=result)


def refresh_index(database: Database, project_id: int, job: Job) -> None:
    project, run = _as_pinned(database, project_id, job)
    project.run_indexes.refresh_stored(run)


def fail_cases(database: Database, project_id: int, job: Job, cases: Sequence[int], why: str) -> None:
    """Store an error for each answer and verdict that these cases lack, so that a resume tries them again."""
    (project, run), failure = _as_pinned(database, project_id, job), Failure(Cause.WORKER, why)
    versions = {
        each: project.rows.judge_version_id(each, {}) for judges in run.pins.judges.values() for each in judges.values()
    }
    for trials in batched(project.rows.stream(run, cases), 250):
        if unanswered := [Answered(trial, failure, Usage()) for trial in trials if not trial.answer]:
            project.rows.add_answers(unanswered)
        if unjudged := [
            Judged(trial, id, "", failure, Usage())
            for trial in trials
            for version, id in versions.items()
            if trial.answer and not isinstance(trial.verdicts.get(version), Verdict)
        ]:
            project.rows.add_verdicts(unjudged)


def _as_pinned(database: Database, project_id: int, job: Job) -> tuple[Project, Run]:
    """The project with the spec that the run stored. It has no files, which these steps do not need."""
    assert job.run
    run = Runs(database, project_id).get(job.run)
    return Project(Path(), run.pins.spec, database, project_id), run


def _submit(queue: JobQueue, project: Project, request: JobRequest, progress: Progress) -> Job:
    refuse_typed_keys(project)
    snapshot = publish_project(project, request.author, needs_cases=request.run is None)
    progress.tell(f"Put {count(len(snapshot.files), 'file')} in the store, for the workers.")
    return queue.start("", project, replace(request, snapshot=snapshot.id))


def _follow(project: Project, job: Job, progress: Progress) -> Job:
    shown: dict[str, int] = {}
    told, last_warning = 0, None
    while job.unfinished:
        time.sleep(_POLL_SECONDS)
        warning: str | None = "The store cannot be reached. Waiting for it."
        with suppress(StoreUnavailable):
            job = project.jobs.get(job.id)
            warning = NO_WORKER if job.unfinished and not has_live_worker(project.database) else None
        for line in [*job.progress["told"][told:], *([warning] if warning and warning != last_warning else [])]:
            progress.tell(line)
        told, last_warning = len(job.progress["told"]), warning
        for step, each in job.progress["steps"].items():
            if step not in shown:
                progress.start(step, each["total"])
            done = each["total"] if job.result and job.result["complete"] else each["done"]
            progress.advance(step, max((done or 0) - shown.get(step, 0), 0))
            shown[step] = max(done or 0, shown.get(step, 0))
    return job
