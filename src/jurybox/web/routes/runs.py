"""Start, stop and resume runs, and follow any job."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from jurybox.errors import JuryboxError
from jurybox.text import digest
from jurybox.web.forms import Form
from jurybox.web.visits import ProjectVisit, Visit, done
from jurybox.workflow.revising.drafts import listing_version

router = APIRouter()
_RUNS_LISTED = 30


@router.get("/runs")
def runs(visit: Visit, resume: str | None = None) -> Response:
    project = visit.project
    return visit.page(
        "runs.html",
        runs=[project.runs.get(number) for number in project.runs.numbers()[::-1][:_RUNS_LISTED]],
        resumed=project.find_run(resume) if resume else None,
        job=project.jobs.latest("run"),
    )


@router.post("/runs/forecast")
def forecast(visit: Visit, form: Form) -> Response:
    return visit.started("forecast", resume=form["resume"] or None, basis=_basis(visit))


@router.post("/runs")
def start(visit: Visit, form: Form) -> Response:
    if form["basis"] != _basis(visit):
        raise JuryboxError(
            "The project has changed since this cost was worked out. Reload the page to see the new one."
        )
    resumed = visit.project.find_run(form["resume"]).number if form["resume"] else None
    visit.start("run", resumed, max_cost=form.number("max_cost"), resume=resumed)
    return done(go=visit.url("/runs"))


@router.get("/jobs/{id}")
def job(visit: Visit, id: int) -> Response:
    return visit.page("jobs/job.html", job=visit.job(id))


@router.post("/jobs/{id}/stop")
def stop(visit: Visit, id: int) -> Response:
    visit.stop(id)
    return JSONResponse({"job": visit.url(f"/jobs/{id}")})


def _basis(visit: ProjectVisit) -> str:
    """What a forecast rests on."""
    project, spec = visit.project, visit.project.spec
    files = [project.path(each) for each in (spec.cases, *spec.sets.values()) if each]
    written = [(each.stat().st_mtime_ns, each.stat().st_size) for each in files if each.exists()]
    return digest(
        spec.model_dump(mode="json"),
        listing_version(project.drafts.load("case")),
        visit.listed.snapshot if visit.account else written,
    )
