"""The list of projects, and each one's overview."""

import getpass
from urllib.parse import quote

from fastapi import APIRouter, Request, Response

from jurybox.web.forms import Form
from jurybox.web.pages import render
from jurybox.web.visits import REVIEWER_COOKIE, Visit, done, project_url, reviewer_name, workspace_of
from jurybox.workflow.project import Project
from jurybox.workflow.summary import summarise

router = APIRouter()
_A_YEAR = 365 * 86_400


@router.get("/")
def projects(request: Request) -> Response:
    workspace = workspace_of(request)
    return render("projects.html", projects=workspace.projects(), root=workspace.root, project_url=project_url)


@router.post("/projects")
def create(request: Request, form: Form) -> Response:
    slug = workspace_of(request).create(**form.texts("name", "about", "audience"))
    return done("The project is made. Now connect your application.", project_url(slug, "/application"))


@router.post("/reviewer")
def name_reviewer(request: Request, form: Form) -> Response:
    name = reviewer_name(form["name"])
    # Whoever gives a first name has been browsing under the default one. A later change may be another person.
    for project in workspace_of(request).projects().values() if REVIEWER_COOKIE not in request.cookies else ():
        if isinstance(project, Project):
            project.labels.share_sightings(getpass.getuser(), name)
    response = done(f"Your labels now go under the name {name}.")
    response.set_cookie(REVIEWER_COOKIE, quote(name), _A_YEAR, httponly=True, samesite="lax")
    return response


@router.get("/p/{slug}")
def overview(visit: Visit) -> Response:
    summary = summarise(visit.results) if visit.project.runs.numbers() else None
    return visit.page("overview.html", summary=summary, job=visit.project.jobs.latest("run"))
