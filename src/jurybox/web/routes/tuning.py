"""Tune a judge, read the report, and adopt the winner."""

from contextlib import suppress

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from jurybox.errors import JuryboxError, NotFound
from jurybox.stats.agreement import Metric
from jurybox.tuning import adopting
from jurybox.tuning.cycles import Order, find_cycle
from jurybox.tuning.project_bench import ProjectBench
from jurybox.tuning.report import Report
from jurybox.web.forms import Form
from jurybox.web.guards import REPORT_POLICY
from jurybox.web.visits import ProjectVisit, Visit, done

router = APIRouter()
_MOST_DRAFTS = 10


def _last_report(visit: ProjectVisit, bench: ProjectBench) -> Report:
    report = Report(bench, adopting.last_cycle(bench))
    shown = (row.subject for row in report.cycle.plan.rows if row.split == "development" or report.pair)
    visit.project.labels.add_sightings(visit.reviewer, bench.rubric.name, set(shown))
    return report


@router.get("/tune")
def tuning(visit: Visit, rubric: str, judge: str) -> Response:
    bench, report, obstacle = ProjectBench(visit.project, rubric, judge), None, None
    try:
        cycle, notes = find_cycle(bench, Order())
    except JuryboxError as error:
        cycle, notes, obstacle = None, [], str(error)
    with suppress(NotFound):
        report = Report(bench, adopting.last_cycle(bench))
    job = visit.project.jobs.latest("tuning")
    is_own = job and (job.arguments["rubric"], job.arguments["judge"]) == (bench.rubric.name, judge)
    return visit.page(
        "tuning.html",
        bench=bench,
        report=report,
        cycle=cycle,
        notes=notes,
        obstacle=obstacle,
        job=job if is_own else None,
    )


@router.post("/tune")
def tune(visit: Visit, form: Form) -> Response:
    bench, drafts = ProjectBench(visit.project, form["rubric"], form["judge"]), form.integer("drafts")
    if form["metric"] not in ("", *Metric) or not 0 <= (drafts or 0) <= _MOST_DRAFTS:
        raise JuryboxError(f"Choose a metric from the list, and 0 to {_MOST_DRAFTS} drafts.")
    return visit.started(
        "tuning_forecast" if form["then"] == "forecast" else "tuning",
        **form.texts("judge", "metric", "prompt"),
        rubric=bench.rubric.name,
        models=form.lines("models"),
        drafts=drafts,
        stage={"select": "select", "test": "test"}.get(form["then"]),
        winner=form["winner"] or None,
        restart="restart" in form,
        cycles=len(visit.project.tunings.load(bench.rubric.name)),
        max_cost=form.number("max_cost"),
    )


@router.get("/tune/report")
def report(visit: Visit, rubric: str, judge: str) -> Response:
    from jurybox.tuning.exporting import as_html  # Matplotlib is slow to import.

    html = as_html(_last_report(visit, ProjectBench(visit.project, rubric, judge)))
    return HTMLResponse(html, headers={"Content-Security-Policy": REPORT_POLICY})


@router.post("/tune/adopt")
def adopt(visit: Visit, form: Form) -> Response:
    adopted = adopting.adopt(ProjectBench(visit.project, form["rubric"], form["judge"]))
    return done(f"{form['judge']} now has {adopted.leader}. Resume a run, or start one, to judge answers with it.")
