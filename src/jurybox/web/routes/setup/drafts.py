"""List, write, edit, approve and reject personas and cases."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, Response

from jurybox.errors import JuryboxError
from jurybox.files.cases import set_names, traffic_of
from jurybox.files.logs.detection import holds_results
from jurybox.project import uploads
from jurybox.project.case_sets import set_paths
from jurybox.project.drafts import edits
from jurybox.project.drafts.approval import STATUSES, edit_notes
from jurybox.project.logs.previews import LARGE, previewed_sets, size_of_files
from jurybox.project.settings import LOG_SETTINGS, save_log_settings
from jurybox.project.spec_edits import name_case_files
from jurybox.records import Case
from jurybox.spec.generation import Persona
from jurybox.store.drafts import Kind
from jurybox.text import count
from jurybox.web.access import EDIT, OWN
from jurybox.web.field_labels import about_field
from jurybox.web.forms import Form
from jurybox.web.pages import Paged
from jurybox.web.project_request import Current, ProjectRequest, form_reply
from jurybox.web.remedies import explained

router = APIRouter(prefix="/p/{slug}")


@router.get("/cases", dependencies=[OWN])
def cases(current: Current, status: str = "", words: str = "", page: int = 1) -> Response:
    in_file: Sequence[Case] = []
    project, problem, size = current.project, None, size_of_files(current.project)
    is_log = size > LARGE
    try:
        if not is_log:
            in_file = previewed_sets(project).get("main", [])
            is_log = bool(traffic_of(in_file)) or any(map(holds_results, set_paths(project, "main")))
    except JuryboxError as error:
        problem = explained(error)
    about = {"unread": size if size > LARGE else 0, "is_log": is_log, "parts": LOG_SETTINGS, "problem": problem}
    traffic = traffic_of(in_file)
    return _listing(current, "case", status, words, page, in_file=Paged(in_file, page), traffic=traffic, **about)


@router.post("/cases/logs", dependencies=[EDIT])
def save_logs(current: Current, form: Form) -> Response:
    lines = [line.partition(":") for line in form.lines("columns")]
    columns = {name.strip(): path.strip() for name, _, path in lines}
    if len(columns) < len(lines) or not all((*columns, *columns.values())):
        raise JuryboxError(
            about_field("columns", "Write each name once, with its place, such as `input: request.text`.")
        )
    redact = {"": None, "yes": True, "no": False}[form.choice("redact", ("", "yes", "no"))]
    values = {"columns": columns, "sample": form.integer("sample"), **form.texts("since", "until"), "redact": redact}
    return form_reply("Saved.", notes=save_log_settings(current.project, form.edited(values), form.seen))


@router.get("/personas", dependencies=[OWN])
def personas(current: Current, status: str = "", words: str = "", page: int = 1) -> Response:
    return _listing(current, "persona", status, words, page)


def _listing(current: ProjectRequest, kind: Kind, status: str, words: str, page: int, **more: Any) -> Response:
    drafts = current.project.drafts.load(kind)
    found = edits.filter_drafts(drafts, status, words)
    return current.page(
        f"{kind}s.html",
        kind=kind,
        drafts=Paged(found, page),
        counts=Counter(each.status for each in drafts),
        total=len(drafts),
        listing=edits.listing_version(found),
        status=status,
        words=words,
        job=current.project.jobs.latest(f"{kind}s"),
        **more,
    )


@router.post("/drafts/{kind}/status", dependencies=[OWN])
def set_status(current: Current, kind: Kind, form: Form) -> Response:
    status = form.choice("to", STATUSES)
    if "all" in form:
        found = edits.filter_drafts(current.project.drafts.load(kind), form["status"], form["words"])
        chosen = edits.unchanged_listing(found, form["listing"])
    else:
        chosen = edits.ticked_drafts(current.project, kind, form.all("chosen"))
    changed = edits.change_status(current.project, kind, chosen, status, current.reviewer)
    said = f"{count(len(changed), kind)} now {'in draft' if status == 'draft' else status}."
    return form_reply(said, notes=edit_notes(current.project, kind, changed))


@router.get("/drafts/{kind}", dependencies=[OWN])
def edit(current: Current, kind: Kind, id: str = "") -> Response:
    return current.page(f"{kind}.html", draft=edits.get_draft(current.project, kind, id) if id else None)


@router.post("/drafts/{kind}", dependencies=[EDIT])
def save(current: Current, kind: Kind, form: Form) -> Response:
    changes: dict[str, Any] = form.texts(*Persona.model_fields)
    if kind == "case":
        tags = dict(zip(form.all("tag"), map(str.strip, form.all("value")), strict=False))
        named = {name.strip(): value for name, value in tags.items() if name.strip()}
        texts = form.texts("input", "reference", *["goal"] * ("goal" in form))
        changes = {**texts, "sets": set_names(form["sets"]), "tags": named}
    saved = edits.save_edit(
        current.project, kind, form["id"], {**changes, "status": form["status"]}, current.reviewer, form.seen
    )
    return form_reply(f"Saved the {kind}.", current.url(f"/{kind}s"), edit_notes(current.project, kind, [saved]))


@router.post("/drafts/{kind}/upload", dependencies=[EDIT])
def upload(current: Current, kind: Kind, form: Form) -> Response:
    read = uploads.add_drafts(current.project, kind, form.files(), current.reviewer, "approve" in form)
    if "file" in read:
        return form_reply(
            f"Read {count(read['cases'], 'case')}. {read['file']} brings its own answers, so runs now use it.",
            notes=read["notes"],
        )
    counts = ", ".join(f"{read[name]:,} {name}" for name in ("new", "changed", "unchanged") if read[name])
    return form_reply(f"Read the file: {counts or 'no rows'}.", notes=read["notes"])


@router.post("/cases/source", dependencies=[EDIT])
def change_source(current: Current, form: Form) -> Response:
    notes = uploads.copy_file_cases(current.project, current.reviewer) if form["then"] == "copy" else []
    name_case_files(current.project, [])
    return form_reply("Runs now take the approved cases on this page. The file is untouched.", notes=notes)
