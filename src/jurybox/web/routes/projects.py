"""The list of projects, and each one's overview."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from jurybox.web.access import account_of
from jurybox.web.forms import Form
from jurybox.web.listing import create_project, visible_projects
from jurybox.web.pages import render
from jurybox.web.server import server_of
from jurybox.web.visits import ProjectVisit, Visit, done, project_url
from jurybox.workflow.summary import summarise

router = APIRouter()


@router.get("/")
def projects(request: Request) -> Response:
    found, account = visible_projects(request), account_of(request)
    if account and account.standing == "guest" and len(found) == 1:
        return RedirectResponse(project_url(*found), 303)
    root = None if account else server_of(request).workspace.root
    return render("projects.html", projects=found, root=root, project_url=project_url, account=account)


@router.post("/projects")
def create(request: Request, form: Form) -> Response:
    slug = create_project(request, **form.texts("name", "about", "audience"))
    return done("The project is made. Now connect your application.", project_url(slug, "/application"))


@router.get("/p/{slug}")
def overview(visit: Visit) -> Response:
    if visit.role == "reviewer":
        return _to_the_queue(visit)
    summary = summarise(visit.results) if visit.project.runs.numbers() else None
    return visit.page("overview.html", summary=summary, job=visit.project.jobs.latest("run"))


def _to_the_queue(visit: ProjectVisit) -> Response:
    """That of the latest run's first rubric with an answer for this reviewer."""
    rubrics = visit.run.pins.spec.judged_rubrics if visit.project.runs.numbers() else []
    if not rubrics:
        return visit.page("review/nothing.html")
    desks = (visit.desk(each.name) for each in rubrics)
    rubric = next((desk.rubric for desk in desks if any(map(desk.waits, desk.sample))), rubrics[0])
    return RedirectResponse(visit.run_url("/review", rubric=rubric.name), 303)
