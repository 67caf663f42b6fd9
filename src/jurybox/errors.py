"""The two kinds of failure: input that the user must mend, and a call that gave no result."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from enum import StrEnum

from jurybox.remedies import Remedy


class JuryboxError(ValueError):
    """Bad input. Its text names the problem and the fix.

    A fix that differs between the command line and the browser is not part of `problem`. It is a `remedy`, which the
    web app puts in its own words. `about` is what the remedy applies to, such as a run's number.
    """

    def __init__(self, problem: str, remedy: Remedy | None = None, about: object = "") -> None:
        super().__init__(problem, remedy, about)
        self.problem, self.remedy, self.about = problem, remedy, str(about)

    def __str__(self) -> str:
        return f"{self.problem} {self.remedy.value.format(self.about)}" if self.remedy else self.problem


class InvalidSpec(JuryboxError):
    """`mistakes` has the path to each wrong setting and its fix, so that a form can name its own field."""

    mistakes: Sequence[tuple[tuple[str | int, ...], str]] = ()


class EditConflict(JuryboxError):
    """What was being edited has changed since it was read. `version` is what it has become, if that is known."""

    def __init__(self, message: str, version: str | None = None):
        super().__init__(message)
        self.version = version


class NotFound(JuryboxError):
    """What was named does not exist."""


class NotAllowed(JuryboxError):
    """The person may not do this."""


class NotSignedIn(JuryboxError):
    """The request has no valid session or token."""


class TooManyTries(JuryboxError):
    """Too many attempts to sign in have failed."""


class StoreUnavailable(JuryboxError):
    """The database server cannot be reached now. The same work may succeed later."""


class Cause(StrEnum):
    """Why a call gave no result."""

    UNREACHABLE = "unreachable"
    CONNECTION = "connection"
    TIMEOUT = "timeout"
    THROTTLED = "throttled"
    SERVER = "server"
    KEY = "key"
    QUOTA = "quota"
    NOT_FOUND = "not_found"
    REJECTED = "rejected"
    TOO_LONG = "too_long"
    TRUNCATED = "truncated"
    REFUSED = "refused"
    FILTERED = "filtered"
    UNREADABLE = "unreadable"
    EMPTY = "empty"
    EXCEPTION = "exception"
    LANGUAGE = "language"
    STOPPED = "stopped"
    BLOCKED = "blocked"
    WORKER = "worker"
    SIMULATOR = "simulator"
    SEARCH = "search"
    RECORDED = "recorded"
    NO_SCORE = "no_score"


class CallError(Exception):
    """One answer or verdict failed. It is stored as an error, never as a score."""

    def __init__(self, cause: Cause, message: str, *, raw: str | None = None, retry_after: float | None = None):
        super().__init__(message)
        self.cause = cause
        self.raw = raw
        self.retry_after = retry_after


class Interrupted(CallError):
    """A call failed after it may have been acted on. Only the whole of the work that it was part of can be retried."""


class Stopped(Exception):
    """A call was not made, because its endpoint has stopped. The row stays missing, for a resume."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists them all."""
    known = list(choices)
    close = get_close_matches(word.lower(), known, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Use one of: {', '.join(known)}."


def missing_extra(what: str, extra: str) -> JuryboxError:
    """The command works for any installed Jurybox, since pip reads the extra's dependencies from it."""
    return JuryboxError(f'{what} needs an extra. Add it with: python -m pip install "jurybox[{extra}]"')
