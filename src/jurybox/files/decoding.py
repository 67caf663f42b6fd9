"""Read a user's file as bytes or text, within the size limits."""

import codecs
import io
import unicodedata
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from bs4 import UnicodeDammit

from jurybox.errors import JuryboxError
from jurybox.text import map_texts

MEGABYTE = 1_000_000
MAX_FILE_BYTES = 200 * MEGABYTE
_ENCODINGS = ["utf-8", "windows-1252"]


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    with _open_bytes(path, limit) as file:
        return file.read()


def open_text(path: Path) -> TextIO:
    """A file in UTF-8 is read as it is needed. One in another encoding is decoded whole."""
    file = io.TextIOWrapper(_open_bytes(path, MAX_FILE_BYTES), "utf-8-sig", newline="")
    with suppress(UnicodeDecodeError):
        if not any("\x00" in piece for piece in iter(partial(file.read, MEGABYTE), "")):
            file.seek(0)
            return file
    file.close()
    return io.TextIOWrapper(io.BytesIO(decode(read_bytes(path), path.name).encode()), "utf-8", newline="")


def _open_bytes(path: Path, limit: int) -> io.BufferedReader:
    try:
        if path.stat().st_size > limit:
            raise JuryboxError(f"{path.name} is over the limit of {limit // MEGABYTE} MB. Split it into smaller files.")
        return path.open("rb")
    except OSError as error:
        raise JuryboxError(f"Cannot read {path}: {error.strerror}.") from error


def decode(data: bytes, name: str) -> str:
    if data in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return ""  # UnicodeDammit takes an empty text for a failure.
    if not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        _refuse_mixed_encodings(data, name)
    found = UnicodeDammit(data, user_encodings=_ENCODINGS)
    text = found.unicode_markup or ""
    # Any other encoding is the library's guess, and a wrong guess would change the text without a word.
    is_known = found.original_encoding in (*_ENCODINGS, found.detector.sniffed_encoding)
    if "\x00" in text or found.contains_replacement_characters or not is_known:
        raise JuryboxError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text


def _refuse_mixed_encodings(data: bytes, name: str) -> None:
    """Reading such a file as Windows-1252 would garble every accent in its other lines."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        if not data.decode(errors="ignore").isascii():
            line = len((data[: error.start] + b".").splitlines())
            raise JuryboxError(
                f"{name} is not text in UTF-8 throughout: line {line} has a character in another encoding. "
                "Retype that character, or save the whole file as UTF-8."
            ) from None


def normalise_text(text: str) -> str:
    """Normalise line ends to a line feed, and accents to their composed form."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def normalise_value(value: Any) -> Any:
    """Normalise every text in a JSON value, so that it is the same whichever kind of file it came from."""
    return map_texts(value, normalise_text)


def normalise_spaces(text: str) -> str:
    """Text pasted from a web page has no-break spaces, which Markdown and YAML do not take for spaces."""
    return text.replace("\xa0", " ")


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    return normalise_text(decode(read_bytes(path, limit), path.name))
