"""Find the JSON objects in a model's reply, outside its reasoning."""

import ast
import json
import re
import warnings
from typing import Any

from jurybox.files.json_records import count_values
from jurybox.text import fold

_OBJECT_OR_TAG = re.compile(
    r"""\{(?=\s*(?:["'}]|\w+\s*:))|[<\[](/?)(think|thinking|thought|reasoning)[>\]]""", re.IGNORECASE
)
_MAX_MALFORMED = 50
_LONGEST_LITERAL = 100_000  # Python's parser takes hundreds of bytes for each character.


class Unreadable(Exception):
    """The message says what is wrong, in words that the model can act on."""


def find_objects(reply: str) -> tuple[list[dict[str, Any]], str]:
    """The outermost objects, with keys in lower case, and the prose around them."""
    objects: list[dict[str, Any]] = []
    prose: list[str] = []
    malformed = position = 0
    while (mark := _OBJECT_OR_TAG.search(reply, position)) and malformed < _MAX_MALFORMED:
        prose.append(reply[position : mark.start()])
        position = mark.end()
        if mark[1]:  # Some servers leave the opening tag out, so all before this was reasoning.
            objects, prose, malformed = [], [], 0
        elif mark[2]:
            closing = re.compile(rf"[<\[]/{mark[2]}[>\]]", re.IGNORECASE).search(reply, position)
            if closing is None:
                raise Unreadable("The reasoning never ends.")
            position = closing.end()
        elif found := _object_at(reply, mark.start()):
            objects.append(found[0])
            position = found[1]
        else:
            malformed += 1
    # An object inside a broken one may be a quotation from the answer, so it is not trusted.
    if malformed:
        raise Unreadable("The JSON is not valid.")
    return objects, "\n".join([*prose, reply[position:]])


def _object_at(reply: str, start: int) -> tuple[dict[str, Any], int] | None:
    try:
        value, end = json.JSONDecoder(strict=False, object_pairs_hook=_fields).raw_decode(reply, start)
        count_values(value, "The reply")  # Refuses deep nesting.
        return value, end
    except (ValueError, RecursionError):
        pass
    # Python's parser reads single quotes and trailing commas, so nothing has to be guessed.
    end = reply.rfind("}") + 1
    if end - start > _LONGEST_LITERAL:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            value = _literal(ast.parse(reply[start:end], mode="eval").body)
        json.dumps(value)  # Python also has sets, bytes and numbers that JSON cannot hold.
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None
    return (value, end) if isinstance(value, dict) else None


def _literal(node: Any) -> Any:
    if isinstance(node, ast.Dict):
        return _fields([(_literal(key), _literal(value)) for key, value in zip(node.keys, node.values, strict=True)])
    return [_literal(item) for item in node.elts] if isinstance(node, ast.List) else ast.literal_eval(node)


def _fields(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if fields.setdefault(fold(str(key)), value) != value and fold(str(key)) != "reason":
            raise ValueError(f"two values for {key}")
    return fields
