"""Scores over runs, and two runs side by side."""

from fastapi import APIRouter, Response

from jurybox.web.forms import Form
from jurybox.web.pages import Paged
from jurybox.web.visits import ProjectVisit, Visit, done
from jurybox.workflow.comparing import wording
from jurybox.workflow.comparing.history import history, trends
from jurybox.workflow.comparing.runs import Comparison
from jurybox.workflow.desk import Desk

router = APIRouter()


@router.get("/history")
def over_time(visit: Visit) -> Response:
    return visit.page("history.html", history=history(visit.project), trends=trends)


@router.get("/compare")
def compare(
    visit: Visit, first: str, second: str, rubric: str = "", show: str = "regressed", page: int = 1
) -> Response:
    found = Comparison(visit.project, visit.project.find_run(first), visit.project.find_run(second))
    later = max(found.runs, key=lambda each: each.run.number)
    name = later.of(rubric).rubric.name if rubric else next(iter(found.changes))
    show = show if show in ("fixed", "unstable") else "regressed"
    keys, desks = found.figures["rubrics"][name][show], _desks(visit, found, name)
    # Being listed as regressed or fixed gives both verdicts away.
    hidden = {desk.outline.entries[at].key for desk in desks for at in desk.veiled}
    paged = Paged([key for key in keys if key not in hidden], page)
    answers = {key: found.answers(key) for key in paged.rows}
    for side, desk in enumerate(desks):
        desk.note_verdicts_shown(pair[side][0] for pair in answers.values())
    withheld = len(keys) - len(paged.all)
    return visit.page(
        "compare.html",
        found=found,
        words=wording,
        name=name,
        show=show,
        paged=paged,
        answers=answers,
        withheld=withheld,
    )


@router.post("/compare/rejudge")
def rejudge(visit: Visit, form: Form) -> Response:
    return visit.started("rejudging", **form.texts("first", "second"))


@router.post("/compare/unveil")
def unveil(visit: Visit, form: Form) -> Response:
    found = Comparison(visit.project, visit.project.find_run(form["first"]), visit.project.find_run(form["second"]))
    for desk in _desks(visit, found, form["rubric"]):
        desk.note_verdicts_shown(desk.veiled)
    return done()


def _desks(visit: ProjectVisit, found: Comparison, name: str) -> list[Desk]:
    rubric = max(found.runs, key=lambda each: each.run.number).of(name).rubric
    return [visit.desk_for(each.run, each.with_rubric(rubric).rubric) for each in found.runs]
