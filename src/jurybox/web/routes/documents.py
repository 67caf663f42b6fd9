"""The knowledge base."""

from fastapi import APIRouter, Response

from jurybox.errors import JuryboxError, NotFound
from jurybox.text import count
from jurybox.web.forms import Form
from jurybox.web.pages import Paged
from jurybox.web.visits import ProjectVisit, Visit, done
from jurybox.workflow.uploads import add_documents, read_documents, remove_document

router = APIRouter()


@router.get("/documents")
def documents(visit: Visit, page: int = 1) -> Response:
    try:
        found, notes = read_documents(visit.project)
    except JuryboxError as error:
        found, notes = [], [str(error)]
    return visit.page("documents.html", documents=Paged(found, page), notes=notes)


@router.post("/documents")
def upload(visit: Visit, form: Form) -> Response:
    files = form.files()
    replaced = add_documents(visit.project, files)
    kept = f" {replaced:,} took the place of an older file, which is {_kept(visit)}." if replaced else ""
    return done(f"Added {count(len(files), 'document')}.{kept}")


@router.get("/document")
def document(visit: Visit, name: str, page: int = 1) -> Response:
    found = next((each for each in read_documents(visit.project)[0] if each.name == name), None)
    if found is None:
        raise NotFound(f"There is no document `{name}`.")
    return visit.page("document.html", document=found, passages=Paged(found.passages, page))


@router.post("/document/remove")
def remove(visit: Visit, form: Form) -> Response:
    remove_document(visit.project, form.whole("name"))
    return done(f"Removed {form['name']}. The file is {_kept(visit)}.", visit.url("/documents"))


def _kept(visit: ProjectVisit) -> str:
    return "kept in the store, for the runs that used it" if visit.account else "kept in .jurybox/removed"
