"""A run's scores and its judges."""

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from jurybox.web.forms import Form
from jurybox.web.guards import REPORT_POLICY
from jurybox.web.visits import Visit, done
from jurybox.workflow.labelling import import_labels
from jurybox.workflow.summary import summarise
from jurybox.workflow.uploads import as_file

router = APIRouter()


@router.get("")
def results(visit: Visit) -> Response:
    job = visit.project.jobs.latest("run", visit.run.number)
    return visit.page("results.html", summary=summarise(visit.results), job=job)


@router.get("/judges")
def judges(visit: Visit) -> Response:
    return visit.page("judges.html", summary=summarise(visit.results))


@router.get("/alignment")
def alignment(visit: Visit, rubric: str, judge: str | None = None) -> Response:
    from jurybox.alignment.runs import study_run  # pandas is slow to import.
    from jurybox.alignment.showing import as_html

    studies, desk = study_run(visit.results, rubric, [judge] if judge else [], []), visit.desk(rubric)
    desk.note_verdicts_shown(desk.labelled.sample.measured)
    return HTMLResponse(as_html(list(studies.values())), headers={"Content-Security-Policy": REPORT_POLICY})


@router.post("/labels")
def upload_labels(visit: Visit, form: Form) -> Response:
    with as_file(*form.file()) as file:
        read = import_labels(visit.project, file, str(visit.run.number), form["reviewer"] or None, None)
    picked = f" {read['picked']:,} are not part of the random sample, and decide their own rows only."
    unread = "".join(f" The column `{column}` was not read." for column in read["unread_columns"])
    counts = ", ".join(f"{read[kind]:,} {kind}" for kind in ("new", "changed", "unchanged"))
    return done(f"Read the labels: {counts}.{picked if read['picked'] else ''}{unread}")
