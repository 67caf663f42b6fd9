"""Why a run's answers fail, and what to do about a group of them."""

from dataclasses import asdict

from fastapi import APIRouter, Response

from jurybox.text import count
from jurybox.web.forms import Form
from jurybox.web.visits import Visit, done

router = APIRouter()


@router.get("/diagnosis")
def diagnosis(visit: Visit, rubric: str | None = None) -> Response:
    from jurybox.workflow.diagnosing.groups import all_groups, diagnose  # SciPy's statistics are slow to import.

    desk = visit.desk(rubric)
    found = diagnose(visit.results, visit.results.of(desk.rubric.name), desk.veiled)
    desk.note_verdicts_shown(at for group in all_groups(found) for at in group["positions"])
    job = visit.project.jobs.latest("advice")
    is_own = job and job.arguments == {"number": visit.run.number, "rubric": desk.rubric.name}
    advice = job.result["advice"] if job and is_own and job.result else {}
    return visit.page(
        "diagnosis.html", rubric=desk.rubric, found=found, advice=advice, job=job if is_own and not advice else None
    )


@router.post("/diagnosis/advice")
def advise(visit: Visit, form: Form) -> Response:
    return visit.started("advice", number=visit.run.number, rubric=visit.results.of(form["rubric"]).rubric.name)


@router.post("/diagnosis")
def act(visit: Visit, form: Form) -> Response:
    from jurybox.workflow.diagnosing import acting
    from jurybox.workflow.diagnosing.groups import diagnose

    results, desk = visit.results, visit.desk(form["rubric"])
    group = acting.find_group(diagnose(results, results.of(form["rubric"]), desk.veiled), form.whole("group"))
    if form["then"] == "write":
        visit.start(
            "cases", order=asdict(acting.order_like(results, group, form["set"], form.integer("count") or 10, None))
        )
        return done(go=visit.url("/cases", status="draft"))
    saved = acting.save_group(results, group, form["set"], visit.reviewer)
    return done(
        f"Saved {count(saved, 'case')} in the set {form['set']}. After your change, start a new run and compare."
    )
