"""Read the lists and objects that a sheet's cell holds as text."""

import ast
import re
import warnings
from typing import Any

from jurybox.errors import JuryboxError
from jurybox.files.decoding import normalise_value
from jurybox.files.json_records import DECODER, count_values
from jurybox.files.limits import resource_errors
from jurybox.records import MAX_TEXT
from jurybox.text import as_text

_QUOTED = "|".join(rf"{quote}(?:[^{quote}\\]|\\.)*+{quote}" for quote in "'\"")
_BARE_TEXTS = re.compile(rf"\[(?:\s*(?:{_QUOTED}))++\s*\]")


def is_filled(cell: Any) -> bool:
    return cell not in (None, "", [], {}, "[]", "{}")


def check_text_length(text: str, place: str, name: str) -> None:
    if len(text) > MAX_TEXT:
        raise JuryboxError(f"{place}: `{name}` is over the limit of {MAX_TEXT:,} characters.")


def parse_cell(cell: Any, place: str, name: str, openings: str = "[{") -> Any:
    """Parse a list or an object, written as JSON or as pandas writes it. Other cells are returned unchanged."""
    if not isinstance(cell, str) or not cell.startswith(tuple(openings)):
        return cell
    check_text_length(cell, place, name)
    for parse in (DECODER.decode, _python_value):
        with resource_errors(f"{place}: `{name}`"):
            try:
                parsed = parse(cell)
            except (ValueError, SyntaxError, TypeError, MemoryError):
                continue
            count_values(parsed, f"{place}: `{name}`")
            return normalise_value(parsed) if isinstance(parsed, list | tuple | dict) else cell
    return cell


def right_answers(reference: str) -> list[str]:
    """The answers that a reference allows: each item of a list of texts or numbers, or else the reference itself."""
    items = parse_cell(reference, "A case", "reference", "[")
    if isinstance(items, list) and items and not any(isinstance(each, list | dict) for each in items):
        return [text for text in map(as_text, items) if text.strip()] or [reference]
    return [reference]


class _ArraysAsLists(ast.NodeTransformer):
    """Inside an object, NumPy writes a list as `array([...], dtype=object)`."""

    def visit_Call(self, node: ast.Call) -> Any:
        return self.visit(node.args[0]) if getattr(node.func, "id", "") == "array" and node.args else node


def _python_value(text: str) -> Any:
    # NumPy, and so pandas after reading Parquet, puts no commas between texts. Python would join them into one.
    if _BARE_TEXTS.fullmatch(text):
        text = f"[{','.join(re.findall(_QUOTED, text))}]"
    with warnings.catch_warnings(action="ignore"):  # About backslashes, as in a Windows path.
        return ast.literal_eval(_ArraysAsLists().visit(ast.parse(text, mode="eval")))
