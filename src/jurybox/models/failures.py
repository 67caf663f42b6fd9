"""Tell from a provider's error what went wrong."""

import re
from collections.abc import Iterable

from pydantic_ai import exceptions as raised

from jurybox.calls.addresses import blocked
from jurybox.calls.caller import seconds_to_wait
from jurybox.errors import CallError, Cause
from jurybox.text import as_text

_CAUSES: list[tuple[type[Exception], Cause]] = [
    (raised.ModelQuotaExceededError, Cause.QUOTA),
    (raised.ModelRateLimitError, Cause.THROTTLED),
    (raised.ModelAuthenticationError, Cause.KEY),
    (raised.ModelNotFoundError, Cause.NOT_FOUND),
    (raised.ModelContextWindowExceededError, Cause.TOO_LONG),
    (raised.ModelRequestRejectedError, Cause.REJECTED),
    (raised.ModelTimeoutError, Cause.TIMEOUT),
    (raised.ModelConnectionError, Cause.CONNECTION),
    (raised.ContentFilterError, Cause.FILTERED),
    (raised.OutputTokenLimitExceeded, Cause.TRUNCATED),
    (raised.ModelAPIError, Cause.SERVER),
]
_BY_STATUS = {401: Cause.KEY, 402: Cause.QUOTA, 404: Cause.NOT_FOUND, 413: Cause.TOO_LONG, 429: Cause.THROTTLED}
_IN_WORDS = [
    (re.compile(r"context[ _](size|length|window)|too long|too many tokens", re.I), Cause.TOO_LONG),
    (re.compile(r"content[ _](filter|management|policy)", re.I), Cause.FILTERED),
    (re.compile(r"api[ _]key[ _](not valid|invalid)", re.I), Cause.KEY),
]
_FIXES = {
    Cause.KEY: "Check the key. With a `base_url`, give it as `api_key: ${VAR}`.",
    Cause.NOT_FOUND: "Check `model` and `base_url`, which usually ends in /v1.",
    Cause.TOO_LONG: "Use a model, or a server setting, with a longer context.",
}
_PARAMETERS = {
    "temperature": r"\btemperature\b",
    "seed": r"\bseed\b",
    "max_tokens": r"\bmax_?(completion_|output_?)?tokens\b",
    "response_format": r"response_format|json_?schema|output_?config|structured outputs?",
}


def call_error(error: Exception) -> CallError:
    if refusal := blocked(error):
        return refusal
    if isinstance(error, raised.ModelConnectionError) and error.phase == "connect":
        return CallError(Cause.UNREACHABLE, "Cannot connect. Check `base_url`, and that the server is running.")
    status = getattr(error, "status_code", None)
    body = as_text(getattr(error, "body", None))
    cause = next((cause for kind, cause in _CAUSES if isinstance(error, kind)), Cause.EXCEPTION)
    if cause in (Cause.SERVER, Cause.REJECTED) and status:
        cause = _BY_STATUS.get(status, cause)
    if cause == Cause.REJECTED:
        cause = next((found for words, found in _IN_WORDS if words.search(body)), cause)
    if "Credentials" in type(error.__cause__ or error).__name__:
        cause = Cause.KEY
    said = (
        f"HTTP {status}: {_complaint(getattr(error, 'body', None))}" if status else str(error) or type(error).__name__
    )
    wait = getattr(error, "retry_after", None)
    if wait is None:
        wait = seconds_to_wait((getattr(error, "headers", None) or {}).get("retry-after"))
    return CallError(cause, f"{_FIXES.get(cause, '')} {said}".strip(), raw=body or None, retry_after=wait)


def refused_parameters(error: Exception, sent: Iterable[str]) -> list[str]:
    """The parameters, among those sent, that the endpoint names in turning a request down."""
    if getattr(error, "status_code", None) not in (400, 403, 422):
        return []
    if call_error(error).cause in (Cause.TOO_LONG, Cause.FILTERED):
        return []
    body = as_text(_without_echo(getattr(error, "body", None)))
    # A complaint may go on to quote the request, so the first one named is the one meant.
    found = {name: match.start() for name in sent if (match := re.search(_PARAMETERS[name], body, re.I))}
    return sorted(found, key=found.__getitem__)[:1]


def _complaint(body: object) -> str:
    """The sentence in an error's body, however the provider wraps it."""
    if isinstance(body, list) and body:
        return _complaint(body[0])
    inner = (
        [body[key] for key in ("message", "Message", "error", "Error") if key in body] if isinstance(body, dict) else []
    )
    return _complaint(inner[0]) if inner else as_text(body)


def _without_echo(body: object) -> object:
    if isinstance(body, dict):
        return {key: _without_echo(value) for key, value in body.items() if key not in ("input", "body", "request")}
    return list(map(_without_echo, body)) if isinstance(body, list) else body
