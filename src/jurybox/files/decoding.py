"""Read a user's file, within the size limits."""

import codecs
import io
import re
import unicodedata
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit

from jurybox.errors import JuryboxError

MEGABYTE = 1_000_000
MAX_FILE_BYTES = 200 * MEGABYTE
_ENCODINGS = ["utf-8", "windows-1252"]
# Accented letters, typographic marks and emoji in UTF-8. No real text in Windows-1252 has these pairs.
_UTF_8 = re.compile(rb"\xc3[\xa1-\xaa\xac-\xba]|\xe2\x80[\x80-\xbf]|\xf0\x9f")


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise JuryboxError(f"{path.name} is over the limit of {limit // MEGABYTE} MB. Split it into smaller files.")
        return path.read_bytes()
    except OSError as error:
        raise JuryboxError(f"Cannot read {path}: {error.strerror}.") from error


def find_encoding(data: bytes, name: str) -> str:
    # UnicodeDammit takes an empty text for a failure, and logs a warning.
    if data in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    if data in (b"", codecs.BOM_UTF8):
        return "utf-8"
    found = UnicodeDammit(_telling_part(data), user_encodings=_ENCODINGS)
    encoding = found.original_encoding or ""
    unknown = f"{name} is not text in UTF-8, UTF-16 or Windows-1252"
    # When the candidates fail, it goes on to guess.
    if found.contains_replacement_characters or not encoding.startswith(("utf", *_ENCODINGS)):
        raise JuryboxError(f"{unknown}. Save it as UTF-8.")
    mixed = JuryboxError(f"{name} mixes UTF-8 with another encoding, as joined files can. Save it as UTF-8.")
    if encoding == "windows-1252" and _UTF_8.search(data):
        raise mixed
    try:
        file, line = open_text(data, encoding), 1
        while text := file.read(MEGABYTE):
            before, nul, _ = text.partition("\x00")
            line += before.count("\n")
            if nul:
                raise JuryboxError(f"{unknown}: line {line} holds a NUL character. Remove it, or save it as UTF-8.")
    except UnicodeDecodeError:
        raise mixed from None
    return encoding


def _telling_part(data: bytes) -> bytes:
    """A megabyte from where plain ASCII ends. Decoding a large file whole can take seven times its size."""
    first = None if data.isascii() else re.search(rb"[\x80-\xff]", data)
    start = first.start() if first else 0
    # An even place at two ASCII bytes splits no character, in UTF-8 or in UTF-16.
    cut = re.compile(rb"[\x00-\x7f]{2}").search(data, start + MEGABYTE)
    return data[start : cut.start() + cut.start() % 2 if cut else None]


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
