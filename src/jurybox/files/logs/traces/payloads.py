"""Read what a span recorded as its input or output: messages, a question, a reply or documents."""

import re
from contextlib import suppress
from typing import Any, Literal

from jurybox.conversations import Turn, last_reply
from jurybox.files.json_records import DECODER
from jurybox.files.layouts.columns import plain_name
from jurybox.files.layouts.messages import Unclear, is_conversation, read_turns
from jurybox.text import as_text

Speaker = Literal["user", "assistant"]
HIDDEN = ("__REDACTED__", "<elided>")
"""What OpenInference and Google's instrumentations write in place of a text that they do not record."""
_NAMES = {
    "user": "question userinput usermessage userquery query querystr input message prompt text kwargs args inputs",
    "assistant": "answer finalanswer response reply output outputs outputtext result generation content text",
}
_MESSAGE_LISTS = {"user": ("messages", "contents", "input", "prompt"), "assistant": ("messages", "message", "output")}
_MESSAGE_FIELDS = ("role", "name", "tool_calls", "function_call", "tool_call_id", "refusal")
_CALLS = ("tool_call", "server_tool_call", "function_call", "functionCall", "toolUse")
_RESULTS = ("tool_call_response", "server_tool_call_response", "function_response", "functionResponse", "toolResult")
_DOCUMENT_TEXTS = ("content", "page_content", "pageContent", "text")
_STARTS_AS_MESSAGES = re.compile(r'\[\s*\{\s*"(role|parts|content|type)"')
_OBJECT_NAME = re.compile(r"<[^<>]*>")


def unpacked(value: Any) -> Any:
    """An attribute or a cell holds an object as JSON text, which an export may quote once more."""
    with suppress(ValueError, RecursionError):
        while isinstance(value, str) and value.startswith(("{", "[", '"')):
            value = DECODER.decode(value)
    return value


def turns_of(payload: Any, speaker: Speaker) -> list[Turn]:
    """A model call's input or output. A bare text is one turn by the speaker."""
    value = unpacked(payload)
    if isinstance(value, str) and _STARTS_AS_MESSAGES.match(value):
        raise Unclear("is cut short. Raise the limit on an attribute's length, OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT")
    if (messages := _messages_in(value, speaker)) is not None:
        return read_turns([_plain_message(each) for each in messages if not _defines_tool(each)])
    if speaker == "user" and isinstance(value, dict) and "model" in value:  # A whole request, with a bare prompt.
        payload = said_by(value, speaker) or payload
    is_listed = isinstance(value, list) and len(value) == 1 and isinstance(value[0], str)
    return [] if payload in (None, "") else [Turn(role=speaker, content=as_text(value[0] if is_listed else payload))]


def _messages_in(value: Any, speaker: Speaker) -> list[Any] | None:
    """Find them in a whole request or response too. Of several choices, the first counts."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list):
        value = value[0]
    if isinstance(value, list):
        has_items = any(isinstance(each, dict) and ("role" in each or "call_id" in each) for each in value)
        return value if not value or has_items or is_conversation(value) else None
    if not isinstance(value, dict):
        return None
    if "role" in value or as_text(value.get("type")).startswith("AIMessage") or is_conversation(value):
        return [{"role": speaker} | value if "content" in value and speaker == "assistant" else value]
    choices = value.get("choices") or value.get("candidates")
    if choices and isinstance(choices, list) and isinstance(choices[0], dict):
        first = choices[0].get("message") or choices[0].get("content") or choices[0].get("text")
        return [first if isinstance(first, dict) else {"role": speaker, "content": first}]
    found = next(filter(None, (_messages_in(value.get(name), speaker) for name in _MESSAGE_LISTS[speaker])), None)
    prompt = speaker == "user" and (value.get("system") or value.get("instructions"))
    return [{"role": "system", "content": prompt}, *found] if found and prompt else found


def _defines_tool(message: Any) -> bool:
    """Langfuse lists the tools that LangChain offers a model among its messages."""
    content = message.get("content") if isinstance(message, dict) and message.get("role") == "tool" else None
    is_schema = isinstance(content, dict) and not content.keys().isdisjoint({"function", "parameters", "input_schema"})
    return is_schema and not message.get("tool_call_id")


def _plain_message(message: Any) -> Any:
    """In a form that `read_turns` takes, without the fields that providers add."""
    if not isinstance(message, dict) or "role" not in message:
        return message
    content = message.get("parts", message.get("content"))
    plain = {name: message[name] for name in _MESSAGE_FIELDS if message.get(name)}
    if not plain.get("tool_calls") and isinstance(extra := message.get("additional_kwargs"), dict):
        plain["additional_kwargs"] = extra
    if not isinstance(content, list):
        return plain | {"content": content}
    blocks = list(map(_block, content))
    if plain.get("role") != "tool":
        return plain | {"parts": blocks}
    has_results = any(isinstance(each, dict) and each.get("type") == "tool_result" for each in blocks)
    return {"role": "user", "parts": blocks} if has_results else plain | {"content": content}


def _block(part: Any) -> Any:
    """OpenTelemetry's parts have a `type`. Gemini's and Bedrock's have one field, named after their kind."""
    if not isinstance(part, dict):
        return part
    kind = part.get("type") or next((name for name in (*_CALLS, *_RESULTS) if part.get(name)), None)
    inner = part[kind] if isinstance(kind, str) and isinstance(part.get(kind), dict) else part
    id = part.get("id") or inner.get("id") or inner.get("toolUseId")
    if kind in _CALLS:
        arguments: Any = next((inner[name] for name in ("arguments", "args", "input") if inner.get(name)), {})
        return {"type": "tool_use", "id": id, "name": part.get("name") or inner.get("name"), "input": arguments}
    if kind in _RESULTS:
        result = next((inner[name] for name in ("response", "result", "content") if name in inner), None)
        return {"type": "tool_result", "tool_use_id": id, "content": result}
    return {"type": "thinking"} if part.get("thought") else part


def said_by(payload: Any, speaker: Speaker) -> str:
    """The question or the reply that a span around the model calls recorded. Empty unless it is clearly one."""
    value = unpacked(payload)
    try:
        if _messages_in(value, speaker):
            turns = turns_of(value, speaker)
            asked = [each["content"] for each in turns if each["role"] == "user"]
            return "".join(asked[-1:]).strip() if speaker == "user" else last_reply(turns[-1:])
    except Unclear:
        return ""
    if isinstance(value, list):
        return said_by(value[0], speaker) if len(value) == 1 else ""
    if not isinstance(value, dict):
        return _text(value)
    fields = {plain_name(str(name)): inner for name, inner in value.items()}
    named = (fields[name] for name in _NAMES[speaker].split() if name in fields)
    return next(filter(None, (_text(each) or said_by(each, speaker) for each in named)), "")


def _text(value: Any) -> str:
    """A tracer writes an object that it cannot record, such as a stream, as its name in angle brackets."""
    is_text = isinstance(value, str) and value not in HIDDEN and not _OBJECT_NAME.fullmatch(value)
    return value.strip() if is_text else ""


def documents_in(payload: Any) -> list[str]:
    """A document that has only an id or a score is no evidence."""
    value = unpacked(payload)
    if isinstance(value, list):
        return [text for each in value for text in documents_in(each)]
    if not isinstance(value, dict):
        return [payload.strip()] if _text(payload) else []
    if text := next(filter(None, (_text(value.get(name)) for name in _DOCUMENT_TEXTS)), None):
        return [text]
    inner = (value[name] for name in ("document", "documents", "nodes", "node", "results", "kwargs") if name in value)
    return documents_in(list(inner))
