"""The review page. In blind review, nothing that it sends is made from a verdict until there is a label."""

from typing import Any, Literal

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from jurybox.errors import JuryboxError, NotAllowed, NotFound
from jurybox.judges.claims import Evidence
from jurybox.report.run import judged_claims
from jurybox.spec.rubrics import Rubric
from jurybox.store.labels import Origin
from jurybox.store.outlines import Entry
from jurybox.web.forms import Form
from jurybox.web.visits import ProjectVisit, Visit, done
from jurybox.workflow.desk import MAX_NOTE, Decision, Desk
from jurybox.workflow.disagreements import disputed, unsettled
from jurybox.workflow.figures import estimate_figures
from jurybox.workflow.looking_up import look_up

router = APIRouter()
Queue = Literal["sample", "disagreements", "unsettled"]
_ORIGINS: dict[Queue, Origin] = {"sample": "sample", "disagreements": "picked", "unsettled": "picked"}
_MOST_DISAGREEMENTS = 200


class Sent(BaseModel):
    reviewer: str
    seen: str
    value: str | None
    note: str = ""
    marked: list[int] = []


class Hand(BaseModel):
    holding: list[int] = Field(max_length=1_000)
    deferred: list[int] = Field([], max_length=1_000)
    more: int = Field(ge=0)


@router.get("/review")
def review(visit: Visit, rubric: str | None = None, queue: Queue = "sample") -> Response:
    desk, origin = _desk(visit, rubric, None, queue), _ORIGINS[queue]
    if desk.rubric.match:
        raise JuryboxError(f"{desk.rubric.name} is matched against the reference, and needs no labels.")
    positions = desk.sample
    if queue != "sample":
        listing = disputed if queue == "disagreements" else unsettled
        found = (at for at in listing(visit.results.of(desk.rubric.name)) if at not in desk.veiled)
        twins: set[object] = set()  # Identical repeats share their labels.
        positions = [at for at in found if _is_first(desk.outline.entries[at], twins)]
    items = [
        {
            "position": at,
            "mine": desk.own(at, origin) is not None,
            "others": not desk.lacks(at)
            if queue == "sample"
            else any(each.origin == origin for each in desk.review(at).not_by(desk.reviewer)),
        }
        for at in (positions if queue == "sample" else positions[:_MOST_DISAGREEMENTS])
    ]
    choices = _choices(desk.rubric)
    return visit.page(
        "review/page.html",
        desk=desk,
        queue=queue,
        items=items,
        total=len(positions),
        unsettled=len(unsettled(visit.results.of(desk.rubric.name))) if visit.owns and desk.overlap else 0,
        choices=choices,
        longest_note=MAX_NOTE,
    )


@router.get("/review/progress")
def progress(visit: Visit, rubric: str) -> Response:
    """The interval's width, and not its place, which would steer the reviewer."""
    desk = visit.desk(rubric, recent=True)
    estimate = estimate_figures(desk.labelled.corrected, visit.project.spec.margin)
    return visit.page("review/progress.html", desk=desk, estimate=estimate, sample=desk.labelled.sample)


@router.get("/review/search")
def search(visit: Visit, words: str) -> Response:
    return visit.page("review/found.html", words=words, passages=look_up(visit.project, visit.run, words))


@router.post("/review/deal")
def deal(visit: Visit, rubric: str, hand: Hand) -> Response:
    desk = visit.desk(rubric, recent=True)
    dealt = desk.deal(hand.holding, hand.deferred, hand.more)
    return JSONResponse({"dealt": dealt, "covered": [at for at in desk.sample if not desk.lacks(at)]})


@router.post("/review/grow")
def grow(visit: Visit, form: Form) -> Response:
    desk = visit.desk(form["rubric"])
    desk.grow_sample(max(form.integer("more") or 1, 1))
    return done(go=visit.run_url("/review", rubric=desk.rubric.name))


@router.get("/review/{position}")
def item(visit: Visit, position: int, rubric: str, queue: Queue, reviewer: str) -> Response:
    desk = _desk(visit, rubric, reviewer, queue, position)
    slot = desk.slot(position)
    if slot.answer is None:
        raise NotFound("This case has no answer.")
    evidence = Evidence.from_json(slot.evidence) if slot.evidence and desk.rubric.checks_claims else Evidence([], [])
    own = desk.own(position, _ORIGINS[queue])
    assisted = visit.project.spec.review == "assisted" or (queue != "sample" and position not in desk.veiled)
    settles = queue == "unsettled" and position not in desk.veiled
    return visit.page(
        "review/item.html",
        desk=desk,
        position=position,
        case=slot.case,
        answer=slot.answer,
        evidence=evidence,
        own=own,
        opinions=desk.review(position).sampled if settles else [],
        marked=[n for n, claim in enumerate(evidence.claims) if own and [claim.start, claim.end] in own.marked],
        outdated=[each for each in desk.review(position).outdated if each.reviewer == desk.reviewer],
        verdicts=_verdicts(visit, desk, position) if assisted else None,
    )


@router.post("/review/{position}")
def decide(visit: Visit, position: int, rubric: str, queue: Queue, sent: Sent) -> Response:
    decision, origin = Decision(sent.value, sent.note.strip(), sent.marked), _ORIGINS[queue]
    version = _desk(visit, rubric, sent.reviewer, queue, position).decide(position, origin, decision, sent.seen)
    after = visit.desk(rubric, sent.reviewer, recent=True)
    return JSONResponse(
        {"version": version, "unheeded": after.own(position, origin) in after.review(position).unheeded}
    )


@router.post("/review/{position}/verdicts")
def verdicts(visit: Visit, position: int, rubric: str, reviewer: str) -> Response:
    desk = _desk(visit, rubric, reviewer, "sample", position)
    if visit.project.spec.review == "blind" and not desk.review(position).all_by(desk.reviewer):
        raise JuryboxError("The review is blind: label the answer first.")
    return visit.page("review/verdicts.html", verdicts=_verdicts(visit, desk, position))


def _desk(
    visit: ProjectVisit, rubric: str | None, reviewer: str | None, queue: Queue, position: int | None = None
) -> Desk:
    desk = visit.desk(rubric, reviewer, recent=position is not None)
    entry = None if position is None else desk.entry(position)
    # A label records the sources that were shown, so they must be known here.
    if entry and not (entry.answer and (entry.evidence or not desk.rubric.checks_claims)):
        desk = visit.desk(rubric, reviewer)
    if not (visit.owns or (queue == "sample" and (position is None or position in desk.sample))):
        raise NotAllowed("Reviewers label the random sample. The other answers are for the project's owners.")
    return desk


def _verdicts(visit: ProjectVisit, desk: Desk, position: int) -> dict[str, Any]:
    desk.note_verdicts_shown([position])
    row = visit.results.of(desk.rubric.name).row(position, desk.slot(position))
    return {"row": row, "claims": judged_claims(row) if row.evidence and row.verdicts else []}


def _choices(rubric: Rubric) -> list[tuple[str, str]]:
    """Each outcome that gets a button, with its key."""
    if rubric.scale is None:
        return [(label, str(number) if number < 10 else "") for number, label in enumerate(rubric.labels, start=1)]
    low, high = rubric.scale
    if not (low.is_integer() and high.is_integer() and low >= 0 and high <= 10 and high - low > 1):
        return []
    return [(str(n), str(n) if n < 10 else "0" if low else "t") for n in range(int(low), int(high) + 1)]


def _is_first(entry: Entry, seen: set[object]) -> bool:
    is_first = (entry.run_case_id, entry.answer) not in seen
    seen.add((entry.run_case_id, entry.answer))
    return is_first
