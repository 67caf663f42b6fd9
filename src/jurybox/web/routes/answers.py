"""The table of answers, and each one's page."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response

from jurybox.errors import JuryboxError
from jurybox.report.run import judged_claims
from jurybox.web.forms import Form
from jurybox.web.pages import Paged
from jurybox.web.visits import ProjectVisit, Visit, done
from jurybox.workflow.browsing import Query, find_answers
from jurybox.workflow.desk import Decision, Desk

router = APIRouter()


def _desks(visit: ProjectVisit) -> dict[str, Desk]:
    return {each.name: visit.desk(each.name) for each in visit.run.pins.spec.rubrics}


def _shows_own_label(desk: Desk, position: int, query: Query) -> bool:
    """Then the table tells the reviewer nothing of the verdicts."""
    review = desk.review(position)
    return bool(review.decision) and not review.not_by(desk.reviewer) and query.view != "disagreements"


@router.get("/answers")
def answers(visit: Visit, query: Annotated[Query, Depends()], page: int = 1) -> Response:
    results, desks = visit.results, _desks(visit)
    veiled = {name: desk.veiled for name, desk in desks.items()}
    found = find_answers(results, query, veiled)
    paged = Paged(found.positions, page)
    for desk in desks.values():
        desk.note_verdicts_shown(
            at for at in paged.rows if at not in desk.veiled and not _shows_own_label(desk, at, query)
        )
    return visit.page(
        "answers.html",
        query=query,
        paged=paged,
        rows=list(results.rows(paged.rows)),
        veiled=veiled,
        withheld=found.withheld,
        shows_veiled=any(not each.isdisjoint(paged.rows) for each in veiled.values()),
    )


@router.post("/answers/unveil")
def unveil(visit: Visit, form: Form) -> Response:
    position = form.integer("position")
    for name, desk in _desks(visit).items():
        if form["rubric"] in ("", name):
            desk.note_verdicts_shown(desk.veiled if position is None else [position])
    return done()


@router.get("/answers/{position}")
def answer(visit: Visit, position: int) -> Response:
    desks = _desks(visit)
    for desk in desks.values():
        desk.note_verdicts_shown([] if position in desk.veiled else [position])
    (rows,) = visit.results.rows([position])
    return visit.page("answer.html", rows=rows, desks=desks, position=position, judged_claims=judged_claims)


@router.post("/answers/{position}")
def override(visit: Visit, position: int, form: Form) -> Response:
    desk = visit.desk(form["rubric"])
    if "withdraw" in form:
        desk.decide(position, "picked", Decision(None), form.seen)
        return done("Your override is taken back.")
    if not (form["value"] and form["note"]):
        raise JuryboxError("An override needs a label and a reason.")
    desk.decide(position, "picked", Decision(form["value"], form["note"]), form.seen)
    return done("Saved. It decides this answer, and leaves the score as it is.")
