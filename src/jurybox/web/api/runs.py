"""Runs and their results. A run is named by its number, or `latest`."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends

from jurybox.store.jobs import Job
from jurybox.store.runs import Run
from jurybox.web.api import shapes
from jurybox.web.visits import ProjectVisit, Visit
from jurybox.workflow.browsing import Query, find_answers
from jurybox.workflow.comparing.runs import Comparison
from jurybox.workflow.export import records_of
from jurybox.workflow.summary import summarise

router = APIRouter(tags=["runs"])


def _job(visit: ProjectVisit, job: Job) -> shapes.Job:
    return shapes.Job(
        id=job.id,
        state=job.state,
        run=str(job.run) if job.run else None,
        progress=job.progress["steps"],
        complete=job.result.get("complete") if job.result else None,
        error=job.error,
        no_worker=visit.lacks_worker(job),
    )


def _run(visit: ProjectVisit, run: Run) -> shapes.Run:
    job, started = visit.project.jobs.latest("run", run.number), run.created_at.isoformat(timespec="seconds")
    return shapes.Run(run=str(run.number), started=started, job=_job(visit, job) if job else None)


@router.get("/runs")
def list_runs(visit: Visit) -> list[shapes.Run]:
    return [_run(visit, visit.project.runs.get(number)) for number in visit.project.runs.numbers()]


@router.post("/runs", status_code=202)
def start_run(visit: Visit, order: shapes.RunOrder | None = None) -> shapes.Job:
    """Follow the job until its state is done, failed or stopped."""
    return _job(visit, visit.start("run", max_cost=order and order.max_cost, resume=None))


@router.get("/runs/{run}")
def get_run(visit: Visit, run: str) -> shapes.Run:
    return _run(visit, visit.run)


@router.post("/runs/{run}/resume", status_code=202)
def resume_run(visit: Visit, run: str, order: shapes.RunOrder | None = None) -> shapes.Job:
    """Do only what is missing or failed."""
    return _job(visit, visit.start("run", visit.run.number, max_cost=order and order.max_cost, resume=visit.run.number))


@router.get("/runs/{run}/results", response_model=shapes.Results)
def get_results(visit: Visit, run: str) -> Any:
    return summarise(visit.results)


@router.get("/runs/{run}/rows", response_model=shapes.Page[shapes.Row])
def list_rows(
    visit: Visit, run: str, query: Annotated[Query, Depends()], offset: shapes.Offset = 0, limit: shapes.Limit = 100
) -> Any:
    """`total`, `offset` and `limit` count answers, each of which has a row for each rubric."""
    results = visit.results
    positions = find_answers(results, query, {}).positions
    chosen = results.chosen([query.rubric] if query.rubric else None)
    rows = (each.row(at, slot) for at, slot in results.slots(positions[offset : offset + limit]) for each in chosen)
    return {"total": len(positions), "items": list(records_of(results, rows))}


@router.get("/runs/{run}/comparison")
def compare(visit: Visit, run: str, baseline: str) -> dict[str, Any]:
    """As `jurybox compare BASELINE RUN --json` prints it."""
    return Comparison(visit.project, visit.project.find_run(baseline), visit.run).figures


@router.get("/jobs/{id}")
def get_job(visit: Visit, id: int) -> shapes.Job:
    return _job(visit, visit.job(id))


@router.post("/jobs/{id}/stop")
def stop_job(visit: Visit, id: int) -> shapes.Job:
    """What has arrived is kept."""
    return _job(visit, visit.stop(id))
