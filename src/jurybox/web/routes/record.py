"""Who changed what in a shared project, and the whole project as a file."""

from typing import get_args

from fastapi import APIRouter, Response

from jurybox.hosting.archives import archive_stored
from jurybox.store.events import Event, Topic
from jurybox.store.labels import Label
from jurybox.web.pages import Paged
from jurybox.web.routes.downloads import download
from jurybox.web.visits import Visit
from jurybox.workflow.wording import outcome_text

router = APIRouter()


@router.get("/record")
def record(visit: Visit, topic: str = "", page: int = 1) -> Response:
    project = visit.project
    desks = [visit.desk(each.name) for each in visit.run.pins.spec.rubrics] if project.runs.numbers() else []
    veiled = {(desk.rubric.name, desk.entry(at).subject) for desk in desks for at in desk.veiled}
    labels = [_as_event(each, (each.rubric, each.subject) in veiled) for each in project.labels.load().labels]
    found = [each for each in (*project.events.load(), *labels) if topic in ("", each.topic)]
    events = Paged(sorted(found, key=lambda each: each.created_at)[::-1], page)
    return visit.page("people/record.html", events=events, topic=topic, topics=get_args(Topic))


@router.get("/archive")
def archive(visit: Visit) -> Response:
    return download(f"{visit.slug}.zip", lambda path: archive_stored(visit.project.database, visit.listed, path))


def _as_event(label: Label, is_veiled: bool) -> Event:
    about = f"case {label.key} of run {label.run}, on {label.rubric}"
    if label.value is None:
        text = f"Took back their label on {about}."
    else:
        value = "(hidden until you have labelled it)" if is_veiled else outcome_text(label.value)
        text = f"{'Decided' if label.origin == 'picked' else 'Labelled'} {about}: {value}"
    return Event(label.reviewer, "labels", text, created_at=label.created_at)
