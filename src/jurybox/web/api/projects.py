"""Projects, their specs and their cases."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Request

from jurybox.errors import JuryboxError
from jurybox.progress import Progress
from jurybox.store.drafts import Status
from jurybox.web import listing
from jurybox.web.api import shapes
from jurybox.web.server import server_of
from jurybox.web.visits import Visit
from jurybox.workflow.drafting.approval import describe_draft
from jurybox.workflow.holdings import file_sets
from jurybox.workflow.project import Project
from jurybox.workflow.revising import drafts
from jurybox.workflow.revising.edits import replace_text, shown_text

router = APIRouter(prefix="/projects", tags=["projects"])


def _project(slug: str, project: Project | JuryboxError) -> shapes.Project:
    if isinstance(project, JuryboxError):
        return shapes.Project(slug=slug, error=str(project))
    runs = list(map(str, project.runs.numbers()))
    return shapes.Project(slug=slug, name=project.spec.name, about=project.spec.about, runs=runs)


@router.get("")
def list_projects(request: Request) -> list[shapes.Project]:
    return [_project(slug, project) for slug, (project, _) in listing.visible_projects(request).items()]


@router.post("", status_code=201)
def create_project(request: Request, new: shapes.NewProject) -> shapes.Project:
    slug = listing.create_project(request, **new.model_dump())
    return _project(slug, server_of(request).workspace.open(slug))


@router.get("/{slug}")
def get_project(visit: Visit) -> shapes.Project:
    return _project(visit.slug, visit.project)


@router.get("/{slug}/spec")
def get_spec(visit: Visit) -> shapes.SpecText:
    text, version = shown_text(visit.spec_file)
    return shapes.SpecText(text=text, version=version)


@router.put("/{slug}/spec")
def replace_spec(visit: Visit, spec: shapes.SpecText) -> shapes.SpecText:
    """A key that is written out is moved out of the project, and a variable takes its place."""
    replace_text(visit.spec_file, visit.keys, spec.text, spec.version)
    return get_spec(visit)


@router.get("/{slug}/cases", response_model=shapes.Page[shapes.Case])
def list_cases(visit: Visit, status: Status | None = None, offset: shapes.Offset = 0, limit: shapes.Limit = 100) -> Any:
    """Those in the spec's files, then those in the store."""
    in_files = [
        {**asdict(case), "status": "approved", "version": None, "sets": [name]}
        for name, cases in file_sets(visit.project, Progress()).items()
        for case in cases
    ]
    stored = map(describe_draft, visit.project.drafts.load("case"))
    found = [each for each in (*in_files, *stored) if status in (None, each["status"])]
    return {"total": len(found), "items": found[offset : offset + limit]}


@router.post("/{slug}/cases", status_code=201, response_model=list[shapes.Case])
def add_cases(visit: Visit, cases: list[shapes.NewCase]) -> Any:
    """All of them, or none."""
    if visit.project.spec.cases and any("main" in each.sets for each in cases):
        raise JuryboxError(f"Runs take their cases from {visit.project.spec.cases}, so these would not be used.")
    added = drafts.add(visit.project, "case", [each.model_dump() for each in cases], visit.reviewer)
    return list(map(describe_draft, added))


@router.patch("/{slug}/cases/{id:path}", response_model=shapes.Case)
def change_case(visit: Visit, id: str, changes: shapes.CaseChanges) -> Any:
    seen = None if changes.version is None else str(changes.version)
    given = changes.model_dump(exclude_none=True, exclude={"version"})
    return describe_draft(
        drafts.save(visit.project, "case", drafts.find(visit.project, "case", id).key, given, visit.reviewer, seen)
    )
