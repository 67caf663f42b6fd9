"""A Python function, sync or async."""

import dataclasses
import inspect
import re
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import nullcontext
from copy import deepcopy
from functools import partial
from typing import Any

from pydantic import BaseModel

from jurybox.calls.caller import Caller
from jurybox.calls.session import CallSession
from jurybox.calls.usage import Usage
from jurybox.calls.user_code import failure_of, result_of
from jurybox.conversations import Turn
from jurybox.errors import CallError, JuryboxError
from jurybox.files.cases import context_texts
from jurybox.files.layouts.messages import is_conversation
from jurybox.files.python_values import json_value
from jurybox.records import Answer, Case
from jurybox.targets.base import ChatSession
from jurybox.targets.transcripts import call_turns, conversation_answer, reported_turns
from jurybox.text import as_text

DEFAULT_CONCURRENCY = 4


class FunctionApplication:
    """Calls `function(input)`, with `history`, `tags` and `session` too if it has parameters of those names.

    It is given `prompt` only if the spec has one.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        caller: Caller,
        one_at_a_time: bool,
        session: CallSession,
        converses: bool,
        prompt: str | None,
    ) -> None:
        # A call that timed out goes on in its thread, and the next must wait for it.
        self._lock = threading.Lock() if one_at_a_time else nullcontext()
        self._function, self.prompt = function, prompt
        self._caller, self._session = caller, session
        self.extras: set[str] = set()
        try:
            signature = inspect.signature(function)
        except ValueError:  # Some built-in functions have none.
            return
        self.extras = {"history", "tags", "session"} & set(list(signature.parameters)[1:])
        optional = {name for name, each in signature.parameters.items() if each.default is not each.empty}
        if "session" in optional and not converses:  # It may be meant for a database's, or an HTTP client's.
            self.extras.discard("session")
        if prompt is not None:
            if "prompt" not in list(signature.parameters)[1:]:
                raise JuryboxError("The target has a `prompt`, so its function must take one: answer(input, prompt).")
            self.extras.add("prompt")
        try:
            signature.bind("", **dict.fromkeys(self.extras))
        except TypeError as error:
            raise JuryboxError(
                f"The target function must take the input, and may take `history`, `tags` and `session`: {error}."
                + " To be given a `prompt`, it needs one under `target` in the spec." * ("'prompt'" in str(error))
            ) from error

    async def answer(self, case: Case, repeat: int, usage: Usage) -> Answer:
        return await self._caller.call(lambda: self._caller.with_timeout(self._attempt(case, ChatSession())))

    async def reply(self, case: Case, chat: ChatSession, usage: Usage) -> Answer:
        return await self._caller.call(
            lambda: self._caller.with_timeout(self._attempt(case, chat)), lambda: "session" not in self.extras
        )

    async def _attempt(self, case: Case, chat: ChatSession) -> Answer:
        extras = {"history": deepcopy(case.history), "tags": dict(case.tags), "session": chat.id, "prompt": self.prompt}
        call = partial(self._function, case.input, **{name: extras[name] for name in self.extras})
        started = time.perf_counter()
        try:
            result = await result_of(call, self._lock)
            if isinstance(result, AsyncIterator):
                result = "".join([piece async for piece in result])
            return _as_answer(result, case, time.perf_counter() - started, self._session.note)
        except CallError:
            raise
        except (Exception, SystemExit) as error:
            raise failure_of(error) from None


def _as_answer(result: Any, case: Case, latency: float, note: Callable[[str], None]) -> Answer:
    if not isinstance(result, str) and re.fullmatch(r"<.* at 0x[0-9a-fA-F]+>|nan", str(result)):
        raise TypeError(f"The function returned {result!r}. Return text, or a value that JSON can hold.")
    if isinstance(result, BaseModel):
        result = result.model_dump(mode="json")
    elif dataclasses.is_dataclass(result) and not isinstance(result, type):
        result = dataclasses.asdict(result)
    if isinstance(result, dict) and ("output" in result or result.keys() <= {"messages", "context"}):
        output, context = json_value([result.get("output"), result.get("context")])
        turns = _beside_output(result, case, note) if "output" in result else _message_turns(result.get("messages"))
        if turns is not None:
            return conversation_answer(case, turns, as_text(output), context_texts(context), latency)
        if "output" in result:
            return Answer(as_text(output), context_texts(context), latency)
    elif turns := _message_turns(result):
        # A dialogue that does not go on from the input is one that the function wrote, and so is its output.
        asked = [turn["content"] for turn in turns if turn["role"] == "user"]
        if not asked or any(case.input.strip() in each for each in asked):
            return conversation_answer(case, turns, "", [], latency)
    return Answer(as_text(json_value(result)), latency=latency)


def _message_turns(value: Any) -> list[Turn] | None:
    """None unless it is clearly a list of messages with a reply among them. Other data is judged as JSON."""
    try:
        messages = json_value(value) if isinstance(value, list | tuple) else []
    except JuryboxError:
        return None
    if not (is_conversation(messages) and all(isinstance(each, dict | list) for each in messages)):
        return None
    turns = reported_turns(messages)
    return turns if any(turn["role"] == "assistant" for turn in turns) else None


def _beside_output(result: dict[str, Any], case: Case, note: Callable[[str], None]) -> list[Turn] | None:
    """A function may use these keys for something else, such as a count, so one that cannot be read fails no row."""
    try:
        turns = _message_turns(result.get("messages"))
        return call_turns(json_value(result["tool_calls"]), case) if not turns and "tool_calls" in result else turns
    except (CallError, JuryboxError) as error:
        note(f"Only the function's `output` was used. {error}")
        return None
