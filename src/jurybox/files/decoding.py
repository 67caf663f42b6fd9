"""Read a user's file, within the size limits."""

import codecs
import io
import unicodedata
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit

from jurybox.errors import JuryboxError

MEGABYTE = 1_000_000
MAX_FILE_BYTES = 200 * MEGABYTE
_ENCODINGS = ["utf-8", "windows-1252"]


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise JuryboxError(f"{path.name} is over the limit of {limit // MEGABYTE} MB. Split it into smaller files.")
        return path.read_bytes()
    except OSError as error:
        raise JuryboxError(f"Cannot read {path}: {error.strerror}.") from error


def find_encoding(data: bytes, name: str) -> str:
    # UnicodeDammit takes an empty text for a failure, and logs a warning.
    if data in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16" if len(data) == 2 else "utf-8"
    found = UnicodeDammit(data, user_encodings=_ENCODINGS)
    encoding = found.original_encoding or ""
    is_guess = found.contains_replacement_characters or not encoding.startswith(("utf", *_ENCODINGS))
    if is_guess or "\x00" in (found.unicode_markup or ""):
        raise JuryboxError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return encoding


def open_text(data: bytes, encoding: str) -> io.TextIOWrapper:
    """To read line by line, since one emoji makes Python take four bytes for every character of a text."""
    file = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
    if file.read(1) != "\ufeff":
        file.seek(0)
    return file


def decode(data: bytes, name: str) -> str:
    return plain_text(open_text(data, find_encoding(data, name)).read())


def plain_text(text: str) -> str:
    """With plain line ends and composed accents."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def plain_value(value: Any) -> Any:
    """A JSON value whose texts are plain, so that it is the same from every kind of file."""
    if isinstance(value, str):
        return plain_text(value)
    if isinstance(value, dict):
        return {plain_value(key): plain_value(inner) for key, inner in value.items()}
    return list(map(plain_value, value)) if isinstance(value, list | tuple) else value


def plain_spaces(text: str) -> str:
    """Text pasted from a web page has no-break spaces, which Markdown and YAML do not take for spaces."""
    return text.replace("\xa0", " ")


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    return decode(read_bytes(path, limit), path.name)
