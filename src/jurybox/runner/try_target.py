"""One call to the target, to show whether its settings work. Nothing is stored."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from jurybox.calls.concurrency import wait_for
from jurybox.calls.usage import Usage
from jurybox.conversations import calls_made
from jurybox.errors import CallError, JuryboxError, Stopped
from jurybox.project.project import Project
from jurybox.project.spec_edits import version
from jurybox.records import Answer, Case, default_id
from jurybox.spec.project import Spec
from jurybox.targets.registry import open_target
from jurybox.text import storable

_LONGEST_SHOWN = 20_000
_PATHS_OFFERED = 5
_WEB_PAGE = re.compile(r"\s*(<[?!][^>]*>\s*)*<(!doctype html|html|head|body|form|script|meta)\b", re.IGNORECASE)


def try_target(project: Project, question: str) -> dict[str, Any]:
    """Return the target's raw reply and the answer that was read from it, or the error, and any doubts about it."""
    if project.spec.target is None:
        raise JuryboxError("There is no application to call. Connect one first.")
    fields = getattr(project.spec.target, "fields", ())
    case = Case("", question, tags={name.removeprefix("tags."): "" for name in fields if name.startswith("tags.")})
    case, settings = replace(case, id=default_id(case)), project.spec.target.model_copy(update={"retries": 0})

    async def work() -> dict[str, Any]:
        async with project.session() as session:
            target = await open_target(settings, [case], session, project.code, False, settings)
            answer, error, raw, cause = None, None, None, None
            try:
                answer = await target.answer(case, 1, Usage())
                error = "The answer is empty, which a run counts as a failure." if answer.is_empty else None
            except (CallError, Stopped) as failure:
                raw, cause = getattr(failure, "raw", None), getattr(failure, "cause", None)
                error = session.safe_message(str(failure)) or " ".join(session.stops())
                if raw:  # The raw reply is shown separately, so the message need not quote it.
                    error = re.sub(r"(?s)^(HTTP \d+):.*", r"\1.", error).partition(" It is: ")[0]

            def shown(text: str | None) -> str | None:
                return text and storable(session.secrets.filter.hide_in_error(text))[:_LONGEST_SHOWN]

            reply = getattr(target, "last_reply", None)
            if _WEB_PAGE.match((reply or "")[:_LONGEST_SHOWN]):
                error = "The reply is a web page, such as a sign-in page, and not an answer. Check the address and key."
            return {
                "target": version(project.spec, "target"),
                "error": error,
                "doubts": list(_doubts(project.spec, answer)) if answer and not error else [],
                "cause": cause,
                "raw": shown(reply or raw),
                "paths": {shown(path): shown(text) for path, text in _likely_paths(reply or "")},
                "output": shown(answer.output) if answer else None,
                "context": list(map(shown, answer.context)) if answer else [],
                "calls": [
                    {"name": shown(call.name), "arguments": shown(call.arguments), "result": shown(call.result)}
                    for call in calls_made(answer.messages if answer else [])
                ],
                "latency": answer and answer.latency,
            }

    return wait_for(work())


def _doubts(spec: Spec, answer: Answer) -> Iterator[str]:
    """What looks wrong with a call that worked."""
    try:
        is_data = isinstance(json.loads(answer.output), dict | list)
    except (ValueError, RecursionError):
        is_data = False
    if is_data and not any(each.match for each in spec.rubrics):
        yield "The judges would be given data, and not the text that a user reads. Choose the part that holds the text."
    if (path := getattr(spec.target, "context", None)) and not answer.context:
        yield f"The reply has no sources at `{path}`. Correct that, or test with a question that your documents answer."
    if (path := getattr(spec.target, "tool_calls", None)) and not calls_made(answer.messages):
        yield f"The reply has no tool calls at `{path}`. Correct that, or test with a question that needs a tool."


def _likely_paths(reply: str) -> list[tuple[str, str]]:
    """Return the longest texts in a JSON reply, each with its JMESPath expression."""

    def texts(value: Any, path: str) -> Iterator[tuple[str, str]]:
        if isinstance(value, str) and value.strip():
            yield path.removeprefix(".") or "@", value
        elif isinstance(value, list) and value:
            yield from texts(value[0], f"{path}[0]")
        elif isinstance(value, dict):
            for key, inner in value.items():
                yield from texts(inner, f"{path}.{key if key.isascii() and key.isidentifier() else json.dumps(key)}")

    try:
        return sorted(texts(json.loads(reply), ""), key=lambda pair: -len(pair[1]))[:_PATHS_OFFERED]
    except (ValueError, RecursionError):
        return []
