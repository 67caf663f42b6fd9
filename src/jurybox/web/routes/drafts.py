"""List, write, edit, approve and reject personas and cases."""

from collections import Counter
from typing import Any

from fastapi import APIRouter, Response

from jurybox.errors import JuryboxError
from jurybox.progress import Progress
from jurybox.spec.cases import Case, set_names
from jurybox.spec.generation import Persona
from jurybox.store.drafts import Kind
from jurybox.text import count
from jurybox.web.forms import Form
from jurybox.web.pages import Paged
from jurybox.web.visits import ProjectVisit, Visit, done
from jurybox.workflow import uploads
from jurybox.workflow.drafting.approval import STATUSES, edit_notes
from jurybox.workflow.holdings import file_sets
from jurybox.workflow.revising import drafts as editing
from jurybox.workflow.revising.edits import name_cases_file

router = APIRouter()


@router.get("/cases")
def cases(visit: Visit, status: str = "", words: str = "", page: int = 1) -> Response:
    in_file: list[Case] = []
    problem = None
    try:
        in_file = file_sets(visit.project, Progress()).get("main", [])
    except JuryboxError as error:
        problem = str(error)
    return _listing(visit, "case", status, words, page, in_file=Paged(in_file, page), problem=problem)


@router.get("/personas")
def personas(visit: Visit, status: str = "", words: str = "", page: int = 1) -> Response:
    return _listing(visit, "persona", status, words, page)


def _listing(visit: ProjectVisit, kind: Kind, status: str, words: str, page: int, **more: Any) -> Response:
    drafts = visit.project.drafts.load(kind)
    found = editing.matching(drafts, status, words)
    return visit.page(
        f"{kind}s.html",
        kind=kind,
        drafts=Paged(found, page),
        counts=Counter(each.status for each in drafts),
        total=len(drafts),
        listing=editing.listing_version(found),
        status=status,
        words=words,
        job=visit.project.jobs.latest(f"{kind}s"),
        **more,
    )


@router.post("/drafts/{kind}/status")
def set_status(visit: Visit, kind: Kind, form: Form) -> Response:
    status = next((each for each in STATUSES if each == form["to"]), None)
    if status is None:
        raise JuryboxError("Choose to approve or to reject them.")
    if "all" in form:
        found = editing.matching(visit.project.drafts.load(kind), form["status"], form["words"])
        chosen = editing.as_listed(found, form["listing"])
    else:
        chosen = editing.as_chosen(visit.project, kind, form.all("chosen"))
    changed = editing.set_status(visit.project, kind, chosen, status, visit.reviewer)
    said = f"{count(len(changed), kind)} now {'in draft' if status == 'draft' else status}."
    return done(said, notes=edit_notes(visit.project, kind, changed))


@router.get("/drafts/{kind}")
def edit(visit: Visit, kind: Kind, id: str = "") -> Response:
    return visit.page(f"{kind}.html", draft=editing.find(visit.project, kind, id) if id else None)


@router.post("/drafts/{kind}")
def save(visit: Visit, kind: Kind, form: Form) -> Response:
    changes: dict[str, Any] = form.texts(*Persona.model_fields)
    if kind == "case":
        tags = dict(zip(form.all("tag"), map(str.strip, form.all("value")), strict=False))
        named = {name.strip(): value for name, value in tags.items() if name.strip()}
        changes = {**form.texts("input", "reference"), "sets": set_names(form["sets"]), "tags": named}
    saved = editing.save(
        visit.project, kind, form["id"], {**changes, "status": form["status"]}, visit.reviewer, form.seen
    )
    return done(f"Saved the {kind}.", visit.url(f"/{kind}s"), edit_notes(visit.project, kind, [saved]))


@router.post("/drafts/{kind}/upload")
def upload(visit: Visit, kind: Kind, form: Form) -> Response:
    read = uploads.add_drafts(visit.project, kind, *form.file(), visit.reviewer, "approve" in form)
    if "file" in read:
        return done(f"Read {count(read['cases'], 'case')}. {read['file']} brings its own answers, so runs now use it.")
    counts = ", ".join(f"{read[name]:,} {name}" for name in ("new", "changed", "unchanged") if read[name])
    return done(f"Read the file: {counts or 'no rows'}.", notes=read["notes"])


@router.post("/cases/source")
def change_source(visit: Visit, form: Form) -> Response:
    notes = uploads.copy_file_cases(visit.project, visit.reviewer) if form["then"] == "copy" else []
    name_cases_file(visit.project, None)
    return done("Runs now take the approved cases on this page. The file is untouched.", notes=notes)
