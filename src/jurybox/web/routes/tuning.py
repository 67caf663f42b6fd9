"""Tune a judge, read the report, and adopt the winner. The statistics are slow to import, so that waits for use."""

from contextlib import suppress

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from jurybox.errors import JuryboxError, NotFound
from jurybox.web.forms import Form
from jurybox.web.guards import REPORT_POLICY
from jurybox.web.visits import Visit, done

router = APIRouter()
_MOST_DRAFTS = 10


@router.get("/tune")
def tuning(visit: Visit, rubric: str, judge: str) -> Response:
    from jurybox.tuning import adopting
    from jurybox.tuning.cycles import Order, find_cycle
    from jurybox.tuning.project_bench import ProjectBench
    from jurybox.tuning.report import Report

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
    from jurybox.stats.agreement import Metric
    from jurybox.tuning.project_bench import ProjectBench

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
    from jurybox.tuning import adopting
    from jurybox.tuning.exporting import as_html
    from jurybox.tuning.project_bench import ProjectBench
    from jurybox.tuning.report import Report

    bench = ProjectBench(visit.project, rubric, judge)
    found = Report(bench, adopting.last_cycle(bench))
    shown = {row.subject for row in found.cycle.plan.rows if row.split == "development" or found.pair}
    visit.project.labels.add_sightings(visit.reviewer, bench.rubric.name, shown)
    html = as_html(found)
    return HTMLResponse(html, headers={"Content-Security-Policy": REPORT_POLICY})


@router.post("/tune/adopt")
def adopt(visit: Visit, form: Form) -> Response:
    from jurybox.tuning import adopting
    from jurybox.tuning.project_bench import ProjectBench

    adopted = adopting.adopt(ProjectBench(visit.project, form["rubric"], form["judge"]))
    return done(f"{form['judge']} now has {adopted.leader}. Resume a run, or start one, to judge answers with it.")
