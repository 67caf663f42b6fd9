"""Why calls failed, as a person in the browser reads it: what happened, and the page that mends it."""

from dataclasses import dataclass

from jurybox.errors import Cause
from jurybox.spec.search import SEARCH_TITLE
from jurybox.targets.simulation.user import USER_TITLE

_LATER = "Try again in a few minutes."
# For each cause: what the application or judge did, what to do, and whether its settings are the place to do it.
_CAUSES = {
    Cause.KEY: ("refused the key", "Enter the key again.", True),
    Cause.UNREACHABLE: ("could not be reached", "Check its address, and that it is running.", True),
    Cause.NOT_FOUND: ("was not found", "Check the address, and the model's name if it has one.", True),
    Cause.BLOCKED: ("is at an address that this server may not call", "Ask an administrator to allow it.", True),
    Cause.REJECTED: ("refused the request", "Check its settings against what it replied.", True),
    Cause.UNREADABLE: ("gave a reply that could not be used", "Check its settings against what it replied.", True),
    Cause.EMPTY: ("gave an empty reply", "Check its settings.", True),
    Cause.QUOTA: ("has no credit or quota left", "Add credit with its provider, or use another key.", True),
    Cause.TOO_LONG: ("could not take so much text", "Choose a model that can, or shorten the case.", True),
    Cause.TRUNCATED: ("was cut off before the end of its reply", "Try again, or allow it longer replies.", True),
    Cause.REFUSED: ("declined to reply", "Another model may not.", True),
    Cause.FILTERED: ("was stopped by its provider's content filter", "Another model may not be.", True),
    Cause.LANGUAGE: ("does not read this language", "Add a chat model as a judge.", True),
    Cause.TIMEOUT: ("did not reply in time", _LATER, False),
    Cause.CONNECTION: ("broke off the connection", _LATER, False),
    Cause.THROTTLED: ("is getting too many requests", _LATER, False),
    Cause.SERVER: ("had an error of its own", "Try again later, or tell the people who run it.", False),
    Cause.EXCEPTION: ("raised an error in its code", "Show the details to its developer.", False),
    Cause.STOPPED: ("was stopped before it had finished", "Try again.", False),
    Cause.SIMULATOR: ("could not play its part", "This says nothing of your application. Check its model.", True),
    Cause.SEARCH: ("failed", "The details say why. Check that it is running, and its address and key.", True),
    Cause.RECORDED: ("had an error when these results were recorded", "Record them again, and upload them.", False),
    Cause.NO_SCORE: ("has no score in the file for some answers", "Score them, and upload the file again.", False),
    Cause.WORKER: ("was being called when the work crashed", "Try again, or tell an administrator.", False),
}


@dataclass(frozen=True)
class FailureAdvice:
    problem: str
    fix: str
    page: str | None


def failure_advice(cause: str, judge: str | None) -> FailureAdvice:
    """With no judge, it was the application that failed."""
    did, fix, in_settings = _CAUSES[Cause(cause)]
    who, page = (f"The judge “{judge}”", "jury") if judge else ("Your application", "application")
    if cause == Cause.SIMULATOR:
        who, page = USER_TITLE, "settings"
    elif cause == Cause.SEARCH:
        who, page = SEARCH_TITLE, "settings"
    return FailureAdvice(f"{who} {did}", fix, page if in_settings else None)
