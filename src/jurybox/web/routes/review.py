"""The review page. In blind review, it sends nothing that depends on a verdict until the answer is labelled."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from jurybox.errors import JuryboxError, NotAllowed, NotFound
from jurybox.judges.claims import Evidence
from jurybox.project.document_search import look_up
from jurybox.records import Label, Origin
from jurybox.report.html import judged_claims
from jurybox.results.labels import awaits_search, sources_shown
from jurybox.results.rows import question_passages, request_in, shown_pair
from jurybox.results.search import disputed
from jurybox.review.assignments import assign
from jurybox.review.blindness import Blindness
from jurybox.review.disagreements import unsettled
from jurybox.review.outlook import outlook
from jurybox.review.queue import MAX_NOTE, Decision, ReviewQueue, queues_by_answer
from jurybox.spec.rubrics import Rubric
from jurybox.web.access import OWN, REVIEW
from jurybox.web.forms import Form
from jurybox.web.project_request import Current, ProjectRequest, form_reply

router = APIRouter(prefix="/p/{slug}/runs/{run}")
Queue = Literal["sample", "disagreements", "unsettled"]
_ORIGINS: dict[Queue, Origin] = {"sample": "sample", "disagreements": "picked", "unsettled": "picked"}
_MOST_DISAGREEMENTS = 200
_ONLY_THE_SAMPLE = "Reviewers label the random sample. The other answers are for the project's owners."


class LabelSent(BaseModel):
    reviewer: str
    seen: str
    value: str | None
    note: str = ""
    marked: list[int] = []
    turn: int | None = None


class AssignmentRequest(BaseModel):
    assigned: list[int] = Field(max_length=1_000)
    deferred: list[int] = Field([], max_length=1_000)
    more: int = Field(ge=0)


@router.get("/review", dependencies=[REVIEW])
def review(current: Current, rubric: str | None = None, queue: Queue = "sample") -> Response:
    """The sample is labelled on every rubric at once, unless one is named. The other queues are for one rubric."""
    queues = _samples(current, rubric) if queue == "sample" else [_open_queue(current, rubric, None, queue)]
    first, blindness, origin = queues[0], current.blindness(), _ORIGINS[queue]
    if first.rubric.match:
        raise JuryboxError(f"{first.rubric.name} is decided by a match or a check, and needs no labels.")
    if queue == "sample":
        answers = queues_by_answer(queues)
    else:
        answers = dict.fromkeys(_to_settle(current, first, queue, blindness), queues)

    def question(review_queue: ReviewQueue, position: int) -> dict[str, Any]:
        if queue == "sample":
            by_others = not review_queue.lacks(position)
        else:
            by_others = any(each.origin == origin for each in review_queue.review(position).not_by(first.reviewer))
        is_mine = review_queue.own(position, origin) is not None
        return {"rubric": review_queue.rubric.name, "mine": is_mine, "others": by_others}

    listed = list(answers)[: None if queue == "sample" else _MOST_DISAGREEMENTS]
    questions = {at: [question(each, at) for each in answers[at]] for at in listed}
    left = [at for at in listed if not all(each["mine"] or each["others"] for each in questions[at])]
    may_settle = current.owns and first.overlap
    differing = {
        each.rubric.name: len(unsettled(current.results.of(each.rubric.name))) for each in queues if may_settle
    }
    return current.page(
        "review/page.html",
        review_queue=first,
        rubrics=[each.rubric.as_shown for each in queues],
        blindness=blindness,
        queue=queue,
        items=[{"position": at, "questions": each} for at, each in questions.items()],
        left=left,
        total=len(answers),
        unsettled={name: number for name, number in differing.items() if number},
        choices=_choices,
        longest_note=MAX_NOTE,
    )


@router.get("/review/progress", dependencies=[REVIEW])
def progress(current: Current, rubric: str | None = None) -> Response:
    """Show the interval's width but not the score, which could influence the reviewer."""
    queues = _samples(current, rubric, recent=True)
    found, samples = outlook(queues), [each.labelled.sample for each in queues]
    to_add = queues[0].beyond_sample[: found.to_add] if current.owns and not found.too_few else []
    return current.page(
        "review/progress.html",
        rubric=rubric,
        outlook=found,
        held_back=sum(len(each.held_back) for each in samples),
        gaps=len({at for each in samples for at in each.gaps}),
        to_add=len(to_add),
        seen=sum(any(each.has_seen(at) for each in queues) for at in to_add),
    )


@router.get("/review/search", dependencies=[REVIEW])
def search(current: Current, words: str) -> Response:
    return current.page("review/found.html", words=words, passages=look_up(current.project, current.run, words))


@router.post("/review/assign", dependencies=[REVIEW])
def assign_answers(current: Current, asked: AssignmentRequest, rubric: str | None = None) -> Response:
    queues = _samples(current, rubric, recent=True)
    new = assign(queues, asked.assigned, asked.deferred, asked.more)
    return JSONResponse(
        {"new": new, "lacking": {each.rubric.name: [*filter(each.lacks, each.sample)] for each in queues}}
    )


@router.post("/review/grow", dependencies=[OWN])
def grow(current: Current, form: Form) -> Response:
    current.review_queue(form["rubric"]).grow_sample(max(form.integer("more") or 1, 1))
    return form_reply(go=current.run_url("/review", rubric=form["rubric"]))


@router.get("/review/{position}", dependencies=[REVIEW])
def item(current: Current, position: int, rubric: str, queue: Queue, reviewer: str) -> Response:
    review_queue = _open_queue(current, rubric, reviewer, queue, position)
    trial = review_queue.trial(position)
    if trial.answer is None:
        raise NotFound("This case has no answer.")
    evidence = (
        Evidence.from_json(trial.evidence) if trial.evidence and review_queue.rubric.checks_claims else Evidence([], [])
    )
    own = review_queue.own(position, _ORIGINS[queue])
    settles = queue != "sample" and position not in _blindness(review_queue).hidden
    assisted = settles or current.project.spec.review == "assisted"
    pair = shown_pair(trial, review_queue.rubric)

    def as_shown(label: Label) -> Label:
        return replace(label, value=pair.choice(label.value or "")) if pair else label

    return current.page(
        "review/item.html",
        review_queue=review_queue,
        position=position,
        title=request_in(trial.case, trial.answer),
        case=trial.case,
        answer=trial.answer,
        evidence=evidence,
        is_unsearched=awaits_search(review_queue.run_index, review_queue.rubric, position),
        question_passages=question_passages(trial, review_queue.rubric),
        pair=pair,
        own=own and as_shown(own),
        opinions=[as_shown(each) for each in review_queue.review(position).standing if settles and each != own],
        marked=[n for n, claim in enumerate(evidence.claims) if own and [claim.start, claim.end] in own.marked],
        outdated=[
            as_shown(each) for each in review_queue.review(position).outdated if each.reviewer == review_queue.reviewer
        ],
        verdicts=_verdicts(current, [review_queue], position) if assisted else [],
    )


@router.post("/review/{position}", dependencies=[REVIEW])
def decide(current: Current, position: int, rubric: str, queue: Queue, sent: LabelSent) -> Response:
    decision, origin = Decision(sent.value, sent.note.strip(), sent.marked, sent.turn), _ORIGINS[queue]
    version = _open_queue(current, rubric, sent.reviewer, queue, position).decide(position, origin, decision, sent.seen)
    after = current.review_queue(rubric, sent.reviewer, recent=True)
    return JSONResponse(
        {"version": version, "unheeded": after.own(position, origin) in after.review(position).unheeded}
    )


@router.post("/review/{position}/verdicts", dependencies=[REVIEW])
def verdicts(current: Current, position: int, reviewer: str, rubric: str | None = None) -> Response:
    queues = [each for each in _samples(current, rubric, reviewer) if current.owns or position in each.sample]
    if not queues:
        raise NotAllowed(_ONLY_THE_SAMPLE)
    queues[0].entry(position)
    if current.project.spec.review == "blind":
        if not any(each.review(position).all_by(each.reviewer) for each in queues):
            raise JuryboxError("The review is blind: label the answer first.")
        if awaited := _blindness(queues[0]).awaited(position):
            raise JuryboxError(
                f"The review is blind: label the answer on {' and '.join(awaited)} first, "
                "since one rubric's verdict would give away another's."
            )
    return current.page("review/verdicts.html", verdicts=_verdicts(current, queues, position))


def _samples(
    current: ProjectRequest, rubric: str | None, reviewer: str | None = None, recent: bool = False
) -> list[ReviewQueue]:
    """The queue of the rubric that is named, or else of each that needs labels."""
    judged = [] if rubric else current.run.pins.spec.judged_rubrics
    queues = [current.review_queue(each.name, reviewer, recent) for each in judged]
    return queues or [current.review_queue(rubric, reviewer, recent)]


def _blindness(review_queue: ReviewQueue) -> Blindness:
    return Blindness(review_queue.project, review_queue.run, review_queue.reviewer)


def _open_queue(
    current: ProjectRequest, rubric: str | None, reviewer: str | None, queue: Queue, position: int | None = None
) -> ReviewQueue:
    review_queue = current.review_queue(rubric, reviewer, recent=position is not None)
    entry = None if position is None else review_queue.entry(position)
    # A label records the sources that were shown, so they must be known here.
    if entry and not (
        entry.answer and (sources_shown(review_queue.rubric, entry) or not review_queue.rubric.reads_sources)
    ):
        review_queue = current.review_queue(rubric, reviewer)
    if not (current.owns or (queue == "sample" and (position is None or position in review_queue.sample))):
        raise NotAllowed(_ONLY_THE_SAMPLE)
    return review_queue


def _verdicts(current: ProjectRequest, queues: Sequence[ReviewQueue], position: int) -> list[dict[str, Any]]:
    _blindness(queues[0]).note_seen([position])
    trial = queues[0].trial(position)
    rows = (current.results.of(each.rubric.name).row(position, trial) for each in queues)
    return [{"row": row, "claims": judged_claims(row) if row.evidence and row.verdicts else []} for row in rows]


def _choices(rubric: Rubric) -> list[tuple[str, str]]:
    """Each outcome that gets a button, with its key."""
    if rubric.scale is None:
        return [(label, str(number) if number < 10 else "") for number, label in enumerate(rubric.labels, start=1)]
    low, high = rubric.scale
    if not (low.is_integer() and high.is_integer() and low >= 0 and high <= 10 and high - low > 1):
        return []
    return [(str(n), str(n) if n < 10 else "0" if low else "t") for n in range(int(low), int(high) + 1)]


def _to_settle(current: ProjectRequest, review_queue: ReviewQueue, queue: Queue, blindness: Blindness) -> list[int]:
    """The answers that judges or reviewers differ on. Identical repeats share their labels, so only one is listed."""
    find, firsts = disputed if queue == "disagreements" else unsettled, dict[object, int]()
    for position in find(current.results.of(review_queue.rubric.name)):
        if position not in blindness.hidden:
            entry = review_queue.run_index.entries[position]
            firsts.setdefault((entry.run_case_id, entry.answer), position)
    return list(firsts.values())
