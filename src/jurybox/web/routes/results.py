"""A run's scores and its judges."""

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from jurybox.analysis.summary import summarise
from jurybox.analysis.weakest import lowest_group
from jurybox.probing.expectations import why_not_probed
from jurybox.project.case_sets import AWAITING_APPROVAL
from jurybox.project.uploads import as_file
from jurybox.results.sample_order import USUAL_SIZE
from jurybox.results.search import disputed
from jurybox.review.disagreements import unsettled
from jurybox.review.import_labels import import_labels
from jurybox.review.sheets import sample_every_repeat
from jurybox.text import count
from jurybox.web.access import OWN, VIEW
from jurybox.web.forms import Form
from jurybox.web.guards import REPORT_POLICY
from jurybox.web.project_request import Current, form_reply

router = APIRouter(prefix="/p/{slug}/runs/{run}")


@router.get("", dependencies=[VIEW])
def results(current: Current) -> Response:
    job = current.project.jobs.latest("run", current.run.number)
    summary, blindness = summarise(current.results), current.results_blindness()
    return current.page(
        "results.html",
        summary=summary,
        job=job,
        blindness=blindness,
        unsettled=unsettled,
        lowest_group=lowest_group,
        AWAITING_APPROVAL=AWAITING_APPROVAL,
    )


@router.post("/show-everything", dependencies=[OWN])
def show_everything(current: Current, form: Form) -> Response:
    """The comparison of two runs sends the other one as `also`."""
    for run in (current.run, *map(current.project.find_run, form.all("also"))):
        current.blindness(run).lift()
    return form_reply("Every verdict is now shown to you. Your colleagues can still label the sample blind.")


@router.post("/every-repeat", dependencies=[OWN])
def every_repeat(current: Current, form: Form) -> Response:
    results = current.results
    sample_every_repeat(results, [results.of(form["rubric"])], results.sample_size or USUAL_SIZE)
    return form_reply(go=current.run_url("/review", rubric=form["rubric"]))


@router.get("/judges", dependencies=[VIEW])
def judges(current: Current) -> Response:
    job = current.project.jobs.latest("probe")
    return current.page(
        "judges.html",
        summary=summarise(current.results),
        disputed=disputed,
        probed=[each for each in current.run.pins.spec.rubrics if not why_not_probed(each)],
        job=job if job and job.arguments["number"] == current.run.number else None,
    )


@router.post("/probe", dependencies=[OWN])
def probe(current: Current, form: Form) -> Response:
    kind = "probe_forecast" if form["then"] == "forecast" else "probe"
    return current.started(kind, number=current.run.number, facts="facts" in form)


@router.get("/alignment", dependencies=[VIEW])
def alignment(current: Current, rubric: str, judge: str | None = None) -> Response:
    from jurybox.alignment.from_run import align_run  # pandas is slow to import.
    from jurybox.alignment.output import alignment_html

    by_rubric = align_run(current.results, rubric, [judge] if judge else [], [])
    current.blindness().note_seen(current.results.of(rubric).labelled.sample.measured)
    return HTMLResponse(alignment_html(list(by_rubric.values())), headers={"Content-Security-Policy": REPORT_POLICY})


@router.post("/labels", dependencies=[OWN])
def upload_labels(current: Current, form: Form) -> Response:
    with as_file(*form.file()) as file:
        read = import_labels(
            current.project, file, str(current.run.number), form["reviewer"] or None, None, current.reviewer
        )
    if current.account and read["reviewers"]:
        names = ", ".join(read["reviewers"])
        current.project.events.add(
            current.reviewer, "labels", f"Uploaded {file.name}, with labels in the name of {names}."
        )
    notes = [f"The column `{column}` was not read." for column in read["unread_columns"]]
    if read["picked"]:
        notes.append(f"{read['picked']:,} are not part of the random sample, so they do not change the score.")
    if read["unanswered"]:
        notes.append(f"Left out: {count(read['unanswered'], 'label')} for cases with no answer in this run.")
    counts = ", ".join(f"{read[kind]:,} {kind}" for kind in ("new", "changed", "unchanged"))
    return form_reply(f"Read the labels: {counts}.", notes=notes)
