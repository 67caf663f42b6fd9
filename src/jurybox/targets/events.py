"""Read a reply that came as server-sent events."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from jurybox.errors import CallError, Cause
from jurybox.text import as_text

_USUAL_END = "[DONE]"


def stream_events(text: str, done: str | None, ended_cleanly: bool) -> list[Any]:
    """Each event's data, parsed where it is a JSON object, list or string. A stream that was cut is an error.

    With no `done` to look for, a stream is whole if it has `[DONE]`, or if HTTP's own framing marked its end.
    """
    *blocks, rest = re.sub(r"\r\n?", "\n", text).split("\n\n")
    events: list[Any] = []
    for position, (name, data) in enumerate(_fields([*blocks, rest])):
        if data is None and not name:
            continue
        if (done or _USUAL_END) in (name, (data or "").strip()):
            last = _parsed(data or "")
            return [*events, last] if isinstance(last, dict) else events
        event = _parsed(data or "")
        if name == "error" or (isinstance(event, dict) and event.get("error")):
            raise CallError(Cause.SERVER, f"The stream reported an error: {as_text(event)}", raw=text)
        events.append(event)
        if done and _is_true(done, event):
            return events
        if position == len(blocks):  # The last event has no blank line after it.
            ended_cleanly = ended_cleanly and rest.endswith("\n")
    if done or not ended_cleanly:
        fix = "" if done else " If it is whole, name its last event with `stream: {done: ...}`."
        raise CallError(Cause.CONNECTION, f"The stream ended before its last event.{fix}", raw=text)
    return events


def _fields(blocks: list[str]) -> Iterator[tuple[str, str | None]]:
    for block in blocks:
        lines = [line.partition(":") for line in block.split("\n")]
        names = [value.strip() for field, _, value in lines if field == "event"]
        data = [value.removeprefix(" ") for field, _, value in lines if field == "data"]
        yield names[-1] if names else "", "\n".join(data) if data else None


def _parsed(data: str) -> Any:
    with suppress(ValueError, RecursionError):
        if data.lstrip().startswith(("{", "[", '"')):
            return json.loads(data)
    return data


def _is_true(expression: str, event: Any) -> bool:
    try:
        return jmespath.search(expression, event) is True
    except JMESPathError:
        return False
