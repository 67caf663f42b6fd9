"""A run's scores and its judges."""

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from jurybox.web.forms import Form
from jurybox.web.guards import REPORT_POLICY
from jurybox.web.visits import ProjectVisit, Visit, done
from jurybox.workflow.disagreements import unsettled
from jurybox.workflow.labelling import import_labels
from jurybox.workflow.slices import slices
from jurybox.workflow.summary import summarise
from jurybox.workflow.uploads import as_file

router = APIRouter()
_SMALL_SLICE = 5


@router.get("")
def results(visit: Visit) -> Response:
    job = visit.project.jobs.latest("run", visit.run.number)
    return visit.page(
        "results.html", summary=summarise(visit.results), job=job, telling=_telling_slices(visit), unsettled=unsettled
    )


def _telling_slices(visit: ProjectVisit) -> set[tuple[str, str, str]]:
    """By rubric, tag and value: slices so small that their score gives away a verdict that must stay hidden."""
    tags = slices(visit.results.outline).items()
    small = {(tag, value): rows for tag, values in tags for value, rows in values.items() if len(rows) < _SMALL_SLICE}
    desks = [visit.desk(each.name) for each in visit.run.pins.spec.rubrics] if small else []
    return {
        (desk.rubric.name, *name) for desk in desks for name, rows in small.items() if not desk.veiled.isdisjoint(rows)
    }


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
        read = import_labels(visit.project, file, str(visit.run.number), form["reviewer"] or None, None, visit.reviewer)
    if visit.account and read["reviewers"]:
        names = ", ".join(read["reviewers"])
        visit.project.events.add(visit.reviewer, "labels", f"Uploaded {file.name}, with labels in the name of {names}.")
    picked = f" {read['picked']:,} are not part of the random sample, and decide their own rows only."
    unread = "".join(f" The column `{column}` was not read." for column in read["unread_columns"])
    counts = ", ".join(f"{read[kind]:,} {kind}" for kind in ("new", "changed", "unchanged"))
    return done(f"Read the labels: {counts}.{picked if read['picked'] else ''}{unread}")
