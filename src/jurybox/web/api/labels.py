"""The random sample, and labels."""

from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter

from jurybox.errors import JuryboxError, NotAllowed, NotFound
from jurybox.judges.claims import Evidence
from jurybox.report.export import describe_label
from jurybox.results.labels import Review, awaits_search
from jurybox.results.rows import question_passages, shown_pair
from jurybox.review.queue import Decision
from jurybox.store.rows.run_index import Entry
from jurybox.web.access import MEMBER, OWN, REVIEW, VIEW
from jurybox.web.api import schemas
from jurybox.web.project_request import Current

router = APIRouter(prefix="/api/v1/projects/{slug}/runs/{run}", tags=["labels"])


@router.get("/sample", dependencies=[MEMBER], response_model=schemas.Page[schemas.SampleItem])
def get_sample(current: Current, run: str, rubric: str, offset: schemas.Offset = 0, limit: schemas.Limit = 100) -> Any:
    """The sample, in the order in which to label it. A label after a gap does not count until the gap is closed."""
    review_queue, items = current.review_queue(rubric), []
    review_queue.draw()
    for position, trial in current.results.trials(review_queue.sample[offset : offset + limit]):
        assert trial.answer
        sources = trial.answer.context
        if review_queue.rubric.checks_claims and trial.evidence:
            sources = [each.titled for each in Evidence.from_json(trial.evidence).passages]
        elif review_queue.rubric.reads_question_passages:
            sources = [each.titled for each in question_passages(trial, review_queue.rubric)]
        case = {name: getattr(trial.case, name) for name in ("input", "history", "reference", "goal")}
        shown: dict[str, Any] = {"output": trial.answer.output, "messages": trial.answer.messages, "sources": sources}
        shown["unsearched"] = awaits_search(review_queue.run_index, review_queue.rubric, position)
        if pair := shown_pair(trial, review_queue.rubric):
            shown |= {"output": pair.first, "second_output": pair.second}
        labelled = bool(review_queue.review(position).sampled)
        items.append({"case": trial.case.id, "repeat": trial.repeat, **case, **shown, "labelled": labelled})
    return {"total": len(review_queue.sample), "items": items}


@router.put("/sample", dependencies=[OWN])
def grow_sample(current: Current, run: str, sample: schemas.SampleSize) -> schemas.SampleSize:
    review_queue = current.review_queue(None)
    current.project.labels.grow_sample(min(sample.size, len(review_queue.run_index.ranked)))
    return schemas.SampleSize(size=current.review_queue(None).size)


@router.get("/labels", dependencies=[VIEW], response_model=list[schemas.Label])
def list_labels(current: Current, run: str) -> Any:
    """Each reviewer's latest label on each answer and rubric."""
    entries = current.results.run_index.entries
    reviews = (pair for each in current.results.rubrics for pair in each.labelled.reviews.items())
    return [label for position, review in reviews for label in _labels(entries[position], review)]


@router.post("/labels", dependencies=[REVIEW], response_model=list[schemas.Label])
def add_label(current: Current, run: str, label: schemas.NewLabel) -> Any:
    """Returns the labels that the answer now has on that rubric. A reviewer gets only their own."""
    if not (label.reviewer or current.account):
        raise JuryboxError("`reviewer`: Say whose label this is.")
    if not (current.owns or label.origin == "sample"):
        raise NotAllowed("Reviewers label the random sample. An override is for the project's owners.")
    review_queue = current.review_queue(label.rubric, label.reviewer)
    position = review_queue.run_index.places.get((label.set, label.case, label.repeat))
    if position is None:
        raise NotFound(f"Run {current.run.number} has no case `{label.case}`, repeat {label.repeat}, in `{label.set}`.")
    review_queue.decide(
        position, label.origin, Decision(label.label, label.note, turn=label.turn, assisted=not label.blind)
    )
    given = _labels(review_queue.entry(position), current.review_queue(label.rubric).review(position))
    return [each for each in given if current.owns or each["reviewer"] == current.reviewer]


def _labels(entry: Entry, review: Review) -> Iterator[dict[str, Any]]:
    about = {"case": entry.key, "repeat": entry.repeat, "set": entry.set_name, "rubric": review.rubric.name}
    return ({**about, **describe_label(label).model_dump()} for label in review.in_force)
