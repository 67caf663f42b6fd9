"""What a reviewer is told of the work that is left. It gives an interval's width, and never a score or a verdict."""

from collections.abc import Iterator

from jurybox.report.wording.numbers import margin_text, width_text
from jurybox.results.schema import Estimate
from jurybox.results.score import ENOUGH_LABELS
from jurybox.review.outlook import Outlook
from jurybox.spec.rubrics import Rubric
from jurybox.text import count, listed, titled


def outlook_lines(outlook: Outlook) -> Iterator[str]:
    several = len(outlook.too_few) + len(outlook.estimates) > 1
    if outlook.too_few:
        which = f" on {_names(outlook.too_few)}" if outlook.estimates else " on each rubric" * several
        yield f"The corrected score needs at least {ENOUGH_LABELS} labels{which}."
        return
    widest, estimate = outlook.estimates[0]
    width = width_text(widest, round(estimate.high - estimate.low, 3))
    yield f"{titled(widest.name) if several else 'The score'} has a range {width} wide."
    beyond = [(rubric, each) for rubric, each in outlook.estimates if each.more_labels is None]
    short = [rubric for rubric, each in outlook.estimates if each.more_labels]
    if short:
        time = f", or {count(outlook.minutes, 'minute')} at your pace," if outlook.minutes else ""
        which = f" on {_names(short)}" if beyond else ""
        yield f"About {count(outlook.more_answers, 'more answer')}{time} would reach {_margin(short, outlook)}{which}."
    if beyond:
        rubrics = [rubric for rubric, _ in beyond]
        which = f" on {_names(rubrics)}" if len(beyond) < len(outlook.estimates) else ""
        yield f"Labelling every answer would not reach {_margin(rubrics, outlook)}{which}{_why(beyond[0][1])}."
    elif not short:
        yield f"Your margin of {margin_text(widest, outlook.margin)} is reached{' on every rubric' * several}."


def _margin(rubrics: list[Rubric], outlook: Outlook) -> str:
    """A scale's margin is in its own points, so rubrics may have no figure in common."""
    texts = {f"a width of {width_text(each, 2 * outlook.margin)}" for each in rubrics}
    return texts.pop() if len(texts) == 1 else "the margin"


def _why(estimate: Estimate) -> str:
    if estimate.unanswered:
        return f", with {count(estimate.unanswered, 'case')} unanswered"
    if estimate.cannot_judge:
        return f", with {count(estimate.cannot_judge, 'answer')} that could not be judged"
    return ": that needs more cases"


def _names(rubrics: list[Rubric]) -> str:
    return listed([each.name for each in rubrics])
