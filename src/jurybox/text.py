"""Small operations on text that every layer needs."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode


def digest(*parts: Any) -> str:
    """A stable 128-bit hash of JSON values and plain dataclasses."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=vars).encode()).hexdigest()[:32]


def texts_digest(texts: Iterable[str]) -> str:
    """A hash of some texts, whatever their order."""
    return digest(sorted(set(texts)))


def fold(text: str) -> str:
    """The form in which names and labels are compared: no case, stray space or invisible character."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).casefold().split())


def storable(text: str) -> str:
    """Replace NUL and lone surrogates, which JSON can carry and databases cannot."""
    return _UNSTORABLE.sub("\ufffd", text)


class WrittenNumber(float):
    """A number from a file, which remembers how it was written. As a version or an amount, 3.10 is not 3.1."""

    __slots__ = ("written",)

    def __init__(self, written: str) -> None:
        self.written = written


def as_text(value: Any) -> str:
    """Text as it is, nothing as an empty string, and any other value as JSON."""
    if value is None:
        return ""
    return storable(value if isinstance(value, str) else _as_json(value))


def _as_json(value: Any) -> str:
    if isinstance(value, WrittenNumber):
        return value.written
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    if isinstance(value, dict) and all(isinstance(name, str) for name in value):
        return "{" + ", ".join(f"{_encode(name)}: {_as_json(inner)}" for name, inner in value.items()) + "}"
    return _encode(value)


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value in which every text, keys too, has been changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {map_texts(name, change): map_texts(inner, change) for name, inner in value.items()}
    return [map_texts(inner, change) for inner in value] if isinstance(value, list | tuple) else value


def shorten(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def titled(text: str) -> str:
    return text[:1].upper() + text[1:]


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], word: str = "and") -> str:
    """Such as "a, b and c"."""
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def percent(share: float) -> str:
    """A share as a percentage, which is never rounded up to 100% or down to 0%."""
    text = f"{share:.0%}"
    if text == "100%" and share < 1 - 1e-9:
        return f"{min(share, 0.999):.1%}"
    return f"{max(share, 0.001):.1%}" if text == "0%" and share > 1e-9 else text


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """As in itertools, which has it from Python 3.12."""
    waiting = iter(items)
    while some := list(islice(waiting, size)):
        yield some


def as_number(text: str) -> float | None:
    """Read a number that has a decimal point or a decimal comma. Any other text gives None."""
    written = fold(text).replace(",", ".").replace("−", "-")
    return float(written) if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", written) else None


class TextTable(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]
