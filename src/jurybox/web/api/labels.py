"""The random sample, and labels."""

from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter

from jurybox.errors import JuryboxError, NotAllowed, NotFound
from jurybox.judges.claims import Evidence
from jurybox.store.outlines import Entry
from jurybox.web.api import shapes
from jurybox.web.visits import Visit
from jurybox.workflow.desk import Decision
from jurybox.workflow.export import describe_label
from jurybox.workflow.reviews import Review

router = APIRouter(prefix="/runs/{run}", tags=["labels"])


@router.get("/sample", response_model=shapes.Page[shapes.SampleItem])
def get_sample(visit: Visit, run: str, rubric: str, offset: shapes.Offset = 0, limit: shapes.Limit = 100) -> Any:
    """In the order in which to label it: a label after a gap does not count until the gap is closed."""
    desk, items = visit.desk(rubric), []
    for position, slot in visit.results.slots(desk.sample[offset : offset + limit]):
        assert slot.answer
        sources = slot.answer.context
        if desk.rubric.checks_claims and slot.evidence:
            sources = [each.titled for each in Evidence.from_json(slot.evidence).passages]
        case = {name: getattr(slot.case, name) for name in ("input", "history", "reference")}
        shown = {"output": slot.answer.output, "sources": sources, "labelled": bool(desk.review(position).sampled)}
        items.append({"case": slot.case.id, "repeat": slot.repeat, **case, **shown})
    return {"total": len(desk.sample), "items": items}


@router.put("/sample")
def grow_sample(visit: Visit, run: str, sample: shapes.SampleSize) -> shapes.SampleSize:
    desk = visit.desk(None)
    visit.project.labels.grow_sample(min(sample.size, len(desk.outline.ranked)))
    return shapes.SampleSize(size=visit.desk(None).size)


@router.get("/labels", response_model=list[shapes.Label])
def list_labels(visit: Visit, run: str) -> Any:
    """Each reviewer's latest label on each answer and rubric."""
    entries = visit.results.outline.entries
    reviews = (pair for each in visit.results.rubrics for pair in each.labelled.reviews.items())
    return [label for position, review in reviews for label in _labels(entries[position], review)]


@router.post("/labels", response_model=list[shapes.Label])
def add_label(visit: Visit, run: str, label: shapes.NewLabel) -> Any:
    """Returns the labels that the answer now has on that rubric. A reviewer gets only their own."""
    if not (label.reviewer or visit.account):
        raise JuryboxError("`reviewer`: Say whose label this is.")
    if not (visit.owns or label.origin == "sample"):
        raise NotAllowed("Reviewers label the random sample. An override is for the project's owners.")
    desk = visit.desk(label.rubric, label.reviewer)
    position = desk.outline.places.get((label.set, label.case, label.repeat))
    if position is None:
        raise NotFound(f"Run {visit.run.number} has no case `{label.case}`, repeat {label.repeat}, in `{label.set}`.")
    desk.decide(position, label.origin, Decision(label.label, label.note, assisted=not label.blind))
    given = _labels(desk.entry(position), visit.desk(label.rubric).review(position))
    return [each for each in given if visit.owns or each["reviewer"] == visit.reviewer]


def _labels(entry: Entry, review: Review) -> Iterator[dict[str, Any]]:
    about = {"case": entry.key, "repeat": entry.repeat, "set": entry.set_name, "rubric": review.rubric.name}
    return ({**about, **describe_label(label)} for label in review.latest)
