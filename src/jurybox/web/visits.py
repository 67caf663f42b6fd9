"""One request to one project."""

import getpass
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any
from urllib.parse import quote, unquote, urlencode

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, JSONResponse

from jurybox.errors import JuryboxError
from jurybox.jobs.supervisor import Supervisor
from jurybox.store.jobs import Job
from jurybox.store.runs import Run
from jurybox.text import fold, storable
from jurybox.web.messages import reworded
from jurybox.web.pages import render
from jurybox.workflow.desk import Desk
from jurybox.workflow.project import Project
from jurybox.workflow.results import Results, current_results
from jurybox.workflow.steps import Step, setup_steps
from jurybox.workflow.workspace import Workspace

REVIEWER_COOKIE = "jurybox_reviewer"
_LONGEST_NAME = 100


def workspace_of(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


def project_url(slug: str, path: str = "", **query: Any) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"/p/{quote(slug, safe='')}{path}" + (f"?{urlencode(given)}" if given else "")


def reviewer_name(written: str) -> str:
    name = " ".join(storable(written).split())
    if not fold(name) or len(name) > _LONGEST_NAME:
        raise JuryboxError(f"Give your name, in at most {_LONGEST_NAME} characters.")
    return name


def done(said: str = "", go: str | None = None, notes: Sequence[str] = ()) -> JSONResponse:
    """The reply to a form: what to tell the user, and the page to show next, if it is another."""
    return JSONResponse({"said": " ".join([said, *map(reworded, notes)]), "go": go})


class ProjectVisit:
    def __init__(self, request: Request, slug: str) -> None:
        self.request, self.slug = request, slug
        self.workspace = workspace_of(request)
        self.supervisor: Supervisor = request.app.state.supervisor

    @cached_property
    def project(self) -> Project:
        return self.workspace.open(self.slug)

    @cached_property
    def reviewer(self) -> str:
        return reviewer_name(unquote(self.request.cookies.get(REVIEWER_COOKIE, "")) or getpass.getuser())

    @property
    def is_named(self) -> bool:
        return REVIEWER_COOKIE in self.request.cookies

    @cached_property
    def steps(self) -> list[Step]:
        return setup_steps(self.project)

    @cached_property
    def run(self) -> Run:
        """The one in the address, or else the latest."""
        return self.project.find_run(self.request.path_params.get("run"))

    @cached_property
    def results(self) -> Results:
        return current_results(self.project, self.run)

    def despite_the_spec(self) -> "ProjectVisit":
        """A job can be followed and stopped while the spec is being edited, and is not valid."""
        self.project = self.workspace.last_valid(self.slug)
        return self

    def desk(self, rubric: str | None, reviewer: str | None = None) -> Desk:
        spec = self.run.pins.spec
        name = reviewer_name(reviewer) if reviewer else self.reviewer
        return Desk(
            self.project, self.run, spec.rubric(rubric) if rubric else (spec.judged_rubrics or spec.rubrics)[0], name
        )

    def url(self, path: str = "", **query: Any) -> str:
        return project_url(self.slug, path, **query)

    def run_url(self, path: str = "", **query: Any) -> str:
        return self.url(f"/runs/{self.run.number}{path}", **query)

    def changed_url(self, **query: Any) -> str:
        """This page's address, with some of its query changed."""
        given = {name: value for name, value in {**self.request.query_params, **query}.items() if value}
        return f"?{urlencode(given)}"

    def page(self, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
        return render(template, status, visit=self, project=self.project, spec=self.project.spec, **values)

    def start(self, kind: str, run: int | None = None, **arguments: Any) -> Job:
        return self.supervisor.start(self.project, kind, arguments, self.reviewer, run)

    def started(self, kind: str, **arguments: Any) -> JSONResponse:
        """The reply to a form that starts a job."""
        return JSONResponse({"job": self.url(f"/jobs/{self.start(kind, **arguments).id}")})


Visit = Annotated[ProjectVisit, Depends()]
