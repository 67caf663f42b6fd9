"""Search for a better prompt for the application, read the result, and adopt it. Slow imports are in each route."""

from contextlib import suppress

from fastapi import APIRouter, Response

from jurybox.errors import JuryboxError, NotFound
from jurybox.web.access import EDIT, OWN
from jurybox.web.forms import Form
from jurybox.web.project_request import Current, form_reply
from jurybox.web.remedies import explained

router = APIRouter(prefix="/p/{slug}")


@router.get("/improve", dependencies=[OWN])
def improvement(current: Current, rubric: str = "") -> Response:
    from jurybox.improving import wording
    from jurybox.improving.adopt import why_not_adopt
    from jurybox.improving.application import Application
    from jurybox.improving.cycles import USUAL_ROUNDS, find_cycle, last_cycle
    from jurybox.improving.report import ImprovementReport

    project = current.project
    rubrics, cycles = [each for each in project.spec.rubrics if not each.pairwise], project.tunings.of_application()
    names = [each.name for each in rubrics or project.spec.rubrics]
    name = project.spec.rubric(rubric or next((c.rubric for c in cycles[::-1] if c.rubric in names), names[0])).name
    report, cycle, notes, obstacle = None, None, list[str](), None
    try:
        application = Application(project, name)
        with suppress(NotFound):
            report = ImprovementReport(application, last_cycle(application))
        cycle, notes = find_cycle(application, restart=False)
    except JuryboxError as error:
        obstacle = explained(error)
    job = project.jobs.latest("improvement")
    return current.page(
        "improvement.html",
        name=name,
        rubrics=rubrics,
        report=report,
        cycle=cycle,
        notes=notes,
        obstacle=obstacle,
        job=job if job and job.arguments["rubric"] == name else None,
        words=wording,
        why_not_adopt=why_not_adopt,
        usual_rounds=USUAL_ROUNDS,
    )


@router.post("/improve", dependencies=[OWN])
def improve(current: Current, form: Form) -> Response:
    from jurybox.improving.cycles import MOST_ROUNDS, USUAL_ROUNDS

    rounds = USUAL_ROUNDS if (given := form.integer("rounds")) is None else given
    if not 1 <= rounds <= MOST_ROUNDS:
        raise JuryboxError(f"Drafts to try: enter 1 to {MOST_ROUNDS}.")
    return current.started(
        "improvement_forecast" if form["then"] == "forecast" else "improvement",
        rubric=current.project.spec.rubric(form["rubric"]).name,
        rounds=rounds,
        test=form["then"] != "search",
        restart="restart" in form,
        cycles=len(current.project.tunings.of_application()),
        max_cost=form.number("max_cost"),
    )


@router.post("/improve/adopt", dependencies=[EDIT])
def adopt(current: Current, form: Form) -> Response:
    from jurybox.improving.adopt import adopt_winner
    from jurybox.improving.application import Application

    adopt_winner(Application(current.project, form["rubric"]))
    return form_reply("Jurybox now gives your application the new prompt. Copy it to wherever you deploy it.")
